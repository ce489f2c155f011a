"""Chosen rows and columns of a matrix in memory or on disk, dense or sparse, read a piece at a time."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy import sparse

from ..runtime.arrays import Floats
from ..runtime.memory import require_memory
from ..runtime.threads import spans, thread_map

Index = slice | NDArray[np.integer]
ALL = slice(None)

USUAL_PARTS = 32
"""A pass is cut into this many parts, as far as the limits below allow."""
MIN_PART_WORK, MAX_PART_WORK = 2**20, 2**27
"""In entries times `Pass.cost`: enough to be worth a thread's time, and little enough for Ctrl-C to be prompt."""
RESULT_VALUES = 2**21
"""The most entries in all the partial sums of one pass."""
WINDOW_VALUES = 2**21
"""Entries fetched from disk, or made dense, at once."""


class Pass(NamedTuple):
    """Describes one pass over the rows, so that `Source.map_parts` can choose the size of its parts."""

    cost: int = 1
    """The work on each entry, relative to reading it."""
    result_size: int = 1
    """The size of a part's result, such as its partial sums, where that does not depend on the part's length."""
    per_row: NDArray[Any] | None = None
    """An array of which each part receives its own rows."""

    def per_row_of(self, span: slice) -> NDArray[Any] | None:
        return None if self.per_row is None else self.per_row[span]


READ = Pass()
"""A pass that does little more than read."""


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
        # A Dask array shows the type of its chunks in `_meta`. Sparse matrices, on disk too, have a `format`.
        stored = getattr(self.matrix, "_meta", self.matrix)
        return hasattr(stored, "format")

    def subset(self, index: Index) -> Source:
        """Some of the rows, by their positions in this source. Nothing is read."""
        if isinstance(index, slice):
            return replace(self, rows=self.rows[index])
        if isinstance(self.rows, range):
            return replace(self, rows=self.rows.start + self.rows.step * index)
        return replace(self, rows=self.rows[index])

    def loaded(self) -> Source:
        """These values in memory, dense or sparse as they are stored."""
        if self.in_memory:
            return self
        n, d = self.shape
        if not self.is_sparse:
            size = 2 * n * d * self.matrix.dtype.itemsize
            require_memory(size, f"Loading {n:,} x {d:,} values", "Select genes (mask_var), or use a PCA.")
        return Source(self.fetch(), range(n))

    def fetch(self) -> Any:
        """Return the values, dense or sparse as they are stored."""
        rows = self.rows
        if isinstance(rows, range) and (self.in_memory or (rows.step == 1 and self.columns is None)):
            return self._chosen_columns(self.matrix[rows.start : rows.stop : rows.step])
        if self.in_memory:
            return self._chosen_columns(self.matrix[rows])
        return self._fetch_from_disk()

    def _fetch_from_disk(self) -> Any:
        """Read consecutive rows and drop the unwanted ones, which HDF5 and zarr do far faster than scattered reads."""
        wanted, order = np.unique(self.rows, return_inverse=True)
        windows = wanted // max(1, WINDOW_VALUES // self.matrix.shape[1])
        pieces = []
        for rows in np.split(wanted, np.flatnonzero(np.diff(windows)) + 1):
            first, last = rows[0], rows[-1]
            pieces.append(self._chosen_columns(self.matrix[first : last + 1][rows - first]))
        return stack(pieces)[order]

    def dense_blocks(self, dtype: DTypeLike = float) -> Iterator[tuple[slice, Floats]]:
        """Yield copies of a few rows at a time, dense, with NaN for infinity."""
        for span in row_spans(*self.shape):
            stored = self.subset(span).fetch()
            values = stored.astype(dtype).toarray() if sparse.issparse(stored) else np.array(stored, dtype)
            if stored.dtype.kind == "f":
                values[np.isinf(values)] = np.nan
            yield span, values

    def map_parts[R](
        self, function: Callable[[Source, Any], R], n_threads: int, plan: Pass = READ
    ) -> list[R]:
        """Call ``function(part, per_row)`` on consecutive parts, whose bounds do not depend on `n_threads`."""
        n, d = self.shape
        work = n * d * plan.cost
        part_work = min(max(MIN_PART_WORK, work // USUAL_PARTS), MAX_PART_WORK)
        max_parts = max(2, RESULT_VALUES // plan.result_size)
        n_parts = min(math.ceil(work / part_work), max_parts)
        parts = spans(n, math.ceil(n / n_parts))
        return thread_map(lambda span: function(self.subset(span), plan.per_row_of(span)), parts, n_threads)

    def _chosen_columns(self, values: Any) -> Any:
        return values if self.columns is None else values[:, self.columns]


@dataclass(frozen=True)
class Padded:
    """Some `rows` of a `source`. A row number of -1 stands for a sample that the source lacks, and reads as NaN."""

    source: Source
    rows: NDArray[np.intp]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), self.source.shape[1]

    def subset(self, index: Index) -> Padded:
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


def distance_cost(n_targets: int) -> int:
    """The `Pass.cost` of measuring each row against `n_targets` others, which a vector does eight at a time."""
    return 2 + n_targets // 8


def row_spans(n_rows: int, n_columns: int) -> list[slice]:
    """Cut the rows of a matrix into blocks of about `WINDOW_VALUES` entries."""
    return spans(n_rows, max(1, WINDOW_VALUES // n_columns))


def stack(pieces: list[Any]) -> Any:
    """Join blocks of rows, all dense or all sparse."""
    return sparse.vstack(pieces, format="csr") if sparse.issparse(pieces[0]) else np.concatenate(pieces)
