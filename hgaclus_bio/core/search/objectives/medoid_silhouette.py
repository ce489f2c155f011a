"""Swap medoids to raise the medoid silhouette, the mean of 1 - d1 / d2 (Lenssen and Schubert 2024).

It is a cheap guide to the real silhouette. In particular it finds the partitions that set a few outliers apart,
which no sequence of profitable single-row moves leads to.
"""

import numpy as np

from ...runtime.arrays import Floats
from ...runtime.jit import step
from ...runtime.simd import if_less, larger, load, multiply_add, smaller, splat, store
from ..genetic.population import Doubles, Ints
from ..genetic.variation import holds

FIRST, SECOND, THIRD, OWNER, DEPUTY = range(5)
RANKS = 5
MOST_ROUNDS = 20


@step
def swap_medoids(matrix: Floats, weights: Doubles, medoids: Ints, ranks: Floats, prices: Floats) -> None:
    """Price eight candidates at a time against all medoids, make the best swap, and go round until none pays.

    `ranks` is ``RANKS`` rows of scratch as wide as the matrix, and `prices` is k + 1 rows of 8.
    """
    (n, width), k = matrix.shape, len(medoids)
    zero, tiny = splat(matrix, 0.0), splat(matrix, 1e-30)
    _rank(matrix, medoids, ranks)
    start = unmoved = 0
    for _ in range(MOST_ROUNDS * (n // 8 + 1)):
        for p in range(k):
            store(prices, 8 * p, zero)
        shared = zero
        for i in range(n):
            d, weight = load(matrix, i * width + start), splat(matrix, weights[i])
            d1, d2, d3 = (
                splat(matrix, ranks[FIRST, i]),
                splat(matrix, ranks[SECOND, i]),
                splat(matrix, ranks[THIRD, i]),
            )
            near, far = smaller(d, d1), larger(larger(d, d1), tiny)
            joined = near / smaller(far, d2)
            without_owner = smaller(d, d2) / smaller(larger(d, d2), d3)
            shared = multiply_add(weight, joined - d1 / d2, shared)
            for at, ratio in (
                (8 * int(ranks[OWNER, i]), without_owner),
                (8 * int(ranks[DEPUTY, i]), near / smaller(far, d3)),
            ):
                store(prices, at, multiply_add(weight, ratio - joined, load(prices, at)))
        store(prices, 8 * k, shared)
        best, position, candidate = np.float32(-1e-4), 0, -1
        for p in range(k):
            for x in range(min(8, n - start)):
                if prices[p, x] + prices[k, x] < best and not holds(medoids, start + x):
                    best, position, candidate = prices[p, x] + prices[k, x], p, start + x
        unmoved += 8
        if candidate >= 0:
            medoids[position], unmoved = candidate, 0
            _rank(matrix, medoids, ranks)
        if unmoved >= n + 8:
            return
        start = start + 8 if start + 8 < n else 0


@step
def _rank(matrix: Floats, medoids: Ints, ranks: Floats) -> None:
    """Each row's three least distances to medoids, and the positions of the two nearest."""
    width, tiny = matrix.shape[1], splat(matrix, 1e-30)
    for i in range(0, width, 8):
        first = second = third = splat(matrix, np.inf)
        owner = deputy = splat(matrix, 0.0)
        for p in range(len(medoids)):
            d, here = load(matrix, medoids[p] * width + i), splat(matrix, p)
            owner, deputy = (
                if_less(d, first, here, owner),
                if_less(d, first, owner, if_less(d, second, here, deputy)),
            )
            first, second, third = (
                smaller(d, first),
                smaller(second, larger(d, first)),
                smaller(third, larger(d, second)),
            )
        for row, values in enumerate((first, larger(second, tiny), larger(third, tiny), owner, deputy)):
            store(ranks, row * width + i, values)
