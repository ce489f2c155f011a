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

SAMPLE_ROWS = 2000


def search_silhouette(geometry: Geometry, problem: Problem) -> Solution:
    rows, weights = importance_sample(geometry, max(SAMPLE_ROWS, 8 * problem.k), problem.rng)
    matrix = geometry.matrix(rows=rows)
    check_distinct(matrix, problem.k)
    objective, population = problem.solve(matrix, weights)
    sampled, medoids = objective.labels(population.best[-1]), population.best[:-1]

    reduce = partial(_nearest_on_average, sampled, weights / np.bincount(sampled, weights)[sampled])
    distances, nearest = geometry.reduce_tiles(rows, reduce, squared=False, dtype=np.float32)
    labels = nearest.astype(np.int32)
    labels[rows] = sampled
    # A sampled row counts its own distance of 0, so only the sample's medoid competes with the other rows.
    kept = distances[rows[medoids]]
    distances[rows] = np.inf
    distances[rows[medoids]] = kept
    return Solution(labels, central_rows(labels, distances))


def _nearest_on_average(labels: Ints, shares: Doubles, tile: Floats) -> Floats:
    means = sum_by_cluster(labels, shares, tile)
    return np.stack([means.min(axis=0), means.argmin(axis=0)]).astype(np.float32)
