"""Which layers show a split by themselves, and which patients a layer would put on another side of it."""

from typing import NamedTuple

import numpy as np

from ..geometry.scores import Labels
from ..runtime.arrays import Floats
from .layers import LayeredCohort
from .recurrence import placed_alone
from .spaces import JointSpace
from .tree import Split


class Support(NamedTuple):
    weights: Floats
    """Each layer's share of the weight in the split."""
    agreement: Floats
    """The adjusted Rand index of the split with `parts`; NaN for a layer that only one part has."""
    parts: Labels
    """The split's samples x layers: the part that each would join by that layer alone, were it new; or -1."""


def layer_support(cohort: LayeredCohort, split: Split) -> Support:
    rows, labels, space = split.rows, split.division.labels, split.embedding.space
    assert isinstance(space, JointSpace)
    weights, agreement = np.zeros(len(cohort.layers)), np.full(len(cohort.layers), np.nan)
    weights[cohort.layers_in(space)], parts = space.shares, np.full((len(rows), len(weights)), -1, np.int32)
    for number, (layer, has) in enumerate(zip(cohort.layers, cohort.has_layer[rows].T, strict=True)):
        has = has & split.has_own_values
        present, own = np.unique(labels[has], return_inverse=True)
        if len(present) > 1:
            points = layer.coordinates(rows[has], layer.gene_space(rows))[0]
            placed, agreement[number] = placed_alone(points, own.astype(np.int32))
            parts[has, number] = present[placed]
    return Support(weights, agreement, parts)
