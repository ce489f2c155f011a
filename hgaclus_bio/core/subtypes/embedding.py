"""The geometry of one node: genes chosen among its own samples, and their principal components."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..geometry import Distances, Geometry
from ..geometry.components import classical_scaling, leading_eigenvectors, principal_axes, squared_distances
from ..geometry.space import Space
from ..prepare.genes import FEW_GENES, gene_weights
from ..prepare.sparse_rows import SparseRows
from ..runtime.arrays import Floats
from ..runtime.threads import cached_spans
from .resampling import Pool
from .sharing import shared_scores
from .spaces import GeneSpace, NodeSpace, Rows, pick

N_COMPONENTS = 50
"""As in the usual single-cell analysis. Keeping all of them recovered known classes no better."""
SAME_PROFILE = 1e-10
"""Samples whose correlations are this close to 1 differ only by rounding."""
MOST_NEIGHBOURS = 7
"""A sample is smoothed toward at most this many neighbours."""
PATIENTS_PER_NEIGHBOUR = 5
"""A small node has one neighbour for this many patients, less one, so that smoothing does not bridge its groups."""


@dataclass(frozen=True)
class Embedding:
    """Some `rows` of a cohort as `scores` on principal `axes`, which pass through `centre` in the gene `space`."""

    rows: Rows
    space: NodeSpace
    centre: Floats
    axes: Floats
    """Genes x components."""
    scores: Floats
    unscaled_scores: Floats
    """The principal components of the samples at their own levels and amplitudes, on which gaps are tested.
    Scaling samples to one amplitude, as correlation does, piles a single population up at the ends of its main axis."""
    variance_ratio: Floats
    """Each component's share of the variance in `space`."""
    patients: Rows
    n_lacking: Rows
    """How many of the layers in `space` each sample lacks."""
    layer_scores: list[Floats]
    """Where several layers have weight, each one's own scores; else empty."""

    @cached_property
    def searched(self) -> Floats:
        """What is divided first: the `scores`, or of several layers mostly what they share."""
        return shared_scores(self.layer_scores) if self.layer_scores else self.scores

    @cached_property
    def squared(self) -> Floats:
        """The squared distances in `searched`."""
        return squared_distances(self.searched)

    @cached_property
    def smoothed(self) -> Floats:
        """`searched`, with each sample moved halfway to the mean of its nearest neighbours from other patients.

        That averages noise away and draws samples to where they are dense. A sum of squares alone would rather cut a
        large, diffuse class than set a small one apart. A small node has fewer neighbours, and under ten patients none.
        """
        count = min(MOST_NEIGHBOURS, len(np.unique(self.patients)) // PATIENTS_PER_NEIGHBOUR - 1)
        if count < 1:
            return self.searched
        squared = np.where(self.patients[:, None] == self.patients, np.inf, self.squared)
        neighbours = np.argpartition(squared, count - 1)[:, :count]
        return (self.searched + self.searched[neighbours].mean(axis=1)) / 2

    @cached_property
    def smoothed_squared(self) -> Floats:
        return squared_distances(self.smoothed)

    def damped_squared(self, n_damped: int) -> Floats:
        """The squared distances in `scores`, under `damping`."""
        if n_damped or self.layer_scores:
            return squared_distances(self.scores * self.damping(n_damped))
        return self.squared

    def damping(self, n_damped: int) -> Floats:
        """Factors that shrink the first `n_damped` components to the length of the next, and leave the rest."""
        lengths = np.linalg.norm(self.scores, axis=0)
        return np.minimum(1, lengths[n_damped] / lengths) if n_damped else np.ones(len(lengths))

    def project(self, values: Floats | SparseRows, typical: Floats) -> Floats:
        """The scores of other samples, from all their prepared values. The `typical` sample fills their gaps."""
        if isinstance(values, SparseRows) and isinstance(self.space, GeneSpace):
            return self.space.products(values, self.axes).along - self.centre @ self.axes
        own = np.asarray(values).take(self.space.genes, axis=1)
        points, _ = self.space.coordinates(np.where(np.isnan(own), typical[self.space.genes], own))
        return (points - self.centre) @ self.axes


@dataclass(frozen=True)
class Cohort:
    """Samples x columns, complete in the `usable` columns, and how each node chooses among those."""

    values: Floats
    usable: NDArray[np.bool_]
    metric: str
    n_genes: int
    weighted: bool
    are_genes: bool
    """False for the columns of an embedding, such as a PCA."""
    n_threads: int
    patients: Rows
    """A number for each sample, which replicates share."""
    quality: Floats | None = None
    """Samples x the measures of `prepare.quality`."""

    @classmethod
    def of_points(cls, values: Floats, metric: str, n_threads: int, are_genes: bool = False) -> Cohort:
        """Independent samples, in all their columns with equal weights."""
        n, d = values.shape
        return cls(values, np.ones(d, bool), metric, d, False, are_genes, n_threads, np.arange(n))

    @classmethod
    def as_it_is(cls, geometry: Geometry, rows: Rows, *, are_genes: bool) -> Cohort:
        """Some rows of a matrix that the user prepared, or points that have the user's distances."""
        if isinstance(geometry, Distances):
            values, metric = classical_scaling(Pool.of(geometry, rows).squared), "euclidean"
        else:
            # Ranks all have one amplitude, so under Spearman's correlation there is none to restore.
            ranked = geometry.metric == "spearman"
            values = (geometry if ranked else replace(geometry, space=Space("euclidean"))).coordinates(rows)
            metric = "correlation" if ranked else geometry.metric
        return cls.of_points(values, metric, geometry.n_threads, are_genes)

    @property
    def has_spare_genes(self) -> bool:
        """Whether half of the columns can stand in for the other half. Components cannot: they are uncorrelated."""
        return self.are_genes and min(int(self.usable.sum()), self.n_genes) >= FEW_GENES

    def coordinates(self, rows: Rows, space: NodeSpace) -> tuple[Floats, Floats]:
        return space.coordinates(self.take(rows, space.genes))

    @property
    def parts(self) -> list[Cohort]:
        """Its layers."""
        return [self]

    def take(self, rows: Rows, genes: Rows) -> Floats:
        return pick(self.values, rows, genes)

    def measured(self, rows: Rows, genes: Rows) -> Floats:
        """Some values, with NaN for a layer that a patient lacks."""
        return self.take(rows, genes)

    def lacks(self, rows: Rows, space: NodeSpace) -> NDArray[np.bool_]:
        """Samples x the layers of `space`: where a stand-in's values take the place of a patient's."""
        return np.zeros((len(rows), len(space.parts)), bool)

    def layers_showing(
        self, embedding: Embedding, labels: NDArray[np.integer]
    ) -> list[tuple[Cohort, NDArray[np.bool_]]]:
        """Of several layers, each that shows a division by itself, with the samples that have it."""
        return []

    def without_sparsest_layer(self, embedding: Embedding) -> Cohort | None:
        """The cohort without the layer that most samples of a node lack; None if few lack any."""
        return None

    def without_uncovered_layer(self, embedding: Embedding, labels: NDArray[np.integer]) -> Cohort | None:
        """If a part of a division has hardly any patient with some layer, the cohort without that layer."""
        return None

    def node_space(self, rows: Rows) -> NodeSpace:
        return self.gene_space(rows)

    def gene_space(self, rows: Rows) -> GeneSpace:
        """Choose and weight genes by their variance among `rows`."""
        weights = gene_weights(self._variances(rows), self.n_genes, self.weighted)
        if not weights.any():
            weights = self.usable.astype(float)
        return GeneSpace(np.flatnonzero(weights), weights[weights > 0], self.metric)

    def embed(self, rows: Rows) -> Embedding:
        """The principal components of `rows` on their own genes. Identical samples have none."""
        return self.embed_in(self.node_space(rows), rows)

    def embed_in(self, space: NodeSpace, rows: Rows) -> Embedding:
        values = self.take(rows, space.genes)
        points, amplitudes = space.coordinates(values)
        centre = points.mean(axis=0, dtype=float)
        points -= centre.astype(points.dtype)
        if self.metric != "euclidean" and np.einsum("ij,ij", points, points) < SAME_PROFILE * len(rows):
            points[:] = 0
        axes = principal_axes(points, N_COMPONENTS)
        by_layer = [points[:, part.columns] @ axes[part.columns].astype(points.dtype) for part in space.parts]
        scores = np.sum(by_layer, axis=0, dtype=float)
        is_scaled = any(part.space.metric != "euclidean" for part in space.parts)
        unscaled = _unscaled(space, values, by_layer, amplitudes, axes, centre) if is_scaled else scores
        variance_ratio = (scores**2).sum(axis=0) / (np.einsum("ij,ij", points, points) or 1)
        layer_scores = []
        if len(by_layer) > 1 and scores.size:
            layer_scores = [
                _on_unit_axes(own, axes[part.columns])
                for own, part in zip(by_layer, space.parts, strict=True)
            ]
        return Embedding(
            rows,
            space,
            centre,
            axes,
            scores,
            unscaled,
            variance_ratio,
            self.patients[rows],
            self.lacks(rows, space).sum(axis=1),
            layer_scores,
        )

    def _variances(self, rows: Rows) -> Floats:
        sums, squares = np.zeros((2, self.values.shape[1]))
        for span in cached_spans(len(rows), self.values.shape[1]):
            # Measured from one of the samples, a constant gene is exactly zero.
            offsets = self.values[rows[span]] - self.values[rows[0]]
            sums += offsets.sum(axis=0)
            squares += np.einsum("ij,ij->j", offsets, offsets)
        return np.where(self.usable, squares / len(rows) - (sums / len(rows)) ** 2, 0)


def _on_unit_axes(scores: Floats, axes: Floats) -> Floats:
    """From scores on some `axes`, those on an orthonormal basis of their span."""
    squares, directions = leading_eigenvectors(axes.T @ axes, axes.shape[1])
    return scores @ directions / np.sqrt(squares)


def _unscaled(
    space: NodeSpace, values: Floats, by_layer: list[Floats], amplitudes: Floats, axes: Floats, centre: Floats
) -> Floats:
    """Give each sample its amplitude and mean level in each layer again, within the span of the axes and the centre."""
    on_axes, others = np.zeros((len(values), axes.shape[1])), []
    amplitudes = amplitudes.reshape(len(values), -1)
    for (layer, scale, own), scores, amplitude in zip(space.parts, by_layer, amplitudes.T, strict=True):
        along, usual = centre[own] @ axes[own], amplitude.mean() or 1
        across = np.sqrt(np.maximum(centre[own] @ centre[own] - along @ along, 0))
        on_axes += amplitude[:, None] / usual * (scores + along)
        others += [amplitude / usual * across, scale / usual * layer.levels(values[:, own])]
    restored = np.column_stack([on_axes, *others])
    restored -= restored.mean(axis=0)
    return restored @ principal_axes(restored, N_COMPONENTS)
