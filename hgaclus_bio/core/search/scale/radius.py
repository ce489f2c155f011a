"""The radius on many rows.

Only the outermost rows decide a radius. The search runs on a sample, the rows that its answer leaves outside
join the sample with the best centres for them, and that repeats until none is left outside.
"""

from functools import partial

import numpy as np

from ...geometry import Geometry
from ...runtime.arrays import Floats
from ..clustering import check_distinct
from ..genetic.population import Ints
from ..problem import Problem, Solution, survivors
from .sampling import Rows, best_of_each, farthest, importance_sample

SAMPLE_ROWS = 1000
OUTERMOST = 256
CENTRES = 128
MOST_ROUNDS = 12


def search_radius(geometry: Geometry, problem: Problem) -> Solution:
    k = problem.k
    rows = importance_sample(geometry, max(SAMPLE_ROWS, 4 * k), problem.rng).rows
    best, least, strings = None, np.inf, np.empty((0, k), np.intp)
    for _ in range(MOST_ROUNDS):
        matrix = geometry.matrix(rows=rows)
        check_distinct(matrix, k)
        population = problem.solve(matrix, seeds=np.searchsorted(rows, strings), effort=0.25)[1]
        strings = rows[population.medoids[survivors(population)]]
        labels, distances = geometry.nearest_rows(strings[0], np.float32)
        if distances.max() < least:
            best, least = strings[0], distances.max()
        elif distances.max() <= distances[rows].max():
            break
        rim = np.union1d(
            farthest(distances, OUTERMOST // 2), best_of_each(labels, -distances, 2 + OUTERMOST // k // 2)
        )
        known = np.union1d(rim, rows[best_of_each(labels[rows], -distances[rows], 2 + OUTERMOST // k)])
        rows = np.union1d(np.union1d(rows, rim), _centres(geometry, known, labels, 1 + CENTRES // k))
    return Solution(None, best)


def _centres(geometry: Geometry, rim: Rows, labels: Ints, count: int) -> Rows:
    """For each cluster, the rows whose largest distance to its `rim` rows is least."""
    rim = rim[np.argsort(labels[rim], kind="stable")]
    starts = np.flatnonzero(np.diff(labels[rim], prepend=-1))
    reach, cluster = geometry.reduce_tiles(
        rim, partial(_least_reach, starts), squared=False, dtype=np.float32
    )
    return best_of_each(cluster.astype(np.int32), reach, count)


def _least_reach(starts: Rows, tile: Floats) -> Floats:
    reach = np.stack([part.max(axis=0) for part in np.split(tile, starts[1:])])
    return np.stack([reach.min(axis=0), reach.argmin(axis=0).astype(np.float32)])
