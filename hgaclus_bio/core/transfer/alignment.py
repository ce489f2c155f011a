"""Align a cohort from another platform without assuming that it has the reference's mix of classes.

Centring each gene would subtract the mix too. So after centring, the cohort's offset and scale on the classifier's axes
are fitted together with the classes' shares, as a mixture whose centres keep their places relative to each other.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from scipy.special import expit, logsumexp, softmax

from ..geometry.components import principal_axes
from ..runtime.arrays import Floats
from ..subtypes.envelope import large_classes
from .classifier import TAIL_FREEDOM, Classifier, log_density
from .coherence import coherence_p_value

SCALE_SD = 0.15
"""How much the distance between classes is expected to differ, once the genes' variances agree."""
VARIANCE_SAMPLES = 10
"""The reference's variance within classes counts as this many of the cohort's samples."""
START_SHARE = 0.8
"""The search starts once with each class holding this share."""
MOST_ITERATIONS = 100
CONVERGED = 1e-4
LEAST_SECOND_CLASS = 1.5
"""Samples that the second largest class must be expected to hold. With only one class, any offset fits."""
COHERENCE_LEVEL = 0.02
ODDS_AGAINST_MIXTURE = 20
"""The classes must fit this many times better than one population before they are the likelier."""
HALF_RESEMBLANCE = 0.68
RESEMBLANCE_WIDTH = 0.04
"""A class's markers agree at 0.8 or more across real platforms, and mostly under 0.65 where another kind of sample has
taken its place. Between those, the probability that it is the class rises as a logistic curve."""


class Mixture(NamedTuple):
    """Classes with these `shares` lie at ``offset + scale * centres``, with this `variance` on every axis."""

    shares: Floats
    offset: Floats
    scale: float
    variance: float
    log_likelihood: float
    log_posterior: float


@dataclass(frozen=True)
class Alignment:
    """Maps a cohort's prepared values to the reference's levels and to positions on its classifier's axes."""

    classifier: Classifier
    means: Floats
    gain: float
    levels_there: Floats
    """The cohort's mean as the reference's platform would have measured it."""
    mixture: Mixture
    certainty: float
    """The probability that the cohort holds several of the classes, and not one population of another kind."""
    resemblance: Floats
    """For each class, the probability that the samples which took its place are of that class."""

    @classmethod
    def fit(cls, classifier: Classifier, values: Floats) -> "Alignment | None":
        """None if the cohort shows too little of the classes to be aligned by them. `values` are complete."""
        means, discriminant = values.mean(axis=0, dtype=float), classifier.discriminant
        centred, markers = values - means, discriminant.markers
        effects = discriminant.centroids.effects[:, markers]
        if (
            coherence_p_value(centred[:, markers] / discriminant.centroids.sd[markers], effects)
            > COHERENCE_LEVEL
        ):
            return None
        gain = _gain(classifier, centred)
        positions = classifier.positions(centred / gain + discriminant.centroids.means.mean(axis=0))
        k = len(effects)
        starts = np.full(k, 1 / k), *(START_SHARE * np.eye(k) + (1 - START_SHARE) / k)
        mixtures = (_fit_mixture(positions, classifier.centres, shares) for shares in starts)
        best = max(mixtures, key=lambda mixture: mixture.log_posterior)
        if np.sort(best.shares)[-2] * (len(values) + k) - 1 < LEAST_SECOND_CLASS:
            return None
        log_odds = best.log_likelihood - _one_population(positions) - np.log(ODDS_AGAINST_MIXTURE)
        labels = cdist((positions - best.offset) / best.scale, classifier.centres).argmin(axis=1)
        agreement = _marker_agreement(classifier, centred, labels)
        resemblance = expit((agreement - HALF_RESEMBLANCE) / RESEMBLANCE_WIDTH)
        levels = _levels(classifier, centred / gain, labels)
        return cls(classifier, means, gain, levels, best, float(expit(log_odds)), resemblance)

    @property
    def correction(self) -> float:
        """How far the fitted mix moves the cohort from where centring alone puts it, in class standard deviations."""
        usual = self.classifier.held_out.mean(axis=0)
        return float(np.linalg.norm(self.mixture.shares @ self.classifier.centres - usual))

    def levels(self, values: Floats) -> Floats:
        """The values as the reference's platform would have given them."""
        return (values - self.means) / self.gain + self.levels_there

    def positions(self, values: Floats) -> Floats:
        middle = self.classifier.discriminant.centroids.means.mean(axis=0)
        positions = self.classifier.positions((values - self.means) / self.gain + middle)
        return (positions - self.mixture.offset) / self.mixture.scale

    @property
    def variance(self) -> float:
        """Of a class on each axis of `positions`."""
        return self.mixture.variance / self.mixture.scale**2


