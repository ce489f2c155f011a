"""A measure of spread that outliers cannot move."""

import numpy as np

from ..runtime.arrays import Floats

_MAD_TO_SD = 1.4826


def robust_sd(values: Floats) -> float:
    """The median absolute deviation, scaled as R's ``mad``. scipy's would import all of `scipy.stats`.

    >>> robust_sd(np.array([1.0, 2, 3, 4, 1000]))
    1.4826
    """
    return _MAD_TO_SD * float(np.median(np.abs(values - np.median(values))))
