"""Chosen rows and columns of a matrix in memory or on disk, dense or sparse, read a piece at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy import sparse

from ..runtime.arrays import Floats
from ..runtime.memory import require_memory
from ..runtime.threads import spans, thread_map

R = TypeVar("R")
Index = slice | NDArray[np.integer]
ALL = slice(None)

LEAST_WORK, MOST_WORK = 2**20, 2**27
"""Bounds on a part, in entries times cost: worth a thread's time, and short enough for Ctrl-C."""
USUAL_PARTS = 32
RESULT_VALUES = 2**21
"""The most entries in all the partial sums of one pass."""
WINDOW_VALUES = 2**21
"""Entries fetched from disk, or made dense, at once."""


class Pass(NamedTuple):
    """What a pass over the rows involves."""

    cost: int = 1
    """The work on each entry, relative to reading it."""
    result_size: int = 1
    """The entries that a part returns whatever its length."""
    per_row: NDArray[Any] | None = None
    """An array of which each part receives its own rows."""

    def share(self, span: slice) -> NDArray[Any] | None:
        return None if self.per_row is None else self.per_row[span]


READ = Pass()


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

    @property
    def is_sparse(self) -> bool:
        return hasattr(getattr(self.matrix, "_meta", self.matrix), "format")

    def subset(self, index: Index) -> "Source":
        if isinstance(index, slice):
            return replace(self, rows=self.rows[index])
        rows = self.rows
        return replace(self, rows=rows.start + rows.step * index if isinstance(rows, range) else rows[index])

    def loaded(self) -> "Source":
        """These values in memory, dense or sparse as they are stored."""
        if self.in_memory:
            return self
        n, d = self.shape
        if not self.is_sparse:
            size = 2 * n * d * self.matrix.dtype.itemsize
            require_memory(size, f"Loading {n:,} x {d:,} values", "Select genes (mask_var), or use a PCA.")
        return Source(values := self.fetch(), range(values.shape[0]))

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

    def dense_blocks(self, dtype: DTypeLike = float) -> Iterator[tuple[slice, Floats]]:
        """Yield copies of a few rows at a time, dense, with NaN for infinity."""
        for span in row_spans(*self.shape):
            stored = self.subset(span).fetch()
            values = stored.astype(dtype).toarray() if sparse.issparse(stored) else np.array(stored, dtype)
            if stored.dtype.kind == "f":
                values[np.isinf(values)] = np.nan
            yield span, values

    def map_parts(self, function: Callable[["Source", Any], R], n_threads: int, plan: Pass = READ) -> list[R]:
        """Call ``function(part, per_row)`` on consecutive parts, whose bounds do not depend on `n_threads`."""
        n, d = self.shape
        work = min(max(LEAST_WORK, n * d * plan.cost // USUAL_PARTS), MOST_WORK)
        count = min(-(-n * d * plan.cost // work), max(2, RESULT_VALUES // plan.result_size))
        parts = spans(n, -(-n // count))
        return thread_map(lambda span: function(self.subset(span), plan.share(span)), parts, n_threads)

    def _chosen_columns(self, values: Any) -> Any:
        return values if self.columns is None else values[:, self.columns]


@dataclass(frozen=True)
class Padded:
    """Some `rows` of a `source`, where -1 stands for a row without any value."""

    source: Source
    rows: NDArray[np.intp]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), self.source.shape[1]

    def subset(self, index: Index) -> "Padded":
        return Padded(self.source, self.rows[index])

    def dense_blocks(self, dtype: DTypeLike = float) -> Iterator[tuple[slice, Floats]]:
        for span in row_spans(*self.shape):
            rows = self.rows[span]
            values, present = np.full((len(rows), self.shape[1]), np.nan, dtype), np.flatnonzero(rows >= 0)
            for part, block in self.source.subset(rows[present]).dense_blocks(dtype):
                values[present[part]] = block
            yield span, values


def side_by_side_blocks(
    sources: Sequence[Source | Padded],
) -> Iterator[tuple[slice, list[Floats]]]:
    """As `dense_blocks`, for several matrices with the same rows."""
    for span in row_spans(sources[0].shape[0], sum(source.shape[1] for source in sources)):
        yield span, [next(source.subset(span).dense_blocks())[1] for source in sources]


def row_spans(n_rows: int, n_columns: int) -> list[slice]:
    """Cut the rows of a matrix into blocks of about `WINDOW_VALUES` entries."""
    return spans(n_rows, max(1, WINDOW_VALUES // n_columns))


def stack(pieces: list[Any]) -> Any:
    return sparse.vstack(pieces, format="csr") if sparse.issparse(pieces[0]) else np.concatenate(pieces)
