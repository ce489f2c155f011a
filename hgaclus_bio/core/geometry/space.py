"""Turn stored values into coordinates in which a metric is Euclidean or Manhattan.

Cosine scales each row to unit length, correlation centres it first, and Spearman ranks it before that. The
distance 1 - r is then half the squared Euclidean distance, and VRC is the ordinary VRC of those coordinates.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy import sparse

from ..runtime.arrays import Floats
from ..runtime.jit import reduction
from ..runtime.threads import spans
from .source import Source

METRICS = ("euclidean", "correlation", "spearman", "cosine", "manhattan")
ANGULAR = ("correlation", "spearman", "cosine")
"""The metrics that depend only on a row's direction."""
BLOCK_VALUES = 2**18
"""Entries made dense at once."""
MIN_BLOCK_ROWS = 32
DISK_BLOCK_FACTOR = 8
"""A block that is read from disk is this many times as large."""
MIN_SAFE_SCALE, MAX_SAFE_SCALE = 2.0**-20, 2.0**30
"""Distances of a size outside this range are rescaled, so that float32 can hold their squares."""


class UnusableValuesError(ValueError):
    """A block holds a value or a row that has no coordinates. `Points` finds out which."""


def is_safe_scale(scale: float) -> bool:
    """Whether distances of about this size need no rescaling in float32."""
    return MIN_SAFE_SCALE < scale < MAX_SAFE_SCALE


def power_of_two_above(value: float) -> float:
    """A unit that brings `value` below 1, and by which division is exact.

    >>> power_of_two_above(5), power_of_two_above(8)
    (8.0, 16.0)
    """
    return 2.0 ** int(np.frexp(value)[1])


@dataclass(frozen=True)
class Space:
    """A metric, and a shift and scale that fit its coordinates into float32: ``(x - origin) / unit``."""

    metric: str
    origin: NDArray[np.float64] | None = None
    unit: float = 1.0
    check: bool = True
    """Whether `coordinates` raises `UnusableValuesError`; otherwise NaN passes through."""
    is_ranked: bool = False
    """Under Spearman's correlation, whether the values are ranks already."""

    @property
    def manhattan(self) -> bool:
        return self.metric == "manhattan"

    def blocks(self, source: Source, dtype: DTypeLike) -> Iterator[tuple[slice, Floats]]:
        """Yield the coordinates of `source`, a cache-sized block of rows at a time."""
        n, d = source.shape
        height = BLOCK_VALUES // d * (1 if source.in_memory else DISK_BLOCK_FACTOR)
        for span in spans(n, max(MIN_BLOCK_ROWS, height)):
            yield span, self.coordinates(source.subset(span).fetch(), dtype)

    def coordinates(self, values: Any, dtype: DTypeLike) -> Floats:
        """Return dense coordinates. They are `values` itself if that needs no change, so do not write to them."""
        block = dense(values)
        with np.errstate(all="ignore"):
            if self.metric in ANGULAR:
                block = self._unit_rows(block)
            if self.origin is not None:
                block = (block - self.origin) / self.unit
            block = np.require(block, dtype, ["C_CONTIGUOUS", "WRITEABLE", "ALIGNED", "ENSUREARRAY"])
        # One test catches NaN, infinity, squares that overflow, and a row with no direction, which is NaN by now.
        if self.check and not _sum_of_squares(block.reshape(-1)) < np.finfo(block.dtype).max / 16:
            raise UnusableValuesError
        return block

    def restore(self, coordinates: Floats) -> Floats:
        """Undo the shift and scale."""
        return coordinates if self.origin is None else coordinates * self.unit + self.origin

    def finish(self, raw: Floats, *, squared: bool) -> Floats:
        """Turn the kernels' output, in place, into the metric's distances or the squares that VRC sums."""
        if self.metric == "euclidean" and not squared:
            np.sqrt(raw, out=raw)
        elif self.metric in ANGULAR and not squared:
            raw *= 0.5
        return raw

    def raw(self, distances: Floats) -> Floats:
        """The inverse of `finish`: the kernels' output for the metric's `distances`."""
        if self.manhattan:
            return distances
        return 2 * distances if self.metric in ANGULAR else distances * distances

    def _unit_rows(self, block: NDArray[Any]) -> Floats:
        if self.metric == "spearman" and not self.is_ranked:
            block = ranks(block)
        block = np.array(block, np.float64, order="C")
        _normalise(block, self.metric != "cosine")
        return block


def ranks(block: NDArray[Any]) -> Floats:
    """Rank the values within each row. Ties share their mean rank, and what is not finite becomes NaN."""
    from scipy.stats import rankdata

    return np.where(np.isfinite(block), rankdata(block, axis=1), np.nan)


def dense(values: Any) -> NDArray[Any]:
    return values.toarray() if sparse.issparse(values) else np.asarray(values)


@reduction
def _sum_of_squares(values: Floats) -> np.floating:
    total = values.dtype.type(0)
    for i in range(len(values)):
        total += values[i] * values[i]
    return total


@reduction
def _normalise(block: Floats, centre: bool) -> None:
    """Scale each row to length 1 in place, after centring it if asked. A row without a direction becomes NaN."""
    n, d = block.shape
    for i in range(n):
        # Measured from its first value, a constant row is exactly zero.
        first = block[i, 0] if centre else 0.0
        mean = 0.0
        for j in range(d):
            block[i, j] -= first
        if centre:
            for j in range(d):
                mean += block[i, j]
            mean /= d
        squares = 0.0
        for j in range(d):
            squares += (block[i, j] - mean) * (block[i, j] - mean)
        scale = 1.0 / np.sqrt(squares) if squares < np.inf else np.nan
        for j in range(d):
            block[i, j] = (block[i, j] - mean) * scale
