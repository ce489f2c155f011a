"""Public and simulated data sets, each described by one file in ``data_manifests``."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
