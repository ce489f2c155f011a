"""Find subtypes in gene expression data with HGACLUS, a genetic search over medoids."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__version__ = "0.1.0"
