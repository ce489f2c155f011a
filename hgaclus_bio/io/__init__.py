"""Files in and out: expression tables, sample sheets and gene sets; outputs that are never half written."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
