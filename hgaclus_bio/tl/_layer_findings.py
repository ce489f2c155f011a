"""What `tl.subtypes` records about the layers of a MuData object."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._anndata.layers import View
from ..core.runtime.naming import listing, some
from ..core.runtime.threads import thread_map
from ..core.subtypes.grouping import Grouping
from ..core.subtypes.layers import Joined, LayeredCohort
from ..core.subtypes.members import Members
from ..core.subtypes.recurrence import LEAST_SUPPORT
from ..core.subtypes.support import layer_support
from ..core.subtypes.tree import Split
from ._columns import typed_table
from ._input import Samples

_SUPPORT = {
    "node": int,
    "layer": object,
    "weight": float,
    "agreement": float,
    "supports": bool,
    "is_made": bool,
}
_CONFLICTS = {"sample": object, "node": int, "layer": object, "part": int, "layer_part": int}


def layer_tables(
    members: Joined, grouping: Grouping, names: NDArray[Any], layers: list[str]
) -> dict[str, pd.DataFrame]:
    """The entries "layer_support" and "layer_conflicts"; none for one layer. Parts are given by their nodes."""
    if not isinstance(cohort := members.cohort, LayeredCohort):
        return {}
    splits, made = grouping.tree.splits, {split.node for split in grouping.splits}
    support_of_each = thread_map(lambda split: layer_support(cohort, split), splits, cohort.n_threads)
    support, conflicts = [], []
    for split, found in zip(splits, support_of_each, strict=True):
        is_made, samples = split.node in made, names[members.rows[split.rows]]
        for number, layer in enumerate(layers):
            supports = found.agreement[number] >= LEAST_SUPPORT
            support.append(
                (split.node, layer, found.weights[number], found.agreement[number], supports, is_made)
            )
            if supports and is_made:
                conflicts += _conflicts(split, samples, layer, found.parts[:, number])
    return {
        "layer_support": typed_table(support, _SUPPORT),
        "layer_conflicts": typed_table(conflicts, _CONFLICTS),
    }


def _conflicts(
    split: Split, samples: NDArray[Any], layer: str, parts: NDArray[np.integer]
) -> list[tuple[Any, ...]]:
    """A row for each sample that the layer alone puts in another part. `parts` is -1 for one that lacks the layer."""
    labels = split.division.labels
    return [
        (samples[row], split.node, layer, split.children[labels[row]], split.children[parts[row]])
        for row in np.flatnonzero((parts >= 0) & (parts != labels))
    ]


def layer_sentence(tables: dict[str, pd.DataFrame], grouping: Grouping) -> str:
    """The verdict's last sentence: which layers show the grouping by themselves."""
    if not tables or not grouping.splits:
        return ""
    shown = tables["layer_support"].query("is_made").groupby("layer", sort=False)["supports"].mean()
    several = len(grouping.splits) > 1
    kinds = {
        "every split" if several else "the split": shown == 1,
        "some of the splits": (shown > 0) & (shown < 1),
        "no split" if several else "it too weakly": shown == 0,
    }
    if not shown.any():
        return " No layer supports these groups by itself."
    parts = [
        f"{listing(map(repr, shown.index[layers]))} {'supports' if layers.sum() == 1 else 'support'} {what}"
        for what, layers in kinds.items()
        if layers.any()
    ]
    return f" Taken alone, {'; '.join(parts)}."


def layer_coverage(view: View, samples: Samples, members: Members) -> str:
    assert view.rows is not None
    has_layer = view.rows[samples.rows] >= 0
    text = f"{has_layer.sum():,} of the {len(has_layer):,} samples have this layer."
    if not has_layer.all():
        text += " In the search, each of the others took a similar sample's values; it is rated on its own layers only."
    if len(unused := samples.names[members.set_aside[has_layer[members.set_aside]]]):
        text += f" Empty or unlike all others here, and treated as lacking it: {some(unused)}."
    return text
