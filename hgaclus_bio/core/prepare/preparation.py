"""From stored expression values to those that are clustered, in steps that new samples can repeat."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..geometry.source import Source, row_spans
from ..runtime.arrays import Floats
from ..runtime.threads import thread_map
from .floor import NO_FLOOR, are_ratios, keeps_signal, mean_level, soften
from .genes import FEW_GENES, MOST_GENES, gene_moments
from .imputation import fill_missing
from .scale import LogScale, recognise_scale

PROBE_ROWS = 200
"""Decisions about the whole matrix are taken on about this many samples."""
MOST_MISSING = 0.5
"""A gene that a larger share of the samples lack is not used."""


class Choices(NamedTuple):
    """The user's options. None leaves the decision to the data."""

    scale: str | None = None
    normalize: bool | None = None
    floor: bool | None = None
    n_genes: int | None = None
    weighted: bool = True
    imputation: str = "knn"
    geometry: str | None = None

    @classmethod
    def as_it_is(cls, n_columns: int, geometry: str) -> "Choices":
        """For a matrix that needs no preparation."""
        return cls("log", False, False, n_columns, False, geometry=geometry)


@dataclass(frozen=True)
class Preparation:
    """The fitted steps, in the order in which they apply."""

    log_scale: LogScale
    floor: float
    means: Floats
    """Each gene's mean log value, which stands in where a picture or a table cannot have a gap."""

    def transform(self, values: Floats) -> Floats:
        """Prepare new samples, which have the cohort's genes. What is missing stays NaN."""
        return soften(self.log_scale.transform(values), self.floor)


class PreparedCohort(NamedTuple):
    """A cohort's prepared `values`, complete in the `usable` genes, and how they came about."""

    preparation: Preparation
    values: Floats
    usable: NDArray[np.bool_]
    metric: str
    are_ratios: bool
    n_filled: int


def probe_rows(values: NDArray[Any]) -> NDArray[Any]:
    """About `PROBE_ROWS` evenly spaced rows."""
    return values[:: -(-len(values) // PROBE_ROWS)]


def probe_of(source: Source) -> Floats:
    """The same rows of a matrix that may be sparse or on disk, without any that have no value."""
    spaced = source.subset(probe_rows(np.arange(source.shape[0])))
    values = np.concatenate([block for _, block in spaced.dense_blocks()])
    return values[~np.isnan(values).all(axis=1)]


def fit_log_scale(values: Floats, choices: Choices) -> LogScale:
    # A handful of columns are measurements of their own kinds more often than a panel of genes.
    scale = choices.scale or ("log" if values.shape[1] < FEW_GENES else recognise_scale(probe_rows(values)))
    return LogScale.fit(probe_rows(values), scale, choices.normalize)


def prepare(values: Floats, allowed: NDArray[np.bool_], choices: Choices, n_threads: int) -> PreparedCohort:
    """Fit each step to a cohort and apply it. All genes set the depth, and only `allowed` ones are usable."""
    log_scale, logs = fit_log_scale(values, choices), np.empty_like(values)
    blocks = row_spans(*values.shape)
    thread_map(lambda rows: np.copyto(logs[rows], log_scale.transform(values[rows])), blocks, n_threads)

    n_missing = np.isnan(logs).sum(axis=0)
    usable = allowed & (n_missing <= MOST_MISSING * len(logs)) & (np.fmax.reduce(logs) > np.fmin.reduce(logs))
    if not usable.any():
        raise ValueError("No gene both varies and has a value in at least half of the samples.")
    means = gene_moments(logs)[0] if n_missing.any() else logs.mean(axis=0, dtype=float)
    metric = choices.geometry or ("euclidean" if allowed.sum() < FEW_GENES else "correlation")

    # The floor is decided on measured values: imputed ones resemble their neighbours', which looks like signal.
    probe = probe_rows(logs)
    ratios, floor = are_ratios(probe[:, allowed]), mean_level(probe[:, allowed])
    complete = np.where(np.isnan(probe), means, probe)[:, usable]
    use_floor = choices.floor
    if use_floor is None:
        applies = metric == "correlation" and not ratios
        use_floor = applies and keeps_signal(complete, floor, choices.n_genes or MOST_GENES, choices.weighted)
    floor = floor if use_floor else NO_FLOOR

    if n_filled := int(n_missing[usable].sum()):
        filled = logs[:, usable]
        fill_missing(filled, choices.imputation)
        logs[:, usable] = filled
    thread_map(lambda rows: np.copyto(logs[rows], soften(logs[rows], floor)), blocks, n_threads)
    return PreparedCohort(Preparation(log_scale, floor, means), logs, usable, metric, ratios, n_filled)