def _levels(classifier: Classifier, centred: Floats, labels: NDArray[np.intp]) -> Floats:
    """Each class gives an estimate. Their median is not moved by one that has absorbed samples of another kind."""
    residuals = classifier.discriminant.centroids.means[labels] - centred
    if len(large := large_classes(labels)) < 3:
        return residuals.mean(axis=0)
    return np.median([residuals[labels == label].mean(axis=0) for label in large], axis=0)


def _marker_agreement(classifier: Classifier, centred: Floats, labels: NDArray[np.intp]) -> Floats:
    """For each class, how its markers' differences from the rest of the cohort agree with those in the reference.

    Any two populations can be made to lie where two classes do on the classifier's few axes, but not gene by gene.
    This is the cosine of the two lists of differences, as it would be without the cohort's sampling error.
    """
    centroids, markers = classifier.discriminant.centroids, classifier.discriminant.markers
    values, means = centred[:, markers] / centroids.sd[markers], centroids.effects[:, markers]
    members = (labels == np.arange(len(means))[:, None]).astype(float)
    sizes = np.maximum(members.sum(axis=1), 1)
    found, expected = members @ values / sizes[:, None], means - means[labels].mean(axis=0)
    errors = (
        ((values - found[labels]) ** 2).sum()
        / max(len(values) - len(means), 1)
        * (1 / sizes - 1 / len(values))
    )
    squares = (found**2).sum(axis=1)
    lengths = np.sqrt(np.maximum(squares - errors, squares / 2)) * np.linalg.norm(expected, axis=1)
    return (found * expected).sum(axis=1) / np.maximum(lengths, 1e-12)


def _gain(classifier: Classifier, centred: Floats) -> float:
    """The typical ratio of the genes' standard deviations, apart from what any mix of classes could add to them."""
    centroids = classifier.discriminant.centroids
    axes = principal_axes(centroids.effects, min(len(centroids.means) - 1, centred.shape[1] // 2))

    def variances(values: Floats) -> Floats:
        values = values / centroids.sd
        return (values - values @ axes @ axes.T).var(axis=0, ddof=1)

    ratios = variances(centred) / np.maximum(variances(classifier.values), 1e-12)
    return float(np.sqrt(np.median(ratios))) or 1.0


def _fit_mixture(positions: Floats, centres: Floats, shares: Floats) -> Mixture:
    """Expectation-maximisation from these `shares`. Each class counts one more sample than it has."""
    (n, n_axes), k = positions.shape, len(centres)
    offset, scale, variance, log_posterior = positions.mean(axis=0) - shares @ centres, 1.0, 1.0, -np.inf
    for _ in range(MOST_ITERATIONS):
        squared = cdist(positions, offset + scale * centres, "sqeuclidean") / variance
        joint = np.log(shares) + log_density(squared, n_axes) - n_axes / 2 * np.log(variance)
        log_likelihood, inflation = logsumexp(joint, axis=1).sum(), variance / scale**2
        log_prior = np.log(shares).sum() - ((scale - 1) / SCALE_SD) ** 2 / 2
        log_prior -= VARIANCE_SAMPLES / 2 * (np.log(inflation) + 1 / inflation)
        previous, log_posterior = log_posterior, log_likelihood + log_prior
        if abs(log_posterior - previous) < CONVERGED * n:
            break
        members = softmax(joint, axis=1)
        weights = members * (TAIL_FREEDOM + n_axes) / (TAIL_FREEDOM + squared)
        shares = (members.sum(axis=0) + 1) / (n + k)
        mean = np.average(positions, axis=0, weights=weights.sum(axis=1))
        middle = np.average(centres, axis=0, weights=weights.sum(axis=0))
        products = (weights * ((positions - mean) @ (centres - middle).T)).sum()
        squares, prior = weights.sum(axis=0) @ ((centres - middle) ** 2).sum(axis=1), variance / SCALE_SD**2
        scale = max((products + prior) / (squares + prior), SCALE_SD)
        offset = mean - scale * middle
        scatter = (weights * cdist(positions, offset + scale * centres, "sqeuclidean")).sum()
        variance = (scatter + VARIANCE_SAMPLES * scale**2) / (n * n_axes + VARIANCE_SAMPLES)
    return Mixture(shares, offset, scale, variance, log_likelihood, log_posterior)


def _one_population(positions: Floats) -> float:
    """The log likelihood of one class of any shape, with the tails and the constant of `log_density`."""
    (n, n_axes), weights = positions.shape, np.ones(len(positions))
    for _ in range(10):
        offsets = positions - np.average(positions, axis=0, weights=weights)
        shape = ((offsets.T * weights) @ offsets + n_axes * np.eye(n_axes)) / (n + n_axes)
        squared = (offsets * np.linalg.solve(shape, offsets.T).T).sum(axis=1)
        weights = (TAIL_FREEDOM + n_axes) / (TAIL_FREEDOM + squared)
    return float(log_density(squared, n_axes).sum() - n / 2 * np.linalg.slogdet(shape).logabsdet)
