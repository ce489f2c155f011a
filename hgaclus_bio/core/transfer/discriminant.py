"""Linear discriminant analysis on the marker genes, with a covariance that is shrunk toward its diagonal."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..geometry.scores import Labels
from ..runtime.arrays import Floats

N_MARKERS = 500
"""From 200 to 4,000 classify about equally well."""
CORRELATION_WEIGHT = 0.3
"""Of the genes' covariance within classes, which is added to the identity. 0 would give the nearest centroid."""
VARIANCE_OFFSET = 0.5
"""This share of the median variance is added to each gene's, so that none looks precise by chance."""
N_FOLDS = 5


@dataclass(frozen=True)
class Centroids:
    """Classes x genes `means`, and each gene's moderated standard deviation within classes."""

    means: Floats
    sd: Floats

    @classmethod
    def fit(cls, values: Floats, labels: Labels) -> "Centroids":
        sizes = np.bincount(labels)
        means = (np.eye(len(sizes), dtype=values.dtype)[labels] / sizes).astype(values.dtype).T @ values
        residuals = values - means[labels]
        variances = np.einsum("ij,ij->j", residuals, residuals).astype(float) / max(
            len(labels) - len(sizes), 1
        )
        # Classes may have no variance within them at all.
        least = 1e-9 * means.var(axis=0).mean(dtype=float) + 1e-30
        return cls(means.astype(float), np.sqrt(variances + VARIANCE_OFFSET * np.median(variances) + least))

    @property
    def effects(self) -> Floats:
        """Classes x genes: each class's difference from the mean of all classes, in standard deviations."""
        return (self.means - self.means.mean(axis=0)) / self.sd

    def ranking(self) -> NDArray[np.intp]:
        """All genes, as the classes take turns to pick their strongest marker, up or down."""
        picks = np.argsort(-np.abs(self.effects), axis=1, kind="stable").T.ravel()
        return picks[np.sort(np.unique(picks, return_index=True)[1])]

    def scaled_residuals(self, values: Floats, labels: Labels, genes: NDArray[np.intp]) -> Floats:
        """R, such that the shrunken covariance of the standardised `genes` is the identity plus R'R."""
        residuals = (values[:, genes] - self.means[:, genes][labels]) / self.sd[genes]
        return residuals * np.sqrt(CORRELATION_WEIGHT / max(len(labels) - len(self.means), 1))


@dataclass(frozen=True)
class Discriminant:
    """`weights`, markers x classes, turn a sample into a score for each class."""

    centroids: Centroids
    markers: NDArray[np.intp]
    weights: Floats

    @classmethod
    def fit(cls, values: Floats, labels: Labels) -> "Discriminant":
        centroids = Centroids.fit(values, labels)
        markers = centroids.ranking()[:N_MARKERS]
        residuals = centroids.scaled_residuals(values, labels, markers)
        weights = np.linalg.solve(
            np.eye(len(markers)) + residuals.T @ residuals, centroids.effects[:, markers].T
        )
        return cls(centroids, markers, weights / centroids.sd[markers, None])

    def scores(self, values: Floats) -> Floats:
        """Samples x classes. A missing value counts for no class."""
        offsets = values[:, self.markers] - self.centroids.means[:, self.markers].mean(axis=0)
        return np.nan_to_num(offsets) @ self.weights


def folds(labels: Labels, patients: NDArray[np.intp]) -> Iterator[NDArray[np.bool_]]:
    """The held-out samples of each fold. A class's patients are dealt out in turn, and replicates stay together."""
    _, turns = np.unique(labels * (patients.max() + 1) + patients, return_inverse=True)
    return (turns % N_FOLDS == fold for fold in range(min(N_FOLDS, turns.max() + 1)))


def patients_in_each(labels: Labels, patients: NDArray[np.intp], k: int) -> NDArray[np.intp]:
    return np.bincount(np.unique(np.column_stack([labels, patients]), axis=0)[:, 0], minlength=k)
