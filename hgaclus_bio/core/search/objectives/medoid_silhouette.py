"""Swap medoids to raise the medoid silhouette, the mean of 1 - d1 / d2 (Lenssen and Schubert 2024).

d1 and d2 are a row's distances to its two nearest medoids. This is a cheap guide to the real silhouette. In
particular it finds the partitions that set a few outliers apart, which no sequence of improving single-row moves
leads to.
"""

import numpy as np

from ...runtime.arrays import Floats
from ...runtime.jit import step
from ...runtime.simd import if_less, larger, load, multiply_add, smaller, splat, store
from ..genetic.population import Doubles, Ints
from ..genetic.variation import contains

FIRST, SECOND, THIRD, OWNER, RUNNER_UP = range(5)
"""The rows of `ranks`: the distances to the three nearest medoids, and the positions of the nearest two."""
N_RANK_ROWS = 5
MAX_ROUNDS = 20
MIN_GAIN = 1e-4
"""A swap must lower the weighted sum of d1 / d2 by more than this."""
TINY = 1e-30
"""A floor on denominators, for rows that coincide with two medoids."""


@step
def swap_medoids(matrix: Floats, weights: Doubles, medoids: Ints, ranks: Floats, deltas: Floats) -> None:
    """Try eight candidates at a time against all medoids and make the best swap, until a whole round finds none.

    `ranks` is scratch: `N_RANK_ROWS` rows as wide as the matrix. `deltas` is scratch too, k + 1 rows of 8. Replacing
    medoid p by candidate x changes the sum of d1 / d2 by ``deltas[k, x] + deltas[p, x]``.
    """
    (n, width), k = matrix.shape, len(medoids)
    zero, tiny = splat(matrix, 0.0), splat(matrix, TINY)
    _three_nearest(matrix, medoids, ranks)
    start = unmoved = 0
    for _ in range(MAX_ROUNDS * (n // 8 + 1)):
        for p in range(k):
            store(deltas, 8 * p, zero)
        adding = zero
        for i in range(n):
            d, weight = load(matrix, i * width + start), splat(matrix, weights[i])
            d1, d2, d3 = (
                splat(matrix, ranks[FIRST, i]),
                splat(matrix, ranks[SECOND, i]),
                splat(matrix, ranks[THIRD, i]),
            )
            # The row's d1 / d2 once the candidate is added, and if its nearest or second medoid then goes.
            near, far = smaller(d, d1), larger(larger(d, d1), tiny)
            with_candidate = near / smaller(far, d2)
            without_owner = smaller(d, d2) / smaller(larger(d, d2), d3)
            without_runner_up = near / smaller(far, d3)
            adding = multiply_add(weight, with_candidate - d1 / d2, adding)
            owner, runner_up = int(ranks[OWNER, i]), int(ranks[RUNNER_UP, i])
            for at, ratio in ((8 * owner, without_owner), (8 * runner_up, without_runner_up)):
                store(deltas, at, multiply_add(weight, ratio - with_candidate, load(deltas, at)))
        store(deltas, 8 * k, adding)
        best, position, candidate = np.float32(-MIN_GAIN), 0, -1
        for p in range(k):
            for x in range(min(8, n - start)):
                if deltas[p, x] + deltas[k, x] < best and not contains(medoids, start + x):
                    best, position, candidate = deltas[p, x] + deltas[k, x], p, start + x
        unmoved += 8
        if candidate >= 0:
            medoids[position], unmoved = candidate, 0
            _three_nearest(matrix, medoids, ranks)
        if unmoved >= n + 8:
            return
        start = start + 8 if start + 8 < n else 0


@step
def _three_nearest(matrix: Floats, medoids: Ints, ranks: Floats) -> None:
    """Each row's three least distances to medoids, and the positions of the two nearest."""
    width, tiny = matrix.shape[1], splat(matrix, TINY)
    for i in range(0, width, 8):
        first = second = third = splat(matrix, np.inf)
        owner = runner_up = splat(matrix, 0.0)
        for p in range(len(medoids)):
            d, here = load(matrix, medoids[p] * width + i), splat(matrix, p)
            owner, runner_up = (
                if_less(d, first, here, owner),
                if_less(d, first, owner, if_less(d, second, here, runner_up)),
            )
            first, second, third = (
                smaller(d, first),
                smaller(second, larger(d, first)),
                smaller(third, larger(d, second)),
            )
        for row, values in enumerate((first, larger(second, tiny), larger(third, tiny), owner, runner_up)):
            store(ranks, row * width + i, values)
