"""Steps that change values: clipping, logarithms, standardising and imputation."""

import warnings
from typing import Literal

import numpy as np
from anndata import AnnData
from scipy import sparse

from .._matrix import dense_copy, stored, with_genes, with_values
from ..core.prepare.genes import gene_moments, varies
from ..core.prepare.imputation import fill_missing
from ..core.runtime.counts import check_count
from ..core.runtime.naming import some


def clip(
    adata: AnnData,
    low: float | None = None,
    high: float | None = None,
    *,
    layer: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Raise values below `low` to `low`, and lower values above `high` to `high`.

    Parameters
    ----------
    adata
        Samples in rows, genes in columns.
    low, high
        The limits; None leaves that side open. Early Affymetrix studies used 20 and 16,000.
    layer
        The layer to change in place of ``X``.
    copy
        Return a changed copy and leave `adata` as it is.

    Returns
    -------
    The copy if ``copy=True``, else None. Writes ``X`` or ``layers[layer]``. Missing values stay missing, and
    a sparse matrix stays sparse if the limits admit zero.
    """
    floor = -np.inf if low is None else low
    ceiling = np.inf if high is None else high
    if (low is None and high is None) or not floor <= ceiling:
        raise ValueError(f"clip needs a limit, and low at most high, not low={low!r} and high={high!r}.")
    matrix = stored(adata, layer)
    if sparse.issparse(matrix) and floor <= 0 <= ceiling:
        values = matrix.astype(np.result_type(matrix.dtype, np.float32))
        np.clip(values.data, floor, ceiling, out=values.data)
    else:
        values = dense_copy(matrix)
        np.clip(values, floor, ceiling, out=values)
    adata = with_values(adata, values, layer, copy)
    return adata if copy else None


def log_transform(
    adata: AnnData, *, base: float = 2, layer: str | None = None, copy: bool = False
) -> AnnData | None:
    """Take the logarithm of positive intensities, with no pseudocount. For counts, use ``scanpy.pp.log1p``.

    Parameters
    ----------
    adata
        Samples in rows, genes in columns.
    base
        The base of the logarithm.
    layer, copy
        As in `clip`.

    Returns
    -------
    The copy if ``copy=True``, else None. Writes ``X`` or ``layers[layer]``.
    """
    if not 1 < base < np.inf:
        raise ValueError(f"base must be above 1, not {base!r}.")
    values = dense_copy(stored(adata, layer))
    if (not_positive := (values <= 0).any(axis=0)).any():
        raise ValueError(
            f"Values of zero or less have no logarithm, and genes {some(adata.var_names[not_positive])} have some. "
            "Call hgaclus_bio.pp.clip(adata, low) first, or scanpy.pp.log1p for counts."
        )
    np.log(values, out=values)
    values /= np.log(base)
    adata = with_values(adata, values, layer, copy)
    return adata if copy else None


def standardize_rows(adata: AnnData, *, layer: str | None = None, copy: bool = False) -> AnnData | None:
    """Give each row mean 0 and standard deviation 1 (ddof 1). For columns, use ``scanpy.pp.scale``.

    Parameters
    ----------
    adata
        The rows are samples, or genes after ``adata.T``. A constant row is refused.
    layer, copy
        As in `clip`.

    Returns
    -------
    The copy if ``copy=True``, else None. Writes ``X`` or ``layers[layer]``. Missing values stay missing.
    """
    values = dense_copy(stored(adata, layer))
    if (constant := ~varies(values, axis=1)).any():
        raise ValueError(f"Rows {some(adata.obs_names[constant])} are constant and cannot be standardised.")
    mean, variance = gene_moments(values.T)
    values -= mean[:, None]
    values /= np.sqrt(variance)[:, None]
    adata = with_values(adata, values, layer, copy)
    return adata if copy else None


def impute(
    adata: AnnData,
    *,
    method: Literal["knn", "mean"] = "knn",
    n_neighbors: int = 10,
    layer: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Fill in missing and infinite values.

    Parameters
    ----------
    adata
        Samples in rows, genes in columns. A row with no value at all is refused.
    method
        ``"knn"`` takes the mean over the nearest rows that have the value, and compares each incomplete row
        with all others. ``"mean"`` takes the column's mean, in linear time.
    n_neighbors
        How many rows ``"knn"`` averages.
    layer, copy
        As in `clip`.

    Returns
    -------
    The copy if ``copy=True``, else None. Writes ``X`` or ``layers[layer]``, dense if anything was missing.
    Columns with no value at all are dropped, with a warning that names them.
    """
    if method not in ("knn", "mean"):
        raise ValueError(f"method must be 'knn' or 'mean', not {method!r}.")
    check_count("n_neighbors", n_neighbors)
    matrix = stored(adata, layer)
    if np.isfinite(matrix.data if sparse.issparse(matrix) else matrix).all():
        return adata.copy() if copy else None
    values = dense_copy(matrix)
    missing = ~np.isfinite(values)
    if (empty_rows := missing.all(axis=1)).any():
        raise ValueError(
            f"Rows {some(adata.obs_names[empty_rows])} have no value to impute from. Remove them."
        )
    if (empty_columns := missing.all(axis=0)).any():
        warnings.warn(
            f"Dropping columns that have no value: {some(adata.var_names[empty_columns])}.", stacklevel=2
        )

    fill_missing(values, method, int(n_neighbors))
    adata = with_values(adata, values, layer, copy)
    if empty_columns.any():
        with_genes(adata, ~empty_columns, copy=False)
    return adata if copy else None
