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
from .sampling import importance_sample, largest, require_distinct, spread_rows
from .transfers import SETTLED, Centroids, refine

SAMPLE_ROWS, SAMPLE_ROWS_PER_CLUSTER = 16_000, 1000
"""The sample has the larger of these two sizes, if it then has at most `MAX_SAMPLE_VALUES` entries."""
MAX_SAMPLE_VALUES = 2**26
MIN_SAMPLE_ROWS, MIN_SAMPLE_ROWS_PER_CLUSTER = 4096, 20
"""However many genes there are, the sample is no smaller than either of these."""

GROUPS, GROUPS_PER_CLUSTER = 256, 12
"""The summary has the larger of these two numbers of groups, up to `MAX_GROUPS`."""
MAX_GROUPS = 1000
MIN_GROUPS_PER_CLUSTER = 4
"""This overrides `MAX_GROUPS`."""
FEW_FEATURES, FEW_FEATURES_GROUP_FACTOR = 4, 3
"""In so few dimensions clusters tile the space, and ranking the many partitions that nearly tie takes more groups."""

EFFORT, MIN_GAIN = 0.4, 1e-4
"""The `effort` and `least_gain` of the search on groups; see `Problem.solve`."""
FINALISTS = 4
"""How many of its best partitions are refined on the sample."""
SMALL_SAMPLE_ROWS, SMALL_SAMPLE_FINALISTS = 4000, 12

BORDER_SWEEPS = 4
"""Sweeps over the rows near a border, in each round on all rows."""
MOMENTUM = 0.8
"""The share of one round's step by which the next round's centres are moved ahead."""
MAX_ROUNDS = 40
MAX_LAZY_ROUNDS = 5
"""Fewer for a matrix on disk, which each round reads twice."""


def search_vrc(points: Points, problem: Problem) -> Solution:
    k = problem.k
    size = _sample_size(k, points.d)
    rows, weights = importance_sample(points, size, problem.rng)
    has_all_rows = len(rows) == points.n
    sample = points.take(slice(None) if has_all_rows else rows).prepared()

    groups, means, residual = _summarise(sample, weights, problem)
    matrix = Points.of(means.centres, n_threads=points.n_threads).matrix(squared=True)
    objective, population = problem.solve(
        matrix, means.sizes, effort=EFFORT, least_gain=MIN_GAIN, residual=residual
    )
    total = residual + means.between

    n_finalists = FINALISTS if sample.n > SMALL_SAMPLE_ROWS else SMALL_SAMPLE_FINALISTS
    starts = [objective.labels(slot).take(groups) for slot in survivors(population)[:n_finalists]]
    finalists = thread_map(partial(refine, sample, weights, k, total), starts, points.n_threads)
    labels, clusters = max(finalists, key=lambda finalist: finalist[1].between)
    # Where no move pays, every row is nearest to its own centroid, so no cluster can then come out empty.
    clusters.settle(sample, labels, weights, within=0.0)
    if has_all_rows:
        return Solution(labels, None, clusters.centres)
    return _refine_on_all(points, clusters.centres, size, total - clusters.between)


def _sample_size(k: int, n_features: int) -> int:
    wanted = max(SAMPLE_ROWS, SAMPLE_ROWS_PER_CLUSTER * k)
    affordable = MAX_SAMPLE_VALUES // n_features
    return max(min(wanted, affordable), MIN_SAMPLE_ROWS, MIN_SAMPLE_ROWS_PER_CLUSTER * k)


def _n_groups(k: int, n_features: int) -> int:
    factor = FEW_FEATURES_GROUP_FACTOR if n_features <= FEW_FEATURES else 1
    wanted = max(GROUPS, factor * GROUPS_PER_CLUSTER * k)
    return min(wanted, max(MAX_GROUPS, MIN_GROUPS_PER_CLUSTER * k))


def _summarise(sample: Points, weights: Doubles, problem: Problem) -> tuple[Ints, Centroids, float]:
    """Group the rows by one k-means step from well-spread seeds.

    Return each row's group, the groups' centroids, and the sum of squares inside the groups.
    """
    seeds, labels = spread_rows(sample, _n_groups(problem.k, sample.d), problem.rng, weights)
    require_distinct(seeds, problem.k)
    centres = Centroids.of(sample, labels, weights, len(seeds)).centres
    assigned = sample.assign(centres, weights=weights)
    sizes = np.bincount(assigned.labels, weights, len(seeds))
    occupied = sizes > 0
    groups = (np.cumsum(occupied, dtype=np.int32) - 1).take(assigned.labels)
    means = Centroids(assigned.sums[occupied], sizes[occupied])
    # The distances were measured to the old centres, so take out what the shift to the new means accounts for.
    shifts = means.centres - centres[occupied]
    residual = np.einsum("i,i", weights, assigned.first) - np.einsum("i,ij,ij", means.sizes, shifts, shifts)
    return groups, means, max(float(residual), 0.0)


def _refine_on_all(points: Points, centres: Doubles, size: int, within: float) -> Solution:
    """Assign all rows, then try single-row moves on the `size` nearest to a border; repeat while that pays.

    Where clusters cut a continuum, their centres drift for many rounds, so each round starts further along the last
    one's step. A round that overshoots is repeated without that momentum. `within` is an estimate of tr W.
    """
    best_labels, best_centres, best_between, used_momentum = None, centres, -np.inf, False
    for _ in range(MAX_ROUNDS if points.source.in_memory else MAX_LAZY_ROUNDS):
        labels, first, second, sums = points.assign(centres)
        clusters = Centroids(sums, np.bincount(labels, minlength=len(centres)))
        gain = 0.0
        if clusters.sizes.all():
            # This is nearest to 0, and so largest, for the rows on a border.
            closeness = np.subtract(first, second, out=first)
            border = np.sort(largest(closeness, size))
            border_points, border_labels = points.take(border).prepared(), labels[border]
            clusters.settle(border_points, border_labels, np.ones(len(border)), within, BORDER_SWEEPS)
            labels[border] = border_labels
            gain = clusters.between - best_between
        if gain > 0:
            used_momentum = best_labels is not None
            centres = clusters.centres
            if used_momentum:
                centres = centres + MOMENTUM * (centres - best_centres)
            best_labels, best_centres, best_between = labels, clusters.centres, clusters.between
            if gain < 2 * SETTLED * within:
                break
        elif used_momentum:
            centres, used_momentum = best_centres, False
        else:
            break
    return Solution(best_labels, None, best_centres)
