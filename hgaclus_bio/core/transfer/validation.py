"""Whether each class of a reference exists in a new cohort.

A classifier puts samples in classes whether they exist or not, and in correlated genes any division looks tight. So a
class must pass three tests, and its p-value is the largest of theirs:

- axis: the cohort varies along the class's axis more than along those of random splits of the reference;
- markers: the class's markers rise and fall together in the cohort;
- share: the class gets more samples than the classifier's mistakes would give it.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.stats import binom

from ..geometry.components import squared_distances
from ..geometry.scores import Labels
from ..runtime.arrays import Floats
from .classifier import Classifier
from .coherence import coherence_p_value, item_rest_correlations

N_VARIABLE_GENES = 2000
"""Axes and nearest neighbours are found on this many of the reference's most variable genes."""
RIDGE = 2
"""The penalty, in units of a standardised gene's variance. A class's axis then leans away from the strongest
expression programmes."""
N_PERMUTATIONS = 999
MARKERS_PER_CLASS = 50


class ClassEvidence(NamedTuple):
    p_axis: float
    p_markers: float
    in_group_proportion: float
    """Of the class's samples, the share whose nearest neighbour is in it too (Kapp and Tibshirani 2007)."""
    markers: NDArray[np.intp]
    marker_agrees: NDArray[np.bool_]
    """Whether each marker correlates with the class's other markers in the cohort as it does in the reference."""
    reference_differences: Floats
    """Each marker's difference between the class and the rest in the reference, in standard deviations."""
    cohort_differences: Floats


def class_evidence(
    classifier: Classifier,
    reference_rows: NDArray[np.intp],
    values: Floats,
    labels: Labels,
    rng: np.random.Generator,
) -> list[ClassEvidence]:
    """The axis test and the marker test of each class, in one layer.

    `reference_rows` picks one of the classifier's training samples for each patient. `values` has a row for each
    patient of the cohort, and none missing. `labels` are their predicted classes, or -1 for none.
    """
    reference_labels = classifier.labels[reference_rows]
    reference, cohort = _standardised(classifier.values[reference_rows]), _standardised(values)
    genes = _variable_genes(classifier)
    p_axes = _axis_p_values(reference[:, genes], reference_labels, cohort[:, genes], rng)
    distances = squared_distances(cohort[:, genes])
    np.fill_diagonal(distances, np.inf)
    nearest_neighbours = distances.argmin(axis=1)

    evidence = []
    for label, effects in enumerate(classifier.discriminant.centroids.effects):
        markers = np.argsort(-np.abs(effects), kind="stable")[:MARKERS_PER_CLASS]
        inside = labels == label
        evidence.append(
            ClassEvidence(
                p_axis=p_axes[label],
                p_markers=coherence_p_value(cohort[:, markers], effects[None, markers]),
                in_group_proportion=inside[nearest_neighbours[inside]].mean() if inside.any() else np.nan,
                markers=markers,
                marker_agrees=item_rest_correlations(cohort[:, markers], np.sign(effects[markers])) > 0,
                reference_differences=_mean_difference(reference[:, markers], reference_labels == label),
                cohort_differences=_mean_difference(cohort[:, markers], inside),
            )
        )
    return evidence


def joint_axis_p_values(
    layers: list[tuple[Classifier, NDArray[np.intp], Floats]], rng: np.random.Generator
) -> list[float]:
    """The axis test on several layers side by side, for a class that no one layer sets apart from all others.

    Each layer is the first three arguments of `class_evidence`, with the same patients in the same order.
    """
    reference, cohort = [], []
    for classifier, reference_rows, values in layers:
        genes = _variable_genes(classifier)
        # Each layer counts the same, however many genes it has.
        reference.append(
            _standardised(classifier.values[np.ix_(reference_rows, genes)]) / np.sqrt(len(genes))
        )
        cohort.append(_standardised(values[:, genes]) / np.sqrt(len(genes)))
    # `RIDGE` takes columns whose mean square is 1 on average.
    scale = np.sqrt(sum(layer.shape[1] for layer in reference) / len(layers))
    labels = classifier.labels[reference_rows]
    return _axis_p_values(np.hstack(reference) * scale, labels, np.hstack(cohort) * scale, rng)


def share_p_values(labels: Labels, reference_labels: Labels, held_out_labels: Labels) -> Floats:
    """For each class, a binomial test of its count among the cohort's `labels` against its false positive rate.

    That rate is from cross-validation in the reference, with a pseudocount of one for each outcome.
    """
    classes = np.arange(reference_labels.max() + 1)[:, None]
    is_other_class = reference_labels != classes
    n_false_positives = (is_other_class & (held_out_labels == classes)).sum(axis=1)
    false_positive_rates = (n_false_positives + 1) / (is_other_class.sum(axis=1) + 2)
    counts = (labels == classes).sum(axis=1)
    return binom.sf(counts - 1, len(labels), false_positive_rates)


def _axis_p_values(
    reference: Floats, labels: Labels, cohort: Floats, rng: np.random.Generator
) -> list[float]:
    """The statistic is the cohort's variance along a class's axis, over the reference's inside and outside the class.

    An axis is a ridge regression of class membership on the genes, and each reference sample is scored as if left out
    of it. Shuffling the labels gives axes that keep the genes' correlation, and an exact test of a random split.
    """
    n, n_genes = reference.shape
    # The regression is solved in its dual form, so that one inverse serves every class and permutation.
    inverse = np.linalg.inv(reference @ reference.T / n_genes + RIDGE * np.eye(n))
    cohort_kernel = cohort @ reference.T / n_genes
    # Samples x labellings, of which the first is the real one.
    permuted = rng.permuted(np.tile(labels, (N_PERMUTATIONS, 1)), axis=1)
    labellings = np.column_stack([labels, permuted.T])

    p_values = []
    for label in range(labels.max() + 1):
        inside = labellings == label
        targets = inside - inside.mean(axis=0)
        dual_weights = inverse @ targets
        left_out = targets - dual_weights / inverse.diagonal()[:, None]
        means = np.where(inside, left_out.mean(axis=0, where=inside), left_out.mean(axis=0, where=~inside))
        variance_within = np.maximum((left_out - means).var(axis=0), 1e-30)
        statistics = (cohort_kernel @ dual_weights).var(axis=0) / variance_within
        # A permutation that ties with the real labels counts, despite rounding.
        p_values.append(float((statistics >= statistics[0] * (1 - 1e-9)).mean()))
    return p_values


def _variable_genes(classifier: Classifier) -> NDArray[np.intp]:
    return np.argsort(-classifier.values.var(axis=0), kind="stable")[:N_VARIABLE_GENES]


def _standardised(values: Floats) -> Floats:
    centred = values - values.mean(axis=0, dtype=float)
    return centred / np.maximum(centred.std(axis=0), 1e-6)


def _mean_difference(values: Floats, inside: NDArray[np.bool_]) -> Floats:
    """Each gene's mean in the samples `inside` minus that in the others; NaN if either side is empty."""
    if inside.all() or not inside.any():
        return np.full(values.shape[1], np.nan)
    return values[inside].mean(axis=0) - values[~inside].mean(axis=0)
