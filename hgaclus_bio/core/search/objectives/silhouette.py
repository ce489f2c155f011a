"""The average silhouette width, improved by moving rows to their neighbouring cluster.

With each row's three nearest other clusters at hand, the running sums give the exact effect of a move in O(n).
Two thirds of the first generation are first improved under the medoid silhouette.
"""

from typing import Any, NamedTuple

import numpy as np

from ...runtime.arrays import Floats
from ...runtime.jit import kernel, step
from ...runtime.simd import (
    aligned,
    if_equal,
    if_less,
    larger,
    load,
    load_double,
    multiply_add,
    smaller,
    splat,
    store,
    total,
)
from ..genetic.population import NOBODY, Doubles, Ints, Population
from ..genetic.settings import Effort, Settings
from .medoid_silhouette import N_RANK_ROWS, swap_medoids
from .partition import HALF_A_ROW, SIZE, Partitions, add_row, allocate_partitions, inherit, tally

TRIALS = 32
"""How many of the worst-placed rows are tried in each round."""
MAX_ROUNDS = 8
MIN_GAIN = 1e-12
"""A move must raise the average width by more than this."""

# What `Scratch.rows` holds about each row.
LABEL, WIDTH = 0, 1
OWN_SUM, OWN_SIZE = 2, 3
"""The sum of its distances to its own cluster, and that cluster's weight."""
FIRST, SECOND, THIRD = 4, 5, 6
"""Its mean distances to the three nearest other clusters."""
NEIGHBOUR, RUNNER_UP = 7, 8
"""The nearest two of those clusters."""
QUEUE = 9
"""Its width while it waits to be tried in this round, and otherwise infinity."""


class Scratch(NamedTuple):
    """Indexed by slot. `ranks` and `deltas` are for `swap_medoids`."""

    rows: Doubles
    ranks: Floats
    deltas: Floats


class Silhouette:
    """Maximises the weighted average silhouette width."""

    squared = False
    sign = 1

    def __init__(self, matrix: Floats, weights: Doubles | None, k: int, settings: Settings) -> None:
        slots, width = 2 * settings.population_size, matrix.shape[1]
        self.candidate_distances, self.memetic = matrix, settings.memetic
        self.state = allocate_partitions(matrix, weights, k, settings.population_size)
        self.scratch = Scratch(
            aligned((slots, QUEUE + 1, width)),
            aligned((slots, N_RANK_ROWS, width), np.float32),
            aligned((slots, k + 1, 8), np.float32),
        )
        self.scratch.rows[:] = 0
        self.work = len(matrix) * (len(matrix) + settings.memetic * TRIALS * (k + 20))

    @staticmethod
    def effort(n: int, k: int) -> Effort:
        return Effort(population_size=24, stall=int(np.clip(400_000 / (n * k), 48, 300)), least_gain=1e-3)

    def evaluate(self, population: Population, children: Ints) -> None:
        _evaluate(self.state, self.scratch, population, children, self.memetic)

    def labels(self, slot: int) -> Ints:
        return self.state.labels[slot]


@kernel
def _evaluate(
    state: Partitions, scratch: Scratch, population: Population, children: Ints, memetic: bool
) -> None:
    for slot in children:
        rows = scratch.rows[slot]
        is_first_generation = population.parents[slot, 0] == NOBODY
        if memetic and is_first_generation and slot % 3 != 0:
            swap_medoids(
                state.matrix,
                state.weights,
                population.medoids[slot],
                scratch.ranks[slot],
                scratch.deltas[slot],
            )
        inherit(state, population, slot, False)
        tally(state, population, slot, False)
        for i, label in enumerate(state.labels[slot]):
            rows[LABEL, i] = label
        average = _measure_rows(state, slot, rows)
        for _ in range(MAX_ROUNDS if memetic else 0):
            before, average = average, _move_worst(state, slot, rows, average)
            if average == before:
                break
        tally(state, population, slot, memetic)
        population.fitness[slot] = average


@step
def _move_worst(state: Partitions, slot: int, rows: Doubles, average: float) -> float:
    """Move each of the `TRIALS` narrowest rows to its neighbour if that raises the average. Return the new average."""
    size, n = state.clusters[slot, SIZE], len(state.matrix)
    for i in range(n):
        can_leave = size[int(rows[LABEL, i])] - state.weights[i] > HALF_A_ROW
        rows[QUEUE, i] = rows[WIDTH, i] if can_leave else np.inf
    for _ in range(min(TRIALS, n)):
        i, lowest = 0, np.inf
        for other in range(n):
            if rows[QUEUE, other] < lowest:
                i, lowest = other, rows[QUEUE, other]
        rows[QUEUE, i] = np.inf
        own, target, weight = int(rows[LABEL, i]), int(rows[NEIGHBOUR, i]), state.weights[i]
        if size[own] - weight > HALF_A_ROW and _average_after(state, slot, rows, i) > average + MIN_GAIN:
            add_row(state.sums[slot, own], state.matrix, i, -weight)
            add_row(state.sums[slot, target], state.matrix, i, weight)
            size[own], size[target] = size[own] - weight, size[target] + weight
            rows[LABEL, i] = state.labels[slot, i] = target
            average = _measure_rows(state, slot, rows)
    return average


