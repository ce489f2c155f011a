"""What one layer's classifier says of some samples, and the placement that one or more such layers give."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from ..runtime.arrays import Floats
from ..subtypes.assignment import Placement, second_nearest


class Votes(NamedTuple):
    log_chances: Floats
    """Samples x classes. Each is equally likely beforehand, so that a small one is found as well as a large one."""
    known: Floats
    """The probability that each sample is of a known kind."""
    unlike: NDArray[np.bool_]
    has_values: NDArray[np.bool_]

    @classmethod
    def joined(cls, blocks: Iterable["Votes"]) -> "Votes":
        return cls(*map(np.concatenate, zip(*blocks, strict=True)))


def placement(layers: Sequence[Votes], allowed: NDArray[np.bool_] | None = None) -> Placement:
    """Among the `allowed` classes. Layers are far from independent, so n of them count as the root of n."""
    log_chances, known, unlike, has_values = map(np.array, zip(*layers, strict=True))
    n_layers = np.maximum(has_values.sum(axis=0), 1)
    costs = -np.where(has_values[..., None], log_chances, 0).sum(axis=0) / np.sqrt(n_layers)[:, None]
    if allowed is not None:
        costs[:, ~allowed] = np.inf
    labels, outlier = costs.argmin(axis=1), (unlike | ~has_values).all(axis=0)
    confidence = softmax(-costs, axis=1).max(axis=1) * np.where(has_values, known, 0).sum(axis=0) / n_layers
    placed = Placement(labels, np.where(outlier, 0, confidence), second_nearest(costs, labels), outlier)
    return placed.only_where(has_values.sum(axis=0) > 0)
