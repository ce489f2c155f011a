"""The rows of a matrix under a metric."""

import functools
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..runtime.arrays import Floats
from ..runtime.memory import require_memory
from .diagnosis import Names, explain
from .distances import nearest, pack
from .opening import open_source
from .pairwise import distance_matrix, reduce_part
from .source import ALL, READ, Index, Pass, Source, distance_cost, row_spans
from .space import (
    ANGULAR,
    METRICS,
    Space,
    UnusableValuesError,
    dense,
    is_safe_scale,
    power_of_two_above,
    ranks,
)
from .sums import add_rows

PREPARED_VALUES = 2**24
"""The most entries that `Points.prepared` converts at once."""
PREPARED_SPARSE_VALUES = PREPARED_VALUES // 8
"""The same limit for a sparse matrix, which the conversion makes dense."""
PROBE_ROWS = 8
"""`Points.conditioned` judges the values' offset and scale from this many rows."""
MAX_OFFSET_RATIO = 32
"""Values more than this many times as large as their differences are shifted towards 0 before float32 rounds them."""
MAX_RANKED_VALUES = 2**27
"""The most entries of a sparse or backed matrix whose ranks are kept: 512 MB."""
RANKING_COST = 30
"""Ranking a value takes about this many times as long as reading it."""


class Assignment(NamedTuple):
    """Each row's nearest centre, its distances to the two nearest, and the sum of each cluster's rows.

    The distances are squared unless the metric is Manhattan.
    """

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
    """The names of the matrix's rows and columns, for error messages."""
    whole: Points | None = None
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
    ) -> Points:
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

    def _ranked(self) -> Points:
        """Rank the rows once, unless their ranks would take much more memory than the matrix does."""
        if not isinstance(self.source.matrix, np.ndarray) and self.n * self.d > MAX_RANKED_VALUES:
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
    def conditioned(self) -> Points:
        """These points, shifted and scaled if float32 would otherwise lose their differences."""
        if self.metric in ANGULAR or self.space.origin is not None or not self.space.check:
            return self
        # On disk, the first rows are probed, which takes one read. In memory, the probe is spread over all rows.
        stop = self.n if self.source.in_memory else min(self.n, PROBE_ROWS)
        probe = self.coordinates(slice(0, stop, math.ceil(stop / PROBE_ROWS)))
        offset, spread = np.abs(probe[0]).max(), np.abs(probe - probe[0]).max()
        scale = spread or offset or 1.0
        if offset <= MAX_OFFSET_RATIO * spread and is_safe_scale(scale):
            return self
        unit = 1.0 if is_safe_scale(scale) else power_of_two_above(scale)
        return replace(self, space=Space(self.metric, origin=probe[0].copy(), unit=unit))

    def take(self, rows: Index) -> Points:
        """Some of the rows, loaded into memory. Sparse rows stay sparse."""
        return replace(self, source=self.source.subset(rows).loaded(), whole=self.whole or self)

    def prepared(self) -> Points:
        """These points in memory and, if they are few enough, already in float32, for many fast passes."""
        points = self.take(ALL)
        limit = PREPARED_VALUES if isinstance(points.source.matrix, np.ndarray) else PREPARED_SPARSE_VALUES
        if points.n * points.d > limit or not points.space.check:
            return points
        space = Space("manhattan" if self.space.manhattan else "euclidean", check=False)
        values = points.coordinates(dtype=np.float32)
        return replace(points, source=Source(values, range(points.n)), space=space)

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

    def map_parts[R](self, function: Callable[[Space, Source, Any], R], plan: Pass = READ) -> list[R]:
        """Make one pass over the rows, on threads or on Dask's workers, for which `function` must pickle."""
        with self._explained():
            return self.source.map_parts(partial(function, self.space), self.n_threads, plan)

    def assign(
        self, centres: Floats, dtype: DTypeLike = np.float32, weights: Floats | None = None
    ) -> Assignment:
        """Find each row's nearest centre, and sum the rows of each centre, in one pass."""
        panels = pack(np.ascontiguousarray(centres, dtype))
        plan = Pass(cost=distance_cost(len(centres)), result_size=centres.size, per_row=weights)
        parts = self.map_parts(partial(_assign_part, panels, len(centres)), plan)
        blocks = [block for part_blocks, _ in parts for block in part_blocks]
        labels, first, second = map(np.concatenate, zip(*blocks, strict=True))
        sums = functools.reduce(np.add, (part_sums for _, part_sums in parts))
        return Assignment(labels, first, second, sums)

    def nearest_rows(self, rows: Index, dtype: DTypeLike = np.float64) -> tuple[NDArray[np.int32], Floats]:
        """For each row, the nearest of `rows` and the metric's distance to it."""
        return self.nearest(self.coordinates(rows), dtype)

    def nearest(self, centres: Floats, dtype: DTypeLike = np.float64) -> tuple[NDArray[np.int32], Floats]:
        """For each row, the nearest of `centres` and the metric's distance to it."""
        panels = pack(np.ascontiguousarray(centres, dtype))
        parts = self.map_parts(partial(_nearest_part, panels), Pass(distance_cost(len(centres))))
        blocks = [block for part in parts for block in part]
        labels, first = map(np.concatenate, zip(*blocks, strict=True))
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
        """Summarise each row's distances to the `reference` rows, without holding all of those distances.

        `reduce` receives a tile: one row for each reference row, and one column for each of some rows, plus padding.
        Its result must have those same columns on its last axis. The results are joined, with a column for every row.
        """
        block = self.coordinates(reference, dtype)
        parts = self.map_parts(partial(reduce_part, block, reduce, squared), Pass(distance_cost(len(block))))
        return np.concatenate(parts, axis=-1)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """Replace an `UnusableValuesError` by an error that names the samples and genes at fault."""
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
    """The result of `nearest` for each block of a part, and the part's weighted sum of rows by cluster."""
    sums, blocks = np.zeros((k, part.shape[1])), []
    for rows, block in space.blocks(part, panels.dtype):
        labels, first, second = nearest(block, panels, space.manhattan)
        add_rows(block, labels, np.ones(len(block)) if weights is None else weights[rows], sums)
        blocks.append((labels, first, second))
    return blocks, sums
