"""The verdict on a grouping, and the preparation's decisions, in words."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.prepare.floor import NO_FLOOR
from ..core.prepare.imputation import N_NEIGHBOURS
from ..core.prepare.preparation import Choices
from ..core.runtime.naming import some
from ..core.subtypes.fitting import Members
from ..core.subtypes.grouping import Grouping, recommended
from ..core.subtypes.separation import LEAST_MEMBERS
from ..core.subtypes.tree import DISTINCT, GRADED, NONE, USUAL_LEAVES

SURE_DRAW = 9
"""A group of which this many samples are expected in a random draw has at least three there 99 times in 100."""


def verdict(grouping: Grouping, n_distinct: int, *, asked: bool) -> str:
    """What the evidence says of a grouping, and of the cohort. `asked` says that the user set the number of groups."""
    k = grouping.n_groups
    if k > 1 and grouping.evidence == DISTINCT:
        finer = f" Finer splits in the tree are distinct too, and make {n_distinct} populations in all."
        return f"{k} distinct subtypes: a gap separates the parts of every split." + finer * (n_distinct > k)
    opening = (
        "No distinct subtypes." if n_distinct == 1 else f"The cohort holds {n_distinct} distinct populations."
    )
    if k == 1:
        return f"{opening} {_one_group(grouping, asked)}"
    if grouping.evidence == NONE:
        return (
            f"{opening} The {k} groups that were asked for are not supported: at least one division among them cannot "
            "be told from noise."
        )
    if not any(split.evidence == DISTINCT for split in grouping.splits):
        return (
            f"{opening} The samples are divided into {k} graded groups, which may be regions of a continuum: the "
            "division is more than noise, but no gap separates them all."
        )
    if n_distinct == 1:
        opening = "No distinct subtypes divide the cohort as a whole."
    return (
        f"{opening} The samples are divided into {k} groups. A gap separates some of them, and the others are graded: "
        "their division is more than noise, but has no gap."
    )


def _one_group(grouping: Grouping, asked: bool) -> str:
    tree = grouping.tree
    if not tree.splits:
        return (
            f"No split could be tested: that takes two different groups of at least {LEAST_MEMBERS} samples."
        )
    if tree.splits[0].evidence == NONE:
        return "No evidence of subtypes was found: the best division cannot be told from noise."
    if asked:
        return "The samples were kept as one group, as was asked."
    return (
        f"No evidence of subtypes with a gap between them was found, though the samples can be divided into "
        f"{recommended(tree).n_groups} graded groups."
    )


def limits(grouping: Grouping, n_recommended: int, max_clusters: int | None, n_drawn: int, n: int) -> str:
    """Each limit that was reached, as further sentences of the verdict."""
    text = ""
    if max_clusters is not None and n_recommended > max_clusters:
        text += f" The limit max_clusters={max_clusters} was reached; without it there would be {n_recommended} groups."
    elif grouping.evidence == GRADED and grouping.n_groups == n_recommended >= USUAL_LEAVES:
        text += f" The limit of {USUAL_LEAVES} groups for graded splits was reached; restrict_to looks inside a group."
    if n_drawn < n:
        text += (
            f" The limit of {n_drawn:,} samples was reached: they were drawn at random from {n:,}, so a group of under "
            f"about {SURE_DRAW * n // n_drawn:,} samples can be missed."
        )
    return text


def decisions(members: Members, choices: Choices, outliers: Sequence[Any] | None) -> dict[str, str]:
    """Each step of the preparation. `outliers` is None if none were looked for."""
    cohort, n_filled = members.cohort, members.prepared.n_filled
    weights, n_columns = members.root.space.weights, cohort.values.shape[1]
    donors = f"the {N_NEIGHBOURS} nearest samples" if choices.imputation == "knn" else "their genes' means"
    weighting = ", the more variable with more weight" if np.ptp(weights) else ""
    steps = {
        "scale": _scale(members),
        "floor": _floor(members, choices),
        "genes": f"The first split used {len(weights):,} of {n_columns:,} genes, chosen by variance without labels"
        f"{weighting}. Each later split chose its own.",
    }
    if not cohort.are_genes:
        steps = {"representation": f"The {n_columns:,} columns of the representation were used as they are."}
    metric = "Pearson correlation" if cohort.metric == "correlation" else "Euclidean distance"
    unlike = "Not looked for." if outliers is None else "None."
    return steps | {
        "missing values": f"Filled {n_filled:,} missing values from {donors}." if n_filled else "None.",
        "geometry": f"Samples were compared by {metric}, on {members.root.scores.shape[1]} principal components.",
        "outliers": f"Unlike every subtype, and kept from shaping any: {some(outliers)}."
        if outliers
        else unlike,
    }


def _scale(members: Members) -> str:
    step = members.prepared.preparation.log_scale
    if step.scale == "log":
        return "Values were taken as logarithms and used as they are."
    kind = "counts" if step.scale == "counts" else "linear intensities"
    scaling = "" if step.profile is None else ", scaled to a common total for each sample"
    logarithm = (
        "log2(x + 1)" if step.scale == "counts" else f"log2, after raising them to at least {step.lowest:.3g}"
    )
    return f"Values were taken as {kind}{scaling}, and turned into {logarithm}."


def _floor(members: Members, choices: Choices) -> str:
    if (floor := members.prepared.preparation.floor) != NO_FLOOR:
        return f"Differences below the mean expression level ({floor:.3g} in log2) were damped as noise."
    if choices.floor is False or members.cohort.metric == "euclidean":
        return "Low values were left as they are."
    if members.prepared.are_ratios:
        return "The values are log ratios, so low ones were left as they are."
    return "Low values were left as they are: damping them would lose most of the signal that genes share."
