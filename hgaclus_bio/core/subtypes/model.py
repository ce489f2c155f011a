"""The fitted subtype model: each layer's preparation and envelope, and the rules of the splits that make the groups."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..geometry.scores import Labels
from ..geometry.source import Source
from ..prepare.adjustment import Design
from ..prepare.genes import varies
from ..prepare.preparation import MOST_UNDETECTED, Preparation
from ..runtime.arrays import Floats
from .assignment import LEAST_GENE_SHARE, Placement, has_enough_genes
from .classifier import Rule, Walk, walk
from .envelope import Envelope
from .spaces import side_by_side


class Measured(NamedTuple):
    """New samples in one layer, with its genes and scale, and NaN for what they lack."""

    stored: Floats
    design: Design | None = None
    absent: NDArray[np.bool_] | None = None
    """The genes that were not measured at all."""


class Prepared(NamedTuple):
    values: Any
    """The layers side by side: an array, or `SparseRows`."""
    has_layer: NDArray[np.bool_]
    """Samples x layers: whether there are enough values to go by."""


@dataclass(frozen=True)
class Layer:
    preparation: Preparation
    envelope: Envelope

    @cached_property
    def typical(self) -> Floats:
        """The prepared values of the cohort's mean sample."""
        return self.preparation.floor.transform(self.preparation.means)

    def has_values(self, stored: Floats, weights: Floats) -> NDArray[np.bool_]:
        least_share = LEAST_GENE_SHARE if np.isnan(self.preparation.detection_limit) else 1 - MOST_UNDETECTED
        enough = has_enough_genes(stored, weights, least_share)
        return enough & varies(stored, axis=1) if self.envelope.space.metric == "correlation" else enough


@dataclass(frozen=True)
class SubtypeModel:
    """All that it takes to place a new sample."""

    layers: list[Layer]
    rules: list[Rule]
    groups: Labels
    """The node of each group."""
    agreement: Floats
    """For each group, how often resamples agree on its members, on average."""

    @property
    def n_groups(self) -> int:
        return len(self.groups)

    @cached_property
    def columns(self) -> list[slice]:
        return side_by_side(len(layer.typical) for layer in self.layers)

    @cached_property
    def weights(self) -> Floats:
        """Each gene's mean weight over the splits; 0 if none uses it."""
        weights = np.zeros(self.columns[-1].stop)
        whole = [
            layer.envelope.space.moved(own.start)
            for layer, own in zip(self.layers, self.columns, strict=True)
        ]
        spaces = [rule.space for rule in self.rules] or whole
        for space in spaces:
            weights[space.genes] += space.weights / len(spaces)
        return weights

    @cached_property
    def typical(self) -> Floats:
        return np.concatenate([layer.typical for layer in self.layers])

    def weights_in(self, number: int) -> Floats:
        """Those of one layer's genes. A layer that no split uses has its envelope's."""
        if (weights := self.weights[self.columns[number]]).any():
            return weights
        space = self.layers[number].envelope.space
        return np.bincount(space.genes, space.weights, len(weights)).astype(float)

    def prepare(self, measured: Sequence[Measured]) -> Prepared:
        """One layer keeps its gaps. Of several, each is whole or missing, with typical values in its gaps."""
        pairs = list(zip(self.layers, measured, strict=True))
        values = [layer.preparation.transform(*own) for layer, own in pairs]
        has = [
            layer.has_values(own.stored, self.weights_in(number)) for number, (layer, own) in enumerate(pairs)
        ]
        if len(pairs) == 1:
            return Prepared(values[0], has[0][:, None])
        joined = np.hstack(values)
        np.copyto(joined, self.typical, where=np.isnan(joined))
        for columns, own in zip(self.columns, has, strict=True):
            joined[~own, columns] = np.nan
        return Prepared(joined, np.column_stack(has))

    def prepare_stored(self, stored: Any, design: Design | None) -> Iterator[Prepared]:
        """As `prepare`, for a block of one layer as it is stored. Sparse rows stay so where the steps allow that."""
        (layer,) = self.layers
        if sparse.issparse(stored) and layer.preparation.keeps_sparse and np.isfinite(stored.data).all():
            if not stored.has_canonical_format:
                (stored := stored.copy()).sum_duplicates()
            has_values = (
                np.diff(stored.indptr) > 0
                if layer.envelope.space.metric == "correlation"
                else np.ones(stored.shape[0], bool)
            )
            yield Prepared(layer.preparation.transform_sparse(stored), has_values[:, None])
            return
        for span, block in Source(stored, range(stored.shape[0])).dense_blocks():
            yield self.prepare([Measured(block, design and design.take(np.arange(span.start, span.stop)))])

    def predict(self, prepared: Prepared) -> Placement:
        """Place samples, each by itself. An outlier is unlike every group in all the layers that it has."""
        values, has_layer = prepared
        path = walk(self.rules, values, np.zeros(len(values), np.int32))
        labels = self.labels_of(path.nodes)
        fits = [
            layer.envelope.fits(
                values if len(self.layers) == 1 else values[:, columns], labels, layer.typical
            )
            for layer, columns in zip(self.layers, self.columns, strict=True)
        ]
        known, unlike, constant = (np.column_stack(each) for each in zip(*fits, strict=True))
        has_layer = has_layer & ~constant
        shares = has_layer * np.array([self.weights[columns].sum() + 1e-9 for columns in self.columns])
        known = (shares * known).sum(axis=1) / np.maximum(shares.sum(axis=1), 1e-300)
        placed = self.placement(
            values, path, self.agreement[labels] * known, (unlike | ~has_layer).all(axis=1)
        )
        return placed.only_where(has_layer.any(axis=1))

    def placement(self, values: Floats, path: Walk, trust: Floats, outlier: NDArray[np.bool_]) -> Placement:
        """Rate prepared samples that took `path`: its probability times `trust`. The runner-up is the closest call."""
        if self.n_groups == 1:
            return Placement(path.nodes, np.full(len(values), np.nan), path.other_branch, outlier)
        runner_up = self.labels_of(walk(self.rules, values, path.other_branch).nodes)
        confidence = np.where(outlier, 0, path.probability * trust)
        return Placement(self.labels_of(path.nodes), confidence, runner_up, outlier)

    def labels_of(self, nodes: Labels) -> Labels:
        return (nodes[:, None] == self.groups).argmax(axis=1)
