"""Give a sample whose batch is missing the batch that it resembles.

Such samples start as a batch of their own, which is right for a study that the sheet leaves blank. But if they came
from several batches, they would keep the differences between those, and come out as subtypes.
"""

import numpy as np
from numpy.typing import NDArray

from ..runtime.arrays import Floats
from .adjustment import Design, fit_effects


def fill_batches(logs: Floats, usable: NDArray[np.bool_], design: Design) -> Design:
    """The cohort's own `design`, with each such sample in the batch whose mean is nearest."""
    if not design.is_missing.any():
        return design
    values = logs[:, usable]
    offsets = fit_effects(values, design, np.zeros(len(values), int))
    return in_nearest_batches(values - values.mean(axis=0), offsets, design, shaped_the_means=True)


def in_nearest_batches(
    centred: Floats, offsets: Floats, design: Design, *, shaped_the_means: bool = False
) -> Design:
    """The same for any samples, less the cohort's mean. A batch's mean is its row of ``design.matrix @ offsets``."""
    matrix, batches = design.matrix.copy(), design.batches.copy()
    for missing in np.flatnonzero(design.is_missing):
        column = design.columns[missing]
        terms = np.flatnonzero(design.columns == column)
        rows = np.flatnonzero(batches[:, column] == (own := np.searchsorted(terms, missing)))
        residuals = centred[rows] - matrix[rows] @ offsets + offsets[missing]
        distances = np.column_stack([np.nansum((residuals - offsets[term]) ** 2, axis=1) for term in terms])
        if shaped_the_means:
            # Each pulled the mean of these samples toward itself, and one alone is that mean.
            n = len(rows)
            distances[:, own] = distances[:, own] * (n / (n - 1)) ** 2 if n > 1 else np.inf
        batches[rows, column] = nearest = distances.argmin(axis=1)
        matrix[rows, missing] -= 1
        matrix[rows, terms[nearest]] += 1
    return design._replace(matrix=matrix, batches=batches)
