"""Linear discriminant analysis on the marker genes, with a covariance that is shrunk toward its diagonal."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..geometry.scores import Labels
from ..runtime.arrays import Floats

N_MARKERS = 500
"""From 200 to 4,000 markers classify about equally well."""
CORRELATION_WEIGHT = 0.3
"""The weight of the genes' covariance within classes, which is added to the identity. 0 gives the nearest centroid."""
VARIANCE_OFFSET = 0.5
"""This share of the median variance is added to each gene's, so that none looks precise by chance."""
N_FOLDS = 5


@dataclass(frozen=True)
class Centroids:
    """Classes x genes `means`, and each gene's moderated standard deviation within classes."""

    means: Floats
    sd: Floats

    @classmethod
    def fit(cls, values: Floats, labels: Labels) -> Centroids:
        sizes = np.bincount(labels)
        membership = np.eye(len(sizes), dtype=values.dtype)[labels]
        means = (membership / sizes).astype(values.dtype).T @ values
        residuals = values - means[labels]
        degrees_of_freedom = max(len(labels) - len(sizes), 1)
        variances = np.einsum("ij,ij->j", residuals, residuals).astype(float) / degrees_of_freedom
        # Classes may have no variance within them at all.
        epsilon = 1e-9 * means.var(axis=0).mean(dtype=float) + 1e-30
        return cls(means.astype(float), np.sqrt(variances + VARIANCE_OFFSET * np.median(variances) + epsilon))

    @property
    def grand_mean(self) -> Floats:
        """Each gene's mean over the classes, which count equally whatever their sizes."""
        return self.means.mean(axis=0)

    @property
    def effects(self) -> Floats:
        """Classes x genes: each class's difference from the `grand_mean`, in standard deviations."""
        return (self.means - self.grand_mean) / self.sd

    def ranking(self) -> NDArray[np.intp]:
        """All genes, as the classes take turns to pick their strongest marker, up or down."""
        by_class = np.argsort(-np.abs(self.effects), axis=1, kind="stable")
        picks = by_class.T.ravel()
        _, first_picks = np.unique(picks, return_index=True)
        return picks[np.sort(first_picks)]

    def scaled_residuals(self, values: Floats, labels: Labels, genes: NDArray[np.intp]) -> Floats:
        """The matrix R for which the shrunken covariance of the standardised `genes` is the identity plus R'R."""
        residuals = (values[:, genes] - self.means[:, genes][labels]) / self.sd[genes]
        degrees_of_freedom = max(len(labels) - len(self.means), 1)
        return residuals * np.sqrt(CORRELATION_WEIGHT / degrees_of_freedom)


@dataclass(frozen=True)
class Discriminant:
    """`weights`, markers x classes, turn a sample into a score for each class."""

    centroids: Centroids
    markers: NDArray[np.intp]
    weights: Floats

    @classmethod
    def fit(cls, values: Floats, labels: Labels) -> Discriminant:
        centroids = Centroids.fit(values, labels)
        markers = centroids.ranking()[:N_MARKERS]
        residuals = centroids.scaled_residuals(values, labels, markers)
        covariance = np.eye(len(markers)) + residuals.T @ residuals
        weights = np.linalg.solve(covariance, centroids.effects[:, markers].T)
        return cls(centroids, markers, weights / centroids.sd[markers, None])

    def scores(self, values: Floats) -> Floats:
        """Samples x classes. A missing value counts for no class."""
        offsets = values[:, self.markers] - self.centroids.means[:, self.markers].mean(axis=0)
        return np.nan_to_num(offsets) @ self.weights

    @property
    def centroid_scores(self) -> Floats:
        """Classes x classes, and symmetric: the scores of the centroids themselves."""
        return self.scores(self.centroids.means)


def folds(labels: Labels, patients: NDArray[np.intp]) -> Iterator[NDArray[np.bool_]]:
    """A mask of the held-out samples of each fold. Folds are stratified by class, and replicates stay together."""
    # Number the patients class by class, and deal those numbers out to the folds in turn.
    _, numbers = np.unique(labels * (patients.max() + 1) + patients, return_inverse=True)
    return (numbers % N_FOLDS == fold for fold in range(min(N_FOLDS, int(numbers.max()) + 1)))


def one_per_patient(labels: NDArray[np.integer], patients: NDArray[np.intp]) -> NDArray[np.intp]:
    """The positions of each patient's first sample in each class."""
    _, first = np.unique(np.column_stack([labels, patients]), axis=0, return_index=True)
    return np.sort(first)


def patients_per_class(labels: Labels, patients: NDArray[np.intp], k: int) -> NDArray[np.intp]:
    return np.bincount(labels[one_per_patient(labels, patients)], minlength=k)


def balanced_accuracy(labels: NDArray[np.integer], predicted: NDArray[np.integer]) -> float:
    """The mean over the classes of the share of their samples that were predicted correctly."""
    return float(np.mean(np.bincount(labels, labels == predicted) / np.bincount(labels)))
