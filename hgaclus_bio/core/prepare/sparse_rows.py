"""Prepared values of sparse counts, at the cost of their non-zero entries.

The floor lifts every zero and the trend shifts it, so prepared values are dense. But they are a sparse matrix plus a
product of two thin ones, and all that placing a sample needs of them is linear, or a sum of squares.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..runtime.arrays import Floats
from ..runtime.jit import kernel
from ..runtime.simd import aligned, load, multiply_add, padded, splat, store


@dataclass(frozen=True)
class SparseRows:
    """Some `rows` of ``entries + factors @ basis``, where `entries` is a CSR matrix of float32."""

    entries: Any
    factors: Floats
    basis: Floats
    rows: NDArray[np.intp]

    @classmethod
    def of(cls, entries: Any, level: float = 0.0) -> "SparseRows":
        """With `level` added to every value."""
        n, d = entries.shape
        return cls(entries, np.full((n, 1), level), np.ones((1, d)), np.arange(n))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: NDArray[np.intp]) -> "SparseRows":
        return replace(self, rows=self.rows[rows])

    def plus(self, factors: Floats, basis: Floats) -> "SparseRows":
        """`factors` has a row for each row of `entries`."""
        return replace(self, factors=np.hstack([self.factors, factors]), basis=np.vstack([self.basis, basis]))

    def moments(self, genes: NDArray[np.intp], weights: Floats, directions: Floats) -> tuple[Floats, Floats]:
        """On these genes: ``values @ directions``, and ``values**2 @ weights``."""
        basis, factors, count = self.basis[:, genes], self.factors[self.rows], directions.shape[1]
        weighted = (basis * weights).T
        # Every other gene is sent to a last row of zeros, which spares a branch that cannot be predicted.
        table = aligned((len(genes) + 1, padded(count + len(basis))), np.float32)
        table[:] = 0
        table[:-1, : count + len(basis)] = np.hstack([directions, weighted])
        places = np.full(self.entries.shape[1], len(genes), np.uint32)
        places[genes] = np.arange(len(genes))
        products, squares = np.empty((len(self), table.shape[1]), np.float32), np.empty(len(self))
        starts, columns = (
            self.entries.indptr.astype(np.int64),
            self.entries.indices.astype(np.int32, copy=False),
        )
        row_weights = np.append(weights, 0).astype(np.float32)
        _multiply(
            starts, columns, self.entries.data, self.rows, places, table, row_weights, products, squares
        )
        crossed = 2 * products[:, count : count + len(basis)] + factors @ (basis @ weighted)
        return products[:, :count] + factors @ (basis @ directions), squares + (factors * crossed).sum(axis=1)


@kernel
def _multiply(
    starts: NDArray[np.int64],
    columns: NDArray[np.int32],
    data: Floats,
    rows: NDArray[np.intp],
    places: NDArray[np.uint32],
    table: Floats,
    weights: Floats,
    products: Floats,
    squares: Floats,
) -> None:
    """`places` gives each column's row of `table`, whose columns are summed 16 at a time, as two vectors."""
    width = table.shape[1]
    for i, row in enumerate(rows):
        for start in range(0, width, 16):
            # Two sets of sums take turns, so that no addition waits for the one before it.
            low = high = other_low = other_high = splat(table, 0.0)
            total = other_total = 0.0
            for entry in range(starts[row], starts[row + 1]):
                place, value = places[np.uint32(columns[np.uintp(entry)])], data[np.uintp(entry)]
                factor, at = splat(table, value), place * width + start
                low, other_low = other_low, multiply_add(factor, load(table, at), low)
                high, other_high = other_high, multiply_add(factor, load(table, at + 8), high)
                total, other_total = other_total, total + weights[place] * value * value
            store(products, i * width + start, low + other_low)
            store(products, i * width + start + 8, high + other_high)
            squares[i] = total + other_total
