"""Over-representation of gene sets in each cluster."""

from collections.abc import Iterable
from itertools import chain

import numpy as np
import pandas as pd

from .._anndata.layers import Data
from .._anndata.selection import require_anndata
from ..core.stats.p_values import benjamini_hochberg
from ._columns import clusters, typed_table
from ._gene_sets import GeneSetIds, GeneSets, NoOverlapError
from ._markers import rank_markers

MARKER_FDR = 0.05
REPEATED_SHARE = 0.75
"""A set says nothing new if a better one has this share of the genes that it shares with the cluster."""
_OVERLAP_COLUMNS = {
    "cluster": object,
    "gene_set": object,
    "overlap": int,
    "n_genes": int,
    "set_size": int,
    "genes": object,
}


def enrichment(
    adata: Data,
    gene_sets: GeneSets | GeneSetIds,
    *,
    key: str = "subtype",
    gene_symbols: str | None = None,
    background: Iterable[str] | None = None,
    markers: pd.DataFrame | None = None,
    min_size: int = 3,
) -> pd.DataFrame:
    """Test each cluster's genes for over-representation of gene sets, by the hypergeometric test.

    Where samples were clustered, a cluster's genes are its `tl.markers` with an FDR below 0.05. Where genes were
    clustered, so that the sets name the observations, they are its members. With N background genes, K of them
    in the set, and x of the cluster's n in it, the p-value is R's ``phyper(x - 1, K, N - K, n, lower.tail = FALSE)``.

    IDs are matched without regard to case, and a repeated ID counts once. An ID that joins several names, as
    "TP53|7157" and "HBA1 /// HBA2" do, stands for the first of them that is in a set. Human and mouse Ensembl and
    Entrez IDs, in the data or in the sets, are turned into symbols.

    Parameters
    ----------
    adata
        A clustering of samples or of genes.
    gene_sets
        A GMT file, or a mapping from each set's name to its genes. If under a tenth of the measured genes are
        in a set, and under a tenth of the sets' genes are measured, the IDs are of different kinds: an error.
    key
        The column of ``obs`` that holds the clusters.
    gene_symbols
        A column of gene annotations to match. By default it is the names, or the column of IDs that matches best.
    background
        All the measured genes, if `adata` holds only those that passed a filter.
    markers
        What `tl.markers` returned for `adata`, to choose their number or layer. By default they are found anew.
    min_size
        Sets with fewer background genes are not tested.

    Returns
    -------
    A table of each cluster and set that share a gene, smallest p-value first, also stored in
    ``uns[key + "_enrichment"]``: ``cluster``, ``gene_set``, ``overlap`` (x), ``n_genes`` (n), ``set_size`` (K),
    ``n_background`` (N), ``fold`` enrichment, ``p_value``, ``fdr`` (Benjamini-Hochberg over every cluster and
    tested set) and the shared ``genes``.
    """
    require_anndata(adata)
    groups = clusters(adata, key)
    sets = gene_sets if isinstance(gene_sets, GeneSetIds) else GeneSetIds(gene_sets)
    axis, ids = sets.match({"var": adata.var, "obs": adata.obs}, gene_symbols)
    if axis == "obs":  # Genes were clustered.
        gene_lists = pd.DataFrame({"cluster": groups, "id": ids})
    else:
        markers = rank_markers(adata, key) if markers is None else markers
        significant = markers[markers["fdr"] < MARKER_FDR]
        gene_lists = pd.DataFrame(
            {"cluster": significant["cluster"].astype(groups.dtype), "id": ids[significant["position"]]}
        )
    gene_lists = gene_lists[gene_lists["id"] != ""].dropna().drop_duplicates()
    measured = chain(ids, () if background is None else sets.spelled(list(background)))
    universe = pd.Index(sorted(set(measured) - {""}))
    table = _hypergeometric_tests(gene_lists, sets, universe, min_size)
    adata.uns[f"{key}_enrichment"] = table
    return table


def best_sets(table: pd.DataFrame, count: int) -> pd.DataFrame:
    """Each cluster's first `count` rows, without sets that repeat an earlier one, as nested GO terms do."""
    kept_by_cluster: dict[str, list[set[str]]] = {}
    rows = []
    for row, (cluster, text) in enumerate(zip(table["cluster"], table["genes"], strict=True)):
        genes, kept = set(text.split()), kept_by_cluster.setdefault(cluster, [])
        if len(kept) < count and all(len(genes & better) < REPEATED_SHARE * len(genes) for better in kept):
            kept.append(genes)
            rows.append(row)
    return table.iloc[rows]


def _hypergeometric_tests(
    gene_lists: pd.DataFrame, sets: GeneSetIds, universe: pd.Index, min_size: int
) -> pd.DataFrame:
    """The table of `enrichment`. `gene_lists` has a row for each `cluster` and gene `id`."""
    from scipy.stats import hypergeom

    set_sizes = sets.members @ sets.genes.isin(universe).astype(int)
    is_tested = set_sizes >= min_size
    if not is_tested.any():
        raise NoOverlapError(f"No gene set has {min_size} or more of the measured genes.")
    rows = [
        (cluster, sets.names[number], len(shared), len(ids), set_sizes[number], " ".join(shared))
        for cluster, ids in gene_lists.groupby("cluster", observed=True)["id"]
        for number, shared in sets.overlaps(ids, is_tested)
    ]
    table = typed_table(rows, _OVERLAP_COLUMNS)
    table["n_background"] = len(universe)
    table["fold"] = table["overlap"] * len(universe) / (table["n_genes"] * table["set_size"])

    # Many rows have the same counts, and each such p-value is computed once.
    counts = table[["overlap", "set_size", "n_genes"]].to_numpy(int)
    distinct_counts, inverse = np.unique(counts, axis=0, return_inverse=True)
    overlap, set_size, n_genes = distinct_counts.T
    table["p_value"] = hypergeom.sf(overlap - 1, len(universe), set_size, n_genes)[inverse.ravel()]
    # A cluster and a set that share no gene have no row, but count as a test with p = 1.
    n_tests = gene_lists["cluster"].nunique() * is_tested.sum()
    table["fdr"] = np.minimum(benjamini_hochberg(table["p_value"]) * n_tests / max(1, len(table)), 1)
    table["genes"] = table.pop("genes")  # Last, since it is long.
    return table.sort_values("p_value", kind="stable", ignore_index=True)
