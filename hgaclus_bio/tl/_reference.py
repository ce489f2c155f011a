"""A stored result as something that new samples can be compared with."""

import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import NDArray

from .._anndata import select, stored
from ..core.geometry.distances import Floats
from ..core.geometry.source import Source
from ..core.prepare.expression import soften, unit_rows
from ..core.runtime.memory import require_memory
from ..core.runtime.naming import some
from ..core.subtypes.assignment import Spread, distances_to, posterior
from ._preparation import Preparation, blocks

LEAST_SHARE = 0.5
"""Of the reference's genes, by weight, that a sample must have."""
AMPLITUDE_SLACK = 2


class Placement(NamedTuple):
    """Where rows belong. `runner_up` is -1 if there is one cluster."""

    labels: NDArray[np.integer]
    confidence: Floats
    runner_up: NDArray[np.intp]
    outlier: NDArray[np.bool_]


class Reference(NamedTuple):
    """``uns[key]["model"]`` with what it takes to use it. Only `tl.subtypes` has a `preparation`."""

    model: dict[str, Any]
    metric: str
    spread: Spread
    preparation: Preparation | None

    @classmethod
    def of(cls, model: dict[str, Any], metric: str, preparation: Preparation | None) -> "Reference":
        spread = (
            np.asarray(model[name]) for name in ("sizes", "distance_mean", "distance_sd", "distance_max")
        )
        return cls(model, metric, Spread(*spread), preparation)

    @property
    def weights(self) -> Floats:
        """Of the columns that `place` takes."""
        return (
            np.ones(self.model["centers"].shape[1]) if self.preparation is None else self.preparation.weights
        )

    def place(self, values: Floats, names: pd.Index) -> Placement:
        """Assign rows of stored values, in the reference's columns, with NaN for what they lack."""
        weights = self.weights
        require_most_genes(values, weights, names)
        if (preparation := self.preparation) is not None:
            values = soften(preparation.logs(values)[:, preparation.used], preparation.floor)
            weights = weights[preparation.used]
        distances = distances_to(np.asarray(self.model["centers"], float), values, self.metric, weights)
        if (flat := np.isnan(distances).any(axis=1)).any():
            raise ValueError(
                f"Samples {some(names[flat])} are constant, so they have no {self.metric}. Drop them."
            )

        outlier, costs = self.spread.unlike(distances), distances**2
        if preparation is None:
            chances = posterior(costs, self.spread.temperature(self.model["centers"], self.metric))
        else:
            # The rise in the sum of squares, as in the search.
            joining = self.spread.sizes / (self.spread.sizes + 1)
            equal = distances_to(self.model["unweighted_centers"], values, self.metric, np.ones(len(weights)))
            costs = costs * joining
            chances = self.chances(costs, equal**2 * joining) * self.model["agreement"]
            if self.metric == "correlation":
                outlier |= self._odd_amplitudes(values, weights)
        labels = costs.argmin(axis=1)
        confidence = np.where(outlier, 0, chances[np.arange(len(labels)), labels])
        return Placement(labels, confidence, second_nearest(costs, labels), outlier)

    def chances(self, weighted: Floats, unweighted: Floats) -> Floats:
        """The mean posterior with and without gene weights, so that a place which rests on the weights is unsure."""
        first, second = self.model["temperatures"]
        return (posterior(weighted, first) + posterior(unweighted, second)) / 2

    def _odd_amplitudes(self, values: Floats, weights: Floats) -> NDArray[np.bool_]:
        """Correlation is blind to a sample that varies far more, or less, than any in the reference."""
        assert self.preparation is not None
        means = soften(self.preparation.means[self.preparation.used], self.preparation.floor)
        _, amplitudes = unit_rows(np.where(np.isnan(values), means, values), weights)
        low, high = self.model["amplitudes"]
        return (amplitudes < low / AMPLITUDE_SLACK) | (amplitudes > high * AMPLITUDE_SLACK)


