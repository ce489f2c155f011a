"""What one layer's classifier says of some samples, and the placement that one or more such layers give."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from ..runtime.arrays import Floats
from ..subtypes.assignment import Placement, second_nearest


class Votes(NamedTuple):
    """One layer's evidence, with a row for each sample."""

    log_likelihoods: Floats
    """Samples x classes. The classes have equal priors, so that a small one is found as well as a large one."""
    p_known: Floats
    """The probability that the sample is of any class that the reference has."""
    is_outlier: NDArray[np.bool_]
    has_values: NDArray[np.bool_]
    """Whether the sample has enough values in this layer for its vote to count."""

    @classmethod
    def joined(cls, blocks: Iterable[Votes]) -> Votes:
        """Concatenate the votes for consecutive blocks of samples."""
        return cls(*map(np.concatenate, zip(*blocks, strict=True)))


def placement(layers: Sequence[Votes], allowed: NDArray[np.bool_] | None = None) -> Placement:
    """Give each sample the likeliest of the `allowed` classes, by the layers in which it has values.

    It is an outlier only if it is one in all of those layers.
    """
    # Each of these has the layers as its first axis.
    log_likelihoods, p_known, is_outlier, has_values = map(np.array, zip(*layers, strict=True))
    n_layers = np.maximum(has_values.sum(axis=0), 1)
    total = np.where(has_values[..., None], log_likelihoods, 0).sum(axis=0)
    # Layers are far from independent, so n of them count as the square root of n.
    costs = -total / np.sqrt(n_layers)[:, None]
    if allowed is not None:
        costs[:, ~allowed] = np.inf

    labels = costs.argmin(axis=1)
    posterior = softmax(-costs, axis=1).max(axis=1)
    mean_p_known = np.where(has_values, p_known, 0).sum(axis=0) / n_layers
    outlier = (is_outlier | ~has_values).all(axis=0)
    confidence = np.where(outlier, 0, posterior * mean_p_known)
    placed = Placement(labels, confidence, second_nearest(costs, labels), outlier)
    return placed.only_where(has_values.sum(axis=0) > 0)
