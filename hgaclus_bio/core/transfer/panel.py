"""A few genes that classify nearly as well as all, and their accuracy when they are chosen inside each fold."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from ..geometry.scores import Labels
from ..runtime.arrays import Floats
from ..runtime.threads import thread_map
from .classifier import Classifier, GeneSelector
from .discriminant import Centroids, folds, patients_per_class

N_CANDIDATES = 1000
"""A panel is chosen among this many of the strongest markers."""
SHARED_NOISE_SD = 10
"""Subtracting each sample's mean hides what all the genes do together. Genes are then chosen as if they all shared a
noise of this many times a typical gene's standard deviation."""


def choose_genes(values: Floats, labels: Labels, n_genes: int, centres_samples: bool) -> NDArray[np.intp]:
    """Forward selection: add the gene that most lowers the error between the pairs of classes, given the genes so far.

    Two classes at a Mahalanobis distance D are confused with a probability of at most exp(-D**2 / 8). So the pairs that
    are still close get the next gene, and a gene that repeats an earlier one adds little.
    """
    centroids = Centroids.fit(values, labels)
    candidates = centroids.ranking()[: max(N_CANDIDATES, n_genes)]
    residuals = centroids.scaled_residuals(values, labels, candidates)
    if centres_samples:
        shared_noise = SHARED_NOISE_SD * np.median(centroids.sd) / centroids.sd[candidates]
        residuals = np.vstack([residuals, shared_noise])

    # Pairs of classes x candidates, and each candidate's variance. Both are conditional on the chosen genes.
    differences = np.array([one - other for one, other in combinations(centroids.effects[:, candidates], 2)])
    variances = 1 + (residuals**2).sum(axis=0)
    # D**2 for each pair of classes, on the chosen genes.
    squared_distances = np.zeros(len(differences))
    # The Cholesky factor of the covariance, which gains a row with each chosen gene.
    cholesky = np.zeros((min(n_genes, len(candidates)), len(candidates)))
    chosen: list[int] = []
    for step in range(len(cholesky)):
        gains = differences**2 / variances
        # Relative to the closest pair's, so that they cannot all underflow.
        errors = np.exp((squared_distances.min() - squared_distances) / 8)
        error_reductions = errors @ -np.expm1(-gains / 8)
        error_reductions[chosen] = -1
        best = int(error_reductions.argmax())
        chosen.append(best)
        squared_distances += gains[:, best]

        # Condition the candidates on the new gene.
        sd = np.sqrt(variances[best])
        covariances = residuals[:, best] @ residuals - cholesky[:step, best] @ cholesky[:step]
        cholesky[step] = covariances / sd
        differences -= np.outer(differences[:, best] / sd, cholesky[step])
        variances = np.maximum(variances - cholesky[step] ** 2, 1)
    return candidates[chosen]


def on_panel(values: Floats, genes: NDArray[np.intp], centres_samples: bool) -> Floats:
    """The values that a laboratory would have if it measured only these genes."""
    values = values[:, genes]
    return values - values.mean(axis=1, keepdims=True) if centres_samples else values


def panel_selector(
    values: Floats, labels: Labels, is_shared: NDArray[np.bool_], centres_samples: bool
) -> GeneSelector | None:
    """A function that chooses a panel anew, if the shared genes look like one that was chosen from these very values.

    They do if half of them are in a panel of twice their number. Cross-validation on genes that were chosen with all
    the labels would make even a random split look real.
    """
    size = int(is_shared.sum())
    larger_panel = choose_genes(values, labels, 2 * size, centres_samples)
    if is_shared[larger_panel].sum() < size / 2:
        return None

    def select_genes(is_training: NDArray[np.bool_]) -> Floats:
        genes = choose_genes(values[is_training], labels[is_training], size, centres_samples)
        return on_panel(values, genes, centres_samples)

    return select_genes


class HeldOutLabels(NamedTuple):
    """Panels x samples: each sample's class when it was held out, by the classifier and by the nearest centroid."""

    by_classifier: NDArray[np.intp]
    by_centroid: NDArray[np.intp]


def cross_validate(
    values: Floats,
    labels: Labels,
    patients: NDArray[np.intp],
    sizes: Sequence[int],
    centres_samples: bool,
    n_threads: int,
) -> HeldOutLabels:
    """A row for a panel of each of the `sizes`, and a last row for all genes. Each class needs three patients."""
    by_classifier, by_centroid = np.empty((2, len(sizes) + 1, len(labels)), np.intp)

    def run_fold(is_held_out: NDArray[np.bool_]) -> None:
        is_training = ~is_held_out
        training_labels, training_patients = labels[is_training], patients[is_training]
        assert patients_per_class(training_labels, training_patients, int(labels.max()) + 1).min() > 1
        genes = choose_genes(values[is_training], training_labels, max(sizes, default=0), centres_samples)
        for row, size in enumerate([*sizes, None]):
            panel = values if size is None else on_panel(values, genes[:size], centres_samples)
            classifier = Classifier.fit(panel[is_training], training_labels, training_patients)
            held_out, centroids = panel[is_held_out], classifier.discriminant.centroids
            to_centres = cdist(classifier.positions(held_out), classifier.centres)
            to_centroids = cdist(held_out / centroids.sd, centroids.means / centroids.sd)
            by_classifier[row, is_held_out] = to_centres.argmin(axis=1)
            by_centroid[row, is_held_out] = to_centroids.argmin(axis=1)

    thread_map(run_fold, list(folds(labels, patients)), n_threads)
    return HeldOutLabels(by_classifier, by_centroid)
