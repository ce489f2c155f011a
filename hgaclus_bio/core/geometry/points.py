"""The rows of a matrix under a metric."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..runtime.arrays import Floats
from ..runtime.memory import require_memory
from .diagnosis import Names, explain
from .distances import nearest, pack
from .opening import open_source
from .pairwise import distance_matrix, reduce_part
from .source import ALL, READ, Index, Pass, Source, row_spans
from .space import ANGULAR, METRICS, Space, UnusableValuesError, dense, ranks
from .sums import add_rows

R = TypeVar("R")

PREPARED_VALUES = 2**24
"""The most entries that `Points.prepared` converts at once; an eighth of that if they are stored sparse."""
MOST_RANKED_VALUES = 2**27
"""The most entries of a sparse or backed matrix whose ranks are kept: 512 MB."""
RANKING_COST = 30
"""Ranking a value takes about this many times as long as reading it."""


class Assignment(NamedTuple):
    """Each row's nearest centre, the kernels' distances to the two nearest, and each cluster's row sum."""

    labels: NDArray[np.int32]
    first: Floats
    second: Floats
    sums: NDArray[np.float64]


@dataclass(frozen=True)
class Points:
    """Rows under a metric. Nothing is read until asked for, and then a block at a time.

    Work in float64 is exact. Work in float32 belongs on `conditioned`.
    """

    source: Source
    space: Space
    n_threads: int = 1
    names: tuple[Names, Names] = (None, None)
    whole: "Points | None" = None
    """The points that these were taken or ranked from."""

    @classmethod
    def of(
        cls,
        matrix: Any,
        metric: str = "euclidean",
        *,
        rows: NDArray[np.integer] | None = None,
        columns: NDArray[np.integer] | None = None,
        n_threads: int = 1,
        names: tuple[Names, Names] = (None, None),
    ) -> "Points":
        """Wrap a numpy, scipy, backed or Dask matrix. `rows` ascend; `names` go into error messages."""
        if metric not in METRICS:
            raise ValueError(f"metric must be one of {', '.join(map(repr, METRICS))}, not {metric!r}.")
        if len(matrix.shape) != 2 or np.dtype(matrix.dtype).kind not in "biuf":
            raise ValueError(
                f"Expected a matrix of real numbers, not shape {matrix.shape} of {matrix.dtype}."
            )
        source = open_source(matrix, rows, columns)
        if 0 in source.shape:
            raise ValueError("There is nothing to cluster in {} samples x {} genes.".format(*source.shape))
        points = cls(source, Space(metric), n_threads, names)
        return points._ranked() if metric == "spearman" else points

    def _ranked(self) -> "Points":
        """Rank the rows once, unless their ranks would take much more memory than the matrix does."""
        if not isinstance(self.source.matrix, np.ndarray) and self.n * self.d > MOST_RANKED_VALUES:
            return self
        parts = self.source.map_parts(_ranks_of_part, self.n_threads, Pass(cost=RANKING_COST))
        ranked = Source(np.concatenate(parts), range(self.n))
        return replace(self, source=ranked, space=Space("spearman", is_ranked=True), whole=self)

    @property
    def stored(self) -> Source:
        """All rows as the user stored them, before any was taken or ranked."""
        return (self.whole or self).source

    @property
    def n(self) -> int:
        return self.source.shape[0]

    @property
    def d(self) -> int:
        return self.source.shape[1]

    @property
    def metric(self) -> str:
        return self.space.metric

    @property
    def unit(self) -> float:
        """What a distance of 1 here stands for; 1 unless `conditioned` had to scale."""
        return self.space.unit

    @property
    def exact_dtype(self) -> type[np.floating]:
        """The narrowest dtype that holds the coordinates without rounding."""
        is_as_stored = self.metric not in ANGULAR and self.space.origin is None and self.conditioned is self
        return np.float32 if is_as_stored and self.source.matrix.dtype == np.float32 else np.float64

    @cached_property
    def conditioned(self) -> "Points":
        """These points, shifted and scaled if float32 would otherwise lose their differences."""
        if self.metric in ANGULAR or self.space.origin is not None or not self.space.check:
            return self
        reach = self.n if self.source.in_memory else min(self.n, 8)
        probe = self.coordinates(slice(0, reach, -(-reach // 8)))
        size, spread = np.abs(probe[0]).max(), np.abs(probe - probe[0]).max()
        scale = spread or size or 1.0
        if size <= 32 * spread and 2.0**-20 < scale < 2.0**30:
            return self
        unit = 1.0 if 2.0**-20 < scale < 2.0**30 else 2.0 ** np.frexp(scale)[1]
        return replace(self, space=Space(self.metric, probe[0].copy(), float(unit)))

    def take(self, rows: Index) -> "Points":
        """Some of the rows, brought into memory as they are stored if they are not there."""
        return replace(self, source=self.source.subset(rows).loaded(), whole=self.whole or self)

    def prepared(self) -> "Points":
        """These points in memory and, if they are few enough, already in float32, for many fast passes."""
        points = self.take(ALL)
        limit = PREPARED_VALUES if isinstance(points.source.matrix, np.ndarray) else PREPARED_VALUES // 8
        if points.n * points.d > limit or not points.space.check:
            return points
        space = Space("manhattan" if self.space.manhattan else "euclidean", check=False)
        return replace(
            points, source=Source(points.coordinates(dtype=np.float32), range(points.n)), space=space
        )

    def coordinates(self, rows: Index = ALL, dtype: DTypeLike = np.float64) -> Floats:
        """The dense coordinates of `rows`. They may be the input itself: do not write to them."""
        source = self.source.subset(rows)
        n, d = source.shape
        require_memory(16 * n * d, f"A dense copy of {n:,} x {d:,} values", "Select genes, or use a PCA.")
        with self._explained():
            return self.space.coordinates(source.fetch(), dtype)

    def blocks(self, dtype: DTypeLike) -> Iterator[tuple[slice, Floats]]:
        """Yield each block's span and coordinates, in order, on this thread."""
        with self._explained():
            yield from self.space.blocks(self.source, dtype)

    def map_parts(self, function: Callable[[Space, Source, Any], R], plan: Pass = READ) -> list[R]:
        """Make one pass over the rows, on threads or on Dask's workers, for which `function` must pickle."""
        with self._explained():
            return self.source.map_parts(partial(function, self.space), self.n_threads, plan)

    def assign(
        self, centres: Floats, dtype: DTypeLike = np.float32, weights: Floats | None = None
    ) -> Assignment:
        """Find each row's nearest centre, and sum the rows of each centre, in one pass."""
        panels = pack(np.ascontiguousarray(centres, dtype))
        parts = self.map_parts(
            partial(_assign_part, panels, len(centres)),
            Pass(2 + len(centres) // 8, centres.size, weights),
        )
        labels, first, second = (
            np.concatenate([b[i] for blocks, _ in parts for b in blocks]) for i in range(3)
        )
        return Assignment(labels, first, second, functools.reduce(np.add, (sums for _, sums in parts)))

    def nearest_rows(self, rows: Index, dtype: DTypeLike = np.float64) -> tuple[NDArray[np.int32], Floats]:
        """For each row, the nearest of `rows` and the metric's distance to it."""
        return self.nearest(self.coordinates(rows), dtype)

    def nearest(self, centres: Floats, dtype: DTypeLike = np.float64) -> tuple[NDArray[np.int32], Floats]:
        """For each row, the nearest of `centres` and the metric's distance to it."""
        panels = pack(np.ascontiguousarray(centres, dtype))
        parts = self.map_parts(partial(_nearest_part, panels), Pass(2 + len(centres) // 8))
        labels, first = (np.concatenate([block[i] for blocks in parts for block in blocks]) for i in range(2))
        return labels, self.space.finish(first, squared=False)

    def matrix(
        self,
        columns: Index | None = None,
        *,
        rows: Index = ALL,
        squared: bool = False,
        dtype: DTypeLike = np.float32,
    ) -> Floats:
        """Distances from `rows` to `columns`, or among `rows`. Zero columns pad the width to `simd.PAD`.

        With `squared`, these are the squared distances that VRC sums.
        """
        sources = self.source.subset(rows), None if columns is None else self.source.subset(columns)
        with self._explained():
            return distance_matrix(self.space, *sources, squared, dtype, self.n_threads)

    def reduce_tiles(
        self, reference: Index, reduce: Callable[[Floats], NDArray[Any]], *, squared: bool, dtype: DTypeLike
    ) -> NDArray[Any]:
        """Reduce the distances from the `reference` rows to all rows, which come as the columns of small tiles.

        `reduce` turns a padded tile into an array with the same columns, and those are joined.
        """
        block = self.coordinates(reference, dtype)
        parts = self.map_parts(partial(reduce_part, block, reduce, squared), Pass(2 + len(block) // 8))
        return np.concatenate(parts, axis=-1)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except UnusableValuesError:
            raise explain(self.stored, self.metric, *self.names) from None


def _ranks_of_part(part: Source, _: None) -> Floats:
    blocks = (part.subset(span).fetch() for span in row_spans(*part.shape))
    return np.concatenate([ranks(dense(block)).astype(np.float32) for block in blocks])


def _nearest_part(panels: Floats, space: Space, part: Source, _: None) -> list[Any]:
    return [nearest(block, panels, space.manhattan)[:2] for _span, block in space.blocks(part, panels.dtype)]


def _assign_part(
    panels: Floats, k: int, space: Space, part: Source, weights: Floats | None
) -> tuple[list[Any], NDArray[np.float64]]:
    sums, found = np.zeros((k, part.shape[1])), []
    for rows, block in space.blocks(part, panels.dtype):
        found.append(nearest(block, panels, space.manhattan))
        add_rows(block, found[-1][0], np.ones(len(block)) if weights is None else weights[rows], sums)
    return found, sums
