"""From stored expression values to the geometry of `tl.subtypes`, in a form that new samples can repeat."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from anndata import AnnData
from numpy.typing import NDArray

from .._matrix import gene_moments
from ..core.geometry.distances import Floats
from ..core.geometry.source import Source
from ..core.geometry.space import dense
from ..core.prepare import expression
from ..core.runtime.threads import spans
from ..core.subtypes.splits import FEW_GENES
from ..pp import impute

BLOCK_VALUES = 2**21
PROBE_ROWS = 200
"""Decisions about the whole matrix are taken on about this many rows."""


class Choices(NamedTuple):
    """The user's overrides; None leaves the decision to the data."""

    scale: str | None
    normalize: bool | None
    floor: bool | None
    n_genes: int | None
    weighted: bool
    imputation: Any
    geometry: str | None


@dataclass(frozen=True)
class Preparation:
    """Each array has one entry for each of `genes`."""

    genes: NDArray[Any]
    scale: str
    peak: float
    """The typical sample's largest stored value."""
    lowest: float
    """Linear values are raised to this before the logarithm."""
    profile: Floats | None
    """The mean sample, to whose total every sample is scaled, if any is."""
    floor: float = -np.inf
    weights: Floats = None  # type: ignore[assignment]
    means: Floats = None  # type: ignore[assignment]
    """Of the log values."""
    geometry: str = "correlation"

    @property
    def used(self) -> NDArray[np.intp]:
        return np.flatnonzero(self.weights)

    def logs(self, values: Floats) -> Floats:
        """Log2 values; what is missing stays NaN."""
        if self.scale == "log":
            return values
        values = np.maximum(values, 0)
        if self.profile is not None:
            depths = np.nansum(values, axis=1) / (~np.isnan(values) @ self.profile)
            values /= np.where(depths > 0, depths, 1)[:, None]
        return np.log2(values + 1 if self.scale == "counts" else np.maximum(values, self.lowest))

    def filled(self, logs: Floats) -> Floats:
        """The log values of the genes in use, with a gene's mean where one is missing."""
        logs = logs[:, self.used]
        return np.where(np.isnan(logs), self.means[self.used], logs)

    def linear(self, filled: Floats) -> Floats:
        """Weighted values, before any centring or scaling of the samples."""
        return expression.soften(filled.astype(float), self.floor) * np.sqrt(self.weights[self.used])

    def coordinates(self, filled: Floats) -> tuple[Floats, Floats]:
        """The points that are clustered, and each sample's amplitude: 1 where none is divided out."""
        if self.geometry == "euclidean":
            return self.linear(filled), np.ones(len(filled))
        return expression.unit_rows(
            expression.soften(filled.astype(float), self.floor), self.weights[self.used]
        )


