"""The passages of the gene-cluster report. Every statement is computed from the results."""

import warnings
from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from anndata import AnnData
from sklearn.metrics import adjusted_rand_score

from .. import datasets, io, metrics, pl, tl
from ..core.baselines.grid import Grid, shape_for
from ..core.geometry.scores import SILHOUETTE_ROWS
from ..tl._gene_sets import GeneSetIds
from ..workflows._input import id_column
from . import _passages
from ._blocks import Escaped, figure, listing, say, table
from ._gene_profiles import Profiles, is_yeast, prepare
from ._passages import FDR
from ._provenance import output

__all__ = ["prepare"]

METHODS = {"hgaclus": "HGACLUS", "som": "SOM", "kmeans": "K-means"}
_GENES_A_CLUSTER, _PHASE_RUNS, _PERIODIC = 10, 20, 0.5


def map_shape(genes: AnnData, shape: Sequence[int] | None, n_clusters: int | None) -> tuple[int, int]:
    """The shape that was asked for, or else 6 x 5, or less for under 300 genes."""
    if shape is None:
        fitting = [k for k in (2, 4, 6, 9, 12, 16, 20, 25, 30) if k * _GENES_A_CLUSTER <= genes.n_obs]
        shape = shape_for(n_clusters or max(fitting, default=2))
    if not 2 <= shape[0] * shape[1] < genes.n_obs:
        raise ValueError(
            f"{genes.n_obs:,} genes make 2 to {genes.n_obs - 1:,} clusters, not {shape[0] * shape[1]:,}."
        )
    return shape[0], shape[1]


def enrichment_options(profiles: Profiles, gene_sets: str | None, gene_symbols: str | None) -> dict | None:
    """The arguments of `tl.enrichment`, with every measured gene as background; None without gene sets."""
    yeast, measured = is_yeast(profiles.genes), profiles.measured.obs
    if gene_sets is None and not yeast:
        return None
    sets = datasets.yeast_gene_sets() if gene_sets is None else io.read_gmt(gene_sets)
    column = id_column(measured, sets, gene_symbols or ("orf" if yeast else None))
    background = GeneSetIds(sets).match({"var": measured}, column)[1]
    return {"gene_sets": sets, "gene_symbols": column, "background": background}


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
    return pd.DataFrame.from_dict(rows, orient="index")


def finding(name: str, genes: AnnData, scores: pd.DataFrame) -> None:
    """The title, and what the report shows."""
    ranked, (near, far) = scores.sort_values("VRC", ascending=False, kind="stable"), _map_correlations(genes)
    text = "# Gene clusters: {name}\n\n> **{n:,} genes were sorted into {k} clusters by their profiles over {d:,}"
    text += " conditions.** By the variance ratio criterion, the tightest clusters are those of {ranking}."
    if scores["Clusters"].nunique() > 1:
        text += " The map left nodes empty, and a score for its fewer clusters is not strictly comparable."
    if np.isfinite(far):
        text += " On the map, the profiles of neighbouring clusters correlate at {near:.2f} on average, and those of"
        text += " other pairs at {far:.2f}."
    sets = genes.uns.get("hgaclus_enrichment", pd.DataFrame({"fdr": [], "gene_set": []})).query(
        f"fdr < {FDR}"
    )
    if len(sets):
        text += " Gene sets are enriched in {enriched} of HGACLUS's clusters, most strongly {sets}."
    elif "hgaclus_enrichment" in genes.uns:
        text += " No gene set is enriched in HGACLUS's clusters."
    say(
        text + " The number of clusters is a setting, and no evidence of that many separate groups.",
        name=name,
        n=genes.n_obs,
        d=genes.n_vars,
        k=scores.loc["hgaclus", "Clusters"],
        ranking=", then ".join(f"{row.Method} ({row.VRC:.1f})" for row in ranked.itertuples()),
        near=near,
        far=far,
        enriched=scores.loc["hgaclus"].get("Enriched clusters"),
        sets=listing(f'"{name}"' for name in sets["gene_set"].unique()[:3]),
    )


def describe(loaded: AnnData, profiles: Profiles) -> None:
    _passages.origin(loaded)
    _passages.numbered(profiles.steps)
    say("That leaves {n:,} of {all:,} genes.", n=profiles.genes.n_obs, all=profiles.measured.n_obs)


def comparison(genes: AnnData, scores: pd.DataFrame) -> None:
    table(
        scores,
        formats=dict.fromkeys(["Silhouette", "Homogeneity", "Least", "Separation", "Most"], ".3f")
        | {"VRC": ".2f"},
    )
    codes = {name: genes.obs[key].cat.codes for key, name in METHODS.items()}
    pairs = (
        f"{adjusted_rand_score(codes[a], codes[b]):.2f} between {a} and {b}"
        for a, b in combinations(codes, 2)
    )
    say(
        "The adjusted Rand index, which is 1 for the same clusters and about 0 for unrelated ones, is {pairs}."
        "{sampled}",
        pairs=listing(pairs),
        sampled=Escaped(" The silhouettes are estimated on a sample." * (genes.n_obs > SILHOUETTE_ROWS)),
    )


def draw_profiles(genes: AnnData, key: str, caption: str) -> None:
    figure(pl.profiles(genes, key, x="minutes" if is_yeast(genes) else None, show=False), caption)


