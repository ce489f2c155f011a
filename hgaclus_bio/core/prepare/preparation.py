"""From stored expression values to those that are clustered, in steps that new samples can repeat.

In order: the scale and depth, missing values, batches and covariates, the floor, and the trend that depth leaves.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..geometry.source import Source
from ..runtime.arrays import Floats
from ..runtime.threads import cached_spans, thread_map
from .adjustment import Design, fit_effects
from .batch_means import first_guess
from .depth import Trend
from .floor import NO_FLOOR, Floor, are_ratios, keeps_signal
from .genes import FEW_GENES, MOST_GENES, gene_moments, varies
from .imputation import fill_missing
from .recognition import UNLOGGED, are_missing_when_low, recognise_kind
from .scale import Scaling
from .sparse_rows import SparseRows
from .spreads import BatchSpreads, SpreadFitter

PROBE_ROWS = 200
"""Decisions about the whole matrix are taken on about this many samples."""
MOST_MISSING = 0.5
"""A gene that a larger share of the samples lack is not used, nor is a sample that lacks more of the others."""
MOST_UNDETECTED = 0.9
"""Where missing means low, a protein may mark a small group by being there at all, so more may be missing."""
DETECTION_QUANTILE = 0.01
"""Values below detection are set to this quantile of those that were measured."""


class Choices(NamedTuple):
    """The user's options. None leaves the decision to the data."""

    scale: str | None = None
    normalize: bool | None = None
    floor: bool | None = None
    n_genes: int | None = None
    weighted: bool = True
    imputation: str | None = None
    geometry: str | None = None

    @classmethod
    def as_it_is(cls, n_columns: int, geometry: str) -> Choices:
        """For a matrix that needs no preparation."""
        return cls("log", False, False, n_columns, False, "knn", geometry)

    def for_values(self, values: Floats, n_allowed: int) -> Choices:
        """Settle what depends on the kind of values. Only `normalize` and `floor` stay open."""
        # A handful of columns are measurements of their own kinds more often than a panel of genes.
        is_narrow, probe = values.shape[1] < FEW_GENES, probe_rows(values)
        scale = self.scale or ("log" if is_narrow else recognise_kind(values, probe))
        undetected = scale == "intensity" or (
            scale == "log" and not is_narrow and are_missing_when_low(probe)
        )
        # Standardising has erased the variances by which genes would be chosen.
        is_standardised = scale == "zscore" and self.n_genes is None
        return Choices(
            scale,
            False if self.normalize is None and is_narrow and scale == "log" else self.normalize,
            self.floor,
            values.shape[1] if is_standardised else self.n_genes or MOST_GENES,
            self.weighted and not is_standardised,
            self.imputation or ("low" if undetected else "knn"),
            # A genome without gains or losses has no correlation with any other.
            self.geometry
            or ("euclidean" if n_allowed < FEW_GENES or scale == "copy_number" else "correlation"),
        )


@dataclass(frozen=True)
class Preparation:
    """The fitted steps, in the order in which they apply."""

    scaling: Scaling
    detection_limit: float
    """What a missing value stands for; NaN if that is unknown."""
    spreads: BatchSpreads | None
    effects: Floats | None
    """Of batches and covariates: terms x genes."""
    floor: Floor
    trend: Trend | None
    means: Floats
    """Each gene's mean before the floor."""

    def transform(
        self, values: Floats, design: Design | None = None, absent: NDArray[np.bool_] | None = None
    ) -> Floats:
        """Prepare new samples, which have the cohort's genes. Those that were not measured at all are `absent`."""
        logs = self.scaling.transform(values)
        if not np.isnan(self.detection_limit):
            logs = np.where(
                np.isnan(logs) & (True if absent is None else ~absent), self.detection_limit, logs
            )
        logs = self.floor.transform(self.without_nuisances(logs, design))
        return logs if self.trend is None else self.trend.transform(logs)

    def without_nuisances(self, logs: Floats, design: Design | None) -> Floats:
        if design is None or self.effects is None:
            return logs
        if self.spreads is not None:
            design = self.spreads.means.filled(logs, design)
            logs = self.spreads.transform(logs, design)
        return logs - design.matrix @ self.effects

    @property
    def keeps_sparse(self) -> bool:
        """Whether `transform_sparse` applies."""
        return self.scaling.keeps_zeros and self.effects is None and bool(np.isnan(self.detection_limit))

    def transform_sparse(self, values: Any) -> SparseRows:
        """As `transform`, for a CSR matrix of finite values without repeated entries."""
        rows = SparseRows.of(self.scaling.transform_sparse(values, self.floor), self.floor.of_zero)
        return rows if self.trend is None else self.trend.transform_sparse(rows)


class Correction(NamedTuple):
    """The `spreads` that a cohort's logs have been scaled by, and the `effects` that `finish` will subtract."""

    design: Design
    spreads: BatchSpreads | None
    effects: Floats


