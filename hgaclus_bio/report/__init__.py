"""Reports: `Runner` executes a notebook, and the other names are what a notebook calls to write its page."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
