"""Whether each class of a reference exists in a new cohort.

A classifier puts samples in classes whether they exist or not, and in correlated genes any division looks tight. So a
class must pass three tests, and its p-value is the largest of theirs.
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

VARIABLE_GENES = 2000
RIDGE = 2
"""In units of a standardised gene's variance. A class's axis then leans away from the strongest programmes."""
N_PERMUTATIONS = 999
MARKERS_A_CLASS = 50


class ClassEvidence(NamedTuple):
    p_axis: float
    """The cohort varies along the class's axis no more than along those of random splits of the reference."""
    p_markers: float
    """Its markers vary together no more than other genes would."""
    in_group_proportion: float
    """Of its samples, the share whose nearest neighbour is in it too (Kapp and Tibshirani 2007)."""
    markers: NDArray[np.intp]
    agreement: Floats
    """Each marker's correlation with the class's other markers in the cohort, positive if it agrees."""
    effects: Floats
    """Two rows: each marker's difference between the class and the rest, in the reference and in the cohort."""


def weigh_evidence(
    classifier: Classifier,
    members: NDArray[np.intp],
    values: Floats,
    labels: Labels,
    rng: np.random.Generator,
) -> list[ClassEvidence]:
    """The reference's `members`, and the cohort's complete `values`, have a row a patient. -1 labels no class."""
    known, ours, theirs = (
        classifier.labels[members],
        _standardised(classifier.values[members]),
        _standardised(values),
    )
    variable = _variable_genes(classifier)
    p_axes = _axis_p_values(ours[:, variable], known, theirs[:, variable], rng)
    nearest = np.where(
        np.eye(len(values), dtype=bool), np.inf, squared_distances(theirs[:, variable])
    ).argmin(axis=1)
    found = []
    for label, effects in enumerate(classifier.discriminant.centroids.effects):
        markers, inside = np.argsort(-np.abs(effects), kind="stable")[:MARKERS_A_CLASS], labels == label
        evidence = ClassEvidence(
            p_axes[label],
            coherence_p_value(theirs[:, markers], effects[None, markers]),
            inside[nearest[inside]].mean() if inside.any() else np.nan,
            markers,
            item_rest_correlations(theirs[:, markers], np.sign(effects[markers])),
            np.array(
                [_difference(ours[:, markers], known == label), _difference(theirs[:, markers], inside)]
            ),
        )
        found.append(evidence)
    return found


def joint_axis_p_values(
    layers: list[tuple[Classifier, NDArray[np.intp], Floats]], rng: np.random.Generator
) -> list[float]:
    """Each class's `p_axis` in several layers side by side, for a class that no layer sets apart from all others.

    Each layer is a classifier, its members and the cohort's values, with the same patients in the same order.
    """
    ours, theirs = [], []
    for classifier, members, values in layers:
        variable = _variable_genes(classifier)
        # Each layer counts the same, and a column has a mean square of 1.
        ours.append(_standardised(classifier.values[np.ix_(members, variable)]) / np.sqrt(len(variable)))
        theirs.append(_standardised(values[:, variable]) / np.sqrt(len(variable)))
    scale = np.sqrt(sum(own.shape[1] for own in ours) / len(layers))
    return _axis_p_values(np.hstack(ours) * scale, classifier.labels[members], np.hstack(theirs) * scale, rng)


def _variable_genes(classifier: Classifier) -> NDArray[np.intp]:
    return np.argsort(-classifier.values.var(axis=0), kind="stable")[:VARIABLE_GENES]


def share_p_values(labels: Labels, known: Labels, cross_validated: Labels) -> Floats:
    """For each class, that no more of the cohort's `labels` are it than the mistakes in the reference would give."""
    classes = np.arange(known.max() + 1)[:, None]
    others = known != classes
    rates = ((others & (cross_validated == classes)).sum(axis=1) + 1) / (others.sum(axis=1) + 2)
    return binom.sf((labels == classes).sum(axis=1) - 1, len(labels), rates)


def _axis_p_values(
    reference: Floats, labels: Labels, cohort: Floats, rng: np.random.Generator
) -> list[float]:
    """The statistic is the cohort's variance along a class's axis, over the reference's inside and outside the class.

    An axis is a ridge regression on the class, and each member is scored as if left out of it. Shuffling the labels
    gives axes that keep the genes' correlation, and an exact test of a random split.
    """
    n, n_genes = reference.shape
    inverse = np.linalg.inv(reference @ reference.T / n_genes + RIDGE * np.eye(n))
    to_cohort = cohort @ reference.T / n_genes
    shuffled = np.column_stack([labels, rng.permuted(np.tile(labels, (N_PERMUTATIONS, 1)), axis=1).T])
    p_values = []
    for label in range(labels.max() + 1):
        inside = shuffled == label
        targets = inside - inside.mean(axis=0)
        weights = inverse @ targets
        left_out = targets - weights / inverse.diagonal()[:, None]
        means = np.where(inside, left_out.mean(axis=0, where=inside), left_out.mean(axis=0, where=~inside))
        ratios = (to_cohort @ weights).var(axis=0) / np.maximum((left_out - means).var(axis=0), 1e-30)
        p_values.append(float((ratios >= ratios[0] * (1 - 1e-9)).mean()))
    return p_values


def _standardised(values: Floats) -> Floats:
    centred = values - values.mean(axis=0, dtype=float)
    return centred / np.maximum(centred.std(axis=0), 1e-6)


def _difference(values: Floats, inside: NDArray[np.bool_]) -> Floats:
    if inside.all() or not inside.any():
        return np.full(values.shape[1], np.nan)
    return values[inside].mean(axis=0) - values[~inside].mean(axis=0)
