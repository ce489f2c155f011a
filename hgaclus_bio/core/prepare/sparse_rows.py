"""Prepared values of sparse counts, at the cost of their non-zero entries.

The floor lifts every zero and the trend shifts it, so prepared values are dense. But they are a sparse matrix plus a
product of two thin ones, and all that placing a sample needs of them is linear, or a sum of squares.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..runtime.arrays import Floats
from ..runtime.jit import reduction
from ..runtime.simd import load, multiply_add, padded, splat, store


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
        table = np.zeros((len(genes), padded(count + len(basis))), np.float32)
        table[:, : count + len(basis)] = np.hstack([directions, weighted])
        places = np.full(self.entries.shape[1], -1, np.int32)
        places[genes] = np.arange(len(genes))
        products, squares = np.empty((len(self), table.shape[1]), np.float32), np.empty(len(self))
        entries, room = self.entries, int(np.diff(self.entries.indptr).max(initial=0)) + 1
        scratch = np.empty(room, np.int32), np.empty(room, np.float32)
        starts, columns = entries.indptr.astype(np.int64), entries.indices.astype(np.int32, copy=False)
        _multiply(
            starts,
            columns,
            entries.data,
            self.rows,
            places,
            table,
            weights.astype(float),
            *scratch,
            products,
            squares,
        )
        crossed = 2 * products[:, count : count + len(basis)] + factors @ (basis @ weighted)
        return products[:, :count] + factors @ (basis @ directions), squares + (factors * crossed).sum(axis=1)


@reduction
def _multiply(
    starts: NDArray[np.int64],
    columns: NDArray[np.int32],
    data: Floats,
    rows: NDArray[np.intp],
    places: NDArray[np.int32],
    table: Floats,
    weights: Floats,
    kept_places: NDArray[np.int32],
    kept_values: Floats,
    products: Floats,
    squares: Floats,
) -> None:
    """`places` gives each column's row of `table`, or -1."""
    width = table.shape[1]
    for i, row in enumerate(rows):
        count, total = 0, 0.0
        for entry in range(starts[row], starts[row + 1]):
            # Writing always and counting sometimes spares a branch that cannot be predicted.
            place = places[np.uintp(columns[np.uintp(entry)])]
            kept_places[np.uintp(count)], kept_values[np.uintp(count)] = place, data[np.uintp(entry)]
            count += place >= 0
        for j in range(count):
            total += weights[np.uintp(kept_places[j])] * kept_values[j] * kept_values[j]
        squares[i] = total
        for start in range(0, width, 16):
            first = second = splat(table, 0.0)
            for j in range(count):
                value, at = splat(table, kept_values[j]), kept_places[j] * width + start
                first, second = (
                    multiply_add(value, load(table, at), first),
                    multiply_add(value, load(table, at + 8), second),
                )
            store(products, i * width + start, first)
            store(products, i * width + start + 8, second)
