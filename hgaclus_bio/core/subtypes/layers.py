"""Several kinds of measurement on the same patients, as one cohort.

Each layer is prepared by itself. In every node each chooses its own features, and gets a weight from how much they vary
together there. All that follows, from the search to the evidence, sees only the joined coordinates.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..geometry.components import squared_distances
from ..prepare.floor import shared_signal
from ..runtime.arrays import Floats
from .embedding import Cohort, Embedding
from .members import Members
from .recurrence import LEAST_SUPPORT, placed_alone
from .separation import LEAST_MEMBERS
from .spaces import GeneSpace, JointSpace, NodeSpace, Rows, side_by_side

WEIGHING_SAMPLES = 200
"""A layer is weighed on at most this many samples of a node."""
CHANCE_SIGNAL = 6
"""Among n samples, independent features show a signal with a standard deviation of 2 / n. This over n is discounted."""
LEAST_COVERAGE = 0.5
"""Each part of a split must have a layer at least this often, relative to its node, or it is made without that."""
SPARSE_SHARE = 0.1
"""From this share of a node, the patients who lack a layer are tested for being a population of their own."""
STRONG_COMPONENT = 3
"""A component is more than noise if it has this many times the variance of the median one."""
NEIGHBOURS = 5
"""Their mean says what a patient's missing layer would have looked like."""


@dataclass(frozen=True, kw_only=True)
class LayeredCohort(Cohort):
    """`values` holds the `layers` side by side. A patient who lacks one has a stand-in's values there."""

    layers: list[Cohort]
    has_layer: NDArray[np.bool_]
    """Samples x layers."""
    given_weights: Floats
    """NaN where the data decide."""

    @property
    def columns(self) -> list[slice]:
        return side_by_side(layer.values.shape[1] for layer in self.layers)

    @property
    def parts(self) -> list[Cohort]:
        return self.layers

    def measured(self, rows: Rows, genes: Rows) -> Floats:
        return np.where(self.has_layer[rows][:, self._layers_of(genes)], self.take(rows, genes), np.nan)

    def layers_in(self, space: NodeSpace) -> Rows:
        return self._layers_of(np.array([part.space.genes[0] for part in space.parts]))

    def lacks(self, rows: Rows, space: NodeSpace) -> NDArray[np.bool_]:
        return ~self.has_layer[rows][:, self.layers_in(space)]

    def without_uncovered_layer(self, embedding: Embedding, labels: NDArray[np.integer]) -> Cohort | None:
        """Such a part may be no more than patients who were given similar stand-ins."""
        has = ~self.lacks(embedding.rows, embedding.space)
        counts, sizes = np.eye(labels.max() + 1)[labels].T @ has, np.bincount(labels)[:, None]
        needed = np.maximum(np.minimum(LEAST_MEMBERS, sizes), LEAST_COVERAGE * sizes * has.mean(axis=0))
        if has.shape[1] == 1 or (shortfalls := (counts / needed).min(axis=0)).min() >= 1:
            return None
        return self._without(embedding.space, int(shortfalls.argmin()))

    def layers_showing(
        self, embedding: Embedding, labels: NDArray[np.integer]
    ) -> list[tuple[Cohort, NDArray[np.bool_]]]:
        found = []
        for number in self.layers_in(embedding.space):
            layer, has = self.layers[number], self.has_layer[embedding.rows, number]
            if layer.has_spare_genes and np.bincount(labels, has).min() >= LEAST_MEMBERS:
                points = layer.coordinates(rows := embedding.rows[has], layer.gene_space(rows))[0]
                if placed_alone(points, labels[has].astype(np.int32))[1] >= LEAST_SUPPORT:
                    found.append((layer, has))
        return found

    def without_sparsest_layer(self, embedding: Embedding) -> Cohort | None:
        n_lacking = self.lacks(embedding.rows, embedding.space).sum(axis=0)
        if len(n_lacking) == 1 or n_lacking.max() < max(LEAST_MEMBERS, SPARSE_SHARE * len(embedding.rows)):
            return None
        return self._without(embedding.space, int(n_lacking.argmax()))

    def _without(self, space: NodeSpace, position: int) -> Cohort:
        weights, kept = np.zeros(len(self.layers)), np.delete(self.layers_in(space), position)
        weights[kept] = self.given_weights[kept]
        return replace(self, given_weights=weights)

    def _layers_of(self, genes: Rows) -> Rows:
        return np.searchsorted([columns.stop for columns in self.columns], genes, side="right")

    def node_space(self, rows: Rows) -> JointSpace:
        spaces = [layer.gene_space(rows) for layer in self.layers]
        sizes, weights = self._weigh(rows, spaces)
        used = np.flatnonzero(weights)
        moved = [spaces[number].moved(self.columns[number].start) for number in used]
        return JointSpace(moved, np.sqrt(weights[used] / sizes[used]), weights[used])

    def _weigh(self, rows: Rows, spaces: list[GeneSpace]) -> tuple[Floats, Floats]:
        """The size of each layer's variation among `rows`, and its share of the weight."""
        sizes, structure = np.array(
            [
                _size_and_structure(layer, rows[has[rows]], space)
                for layer, has, space in zip(self.layers, self.has_layer.T, spaces, strict=True)
            ]
        ).T
        is_open, varies = np.isnan(self.given_weights), sizes > 0
        # A stand-in's values say nothing new, so a layer counts as far as patients have it.
        coverage = self.has_layer[rows].mean(axis=0)
        for automatic in (structure * coverage, coverage):
            if (weights := np.where(is_open, automatic, self.given_weights) * varies).any():
                return np.where(varies, sizes, 1), weights / weights.sum()
        return np.ones(len(sizes)), (self.given_weights != 0) / np.count_nonzero(self.given_weights != 0)


