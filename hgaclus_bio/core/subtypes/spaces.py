"""The coordinates in which a node compares its samples: on the genes of one layer, or of several side by side."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..prepare.genes import unit_rows
from ..prepare.sparse_rows import SparseRows
from ..runtime.arrays import Floats
from .assignment import distances_to

Rows = NDArray[np.intp]

WIDE = 300
"""From this many genes, numpy picks them faster one row at a time."""
ROUNDING_VARIANCE = 1e-5
"""In single precision, a constant row keeps up to this share of its mean square as variance."""


@dataclass(frozen=True)
class GeneSpace:
    """Some `genes` of a matrix with their `weights`, under "correlation", "cosine" or "euclidean"."""

    genes: Rows
    weights: Floats
    metric: str

    @property
    def parts(self) -> list[Part]:
        return [Part(self, 1.0, slice(None))]

    def coordinates(self, values: Floats) -> tuple[Floats, Floats]:
        """Points whose Euclidean distances give the metric, and the amplitude divided out of each sample.

        `values` has a column for each of `genes`. A constant sample has an amplitude of 0 and lies at the origin.
        """
        if self.metric == "euclidean":
            return values * np.sqrt(self.weights), np.ones(len(values))
        points, amplitudes = unit_rows(values, self.weights, self.metric == "correlation")
        points[amplitudes == 0] = 0
        return points, amplitudes

    def levels(self, values: Floats) -> Floats:
        """What `coordinates` subtracts from each sample: its weighted mean under correlation, and else 0."""
        if self.metric != "correlation":
            return np.zeros(len(values), values.dtype)
        return values @ (self.weights / self.weights.sum()).astype(values.dtype)

    def squared_to(self, centres: Floats, values: Floats, damped: Floats) -> Floats:
        """Samples x centres, with `damped` as in `distances_to`. A sample that shows nothing is equally near to all."""
        return np.nan_to_num(distances_to(centres, values, self.metric, self.weights, damped)) ** 2

    def products(self, values: SparseRows, directions: Floats) -> Products:
        """What `coordinates` would give for sparse rows of all genes, reduced along `directions` (genes x count)."""
        weights = self.weights if self.metric == "euclidean" else self.weights / self.weights.sum()
        scaled = np.sqrt(weights)[:, None] * directions
        found, squares = values.moments(self.genes, weights, np.column_stack([scaled, weights]))
        along = found[:, :-1]
        means = found[:, -1] if self.metric == "correlation" else np.zeros(len(found))
        if self.metric == "euclidean":
            return Products(along, squares, np.ones(len(values)))
        variances = squares - means**2
        varies = variances > ROUNDING_VARIANCE * squares
        amplitudes = np.sqrt(np.where(varies, variances, 0))
        along = (along - np.outer(means, scaled.sum(axis=0))) / np.where(varies, amplitudes, np.inf)[:, None]
        return Products(along, varies.astype(float), amplitudes)

    def moved(self, offset: int) -> GeneSpace:
        """The same space in a matrix that has `offset` more columns in front."""
        return replace(self, genes=self.genes + offset)


class Products(NamedTuple):
    """Of samples' coordinates: their inner products with some directions, their squared lengths, and the amplitudes."""

    along: Floats
    squares: Floats
    amplitudes: Floats

    def squared_to(self, centres: Floats) -> Floats:
        """The squared distances to `centres`, which were the first directions."""
        return np.maximum(
            self.squares[:, None] - 2 * self.along[:, : len(centres)] + (centres**2).sum(axis=1), 0
        )


class Part(NamedTuple):
    """One layer of a space. Its coordinates are multiplied by `scale`, and fill these `columns`."""

    space: GeneSpace
    scale: float
    columns: slice


@dataclass(frozen=True)
class JointSpace:
    """The spaces of the layers that have any weight, in a matrix that holds all layers side by side."""

    layers: list[GeneSpace]
    scales: Floats
    """They take out each layer's units and number of features, and put in its weight."""
    shares: Floats
    """The weights, which add up to 1."""

    @cached_property
    def parts(self) -> list[Part]:
        return [
            Part(space, scale, columns)
            for space, scale, columns in zip(
                self.layers, self.scales, side_by_side(len(space.genes) for space in self.layers), strict=True
            )
        ]

    @cached_property
    def genes(self) -> Rows:
        return np.concatenate([space.genes for space in self.layers])

    @cached_property
    def weights(self) -> Floats:
        """Of mean 1. Each layer's add up to its share."""
        pairs = zip(self.layers, self.shares, strict=True)
        return len(self.genes) * np.concatenate(
            [share * space.weights / space.weights.sum() for space, share in pairs]
        )

    def coordinates(self, values: Floats) -> tuple[Floats, Floats]:
        """As for one layer, with a column of amplitudes for each."""
        points, amplitudes = np.empty_like(values), np.empty((len(values), len(self.layers)))
        for number, (space, scale, columns) in enumerate(self.parts):
            own, amplitudes[:, number] = space.coordinates(values[:, columns])
            np.multiply(own, float(scale), out=points[:, columns])
        return points, amplitudes

    def squared_to(self, centres: Floats, values: Floats, damped: Floats) -> Floats:
        """NaN for a sample that lacks a layer."""
        squared, along = self._by_layer(centres, values, damped)
        return np.maximum(squared.sum(axis=0) - (along.sum(axis=0) ** 2).sum(axis=-1), 0)

    def squared_by_layer(self, centres: Floats, values: Floats, damped: Floats) -> Floats:
        """Layers x samples x centres."""
        squared, along = self._by_layer(centres, values, damped)
        return squared - (along**2).sum(axis=-1)

    def _by_layer(self, centres: Floats, values: Floats, damped: Floats) -> tuple[Floats, Floats]:
        """Each layer's part of the squared distances, and of the differences along each damped axis."""
        points, squared, along = self.coordinates(values)[0], [], []
        for *_, columns in self.parts:
            middle, axes = centres[:, columns].mean(axis=0), damped[:, columns].T.astype(points.dtype)
            own, ends = (
                (each[:, columns] - middle.astype(each.dtype)).astype(points.dtype, copy=False)
                for each in (points, centres)
            )
            squared.append(
                np.einsum("ij,ij->i", own, own)[:, None] - 2 * (own @ ends.T) + (ends**2).sum(axis=1)
            )
            along.append((own @ axes)[:, None] - ends @ axes)
        return np.array(squared, float), np.array(along, float)


NodeSpace = GeneSpace | JointSpace


def pick(values: Floats, rows: Rows, genes: Rows) -> Floats:
    """A copy of some rows and columns."""
    if len(genes) < WIDE:
        return values[np.ix_(rows, genes)]
    picked = np.empty((len(rows), len(genes)), values.dtype)
    for row, out in zip(rows, picked, strict=True):
        values[row].take(genes, out=out, mode="clip")
    return picked


def side_by_side(widths: Iterable[int]) -> list[slice]:
    """The columns that matrices of these widths take when they are joined."""
    return [slice(*ends) for ends in pairwise(accumulate(widths, initial=0))]
