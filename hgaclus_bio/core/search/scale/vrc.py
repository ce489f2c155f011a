"""VRC on many rows.

An importance sample is summarised as a few hundred small groups. A partition of the groups' weighted means has
exactly the sum of squares of the partition of rows that it stands for, less a constant, so the genetic search
runs on those means. Its best partitions are refined row by row on the sample, and the winner on all rows.
"""

from functools import partial

import numpy as np

from ...geometry import Points
from ...runtime.threads import thread_map
from ..genetic.population import Doubles, Ints
from ..problem import Problem, Solution, survivors
from .sampling import farthest, importance_sample, require_distinct, spread_rows
from .transfers import Centroids

SAMPLE_ROWS = 1000
"""For each cluster."""
SAMPLE_VALUES = 2**26
GROUPS = 12
"""For each cluster."""
MOST_GROUPS = 1000
FEW_FEATURES = 4
"""In so few dimensions clusters tile the space, and ranking the many partitions that nearly tie takes finer groups."""
FINALISTS = 4
SETTLED = 1e-5
"""Refinement ends when a sweep lowers the sum of squares by less than this share."""
MOST_SWEEPS = 40
BORDER_SWEEPS = 4
MOMENTUM = 0.8
MOST_ROUNDS = 40
MOST_LAZY_ROUNDS = 5
"""Each round reads a matrix on disk twice."""


def search_vrc(points: Points, problem: Problem) -> Solution:
    k = problem.k
    size = max(4096, 20 * k, min(max(16_000, SAMPLE_ROWS * k), SAMPLE_VALUES // points.d))
    rows, weights = importance_sample(points, size, problem.rng)
    sample = points.take(slice(None) if len(rows) == points.n else rows).prepared()

    groups, means, residual = _summarise(sample, weights, problem)
    matrix = Points.of(means.centres, n_threads=points.n_threads).matrix(squared=True)
    objective, population = problem.solve(matrix, means.sizes, effort=0.4, least_gain=1e-4, residual=residual)
    total = residual + means.between

    starts = [
        objective.labels(slot).take(groups)
        for slot in survivors(population)[: FINALISTS if sample.n > 4000 else 3 * FINALISTS]
    ]
    finalists = thread_map(partial(refine, sample, weights, k, total), starts, points.n_threads)
    labels, clusters = max(finalists, key=lambda finalist: finalist[1].between)
    # Where no move pays, every row is nearest to its own centroid, so no cluster can then come out empty.
    settle(clusters, sample, labels, weights, 0.0)
    if len(rows) == points.n:
        return Solution(labels, None, clusters.centres)
    return _refine_on_all(points, clusters.centres, size, total - clusters.between)


def _summarise(sample: Points, weights: Doubles, problem: Problem) -> tuple[Ints, Centroids, float]:
    """Return each row's group, the groups, and the sum of squares inside them."""
    count = max(256, GROUPS * problem.k * (3 if sample.d <= FEW_FEATURES else 1))
    count = min(count, max(4 * problem.k, MOST_GROUPS))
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


def refine(sample: Points, weights: Doubles, k: int, total: float, labels: Ints) -> tuple[Ints, Centroids]:
    clusters = Centroids.of(sample, labels, weights, k)
    settle(clusters, sample, labels, weights, total - clusters.between)
    return labels, clusters


def settle(
    clusters: Centroids,
    points: Points,
    labels: Ints,
    weights: Doubles,
    within: float,
    sweeps: int = MOST_SWEEPS,
) -> None:
    for _ in range(sweeps):
        if clusters.sweep(points, labels, weights) <= SETTLED * within:
            return


def _refine_on_all(points: Points, centres: Doubles, size: int, within: float) -> Solution:
    """Assign all rows, then settle the `size` nearest to a border; repeat while that pays.

    Where clusters cut a continuum, their centres drift for many rounds, so each round starts further along
    the last one's step. A round that overshoots is repeated without that push.
    """
    best_labels, best_centres, between, pushed = None, centres, -np.inf, False
    for _ in range(MOST_ROUNDS if points.source.in_memory else MOST_LAZY_ROUNDS):
        labels, first, second, sums = points.assign(centres)
        clusters = Centroids(sums, np.bincount(labels, minlength=len(centres)))
        if clusters.sizes.all():
            border = np.sort(farthest(np.subtract(first, second, out=first), size))
            moved = labels[border]
            settle(
                clusters, points.take(border).prepared(), moved, np.ones(len(border)), within, BORDER_SWEEPS
            )
            labels[border] = moved
        gain = clusters.between - between if clusters.sizes.all() else 0.0
        if gain > 0:
            pushed = best_labels is not None
            centres = clusters.centres + pushed * MOMENTUM * (clusters.centres - best_centres)
            best_labels, best_centres, between = labels, clusters.centres, clusters.between
            if gain < 2 * SETTLED * within:
                break
        elif pushed:
            centres, pushed = best_centres, False
        else:
            break
    return Solution(best_labels, None, best_centres)
