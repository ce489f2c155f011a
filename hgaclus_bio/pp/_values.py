"""Steps that change values: clipping, logarithms, standardising and imputation."""

import warnings
from typing import Literal

import numpy as np
from anndata import AnnData
from numpy.typing import NDArray
from scipy import sparse

from .._matrix import dense_copy, gene_moments, stored, with_genes, with_values
from ..core.runtime.counts import check_count
from ..core.runtime.naming import some

_TILE_VALUES = 2**20
_FEW_GAPS = 0.05
"""Below this share of missing values, sparse products beat dense ones."""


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
    floor, ceiling = -np.inf if low is None else low, np.inf if high is None else high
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
    if (unfit := (values <= 0).any(axis=0)).any():
        raise ValueError(
            f"Values of zero or less have no logarithm, and genes {some(adata.var_names[unfit])} have some. "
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
    if not (varies := np.fmax.reduce(values, axis=1) > np.fmin.reduce(values, axis=1)).all():
        raise ValueError(f"Rows {some(adata.obs_names[~varies])} are constant and cannot be standardised.")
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
    if (blank := missing.all(axis=1)).any():
        raise ValueError(f"Rows {some(adata.obs_names[blank])} have no value to impute from. Remove them.")
    if (empty := missing.all(axis=0)).any():
        warnings.warn(f"Dropping columns that have no value: {some(adata.var_names[empty])}.", stacklevel=2)

    mean, _ = gene_moments(values)
    estimates = np.broadcast_to(mean, values.shape)
    if method == "knn":
        estimates = mean + _neighbour_means(np.where(missing, 0, values - mean), ~missing, int(n_neighbors))
    values[missing] = estimates[missing]
    adata = with_values(adata, values, layer, copy)
    if empty.any():
        with_genes(adata, ~empty, copy=False)
    return adata if copy else None


def _neighbour_means(centred: NDArray[np.float64], known: NDArray[np.bool_], k: int) -> NDArray[np.float64]:
    """For each unknown value, which is 0 in `centred`, its mean over the `k` nearest rows that have it.

    This is scikit-learn's ``KNNImputer``, which loops over the columns and takes seconds on an array's genes.
    """
    n, means = len(centred), np.zeros_like(centred)
    # Sums over the genes that two rows share are sums over all genes, less those over the gaps.
    gaps = sparse.csr_array(~known, dtype=float) if known.mean() > 1 - _FEW_GAPS else (~known).astype(float)
    squares = np.square(centred.T, order="C")
    norms, n_known = squares.sum(axis=0), known.sum(axis=1)
    incomplete = np.flatnonzero(~known.all(axis=1))
    for rows in np.array_split(incomplete, -(-len(incomplete) * n // _TILE_VALUES)):
        sums = norms[rows, None] - (gaps @ squares[:, rows]).T + (norms - gaps[rows] @ squares)
        sums -= 2 * (centred[rows] @ centred.T)
        shared = n_known[rows, None] - (gaps @ known[rows].T.astype(float)).T
        for row, distances in zip(
            rows, np.where(shared > 0, sums / np.maximum(shared, 1), np.inf), strict=True
        ):
            columns = np.flatnonzero(~known[row])
            # The first few neighbours nearly always have enough values.
            for reach in (min(3 * k, n), n):
                near = np.argpartition(distances, reach - 1)[:reach]
                near = near[np.argsort(distances[near])]
                donors = known[near[:, None], columns] & np.isfinite(distances[near, None])
                donors &= donors.cumsum(axis=0) <= k
                if (counts := donors.sum(axis=0)).min() == k:
                    break
            means[row, columns] = (centred[near[:, None], columns] * donors).sum(axis=0) / np.maximum(
                counts, 1
            )
    return means
