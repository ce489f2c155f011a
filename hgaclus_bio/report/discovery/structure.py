"""The passages on what was found, and how sure it is."""

import numpy as np
import pandas as pd

from ... import pl
from ...workflows._study import KEY, Study
from .. import _passages
from .._blocks import Escaped, figure, listing, say, table
from .._passages import FDR, P_VALUES

DOUBTFUL = 0.8
_MOST_DOUBTFUL, _HEATMAP_GENES, _MOST_STRIPS, _MOST_STRIP_LEVELS = 15, 48, 4, 12
_CRITERIA = {
    "k": "k",
    "separation": "Separation",
    "p_value": "p",
    "supported": "Distinct",
    "smallest": "Smallest cluster",
    "stability": "Stability",
    "pac": "PAC",
    "silhouette": "Silhouette",
    "vrc": "VRC",
}


def data(study: Study) -> None:
    _passages.origin(study.adata)
    for old, new in study.renamed.items():
        say("Your column {old} is called {new} here, to tell it from the result.", old=old, new=new)
    decisions = study.result["decisions"].query("step != 'number of subtypes'")
    shown = decisions.assign(step=decisions["step"].str.capitalize())
    table(
        shown.rename(columns={"layer": "Layer", "step": "Step", "decision": "What was done"}),
        max_rows=len(shown),
    )


def evidence(study: Study) -> None:
    nodes, rated = study.result["tree"], study.result["table"].query("k > 1")
    if len(nodes) == 1:
        say("{verdict}", verdict=study.result["verdict"])
        return
    say(
        "The cohort was split, and then each part, with its genes chosen anew. A split is **distinct** if a gap"
        " separates its parts, and **graded** if there is no gap but it recurs in other samples and genes. Otherwise"
        " its evidence is **none**."
    )
    figure(
        pl.tree(study.adata, KEY, show=False),
        "The tree of splits, with the number of samples in each node. The groups of this report have coloured boxes.",
    )
    if rated.empty:
        return
    say(
        "The table rates the grouping that each k would give. Separation and p are those of its weakest split, and the"
        " other criteria do not vote. Stability says how well halves of the cohort agree, and PAC is the share of"
        " pairs of samples that are together in some resamples and apart in others."
    )
    shown = rated.assign(supported=np.where(rated["supported"], "yes", "no"))[list(_CRITERIA)].rename(
        columns=_CRITERIA
    )
    table(
        shown,
        formats=P_VALUES
        | dict.fromkeys(["Separation", "Stability", "PAC", "Silhouette"], ".2f")
        | {"VRC": ".1f"},
    )
    if len(rated) > 1:
        figure(pl.criteria(study.adata, KEY, show=False), "Each criterion against k. The chosen k is shaded.")