def blocks(source: Source) -> Iterator[tuple[slice, Floats]]:
    """Yield copies of a few rows at a time, dense, with NaN for infinity."""
    for span in spans(source.shape[0], max(1, BLOCK_VALUES // source.shape[1])):
        values = np.array(dense(source.subset(span).fetch()), float)
        values[np.isinf(values)] = np.nan
        yield span, values


def fit_preparation(
    values: Floats, genes: NDArray[Any], choices: Choices
) -> tuple[Preparation, Floats, dict[str, str]]:
    """Return the preparation, the imputed log values of its genes, and each decision in words."""
    preparation, scale_text = _fit_scale(values, genes, choices)
    logs = values if preparation.scale == "log" else np.empty_like(values)
    if logs is not values:
        for span in spans(len(values), max(1, BLOCK_VALUES // len(genes))):
            logs[span] = preparation.logs(values[span])
    few = len(genes) < FEW_GENES
    preparation = replace(preparation, geometry=choices.geometry or ("euclidean" if few else "correlation"))
    preparation, floor_text = _fit_floor(preparation, logs, choices)

    used = preparation.used
    chosen = AnnData(logs[:, used])
    missing, empty = np.isnan(chosen.X).sum(), np.isnan(chosen.X).all(axis=1)
    chosen.X[empty] = preparation.means[used]
    impute(chosen, method=choices.imputation)
    source = "the 10 nearest samples" if choices.imputation == "knn" else "their genes' means"
    weighting = ", the more variable with more weight" if np.ptp(preparation.weights[used]) else ""
    decisions = {
        "scale": scale_text,
        "floor": floor_text,
        "genes": f"Used {len(used):,} of {len(genes):,} genes, chosen by variance without labels{weighting}.",
        "missing values": f"Filled {missing:,} missing values from {source}." if missing else "None.",
        "geometry": "Samples are compared by Pearson correlation."
        if preparation.geometry == "correlation"
        else "Samples are compared by Euclidean distance.",
    }
    return preparation, chosen.X, decisions


def _probe(values: Floats) -> Floats:
    return values[:: -(-len(values) // PROBE_ROWS)]


def _fit_scale(values: Floats, genes: NDArray[Any], choices: Choices) -> tuple[Preparation, str]:
    probe = _probe(values)
    # A handful of columns are measurements of their own kinds more often than a panel of genes.
    scale = choices.scale or ("log" if len(genes) < FEW_GENES else expression.recognise_scale(probe))
    peak = float(np.median(np.nanmax(probe, axis=1)))
    if scale == "log":
        if choices.normalize:
            raise ValueError(
                "normalize=True scales counts or linear values, and these are log values. Set scale=."
            )
        return Preparation(
            genes, scale, peak, 0.0, None
        ), "Values were taken as logarithms and used as they are."

    levels = np.nanmean(np.maximum(probe, 0), axis=1)
    low, middle, high = np.quantile(levels, [0.1, 0.5, 0.9])
    if not middle > 0:
        raise ValueError(f"scale={scale!r} needs positive values, and most samples have none.")
    normalize = scale == "counts" or high > 2 * low if choices.normalize is None else choices.normalize
    profile = np.nan_to_num(gene_moments(np.maximum(probe, 0))[0]) if normalize else None
    kind = "counts" if scale == "counts" else "linear intensities"
    scaling = ", scaled to a common total for each sample" if normalize else ""
    lowest = float(middle / 100)
    logarithm = "log2(x + 1)" if scale == "counts" else f"log2, after raising them to at least {lowest:.3g}"
    text = f"Values were taken as {kind}{scaling}, and turned into {logarithm}."
    return Preparation(genes, scale, peak, lowest, profile), text


def _fit_floor(preparation: Preparation, logs: Floats, choices: Choices) -> tuple[Preparation, str]:
    """Near the detection limit a logarithm magnifies noise, so flatten low values, unless they hold the signal."""
    means, variances = _moments(logs, -np.inf)
    plain = replace(preparation, means=means, weights=_weights(variances, choices))
    if choices.floor is False or (choices.floor is None and preparation.geometry == "euclidean"):
        return plain, "Low values were left as they are."
    probe = _probe(logs)
    if choices.floor is None and expression.are_ratios(probe, means):
        return (
            plain,
            "Genes have no levels of their own, as in log ratios, so low values were left as they are.",
        )

    floor = expression.mean_level(probe)
    floored = replace(plain, floor=floor, weights=_weights(_moments(logs, floor)[1], choices))
    before, after = (expression.shared_signal(p.coordinates(p.filled(probe))[0]) for p in (plain, floored))
    if choices.floor or after > abs(before) / 2:
        return (
            floored,
            f"Differences below the mean expression level ({floor:.3g} in log2) were damped as noise.",
        )
    return (
        plain,
        "Low values were left as they are: damping them would lose most of the signal that genes share.",
    )


def _moments(logs: Floats, floor: float) -> tuple[Floats, Floats]:
    """Each gene's mean and variance. A gene that most samples lack has no variance, and so is not used."""
    means, variances = np.empty((2, logs.shape[1]))
    for span in spans(logs.shape[1], max(1, BLOCK_VALUES // len(logs))):
        block = expression.soften(logs[:, span], floor)
        means[span], variances[span] = gene_moments(block)
        unusable = (np.isnan(block).mean(axis=0) > 0.5) | (np.fmax.reduce(block) == np.fmin.reduce(block))
        variances[span][unusable] = 0
    return means, variances


def _weights(variances: Floats, choices: Choices) -> Floats:
    if not (variances > 0).any():
        raise ValueError("No gene both varies and has a value in at least half of the samples.")
    return expression.gene_weights(variances, choices.n_genes or expression.MOST_GENES, choices.weighted)
