"""Prepared values of sparse counts, at the cost of their non-zero entries.

The floor lifts every zero and the trend shifts it, so prepared values are dense. But they are a sparse matrix plus a
product of two thin ones, and all that placing a sample needs of them is linear, or a sum of squares.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..runtime.arrays import Floats
from ..runtime.jit import inlined_step, kernel
from ..runtime.simd import aligned, load, multiply_add, padded, splat, store


@dataclass(frozen=True)
class SparseRows:
    """Some `rows` of ``entries + factors @ basis``, where `entries` is a CSR matrix of float32."""

    entries: Any
    factors: Floats
    basis: Floats
    rows: NDArray[np.intp]

    @classmethod
    def of(cls, entries: Any, level: float = 0.0) -> SparseRows:
        """With `level` added to every value."""
        n, d = entries.shape
        return cls(entries, np.full((n, 1), level), np.ones((1, d)), np.arange(n))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: NDArray[np.intp]) -> SparseRows:
        return replace(self, rows=self.rows[rows])

    def plus(self, factors: Floats, basis: Floats) -> SparseRows:
        """`factors` has a row for each row of `entries`."""
        return replace(self, factors=np.hstack([self.factors, factors]), basis=np.vstack([self.basis, basis]))

    def moments(self, genes: NDArray[np.intp], weights: Floats, directions: Floats) -> tuple[Floats, Floats]:
        """On these genes: ``values @ directions``, and ``values**2 @ weights``."""
        basis, factors, count = self.basis[:, genes], self.factors[self.rows], directions.shape[1]
        weighted = (basis * weights).T
        table = aligned((len(genes), padded(count + len(basis))), np.float32)
        table[:] = 0
        table[:, : count + len(basis)] = np.hstack([directions, weighted])
        entries, chosen = _Entries.of(self.entries, genes), _Row.empty(np.diff(self.entries.indptr).max())
        by_place = np.append(weights, 0).astype(np.float32)
        products, squares = np.empty((len(self), table.shape[1]), np.float32), np.empty(len(self))
        _multiply(entries, self.rows, chosen, table, by_place, products, squares)
        crossed = 2 * products[:, count : count + len(basis)] + factors @ (basis @ weighted)
        return products[:, :count] + factors @ (basis @ directions), squares + (factors * crossed).sum(axis=1)


def dense_columns(matrix: Any, genes: NDArray[np.intp]) -> Floats:
    """Some different columns of a CSR matrix of float32 without repeated entries. scipy would first copy them."""
    dense = np.zeros((matrix.shape[0], len(genes) + 1), np.float32)
    _scatter(_Entries.of(matrix, genes), dense)
    return dense[:, :-1]


class _Entries(NamedTuple):
    """The arrays of a CSR matrix, and each column's place among some chosen ones."""

    starts: NDArray[np.int64]
    columns: NDArray[np.int32]
    values: Floats
    places: NDArray[np.uint32]
    """A column that was not chosen has the place after the last, which spares a branch that cannot be predicted."""

    @classmethod
    def of(cls, matrix: Any, genes: NDArray[np.intp]) -> _Entries:
        places = np.full(matrix.shape[1], len(genes), np.uint32)
        places[genes] = np.arange(len(genes))
        return cls(
            matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32, copy=False), matrix.data, places
        )


class _Row(NamedTuple):
    """Room for the entries of one row."""

    offsets: NDArray[np.uint32]
    """Where each one's row of the table starts."""
    values: Floats

    @classmethod
    def empty(cls, n_entries: int) -> _Row:
        return cls(np.empty(n_entries, np.uint32), np.empty(n_entries, np.float32))


@inlined_step
def _entry(entries: _Entries, number: int) -> tuple[np.uint32, float]:
    """Its place and value. Unsigned indices spare the check for negative ones."""
    return entries.places[np.uint32(entries.columns[np.uintp(number)])], entries.values[np.uintp(number)]


@kernel
def _scatter(entries: _Entries, dense: Floats) -> None:
    for row in range(len(dense)):
        for number in range(entries.starts[row], entries.starts[row + 1]):
            place, value = _entry(entries, number)
            dense[np.uintp(row), place] = value


@kernel
def _multiply(
    entries: _Entries,
    rows: NDArray[np.intp],
    chosen: _Row,
    table: Floats,
    weights: Floats,
    products: Floats,
    squares: Floats,
) -> None:
    """`table` has a row for each chosen column. Its own columns are summed 16 at a time, as two vectors."""
    n_places, width = table.shape
    for i, row in enumerate(rows):
        n_chosen, total, other_total = np.uintp(0), 0.0, 0.0
        for number in range(entries.starts[row], entries.starts[row + 1]):
            place, value = _entry(entries, number)
            chosen.offsets[n_chosen], chosen.values[n_chosen] = place * width, value
            n_chosen += np.uintp(place < n_places)
            # Two sums take turns, here and below, so that no addition waits for the one before it.
            total, other_total = other_total, total + weights[place] * value * value
        squares[i] = total + other_total
        for start in range(0, width, 16):
            low = high = other_low = other_high = splat(table, 0.0)
            for j in range(n_chosen):
                factor, at = splat(table, chosen.values[j]), chosen.offsets[j] + start
                low, other_low = other_low, multiply_add(factor, load(table, at), low)
                high, other_high = other_high, multiply_add(factor, load(table, at + 8), high)
            store(products, i * width + start, low + other_low)
            store(products, i * width + start + 8, high + other_high)
