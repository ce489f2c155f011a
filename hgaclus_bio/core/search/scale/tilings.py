"""VRC on thousands of rows in a few dimensions, such as an embedding.

There clusters tile the space, and many partitions nearly tie. As in `vrc`, the search runs on the means of small
groups of rows. But it is repeated on new groups, which are cut along the borders of the best partitions so far, so that
each round can combine those exactly.
"""

from functools import partial
from typing import Any

import numpy as np

from ...geometry import Points
from ...runtime.threads import thread_map
from ..genetic.population import Ints
from ..problem import Problem, Solution, survivors
from .sampling import require_distinct, spread_rows
from .transfers import Centroids
from .vrc import refine, settle

FEWEST_ROWS, MOST_ROWS = 1500, 4000
"""Fewer rows are searched as fast on their own distances, and more get one round."""
GROUPS = 20
"""For each cluster."""
FEWEST_GROUPS = 128
MOST_ROUNDS, CLUSTERS_A_ROUND = 3, 6
EFFORT = 0.6
CUT_BY, SEEDED_BY = 2, 8
"""How many of the best partitions cut the groups, and how many join the next search's first generation."""


def search_tiling(points: Points, problem: Problem) -> Solution:
    k, points, weights = problem.k, points.prepared(), np.ones(points.n)
    values = points.coordinates()
    total = float(((values - values.mean(axis=0)) ** 2).sum())
    best: list[tuple[Ints, Centroids]] = []
    for _ in range(min(MOST_ROUNDS, 1 + k // CLUSTERS_A_ROUND)):
        groups = _groups(points, problem, [labels for labels, _ in best[:CUT_BY]])
        means = Centroids.of(points, groups, weights, groups.max() + 1)
        as_points = Points.of(means.centres)
        nearest = (Points.of(clusters.centres).nearest(means.centres)[0] for _, clusters in best[:SEEDED_BY])
        seeds = np.array([string for string in nearest if len(set(string)) == k])
        options: dict[str, Any] = {
            "effort": EFFORT,
            "least_gain": 1e-4,
            "residual": max(total - means.between, 0.0),
        }
        objective, population = problem.solve(
            as_points.matrix(squared=True), means.sizes, seeds=seeds, **options
        )
        starts = [objective.labels(slot).take(groups) for slot in survivors(population)]
        best += thread_map(partial(refine, points, weights, k, total), starts, points.n_threads)
        best.sort(key=lambda found: -found[1].between)
    problem.history[:] = [np.maximum.accumulate(np.concatenate(problem.history))]
    labels, clusters = best[0]
    settle(clusters, points, labels, weights, 0.0)
    return Solution(labels, None, clusters.centres)


def _groups(points: Points, problem: Problem, partitions: list[Ints]) -> Ints:
    """Small, compact groups of rows, none of which crosses a border of the `partitions`."""
    seeds, groups = spread_rows(points, max(FEWEST_GROUPS, GROUPS * problem.k), problem.rng)
    require_distinct(seeds, problem.k)
    groups = points.assign(Centroids.of(points, groups, np.ones(points.n), len(seeds)).centres).labels
    cells = np.ravel_multi_index([groups, *partitions], [len(seeds), *[problem.k] * len(partitions)])
    return np.unique(cells, return_inverse=True)[1].astype(np.int32)
