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
BLOCK_VALUES = 2**18
"""Entries made dense at once."""


class UnusableValuesError(ValueError):
    """A block holds a value or a row that has no coordinates. `Points` finds out which."""


@dataclass(frozen=True)
class Space:
    """A metric, and a shift and scale that fit its coordinates into float32: ``(x - origin) / unit``."""

    metric: str
    origin: NDArray[np.float64] | None = None
    unit: float = 1.0
    check: bool = True
    is_ranked: bool = False
    """Under Spearman's correlation, whether the values are ranks already."""

    @property
    def manhattan(self) -> bool:
        return self.metric == "manhattan"

    def blocks(self, source: Source, dtype: DTypeLike) -> Iterator[tuple[slice, Floats]]:
        """Yield the coordinates of `source`, a cache-sized block of rows at a time."""
        n, d = source.shape
        for span in spans(n, max(32, BLOCK_VALUES // d * (1 if source.in_memory else 8))):
            yield span, self.coordinates(source.subset(span).fetch(), dtype)

    def coordinates(self, values: Any, dtype: DTypeLike) -> Floats:
        """Return dense coordinates; `values` itself if it needs no change, so the result is not written to."""
        block = dense(values)
        with np.errstate(all="ignore"):
            if self.metric in ANGULAR:
                block = self._unit_rows(block)
            if self.origin is not None:
                block = (block - self.origin) / self.unit
            block = np.require(block, dtype, ["C", "W", "A", "E"])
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
        """The kernels' output for the metric's `distances`."""
        return distances if self.manhattan else distances * (2 if self.metric in ANGULAR else distances)

    def _unit_rows(self, block: NDArray[Any]) -> Floats:
        if self.metric == "spearman" and not self.is_ranked:
            block = ranks(block)
        block = np.array(block, np.float64, order="C")
        _normalise(block, self.metric != "cosine")
        return block


def ranks(block: NDArray[Any]) -> Floats:
    """Within each row; NaN for what is not finite."""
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
