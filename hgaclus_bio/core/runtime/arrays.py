"""The type of most arrays, in a module that does not import numba."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
