"""A distance matrix that the user supplies."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy import sparse

from ..runtime.arrays import Floats
from ..runtime.memory import require_memory
from ..runtime.threads import cached_spans, spans, thread_map
from .diagnosis import Names, listed
from .pairwise import allocate_matrix
from .source import ALL, Index
from .space import dense, is_safe_scale, power_of_two_above

STRIP = 256
"""Rows or columns of the matrix that are checked or reduced at once."""
NEGATIVE_TOLERANCE, ASYMMETRY_TOLERANCE, DIAGONAL_TOLERANCE = 1e-6, 1e-5, 1e-3
"""Faults up to these shares of the largest distance are taken for rounding error."""


@dataclass(frozen=True)
class Distances:
    """The distances among `rows` of a square matrix, in multiples of `unit`."""

    values: NDArray[Any]
    rows: NDArray[np.integer]
    largest: float
    n_threads: int = 1
    unit: float = 1.0
    metric = "precomputed"

    @classmethod
    def of(
        cls, values: Any, *, rows: NDArray[np.integer] | None = None, n_threads: int = 1, names: Names = None
    ) -> Distances:
        """Wrap a matrix after checking that it holds distances. `names` go into error messages."""
        n = values.shape[0]
        if values.shape != (n, n) or np.dtype(values.dtype).kind not in "biuf":
            raise ValueError(
                f"A distance matrix is square and numeric, not {values.shape} of {values.dtype}."
            )
        if sparse.issparse(values) and values.nnz < n * (n - 1):
            raise ValueError(
                f"The distance matrix is sparse, with {values.nnz:,} of {n * (n - 1):,} pairs, like a neighbour "
                "graph; the absent pairs are not 0 apart. Pass a dense matrix, or the coordinates (`use_rep`)."
            )
        if not isinstance(values, np.ndarray):
            require_memory(
                8 * n * n, f"A dense {n:,} x {n:,} distance matrix", "Pass the coordinates instead."
            )
        values = dense(values)
        return cls(values, np.arange(n) if rows is None else rows, _check(values, names), n_threads)

    @property
    def n(self) -> int:
        return len(self.rows)

    @cached_property
    def conditioned(self) -> Distances:
        """These distances, scaled if float32 could not hold their squares."""
        if self.largest == 0 or is_safe_scale(self.largest):
            return self
        return replace(self, unit=power_of_two_above(self.largest))

    def take(self, rows: Index) -> Distances:
        return replace(self, rows=self.rows[rows])

    def nearest_rows(self, rows: Index, dtype: DTypeLike = np.float64) -> tuple[NDArray[np.int32], Floats]:
        """For each row, the nearest of `rows` and the distance to it."""
        distances = self.matrix(rows, dtype=dtype)[:, : len(self.rows[rows])]
        return distances.argmin(axis=1).astype(np.int32), distances.min(axis=1)

    def matrix(
        self,
        columns: Index | None = None,
        *,
        rows: Index = ALL,
        squared: bool = False,
        dtype: DTypeLike = np.float32,
    ) -> Floats:
        """As `Points.matrix`."""
        return self._block(self.rows[rows], self.rows[rows if columns is None else columns], squared, dtype)

    def reduce_tiles(
        self, reference: Index, reduce: Callable[[Floats], NDArray[Any]], *, squared: bool, dtype: DTypeLike
    ) -> NDArray[Any]:
        """As `Points.reduce_tiles`."""
        rows = self.rows[reference]

        def reduced(span: slice) -> NDArray[Any]:
            return reduce(self._block(rows, self.rows[span], squared, dtype))[..., : span.stop - span.start]

        return np.concatenate(thread_map(reduced, spans(self.n, STRIP), self.n_threads), axis=-1)

    def _block(
        self, rows: NDArray[np.integer], columns: NDArray[np.integer], squared: bool, dtype: DTypeLike
    ) -> Floats:
        """A padded copy of the distances from `rows` to `columns`, which index the whole matrix."""
        out = allocate_matrix(len(rows), len(columns), dtype)
        out[:, len(columns) :] = 0
        are_consecutive = (np.diff(columns) == 1).all()
        for span in cached_spans(len(rows), len(columns)):
            if are_consecutive:
                values = self.values[rows[span], columns[0] : columns[-1] + 1]
            else:
                values = self.values[np.ix_(rows[span], columns)]
            # Remove the rounding error that `_check` let through: below zero, and on the diagonal.
            block = np.maximum(np.divide(values, self.unit, dtype=np.float64), 0)
            block[rows[span, None] == columns] = 0
            out[span, : len(columns)] = block * block if squared else block
        return out


def _check(values: NDArray[Any], names: Names) -> float:
    """Raise ValueError unless `values` is a distance matrix, and return the largest distance."""

    def refuse(faulty: NDArray[np.bool_], fault: str) -> None:
        if faulty.any():
            raise ValueError(
                f"The distance matrix {fault} for {listed(np.flatnonzero(faulty), names, 'sample')}."
            )

    low, high = values.min(axis=1).astype(float), values.max(axis=1).astype(float)
    refuse(~(np.isfinite(low) & np.isfinite(high)), "has NaN or infinite values")
    scale = max(high.max(), 0.0)
    refuse(low < -NEGATIVE_TOLERANCE * scale, "has negative values")
    refuse(values.diagonal() > DIAGONAL_TOLERANCE * scale, "has a diagonal above zero, as similarities do,")
    asymmetric = np.zeros(len(values), bool)
    for span in spans(len(values), STRIP):
        gaps = np.abs(np.subtract(values[span, : span.stop], values[: span.stop, span].T, dtype=float))
        asymmetric[span] |= gaps.max(axis=1) > ASYMMETRY_TOLERANCE * scale
    refuse(asymmetric, "is asymmetric")
    return float(high.max())
