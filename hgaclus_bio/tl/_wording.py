"""The verdict on a grouping, in words."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.runtime.naming import counted, some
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
        return f"{k} distinct subtypes: a gap separates the parts of every split.{finer if n_distinct > k else ''}"
    opening = (
        "No distinct subtypes." if n_distinct == 1 else f"The cohort holds {n_distinct} distinct populations."
    )
    if k == 1:
        return f"{opening} {_one_group(grouping, asked)}"
    if any(split.is_technical for split in grouping.splits):
        return f"{opening} The {k} groups that were asked for are not supported: depth alone would divide them so."
    if grouping.evidence == NONE:
        return (
            f"{opening} The {k} groups that were asked for are not supported: at least one division among them cannot "
            "be told from noise."
        )
    if not any(split.evidence == DISTINCT for split in grouping.splits):
        return (
            f"{opening} The samples are divided into {k} graded groups, which may be regions of a continuum: the "
            "division is more than noise, but shows no clear gap."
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
            f"No split could be tested: that takes two different groups, each with at least {LEAST_MEMBERS} samples "
            "and more than one patient."
        )
    if tree.splits[0].is_technical:
        return "No evidence of subtypes was found: the best division is technical, one that depth alone would produce."
    if tree.splits[0].evidence == NONE:
        return "No evidence of subtypes was found: the best division cannot be told from noise."
    if asked:
        return "The samples were kept as one group, as was asked."
    return (
        f"No evidence of subtypes with a gap between them was found, though the samples can be divided into "
        f"{recommended(tree).n_groups} graded groups."
    )


def adjustments(covariates: list[str], patient_column: str | None, patients: NDArray[np.intp]) -> str:
    """Further sentences of the verdict, on what was done that can hide subtypes."""
    text = ""
    if covariates:
        text += f" Subtypes that differ mainly in {some(covariates)} would have been removed with it."
    if patient_column is not None and (n_patients := len(np.unique(patients))) < len(patients):
        text += f" Samples that share a value of {patient_column!r} counted as replicates, of {n_patients:,} patients."
    return text


def limits(grouping: Grouping, n_recommended: int, max_clusters: int | None, n_drawn: int, n: int) -> str:
    """Each limit that was reached, as further sentences of the verdict."""
    text = ""
    if max_clusters is not None and n_recommended > max_clusters:
        text += (
            f" The limit of {counted(max_clusters, 'group')} was reached, and without it there would be "
            f"{n_recommended}; max_clusters={max_clusters} set it."
        )
    elif grouping.evidence == GRADED and grouping.n_groups == n_recommended >= USUAL_LEAVES:
        text += f" The limit of {USUAL_LEAVES} groups for graded splits was reached; restrict_to= looks inside one."
    if n_drawn < n:
        text += (
            f" The limit of {n_drawn:,} samples was reached: they were drawn from {n:,}, so a group of under about "
            f"{SURE_DRAW * n // n_drawn:,} samples can be missed unless it stands out clearly."
        )
    return text


def set_aside(names: Iterable[Any]) -> str:
    return f"Set aside without a label, for being constant or lacking most values: {some(names, 10)}."
