"""A Dask array as a `Source`: each part is read and reduced where Dask runs it, and only results travel."""

from collections.abc import Callable, Iterator
from typing import Any

import dask
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .source import READ, Pass, Source, stack

TASK_VALUES = 2**21
"""Small chunks are joined up to this many entries, so that scheduling does not outweigh the work."""


class LazySource(Source):
    """A `Source` whose parts are the array's chunks of rows. `map_parts` needs the chosen rows to ascend."""

    @classmethod
    def of(
        cls, matrix: Any, rows: range | NDArray[np.integer], columns: NDArray[np.integer] | None
    ) -> Source:
        """Wrap a Dask array, rechunked so that each chunk holds whole rows."""
        if sparse.issparse(matrix._meta) and matrix.numblocks[1] > 1 and matrix.numblocks[0] == 1:
            raise ValueError(
                "The lazy matrix is sparse and stored by column (CSC), so no worker can read a block of rows "
                "without loading all of it. Save it as CSR."
            )
        chunk_values = max(matrix.chunks[0]) * matrix.shape[1]
        chunks_per_task = max(1, TASK_VALUES // chunk_values)
        first_chunks = np.arange(0, matrix.numblocks[0], chunks_per_task)
        heights = tuple(int(total) for total in np.add.reduceat(matrix.chunks[0], first_chunks))
        return cls(matrix.rechunk((heights, -1)), rows, columns)

    def fetch(self) -> Any:
        wanted, order = np.unique(self.rows, return_inverse=True)
        return stack(LazySource(self.matrix, wanted, self.columns).map_parts(_copy, 1))[order]

    def map_parts[R](
        self, function: Callable[[Source, Any], R], n_threads: int, plan: Pass = READ
    ) -> list[R]:
        chunks = self.matrix.to_delayed().ravel()
        shared = dask.delayed(function, traverse=False, pure=False)
        tasks = [
            dask.delayed(_run_on_chunk, pure=False)(
                shared, chunks[chunk], rows, self.columns, plan.per_row_of(span)
            )
            for chunk, rows, span in self._rows_by_chunk()
        ]
        return list(dask.compute(*tasks))

    def _rows_by_chunk(self) -> Iterator[tuple[int, range | NDArray[np.integer], slice]]:
        """For each chunk with chosen rows, yield its number, their positions in it, and their span in `rows`."""
        edges = np.cumsum([0, *self.matrix.chunks[0]])
        whole = isinstance(self.rows, range) and self.rows == range(self.matrix.shape[0])
        cuts = edges if whole else np.searchsorted(self.rows, edges)
        for chunk in np.flatnonzero(np.diff(cuts)):
            span = slice(int(cuts[chunk]), int(cuts[chunk + 1]))
            rows = range(span.stop - span.start) if whole else np.asarray(self.rows[span]) - edges[chunk]
            yield int(chunk), rows, span


def _run_on_chunk[R](
    function: Callable[[Source, Any], R], chunk: Any, rows: Any, columns: Any, per_row: Any
) -> R:
    return function(Source(chunk.tocsr() if sparse.issparse(chunk) else chunk, rows, columns), per_row)


def _copy(part: Source, _: None) -> Any:
    return part.fetch().copy()
