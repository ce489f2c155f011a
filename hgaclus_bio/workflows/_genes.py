"""`genes`: cluster genes by their profiles, with three methods."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from .. import datasets, io, metrics, pl, tl
from .._anndata.naming import Naming
from ..core.baselines.grid import Grid, shape_for
from ..core.subtypes.resampling import rand_index
from ..datasets._manifest import dataset_name
from ..tl._gene_sets import GeneSetIds, NoOverlapError
from ._cell_cycle import cell_cycle, mean_profiles
from ._gene_profiles import Profiles, is_yeast, prepare
from ._input import input_files, input_hashes, load, origin, symbol_column, title
from ._pathways import Collection, named_collections, own_collection
from ._result import FDR, Plot, Result

METHODS = {"hgaclus": "HGACLUS", "som": "SOM", "kmeans": "K-means"}
_USUAL_COUNTS = (2, 4, 6, 9, 12, 16, 20, 25, 30)
"""Numbers of clusters that make a nearly square map. The default is the largest with `_GENES_PER_CLUSTER`."""
_GENES_PER_CLUSTER = 10
_TABLES = "gene_clusters"


@dataclass(repr=False, eq=False)
class GeneClusters(Result):
    """What `genes` found. As in a `Study`, there are ``verdict``, ``tables``, ``figures`` and ``write``.

    Attributes
    ----------
    adata
        The standardised profiles, genes in rows, with the clusters in the columns "hgaclus", "som" and "kmeans".
    """

    NOTEBOOK = "genes"

    origin: str
    steps: list[str]
    n_measured: int
    collection: dict[str, Any] = field(default_factory=dict)
    """The gene sets' `title` and `n_sets`, and their `fault` if they were not tested."""

    @property
    def verdict(self) -> str:
        genes = self.adata
        return (
            f"{genes.n_obs:,} genes were sorted into {genes.obs['hgaclus'].nunique()} clusters by their profiles over "
            f"{genes.n_vars:,} conditions."
        )

    def save(self, folder: Path) -> None:
        super().save(folder)
        rows = self.adata.obs[list(METHODS)].assign(som_row=0, som_column=0)
        rows[["som_row", "som_column"]] = self.adata.obsm["X_som"].astype(int)
        io.write_csv(rows.rename_axis("gene"), folder / "genes.csv")
        io.write(self.adata, folder / self.data_file)

    def _tables(self) -> dict[str, pd.DataFrame | None]:
        uns = self.adata.uns
        sets = {key: uns[f"{key}_enrichment"] for key in METHODS if f"{key}_enrichment" in uns}
        enrichment = pd.concat(sets, names=["method"]).reset_index(0) if sets else None
        return {"scores": uns[_TABLES]["scores"], **uns[_TABLES], "enrichment": enrichment}

    def _plots(self) -> dict[str, Plot]:
        genes, plots = self.adata, {}
        for key, name in METHODS.items():
            caption = f"The clusters of {name}" + (", each at its place on the map" if key == "som" else "")
            caption += ": the mean standardised profile, with a band of one standard deviation."
            plots[key] = Plot(
                partial(pl.profiles, genes, key, x="minutes" if is_yeast(genes) else None), caption
            )
            if (found := genes.uns.get(f"{key}_enrichment")) is not None and (found["fdr"] < FDR).any():
                caption = (
                    f"The best gene sets of the clusters of {name}. A dot's area shows the number of shared "
                    "genes."
                )
                plots[f"enrichment-{key}"] = Plot(partial(pl.enrichment, genes, key, n_sets=5), caption)
        if "periodic" in genes.uns[_TABLES]:
            caption = (
                "Each numbered cluster's commonest known phase, over an area that is its share of the genes "
                "with a phase."
            )
            plots["phases"] = Plot(partial(pl.som_map, genes, "label"), caption)
        return plots


