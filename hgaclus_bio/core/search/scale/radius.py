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
from .sampling import Rows, importance_sample, largest, least_of_each_group

SAMPLE_ROWS, SAMPLE_ROWS_PER_CLUSTER = 1000, 4
"""The first sample has the larger of these two sizes."""
OUTERMOST = 256
"""About this many outermost rows join the sample in a round: half the farthest overall, half by cluster."""
CENTRES = 128
"""About this many candidate medoids join it too."""
MAX_ROUNDS = 12
EFFORT = 0.25
"""Each round's share of the usual patience."""


def search_radius(geometry: Geometry, problem: Problem) -> Solution:
    k = problem.k
    rows = importance_sample(geometry, max(SAMPLE_ROWS, SAMPLE_ROWS_PER_CLUSTER * k), problem.rng).rows
    best, least_radius, strings = None, np.inf, np.empty((0, k), np.intp)
    for _ in range(MAX_ROUNDS):
        matrix = geometry.matrix(rows=rows)
        check_distinct(matrix, k)
        _, population = problem.solve(matrix, seeds=np.searchsorted(rows, strings), effort=EFFORT)
        strings = rows[population.medoids[survivors(population)]]
        labels, distances = geometry.nearest_rows(strings[0], np.float32)
        if distances.max() < least_radius:
            best, least_radius = strings[0], float(distances.max())
        elif distances.max() <= distances[rows].max():
            break
        rows = _extend_sample(geometry, rows, labels, distances, k)
    return Solution(None, best)


def _extend_sample(geometry: Geometry, rows: Rows, labels: Ints, distances: Floats, k: int) -> Rows:
    """Add the rows that are farthest from their medoids, and the rows that would be the best medoids for them."""
    farthest_overall = largest(distances, OUTERMOST // 2)
    farthest_by_cluster = least_of_each_group(labels, -distances, 2 + OUTERMOST // k // 2)
    outermost = np.union1d(farthest_overall, farthest_by_cluster)
    outermost_in_sample = rows[least_of_each_group(labels[rows], -distances[rows], 2 + OUTERMOST // k)]
    centres = _centres(geometry, np.union1d(outermost, outermost_in_sample), labels, 1 + CENTRES // k)
    return np.union1d(np.union1d(rows, outermost), centres)


def _centres(geometry: Geometry, outermost: Rows, labels: Ints, count: int) -> Rows:
    """For each cluster, the rows whose largest distance to its `outermost` rows is least."""
    outermost = outermost[np.argsort(labels[outermost], kind="stable")]
    starts = np.flatnonzero(np.diff(labels[outermost], prepend=-1))
    radii, cluster = geometry.reduce_tiles(
        outermost, partial(_least_radius, starts), squared=False, dtype=np.float32
    )
    return least_of_each_group(cluster.astype(np.int32), radii, count)


def _least_radius(starts: Rows, tile: Floats) -> Floats:
    """For each column of `tile`, the least radius with which it covers one cluster's rows, and that cluster.

    The tile's rows are sorted by cluster, and `starts` are the first of each.
    """
    radii = np.stack([part.max(axis=0) for part in np.split(tile, starts[1:])])
    return np.stack([radii.min(axis=0), radii.argmin(axis=0).astype(np.float32)])
