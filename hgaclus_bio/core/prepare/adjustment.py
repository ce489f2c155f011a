"""Remove batches and continuous nuisances by a linear model that protects known groups, as limma's does."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..runtime.arrays import Floats

LEAST_LINK = 3
LEAST_LINK_SHARE = 0.1
"""A group with fewer samples in a batch, and a smaller share of it, says nothing of it. They may be misplaced."""
GROUP_RIDGE = 0.1
"""A slight penalty on group effects, so that a difference which either could explain goes to the batch."""
_ALMOST_NOTHING = 1e-3


class Design(NamedTuple):
    """The nuisances of some samples."""

    matrix: Floats
    """Samples x terms: an indicator for each batch, and each standardised covariate; all centred on the cohort."""
    batches: NDArray[np.intp]
    """Samples x batch columns: the number of each sample's batch."""
    columns: NDArray[np.intp]
    """For each term, the number of its batch column; -1 for a covariate."""
    shares: Floats
    """For each batch's term, the share of the cohort on which it was centred."""
    is_missing: NDArray[np.bool_]
    """Samples x batch columns: where the sheet has no entry."""

    @property
    def is_batch(self) -> NDArray[np.bool_]:
        return self.columns >= 0

    @property
    def sizes(self) -> NDArray[np.intp]:
        """For each batch's term, its number of samples."""
        return np.isclose(self.matrix + self.shares, 1).sum(axis=0)

    def take(self, rows: NDArray[np.intp] | slice) -> Design:
        return self._replace(
            matrix=self.matrix[rows], batches=self.batches[rows], is_missing=self.is_missing[rows]
        )

    def samples_by_batch(self, groups: NDArray[np.integer] | None = None) -> list[NDArray[np.intp]]:
        """The sets of samples that agree in every batch column, and in any `groups`."""
        codes = self.batches if groups is None else np.column_stack([self.batches, groups])
        kinds = np.unique(codes, axis=0, return_inverse=True)[1].ravel()
        return [np.flatnonzero(kinds == kind) for kind in range(kinds.max() + 1)]


def fit_effects(logs: Floats, design: Design, groups: NDArray[np.integer]) -> Floats:
    """Terms x genes: each nuisance's effect, estimated within `groups`. Subtract ``design.matrix @ effects``."""
    n, n_terms = design.matrix.shape
    indicators = np.eye(groups.max() + 1)[groups]
    terms = np.column_stack([design.matrix, np.ones(n), indicators])
    weights = np.ones(n)
    for batches in design.batches.T if groups.max() else ():
        cells = batches * indicators.shape[1] + groups
        needed = np.minimum(LEAST_LINK, LEAST_LINK_SHARE * np.bincount(batches)[batches])
        weights[np.bincount(cells)[cells] < needed] = _ALMOST_NOTHING
    penalties = np.r_[np.zeros(n_terms + 1), np.full(indicators.shape[1], GROUP_RIDGE)]
    solver = np.linalg.pinv((terms.T * weights) @ terms + np.diag(penalties), 1e-10) @ (terms.T * weights)
    return np.nan_to_num(solver[:n_terms].astype(logs.dtype) @ (logs - logs[0]))
