"""The silhouette on many rows: search a sample, and give every other row the cluster nearest on average."""

from functools import partial

import numpy as np

from ...geometry import Geometry
from ...geometry.scores import central_rows, sum_by_cluster
from ...runtime.arrays import Floats
from ..clustering import check_distinct
from ..genetic.population import Doubles, Ints
from ..problem import Problem, Solution
from .sampling import importance_sample

SAMPLE_ROWS, SAMPLE_ROWS_PER_CLUSTER = 2000, 8
"""The sample has the larger of these two sizes."""


def search_silhouette(geometry: Geometry, problem: Problem) -> Solution:
    rows, weights = importance_sample(
        geometry, max(SAMPLE_ROWS, SAMPLE_ROWS_PER_CLUSTER * problem.k), problem.rng
    )
    matrix = geometry.matrix(rows=rows)
    check_distinct(matrix, problem.k)
    objective, population = problem.solve(matrix, weights)
    sample_labels, medoids = objective.labels(population.best_slot[0]), population.best_medoids

    shares = weights / np.bincount(sample_labels, weights)[sample_labels]
    reduce = partial(_nearest_on_average, sample_labels, shares)
    distances, nearest = geometry.reduce_tiles(rows, reduce, squared=False, dtype=np.float32)
    labels = nearest.astype(np.int32)
    labels[rows] = sample_labels
    # A sampled row's mean includes its distance of 0 to itself, which is unfair to the other rows. So of the
    # sampled rows, only the sample's medoids may become the final medoids.
    medoid_distances = distances[rows[medoids]]
    distances[rows] = np.inf
    distances[rows[medoids]] = medoid_distances
    return Solution(labels, central_rows(labels, distances))


def _nearest_on_average(labels: Ints, shares: Doubles, tile: Floats) -> Floats:
    """For each column of `tile`, its least weighted mean distance to a cluster of the sample, and that cluster."""
    means = sum_by_cluster(labels, shares, tile)
    return np.stack([means.min(axis=0), means.argmin(axis=0)]).astype(np.float32)
