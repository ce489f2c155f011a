from . import datasets as datasets
from . import io as io
from . import metrics as metrics
from . import pl as pl
from . import pp as pp
from . import r as r
from . import tl as tl
from . import workflows as workflows
from ._estimator import HGAClus as HGAClus
from .io import read as read
from .workflows import Study as Study
from .workflows import discover as discover

__version__: str
