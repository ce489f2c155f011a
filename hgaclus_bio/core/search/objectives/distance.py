"""The sum of distances to the nearest medoid (PAM's objective, k-median), improved by the best swap each time.

Replacing medoid p by candidate x changes the sum by ``prices[k, x] + prices[p, x]``. With d1 and d2 a row's two
least distances to medoids and d its distance to x, each row adds ``min(d - d1, 0)`` to the first and, if p is
its medoid, ``min(max(d, d1), d2) - d1`` to the second. A child takes over its mother's prices and mends them
only for the rows whose d1 or d2 changed (after Resende and Werneck 2007).
"""

from typing import NamedTuple

import numpy as np

from ...runtime.arrays import Floats
from ...runtime.jit import kernel, step
from ...runtime.memory import require_memory
from ...runtime.simd import (
    aligned,
    larger,
    least,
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
from ..genetic.variation import holds
from .nearest import FIRST, OWNER, SECOND, two_nearest


class Swaps(NamedTuple):
    matrix: Floats
    """Rows to serve by candidates, and `columns` is its transpose."""
    columns: Floats
    weights: Doubles
    nearest: Floats
    trial: Floats
    prices: Floats


class Distance:
    """Minimises the weighted sum of distances. Where only some rows are candidates, `transposed` holds the
    candidates' distances to all rows, and `between` those among themselves."""

    squared = False
    sign = -1

    def __init__(
        self,
        matrix: Floats,
        weights: Doubles | None,
        k: int,
        settings: Settings,
        transposed: Floats | None = None,
        between: Floats | None = None,
    ) -> None:
        (n, width), slots = matrix.shape, 2 * settings.population_size
        columns = matrix if transposed is None else transposed
        require_memory(4 * slots * (k * width + 6 * n), "The population", "Lower population_size or k.")
        self.between, self.memetic = matrix if between is None else between, settings.memetic
        row_weights = np.zeros(columns.shape[1])
        row_weights[:n] = 1.0 if weights is None else weights
        nearest, trial = aligned((2, slots, 3, columns.shape[1]), np.float32)
        prices = aligned((slots, k + 1, width if settings.memetic else 0), np.float32)
        self.state = Swaps(matrix, columns, row_weights, nearest, trial, prices)
        self.work = n * k + settings.memetic * (8 * n * width / k + 4 * n * k)

    @staticmethod
    def effort(n: int, k: int) -> Effort:
        return Effort(min(12 + k * k // 300, 40), 48 + min(k**3 // 300, 3000))

    def rate(self, population: Population, children: Ints) -> None:
        _rate(self.state, population, children, self.memetic)


@kernel
def _rate(state: Swaps, population: Population, children: Ints, memetic: bool) -> None:
    for slot in children:
        medoids, donors = population.medoids[slot], population.donors[slot]
        loss = _try(state, slot, medoids)
        if memetic:
            mother = population.parents[slot, 0]
            if mother == NOBODY:
                price_swaps(
                    state.matrix, state.weights, state.trial[slot], state.prices[slot], len(state.columns)
                )
                _copy(state.trial[slot], state.nearest[slot])
            else:
                _copy(state.prices[mother], state.prices[slot])
                _copy(state.nearest[mother], state.nearest[slot])
                _accept(state, slot)
                # The best swap would undo a mutation at once, so the others first settle round the new medoid.
                for p, donor in enumerate(donors):
                    if donor == NOBODY:
                        loss = _descend(state, slot, medoids, loss, p)
            loss = _descend(state, slot, medoids, loss, NOBODY)
        population.fitness[slot] = -loss


@step
def _descend(state: Swaps, slot: int, medoids: Ints, loss: float, kept: int) -> float:
    """Make the best swap, sparing position `kept`, for as long as the exact sum confirms a gain."""
    prices, k = state.prices[slot], len(medoids)
    width = prices.shape[1]
    while True:
        position, change = 0, np.float32(0.0)
        for p in range(k):
            low = high = splat(prices, np.inf)
            for x in range(0, width, 16):
                low = smaller(low, load(prices, p * width + x) + load(prices, k * width + x))
                high = smaller(high, load(prices, p * width + x + 8) + load(prices, k * width + x + 8))
            if p != kept and least(smaller(low, high)) < change:
                position, change = p, least(smaller(low, high))
        if change == 0:
            return loss
        candidate = 0
        while prices[position, candidate] + prices[k, candidate] != change:
            candidate += 1
        if holds(medoids, candidate):
            return loss
        former, medoids[position] = medoids[position], candidate
        new_loss = _try(state, slot, medoids)
        if new_loss >= loss:
            medoids[position] = former
            return loss
        loss = new_loss
        _accept(state, slot)


@step
def _try(state: Swaps, slot: int, medoids: Ints) -> float:
    trial, sums = state.trial[slot], splat(state.weights, 0.0)
    two_nearest(state.columns, medoids, trial)
    for i in range(0, len(state.weights), 4):
        sums = multiply_add(load(state.weights, i), load_double(trial[FIRST], i), sums)
    return total(sums)


@step
def _accept(state: Swaps, slot: int) -> None:
    """Make the trial assignment the current one, and mend the prices."""
    old, new, prices, matrix = state.nearest[slot], state.trial[slot], state.prices[slot], state.matrix
    width = matrix.shape[1]
    for i in range(len(matrix)):
        if old[FIRST, i] != new[FIRST, i] or old[OWNER, i] != new[OWNER, i]:
            _recharge(matrix, i, state.weights[i], old, new, prices)
        elif old[SECOND, i] != new[SECOND, i]:
            weight, own = splat(prices, state.weights[i]), int(new[OWNER, i]) * width
            was, now = splat(prices, old[SECOND, i]), splat(prices, new[SECOND, i])
            for x in range(0, width, 8):
                d = load(matrix, i * width + x)
                store(
                    prices,
                    own + x,
                    multiply_add(weight, smaller(d, now) - smaller(d, was), load(prices, own + x)),
                )
    _copy(new, old)


@kernel
def price_swaps(matrix: Floats, weights: Doubles, nearest: Floats, prices: Floats, n_candidates: int) -> None:
    """Fill `prices` from scratch. Padding columns are priced out."""
    for p in range(len(prices)):
        for x in range(prices.shape[1]):
            prices[p, x] = 0.0 if x < n_candidates else np.inf
    for i in range(len(matrix)):
        _charge(matrix, i, weights[i], nearest, prices)


@step
def _charge(matrix: Floats, i: int, row_weight: float, nearest: Floats, prices: Floats) -> None:
    width = matrix.shape[1]
    own, shared, weight = int(nearest[OWNER, i]) * width, (len(prices) - 1) * width, splat(prices, row_weight)
    first, second = splat(prices, nearest[FIRST, i]), splat(prices, nearest[SECOND, i])
    for x in range(0, width, 8):
        d = load(matrix, i * width + x)
        store(prices, shared + x, multiply_add(weight, smaller(d, first) - first, load(prices, shared + x)))
        store(
            prices,
            own + x,
            multiply_add(weight, smaller(larger(d, first), second) - first, load(prices, own + x)),
        )


@step
def _recharge(matrix: Floats, i: int, row_weight: float, old: Floats, new: Floats, prices: Floats) -> None:
    width, weight = matrix.shape[1], splat(prices, row_weight)
    left, joined, shared = int(old[OWNER, i]) * width, int(new[OWNER, i]) * width, (len(prices) - 1) * width
    a1, a2, b1, b2 = (
        splat(prices, old[FIRST, i]),
        splat(prices, old[SECOND, i]),
        splat(prices, new[FIRST, i]),
        splat(prices, new[SECOND, i]),
    )
    for x in range(0, width, 8):
        d = load(matrix, i * width + x)
        store(
            prices,
            shared + x,
            multiply_add(weight, smaller(d, b1) - smaller(d, a1) + (a1 - b1), load(prices, shared + x)),
        )
        store(prices, left + x, multiply_add(weight, a1 - smaller(larger(d, a1), a2), load(prices, left + x)))
        store(
            prices,
            joined + x,
            multiply_add(weight, smaller(larger(d, b1), b2) - b1, load(prices, joined + x)),
        )


@step
def _copy(source: Floats, target: Floats) -> None:
    for i in range(0, source.size, 8):
        store(target, i, load(source, i))