def pictures(study: Study) -> None:
    """The consensus matrix, the principal components and the heatmap."""
    adata = study.adata
    if f"{KEY}_{max(study.k, 2)}" in adata.obsp:
        caption = "How often two samples share a cluster when the cohort is resampled. Firm subtypes are solid blocks."
        unsupported = " This is the best split in two, which was not made."
        figure(pl.consensus(adata, key=KEY, show=False), caption + unsupported * (study.k == 1))
    figure(
        pl.pca(adata, KEY, show=False),
        "The prepared samples on their first two principal components.",
    )
    strips = _strips(study)
    for layer in study.layers:
        expression, markers = study.expression(layer), study.markers(layer)
        genes, caption = [], "The most variable genes" if layer is None else "The most variable features"
        if markers is not None and len(markers):
            genes = markers.groupby("cluster").head(max(1, _HEATMAP_GENES // study.k))["position"].unique()
            caption = "The best markers of each subtype"
        caption += "" if layer is None else f" in {layer}"
        symbols = study.symbols if study.symbols in expression.var else None
        drawn = pl.heatmap(expression, KEY, genes=genes, annotations=strips, gene_symbols=symbols, show=False)
        figure(drawn, caption + (", under the annotations that follow the subtypes most." if strips else "."))


def members(study: Study) -> None:
    """Each subtype's medoid, and the samples that fit badly."""
    if study.k == 1:
        return
    obs, confidence = study.adata.obs, f"{KEY}_confidence"
    groups = obs.groupby(KEY, observed=True)[confidence]
    say(
        "## Medoids and doubtful samples\n\nA medoid is its subtype's most central sample. Jaccard stability is the"
        " subtype's mean overlap with its closest match when its parent node is resampled; below 0.6 it should"
        " not be relied on. A distinct split is not searched again, so only its left-out samples can move. A"
        " sample's confidence, from 0 to 1, falls if it lies near another subtype or moves under resampling."
    )
    summary = {
        "Subtype": list(groups.size().index),
        "Samples": groups.size().to_numpy(),
        "Medoid": study.result["medoids"],
        "Jaccard stability": study.result["tree"]
        .set_index("group")["stability"][groups.size().index]
        .to_numpy(),
        "Mean confidence": groups.mean().to_numpy(),
    }
    table(pd.DataFrame(summary), formats={"Jaccard stability": ".2f", "Mean confidence": ".2f"})
    doubtful = obs[obs[confidence] < DOUBTFUL].sort_values(confidence, kind="stable")
    if doubtful.empty:
        say("No sample has a confidence below {level}.", level=DOUBTFUL)
        return
    say(
        "Confidence is below {level} for {n:,} of {all:,} samples:",
        level=DOUBTFUL,
        n=len(doubtful),
        all=len(obs),
    )
    listed = {
        "Sample": doubtful.index,
        "Subtype": doubtful[KEY].array,
        "Confidence": np.floor(100 * doubtful[confidence].to_numpy()) / 100,
        "Next nearest": doubtful[f"{KEY}_runner_up"].array,
    }
    if doubtful[f"{KEY}_outlier"].any():
        listed["Note"] = np.where(doubtful[f"{KEY}_outlier"], "unlike every subtype", "")
    table(pd.DataFrame(listed), formats={"Confidence": ".2f"}, max_rows=_MOST_DOUBTFUL)


def agreement(study: Study) -> None:
    if not study.agreement:
        return
    repeats = np.array(study.agreement["HGACLUS"])
    differing = [
        name for name, values in study.agreement.items() if name != "HGACLUS" and values[0] < DOUBTFUL
    ]
    say(
        "## Agreement across seeds and methods\n\nThe whole analysis was repeated with {runs} other seeds, of which"
        " {same} gave exactly these groups. PAM and k-means cut the cohort's principal components into {k} clusters."
        " The adjusted Rand index (ARI) is 1 for the groups above and about 0 for unrelated ones.{doubt}",
        k=study.k,
        same=(repeats == 1).sum(),
        runs=len(repeats),
        doubt=Escaped(f" {listing(differing)} drew other borders." * bool(differing)),
    )
    names = {"HGACLUS": "HGACLUS, other seeds", "K-means": "K-means, ten starts"}
    rows = [
        {
            "Method": names.get(name, name),
            "Runs": len(values),
            "Mean ARI": np.mean(values),
            "Least ARI": min(values),
        }
        for name, values in study.agreement.items()
    ]
    table(pd.DataFrame(rows), formats={"Mean ARI": ".2f", "Least ARI": ".2f"})


def _strips(study: Study) -> list[str]:
    if (found := study.found("associations")) is None:
        return []
    found = found[found["fdr"] < FDR].sort_values("batch", ascending=False, kind="stable")
    few = study.adata.obs[found["variable"]].nunique().to_numpy() <= _MOST_STRIP_LEVELS
    numeric = [study.adata.obs[name].dtype.kind in "iuf" for name in found["variable"]]
    return list(found["variable"][few | np.array(numeric, bool)].head(_MOST_STRIPS))
