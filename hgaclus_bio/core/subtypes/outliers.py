"""Samples that stand alone. They distort every gene's variance, and a sum of squares gives them clusters."""

from math import ceil

import numpy as np
from numpy.typing import NDArray

from ..geometry.components import squared_distances
from ..runtime.arrays import Floats
from ..stats.robust import robust_sd
from .embedding import Cohort
from .separation import LEAST_MEMBERS
from .spaces import GeneSpace, Rows

LEAST_SAMPLES = 10
"""Fewer say too little about what is usual."""
FAR_BEYOND_MOST = 1.5
"""An outlier's neighbours are this many times as far as those of nine samples in ten, which spares a diffuse class."""
FAR_DEVIATIONS = 5
"""They are also this many robust standard deviations out on a log scale, or past the median distance of all pairs.
That spares the edge of a cloud in few dimensions."""
COPY_DISTANCE = 1e-3
"""Of the median distance. Copies of a sample are no distance apart, and say nothing of what is usual."""
MEDIAN_ROWS = 300
"""The median distance is taken from at most this many samples to all."""


def isolated(squared: Floats, patients: Rows | None = None) -> NDArray[np.bool_]:
    """The samples that are far from all others, alone or in a pair: too few to be a group.

    A sample's own replicates are not among its neighbours.
    """
    if len(squared if patients is None else np.unique(patients)) < LEAST_SAMPLES:
        return np.zeros(len(squared), bool)
    patients = np.arange(len(squared)) if patients is None else patients
    to_others, second = np.where(patients[:, None] == patients, np.inf, squared), LEAST_MEMBERS - 2
    reach = np.sqrt(np.partition(to_others, second, axis=1)[:, second])
    median = np.sqrt(np.median(squared[:: ceil(len(squared) / MEDIAN_ROWS)]))
    usual = np.log(reach[reach > COPY_DISTANCE * median])
    if len(usual) < max(LEAST_SAMPLES, len(reach) / 2):
        return np.zeros(len(squared), bool)
    middle = np.median(usual)
    spread = robust_sd(usual)
    beyond_most = FAR_BEYOND_MOST * np.exp(np.quantile(usual, 0.9, method="lower"))
    return reach > max(beyond_most, min(np.exp(middle + FAR_DEVIATIONS * spread), median))


def isolated_samples(cohort: Cohort, space: GeneSpace) -> NDArray[np.bool_]:
    """Outliers in the shape of their profile, or in its level or amplitude, which correlation does not see.

    All genes are used, since the leading components of a large cohort can miss what is odd about one sample.
    """
    values = cohort.take(np.arange(len(cohort.values)), space.genes)
    points, amplitudes = space.coordinates(values)
    in_shape = squared_distances(points)
    alone = isolated(in_shape, cohort.patients)
    if space.metric == "euclidean":
        return alone
    # A sample is its level plus its amplitude times its shape, so Euclidean distances need no second pass over genes.
    amplitudes = amplitudes.astype(np.float32)
    variance = points.var(axis=0).sum()  # The unit of `in_shape`.
    in_all = in_shape * np.outer(amplitudes, amplitudes * np.float32(variance))
    in_all += np.subtract.outer(amplitudes, amplitudes) ** 2
    in_all += np.subtract.outer(levels := space.levels(values), levels) ** 2
    return alone | isolated(in_all, cohort.patients)
