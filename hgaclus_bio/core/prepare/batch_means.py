"""The batches' means, by which a sample whose batch is missing is given the one that it resembles.

In a cohort such samples start as a batch of their own, which is right for a study that the sheet leaves blank. But if
they came from the named batches, they would keep the differences between those, and come out as subtypes.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..runtime.arrays import Floats
from .adjustment import Design, fit_effects
from .genes import gene_moments


class BatchMeans(NamedTuple):
    centre: Floats
    """Each gene's value where all terms are 0. It is not its mean once samples are set aside or given a batch."""
    offsets: Floats
    """Terms x genes. The mean of a sample's batch, at its covariates, is ``centre + design.matrix @ offsets``."""
    sizes: NDArray[np.intp]
    """For each batch's term, its number of samples."""

    @classmethod
    def fit(cls, logs: Floats, design: Design) -> BatchMeans:
        offsets = fit_effects(logs, design, np.zeros(len(logs), int))
        centre = np.nan_to_num(gene_moments(logs)[0]) - design.matrix.mean(axis=0) @ offsets
        return cls(centre.astype(logs.dtype), offsets, design.sizes)

    def filled(self, logs: Floats, design: Design, *, leave_out: bool = False) -> Design:
        """The `design` with each sample that lacks a batch in the nearest one of two or more samples.

        With `leave_out`, these samples shaped the means, and each is compared with its own batch without itself.
        """
        if not design.is_missing.any():
            return design
        matrix, batches = design.matrix.copy(), design.batches.copy()
        for column in np.flatnonzero(design.is_missing.any(axis=0)):
            rows, terms = (
                np.flatnonzero(design.is_missing[:, column]),
                np.flatnonzero(design.columns == column),
            )
            matrix[np.ix_(rows, terms)] = -design.shares[terms]
            residuals, sizes = logs[rows] - self.centre - matrix[rows] @ self.offsets, self.sizes[terms]
            distances = np.column_stack(
                [np.nansum((residuals - own) ** 2, axis=1) for own in self.offsets[terms]]
            )
            if leave_out:
                is_own = batches[rows, column, None] == np.arange(len(terms))
                distances *= np.where(is_own, sizes / np.maximum(sizes - 1, 1), 1) ** 2
            batches[rows, column] = nearest = np.where(sizes > 1, distances, np.inf).argmin(axis=1)
            matrix[rows, terms[nearest]] += 1
        return design._replace(matrix=matrix, batches=batches)


def first_guess(logs: Floats, usable: NDArray[np.bool_], design: Design) -> Design:
    """`BatchMeans.filled` for the cohort itself, whose batches' means are not known yet."""
    if not design.is_missing.any():
        return design
    values = logs[:, usable]
    return BatchMeans.fit(values, design).filled(values, design, leave_out=True)
