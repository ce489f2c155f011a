"""The passages on what was found, and how sure it is."""

import numpy as np
import pandas as pd
from anndata import AnnData

from ... import pl
from .. import _passages
from .._blocks import Escaped, figure, listing, say, table
from .._passages import FDR, P_VALUES
from .study import KEY, OTHER_SEEDS, Study

DOUBTFUL = 0.8
_MOST_DOUBTFUL, _HEATMAP_GENES, _MOST_STRIPS, _MOST_STRIP_LEVELS = 15, 48, 4, 12
_CRITERIA = {
    "k": "k",
    "separation": "Separation",
    "p_value": "p",
    "supported": "Supported",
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
    table(pd.DataFrame({"Step": decisions["step"].str.capitalize(), "What was done": decisions["decision"]}))


def evidence(study: Study) -> None:
    rated = study.result["table"].query("k > 1")
    say("{verdict}", verdict=study.result["verdict"])
    if rated.empty:
        return
    say(
        "Any data can be cut into k clusters, so a k is supported only if every two of its clusters lie further apart"
        " than the halves of a continuum, and further than in simulated single populations (p). The other criteria"
        " do not vote. Stability says how well resamples reproduce the clusters, and PAC is the share of pairs of"
        " samples that are together in some resamples and apart in others."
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
        unsupported = " This is the best split in two, which the data do not support."
        figure(pl.consensus(adata, key=KEY, show=False), caption + unsupported * (study.k == 1))
    figure(
        pl.pca(_components(study), KEY, show=False),
        "The prepared samples on their first two principal components.",
    )
    genes, caption = [], "The most variable genes"
    if (markers := study.found("markers")) is not None and len(markers):
        genes = markers.groupby("cluster").head(max(1, _HEATMAP_GENES // study.k))["position"].unique()
        caption = "The best markers of each subtype"
    strips = _strips(study)
    drawn = pl.heatmap(
        study.expression, KEY, genes=genes, annotations=strips, gene_symbols=study.symbols, show=False
    )
    figure(drawn, caption + (", under the annotations that follow the subtypes most." if strips else "."))


def members(study: Study) -> None:
    """Each subtype's medoid, and the samples that fit badly."""
    if study.k == 1:
        return
    obs, confidence = study.adata.obs, f"{KEY}_confidence"
    groups = obs.groupby(KEY, observed=True)[confidence]
    say(
        "## Medoids and doubtful samples\n\nA medoid is its subtype's most central sample. Jaccard stability is the"
        " subtype's mean overlap with its closest match in a resample; below 0.6 it should not be relied on. A"
        " sample's confidence, from 0 to 1, falls if it lies near another subtype or moves under resampling."
    )
    summary = {
        "Subtype": list(groups.size().index),
        "Samples": groups.size().to_numpy(),
        "Medoid": study.result["medoids"],
        "Jaccard stability": study.result["clusters"].query(f"k == {study.k}")["jaccard"].to_numpy(),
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
        "## Agreement across seeds and methods\n\nThe same prepared samples were cut into {k} clusters again. The"
        " adjusted Rand index (ARI) is 1 for the subtypes above and about 0 for unrelated clusters. {same} of {runs}"
        " other seeds gave exactly these subtypes.{doubt}",
        k=study.k,
        same=(repeats == 1).sum(),
        runs=OTHER_SEEDS,
        doubt=Escaped(
            f" {listing(differing)} drew other borders, so treat these as approximate." * bool(differing)
        ),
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


def _components(study: Study) -> AnnData:
    """The samples with the components of what was clustered, in place of any PCA that came with the file."""
    adata, scores = study.adata, study.adata.obsm[f"X_{KEY}"]
    shares = scores[study.members].var(axis=0) / study.coordinates.var(axis=0).sum()
    uns = {**adata.uns, "pca": {"variance_ratio": shares}}
    return AnnData(obs=adata.obs, obsm={"X_pca": scores, f"X_{KEY}": scores}, uns=uns)
