"""Choose the kind of `Source` for a matrix. Dask is imported only if the matrix is a Dask array."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .source import Source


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
