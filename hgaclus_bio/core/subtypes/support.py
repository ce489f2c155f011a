"""Which layers show a split by themselves, and which patients a layer would put on another side of it."""

from typing import NamedTuple

import numpy as np

from ..geometry.scores import Labels
from ..runtime.arrays import Floats
from .layers import LayeredCohort
from .recurrence import placed_alone
from .spaces import Rows


class Support(NamedTuple):
    weights: Floats
    """Each layer's share of the weight in the split."""
    agreement: Floats
    """The adjusted Rand index of the split with `parts`; NaN for a layer that only one part has."""
    parts: Labels
    """The split's samples x layers: the part that each would join by that layer alone, were it new; or -1."""


def layer_support(cohort: LayeredCohort, rows: Rows, labels: Labels) -> Support:
    spaces = [layer.gene_space(rows) for layer in cohort.layers]
    agreement, parts = np.full(len(spaces), np.nan), np.full((len(rows), len(spaces)), -1, np.int32)
    for number, (layer, space, has) in enumerate(
        zip(cohort.layers, spaces, cohort.has_layer[rows].T, strict=True)
    ):
        present, own = np.unique(labels[has], return_inverse=True)
        if len(present) > 1:
            placed, agreement[number] = placed_alone(
                layer.coordinates(rows[has], space)[0], own.astype(np.int32)
            )
            parts[has, number] = present[placed]
    return Support(cohort.weigh(rows, spaces)[1], agreement, parts)