class Normalised(NamedTuple):
    """A cohort before its nuisances are subtracted. `logs` is complete in the `usable` genes."""

    scaling: Scaling
    detection_limit: float
    logs: Floats
    usable: NDArray[np.bool_]
    imputed: NDArray[np.bool_]
    """Which values of the probe rows were borrowed from other samples."""
    n_filled: int
    correction: Correction | None = None

    def corrector(self, design: Design | None) -> Callable[[NDArray[np.integer]], Normalised]:
        """From groups to this cohort with its batches scaled to one spread, and its nuisances estimated within them."""
        if design is None:
            return lambda _: self
        if not design.is_batch.any():
            return lambda groups: self._corrected(design, None, groups)
        fitter = SpreadFitter(self.logs, first_guess(self.logs, self.usable, design), self.usable)
        filled = fitter.means.filled(self.logs, design)
        return lambda groups: self._corrected(filled, fitter.within(groups), groups)

    def _corrected(
        self, design: Design, spreads: BatchSpreads | None, groups: NDArray[np.integer]
    ) -> Normalised:
        logs = self.logs if spreads is None else spreads.transform(self.logs, design)
        return self._replace(
            logs=logs, correction=Correction(design, spreads, fit_effects(logs, design, groups))
        )


class PreparedCohort(NamedTuple):
    preparation: Preparation
    values: Floats
    has_levels: bool
    """Whether genes have expression levels, unlike log ratios, beta values, z-scores and copy numbers."""


def probe_rows(values: NDArray[Any]) -> NDArray[Any]:
    """About `PROBE_ROWS` evenly spaced rows."""
    return values[:: ceil(len(values) / PROBE_ROWS)]


def probe_of(source: Source) -> Floats:
    """The same rows of a matrix that may be sparse or on disk, without any that have no value."""
    spaced = source.subset(probe_rows(np.arange(source.shape[0])))
    values = np.concatenate([block for _, block in spaced.dense_blocks()])
    return values[~np.isnan(values).all(axis=1)]


def lacks_values(values: Floats) -> NDArray[np.bool_]:
    """The samples that lack most of the genes which most of the others have."""
    missing = np.isnan(values)
    if not missing.any():
        return np.zeros(len(values), bool)
    empty = np.asarray(missing.all(axis=1))
    usual = missing[~empty].sum(axis=0) <= MOST_MISSING * (~empty).sum()
    return empty | (missing[:, usual].sum(axis=1) > MOST_MISSING * usual.sum())


def normalise(values: Floats, allowed: NDArray[np.bool_], choices: Choices, n_threads: int) -> Normalised:
    """Scale a cohort and fill its gaps, under settled `choices`. All genes set the depth; `allowed` ones are usable."""
    assert choices.scale is not None and choices.imputation is not None
    scaling = Scaling.fit(probe_rows(values), choices.scale, choices.normalize)
    logs = _by_blocks(scaling.transform, values, np.empty_like(values), n_threads)
    missing, limit = np.isnan(logs), np.nan
    n_missing = missing.sum(axis=0) if missing.any() else np.zeros(logs.shape[1], int)
    most_missing = MOST_MISSING
    if choices.imputation == "low":
        limit, most_missing = float(np.nanquantile(probe_rows(logs), DETECTION_QUANTILE)), MOST_UNDETECTED
        logs[missing] = limit
    usable = allowed & (n_missing <= most_missing * len(logs)) & varies(logs, axis=0)
    if not usable.any():
        raise ValueError("No gene both varies and has a value in at least half of the samples.")
    imputed = np.isnan(probe_rows(logs))
    if n_missing[usable].any():
        filled = logs[:, usable]
        fill_missing(filled, choices.imputation)
        logs[:, usable] = filled
    return Normalised(scaling, limit, logs, usable, imputed, int(n_missing[usable].sum()))


def finish(normalised: Normalised, choices: Choices, n_threads: int) -> PreparedCohort:
    """Subtract the nuisances' effects, and fit the steps that follow. Without any, this works in place."""
    scaling, limit, logs, usable, imputed, _, correction = normalised
    spreads = effects = None
    if correction is not None:
        design, spreads, effects = correction
        logs = logs - design.matrix.astype(logs.dtype) @ effects
    means = gene_moments(logs)[0] if imputed.any() else logs.mean(axis=0, dtype=float)
    # The floor is decided on measured values: imputed ones resemble their neighbours', which looks like signal.
    probe = np.where(imputed, means.astype(logs.dtype), probe_rows(logs)).compress(usable, axis=1)
    has_levels = scaling.scale in (*UNLOGGED, "log") and not are_ratios(probe)
    floor = NO_FLOOR
    if choices.floor:
        floor = Floor.fit(probe, scaling.unit)
    elif choices.floor is None and choices.geometry == "correlation" and has_levels:
        floor = _harmless_floor(probe, normalised, choices, n_threads)
    _by_blocks(floor.transform, logs, logs, n_threads)

    trend = Trend.fit(means, logs, usable) if has_levels and scaling.has_trend else None
    if trend is not None:
        _by_blocks(trend.transform, logs, logs, n_threads)
    return PreparedCohort(
        Preparation(scaling, limit, spreads, effects, floor, trend, means), logs, has_levels
    )


def _harmless_floor(probe: Floats, normalised: Normalised, choices: Choices, n_threads: int) -> Floor:
    """The usual floor if the signal survives it. Otherwise a low one for counts with zeros, or none."""
    floor = Floor.fit(probe, normalised.scaling.unit)
    if keeps_signal(probe, floor, choices.n_genes or MOST_GENES, choices.weighted, n_threads):
        return floor
    measured = probe_rows(normalised.logs)[:, normalised.usable]
    return floor.for_counts(measured) if normalised.scaling.adds_one and (measured == 0).any() else NO_FLOOR


def _by_blocks(step: Callable[[Floats], Floats], values: Floats, out: Floats, n_threads: int) -> Floats:
    thread_map(lambda rows: np.copyto(out[rows], step(values[rows])), cached_spans(*values.shape), n_threads)
    return out