@step
def _measure_rows(state: Partitions, slot: int, rows: Doubles) -> float:
    """Fill `rows`, from `WIDTH` to `RUNNER_UP`, and return the weighted average width."""
    sums, size, inverse = state.sums[slot], state.clusters[slot, SIZE], state.scratch[slot]
    zero, far, width = splat(sums, 0.0), splat(sums, np.inf), sums.shape[1]
    weighted, weight = zero, 0.0
    for c in range(len(sums)):
        inverse[c], weight = 1.0 / size[c], weight + size[c]
    for i in range(len(state.matrix)):
        own = np.uintp(state.labels[slot, i])
        rows[OWN_SUM, i], rows[OWN_SIZE, i] = sums[own, i], size[own]
    for i in range(0, width, 4):
        labels, first, second, third, neighbour, runner_up = load(rows[LABEL], i), far, far, far, zero, zero
        for c in range(len(sums)):
            here = splat(sums, c)
            mean = if_equal(labels, here, far, load(sums, c * width + i) * splat(sums, inverse[c]))
            runner_up = if_less(mean, first, neighbour, if_less(mean, second, here, runner_up))
            neighbour = if_less(mean, first, here, neighbour)
            first, second, third = (
                smaller(mean, first),
                smaller(second, larger(mean, first)),
                smaller(third, larger(mean, second)),
            )
        weights = load(state.weights, i)
        widths = _widths(rows, load(rows[OWN_SUM], i), load(rows[OWN_SIZE], i) - weights, first)
        weighted = multiply_add(weights, widths, weighted)
        for row, values in (
            (WIDTH, widths),
            (FIRST, first),
            (SECOND, second),
            (THIRD, third),
            (NEIGHBOUR, neighbour),
            (RUNNER_UP, runner_up),
        ):
            store(rows, row * width + i, values)
    return total(weighted) / weight


@step
def _average_after(state: Partitions, slot: int, rows: Doubles, row: int) -> float:
    """The average width if `row` moved from its cluster, a, to its neighbouring cluster, b."""
    sums, size, weight = state.sums[slot], state.clusters[slot, SIZE], state.weights[row]
    a, b, width = int(rows[LABEL, row]), int(rows[NEIGHBOUR, row]), sums.shape[1]
    left, joined, far = splat(sums, a), splat(sums, b), splat(sums, np.inf)
    size_a, size_b = splat(sums, size[a] - weight), splat(sums, size[b] + weight)
    inverse_a, inverse_b = splat(sums, 1.0) / size_a, splat(sums, 1.0) / size_b
    weighted = all_weights = splat(sums, 0.0)
    rows[LABEL, row] = b
    for i in range(0, width, 4):
        change = splat(sums, weight) * load_double(state.matrix, row * width + i)
        sum_a, sum_b = load(sums, a * width + i) - change, load(sums, b * width + i) + change
        labels, weights = load(rows[LABEL], i), load(state.weights, i)
        # Find the nearest other cluster: first among those that the move leaves alone, then among a and b.
        other = load(rows[THIRD], i)
        for cluster, mean in ((RUNNER_UP, SECOND), (NEIGHBOUR, FIRST)):
            which = load(rows, cluster * width + i)
            other = if_equal(which, left, other, if_equal(which, joined, other, load(rows, mean * width + i)))
        other = smaller(other, if_equal(labels, left, far, sum_a * inverse_a))
        other = smaller(other, if_equal(labels, joined, far, sum_b * inverse_b))
        own = if_equal(labels, left, sum_a, if_equal(labels, joined, sum_b, load(rows[OWN_SUM], i)))
        own_size = if_equal(labels, left, size_a, if_equal(labels, joined, size_b, load(rows[OWN_SIZE], i)))
        weighted = multiply_add(weights, _widths(rows, own, own_size - weights, other), weighted)
        all_weights = all_weights + weights
    rows[LABEL, row] = a
    return total(weighted) / total(all_weights)


@step
def _widths(like: Doubles, own_sum: Any, rest_of_cluster: Any, other_mean: Any) -> Any:
    """`geometry.scores.silhouette_widths` for one vector of weighted rows.

    Both means are multiplied by the weight of the rest of the row's cluster, which saves a division.
    """
    zero, other = splat(like, 0.0), other_mean * rest_of_cluster
    scale = larger(own_sum, other)
    widths = if_less(zero, scale, (other - own_sum) / scale, zero)
    return if_less(splat(like, HALF_A_ROW), rest_of_cluster, widths, zero)
