"""Fit the reference's classes to a new cohort's positions, as a mixture of Student's t distributions.

The classes' centres keep their places relative to each other. Only their shares, one offset, one scale and one
variance are fitted.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from scipy.special import logsumexp, softmax

from ..runtime.arrays import Floats
from .classifier import T_DEGREES_OF_FREEDOM, log_density

SCALE_PRIOR_SD = 0.15
"""How much the distance between classes is expected to differ, once the genes' variances agree."""
VARIANCE_PRIOR_SAMPLES = 10
"""The reference's variance within classes counts as this many of the cohort's samples."""
START_SHARE = 0.8
"""The fit is started from equal shares, and once for each class with this share set aside for that class."""
MAX_ITERATIONS = 100
TOLERANCE = 1e-4
"""The fit has converged when the log posterior changes by less than this per sample."""
ONE_POPULATION_ITERATIONS = 10


class Mixture(NamedTuple):
    """Classes with these `shares` lie at ``offset + scale * centres``, with this `variance` on every axis."""

    shares: Floats
    """Estimated with a pseudocount of one sample in each class."""
    offset: Floats
    scale: float
    variance: float
    log_likelihood: float
    log_posterior: float

    def class_sizes(self, n_samples: int) -> Floats:
        """The expected number of samples in each class, without the pseudocounts."""
        return self.shares * (n_samples + len(self.shares)) - 1


def fit_mixture(positions: Floats, centres: Floats) -> Mixture:
    """The best of several runs of expectation-maximisation. `positions` is samples x axes."""
    k = len(centres)
    equal_shares = np.full(k, 1 / k)
    one_class_dominates = START_SHARE * np.eye(k) + (1 - START_SHARE) / k
    fits = (_fit_from(shares, positions, centres) for shares in (equal_shares, *one_class_dominates))
    return max(fits, key=lambda mixture: mixture.log_posterior)


def one_population_log_likelihood(positions: Floats) -> float:
    """The alternative to a mixture: one t distribution of any covariance, with the constant of `log_density`."""
    n, n_axes = positions.shape
    weights: Floats = np.ones(n)
    for _ in range(ONE_POPULATION_ITERATIONS):
        offsets = positions - np.average(positions, axis=0, weights=weights)
        # The identity counts as one sample for each axis.
        covariance = ((offsets.T * weights) @ offsets + n_axes * np.eye(n_axes)) / (n + n_axes)
        squared = (offsets * np.linalg.solve(covariance, offsets.T).T).sum(axis=1)
        weights = _t_weights(squared, n_axes)
    return float(log_density(squared, n_axes).sum() - n / 2 * np.linalg.slogdet(covariance).logabsdet)


def _fit_from(shares: Floats, positions: Floats, centres: Floats) -> Mixture:
    """One run of expectation-maximisation, which starts at these `shares`."""
    n, n_axes = positions.shape
    offset = positions.mean(axis=0) - shares @ centres
    scale, variance, log_posterior = 1.0, 1.0, -np.inf
    for _ in range(MAX_ITERATIONS):
        # Expectation. These arrays are samples x classes.
        squared = cdist(positions, offset + scale * centres, "sqeuclidean") / variance
        log_joint = np.log(shares) + log_density(squared, n_axes) - n_axes / 2 * np.log(variance)
        log_likelihood = logsumexp(log_joint, axis=1).sum()
        previous, log_posterior = log_posterior, log_likelihood + _log_prior(shares, scale, variance)
        if abs(log_posterior - previous) < TOLERANCE * n:
            break
        responsibilities = softmax(log_joint, axis=1)
        weights = responsibilities * _t_weights(squared, n_axes)

        # Maximisation.
        shares = (responsibilities.sum(axis=0) + 1) / (n + len(centres))
        offset, scale = _offset_and_scale(positions, centres, weights, variance)
        sum_of_squares = (weights * cdist(positions, offset + scale * centres, "sqeuclidean")).sum()
        variance = (sum_of_squares + VARIANCE_PRIOR_SAMPLES * scale**2) / (
            n * n_axes + VARIANCE_PRIOR_SAMPLES
        )
    return Mixture(shares, offset, scale, variance, log_likelihood, log_posterior)


def _log_prior(shares: Floats, scale: float, variance: float) -> float:
    """It favours equal shares, a scale of 1, and classes that are as tight as the reference's."""
    relative_variance = variance / scale**2
    of_shares = np.log(shares).sum()
    of_scale = -(((scale - 1) / SCALE_PRIOR_SD) ** 2) / 2
    of_variance = -VARIANCE_PRIOR_SAMPLES / 2 * (np.log(relative_variance) + 1 / relative_variance)
    return of_shares + of_scale + of_variance


def _offset_and_scale(
    positions: Floats, centres: Floats, weights: Floats, variance: float
) -> tuple[NDArray[np.float64], float]:
    """A weighted regression of the positions on the centres, whose slope is shrunk toward 1 and kept positive."""
    class_weights = weights.sum(axis=0)
    mean_position = np.average(positions, axis=0, weights=weights.sum(axis=1))
    mean_centre = np.average(centres, axis=0, weights=class_weights)
    cross_products = (weights * ((positions - mean_position) @ (centres - mean_centre).T)).sum()
    sum_of_squares = class_weights @ ((centres - mean_centre) ** 2).sum(axis=1)
    prior_weight = variance / SCALE_PRIOR_SD**2
    scale = max(float((cross_products + prior_weight) / (sum_of_squares + prior_weight)), SCALE_PRIOR_SD)
    return mean_position - scale * mean_centre, scale


def _t_weights(squared: Floats, n_axes: int) -> Floats:
    """In fitting a t distribution, samples count less the greater their `squared` distance from its centre."""
    return (T_DEGREES_OF_FREEDOM + n_axes) / (T_DEGREES_OF_FREEDOM + squared)
