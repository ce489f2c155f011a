"""Over-representation of gene sets in each cluster."""

from collections.abc import Iterable
from itertools import chain

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import stats

from .._anndata.selection import require_anndata
from ._columns import clusters
from ._gene_sets import GeneSetIds, GeneSets, NoOverlapError
from ._markers import rank_markers

MARKER_FDR = 0.05
REPEATED_SHARE = 0.75
"""A set says nothing new if a better one has this share of the genes that it shares with the cluster."""


def enrichment(
    adata: AnnData,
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
    groups, sets = (
        clusters(adata, key),
        gene_sets if isinstance(gene_sets, GeneSetIds) else GeneSetIds(gene_sets),
    )
    axis, ids = sets.match({"var": adata.var, "obs": adata.obs}, gene_symbols)
    if axis == "obs":
        lists = pd.DataFrame({"cluster": groups, "id": ids})
    else:
        found = (rank_markers(adata, key) if markers is None else markers).query(f"fdr < {MARKER_FDR}")
        lists = pd.DataFrame({"cluster": found["cluster"].astype(groups.dtype), "id": ids[found["position"]]})
    measured = chain(ids, () if background is None else sets.spelled(list(background)))
    universe = pd.Index(sorted(set(measured) - {""}))
    table = _test(lists[lists["id"] != ""].dropna().drop_duplicates(), sets, universe, min_size)
    adata.uns[f"{key}_enrichment"] = table
    return table


def best_sets(table: pd.DataFrame, count: int) -> pd.DataFrame:
    """Each cluster's first rows, without sets that repeat an earlier one, as nested GO terms do."""
    shown: dict[str, list[set[str]]] = {}
    rows = []
    for row, (cluster, text) in enumerate(zip(table["cluster"], table["genes"], strict=True)):
        genes, better = set(text.split()), shown.setdefault(cluster, [])
        if len(better) < count and all(len(genes & other) < REPEATED_SHARE * len(genes) for other in better):
            better.append(genes)
            rows.append(row)
    return table.iloc[rows]


def _test(lists: pd.DataFrame, sets: GeneSetIds, universe: pd.Index, min_size: int) -> pd.DataFrame:
    set_sizes = sets.members @ sets.genes.isin(universe).astype(int)
    if not (is_tested := set_sizes >= min_size).any():
        raise NoOverlapError(f"No gene set has {min_size} or more of the measured genes.")
    rows = []
    for cluster, ids in lists.groupby("cluster", observed=True)["id"]:
        genes = np.array(sorted(set(ids).intersection(sets.genes)), object)
        shared = sets.members[:, sets.genes.get_indexer(genes)].sorted_indices()
        for at in np.flatnonzero(is_tested & (np.diff(shared.indptr) > 0)):
            own = genes[shared.indices[shared.indptr[at] : shared.indptr[at + 1]]]
            rows.append((cluster, sets.names[at], len(own), len(ids), set_sizes[at], " ".join(own)))
    columns = {
        "cluster": object,
        "gene_set": object,
        "overlap": int,
        "n_genes": int,
        "set_size": int,
        "genes": object,
    }
    table = pd.DataFrame(rows, columns=list(columns)).astype(columns)
    table["n_background"] = len(universe)
    table["fold"] = table["overlap"] * len(universe) / (table["n_genes"] * table["set_size"])
    counts, repeats = np.unique(
        table[["overlap", "set_size", "n_genes"]].to_numpy(int), axis=0, return_inverse=True
    )
    table["p_value"] = stats.hypergeom.sf(counts[:, 0] - 1, len(universe), counts[:, 1], counts[:, 2])[
        repeats.ravel()
    ]
    # The pairs that share no gene have p = 1, and count as tests.
    n_tests = lists["cluster"].nunique() * is_tested.sum()
    corrected = stats.false_discovery_control(table["p_value"].clip(upper=1)) * n_tests / max(1, len(table))
    table["fdr"] = np.minimum(corrected, 1)
    table["genes"] = table.pop("genes")
    return table.sort_values("p_value", kind="stable", ignore_index=True)