def the_map(genes: AnnData) -> None:
    result = genes.uns["som"]
    empty = len(result["codebook"]) - len(result["nodes"])
    say(
        "The map has {shape} nodes, trained for {steps:,} steps with {schedule}'s schedule. A gene lies {error:.2f}"
        " from its node on average (the quantisation error), and for {folds:.1%} of the genes the two nearest nodes"
        " do not touch (the topographic error).{empty}",
        schedule=result["params"]["schedule"].upper(),
        empty=Escaped(f" Nodes that got no gene, here {empty}, are left blank." * bool(empty)),
        shape=" x ".join(map(str, result["params"]["shape"])),
        steps=result["params"]["n_steps"],
        error=result["quantization_error"],
        folds=result["topographic_error"],
    )


def cell_cycle(genes: AnnData, options: dict | None, seed: int) -> None:
    """For the yeast data: which clusters are periodic, and how well each method finds the known phases."""
    if options is None or not is_yeast(genes):
        return
    period = datasets.manifest("yeast").settings["cycle_minutes"]
    angles, means = 2 * np.pi * genes.var["minutes"].to_numpy() / period, _means(genes)
    wave = np.c_[np.cos(angles), np.sin(angles), np.ones(len(angles))]
    shares = 1 - np.linalg.lstsq(wave, means.T)[1] / (len(angles) * means.var(axis=1, ddof=0))
    periodic = shares.index[shares > _PERIODIC]
    say(
        "## The cell cycle\n\nA sine wave of {period} minutes explains over half of the mean profile of {count} of the"
        " map's {k} clusters ({names}), which hold {n} genes. The map was not told the phases of the {known} of its"
        " genes that have one.",
        period=period,
        count=len(periodic),
        k=len(means),
        names=listing(periodic),
        n=genes.obs["som"].isin(periodic).sum(),
        known=genes.obs["label"].count(),
    )
    caption = "Each numbered cluster's commonest known phase, over an area that is its share of the genes with a phase."
    figure(pl.som_map(genes, "label", show=False), caption)
    pooled = AnnData(obs=genes.obs[genes.obs["som"].isin(periodic)].assign(pool="periodic"))
    if len(periodic) and len(found := tl.enrichment(pooled, key="pool", **options).query(f"fdr < {FDR}")):
        say("Taken together, the periodic clusters are enriched for these gene sets:")
        _passages.enriched(found, "Clusters", len(found), ["periodic"])
    labelled, names = datasets.yeast(labelled=True), {"kmeans_restarts": "K-means", **METHODS}
    runs = tl.compare(
        labelled, 5, methods=["hgaclus", "som", "kmeans_restarts"], n_runs=_PHASE_RUNS, rng=seed
    )
    say(
        "The {n} genes of known phase were also clustered on their own, into five clusters (a 5 x 1 map), {runs} times"
        " by each method. The adjusted Rand index (ARI) gives the agreement with the five phases. Cho et al. assigned"
        " those from the peaks of these same profiles, and they cut a continuous cycle, so 1 is not to be expected.",
        n=labelled.n_obs,
        runs=_PHASE_RUNS,
    )
    summary = runs.groupby(runs["method"].map(names).rename("Method"), sort=False).agg(
        **{
            "Mean ARI": ("ari", "mean"),
            "Least": ("ari", "min"),
            "Most": ("ari", "max"),
            "Mean VRC": ("vrc", "mean"),
        }
    )
    table(summary.reset_index(), formats=dict.fromkeys(summary, ".3f") | {"Mean VRC": ".2f"})


def gene_sets(genes: AnnData, options: dict | None) -> None:
    if options is None:
        return
    say(
        "## Gene sets\n\nEach cluster is tested against {n:,} gene sets by the hypergeometric test, with all measured"
        " genes as the background, and the false discovery rate (FDR) is controlled for each method. The tables give"
        " each cluster's three best sets with an FDR below {fdr}.",
        n=len(options["gene_sets"]),
        fdr=FDR,
    )
    for key, name in METHODS.items():
        found = genes.uns[f"{key}_enrichment"]
        say("### {name}", name=name)
        if (found["fdr"] < FDR).any():
            figure(
                pl.enrichment(genes, key, n_sets=5, show=False),
                f"The five best gene sets of each cluster of {name}.",
            )
            _passages.enriched(found, "Cluster", 3, genes.obs[key].cat.categories)
        else:
            say("No gene set is enriched.")


def save(genes: AnnData) -> None:
    """Write ``genes.csv``, ``genes.h5ad`` and the table of gene sets."""
    rows = genes.obs[list(METHODS)].assign(som_row=0, som_column=0)
    rows[["som_row", "som_column"]] = genes.obsm["X_som"].astype(int)
    io.write_csv(rows.rename_axis("gene"), output("genes.csv"))
    io.write(genes, output("genes.h5ad"))
    if "som_enrichment" in genes.uns:
        tables = {key: genes.uns[f"{key}_enrichment"] for key in METHODS}
        _passages.save_table("genes-enrichment", pd.concat(tables, names=["method"]).reset_index(0))


def _means(genes: AnnData) -> pd.DataFrame:
    return pd.DataFrame(genes.X).groupby(genes.obs["som"].array, observed=True).mean()


def _map_correlations(genes: AnnData) -> tuple[float, float]:
    """The mean correlation between the profiles of neighbouring clusters, and between those of the others."""
    result = genes.uns["som"]
    one, other = np.triu_indices(len(result["nodes"]), 1)
    touching = (
        Grid(tuple(result["params"]["shape"])).distances(result["nodes"][one], result["nodes"][other]) == 1
    )
    if touching.all() or not touching.any():
        return np.nan, np.nan
    correlations = np.corrcoef(_means(genes))[one, other]
    return correlations[touching].mean(), correlations[~touching].mean()
