"""HGACLUS as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from ._anndata import Seed, generator
from .core.geometry import Distances, Points
from .core.runtime.threads import thread_count
from .core.search.genetic.settings import Options
from .core.search.hgaclus import search


class HGAClus(ClusterMixin, BaseEstimator):
    """HGACLUS for plain matrices, on the same core as `tl.hgaclus`, whose options these are.

    With ``metric="precomputed"``, `fit` takes a square matrix of distances, and `predict` takes the distances
    from new samples (rows) to the fitted ones (columns).

    Attributes
    ----------
    labels_
        Each sample's cluster; 0 is the largest.
    medoid_indices_
        The medoids' rows, in cluster order.
    cluster_centers_
        What `predict` compares samples with, in the metric's coordinates: the centroids under the memetic
        flavor's "vrc" and "silhouette", and otherwise the medoids. None for a precomputed matrix.
    score_
        The objective's value.
    history_
        The best score by generation.

    Examples
    --------
    >>> model = HGAClus(2).fit([[0], [1], [2], [10], [12]])
    >>> model.labels_.tolist(), model.predict([[9]]).tolist()
    ([0, 0, 0, 1, 1], [1])
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        flavor: str = "memetic",
        objective: str = "vrc",
        metric: str = "euclidean",
        population_size: int | None = None,
        n_generations: int | None = None,
        crossover_rate: float | None = None,
        mutation_rate: float | None = None,
        initial_temperature: float | None = None,
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.flavor = flavor
        self.objective = objective
        self.metric = metric
        self.population_size = population_size
        self.n_generations = n_generations
        self.crossover_rate = crossover_rate
        self.mutation_rate = mutation_rate
        self.initial_temperature = initial_temperature
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: None = None) -> Self:
        """Cluster the rows of `X`."""
        X, n_threads = self._validated(X, reset=True), thread_count(self.n_jobs)
        precomputed = self.metric == "precomputed"
        geometry = (
            Distances.of(X, n_threads=n_threads)
            if precomputed
            else Points.of(X, self.metric, n_threads=n_threads)
        )
        options = Options(*(getattr(self, name) for name in Options._fields))
        result = search(geometry, self.n_clusters, generator(self.random_state)[0], self.objective, options)
        self.labels_ = result.labels
        self.medoid_indices_ = result.medoids
        self.cluster_centers_ = result.centres
        self.score_ = result.score
        self.history_ = result.history
        if precomputed:
            self._shares, self._offsets = self._linear_rule(X)
        return self

    def predict(self, X: Any) -> NDArray[np.int32]:
        """Give each row of `X` the cluster with the nearest centre."""
        check_is_fitted(self)
        X = self._validated(X, reset=False)
        if self.cluster_centers_ is None:
            to_samples = np.square(X, dtype=float) if self.objective == "vrc" else X
            to_clusters = to_samples @ self._shares - self._offsets
            return to_clusters.argmin(axis=1).astype(np.int32)
        points = Points.of(X, self.metric, n_threads=thread_count(self.n_jobs))
        labels, _ = points.nearest(self.cluster_centers_)
        return labels

    def _linear_rule(self, distances: NDArray[Any]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Weights and offsets that turn a row's distances to the fitted samples into its distance to each cluster.

        That is the distance to the medoid or, where the search moves single rows, the mean distance to the members.
        Under "vrc" the distances are squared, and the offset turns their mean into the squared distance to the
        centroid.
        """
        shares, offsets = np.zeros((len(distances), self.n_clusters)), np.zeros(self.n_clusters)
        moves_single_rows = self.flavor == "memetic" and self.objective in ("vrc", "silhouette")
        for cluster, medoid in enumerate(self.medoid_indices_):
            members = np.flatnonzero(self.labels_ == cluster) if moves_single_rows else np.array([medoid])
            shares[members, cluster] = 1 / len(members)
            if self.objective == "vrc":
                offsets[cluster] = np.square(distances[np.ix_(members, members)], dtype=float).mean() / 2
        return shares, offsets

    def _validated(self, X: Any, *, reset: bool) -> Any:
        sparse_formats = False if self.metric == "precomputed" else ["csr", "csc"]
        return validate_data(self, X, accept_sparse=sparse_formats, reset=reset)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        tags.input_tags.sparse = self.metric != "precomputed"
        return tags
