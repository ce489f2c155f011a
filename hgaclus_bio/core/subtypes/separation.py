"""The test for "distinct": are the parts of a split separate populations, or one that the search has cut?

Every two parts must pass two checks, since each misses what the other catches.

The p-value asks whether a Gaussian population, with any correlation among its genes, could be cut this well. Such a
sample's scores on its principal components are independent of its covariance, so choosing genes by variance does
not bias the test. Nor does the search: the p-value is multiplied by the number of possible cuts.

The separation asks whether there is a gap. With enough samples, a flat, curved or skewed population is certainly not
Gaussian, but its pieces still touch.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve_triangular
from scipy.special import betainc, betaln, gammaln

from ..geometry.components import principal_axes
from ..geometry.scores import Labels, centres_of
from ..runtime.arrays import Floats

LEAST_MEMBERS = 3
"""Two samples have no spread of their own to set a gap against."""
SIGNIFICANCE = 0.02
"""For the whole cohort. A node is tested at its share of this, by size (Meinshausen 2008)."""
FLAT_SEPARATION = np.sqrt(3)
"""The separation of a uniform continuum, wherever it is cut."""
LEAST_SEPARATION = 2.5
"""Five standard deviations between two means. The curvature that logarithms give a continuum stays below it."""
SMALL_SAMPLE_MARGIN = 1.3
"""A smaller part of m members needs a log separation that is this over sqrt(m - 1) above the flat one. Together with
the p-value, that lets about one simulated flat continuum in a hundred through."""
RIDGE = 0.1
"""Components with less than this share of the scatter between two parts are damped in their discriminant. They hold
the curvature of a continuum, from which a step could otherwise be pieced together."""
_ROUNDING = 1e-9


class Gap(NamedTuple):
    """The least separation and the largest p-value of any two parts, and whether every two pass one check and both."""

    separation: float
    p_value: float
    is_significant: bool
    is_distinct: bool


def patient_groups(labels: Labels, patients: NDArray[np.intp]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """A patient's samples in one part are one observation. Return the first sample of each, and each sample's own."""
    _, firsts, observations = np.unique(
        patients * (labels.max() + 1) + labels, return_index=True, return_inverse=True
    )
    return firsts, observations


def measure_gap(scores: Floats, labels: Labels, share: float, patients: NDArray[np.intp]) -> Gap:
    """Test a split, given its samples' centred principal component `scores` and their `share` of the cohort."""
    firsts, observations = patient_groups(labels, patients)
    if len(firsts) < len(labels) and scores.size:
        means = centres_of(scores, observations)
        means -= means.mean(axis=0)
        scores, labels = means @ principal_axes(means, scores.shape[1]), labels[firsts]
    sizes = np.bincount(labels)
    if sizes.min() < LEAST_MEMBERS or not scores.size:
        return Gap(0.0, 1.0, False, False)
    scores = scores / np.linalg.norm(scores)
    centres = centres_of(scores, labels)
    first, second = np.array(list(combinations(range(len(sizes)), 2))).T

    p_values, n_components = _p_values(scores, labels, centres, first, second)
    separations = _separations(scores, labels, centres, first, second, n_components)
    p_value = p_values.max()
    wide_enough = separations >= needed_separation(np.minimum(sizes[first], sizes[second]))
    is_significant = bool(p_value <= SIGNIFICANCE * share)
    return Gap(
        float(separations.min()), float(p_value), is_significant, is_significant and bool(wide_enough.all())
    )


def needed_separation(smaller_size: NDArray[np.integer]) -> Floats:
    """A small part needs more, since a few samples of a continuum often lie together by chance."""
    by_chance = FLAT_SEPARATION * np.exp(SMALL_SAMPLE_MARGIN / np.sqrt(smaller_size - 1))
    return np.maximum(LEAST_SEPARATION, by_chance)


def _separations(
    scores: Floats,
    labels: Labels,
    centres: Floats,
    first: Labels,
    second: Labels,
    n_components: NDArray[np.intp],
) -> Floats:
    """For each pair of parts, (mean1 - mean2) / (sd1 + sd2) along their discriminant.

    The discriminant is a ridge regression of membership on the leading components, so it sees past programmes that vary
    within the parts. Each sample is placed by the regression without it. Otherwise three unrelated outliers, each
    with a component of its own, would make a tight group.
    """
    sizes, scatter = np.bincount(labels), (scores**2).sum(axis=0)
    in_first, in_second = labels[:, None] == first, labels[:, None] == second
    contrasts = in_first / sizes[first] - in_second / sizes[second]
    differences = centres[first] - centres[second]
    between = (differences**2).sum(axis=1) / (1 / sizes[first] + 1 / sizes[second])
    precisions = 1 / (scatter + RIDGE * between[:, None] + _ROUNDING)
    precisions[np.arange(len(scatter)) >= n_components[:, None]] = 0

    fitted, leverages = scores @ (differences * precisions).T, 1 / len(labels) + scores**2 @ precisions.T
    left_out = (fitted - leverages * contrasts) / np.maximum(1 - leverages, _ROUNDING)
    gap = left_out.mean(axis=0, where=in_first) - left_out.mean(axis=0, where=in_second)
    spread = left_out.std(axis=0, ddof=1, where=in_first) + left_out.std(axis=0, ddof=1, where=in_second)
    return np.maximum(gap, 0) / np.maximum(spread, _ROUNDING / len(labels))


def _p_values(
    scores: Floats, labels: Labels, centres: Floats, first: Labels, second: Labels
) -> tuple[Floats, NDArray[np.intp]]:
    """For each pair of parts, Hotelling's test corrected for the search, and the number of leading components used.

    That number is the one with the least p-value, which is corrected for this choice too.
    """
    sizes, (n, k) = np.bincount(labels), (len(labels), len(centres))
    used = np.arange(1, min(scores.shape[1], n - k - 1) + 1)
    residuals = (scores - centres[labels])[:, : len(used)]
    root = np.linalg.cholesky(residuals.T @ residuals + _ROUNDING * np.eye(len(used)))
    # With a triangular root, the running sum gives the statistic for the first 1, 2, ... components.
    whitened = solve_triangular(root, (centres[first] - centres[second])[:, : len(used)].T, lower=True).T
    between_to_within = np.cumsum(whitened**2, axis=1) / (1 / sizes[first] + 1 / sizes[second])[:, None]
    log_p = _log_beta_tail((n - k - used + 1) / 2, used / 2, 1 / (1 + between_to_within))

    # k parts span k - 1 components. Each further one that the test needs is charged more.
    log_p += 2 * np.log(np.maximum(used - k + 2, 1))
    log_cuts = (
        gammaln(sizes[first] + sizes[second] + 1) - gammaln(sizes[first] + 1) - gammaln(sizes[second] + 1)
    )
    return np.exp(np.minimum(log_p.min(axis=1) + log_cuts, 0)), used[log_p.argmin(axis=1)]


def _log_beta_tail(a: Floats, b: Floats, x: Floats) -> Floats:
    """The log of the regularised incomplete beta function, also where that is too small for a float.

    There it is the first term of its series, times the geometric sum that the later terms tend to.
    """
    with np.errstate(divide="ignore"):
        series = a * np.log(x) + (b - 1) * np.log1p(-np.minimum(x, 1 - _ROUNDING)) - np.log(a) - betaln(a, b)
        exact = np.log(betainc(a, b, x))
    return np.where(np.isfinite(exact), exact, series)
