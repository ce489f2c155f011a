"""Give batches one spread, and remove their means and continuous nuisances by a linear model that protects groups."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..runtime.arrays import Floats
from .genes import gene_moments

LEAST_LINK = 3
LEAST_LINK_SHARE = 0.1
"""A group with fewer samples in a batch, and a smaller share of it, says nothing of it. They may be misplaced."""
GROUP_RIDGE = 0.1
"""A slight penalty on group effects, so that a difference which either could explain goes to the batch."""
SPREAD_PRIOR = 3
"""A batch's spread is estimated as if it had this many more samples of the usual spread. A few may be of one class."""
_ALMOST_NOTHING = 1e-3


class Design(NamedTuple):
    """The nuisances of some samples."""

    matrix: Floats
    """Samples x terms: an indicator for each batch, and each standardised covariate; all centred on the cohort."""
    batches: NDArray[np.intp]
    """Samples x batch columns: the number of each sample's batch."""
    is_batch: NDArray[np.bool_]
    """For each term, whether it is a batch and not a covariate."""

    def take(self, rows: NDArray[np.intp] | slice) -> "Design":
        return Design(self.matrix[rows], self.batches[rows], self.is_batch)


class BatchSpreads(NamedTuple):
    """Stretches or shrinks each batch about its own mean, so that all vary alike.

    Platforms differ severalfold in the fold changes that they report. Left so, a compressed batch huddles in the middle
    of the cohort, whatever its subtypes. One factor serves all genes: one for each gene, as in ComBat, would also
    flatten the markers of a class that only some batches hold.
    """

    centre: Floats
    """Each gene's mean."""
    offsets: Floats
    """Terms x genes: from there to the mean of a sample's batch, at its covariates."""
    log_ratios: Floats
    """For each term, the natural log of its spread over the usual one; 0 for a covariate."""

    @classmethod
    def fit(
        cls, logs: Floats, design: Design, usable: NDArray[np.bool_], groups: NDArray[np.integer]
    ) -> "BatchSpreads":
        """A sample's spread is its mean absolute deviation, over the `usable` genes, from its group in its batch.

        Batches are compared within `groups` too, since a batch with more classes, or with looser ones, varies more.
        """
        centre = np.nan_to_num(gene_moments(logs)[0]).astype(logs.dtype)
        offsets = fit_effects(logs, design, np.zeros(len(logs), int))
        deviations = logs[:, usable] - design.matrix.astype(logs.dtype) @ offsets[:, usable]
        cells = np.unique(np.column_stack([design.batches, groups]), axis=0, return_inverse=True)[1].ravel()
        for cell in range(cells.max() + 1):
            deviations[cells == cell] -= deviations[cells == cell].mean(axis=0)
        spreads, sizes = np.abs(deviations).mean(axis=1, dtype=float), np.bincount(cells)[cells]
        known = spreads > _ALMOST_NOTHING * spreads.mean()
        # Each of n samples has drawn their mean toward itself, and keeps only (n - 1) / n of its variance.
        log_spreads = np.log(spreads[known] / np.sqrt(1 - 1 / sizes[known]))

        indicators = np.eye(groups.max() + 1)[groups]
        terms = np.column_stack([design.matrix * design.is_batch, indicators])[known]
        penalties = np.diag(np.r_[np.full(len(offsets), SPREAD_PRIOR), np.zeros(indicators.shape[1])])
        coefficients = np.linalg.lstsq(terms.T @ terms + penalties, terms.T @ log_spreads)[0]
        return cls(centre, offsets, coefficients[: len(offsets)])

    def transform(self, logs: Floats, design: Design) -> Floats:
        means = self.centre + design.matrix.astype(logs.dtype) @ self.offsets
        return means + (logs - means) * np.exp(-design.matrix @ self.log_ratios).astype(logs.dtype)[:, None]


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
