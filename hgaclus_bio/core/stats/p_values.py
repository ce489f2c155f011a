"""Tail probabilities and the false discovery rate, without importing scipy.stats before it is needed.

That import takes about a third of a second, and these tails are in scipy.special, which is loaded already.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import chdtrc, ndtr, ndtri

Z_95 = float(ndtri(0.975))
"""A 95% confidence interval reaches this many standard errors to each side."""


def normal_p_value(z: Any) -> Any:
    """The two-sided p-value of each normal score."""
    return 2 * ndtr(-np.abs(z))


def chi_squared_p_value(statistic: float, df: int) -> float:
    """NaN if the statistic is. One that rounding has made negative counts as 0."""
    return float(chdtrc(df, np.maximum(statistic, 0)))


def benjamini_hochberg(p_values: ArrayLike) -> NDArray[np.float64]:
    """The false discovery rate of each p-value. NaN stands for a test that was not made, and does not count.

    >>> benjamini_hochberg([0.01, np.nan, 0.04]).tolist()
    [0.02, nan, 0.04]
    """
    from scipy.stats import false_discovery_control

    # Rounding can leave a p-value just above 1, which scipy refuses.
    adjusted = np.minimum(np.asarray(p_values, float), 1)
    is_tested = ~np.isnan(adjusted)
    adjusted[is_tested] = false_discovery_control(adjusted[is_tested])
    return adjusted
