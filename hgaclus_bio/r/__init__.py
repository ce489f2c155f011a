"""The bridge to R: its own clustering as a check on ours, and Bioconductor objects both ways.

It needs R and the ``[r]`` extra. R starts at the first call, not at import.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
