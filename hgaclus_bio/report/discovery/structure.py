"""The passages on what was found, and how sure it is."""

from contextlib import nullcontext

import numpy as np
import pandas as pd

from ...core.runtime.naming import counted, listing
from ...core.subtypes.separation import LEAST_SEPARATION
from ...pl._tree import made_splits
from ...workflows._grouped import DOUBTFUL, KEY, Grouped
from ...workflows._input import origin
from ...workflows._study import Study
from .._blocks import Escaped, folded, say, show, table, without_options
from .._passages import P_VALUES

UNSTABLE = 0.6
"""Hennig's (2007) advice: a cluster with a lower Jaccard stability should not be trusted."""
_MOST_DOUBTFUL = 60
_CRITERIA = {
    "k": "k",
    "separation": "Separation",
    "p_value": "p",
    "supported": "Distinct",
    "smallest": "Smallest group",
    "stability": "Stability",
    "pac": "PAC",
    "silhouette": "Silhouette",
    "vrc": "VRC",
}


def groups(study: Study) -> None:
    """Each group's size and medoid, and the samples that fit badly."""
    if study.k == 1:
        say("## The samples")
        show(study, "pca")
        return
    naming, found = study.naming, study.tables["groups"]
    say(
        "## The {noun}s\n\n{markers}A {noun}'s medoid is its most central sample. The Jaccard index is its "
        "mean overlap with its closest match when its own split is resampled, and should be {unstable} or "
        "more. A sample's confidence, from 0 to 1, falls if it lies near another {noun} or moves under "
        "resampling. It rates the assignment, and not whether the {noun}s are real.",
        noun=naming.noun,
        unstable=UNSTABLE,
        markers=Escaped(
            "The top markers of each are in brackets. " if (found["label"] != found["cluster"]).any() else ""
        ),
    )
    titles = {"label": naming.title, "n": "Samples", "evidence": "Evidence for its split", "medoid": "Medoid"}
    titles |= {"stability": "Jaccard index", "mean_confidence": "Mean confidence"}
    table(
        found[list(titles)].rename(columns=titles), formats={"Jaccard index": ".2f", "Mean confidence": ".2f"}
    )
    show(study, "pca")
    if (doubtful := study.tables.get("doubtful")) is None:
        return say("No sample has a confidence below {level}.", level=DOUBTFUL)
    listed = {
        "Sample": doubtful["sample"],
        naming.title: list(map(naming.label, doubtful[KEY])),
        "Confidence": np.floor(100 * doubtful[f"{KEY}_confidence"]) / 100,
        "Next nearest": list(map(naming.label, doubtful[f"{KEY}_runner_up"])),
    }
    if doubtful[f"{KEY}_outlier"].any():
        listed["Note"] = np.where(doubtful[f"{KEY}_outlier"], f"unlike every {naming.noun}", "")
    with folded(f"{counted(len(doubtful), 'sample')} with a confidence below {DOUBTFUL}"):
        table(pd.DataFrame(listed), formats={"Confidence": ".2f"}, max_rows=_MOST_DOUBTFUL)


def evidence(study: Study) -> None:
    if "tree" not in study.figures:
        return
    say(
        "## The evidence\n\nThe cohort was split, and then each part, each on its own components. A split is "
        "**distinct** if a gap separates its parts. It is **graded** if there is no gap, but the division is "
        "more than noise. Otherwise it has no evidence, and its parts are not split further."
    )
    show(study, "tree")
    _splits(study)
    if len(rated := study.tables["criteria"].query("k > 1")):
        say(
            "The next table rates the best grouping for each number of groups, k. Except for the chosen k, "
            "that may be a fresh division of the cohort and no cut of the tree. Separation and p are those of "
            "its weakest split. The other criteria are for information: stability says how well halves of the "
            "cohort agree, PAC is the proportion of ambiguously clustered pairs of samples, and VRC is the "
            "variance ratio criterion.",
        )
        shown = rated.assign(supported=np.where(rated["supported"], "yes", "no"))[list(_CRITERIA)]
        two_digits = dict.fromkeys(["Separation", "Stability", "PAC", "Silhouette"], ".2f")
        table(shown.rename(columns=_CRITERIA), formats=P_VALUES | two_digits | {"VRC": ".1f"})
    show(study, "criteria")
    show(study, "consensus")


def _splits(study: Study) -> None:
    """The tests of the splits that make the groups, or else of the first."""
    nodes = study.result["tree"]
    first_children = nodes[nodes["parent"].isin(made_splits(nodes) or {0})].drop_duplicates("parent")
    say(
        "Separation is the distance between the two closest parts over the sum of their standard deviations, "
        "and a gap needs at least {least}. The p-value tests them against one Gaussian population. Recurrence, "
        "from about 0 to 1, says how well a division holds in other samples and features; it is not measured "
        "where other evidence suffices.",
        least=LEAST_SEPARATION,
    )
    titles = {
        "parent": "Split of node",
        "evidence": "Evidence",
        "separation": "Separation",
        "p_value": "p",
        "recurrence": "Recurrence",
    }
    table(
        first_children[list(titles)].rename(columns=titles),
        formats=P_VALUES | dict.fromkeys(["Separation", "Recurrence"], ".2f"),
    )


def agreement(study: Study) -> None:
    runs = study.tables["agreement"]
    seeds, noun = runs[runs["method"] == "HGACLUS"], study.naming.noun
    text = "## Other seeds and methods\n\nThe search was repeated with {n} other seeds, "
    if study.n_clusters is not None:
        text += "with the number of groups held at {k}."
    elif (seeds["n_groups"] == study.k).all():
        text += "each free to choose the number of groups{limit}. All chose {k}."
    else:
        text += (
            "each free to choose the number of groups{limit}. **That number depends on the seed:** they chose "
            "{counts}."
        )
    if study.k > 1:
        n_same = int(np.isclose(seeds["ari"], 1).sum())
        same = {0: "None", len(seeds): "All"}.get(n_same, f"Of the {len(seeds)}, {n_same}")
        text += (
            f" {same} gave exactly these {noun}s. Partitioning around medoids (PAM) and k-means were asked for "
            f"{study.k} clusters of the cohort's principal components. The adjusted Rand index (ARI) is 1 for "
            "the same grouping, and about 0 for an unrelated one."
        )
    most = study.result["params"].get("max_clusters")
    say(
        text,
        limit=Escaped(f", up to {most}" if most else ""),
        n=len(seeds),
        k=study.k,
        counts=listing(seeds["n_groups"]),
    )
    if study.k > 1:
        names = [
            f"HGACLUS, repeat {run.Index + 1}" if run.method == "HGACLUS" else run.method
            for run in runs.itertuples()
        ]
        table(
            pd.DataFrame({"Method": names, "Groups": runs["n_groups"], "ARI": runs["ari"]}),
            formats={"ARI": ".2f"},
        )


def data(study: Study) -> None:
    say("## The data and their preparation")
    source(study)
    steps = study.tables["preparation"]
    for layer, own in steps.groupby(steps.get("layer", pd.Series("", steps.index)), sort=False):
        shown = pd.DataFrame(
            {"Step": own["step"].str.capitalize(), "What was done": own["decision"].map(without_options)}
        )
        with folded(f"The layer {layer}") if layer else nullcontext():
            table(shown)


def source(study: Grouped) -> None:
    say("{origin}", origin=without_options(origin(study.adata)))
    for old, new in study.renamed.items():
        say(
            "The cohort's own column {old} is called {new} here, to tell it from the result.",
            old=old,
            new=new,
        )
