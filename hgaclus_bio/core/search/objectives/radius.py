"""The largest distance to the nearest medoid (k-center), improved by swaps that bring a medoid near the farthest row.

Only a candidate nearer to that row than the radius can help, and one pass over the rows evaluates swapping it for
each of the k medoids (after Mladenović, Labbé and Hansen 2003).
"""

import numpy as np

from ...runtime.arrays import Floats
from ...runtime.jit import kernel, step
from ...runtime.simd import aligned
from ..genetic.population import Doubles, Ints, Population
from ..genetic.settings import Effort, Settings
from .nearest import FIRST, OWNER, SECOND, two_nearest

ENOUGH_SWAPS = 8
"""The best of this many useful swaps is made; trying every candidate gains little."""


class Radius:
    """Minimises the radius. Weights have no bearing on a maximum."""

    squared = False
    sign = -1

    def __init__(self, matrix: Floats, weights: Doubles | None, k: int, settings: Settings) -> None:
        slots = 2 * settings.population_size
        self.candidate_distances, self.memetic = matrix, settings.memetic
        self.nearest = aligned((slots, 3, matrix.shape[1]), np.float32)
        self.radius_without = np.empty((slots, k), np.float32)
        self.work = len(matrix) * (k + settings.memetic * (200 + 5 * len(matrix) / k))

    @staticmethod
    def effort(n: int, k: int) -> Effort:
        return Effort(population_size=16, stall=200 + 10 * k)

    def evaluate(self, population: Population, children: Ints) -> None:
        _evaluate(
            self.candidate_distances, self.nearest, self.radius_without, population, children, self.memetic
        )


@kernel
def _evaluate(
    matrix: Floats,
    nearest: Floats,
    radius_without: Floats,
    population: Population,
    children: Ints,
    memetic: bool,
) -> None:
    for slot in children:
        medoids, swapped = population.medoids[slot], True
        while swapped:
            two_nearest(matrix, medoids, nearest[slot])
            farthest, radius = 0, nearest[slot, FIRST, 0]
            for i in range(len(matrix)):
                if nearest[slot, FIRST, i] > radius:
                    farthest, radius = i, nearest[slot, FIRST, i]
            population.fitness[slot] = -radius
            swapped = memetic and _swap_for_farthest(
                matrix, nearest[slot], radius_without[slot], medoids, farthest
            )


@step
def _swap_for_farthest(
    matrix: Floats, nearest: Floats, radius_without: Floats, medoids: Ints, farthest: int
) -> bool:
    """Make a swap that brings `farthest` inside the radius and pushes no row out to it. Return whether there is one."""
    n, radius = len(matrix), nearest[FIRST, farthest]
    best, position, chosen, useful = radius, 0, 0, 0
    for offset in range(n):
        candidate = (farthest + offset) % n
        if matrix[farthest, candidate] >= best:
            continue
        # radius_without[p] is the largest distance among the rows of medoid p if the candidate replaces it.
        # radius_with is the largest if no medoid is removed. It leaves out rows that stay at the radius, so that
        # several rows tied there can be brought in one swap at a time.
        for p in range(len(medoids)):
            radius_without[p] = 0.0
        radius_with = np.float32(0.0)
        for i in range(n):
            d, p = matrix[np.uintp(candidate), i], int(nearest[OWNER, i])
            near = min(d, nearest[FIRST, i])
            radius_with = max(radius_with, near if near < radius else np.float32(0.0))
            radius_without[np.uintp(p)] = max(radius_without[np.uintp(p)], min(d, nearest[SECOND, i]))
        removed = 0
        for p in range(len(medoids)):
            if radius_without[p] < radius_without[removed]:
                removed = p
        useful += radius_without[removed] < radius
        if max(radius_with, radius_without[removed]) < best:
            best, position, chosen = max(radius_with, radius_without[removed]), removed, candidate
        if useful == ENOUGH_SWAPS:
            break
    if best < radius:
        medoids[position] = chosen
    return best < radius
