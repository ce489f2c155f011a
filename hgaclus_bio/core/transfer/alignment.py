"""Align a cohort from another platform without assuming that it has the reference's mix of classes.

Centring each gene would subtract the mix too. So after centring, the cohort's offset and scale on the classifier's axes
are fitted together with the classes' shares; see mixture.py.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from scipy.special import expit

from ..geometry.components import principal_axes
from ..runtime.arrays import Floats
from ..subtypes.envelope import large_classes
from .classifier import Classifier
from .coherence import coherence_p_value
from .mixture import Mixture, fit_mixture, one_population_log_likelihood

COHERENCE_ALPHA = 0.02
"""A cohort is aligned only if the markers vary together in it, at this level of significance."""
MIN_SECOND_CLASS = 1.5
"""Samples that the second largest class must be expected to hold. With only one class, any offset fits."""
PRIOR_ODDS_OF_ONE_POPULATION = 20
"""The classes must fit this many times better than one population before they are the likelier."""
AGREEMENT_MIDPOINT = 0.68
AGREEMENT_WIDTH = 0.04
"""A class's markers agree at 0.8 or more across real platforms, and mostly under 0.65 where another kind of sample has
taken its place. Between those, the probability that it is the class rises as a logistic curve."""
MIN_CLASSES_FOR_MEDIAN = 3


@dataclass(frozen=True)
class Alignment:
    """Maps a cohort's prepared values to the reference's platform, and to positions on its classifier's axes."""

    classifier: Classifier
    means: Floats
    """Each gene's mean in the cohort."""
    sd_ratio: float
    """A typical gene's standard deviation in the cohort, over that in the reference."""
    means_on_reference_platform: Floats
    """Each gene's mean in the cohort, as the reference's platform would have measured it."""
    mixture: Mixture
    p_mixture: float
    """The probability that the cohort holds several of the classes, and not one population of another kind."""
    p_same_class: Floats
    """For each class, the probability that the samples which took its place are of that class."""

    @classmethod
    def fit(cls, classifier: Classifier, values: Floats) -> Alignment | None:
        """None if the cohort shows too little of the classes to be aligned by them. No value may be missing."""
        centroids, markers = classifier.discriminant.centroids, classifier.discriminant.markers
        means = values.mean(axis=0, dtype=float)
        centred = values - means
        marker_values = centred[:, markers] / centroids.sd[markers]
        marker_effects = centroids.effects[:, markers]
        if coherence_p_value(marker_values, marker_effects) > COHERENCE_ALPHA:
            return None

        sd_ratio = _sd_ratio(classifier, centred)
        rescaled = centred / sd_ratio
        positions = classifier.positions(rescaled + centroids.grand_mean)
        mixture = fit_mixture(positions, classifier.centres)
        if np.sort(mixture.class_sizes(len(values)))[-2] < MIN_SECOND_CLASS:
            return None

        log_likelihood_ratio = mixture.log_likelihood - one_population_log_likelihood(positions)
        labels = cdist((positions - mixture.offset) / mixture.scale, classifier.centres).argmin(axis=1)
        agreement = marker_agreement(marker_values, marker_effects, labels)
        return cls(
            classifier,
            means,
            sd_ratio,
            _means_on_reference_platform(centroids.means, rescaled, labels),
            mixture,
            p_mixture=float(expit(log_likelihood_ratio - np.log(PRIOR_ODDS_OF_ONE_POPULATION))),
            p_same_class=expit((agreement - AGREEMENT_MIDPOINT) / AGREEMENT_WIDTH),
        )

    @property
    def mix_correction(self) -> float:
        """How far the fitted mix moves the cohort from where centring alone puts it, in class standard deviations."""
        reference_mean = self.classifier.held_out_positions.mean(axis=0)
        cohort_mean = self.mixture.shares @ self.classifier.centres
        return float(np.linalg.norm(cohort_mean - reference_mean))

    @property
    def variance(self) -> float:
        """The variance within a class on each axis of `positions`."""
        return self.mixture.variance / self.mixture.scale**2

    def on_reference_platform(self, values: Floats) -> Floats:
        """The values as the reference's platform would have given them."""
        return self._rescaled(values) + self.means_on_reference_platform

    def positions(self, values: Floats) -> Floats:
        """Samples x the classifier's axes, without the cohort's offset and scale."""
        grand_mean = self.classifier.discriminant.centroids.grand_mean
        positions = self.classifier.positions(self._rescaled(values) + grand_mean)
        return (positions - self.mixture.offset) / self.mixture.scale

    def _rescaled(self, values: Floats) -> Floats:
        return (values - self.means) / self.sd_ratio


def marker_agreement(values: Floats, effects: Floats, labels: NDArray[np.intp]) -> Floats:
    """For each class, how its markers' differences from the cohort's mean agree with those in the reference.

    Any two populations can be made to lie where two classes do on the classifier's few axes, but not gene by gene.
    This is the cosine of the two lists of differences, as it would be without the cohort's sampling error.

    `values` is the centred cohort, samples x markers, and `effects` the reference's classes x markers. Both are in
    standard deviations.
    """
    n, k = len(values), len(effects)
    membership = (labels == np.arange(k)[:, None]).astype(float)
    sizes = np.maximum(membership.sum(axis=1), 1)
    observed = membership @ values / sizes[:, None]
    expected = effects - effects[labels].mean(axis=0)

    # Sampling error lengthens the observed differences. It is subtracted, up to half of the squared length.
    variance_within = ((values - observed[labels]) ** 2).sum() / max(n - k, 1)
    sampling_error = variance_within * (1 / sizes - 1 / n)
    squared_lengths = (observed**2).sum(axis=1)
    corrected_lengths = np.sqrt(np.maximum(squared_lengths - sampling_error, squared_lengths / 2))
    lengths = corrected_lengths * np.linalg.norm(expected, axis=1)
    return (observed * expected).sum(axis=1) / np.maximum(lengths, 1e-12)


def _means_on_reference_platform(class_means: Floats, centred: Floats, labels: NDArray[np.intp]) -> Floats:
    """Each class gives an estimate. Their median is not moved by one that has absorbed samples of another kind."""
    estimates = class_means[labels] - centred
    large = large_classes(labels)
    if len(large) < MIN_CLASSES_FOR_MEDIAN:
        return estimates.mean(axis=0)
    return np.median([estimates[labels == label].mean(axis=0) for label in large], axis=0)


def _sd_ratio(classifier: Classifier, centred: Floats) -> float:
    """The median ratio of the genes' standard deviations, apart from what any mix of classes could add to them."""
    centroids = classifier.discriminant.centroids
    n_axes = min(len(centroids.means) - 1, centred.shape[1] // 2)
    class_axes = principal_axes(centroids.effects, n_axes)

    def residual_variances(values: Floats) -> Floats:
        values = values / centroids.sd
        return (values - values @ class_axes @ class_axes.T).var(axis=0, ddof=1)

    ratios = residual_variances(centred) / np.maximum(residual_variances(classifier.values), 1e-12)
    return float(np.sqrt(np.median(ratios))) or 1.0
