"""A discriminant whose confidence is set by cross-validation, and which allows for "none of these"."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from ..geometry.scores import Labels, centres_of
from ..prepare.floor import Floor
from ..prepare.genes import FEW_GENES, MOST_GENES, gene_weights
from ..runtime.arrays import Floats
from ..subtypes.assignment import LEAST_GENE_SHARE, chance_known, costs_as_if_new
from ..subtypes.envelope import Envelope
from ..subtypes.spaces import GeneSpace
from .discriminant import Discriminant, folds
from .votes import Votes

Chooser = Callable[[NDArray[np.bool_]], Floats]
"""Gives all samples' values for the genes that some of them would choose."""

TAIL_FREEDOM = 10
"""Classes follow Student's t with these degrees of freedom. Gaussian ones gave too much confidence."""
LEAST_AXIS = 0.01
"""An axis along which the classes' squared distances add up to less is rounding error."""


def log_density(squared: Floats, n_axes: int) -> Floats:
    """Of a class, at these squared distances from its centre, up to a constant."""
    return -(TAIL_FREEDOM + n_axes) / 2 * np.log1p(squared / TAIL_FREEDOM)


@dataclass(frozen=True)
class Classifier:
    """Gives each sample a position on up to k - 1 axes, on which held-out members of a class have unit variance."""

    discriminant: Discriminant
    to_axes: Floats
    """From the discriminant's scores to positions."""
    held_out: Floats
    """Each member's position by a discriminant that had not seen it."""
    values: Floats
    labels: Labels

    @classmethod
    def fit(
        cls, values: Floats, labels: Labels, patients: NDArray[np.intp], chosen_anew: Chooser | None = None
    ) -> "Classifier":
        """Each class needs two patients. If the genes were chosen by these labels, `chosen_anew` repeats that."""
        discriminant, k = Discriminant.fit(values, labels), labels.max() + 1
        scores = np.empty((len(labels), k))
        for held in folds(labels, patients):
            own = values if chosen_anew is None else chosen_anew(~held)
            partial = Discriminant.fit(own[~held], labels[~held])
            scores[held] = partial.scores(own[held]) * _reach(discriminant) / _reach(partial)
        # The classes' own scores span k - 1 axes, or fewer if there are fewer genes.
        spreads, axes = np.linalg.eigh(discriminant.scores(discriminant.centroids.means))
        real = np.flatnonzero(spreads >= min(LEAST_AXIS, spreads[-1]))[1 - k :]
        axes = axes[:, real] / np.sqrt(np.maximum(spreads[real], 1e-30))
        scores = scores @ axes
        residuals = scores - centres_of(scores, labels)[labels]
        # With few samples for each axis, the covariance leans on the sphere that the discriminant itself expects.
        scatter, freedom, lean = residuals.T @ residuals, len(labels) - k, 2 * k
        sphere = max(np.trace(scatter) / len(real) / freedom, 1e-9) * np.eye(len(real))
        whitening = np.linalg.inv(np.linalg.cholesky((scatter + lean * sphere) / (freedom + lean))).T
        return cls(discriminant, axes @ whitening, scores @ whitening, values, labels)

    @cached_property
    def centres(self) -> Floats:
        return centres_of(self.held_out, self.labels)

    @cached_property
    def held_out_chances(self) -> Floats:
        """Members x classes: the log chances that each would get, were it new."""
        squared = costs_as_if_new(cdist(self.held_out, self.centres, "sqeuclidean"), self.labels)
        return log_density(squared, self.held_out.shape[1])

    @property
    def cross_validated(self) -> NDArray[np.intp]:
        return self.held_out_chances.argmax(axis=1)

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

    def votes(
        self, values: Floats, positions: Floats, envelopes: list[Envelope], variance: float = 1
    ) -> Votes:
        """`variance` is that of a class on each axis of the `positions`."""
        costs = cdist(positions, self.centres, "sqeuclidean") / variance
        labels, typical = costs.argmin(axis=1), self.discriminant.centroids.means.mean(axis=0)
        fits = [envelope.fits(values, labels, typical) for envelope in envelopes]
        known = np.min(
            [self._has_the_markers(positions, labels, variance), *(fit.known for fit in fits)], axis=0
        )
        has_values = np.isfinite(values).mean(axis=1) >= LEAST_GENE_SHARE
        return Votes(log_density(costs, positions.shape[1]), known, fits[0].unlike, has_values)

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
