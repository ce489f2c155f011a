"""Stretch or shrink each batch about its own mean, so that all report the same fold changes.

Platforms differ severalfold in those. Left so, a compressed batch huddles in the middle of the cohort, whatever its
subtypes. One factor serves all genes: one for each gene, as in ComBat, would also flatten the markers of a class that
only some batches hold.

A platform scales all variation alike, so a batch is scaled only as far as two measures agree: the spread of samples
about their groups, which noise raises too, and that of co-expression, which a wider mix of classes raises too.
"""

from math import ceil
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..runtime.arrays import Floats
from .adjustment import Design
from .batch_means import BatchMeans

PRIOR_SAMPLES = 3
"""A batch is taken to have this many more samples, of the usual spread. That keeps a small one's factor near 1."""
LEAST_SAMPLES, MOST_SAMPLES = 4, 100
"""Of a batch, on which its co-expression is measured."""
NEGLIGIBLE_SPREAD = 1e-3
"""Of the mean spread. Copies of one sample have none, and say nothing of their platform."""


class BatchSpreads(NamedTuple):
    means: BatchMeans
    log_ratios: Floats
    """For each term, the natural log of its spread over the usual one; 0 for a covariate."""

    def transform(self, logs: Floats, design: Design) -> Floats:
        means = self.means.centre + design.matrix.astype(logs.dtype) @ self.means.offsets
        return means + (logs - means) * np.exp(-design.matrix @ self.log_ratios).astype(logs.dtype)[:, None]


class SpreadFitter:
    """Measures a cohort's spreads on its `usable` genes. What no grouping affects is measured once."""

    def __init__(self, logs: Floats, design: Design, usable: NDArray[np.bool_]) -> None:
        self._logs, self._design, self._usable = logs, design, usable
        self.means = BatchMeans.fit(logs, design)
        values, spreads = self._without_offsets(), np.zeros(len(logs))
        for rows in design.samples_by_batch():
            spreads[rows] = _coexpression_spread(values[rows[:: ceil(len(rows) / MOST_SAMPLES)]])
        self._of_coexpression = _log_ratios(spreads, design, np.zeros(len(logs), int))

    def within(self, groups: NDArray[np.integer]) -> BatchSpreads:
        """Each sample has one of the `groups`."""
        values, spreads = self._without_offsets(), np.zeros(len(groups))
        for rows in self._design.samples_by_batch(groups):
            spreads[rows] = _sample_spreads(values[rows])
        one, other = _log_ratios(spreads, self._design, groups), self._of_coexpression
        return BatchSpreads(self.means, np.clip(one, np.minimum(other, 0), np.maximum(other, 0)))

    def _without_offsets(self) -> Floats:
        """It is not kept, since it is as large as the cohort."""
        matrix = self._design.matrix.astype(self._logs.dtype)
        return self._logs[:, self._usable] - matrix @ self.means.offsets[:, self._usable]


def _sample_spreads(values: Floats) -> Floats:
    """Each sample's mean absolute deviation from their mean, corrected for its own pull on that mean."""
    n = len(values)
    return np.abs(values - values.mean(axis=0)).mean(axis=1) * np.sqrt(n / max(n - 1, 1))


def _coexpression_spread(values: Floats) -> float:
    """The spread of the variation that genes have in common, in the units of the `values`; 0 if none shows.

    Noise is independent between two halves of the genes, so the samples' inner products on them covary only by that.
    """
    if len(values) < LEAST_SAMPLES:
        return 0.0
    centred, pairs = values - values.mean(axis=0, dtype=float), np.triu_indices(len(values), 1)
    products = [(half @ half.T)[pairs] for half in (centred[:, ::2], centred[:, 1::2])]
    return float(max(np.cov(products)[0, 1], 0) ** 0.25)


def _log_ratios(spreads: Floats, design: Design, groups: NDArray[np.integer]) -> Floats:
    """For each term, its effect on the log of the samples' `spreads`, within `groups`."""
    known, n_terms = spreads > NEGLIGIBLE_SPREAD * spreads.mean(), design.matrix.shape[1]
    indicators = np.eye(groups.max() + 1)[groups]
    terms = np.column_stack([design.matrix * design.is_batch, indicators])[known]
    penalties = np.diag(np.r_[np.full(n_terms, PRIOR_SAMPLES), np.zeros(indicators.shape[1])])
    return np.linalg.lstsq(terms.T @ terms + penalties, terms.T @ np.log(spreads[known]))[0][:n_terms]
