"""Whole analyses, each of which returns an object with its tables and figures. The reports only render those."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
