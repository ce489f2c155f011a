"""A discriminant whose confidence is set by cross-validation, and which allows for "none of these"."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import helmert
from scipy.spatial.distance import cdist
from scipy.special import softmax

from ..geometry.scores import Labels, centres_of
from ..prepare.floor import Floor
from ..prepare.genes import FEW_GENES, MOST_GENES, gene_weights
from ..runtime.arrays import Floats
from ..subtypes.assignment import Placement, chance_known, costs_as_if_new, second_nearest
from ..subtypes.embedding import GeneSpace
from ..subtypes.envelope import Envelope
from .discriminant import Discriminant, folds

TAIL_FREEDOM = 10
"""Classes follow Student's t with these degrees of freedom. Gaussian ones gave too much confidence."""


def log_density(squared: Floats, n_axes: int) -> Floats:
    """Of a class, at these squared distances from its centre, up to a constant."""
    return -(TAIL_FREEDOM + n_axes) / 2 * np.log1p(squared / TAIL_FREEDOM)


@dataclass(frozen=True)
class Classifier:
    """Gives each sample a position on k - 1 axes, on which held-out members of a class have unit variance."""

    discriminant: Discriminant
    to_axes: Floats
    """From the discriminant's scores to positions."""
    held_out: Floats
    """Each member's position by a discriminant that had not seen it."""
    values: Floats
    labels: Labels

    @classmethod
    def fit(cls, values: Floats, labels: Labels, patients: NDArray[np.intp]) -> "Classifier":
        """Each class needs two patients."""
        discriminant, k = Discriminant.fit(values, labels), labels.max() + 1
        contrasts, scores = helmert(k).T, np.empty((len(labels), k))
        for held in folds(labels, patients):
            partial = Discriminant.fit(values[~held], labels[~held])
            scores[held] = partial.scores(values[held]) * _reach(discriminant) / _reach(partial)
        scores = scores @ contrasts
        residuals = scores - centres_of(scores, labels)[labels]
        # With few samples for each axis, the covariance leans on the shape that the discriminant itself expects.
        expected = contrasts.T @ discriminant.scores(discriminant.centroids.means) @ contrasts
        expected += (1e-6 * np.trace(expected) + 1e-30) * np.eye(k - 1)
        scatter, freedom, lean = residuals.T @ residuals, len(labels) - k, 2 * k
        expected *= max(np.trace(np.linalg.solve(expected, scatter)) / (k - 1) / freedom, 1e-9)
        whitening = np.linalg.inv(np.linalg.cholesky((scatter + lean * expected) / (freedom + lean))).T
        return cls(discriminant, contrasts @ whitening, scores @ whitening, values, labels)

    @cached_property
    def centres(self) -> Floats:
        return centres_of(self.held_out, self.labels)

    @cached_property
    def cross_validated(self) -> NDArray[np.intp]:
        """The class that each member would get, were it new."""
        return costs_as_if_new(cdist(self.held_out, self.centres, "sqeuclidean"), self.labels).argmin(axis=1)

    def envelopes(self, floor: Floor) -> list[Envelope]:
        """On the most variable genes, where a new class has markers of its own, and on the known classes' markers."""
        weights = gene_weights(floor.transform(self.values).var(axis=0), MOST_GENES, True)
        markers = self.discriminant.markers
        metric = "correlation" if len(markers) >= FEW_GENES else "euclidean"
        return [
            Envelope.fit(
                GeneSpace(np.flatnonzero(weights), weights[weights > 0], metric),
                self.values,
                self.labels,
                floor,
            ),
            Envelope.fit(GeneSpace(markers, np.ones(len(markers)), metric), self.values, self.labels),
        ]

    def positions(self, values: Floats) -> Floats:
        return self.discriminant.scores(values) @ self.to_axes

    def place(
        self, values: Floats, positions: Floats, envelopes: list[Envelope], variance: float = 1
    ) -> Placement:
        """Every class is taken to be equally likely beforehand, so that a small one is found as well as a large one."""
        costs = cdist(positions, self.centres, "sqeuclidean") / variance
        labels, typical = costs.argmin(axis=1), self.discriminant.centroids.means.mean(axis=0)
        fits = [envelope.fits(values, labels, typical) for envelope in envelopes]
        chances = softmax(log_density(costs, positions.shape[1]), axis=1).max(axis=1)
        known = [self._has_the_markers(positions, labels, variance), *(fit.known for fit in fits)]
        confidence = np.where(fits[0].unlike, 0, chances * np.min(known, axis=0))
        return Placement(labels, confidence, second_nearest(costs, labels), fits[0].unlike)

    def _has_the_markers(self, positions: Floats, labels: NDArray[np.intp], variance: float) -> Floats:
        """A sample of an unseen class has no class's markers, so it falls short of its centre, toward the others."""
        k = len(self.centres)
        inward = (self.centres.mean(axis=0) - self.centres) * k / (k - 1)
        lengths = np.maximum(np.linalg.norm(inward, axis=1), 1e-12)[labels]
        shortfalls = ((positions - self.centres[labels]) * inward[labels]).sum(axis=1) / lengths
        return chance_known(shortfalls / np.sqrt(variance), lengths / np.sqrt(variance))


def _reach(discriminant: Discriminant) -> float:
    """The size of the classes' own scores, which differs between folds."""
    return float(np.trace(discriminant.scores(discriminant.centroids.means))) + 1e-30
