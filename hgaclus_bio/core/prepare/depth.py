"""Sequencing depth, or an array's brightness: its size for each sample, and the bias that scaling leaves."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..runtime.arrays import Floats
from .genes import FEW_GENES, gene_moments
from .sparse_rows import SparseRows

DETECTED_SHARE = 0.9
"""Of the samples, in which a reference gene has a value above zero."""
MOST_REFERENCE_GENES = 2000
"""The most highly expressed of those set the depth, since their ratios have the least counting noise."""
TREND_KNOTS = 8
GENES_PER_KNOT = 100
"""With fewer, the trend would follow single marker genes."""
LEAST_KNOWN_SHARE = 0.1
"""A sample that lacks genes near a knot has its trend there scaled up to all of them, by at most one over this."""


@dataclass(frozen=True)
class SizeFactors:
    """The median of ratios (Anders and Huber 2010), which a few abundant genes cannot move."""

    reference: Floats | None
    """The mean log value of the best measured genes, and NaN for the others; None if too few are widely detected."""
    profile: Floats | None
    """The mean sample on the linear scale. Totals stand in where the median fails, as in the sparsest cells."""

    @classmethod
    def fit(cls, logs: Floats, linear: Floats | None) -> SizeFactors:
        """`logs` has minus infinity for what was not detected."""
        levels = gene_moments(logs)[0]
        detected = np.flatnonzero(np.isfinite(logs).mean(axis=0) >= DETECTED_SHARE)
        best = detected[np.argsort(-levels[detected], kind="stable")[:MOST_REFERENCE_GENES]]
        reference = np.full(len(levels), np.nan)
        reference[best] = levels[best]
        profile = None if linear is None else np.nan_to_num(gene_moments(linear)[0])
        return cls(reference if len(best) >= FEW_GENES else None, profile)

    @cached_property
    def genes(self) -> NDArray[np.intp]:
        return np.flatnonzero(np.isfinite([] if self.reference is None else self.reference))

    def median_log_ratios(self, logs: Floats) -> Floats:
        """From log values of the reference `genes`. Not finite for a sample in which most of them are undetected."""
        if self.reference is None:
            return np.full(len(logs), np.nan)
        ratios = np.sort(logs - self.reference[self.genes], axis=1)
        # Sorting puts NaN last. This is `np.nanmedian`, which is several times slower.
        n_known = np.maximum((~np.isnan(ratios)).sum(axis=1, keepdims=True), 1)
        middle_two = np.hstack([(n_known - 1) // 2, n_known // 2])
        return np.take_along_axis(ratios, middle_two, axis=1).mean(axis=1)

    def log2_totals(self, linear: Floats) -> Floats:
        """Each sample's total, relative to the mean sample's over the same genes."""
        assert self.profile is not None
        with np.errstate(invalid="ignore", divide="ignore"):
            return np.log2(np.fmax(linear, 0).sum(axis=1, dtype=float) / (~np.isnan(linear) @ self.profile))


@dataclass(frozen=True)
class Trend:
    """Removes each sample's trend along the genes' mean level, as loess normalisation does.

    The log of a small count is biased downward, so even after scaling a shallow library lies low in all its weak genes.
    Biology moves particular genes, and not all those of one level.
    """

    levels: Floats
    """Each gene's mean before the floor; NaN for a gene that takes no part."""
    centre: Floats
    """Each gene's mean after it."""

    @classmethod
    def fit(cls, levels: Floats, values: Floats, usable: NDArray[np.bool_]) -> Trend | None:
        if usable.sum() < 2 * GENES_PER_KNOT:
            return None
        return cls(np.where(usable, levels, np.nan), np.where(usable, values.mean(axis=0, dtype=float), 0))

    @cached_property
    def _spline(self) -> tuple[Floats, Floats]:
        """A piecewise linear basis, genes x knots, and the matrix that fits it by least squares."""
        levels = self.levels[used := np.isfinite(self.levels)]
        knots = np.unique(
            np.quantile(levels, np.linspace(0, 1, min(TREND_KNOTS, len(levels) // GENES_PER_KNOT)))
        )
        basis = np.zeros((len(used), len(knots)))
        basis[used] = np.column_stack([np.interp(levels, knots, peak) for peak in np.eye(len(knots))])
        return basis.astype(np.float32), np.linalg.pinv(basis).T.astype(np.float32)

    def transform(self, values: Floats) -> Floats:
        basis, fitter = self._spline
        residuals = values - self.centre.astype(values.dtype)
        if not (missing := np.isnan(residuals)).any():
            return values - (residuals @ fitter) @ basis.T
        known_shares = (~missing @ basis) / basis.sum(axis=0)
        return (
            values
            - (np.where(missing, 0, residuals) @ fitter / np.maximum(known_shares, LEAST_KNOWN_SHARE))
            @ basis.T
        )

    def transform_sparse(self, values: SparseRows) -> SparseRows:
        basis, fitter = self._spline
        fitted, _ = values.moments(np.arange(len(basis)), np.zeros(len(basis)), fitter)
        return values.plus(self.centre @ fitter - fitted, basis.T)
