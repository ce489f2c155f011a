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
from .adjustment import Design, fit_effects, fit_intercepts
from .missing_batches import in_nearest_batches

PRIOR_SAMPLES = 3
"""A batch is taken to have this many more samples, of the usual spread. That keeps a small one's factor near 1."""
LEAST_SAMPLES, MOST_SAMPLES = 4, 100
"""Of a batch, on which its co-expression is measured."""
NEGLIGIBLE_SPREAD = 1e-3
"""Of the mean spread. Copies of one sample have none, and say nothing of their platform."""


class BatchSpreads(NamedTuple):
    centre: Floats
    """Each gene's mean where all terms of the design are 0."""
    offsets: Floats
    """Terms x genes. The mean of a sample's batch, at its covariates, is ``centre + design.matrix @ offsets``."""
    log_ratios: Floats
    """For each term, the natural log of its spread over the usual one; 0 for a covariate."""
    sizes: NDArray[np.intp]
    """For each batch's term, its number of samples."""

    @classmethod
    def fit(
        cls, logs: Floats, design: Design, usable: NDArray[np.bool_], groups: NDArray[np.integer]
    ) -> BatchSpreads:
        """On the `usable` genes. Each sample has one of the `groups`."""
        no_groups = np.zeros(len(logs), int)
        offsets = fit_effects(logs, design, no_groups)
        values = logs[:, usable] - design.matrix.astype(logs.dtype) @ offsets[:, usable]
        about_groups, of_coexpression = np.zeros((2, len(logs)))
        for rows in design.samples_by_batch(groups):
            about_groups[rows] = _sample_spreads(values[rows])
        for rows in design.samples_by_batch():
            of_coexpression[rows] = _coexpression_spread(values[rows[:: ceil(len(rows) / MOST_SAMPLES)]])

        one, other = (
            _log_ratios(about_groups, design, groups),
            _log_ratios(of_coexpression, design, no_groups),
        )
        agreed = np.clip(one, np.minimum(other, 0), np.maximum(other, 0))
        return cls(fit_intercepts(logs, design, offsets), offsets, agreed, design.sizes)

    def filled(self, logs: Floats, design: Design) -> Design:
        """The `design` of these samples, with a batch for each that lacks one."""
        if not design.is_missing.any():
            return design
        return in_nearest_batches(logs - self.centre, self.offsets, self.sizes, design)

    def transform(self, logs: Floats, design: Design) -> Floats:
        means = self.centre + design.matrix.astype(logs.dtype) @ self.offsets
        return means + (logs - means) * np.exp(-design.matrix @ self.log_ratios).astype(logs.dtype)[:, None]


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