def require_most_genes(values: Floats, weights: Floats, names: pd.Index) -> None:
    used = weights > 0
    if (scarce := ~np.isnan(values)[:, used] @ weights[used] < LEAST_SHARE * weights.sum()).any():
        raise ValueError(f"Samples {some(names[scarce])} lack over half of the genes in use. Drop them.")


def second_nearest(costs: Floats, labels: NDArray[np.integer]) -> NDArray[np.intp]:
    if costs.shape[1] == 1:
        return np.full(len(labels), -1)
    return np.where(labels[:, None] == np.arange(costs.shape[1]), np.inf, costs).argmin(axis=1)


def preparation_of(result: dict[str, Any]) -> Preparation | None:
    return Preparation(**{"profile": None} | result["preparation"]) if "preparation" in result else None


def match_genes(names: pd.Index, wanted: NDArray[Any], weights: Floats) -> NDArray[np.intp]:
    """The position in `names` of each wanted gene, or -1. Warn of those that are missed, and refuse too many.

    A repeated name matches in order if it is repeated equally often on both sides, and is ambiguous otherwise.
    """
    positions = _occurrences(names).get_indexer(_occurrences(wanted))
    if (lost := (positions < 0) & (weights > 0)).any():
        absent = f"{lost.sum():,} of the reference's {np.count_nonzero(weights):,} genes are missing"
        ambiguous = " or ambiguous" * bool(np.isin(wanted[lost], names).any())
        message = f"{absent}{ambiguous}: {some(wanted[lost])}."
        if weights[lost].sum() > (1 - LEAST_SHARE) * weights.sum():
            raise ValueError(
                f"{message} That is too many. Genes match by name, and adata has {some(names[:3])}."
            )
        warnings.warn(f"{message} The others are used.", stacklevel=3)
    return positions


def _occurrences(names: Any) -> pd.MultiIndex:
    column = pd.Series(np.asarray(names, object)).astype(str)
    groups = column.groupby(column, sort=False, dropna=False)
    return pd.MultiIndex.from_arrays([column, groups.cumcount(), groups.transform("size")])


def aligned(source: Source, positions: NDArray[np.intp]) -> Iterator[tuple[slice, Floats]]:
    """Yield blocks of rows with the columns at `positions`, and NaN for a position of -1."""
    for span, values in blocks(source):
        values = values[:, positions]
        values[:, positions < 0] = np.nan
        yield span, values


def prepared(adata: AnnData, key: str = "subtype", *, all_genes: bool = False) -> AnnData:
    """The log2 values behind a `tl.subtypes` result, for markers and heatmaps.

    Parameters
    ----------
    adata
        The object that `tl.subtypes` ran on.
    key
        The result's key.
    all_genes
        Keep every gene that has values, not only those that the clusters rest on.

    Returns
    -------
    A new object with the samples, `obs` and colours of `adata`. ``X`` is dense, normalised and logged as recorded
    in the result, without the soft floor or weights, and with a gene's mean where a value is missing.
    """
    result = stored(adata, key)
    if (preparation := preparation_of(result)) is None:
        raise ValueError(f"uns[{key!r}] is not a result of tl.subtypes, which alone prepares its input.")
    source = select(adata, layer=result["input"]["layer"], mask_var=None).points.source
    positions = match_genes(adata.var_names, np.asarray(preparation.genes), preparation.weights)
    kept = (positions >= 0) & (np.isfinite(preparation.means) if all_genes else preparation.weights > 0)
    require_memory(4 * adata.n_obs * kept.sum(), "The prepared matrix", "Take some of the samples first.")
    values = np.empty((adata.n_obs, kept.sum()), np.float32)
    for span, block in aligned(source, positions):
        logs = preparation.logs(block)[:, kept]
        values[span] = np.where(np.isnan(logs), preparation.means[kept], logs)
    colors = {name: value for name, value in adata.uns.items() if name.endswith("_colors")}
    return AnnData(values, adata.obs.copy(), adata.var.iloc[positions[kept]].copy(), colors)
