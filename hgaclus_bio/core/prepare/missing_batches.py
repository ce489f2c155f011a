"""Give a sample whose batch is missing the batch that it resembles.

In a cohort such samples start as a batch of their own, which is right for a study that the sheet leaves blank. But if
they came from the named batches, they would keep the differences between those, and come out as subtypes.
"""

import numpy as np
from numpy.typing import NDArray

from ..runtime.arrays import Floats
from .adjustment import Design, fit_effects, fit_intercepts


def first_guess(logs: Floats, usable: NDArray[np.bool_], design: Design) -> Design:
    """`in_nearest_batches` for the cohort itself, whose batches' means are not known yet."""
    if not design.is_missing.any():
        return design
    values = logs[:, usable]
    offsets = fit_effects(values, design, np.zeros(len(values), int))
    centred = values - fit_intercepts(values, design, offsets)
    return in_nearest_batches(centred, offsets, design.sizes, design, in_cohort=True)


def in_nearest_batches(
    centred: Floats, offsets: Floats, sizes: NDArray[np.intp], design: Design, *, in_cohort: bool = False
) -> Design:
    """The `design` with each such sample in the batch, of two or more samples, whose mean is nearest.

    `centred` holds the samples from the same origin as ``design.matrix @ offsets`` does the batches' means.
    """
    matrix, batches = design.matrix.copy(), design.batches.copy()
    for column in np.flatnonzero(design.is_missing.any(axis=0)):
        rows, terms = np.flatnonzero(design.is_missing[:, column]), np.flatnonzero(design.columns == column)
        matrix[np.ix_(rows, terms)] = -design.shares[terms]
        residuals = centred[rows] - matrix[rows] @ offsets
        distances = np.column_stack([np.nansum((residuals - offsets[term]) ** 2, axis=1) for term in terms])
        if in_cohort:
            # A sample has pulled the mean of its own batch toward itself.
            is_own = batches[rows, column, None] == np.arange(len(terms))
            distances *= np.where(is_own, sizes[terms] / np.maximum(sizes[terms] - 1, 1), 1) ** 2
        batches[rows, column] = nearest = np.where(sizes[terms] > 1, distances, np.inf).argmin(axis=1)
        matrix[rows, terms[nearest]] += 1
    return design._replace(matrix=matrix, batches=batches)
