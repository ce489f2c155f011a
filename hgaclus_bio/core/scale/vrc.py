"""VRC on many rows.

An importance sample is summarised as a few hundred small groups. A partition of the groups' weighted means has
exactly the sum of squares of the partition of rows that it stands for, less a constant, so the genetic search
runs on those means. Its best partitions are refined row by row on the sample, and the winner on all rows.
"""

from functools import partial

import numpy as np

from ..genetic.population import Doubles, Ints
from ..geometry import Points
from ..problem import Problem, Solution, survivors
from ..threads import thread_map
from .sampling import farthest, importance_sample, require_distinct, spread_rows
from .transfers import Centroids

SAMPLE_ROWS = 1000
"""For each cluster."""
SAMPLE_VALUES = 2**26
GROUPS = 12
"""For each cluster."""
FINALISTS = 4
SETTLED = 1e-5
"""Refinement ends when a sweep or a pass lowers the sum of squares by less than this share."""
MOST_SWEEPS = 40
MOST_PASSES = 3


def search_vrc(points: Points, problem: Problem) -> Solution:
    k = problem.k
    size = max(4096, 20 * k, min(max(16_000, SAMPLE_ROWS * k), SAMPLE_VALUES // points.d))
    rows, weights = importance_sample(points, size, problem.rng)
    sample = points.take(slice(None) if len(rows) == points.n else rows).prepared()

    groups, means, residual = _summarise(sample, weights, problem)
    matrix = Points.of(means.centres, n_threads=points.n_threads).matrix(squared=True)
    objective, population = problem.solve(matrix, means.sizes, effort=0.4, residual=residual)
    total = residual + means.between

    starts = [
        objective.labels(slot).take(groups)
        for slot in survivors(population)[: FINALISTS if sample.n > 4000 else 3 * FINALISTS]
    ]
    finalists = thread_map(partial(_refine, sample, weights, k, total), starts, points.n_threads)
    labels, clusters = max(finalists, key=lambda finalist: finalist[1].between)
    # Where no move pays, every row is nearest to its own centroid, so no cluster can then come out empty.
    _settle(clusters, sample, labels, weights, 0.0)
    if len(rows) == points.n:
        return Solution(labels, None, clusters.centres)
    return _refine_on_all(points, clusters.centres, size, total - clusters.between)


def _summarise(sample: Points, weights: Doubles, problem: Problem) -> tuple[Ints, Centroids, float]:
    """Return each row's group, the groups, and the sum of squares inside them."""
    count = min(max(256, GROUPS * problem.k), max(2 * problem.k, 4096))
    seeds, labels = spread_rows(sample, count, problem.rng, weights)
    require_distinct(seeds, problem.k)
    centres = Centroids.of(sample, labels, weights, len(seeds)).centres
    moved = sample.assign(centres, weights=weights)
    sizes = np.bincount(moved.labels, weights, len(seeds))
    kept = sizes > 0
    means = Centroids(moved.sums[kept], sizes[kept])
    shifts = means.centres - centres[kept]
    residual = np.einsum("i,i", weights, moved.first) - np.einsum("i,ij,ij", means.sizes, shifts, shifts)
    return (np.cumsum(kept, dtype=np.int32) - 1).take(moved.labels), means, max(float(residual), 0.0)


def _refine(sample: Points, weights: Doubles, k: int, total: float, labels: Ints) -> tuple[Ints, Centroids]:
    clusters = Centroids.of(sample, labels, weights, k)
    _settle(clusters, sample, labels, weights, total - clusters.between)
    return labels, clusters


def _settle(clusters: Centroids, points: Points, labels: Ints, weights: Doubles, within: float) -> float:
    fall = 0.0
    for _ in range(MOST_SWEEPS):
        fall += (gain := clusters.sweep(points, labels, weights))
        if gain <= SETTLED * within:
            break
    return fall


def _refine_on_all(points: Points, centres: Doubles, size: int, within: float) -> Solution:
    """Assign all rows, then settle the `size` nearest to a border; repeat while that pays."""
    for _ in range(MOST_PASSES):
        labels, first, second, sums = points.assign(centres)
        clusters = Centroids(sums, np.bincount(labels, minlength=len(centres)))
        border = np.sort(farthest(first - second, size))
        moved = labels[border]
        fall = _settle(clusters, points.take(border).prepared(), moved, np.ones(len(border)), within)
        labels[border], centres = moved, clusters.centres
        if fall <= 10 * SETTLED * within:
            break
    return Solution(labels, None, centres)
