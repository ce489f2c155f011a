"""Steps that keep some genes. Like ``scanpy.pp.filter_genes``, they drop the others from the AnnData."""

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import NDArray
from scipy import sparse

from .._matrix import stored, with_genes
from ..core.prepare.genes import gene_moments
from ..core.runtime.arrays import Floats
from ..core.runtime.counts import check_count
from ..core.runtime.naming import some


def filter_variation(
    adata: AnnData,
    *,
    min_fold: float | None = None,
    min_range: float | None = None,
    layer: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Keep the genes with ``max / min >= min_fold`` and ``max - min >= min_range`` over the samples.

    Parameters
    ----------
    adata
        Samples in rows, genes in columns. Missing values are ignored.
    min_fold
        The least fold change. It needs positive values, so `clip` first.
    min_range
        The least absolute change.
    layer
        The layer to judge by in place of ``X``.
    copy
        Return a filtered copy and leave `adata` as it is.

    Returns
    -------
    The copy if ``copy=True``, else None. Drops the other genes.
    """
    if min_fold is None and min_range is None:
        raise ValueError("filter_variation needs min_fold, min_range or both.")
    matrix = stored(adata, layer)
    if sparse.issparse(matrix):
        low, high = matrix.nanmin(axis=0).toarray(), matrix.nanmax(axis=0).toarray()
    else:
        low, high = np.fmin.reduce(matrix, axis=0), np.fmax.reduce(matrix, axis=0)
    low, high = np.array(low, float).ravel(), np.array(high, float).ravel()
    keep = high - low >= (min_range or 0)
    if min_fold is not None:
        if (low <= 0).any():
            raise ValueError(
                f"min_fold={min_fold!r} needs positive values, and genes {some(adata.var_names[low <= 0])} "
                "have values of zero or less. Call hgaclus_bio.pp.clip(adata, low) first."
            )
        keep &= high / low >= min_fold
    if not keep.any():
        raise ValueError(
            f"No gene passes min_fold={min_fold!r} and min_range={min_range!r}. Are the values logarithms?"
        )
    adata = with_genes(adata, keep, copy)
    return adata if copy else None


def select_most_variable(
    adata: AnnData, n_genes: int, *, layer: str | None = None, copy: bool = False
) -> AnnData | None:
    """Keep the `n_genes` genes of highest variance. For counts, use ``scanpy.pp.highly_variable_genes``.

    Parameters
    ----------
    adata
        Samples in rows, genes in columns. Missing values are ignored.
    n_genes
        How many to keep; all stay if there are fewer. Of tied genes the first is kept.
    layer, copy
        As in `filter_variation`.

    Returns
    -------
    The copy if ``copy=True``, else None. Drops the other genes and writes ``var["variance"]`` (ddof 1).
    """
    check_count("n_genes", n_genes)
    _, variance = gene_moments(stored(adata, layer))
    keep = np.zeros(adata.n_vars, bool)
    keep[np.argsort(-variance, kind="stable")[:n_genes]] = True
    adata = with_genes(adata, keep, copy)
    adata.var["variance"] = variance[keep]
    return adata if copy else None


def select_signal_to_noise(
    adata: AnnData, groupby: str, n_genes: int, *, layer: str | None = None, copy: bool = False
) -> AnnData | None:
    """Keep the genes that best mark each class, by ``(mean - mean of the rest) / (sd + sd of the rest)``.

    The classes take turns to pick their best remaining gene. Clusters found on these genes agree with the
    classes even in pure noise, so that agreement is no evidence.

    Parameters
    ----------
    adata
        Samples in rows, genes in columns. Missing values are ignored.
    groupby
        The column of ``obs`` with the classes. Samples without a class take no part.
    n_genes
        How many to keep in all; all stay if there are fewer.
    layer, copy
        As in `filter_variation`.

    Returns
    -------
    The copy if ``copy=True``, else None. Drops the other genes and writes

    ``var["marker_of"]``
        The class that picked the gene.
    ``var["signal_to_noise"]``
        The gene's score for that class.
    ``uns["genes_chosen_by"]``
        `groupby`, so that reports can say that agreement with it is circular.
    """
    check_count("n_genes", n_genes)
    if groupby not in adata.obs:
        raise KeyError(f"groupby={groupby!r} is not in adata.obs, which has {list(adata.obs)}.")
    codes, classes = pd.factorize(adata.obs[groupby], sort=True)
    sizes = np.bincount(codes[codes >= 0])
    if len(classes) < 2 or sizes.min() < 2:
        counts = dict(zip(map(str, classes), sizes.tolist(), strict=True))
        raise ValueError(
            f"groupby={groupby!r} needs at least 2 classes, each of at least 2 samples, and has {counts}."
        )

    scores = _signal_to_noise(stored(adata, layer), codes, len(classes))
    picked_by = _pick_in_turns(scores, min(n_genes, adata.n_vars))
    keep = picked_by >= 0
    adata = with_genes(adata, keep, copy)
    adata.var["marker_of"] = pd.Categorical.from_codes(picked_by[keep], list(map(str, classes)))
    adata.var["signal_to_noise"] = scores[picked_by[keep], keep]
    adata.uns["genes_chosen_by"] = groupby
    return adata if copy else None


def _signal_to_noise(matrix: Any, codes: NDArray[np.intp], n_classes: int) -> Floats:
    """Classes x genes: each class against the rest. Samples with the code -1 are in neither."""
    scores = np.empty((n_classes, matrix.shape[1]))
    for code in range(n_classes):
        mean, variance = gene_moments(matrix[codes == code])
        rest_mean, rest_variance = gene_moments(matrix[(codes != code) & (codes >= 0)])
        with np.errstate(invalid="ignore", divide="ignore"):
            scores[code] = (mean - rest_mean) / (np.sqrt(variance) + np.sqrt(rest_variance))
    return scores


def _pick_in_turns(scores: Floats, n_genes: int) -> NDArray[np.intp]:
    """Let the classes take turns to pick their best remaining gene. Return each gene's class, or -1."""
    picked_by = np.full(scores.shape[1], -1)
    # Iterators, so that a class resumes where its last turn ended.
    rankings = [iter(ranking) for ranking in np.argsort(-scores, axis=1, kind="stable")]
    for turn in range(n_genes):
        code = turn % len(rankings)
        gene = next(gene for gene in rankings[code] if picked_by[gene] < 0)
        picked_by[gene] = code
    return picked_by
