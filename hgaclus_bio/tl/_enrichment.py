"""Over-representation of gene sets in each cluster."""

from collections.abc import Iterable
from itertools import chain

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import stats

from .._anndata.selection import require_anndata
from ._columns import clusters
from ._gene_sets import GeneSetIds, GeneSets
from ._markers import rank_markers

MARKER_FDR = 0.05


def enrichment(
    adata: AnnData,
    gene_sets: GeneSets,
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
    groups, sets = clusters(adata, key), GeneSetIds(gene_sets)
    axis, ids = sets.match({"var": adata.var, "obs": adata.obs}, gene_symbols)
    if axis == "obs":
        lists = pd.DataFrame({"cluster": groups, "id": ids})
    else:
        found = (rank_markers(adata, key) if markers is None else markers).query(f"fdr < {MARKER_FDR}")
        lists = pd.DataFrame({"cluster": found["cluster"].astype(groups.dtype), "id": ids[found["position"]]})
    measured = chain(ids, () if background is None else sets.spelled(list(background)))
    universe = pd.Index(sorted(set(measured) - {""}))
    table = _test(lists[lists["id"] != ""].dropna().drop_duplicates(), sets.members, universe, min_size)
    adata.uns[f"{key}_enrichment"] = table
    return table


def _test(lists: pd.DataFrame, sets: dict[str, set[str]], universe: pd.Index, min_size: int) -> pd.DataFrame:
    members = pd.Series({name: list(genes) for name, genes in sets.items()}).explode()
    members = members[members.isin(universe)].rename_axis("gene_set").reset_index(name="id")
    set_sizes = members["gene_set"].value_counts().loc[lambda sizes: sizes >= min_size]
    if set_sizes.empty:
        raise ValueError(f"No gene set has min_size={min_size} or more of the measured genes.")
    shared = lists.merge(members[members["gene_set"].isin(set_sizes.index)], on="id").sort_values("id")
    table = shared.groupby(["cluster", "gene_set"], observed=True)["id"].agg(overlap="size", genes=" ".join)
    table = table.reset_index().astype({"cluster": object, "genes": object})
    table["n_genes"] = table["cluster"].map(lists["cluster"].value_counts()).astype(int)
    table["set_size"] = table["gene_set"].map(set_sizes).astype(int)
    table["n_background"] = len(universe)
    table["fold"] = table["overlap"] * len(universe) / (table["n_genes"] * table["set_size"])
    counts, repeats = np.unique(
        table[["overlap", "set_size", "n_genes"]].to_numpy(int), axis=0, return_inverse=True
    )
    table["p_value"] = stats.hypergeom.sf(counts[:, 0] - 1, len(universe), counts[:, 1], counts[:, 2])[
        repeats.ravel()
    ]
    # The pairs that share no gene have p = 1, and count as tests.
    n_tests = lists["cluster"].nunique() * len(set_sizes)
    corrected = stats.false_discovery_control(table["p_value"].clip(upper=1)) * n_tests / max(1, len(table))
    table["fdr"] = np.minimum(corrected, 1)
    table["genes"] = table.pop("genes")
    return table.sort_values("p_value", kind="stable", ignore_index=True)
