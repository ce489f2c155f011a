"""The passages of the gene-cluster report."""

import pandas as pd

from .. import datasets
from ..core.geometry.scores import SILHOUETTE_ROWS
from ..core.runtime.naming import counted, listing
from ..tl._enrichment import best_sets
from ..workflows._cell_cycle import PHASE_RUNS
from ..workflows._genes import METHODS, GeneClusters
from ..workflows._result import FDR
from . import _passages
from ._blocks import Escaped, contents, say, show, table, without_options


def finding(found: GeneClusters) -> None:
    """The title, and what the report shows."""
    tables = found.tables
    scores, values = tables["scores"], {}
    text = "# Gene clusters: {name}\n\n> **{verdict}** By the variance ratio criterion, the tightest clusters are those"
    text += " of {ranking}."
    if scores["Clusters"].nunique() > 1:
        text += " The map left nodes empty, and a score for its fewer clusters is not strictly comparable."
    if "map" in tables:
        text += " On the map, the profiles of neighbouring clusters correlate at {neighbours:.2f} on average, and those"
        text += " of other pairs at {others:.2f}."
        values = tables["map"].iloc[0].to_dict()
    sets = found.adata.uns.get("hgaclus_enrichment", pd.DataFrame(columns=["fdr", "gene_set", "cluster"]))
    if len(sets := sets[sets["fdr"] < FDR]):
        text += " Gene sets are enriched in {enriched} of HGACLUS's clusters, most strongly {sets}."
    elif "hgaclus_enrichment" in found.adata.uns:
        text += " No gene set is enriched in HGACLUS's clusters."
    ranked = scores.sort_values("VRC", ascending=False, kind="stable")
    say(
        text + " The number of clusters is a setting, and no evidence of that many separate groups.",
        name=found.title,
        verdict=found.verdict,
        ranking=", then ".join(f"{row.Method} ({row.VRC:.1f})" for row in ranked.itertuples()),
        enriched=sets["cluster"].nunique(),
        sets=listing(
            f'"{name}"' for name in (best_sets(sets, 3) if len(sets) else sets)["gene_set"].unique()[:3]
        ),
        **values,
    )
    contents()


def data(found: GeneClusters) -> None:
    say("## The data\n\n{origin}", origin=without_options(found.origin))
    _passages.numbered(found.steps)
    say("That leaves {n:,} of {all:,} genes.", n=found.adata.n_obs, all=found.n_measured)


def comparison(found: GeneClusters) -> None:
    say(
        "## The three methods\n\nHGACLUS and k-means (ten starts) both look for the tightest clusters. A "
        "self-organizing map (SOM) gives up some tightness to put similar clusters side by side. The variance "
        "ratio criterion (VRC) and the silhouette are better when higher. So is homogeneity, the mean "
        "correlation of a gene with its cluster's mean; *least* is the worst gene's. Separation, the mean "
        "correlation between two clusters' means, is better when lower; *most* is the closest pair's."
    )
    correlations = dict.fromkeys(["Silhouette", "Homogeneity", "Least", "Separation", "Most"], ".3f")
    table(found.tables["scores"], formats=correlations | {"VRC": ".2f"})
    pairs = found.tables["agreement"].itertuples()
    say(
        "The adjusted Rand index, which is 1 for the same clusters and about 0 for unrelated ones, is "
        "{pairs}.{sampled}",
        pairs=listing(f"{pair.ari:.2f} between {pair.one} and {pair.other}" for pair in pairs),
        sampled=Escaped(
            " The silhouettes are estimated on a sample." if found.adata.n_obs > SILHOUETTE_ROWS else ""
        ),
    )


def profiles(found: GeneClusters) -> None:
    say(
        "## Profiles\n\nEach panel has a cluster's number and size. Clusters are numbered from the largest, separately"
        " for each method."
    )
    show(found, "hgaclus")
    result = found.adata.uns["som"]
    empty = len(result["codebook"]) - len(result["nodes"])
    say(
        "The map has {shape} nodes, trained for {steps:,} steps with {schedule}'s schedule. A gene lies {error:.2f}"
        " from its node on average (the quantisation error), and for {folds:.1%} of the genes the two nearest nodes"
        " do not touch (the topographic error).{empty}",
        schedule=result["params"]["schedule"].upper(),
        empty=Escaped(f" Nodes that got no gene, here {empty}, are left blank." if empty else ""),
        shape=" x ".join(map(str, result["params"]["shape"])),
        steps=result["params"]["n_steps"],
        error=result["quantization_error"],
        folds=result["topographic_error"],
    )
    show(found, "som")
    show(found, "kmeans")


def cell_cycle(found: GeneClusters) -> None:
    if "phases" not in (tables := found.tables):
        return
    obs, periodic = found.adata.obs, tables.get("periodic", pd.DataFrame(columns=["cluster", "n_genes"]))
    say(
        "## The cell cycle\n\nA sine wave of {period} minutes explains over half of the mean profile of {count} of the"
        " map's {k} clusters ({names}), which hold {n} genes. The map was not told the phases of the {known} of its"
        " genes that have one.",
        period=datasets.manifest("yeast").settings["cycle_minutes"],
        count=len(periodic),
        k=obs["som"].nunique(),
        names=listing(periodic["cluster"]),
        n=periodic["n_genes"].sum(),
        known=obs["label"].count(),
    )
    show(found, "phases")
    if (sets := tables.get("periodic-enrichment")) is not None:
        say("Taken together, the periodic clusters are enriched for these gene sets:")
        _passages.enriched(sets, "Clusters", {"periodic": "periodic"})
    say(
        "The {n} genes of known phase were also clustered on their own, into five clusters (a 5 x 1 map), {runs} times"
        " by each method. The adjusted Rand index (ARI) gives the agreement with the five phases. Cho et al. assigned"
        " those from the peaks of these same profiles, and they cut a continuous cycle, so 1 is not to be expected.",
        n=tables["phases"]["Genes"].iloc[0],
        runs=PHASE_RUNS,
    )
    scores = tables["phases"].drop(columns="Genes")
    table(scores, formats=dict.fromkeys(scores.columns[1:], ".3f") | {"Mean VRC": ".2f"})


def gene_sets(found: GeneClusters) -> None:
    if not (collection := found.collection):
        return
    say("## Gene sets")
    if collection["fault"]:
        return _passages.untested(collection)
    say(
        "Each cluster is tested against {sets} ({title}) by the hypergeometric test, with all measured genes "
        "as the background, and the false discovery rate (FDR) is controlled for each method. The tables give "
        "up to three sets for each cluster that have an FDR below {fdr}, without those that mostly repeat a "
        "better one.",
        sets=counted(collection["n_sets"], "set"),
        title=collection["title"],
        fdr=FDR,
    )
    for key, name in METHODS.items():
        say("### {name}", name=name)
        if show(found, f"enrichment-{key}"):
            names = {name: name for name in found.adata.obs[key].cat.categories}
            _passages.enriched(
                best_sets(found.adata.uns[f"{key}_enrichment"].query(f"fdr < {FDR}"), 3), "Cluster", names
            )
        else:
            say("No gene set is enriched.")
