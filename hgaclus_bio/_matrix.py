"""Get an AnnData's matrix for a preparation step, and store the step's result in place or in a copy."""

from typing import Any

import numpy as np
from anndata import AnnData
from numpy.typing import NDArray
from scipy import sparse

from .core.runtime.memory import require_memory


def stored(adata: AnnData, layer: str | None) -> Any:
    """Return ``X`` or a layer, dense or sparse, without copying it. It must be in memory and not empty."""
    if not isinstance(adata, AnnData):
        raise TypeError(
            f"This takes an AnnData object, such as one layer of a MuData object, not {type(adata).__name__}."
        )
    if layer is not None and layer not in adata.layers:
        named = [name for name in adata.layers if name is not None]
        raise KeyError(f"layer={layer!r} is not in adata.layers, which has {named}.")
    matrix = adata.X if layer is None else adata.layers[layer]
    if not (sparse.issparse(matrix) or isinstance(matrix, np.ndarray)):
        raise TypeError(
            f"Preparation needs a matrix in memory, not {type(matrix).__name__}. Try adata.to_memory()."
        )
    if 0 in matrix.shape:
        raise ValueError(f"adata is empty: it has {adata.n_obs} rows and {adata.n_vars} columns.")
    return matrix


def dense_copy(matrix: Any) -> NDArray[np.floating]:
    """Copy to a dense array of floats; float32 stays float32."""
    dtype = np.dtype(np.float32 if matrix.dtype == np.float32 else np.float64)
    size = matrix.shape[0] * matrix.shape[1] * dtype.itemsize
    require_memory(size, "A dense copy of the matrix", "Select genes first.")
    return matrix.astype(dtype).toarray() if sparse.issparse(matrix) else np.array(matrix, dtype)


def with_values(adata: AnnData, values: Any, layer: str | None, copy: bool) -> AnnData:
    """Store `values` in `adata` or a copy of it. The parent of a view is left alone."""
    if copy:
        adata = adata.copy()
    elif adata.is_view:
        adata._init_as_actual(adata.copy())
    if layer is None:
        adata.X = values
    else:
        adata.layers[layer] = values
    return adata


def with_genes(adata: AnnData, keep: NDArray[np.bool_], copy: bool) -> AnnData:
    """Keep some genes of `adata` or of a copy of it, in their order."""
    if copy:
        return adata[:, keep].copy()
    adata._inplace_subset_var(keep)
    return adata
