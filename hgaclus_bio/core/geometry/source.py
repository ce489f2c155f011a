"""Chosen rows and columns of a matrix in memory or on disk, dense or sparse, read a piece at a time."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..threads import spans, thread_map

R = TypeVar("R")
Index = slice | NDArray[np.integer]
ALL = slice(None)

PART_VALUES = 2**20
"""The least work, in matrix entries, that is worth a thread's time."""
MOST_PARTS = 32
WINDOW_VALUES = 2**21
"""Entries fetched from disk in one read."""


@dataclass(frozen=True)
class Source:
    """``matrix[rows][:, columns]``, never built whole."""

    matrix: Any
    rows: range | NDArray[np.integer]
    columns: NDArray[np.integer] | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), self.matrix.shape[1] if self.columns is None else len(self.columns)

    @property
    def in_memory(self) -> bool:
        return isinstance(self.matrix, np.ndarray) or sparse.issparse(self.matrix)

    def subset(self, index: Index) -> "Source":
        if isinstance(index, slice):
            return replace(self, rows=self.rows[index])
        rows = self.rows
        return replace(self, rows=rows.start + rows.step * index if isinstance(rows, range) else rows[index])

    def loaded(self) -> "Source":
        """These values in memory, dense or sparse as they are stored."""
        return self if self.in_memory else open_source(self.fetch(), None, None)

    def fetch(self) -> Any:
        """Return the values, dense or sparse as they are stored."""
        rows = self.rows
        if isinstance(rows, range) and (self.in_memory or (rows.step == 1 and self.columns is None)):
            return self._chosen_columns(self.matrix[rows.start : rows.stop : rows.step])
        if self.in_memory:
            return self._chosen_columns(self.matrix[rows])
        # HDF5 and zarr read a run of rows far faster than scattered ones.
        wanted, order = np.unique(rows, return_inverse=True)
        windows = wanted // max(1, WINDOW_VALUES // self.matrix.shape[1])
        runs = np.split(wanted, np.flatnonzero(np.diff(windows)) + 1)
        pieces = [self._chosen_columns(self.matrix[run[0] : run[-1] + 1][run - run[0]]) for run in runs]
        return stack(pieces)[order]

    def map_parts(
        self, function: Callable[["Source", slice], R], n_threads: int, cost: int = 1, most: int = MOST_PARTS
    ) -> list[R]:
        """Call ``function(part, span)`` on consecutive parts, whose bounds do not depend on `n_threads`.

        `cost` is the work on each entry, relative to reading it. There are at `most` so many parts.
        """
        n, d = self.shape
        size = max(PART_VALUES // (d * cost), -(-n // most), 1)
        size = -(-n // -(-n // size))
        return thread_map(lambda span: function(self.subset(span), span), spans(n, size), n_threads)

    def _chosen_columns(self, values: Any) -> Any:
        return values if self.columns is None else values[:, self.columns]


def open_source(matrix: Any, rows: NDArray[np.integer] | None, columns: NDArray[np.integer] | None) -> Source:
    """Wrap a numpy, scipy, HDF5, zarr or Dask matrix."""
    chosen = range(matrix.shape[0]) if rows is None else rows
    if hasattr(matrix, "__dask_graph__"):
        from .lazy import LazySource

        return LazySource.of(matrix, chosen, columns)
    if getattr(matrix, "format", "csr") != "csr":
        # Only CSR yields a block of rows without a scan of the whole. The copy stays sparse.
        matrix = (matrix if sparse.issparse(matrix) else matrix.to_memory()).tocsr()
    return Source(np.asarray(matrix) if isinstance(matrix, np.ndarray) else matrix, chosen, columns)


def stack(pieces: list[Any]) -> Any:
    return sparse.vstack(pieces, format="csr") if sparse.issparse(pieces[0]) else np.concatenate(pieces)