def _size_and_structure(layer: Cohort, rows: Rows, space: GeneSpace) -> tuple[float, float]:
    """The root mean square similarity of two patients, and the share of its square that independent features lack.

    Dividing by the first takes out the layer's units and number of features. The second is 0 for noise, and near 1
    where features vary together.
    """
    rows = rows[np.unique(layer.patients[rows], return_index=True)[1]]
    if (n := min(len(rows), WEIGHING_SAMPLES)) < 3:
        return 0.0, 0.0
    points = layer.coordinates(rows[np.linspace(0, len(rows) - 1, n).astype(int)], space)[0]
    points = (points - points.mean(axis=0)).astype(np.float32, copy=False)
    size = float((points @ points.T)[~np.eye(n, dtype=bool)].std())
    signal = max(np.nan_to_num(shared_signal(points)) - CHANCE_SIGNAL / n, 0)
    return size, signal / (1 + signal)


class Joined(NamedTuple):
    """The samples that shape the subtypes, which are those that any of the `layers` kept. Both index the input."""

    layers: list[Members]
    rows: Rows
    set_aside: Rows
    cohort: Cohort
    root: Embedding

    @property
    def n_drawn(self) -> int:
        """Fewer than the input's samples if those were too many to search."""
        return len(self.rows) + len(self.set_aside)


def join_layers(
    layers: list[Members], patients: Rows, given_weights: Floats, rng: np.random.Generator
) -> Joined:
    """An outlier in one layer counts as lacking it."""
    if len(layers) == 1:
        return Joined(layers, layers[0].rows, layers[0].set_aside, layers[0].cohort, layers[0].root)
    rows = np.unique(np.concatenate([layer.rows for layer in layers]))
    has_layer = np.column_stack([np.isin(rows, layer.rows) for layer in layers])
    patients = patients[rows]
    columns = side_by_side(layer.cohort.values.shape[1] for layer in layers)
    values, cohorts = np.empty((len(rows), columns[-1].stop), np.float32), []
    for layer, own, has, sources in zip(
        layers, columns, has_layer.T, _stand_ins(layers, has_layer), strict=True
    ):
        cohort = layer.cohort
        values[has, own] = cohort.values
        if not has.all():
            values[~has, own] = _look_alikes(layer, sources[~has], rng)
        quality = None if cohort.quality is None else cohort.quality[sources]
        cohorts.append(replace(cohort, values=values[:, own], patients=patients, quality=quality))
    joint = LayeredCohort(
        values,
        np.concatenate([cohort.usable for cohort in cohorts]),
        "joint",
        sum(cohort.n_genes for cohort in cohorts),
        True,
        all(cohort.are_genes for cohort in cohorts),
        cohorts[0].n_threads,
        patients,
        layers=cohorts,
        has_layer=has_layer,
        given_weights=given_weights,
    )
    set_aside = np.setdiff1d(np.concatenate([layer.set_aside for layer in layers]), rows)
    return Joined(layers, rows, set_aside, joint, joint.embed(np.arange(len(rows))))


def _look_alikes(layer: Members, donors: Rows, rng: np.random.Generator) -> Floats:
    """The donors' values along the layer's strong components, with noise of their own, drawn for each feature apart.

    Exact copies would share their noise, and a few such pairs can pass for a group.
    """
    values, scores = layer.cohort.values, layer.root.scores
    variances = scores.var(axis=0)
    strong = scores[:, variances > STRONG_COMPONENT * np.median(variances)] if scores.size else scores
    basis = np.linalg.qr(np.column_stack([np.ones(len(values)), strong])).Q.astype(np.float32)
    fitted = basis @ (basis.T @ values)
    draws = rng.integers(len(values), size=(len(donors), values.shape[1]))
    return fitted[donors] + np.take_along_axis(values - fitted, draws, axis=0)


def _stand_ins(layers: Sequence[Members], has_layer: NDArray[np.bool_]) -> list[Rows]:
    """For each layer, the row of it that stands for each patient: their own, or that of a similar patient.

    A mean would put all who lack the layer in one place, where they would look like a group. Real patients keep the
    layer's spread and gaps, and each stands in as seldom as can be, since a few copies look like a group too.
    """
    from scipy.optimize import linear_sum_assignment

    own_rows = has_layer.cumsum(axis=0) - 1
    if has_layer.all():
        return list(own_rows.T)
    squared = [squared_distances(layer.root.scores) for layer in layers]
    apart = _distances_on_shared_layers(layers, squared, has_layer)
    for has, sources, within in zip(has_layer.T, own_rows.T, squared, strict=True):
        if has.all():
            continue
        to_donors = apart[np.ix_(~has, has)]
        neighbours = np.argsort(to_donors, axis=1, kind="stable")[:, :NEIGHBOURS]
        costs = to_donors + within[neighbours].mean(axis=1)
        turns = ceil(len(costs) / has.sum())
        sources[~has] = linear_sum_assignment(np.tile(costs, turns))[1] % has.sum()
    return list(own_rows.T)


def _distances_on_shared_layers(
    layers: Sequence[Members], squared: list[Floats], has_layer: NDArray[np.bool_]
) -> Floats:
    """The mean of the layers' squared distances, by their structure; a usual one for patients who share none."""
    n = len(has_layer)
    sums, weights = np.zeros((2, n, n), np.float32)
    for layer, own, has in zip(layers, squared, has_layer.T, strict=True):
        weight = _size_and_structure(layer.cohort, np.arange(len(layer.rows)), layer.space)[1] + 1e-3
        sums[np.ix_(has, has)] += weight * own
        weights[np.ix_(has, has)] += weight
    return np.where(weights > 0, sums / np.maximum(weights, 1e-9), 2)
