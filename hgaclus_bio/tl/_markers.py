"""The genes that set each cluster apart."""

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from .._anndata.layers import Data, is_layered
from .._gene_ids import shown_names
from .._matrix import dense_copy
from ..core.runtime.counts import check_count
from ..core.runtime.threads import thread_count
from ..core.stats.p_values import benjamini_hochberg, normal_p_value
from ..core.stats.ranks import RankSumTest
from ._columns import clusters, typed_table
from ._layers import layer_cohort
from ._prepared import log_expression

N_MARKERS = 200
_COLUMNS = {
    "cluster": object,
    "gene": object,
    "symbol": object,
    "position": int,
    "auc": float,
    "difference": float,
    "p_value": float,
    "fdr": float,
}


def markers(
    adata: Data, key: str = "subtype", *, n_genes: int = N_MARKERS, layer: str | None = None
) -> pd.DataFrame:
    """Rank the genes that are higher in each cluster than in the rest, by Wilcoxon's test, corrected for ties.

    **The p-values are descriptive.** The clusters were made from the same values, so genes differ between them
    even in pure noise. A missing value counts as its gene's median. A cluster of one sample has no markers.

    Parameters
    ----------
    adata
        Samples in rows, with all the measured genes. Counts and linear intensities are first normalised and logged,
        as `tl.subtypes` does.
    key
        The column of ``obs`` that holds the clusters.
    n_genes
        How many genes to keep for each cluster, at most.
    layer
        A layer to use. The default is the one that `tl.subtypes` read, or else ``X``. For a MuData object, one of its
        layers; by default all, and the table names the ``layer`` of each marker.

    Returns
    -------
    A table, best first within each cluster and among equals by the larger difference, also stored in ``uns[key +
    "_markers"]``: ``cluster``, ``gene``, its
    ``symbol`` (or its name again, if none is known), its ``position`` in ``var``, ``auc`` (the chance that a member
    is higher than another sample), the ``difference`` of the means, ``p_value`` and ``fdr``.
    """
    if is_layered(adata):
        names = list(adata.mod) if layer is None else [layer]
        tables = [
            rank_markers(layer_cohort(adata, key, name), key, n_genes).assign(layer=name) for name in names
        ]
        table = pd.concat(tables, ignore_index=True)
    else:
        table = rank_markers(adata, key, n_genes, layer)
    adata.uns[f"{key}_markers"] = table
    return table


def rank_markers(
    adata: AnnData, key: str, n_genes: int = N_MARKERS, layer: str | None = None
) -> pd.DataFrame:
    """The table of `markers` for one layer, without storing it."""
    check_count("n_genes", n_genes)
    groups, values = clusters(adata, key), log_expression(adata, key, layer)
    is_labelled = groups.notna().to_numpy()
    if not is_labelled.all():
        groups, values = groups[is_labelled], values[is_labelled]
    return MarkerTests(values, adata.var).rank(groups, n_genes)


class MarkerTests:
    """Log values that are ready for ranking the markers of any grouping of their samples."""

    def __init__(self, values: np.ndarray, var: pd.DataFrame, gene_symbols: str | None = None) -> None:
        self.is_measured = (
            np.ones(len(var), bool) if sparse.issparse(values) else ~np.isnan(values).all(axis=0)
        )
        self._values = _median_imputed(values)
        self._test = RankSumTest(self._values, thread_count(None))
        self._genes = var.index
        self._symbols = shown_names(var, gene_symbols)

    def rank(self, groups: pd.Series, n_genes: int = N_MARKERS) -> pd.DataFrame:
        """The table of `markers`. Samples without a group take no part."""
        codes = groups.cat.codes.to_numpy()
        sizes = np.bincount(codes[codes >= 0], minlength=len(groups.cat.categories))
        testable = np.flatnonzero((sizes > 1) & (sizes < sizes.sum()))
        if not len(testable):
            return typed_table([], _COLUMNS)

        tests = self._test.of(codes, len(sizes))
        tables = []
        for code in testable:
            z = tests.z[code]
            p_values = normal_p_value(z)
            differences = _mean_differences(self._values, codes == code, (codes != code) & (codes >= 0))
            # Many genes can separate a cluster perfectly. Their scores are equal but for rounding.
            best_first = np.lexsort((-differences, -z.round(9)))
            genes = best_first[: min(n_genes, np.count_nonzero(z > 0))]
            table = {
                "cluster": groups.cat.categories[code],
                "gene": self._genes[genes],
                "symbol": self._symbols[genes],
                "position": genes,
                "auc": tests.auc[code, genes],
                "difference": differences[genes],
                "p_value": p_values[genes],
                "fdr": benjamini_hochberg(p_values)[genes],
            }
            tables.append(pd.DataFrame(table))
        return pd.concat(tables, ignore_index=True).astype(_COLUMNS)


def _mean_differences(values: np.ndarray, inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
    """Each gene's mean in the samples `inside` minus that in those `outside`, without copying the matrix."""
    contrast = inside / inside.sum() - outside / outside.sum()
    return contrast.astype(np.result_type(values.dtype, np.float32)) @ values


def _median_imputed(values: np.ndarray) -> np.ndarray:
    """With each gene's median where a value is missing, or 0 if it has none. A complete sparse matrix stays sparse."""
    if sparse.issparse(values):
        rows = sparse.csr_matrix(values)
        if not np.isnan(rows.data).any():
            return rows
        values = dense_copy(rows)
    values = np.asarray(values)
    is_missing = np.isnan(values)
    if not is_missing.any():
        return values
    medians = np.ma.median(np.ma.array(values, mask=is_missing), axis=0).filled(0)
    return np.where(is_missing, medians, values)
