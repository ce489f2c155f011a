"""The largest distance to the nearest medoid (k-center), improved by swaps that rescue the farthest row.

Only a candidate nearer to that row than the radius can help, and one pass over the rows prices it against all
k medoids (after Mladenović, Labbé and Hansen 2003).
"""

import numpy as np

from ...runtime.arrays import Floats
from ...runtime.jit import kernel, step
from ...runtime.simd import aligned
from ..genetic.population import Doubles, Ints, Population
from ..genetic.settings import Effort, Settings
from .nearest import FIRST, OWNER, SECOND, two_nearest

ENOUGH_SWAPS = 8
"""The best of this many useful swaps is made; pricing every candidate gains little."""


class Radius:
    """Minimises the radius. Weights have no bearing on a maximum."""

    squared = False
    sign = -1

    def __init__(self, matrix: Floats, weights: Doubles | None, k: int, settings: Settings) -> None:
        slots = 2 * settings.population_size
        self.between, self.memetic = matrix, settings.memetic
        self.nearest = aligned((slots, 3, matrix.shape[1]), np.float32)
        self.stranded = np.empty((slots, k), np.float32)
        self.work = len(matrix) * (k + settings.memetic * (200 + 5 * len(matrix) / k))

    @staticmethod
    def effort(n: int, k: int) -> Effort:
        return Effort(16, 200 + 10 * k)

    def rate(self, population: Population, children: Ints) -> None:
        _rate(self.between, self.nearest, self.stranded, population, children, self.memetic)


@kernel
def _rate(
    matrix: Floats, nearest: Floats, stranded: Floats, population: Population, children: Ints, memetic: bool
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
            swapped = memetic and _rescue(matrix, nearest[slot], stranded[slot], medoids, farthest)


@step
def _rescue(matrix: Floats, nearest: Floats, stranded: Floats, medoids: Ints, farthest: int) -> bool:
    """Bring `farthest` inside the radius without pushing another row out to it, and say whether that worked."""
    n, radius = len(matrix), nearest[FIRST, farthest]
    best, position, chosen, useful = radius, 0, 0, 0
    for offset in range(n):
        candidate = (farthest + offset) % n
        if matrix[farthest, candidate] >= best:
            continue
        # stranded[p] is the largest distance left to the rows of medoid p, should the candidate replace it.
        for p in range(len(medoids)):
            stranded[p] = 0.0
        served = np.float32(0.0)
        for i in range(n):
            d, p = matrix[np.uintp(candidate), i], int(nearest[OWNER, i])
            near = min(d, nearest[FIRST, i])
            served = max(served, near if near < radius else np.float32(0.0))
            stranded[np.uintp(p)] = max(stranded[np.uintp(p)], min(d, nearest[SECOND, i]))
        cheapest = 0
        for p in range(len(medoids)):
            if stranded[p] < stranded[cheapest]:
                cheapest = p
        useful += stranded[cheapest] < radius
        if max(served, stranded[cheapest]) < best:
            best, position, chosen = max(served, stranded[cheapest]), cheapest, candidate
        if useful == ENOUGH_SWAPS:
            break
    if best < radius:
        medoids[position] = chosen
    return best < radius
