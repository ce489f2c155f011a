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
from .classifier import Chooser, Classifier
from .discriminant import Centroids, folds, patients_in_each

CANDIDATES = 1000
"""A panel is chosen among this many of the strongest markers."""
LEVEL_NOISE = 10


def choose_genes(values: Floats, labels: Labels, n_genes: int, centres_samples: bool) -> NDArray[np.intp]:
    """Add, one at a time, the gene that most lowers the error between the pairs of classes, given the genes so far.

    Two classes at a Mahalanobis distance D are confused with a probability of at most exp(-D**2 / 8). So the pairs that
    are still close get the next gene, and a gene that repeats an earlier one adds little.
    """
    centroids = Centroids.fit(values, labels)
    candidates = centroids.ranking()[: max(CANDIDATES, n_genes)]
    residuals = centroids.scaled_residuals(values, labels, candidates)
    if centres_samples:
        # Subtracting each sample's mean hides what all the genes do together, as a large shared noise would.
        residuals = np.vstack([residuals, LEVEL_NOISE * np.median(centroids.sd) / centroids.sd[candidates]])
    differences = np.array([a - b for a, b in combinations(centroids.effects[:, candidates], 2)])
    variances, squared = 1 + (residuals**2).sum(axis=0), np.zeros(len(differences))
    # The Cholesky factor of the chosen genes' covariance, by which the others are conditioned on them.
    factor = np.zeros((min(n_genes, len(candidates)), len(candidates)))
    chosen: list[int] = []
    for step in range(len(factor)):
        gains = differences**2 / variances
        benefits = np.exp((squared.min() - squared) / 8) @ -np.expm1(-gains / 8)
        benefits[chosen] = -1
        chosen.append(best := int(benefits.argmax()))
        sd = np.sqrt(variances[best])
        factor[step] = (residuals[:, best] @ residuals - factor[:step, best] @ factor[:step]) / sd
        squared += gains[:, best]
        differences -= np.outer(differences[:, best] / sd, factor[step])
        variances = np.maximum(variances - factor[step] ** 2, 1)
    return candidates[chosen]


def on_panel(values: Floats, genes: NDArray[np.intp], centres_samples: bool) -> Floats:
    """The values that a laboratory would have if it measured only these genes."""
    values = values[:, genes]
    return values - values.mean(axis=1, keepdims=True) if centres_samples else values


def as_panel(
    values: Floats, labels: Labels, is_shared: NDArray[np.bool_], centres_samples: bool
) -> Chooser | None:
    """If the shared genes look like a panel that was chosen from these very values, the way to choose one anew.

    Cross-validation on genes that were chosen with all the labels would make even a random split look real.
    """
    size = int(is_shared.sum())
    if is_shared[choose_genes(values, labels, 2 * size, centres_samples)].sum() < size / 2:
        return None
    return lambda known: on_panel(
        values, choose_genes(values[known], labels[known], size, centres_samples), centres_samples
    )


class HeldOut(NamedTuple):
    """Sizes x samples: each sample's class when it was held out, by the classifier and by the nearest centroid."""

    by_classifier: NDArray[np.intp]
    by_centroid: NDArray[np.intp]


def cross_validate(
    values: Floats,
    labels: Labels,
    patients: NDArray[np.intp],
    sizes: Sequence[int],
    centres: bool,
    n_threads: int,
) -> HeldOut:
    """A row for each of the rising `sizes`, of which the last stands for all genes. Each class needs three patients."""
    found = HeldOut(*np.empty((2, len(sizes), len(labels)), np.intp))

    def run(held: NDArray[np.bool_]) -> None:
        known = labels[~held]
        assert patients_in_each(known, patients[~held], labels.max() + 1).min() > 1
        genes = choose_genes(values[~held], known, max(sizes[:-1], default=0), centres)
        for row, size in enumerate(sizes):
            panel = values if row == len(sizes) - 1 else on_panel(values, genes[:size], centres)
            classifier = Classifier.fit(panel[~held], known, patients[~held])
            centroids = classifier.discriminant.centroids
            found.by_classifier[row, held] = cdist(
                classifier.positions(panel[held]), classifier.centres
            ).argmin(axis=1)
            found.by_centroid[row, held] = cdist(
                panel[held] / centroids.sd, centroids.means / centroids.sd
            ).argmin(axis=1)

    thread_map(run, list(folds(labels, patients)), n_threads)
    return found
