"""Choose and weight genes by their variance, and compare samples on them."""

from math import ceil
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..runtime.arrays import Floats
from ..runtime.threads import CACHED_VALUES, spans

MOST_GENES = 4000
"""By default, a node compares its samples on this many of its most variable genes."""
HALVINGS = 4
"""How often `gene_weights` halves that list."""
LEAST_GENES = 40
"""A list of most variable genes is not halved to fewer than this."""
FEW_GENES = 20
"""With fewer columns, a correlation across them tells too little about two samples."""
_LEAST_BLOCK_GENES = 256
"""numpy is slow on narrower blocks of columns."""


def gene_moments(matrix: Any) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Each column's mean and variance (ddof 1) over its finite values; NaN where it has too few."""
    with np.errstate(invalid="ignore", divide="ignore"):
        count, mean, squares = (_sparse_sums if sparse.issparse(matrix) else _dense_sums)(matrix)
        return mean, np.where(count > 1, squares / (count - 1), np.nan)


def _dense_sums(matrix: Floats) -> NDArray[np.float64]:
    """Three rows: each column's number of finite values, their mean, and their sum of squares about it."""
    n_rows, n_genes = matrix.shape
    sums = np.empty((3, n_genes))
    for genes in spans(n_genes, max(CACHED_VALUES // max(n_rows, 1), _LEAST_BLOCK_GENES)):
        centred = np.array(matrix[:, genes], np.float64)
        missing = ~np.isfinite(centred)
        count = n_rows - missing.sum(axis=0)
        centred[missing] = 0
        centred -= (mean := centred.sum(axis=0) / count)
        centred[missing] = 0
        sums[:, genes] = count, mean, np.einsum("ij,ij->j", centred, centred)
    return sums


def _sparse_sums(matrix: Any) -> NDArray[np.float64]:
    (n_rows, n_genes), entries = matrix.shape, matrix.tocoo()
    finite = np.isfinite(entries.data)
    genes, values = entries.col[finite], entries.data[finite]
    zeros = n_rows - np.bincount(entries.col, minlength=n_genes)
    count = zeros + np.bincount(genes, minlength=n_genes)
    mean = np.bincount(genes, values, n_genes) / count
    return np.array([count, mean, np.bincount(genes, (values - mean[genes]) ** 2, n_genes) + zeros * mean**2])


def varies(values: Floats, axis: int) -> NDArray[np.bool_]:
    """Whether each gene (axis 0) or sample (axis 1) has two different values, apart from missing ones."""
    return np.fmax.reduce(values, axis) > np.fmin.reduce(values, axis)


def gene_weights(variances: Floats, n_genes: int, weighted: bool) -> Floats:
    """Weights, of mean 1, for the `n_genes` most variable genes, and 0 for the rest.

    No length of gene list suits every cohort, so the list and its first halves, quarters, eighths and
    sixteenths each get the same share of the weighted variance.
    """
    known = np.nan_to_num(variances)
    cutoff = np.partition(known, -n_genes)[-n_genes] if n_genes < len(known) else 0
    candidates = np.flatnonzero((known > 0) & (known >= cutoff))
    order = candidates[np.argsort(-known[candidates], kind="stable")[:n_genes]]
    weights = np.zeros(len(variances))
    for halving in range(HALVINGS + 1 if weighted else 1):
        top = order[: ceil(len(order) / 2**halving)]
        if len(top) >= (LEAST_GENES if halving else 1):
            weights[top] += 1 / variances[top].sum()
    return weights / weights[order].mean() if len(order) else weights


def unit_rows(values: Floats, weights: Floats, centre: bool = True) -> tuple[Floats, Floats]:
    """Coordinates whose inner products are weighted correlations (or cosines), and each row's amplitude.

    The amplitude is the weighted standard deviation that was divided out. A constant row has NaN coordinates.
    """
    shares = (weights / weights.sum()).astype(np.float32 if values.dtype == np.float32 else float)
    if centre:
        values = np.subtract(values, values[:, :1], dtype=shares.dtype)
        values -= (values @ shares)[:, None]
    values = np.multiply(values, np.sqrt(shares), out=values if centre else None)
    amplitudes = np.sqrt(np.einsum("ij,ij->i", values, values))
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.divide(values, amplitudes[:, None], out=values), amplitudes
