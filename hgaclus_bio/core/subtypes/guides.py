"""Place a patient who lacks some layers by the layers that they have."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from ..geometry.scores import Labels, centres_of, joining_factor
from ..runtime.arrays import Floats
from .assignment import costs_as_if_new
from .embedding import Cohort, Embedding
from .separation import LEAST_MEMBERS
from .spaces import JointSpace

CLEAR_ODDS = 10
"""A patient leaves the part of their stand-in if their own layers favour another by this much."""


class LayerGuides(NamedTuple):
    """What each layer alone says of a split's parts.

    A layer may tell some parts apart and not others. So its costs are compared with those that each part's members
    have there, and not taken at face value. A part that holds several populations is described by each of them.
    """

    means: Floats
    """Layers x populations x parts: the members' mean costs, less each sample's own mean."""
    precisions: Floats
    """Layers x parts x parts: the inverse of their covariance within populations."""
    shares: Floats
    """Populations x parts: the share of all members, in the part where they lie."""

    @classmethod
    def fit(cls, costs: Floats, labels: Labels, populations: Labels) -> LayerGuides:
        """From layers x members x parts. Each of the `populations` lies in one part."""
        populations = np.unique(populations, return_inverse=True)[1].astype(np.int32)
        costs, identity = costs - costs.mean(axis=2, keepdims=True), np.eye(costs.shape[2])
        means = np.array([centres_of(own, populations) for own in costs])
        residuals = costs - means[:, populations]
        covariances = residuals.transpose(0, 2, 1) @ residuals / max(len(labels) - means.shape[1], 1)
        least = 1e-6 * costs.var(axis=(1, 2)) + 1e-30
        counts = np.eye(means.shape[1])[populations].T @ identity[labels]
        return cls(means, np.linalg.inv(covariances + least[:, None, None] * identity), counts / counts.sum())

    def surprise(self, costs: Floats) -> Floats:
        """Samples x parts: minus the log likelihood, over the layers that each sample has."""
        offsets = (costs - costs.mean(axis=2, keepdims=True))[:, :, None] - self.means[:, None]
        squares = np.nansum((offsets @ self.precisions[:, None] * offsets).sum(axis=3), axis=0)
        return -logsumexp(np.where(self.shares > 0, -squares[:, :, None] / 2, -np.inf), axis=1, b=self.shares)


def has_own_values(embedding: Embedding, labels: Labels) -> NDArray[np.bool_]:
    """The samples to learn a split from: those that lack no layer, or all of a part that has too few such.

    The others got their part through a stand-in that resembled them, which would make any layer look telling.
    """
    whole = embedding.n_lacking == 0
    return whole | (np.bincount(labels, whole) < LEAST_MEMBERS)[labels]


def by_own_layers(cohort: Cohort, embedding: Embedding, labels: Labels) -> Labels:
    """The `labels`, but for patients whom a stand-in drew into the wrong part."""
    is_training, space = has_own_values(embedding, labels), embedding.space
    if is_training.all() or not isinstance(space, JointSpace):
        return labels
    known, undamped = labels[is_training], np.empty((0, len(space.genes)))
    values = cohort.take(embedding.rows[is_training], space.genes)
    centres = centres_of(space.coordinates(values)[0], known).astype(float)
    guides = LayerGuides.fit(
        costs_as_if_new(space.squared_by_layer(centres, values, undamped), known), known, known
    )

    sizes, others = np.bincount(known), np.flatnonzero(~is_training)
    squared = space.squared_by_layer(centres, cohort.measured(embedding.rows[others], space.genes), undamped)
    surprise = guides.surprise(squared * joining_factor(sizes))
    is_clear = surprise[np.arange(len(others)), labels[others]] - surprise.min(axis=1) > np.log(CLEAR_ODDS)
    mended = labels.copy()
    mended[others[is_clear]] = surprise.argmin(axis=1)[is_clear]
    return mended
