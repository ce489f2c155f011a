"""The sum of distances to the nearest medoid (PAM's objective, k-median), improved by the best swap each time.

Replacing medoid p by candidate x changes the sum by ``deltas[k, x] + deltas[p, x]``: the effect of adding x, and that
of then removing p. With d1 and d2 a row's two least distances to medoids and d its distance to x, each row adds
``min(d - d1, 0)`` to the first and, if p is its medoid, ``min(max(d, d1), d2) - d1`` to the second. A child copies
its mother's deltas and updates them only for the rows whose d1 or d2 changed (after Resende and Werneck 2007).
"""

from typing import Any, NamedTuple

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
from ..genetic.variation import contains
from .nearest import FIRST, OWNER, SECOND, two_nearest


class Swaps(NamedTuple):
    """The matrices and the rows' weights, which all slots share, and then arrays that are indexed by slot."""

    matrix: Floats
    """Rows x candidate medoids."""
    columns: Floats
    """The transpose of `matrix`."""
    weights: Doubles
    nearest: Floats
    """The result of `two_nearest` for the medoids that `deltas` describes."""
    trial: Floats
    """The same for the medoids being tried."""
    deltas: Floats


class Distance:
    """Minimises the weighted sum of distances.

    Where only some rows are candidate medoids, `matrix` is rows x candidates, `transposed` is candidates x rows, and
    `candidate_distances` is candidates x candidates.
    """

    squared = False
    sign = -1

    def __init__(
        self,
        matrix: Floats,
        weights: Doubles | None,
        k: int,
        settings: Settings,
        transposed: Floats | None = None,
        candidate_distances: Floats | None = None,
    ) -> None:
        (n, width), slots = matrix.shape, 2 * settings.population_size
        columns = matrix if transposed is None else transposed
        require_memory(4 * slots * (k * width + 6 * n), "The population", "Lower population_size or k.")
        self.candidate_distances = matrix if candidate_distances is None else candidate_distances
        self.memetic = settings.memetic
        row_weights = np.zeros(columns.shape[1])
        row_weights[:n] = 1.0 if weights is None else weights
        nearest, trial = aligned((2, slots, 3, columns.shape[1]), np.float32)
        deltas = aligned((slots, k + 1, width if settings.memetic else 0), np.float32)
        self.state = Swaps(matrix, columns, row_weights, nearest, trial, deltas)
        self.work = n * k + settings.memetic * (8 * n * width / k + 4 * n * k)

    @staticmethod
    def effort(n: int, k: int) -> Effort:
        return Effort(population_size=min(12 + k * k // 300, 40), stall=48 + min(k**3 // 300, 3000))

    def evaluate(self, population: Population, children: Ints) -> None:
        _evaluate(self.state, population, children, self.memetic)


@kernel
def _evaluate(state: Swaps, population: Population, children: Ints, memetic: bool) -> None:
    for slot in children:
        medoids, donors = population.medoids[slot], population.donors[slot]
        loss = _trial_loss(state, slot, medoids)
        if memetic:
            mother = population.parents[slot, 0]
            if mother == NOBODY:
                compute_deltas(
                    state.matrix, state.weights, state.trial[slot], state.deltas[slot], len(state.columns)
                )
                _copy(state.trial[slot], state.nearest[slot])
            else:
                _copy(state.deltas[mother], state.deltas[slot])
                _copy(state.nearest[mother], state.nearest[slot])
                _accept_trial(state, slot)
                # The best swap would undo a mutation at once, so the others first settle round the new medoid.
                for p, donor in enumerate(donors):
                    if donor == NOBODY:
                        loss = _descend(state, slot, medoids, loss, p)
            loss = _descend(state, slot, medoids, loss, NOBODY)
        population.fitness[slot] = -loss


@step
def _descend(state: Swaps, slot: int, medoids: Ints, loss: float, fixed: int) -> float:
    """Make the best swap for as long as the exact sum confirms a gain. The medoid at position `fixed` stays."""
    deltas, k = state.deltas[slot], len(medoids)
    width = deltas.shape[1]
    while True:
        # Find the least delta and its position with vectors, and only then the candidate that has it.
        position, change = 0, np.float32(0.0)
        for p in range(k):
            low = high = splat(deltas, np.inf)
            for x in range(0, width, 16):
                low = smaller(low, load(deltas, p * width + x) + load(deltas, k * width + x))
                high = smaller(high, load(deltas, p * width + x + 8) + load(deltas, k * width + x + 8))
            if p != fixed and least(smaller(low, high)) < change:
                position, change = p, least(smaller(low, high))
        if change == 0:
            return loss
        candidate = 0
        while deltas[position, candidate] + deltas[k, candidate] != change:
            candidate += 1
        if contains(medoids, candidate):
            return loss
        former, medoids[position] = medoids[position], candidate
        new_loss = _trial_loss(state, slot, medoids)
        if new_loss >= loss:
            medoids[position] = former
            return loss
        loss = new_loss
        _accept_trial(state, slot)


@step
def _trial_loss(state: Swaps, slot: int, medoids: Ints) -> float:
    """Assign the rows to `medoids` in ``state.trial``, and return the weighted sum of distances."""
    trial, sums = state.trial[slot], splat(state.weights, 0.0)
    two_nearest(state.columns, medoids, trial)
    for i in range(0, len(state.weights), 4):
        sums = multiply_add(load(state.weights, i), load_double(trial[FIRST], i), sums)
    return total(sums)


@step
def _accept_trial(state: Swaps, slot: int) -> None:
    """Make the trial assignment the current one, and update the deltas for the rows that it changes."""
    old, new, deltas, matrix = state.nearest[slot], state.trial[slot], state.deltas[slot], state.matrix
    width = matrix.shape[1]
    for i in range(len(matrix)):
        if old[FIRST, i] != new[FIRST, i] or old[OWNER, i] != new[OWNER, i]:
            _replace_row(matrix, i, state.weights[i], old, new, deltas)
        elif old[SECOND, i] != new[SECOND, i]:
            weight, own = splat(deltas, state.weights[i]), int(new[OWNER, i]) * width
            was, now = splat(deltas, old[SECOND, i]), splat(deltas, new[SECOND, i])
            for x in range(0, width, 8):
                d = load(matrix, i * width + x)
                _add_weighted(deltas, own + x, weight, smaller(d, now) - smaller(d, was))
    _copy(new, old)


@kernel
def compute_deltas(
    matrix: Floats, weights: Doubles, nearest: Floats, deltas: Floats, n_candidates: int
) -> None:
    """Fill `deltas` from scratch. The padding is infinite, so that it is never chosen."""
    for p in range(len(deltas)):
        for x in range(deltas.shape[1]):
            deltas[p, x] = 0.0 if x < n_candidates else np.inf
    for i in range(len(matrix)):
        _add_row(matrix, i, weights[i], nearest, deltas)


@step
def _add_row(matrix: Floats, i: int, row_weight: float, nearest: Floats, deltas: Floats) -> None:
    """Add row i's terms to the deltas of every candidate."""
    width = matrix.shape[1]
    own, adding, weight = int(nearest[OWNER, i]) * width, (len(deltas) - 1) * width, splat(deltas, row_weight)
    first, second = splat(deltas, nearest[FIRST, i]), splat(deltas, nearest[SECOND, i])
    for x in range(0, width, 8):
        d = load(matrix, i * width + x)
        _add_weighted(deltas, adding + x, weight, smaller(d, first) - first)
        _add_weighted(deltas, own + x, weight, smaller(larger(d, first), second) - first)


@step
def _replace_row(matrix: Floats, i: int, row_weight: float, old: Floats, new: Floats, deltas: Floats) -> None:
    """Subtract row i's terms under the `old` assignment and add those under the `new` one, in one loop."""
    width, weight = matrix.shape[1], splat(deltas, row_weight)
    left, joined, adding = int(old[OWNER, i]) * width, int(new[OWNER, i]) * width, (len(deltas) - 1) * width
    old1, old2 = splat(deltas, old[FIRST, i]), splat(deltas, old[SECOND, i])
    new1, new2 = splat(deltas, new[FIRST, i]), splat(deltas, new[SECOND, i])
    for x in range(0, width, 8):
        d = load(matrix, i * width + x)
        _add_weighted(deltas, adding + x, weight, smaller(d, new1) - smaller(d, old1) + (old1 - new1))
        _add_weighted(deltas, left + x, weight, old1 - smaller(larger(d, old1), old2))
        _add_weighted(deltas, joined + x, weight, smaller(larger(d, new1), new2) - new1)


@step
def _add_weighted(array: Floats, offset: int, weight: Any, values: Any) -> None:
    """``array[offset:] += weight * values``, for one vector."""
    store(array, offset, multiply_add(weight, values, load(array, offset)))


@step
def _copy(source: Floats, target: Floats) -> None:
    for i in range(0, source.size, 8):
        store(target, i, load(source, i))
