"""The variance ratio criterion, improved by Hartigan's single-row moves.

At a fixed k the total sum of squares is constant, so the highest VRC is the lowest within-cluster sum. The rule in
`hartigan` needs a cluster's weight times a row's squared distance to its centroid. For row i and cluster c that is
``sums[c, i] - within[c]``: the running sum of squared distances, less the cluster's sum of squares.
"""

from typing import Any

import numpy as np

from ...runtime.arrays import Floats
from ...runtime.jit import inlined_step, kernel, step
from ...runtime.simd import four_doubles, less_mask, load, load_double, multiply_add, splat, store, total
from ..genetic.population import Doubles, Ints, Population
from ..genetic.settings import Effort, Settings
from .hartigan import MAX_SWEEPS, MIN_GAIN, joining_cost, leaving_gain
from .partition import SIZE, WITHIN, Partitions, allocate_partitions, inherit, tally

MIN_WITHIN_SHARE = 1e-30
"""A floor on tr W, as a share of the total sum of squares, that keeps a perfect partition's fitness finite."""


class Variance:
    """Maximises VRC on a matrix of squared distances.

    Where a weighted row stands for a group of rows, `residual` is the sum of squares inside those groups.
    """

    squared = True
    sign = 1

    def __init__(
        self, matrix: Floats, weights: Doubles | None, k: int, settings: Settings, residual: float = 0.0
    ) -> None:
        self.candidate_distances, self.memetic, self.residual = matrix, settings.memetic, residual
        self.state = allocate_partitions(matrix, weights, k, settings.population_size)
        self.total = total_squares(self.state)
        self.work = len(matrix) * (len(matrix) / 8 + 6 * k + 40)

    @staticmethod
    def effort(n: int, k: int) -> Effort:
        return Effort(population_size=min(8 + 2 * k, 28), stall=min(48 * k, 400 + 4 * k, 600))

    def evaluate(self, population: Population, children: Ints) -> None:
        evaluate_variance(self.state, population, children, self.memetic, self.total, self.residual)

    def labels(self, slot: int) -> Ints:
        return self.state.labels[slot]


@kernel
def total_squares(state: Partitions) -> float:
    """The sum of squares about the grand mean."""
    width, pairs, size = len(state.weights), 0.0, 0.0
    for i in range(len(state.matrix)):
        row = splat(state.weights, 0.0)
        for j in range(0, width, 4):
            row = multiply_add(load(state.weights, j), load_double(state.matrix, i * width + j), row)
        pairs, size = pairs + state.weights[i] * total(row), size + state.weights[i]
    return pairs / (2 * size)


@kernel
def evaluate_variance(
    state: Partitions, population: Population, children: Ints, memetic: bool, squares: float, residual: float
) -> None:
    """Write each child's VRC as its fitness, after local search if `memetic`. `squares` is the total sum of squares."""
    for slot in children:
        inherit(state, population, slot, memetic)
        within = tally(state, population, slot, False)
        if memetic:
            _descend(state, slot)
            within = tally(state, population, slot, memetic)
        k, n = state.sums.shape[1], 0.0
        for size in state.clusters[slot, SIZE]:
            n += size
        all_within = max(within + residual, MIN_WITHIN_SHARE * squares)
        population.fitness[slot] = (squares - within) * (n - k) / (all_within * (k - 1))


@step
def _descend(state: Partitions, slot: int) -> None:
    """Cycle through the rows until a whole round moves none. Vectors screen four rows at a time for `_move`."""
    sums, labels = state.sums[slot], state.labels[slot]
    size, within, weights = state.clusters[slot, SIZE], state.clusters[slot, WITHIN], state.weights
    (k, width), n = sums.shape, len(labels)
    start = unmoved = 0
    for _ in range(MAX_SWEEPS * (n // 4 + 1)):
        row_weights = load(weights, start)
        row_gains = _leaving_gains(sums, size, within, labels, start, row_weights)
        # Test "joining cost < leaving gain" for each cluster, multiplied out to avoid a division. A row's own
        # cluster always passes, so a row that should move passes twice. The masks have a bit for each row.
        passed_once = passed_twice = 0
        for c in range(k):
            limit = multiply_add(row_gains, row_weights + splat(sums, size[c]), splat(sums, within[c]))
            passed = less_mask(load(sums, c * width + start), limit)
            passed_twice |= passed_once & passed
            passed_once |= passed
        unmoved += 4
        if passed_twice:
            for i in range(start, min(start + 4, n)):
                if (passed_twice >> (i - start)) & 1 and _move(state, slot, i):
                    unmoved = 0
        if unmoved >= n + 4:
            return
        start = start + 4 if start + 4 < n else 0


@inlined_step
def _leaving_gains(
    sums: Doubles, size: Doubles, within: Doubles, labels: Ints, start: int, weights: Any
) -> Any:
    """Of the four rows from `start` on, as a vector. Rows past the end take the last one's cluster."""
    # Unsigned indices spare the check for negative ones.
    h, i, j, m = np.uintp(start), np.uintp(start + 1), np.uintp(start + 2), np.uintp(start + 3)
    last = np.uintp(len(labels) - 1)
    a, b = np.uint32(labels[h]), np.uint32(labels[min(i, last)])
    c, d = np.uint32(labels[min(j, last)]), np.uint32(labels[min(m, last)])
    to_own = four_doubles(sums[a, h], sums[b, i], sums[c, j], sums[d, m])
    scaled_squares = to_own - four_doubles(within[a], within[b], within[c], within[d])
    return leaving_gain(scaled_squares, four_doubles(size[a], size[b], size[c], size[d]), weights)


@inlined_step
def _move(state: Partitions, slot: int, i: int) -> bool:
    """Move row `i` to the cluster where it costs least, and say whether that is another one."""
    sums, size, within = state.sums[slot], state.clusters[slot, SIZE], state.clusters[slot, WITHIN]
    own, weight = int(state.labels[slot, i]), state.weights[i]
    if size[own] - weight <= MIN_GAIN * weight:
        return False
    saved = leaving_gain(sums[own, i] - within[own], size[own], weight)
    best, cost = own, saved - MIN_GAIN * abs(saved)
    for c in range(len(sums)):
        joining = joining_cost(sums[c, i] - within[c], size[c], weight)
        if joining < cost and c != own:
            best, cost = c, joining
    if best == own:
        return False
    state.labels[slot, i] = best
    size[own], within[own] = size[own] - weight, within[own] - weight * saved
    size[best], within[best] = size[best] + weight, within[best] + weight * cost
    width = sums.shape[1]
    for j in range(0, width, 4):
        change = splat(sums, weight) * load_double(state.matrix, i * width + j)
        store(sums, own * width + j, load(sums, own * width + j) - change)
        store(sums, best * width + j, load(sums, best * width + j) + change)
    return True
