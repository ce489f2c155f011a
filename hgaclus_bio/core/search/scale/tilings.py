"""VRC on thousands of rows in a few dimensions, such as an embedding.

There clusters tile the space, and many partitions nearly tie. As in `vrc`, the search runs on the means of small
groups of rows. But it is repeated on new groups, which are split along the borders of the best partitions so far, so
that each round can represent those partitions exactly and combine them.
"""

from functools import partial

import numpy as np

from ...geometry import Geometry, Points
from ...runtime.threads import thread_map
from ..genetic.population import Ints
from ..problem import Problem, Solution, survivors
from .sampling import require_distinct, spread_rows
from .transfers import Centroids, refine
from .vrc import FEW_FEATURES, MIN_GAIN

MIN_ROWS, MAX_ROWS = 1500, 4000
"""Fewer rows are searched as fast on their distance matrix, and more go to `vrc.search_vrc`."""
GROUPS, GROUPS_PER_CLUSTER = 128, 20
"""A round starts from the larger of these two numbers of groups."""
MIN_ROWS_PER_GROUP = 2
MAX_ROUNDS, CLUSTERS_PER_EXTRA_ROUND = 3, 6
EFFORT = 0.6
"""Each round's share of the usual patience."""
SPLITTING_PARTITIONS = 2
"""How many of the best partitions split the next round's groups."""
SEEDING_PARTITIONS = 8
"""How many of the best partitions join the next round's first generation."""


def suits(geometry: Geometry, k: int) -> bool:
    """Whether the input has the few dimensions and the number of rows that this search is for."""
    if not isinstance(geometry, Points) or geometry.d > FEW_FEATURES:
        return False
    return max(MIN_ROWS, MIN_ROWS_PER_GROUP * GROUPS_PER_CLUSTER * k) < geometry.n <= MAX_ROWS


def search_tiling(points: Points, problem: Problem) -> Solution:
    k, points, weights = problem.k, points.prepared(), np.ones(points.n)
    values = points.coordinates()
    total = float(((values - values.mean(axis=0)) ** 2).sum())
    ranked: list[tuple[Ints, Centroids]] = []  # Every partition so far, best first.
    for _ in range(min(MAX_ROUNDS, 1 + k // CLUSTERS_PER_EXTRA_ROUND)):
        groups = _groups(points, problem, [labels for labels, _ in ranked[:SPLITTING_PARTITIONS]])
        means = Centroids.of(points, groups, weights, int(groups.max()) + 1)
        objective, population = problem.solve(
            Points.of(means.centres).matrix(squared=True),
            means.sizes,
            seeds=_seeds(means, [clusters for _, clusters in ranked[:SEEDING_PARTITIONS]]),
            effort=EFFORT,
            least_gain=MIN_GAIN,
            residual=max(total - means.between, 0.0),
        )
        starts = [objective.labels(slot).take(groups) for slot in survivors(population)]
        ranked += thread_map(partial(refine, points, weights, k, total), starts, points.n_threads)
        ranked.sort(key=lambda found: -found[1].between)
    # Every round scores all rows, so their histories join into one that never falls.
    problem.history[:] = [np.maximum.accumulate(np.concatenate(problem.history))]
    labels, clusters = ranked[0]
    clusters.settle(points, labels, weights, within=0.0)
    return Solution(labels, None, clusters.centres)


def _seeds(groups: Centroids, partitions: list[Centroids]) -> Ints:
    """Each partition as a string: the group nearest to each centroid. A string that repeats a group is left out."""
    strings = (Points.of(clusters.centres).nearest(groups.centres)[0] for clusters in partitions)
    return np.array([string for string in strings if len(set(string)) == len(string)])


def _groups(points: Points, problem: Problem, partitions: list[Ints]) -> Ints:
    """Small, compact groups of rows, none of which crosses a border of the `partitions`."""
    seeds, groups = spread_rows(points, max(GROUPS, GROUPS_PER_CLUSTER * problem.k), problem.rng)
    require_distinct(seeds, problem.k)
    centres = Centroids.of(points, groups, np.ones(points.n), len(seeds)).centres
    groups = points.assign(centres).labels
    # Rows stay together only if they share their group and their cluster in every partition.
    cells = np.ravel_multi_index([groups, *partitions], [len(seeds), *[problem.k] * len(partitions)])
    return np.unique(cells, return_inverse=True)[1].astype(np.int32)
