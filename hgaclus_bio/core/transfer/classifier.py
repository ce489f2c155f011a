"""A discriminant whose confidence is calibrated by cross-validation, and which allows for "none of these"."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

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

GeneSelector = Callable[[NDArray[np.bool_]], Floats]
"""Takes a mask of training samples, selects genes on those alone, and returns all samples' values for these genes."""

T_DEGREES_OF_FREEDOM = 10
"""Classes follow Student's t with these degrees of freedom. Gaussian ones gave too much confidence."""
MIN_AXIS_EIGENVALUE = 0.01
"""An axis along which the classes' squared distances add up to less is rounding error."""
SPHERICAL_PRIOR_SAMPLES = 2
"""With few samples for each axis, their covariance is unreliable. It is shrunk toward a spherical one, which the
discriminant itself expects, and which counts as this many samples of each class."""


def log_density(squared: Floats, n_axes: int) -> Floats:
    """The log density of a class at these `squared` distances from its centre, up to a constant."""
    return -(T_DEGREES_OF_FREEDOM + n_axes) / 2 * np.log1p(squared / T_DEGREES_OF_FREEDOM)


class Envelopes(NamedTuple):
    """How far the reference's samples lie from the centres of their classes, on two lists of genes."""

    variable_genes: Envelope
    """Among these, a class that the reference lacks has markers of its own."""
    markers: Envelope

    def stretched_to(self, values: Floats) -> Envelopes:
        return Envelopes(*(envelope.stretched_to(values) for envelope in self))


@dataclass(frozen=True)
class Classifier:
    """Gives each sample a position on up to k - 1 axes, on which held-out members of a class have unit variance."""

    discriminant: Discriminant
    to_axes: Floats
    """Classes x axes: turns the discriminant's scores into positions."""
    held_out_positions: Floats
    """Each training sample's position by a discriminant that had not seen it."""
    values: Floats
    """The training samples x genes."""
    labels: Labels

    @classmethod
    def fit(
        cls,
        values: Floats,
        labels: Labels,
        patients: NDArray[np.intp],
        select_genes: GeneSelector | None = None,
    ) -> Classifier:
        """Each class needs two patients.

        If the genes were selected by these same labels, `select_genes` repeats the selection inside each fold.
        """
        discriminant = Discriminant.fit(values, labels)
        scores = np.empty((len(labels), labels.max() + 1))
        for is_held_out in folds(labels, patients):
            is_training = ~is_held_out
            fold_values = values if select_genes is None else select_genes(is_training)
            fold_discriminant = Discriminant.fit(fold_values[is_training], labels[is_training])
            fold_scores = fold_discriminant.scores(fold_values[is_held_out])
            scores[is_held_out] = fold_scores * _score_scale(discriminant) / _score_scale(fold_discriminant)
        axes = _class_axes(discriminant)
        positions = scores @ axes
        whitening = _whitening(positions, labels)
        return cls(discriminant, axes @ whitening, positions @ whitening, values, labels)

    @cached_property
    def centres(self) -> Floats:
        """Classes x axes."""
        return centres_of(self.held_out_positions, self.labels)

    @cached_property
    def held_out_log_likelihoods(self) -> Floats:
        """Training samples x classes: the log likelihoods that each sample would get if it were new."""
        squared = cdist(self.held_out_positions, self.centres, "sqeuclidean")
        return log_density(costs_as_if_new(squared, self.labels), self.centres.shape[1])

    @property
    def held_out_labels(self) -> NDArray[np.intp]:
        """The class that cross-validation gives each training sample."""
        return self.held_out_log_likelihoods.argmax(axis=1)

    def envelopes(self, floor: Floor) -> Envelopes:
        """The `floor` applies to the variable genes only."""
        weights = gene_weights(floor.transform(self.values).var(axis=0), MOST_GENES, weighted=True)
        markers = self.discriminant.markers
        metric = "correlation" if len(markers) >= FEW_GENES else "euclidean"
        variable_space = GeneSpace(np.flatnonzero(weights), weights[weights > 0], metric)
        marker_space = GeneSpace(markers, np.ones(len(markers)), metric)
        return Envelopes(
            Envelope.fit(variable_space, self.values, self.labels, floor),
            Envelope.fit(marker_space, self.values, self.labels),
        )

    def positions(self, values: Floats) -> Floats:
        """Samples x axes."""
        return self.discriminant.scores(values) @ self.to_axes

    def votes(self, values: Floats, positions: Floats, envelopes: Envelopes, variance: float = 1) -> Votes:
        """Rate samples with these `values` and `positions`. `variance` is that within a class on each axis."""
        squared = cdist(positions, self.centres, "sqeuclidean") / variance
        labels = squared.argmin(axis=1)
        typical_sample = self.discriminant.centroids.grand_mean
        on_variable_genes = envelopes.variable_genes.fits(values, labels, typical_sample)
        on_markers = envelopes.markers.fits(values, labels, typical_sample)
        on_axes = self._p_known_on_axes(positions, labels, variance)
        return Votes(
            log_likelihoods=log_density(squared, positions.shape[1]),
            p_known=np.min([on_axes, on_variable_genes.known, on_markers.known], axis=0),
            is_outlier=on_variable_genes.unlike,
            has_values=np.isfinite(values).mean(axis=1) >= LEAST_GENE_SHARE,
        )

    def _p_known_on_axes(self, positions: Floats, labels: NDArray[np.intp], variance: float) -> Floats:
        """A sample of an unseen class has no class's markers, so it falls short of its centre, toward the others."""
        k, sd = len(self.centres), np.sqrt(variance)
        # From the centre of each sample's class to the mean of the other centres.
        to_others = ((self.centres.mean(axis=0) - self.centres) * k / (k - 1))[labels]
        distances = np.maximum(np.linalg.norm(to_others, axis=1), 1e-12)
        shortfalls = ((positions - self.centres[labels]) * to_others).sum(axis=1) / distances
        return chance_known(shortfalls / sd, distances / sd)


def _score_scale(discriminant: Discriminant) -> float:
    """The size of the centroids' own scores, which differs between folds."""
    return float(np.trace(discriminant.centroid_scores)) + 1e-30


def _class_axes(discriminant: Discriminant) -> Floats:
    """Classes x axes: the k - 1 axes that the centroids' scores span, or fewer if there are fewer genes."""
    eigenvalues, eigenvectors = np.linalg.eigh(discriminant.centroid_scores)
    max_axes = len(eigenvalues) - 1
    # The eigenvalues are in rising order. The largest is kept however small it is.
    kept = np.flatnonzero(eigenvalues >= min(MIN_AXIS_EIGENVALUE, eigenvalues[-1]))[-max_axes:]
    return eigenvectors[:, kept] / np.sqrt(np.maximum(eigenvalues[kept], 1e-30))


def _whitening(positions: Floats, labels: Labels) -> Floats:
    """Axes x axes: the linear map after which the covariance within classes is the identity."""
    n, n_axes = positions.shape
    k = labels.max() + 1
    residuals = positions - centres_of(positions, labels)[labels]
    scatter = residuals.T @ residuals
    degrees_of_freedom, prior_samples = n - k, SPHERICAL_PRIOR_SAMPLES * k
    spherical = max(np.trace(scatter) / n_axes / degrees_of_freedom, 1e-9) * np.eye(n_axes)
    covariance = (scatter + prior_samples * spherical) / (degrees_of_freedom + prior_samples)
    return np.linalg.inv(np.linalg.cholesky(covariance)).T
