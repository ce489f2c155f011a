"""Over-representation of gene sets in each cluster."""

import os
import re
from collections.abc import Iterable, Mapping
from itertools import chain

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import stats

from .. import io
from ._columns import clusters
from ._markers import rank_markers

GeneSets = Mapping[str, Iterable[str]] | str | os.PathLike[str]

MARKER_FDR = 0.05
_LEAST_OVERLAP = 0.1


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
    "TP53|7157" and "HBA1 /// HBA2" do, stands for the first of them that is in a set.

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
        A column of gene annotations to match, instead of the names.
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
    groups, sets = clusters(adata, key), read_sets(gene_sets)
    known = set(chain.from_iterable(sets.values()))
    axis, ids = match_ids({"var": adata.var, "obs": adata.obs}, gene_symbols, known)
    if axis == "obs":
        lists = pd.DataFrame({"cluster": groups, "id": ids})
    else:
        found = (rank_markers(adata, key) if markers is None else markers).query(f"fdr < {MARKER_FDR}")
        lists = pd.DataFrame({"cluster": found["cluster"].astype(groups.dtype), "id": ids[found["position"]]})
    measured = chain(ids, () if background is None else _standard(background, known))
    universe = pd.Index(sorted(set(measured) - {""}))
    table = _test(lists[lists["id"] != ""].dropna().drop_duplicates(), sets, universe, min_size)
    adata.uns[f"{key}_enrichment"] = table
    return table


def read_sets(gene_sets: GeneSets) -> dict[str, set[str]]:
    """Each set's IDs, in upper case."""
    sets = gene_sets if isinstance(gene_sets, Mapping) else io.read_gmt(gene_sets)
    if text := [name for name, genes in sets.items() if isinstance(genes, str)]:
        raise ValueError(
            f"gene_sets must map each name to a list of genes, but {text[0]!r} maps to one string."
        )
    return {str(name): {str(gene).strip().upper() for gene in genes} - {""} for name, genes in sets.items()}


def match_ids(
    axes: dict[str, pd.DataFrame], gene_symbols: str | None, known: set[str]
) -> tuple[str, np.ndarray]:
    """Return the axis whose names are the sets' genes, and those names in the sets' spelling."""
    given = {
        axis: table.index if gene_symbols is None else table[gene_symbols]
        for axis, table in axes.items()
        if gene_symbols is None or gene_symbols in table
    }
    if not given:
        columns = [name for table in axes.values() for name in table.columns]
        raise ValueError(
            f"gene_symbols={gene_symbols!r} is not among the annotations, which are {columns[:30]}."
        )
    # The numbers that AnnData gives to unnamed rows are not Entrez IDs.
    named = {axis: ids for axis, ids in given.items() if any(name != str(i) for i, name in enumerate(ids))}
    matched = {axis: _standard(ids, known) for axis, ids in (named or given).items()}
    axis = max(matched, key=lambda axis: len(known.intersection(matched[axis])))
    measured = set(matched[axis]) - {""}
    if (shared := len(known & measured)) < max(1, _LEAST_OVERLAP * min(len(known), len(measured))):
        examples = " or ".join(
            str([str(name) for name in ids.dropna().unique()[:3]]) for ids in given.values()
        )
        raise ValueError(
            f"The gene sets and the data share only {shared:,} IDs. The sets have {len(known):,}, such as "
            f"{sorted(known)[:: max(1, len(known) // 3)][:3]}, and the data has {examples}. Use sets with the same "
            "kind of ID, or name a column of gene annotations with gene_symbols (--gene-symbols)."
        )
    return axis, matched[axis]


def _standard(ids: Iterable[object], known: set[str]) -> np.ndarray:
    """IDs as the sets spell them; a missing ID is empty."""

    def standard(value: object) -> str:
        text = (
            ""
            if pd.isna(value)
            else f"{value:.15g}"
            if isinstance(value, float)
            else str(value).strip().upper()
        )
        return (
            text
            if text in known
            else next((part for part in re.split(r"\s*[/|]+\s*", text) if part in known), text)
        )

    return np.array([standard(value) for value in ids], dtype=object)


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