def genes(
    data: Any,
    n_clusters: int | None = None,
    *,
    shape: Sequence[int] | None = None,
    n_genes: int = 1000,
    schedule: Literal["genecluster", "encode"] = "genecluster",
    samples: Any = None,
    reading: dict[str, Any] | None = None,
    gene_sets: Any = None,
    gene_symbols: str | None = None,
    rng: int = 0,
) -> GeneClusters:
    """Cluster genes by their profiles with HGACLUS, a self-organizing map and k-means, as `hgaclus genes` does.

    Parameters
    ----------
    data, samples, reading, gene_symbols, rng
        As in `discover`. The samples are the conditions.
    n_clusters, shape
        The number of clusters, or the map's rows and columns; by default 6 x 5, or less for under 300 genes.
    n_genes
        Keep this many of the most variable genes.
    schedule
        As in `tl.som`.
    gene_sets
        A GMT file, a dictionary of sets, "hallmark", "go" or "none". By default the GO processes are tested.

    Returns
    -------
    A `GeneClusters`.
    """
    loaded = load(data, samples=samples, prepared=dataset_name(data) == "yeast", **(reading or {}))
    profiles, own_sets = prepare(loaded, n_genes), own_collection(gene_sets)
    adata, (rows, columns) = profiles.genes, map_shape(profiles.genes, shape, n_clusters)
    symbols = symbol_column(profiles.measured.obs, gene_symbols or ("orf" if is_yeast(adata) else None))
    sources = input_hashes(loaded), input_files(data, samples, gene_sets), origin(loaded)
    found = GeneClusters(
        adata, "genes", title(loaded), rng, *sources, profiles.steps, profiles.measured.n_obs
    )

    tl.hgaclus(adata, rows * columns, rng=rng)
    tl.som(adata, (rows, columns), schedule=schedule, rng=rng)
    tl.kmeans(adata, rows * columns, rng=rng)
    for key in METHODS:
        Naming.called("cluster", {}).store(adata, key)
    if is_yeast(adata):
        Naming.called("known phase", {}).store(adata, "label")
    if gene_sets is None and is_yeast(adata):
        own_sets = Collection("yeast", "GO slim processes", GeneSetIds(datasets.yeast_gene_sets()))
    collections = (
        [own_sets] if own_sets else named_collections("go" if gene_sets is None else gene_sets, [], symbols)
    )
    enrich = _test_gene_sets(found, profiles, collections[0], symbols) if collections else None
    adata.uns[_TABLES] = {
        "scores": score(adata),
        "agreement": _agreement(adata),
        "map": _map_correlations(adata),
    }
    if enrich and is_yeast(adata):
        adata.uns[_TABLES] |= cell_cycle(adata, enrich, rng)
    return found


def _test_gene_sets(
    found: GeneClusters, profiles: Profiles, collection: Collection, symbols: str | None
) -> Any:
    """Against every measured gene. Return the test, to apply to other clusters; or None if the sets do not match."""
    found.collection = collection.record()
    if collection.sets is None:
        return None
    try:
        background = collection.sets.match({"var": profiles.measured.obs}, symbols)[1]
        test = partial(tl.enrichment, gene_sets=collection.sets, gene_symbols=symbols, background=background)
        for key in METHODS:
            test(found.adata, key=key)
    except NoOverlapError as fault:
        found.collection = collection.record(fault)
        return None
    return test


def _agreement(genes: AnnData) -> pd.DataFrame:
    codes = {name: genes.obs[key].cat.codes.to_numpy() for key, name in METHODS.items()}
    rows = [(one, other, rand_index(codes[one], codes[other])) for one, other in combinations(codes, 2)]
    return pd.DataFrame(rows, columns=["one", "other", "ari"])


def map_shape(genes: AnnData, shape: Sequence[int] | None, n_clusters: int | None) -> tuple[int, int]:
    """The shape that was asked for, or else 6 x 5, or less for under 300 genes."""
    if shape is None:
        fitting = [k for k in _USUAL_COUNTS if k * _GENES_PER_CLUSTER <= genes.n_obs]
        shape = shape_for(n_clusters or max(fitting, default=2))
    if not 2 <= shape[0] * shape[1] < genes.n_obs:
        raise ValueError(
            f"{genes.n_obs:,} genes make 2 to {genes.n_obs - 1:,} clusters, not {shape[0] * shape[1]:,}."
        )
    return shape[0], shape[1]


def score(genes: AnnData) -> pd.DataFrame:
    """A row of scores for each method."""
    rows = {}
    for key, name in METHODS.items():
        within, between = metrics.homogeneity(genes, key), metrics.separation(genes, key)
        with warnings.catch_warnings(action="ignore"):  # The page says when the silhouette is an estimate.
            width = metrics.silhouette(genes, key)
        rows[key] = {
            "Method": name,
            "Clusters": genes.obs[key].nunique(),
            "VRC": metrics.vrc(genes, key),
            "Silhouette": width,
            "Homogeneity": within.mean,
            "Least": within.minimum,
            "Separation": between.mean,
            "Most": between.maximum,
        }
        if (found := genes.uns.get(f"{key}_enrichment")) is not None:
            rows[key]["Enriched clusters"] = found["cluster"][found["fdr"] < FDR].nunique()
    return pd.DataFrame(rows.values())


def _map_correlations(genes: AnnData) -> pd.DataFrame:
    """The mean correlation between the profiles of neighbouring clusters, and between those of the others."""
    result = genes.uns["som"]
    one, other = np.triu_indices(len(result["nodes"]), 1)
    touching = (
        Grid(tuple(result["params"]["shape"])).distances(result["nodes"][one], result["nodes"][other]) == 1
    )
    if touching.all() or not touching.any():
        return pd.DataFrame({"neighbours": [], "others": []})
    correlations = np.corrcoef(mean_profiles(genes))[one, other]
    return pd.DataFrame(
        {"neighbours": [correlations[touching].mean()], "others": [correlations[~touching].mean()]}
    )
