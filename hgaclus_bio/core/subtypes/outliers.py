"""Rows that stand alone."""

import numpy as np
from numpy.typing import NDArray

from ..geometry.distances import Floats

LEAST_ROWS = 10


def isolated(squared: Floats, company: int) -> NDArray[np.bool_]:
    """The rows whose `company`-th nearest neighbour is far beyond what is usual.

    Far is half as far again as for nine rows in ten, which spares a diffuse cluster. To spare the edge of a cloud in
    few dimensions, it is also five robust standard deviations out on a log scale, or past the median distance.
    """
    if len(squared) < LEAST_ROWS:
        return np.zeros(len(squared), bool)
    reach = np.sqrt(np.maximum(np.partition(squared, company, axis=1)[:, company], 0))
    median = np.sqrt(np.median(squared))
    # Copies of a row are no distance apart, and say nothing of what is usual.
    usual = np.log(reach[reach > 1e-3 * median])
    if len(usual) < max(LEAST_ROWS, len(reach) / 2):
        return np.zeros(len(squared), bool)
    middle = np.median(usual)
    spread = 1.4826 * np.median(np.abs(usual - middle))
    beyond = min(np.exp(middle + 5 * spread), median)
    return reach > max(1.5 * np.exp(np.quantile(usual, 0.9, method="lower")), beyond)
