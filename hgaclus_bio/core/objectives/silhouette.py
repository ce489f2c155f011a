"""The average silhouette width, improved by moving rows to their neighbouring cluster.

Every move is judged by the exact average, which the running sums give in O(n k).
"""

import numpy as np

from ..distances import Floats
from ..genetic.population import Doubles, Ints, Population
from ..genetic.settings import Settings
from ..jit import kernel, step
from ..simd import absolute, if_less, larger, load, multiply_add, smaller, splat, store, total
from .partition import SIZE, Partitions, add_row, allocate_partitions, inherit, tally

TRIALS = 32
"""How many of the worst-placed rows are tried one by one in each round."""
LABEL, WIDTH, NEIGHBOUR, LAST_WIDTH, LAST_NEIGHBOUR, LAST_LABEL = range(6)


class Silhouette:
    """Maximises the weighted average silhouette width."""

    squared = False
    sign = 1

    def __init__(self, matrix: Floats, weights: Doubles | None, k: int, settings: Settings) -> None:
        self.between, self.memetic = matrix, settings.memetic
        self.state = allocate_partitions(matrix, weights, k, settings.population_size)
        self.rows = np.zeros((2 * settings.population_size, 6, matrix.shape[1]))
        self.work = len(matrix) * (len(matrix) / 4 + settings.memetic * TRIALS * (2 * k + 20))

    @staticmethod
    def effort(n: int, k: int) -> tuple[int, int]:
        return 16, 200 + 10 * k

    def rate(self, population: Population, children: Ints) -> None:
        _rate(self.state, self.rows, population, children, self.memetic)

    def labels(self, slot: int) -> Ints:
        return self.state.labels[slot]


@kernel
def _rate(state: Partitions, scratch: Doubles, population: Population, children: Ints, memetic: bool) -> None:
    for slot in children:
        rows = scratch[slot]
        inherit(state, population, slot, False)
        tally(state, population, slot, False)
        for i, label in enumerate(state.labels[slot]):
            rows[LABEL, i] = label
        average, before = _average(state, slot, rows), -np.inf
        while memetic and average > before:
            before = average
            average = _move_together(state, slot, rows, average)
            if average == before:
                average = _move_singly(state, slot, rows, average)
        tally(state, population, slot, memetic)
        population.fitness[slot] = average


@step
def _move_together(state: Partitions, slot: int, rows: Doubles, average: float) -> float:
    """Move every row with a negative width at once, unless that does not pay."""
    n = len(state.matrix)
    _average(state, slot, rows)
    for i in range(n):
        rows[LAST_WIDTH, i], rows[LAST_NEIGHBOUR, i] = rows[WIDTH, i], rows[NEIGHBOUR, i]
        rows[LAST_LABEL, i] = rows[LABEL, i]
        if rows[WIDTH, i] < 0:
            _move(state, slot, rows, i, int(rows[NEIGHBOUR, i]), False)
    moved = _average(state, slot, rows)
    if moved > average + 1e-12:
        return moved
    for i in range(n):
        _move(state, slot, rows, i, int(rows[LAST_LABEL, i]), True)
    return average


@step
def _move_singly(state: Partitions, slot: int, rows: Doubles, average: float) -> float:
    for _ in range(min(TRIALS, len(state.matrix))):
        worst = 0
        for i in range(len(state.matrix)):
            if rows[LAST_WIDTH, i] < rows[LAST_WIDTH, worst]:
                worst = i
        rows[LAST_WIDTH, worst] = np.inf
        _move(state, slot, rows, worst, int(rows[LAST_NEIGHBOUR, worst]), False)
        moved = _average(state, slot, rows)
        if moved > average + 1e-12:
            average = moved
        else:
            _move(state, slot, rows, worst, int(rows[LAST_LABEL, worst]), True)
    return average


@step
def _move(state: Partitions, slot: int, rows: Doubles, i: int, target: int, undoing: bool) -> None:
    """Move row `i`, unless that empties its cluster; while `undoing`, another row is about to return there."""
    size, own, weight = state.clusters[slot, SIZE], int(rows[LABEL, i]), state.weights[i]
    if target != own and (undoing or size[own] - weight > 0.5):
        add_row(state.sums[slot, own], state.matrix, i, -weight)
        add_row(state.sums[slot, target], state.matrix, i, weight)
        size[own], size[target] = size[own] - weight, size[target] + weight
        rows[LABEL, i] = state.labels[slot, i] = target


@step
def _average(state: Partitions, slot: int, rows: Doubles) -> float:
    """Write each row's width and neighbouring cluster, and return the weighted average."""
    sums, size = state.sums[slot], state.clusters[slot, SIZE]
    zero, half, far = splat(sums, 0.0), splat(sums, 0.5), splat(sums, np.inf)
    inverse, weighted, weight = state.scratch[slot], zero, 0.0
    for c in range(len(sums)):
        inverse[c], weight = 1.0 / size[c], weight + size[c]
    for i in range(0, sums.shape[1], 4):
        labels, weights = load(rows[LABEL], i), load(state.weights, i)
        own, own_size, other, neighbour = zero, zero, far, zero
        for c in range(len(sums)):
            here, summed = splat(sums, c), load(sums[c], i)
            gap = absolute(labels - here)
            own, own_size = (
                if_less(gap, half, summed, own),
                if_less(gap, half, splat(sums, size[c]), own_size),
            )
            mean = if_less(gap, half, far, summed * splat(sums, inverse[c]))
            neighbour, other = if_less(mean, other, here, neighbour), smaller(mean, other)
        # (b - a) / max(a, b), with both sides multiplied by the weight of the row's companions.
        companions = own_size - weights
        scale = larger(own, other * companions)
        widths = if_less(
            half, companions, if_less(zero, scale, (other * companions - own) / scale, zero), zero
        )
        store(rows[WIDTH], i, widths)
        store(rows[NEIGHBOUR], i, neighbour)
        weighted = multiply_add(weights, widths, weighted)
    return total(weighted) / weight
