"""Who mates, and who survives."""

import numpy as np
from numpy.typing import NDArray

from ...runtime.jit import step
from ...runtime.random import Stream, shuffle, uniform
from .population import NOBODY, Doubles, Ints

SAME_FITNESS = 1e-10
"""Fitness that agrees to this share counts as equal."""
KIN = 0.125
"""Two strings are kin if at most this share of their medoids differ."""


@step
def spread(fitness: Doubles, slots: Ints) -> float:
    """The standard deviation of the fitness in `slots`."""
    mean, squares = 0.0, 0.0
    for slot in slots:
        mean += fitness[slot] / len(slots)
    for slot in slots:
        squares += (fitness[slot] - mean) * (fitness[slot] - mean)
    return np.sqrt(squares / len(slots))


@step
def disagreement(fitness: Doubles, slots: Ints) -> float:
    """The share of the other slots that fall short of the fittest."""
    top, short = _top(fitness, slots), 0
    for slot in slots:
        short += top - fitness[slot] > SAME_FITNESS * abs(top)
    return short / (len(slots) - 1)


@step
def _top(fitness: Doubles, slots: Ints) -> float:
    top = -np.inf
    for slot in slots:
        top = max(top, fitness[slot])
    return top


@step
def boltzmann(fitness: Doubles, slots: Ints, temperature: float, weights: Doubles) -> None:
    """Weigh each slot by exp(f / T), relative to the fittest so that nothing overflows."""
    top = _top(fitness, slots)
    for i, slot in enumerate(slots):
        weights[i] = 1.0 if fitness[slot] == top else np.exp((fitness[slot] - top) / temperature)


@step
def universal_sampling(stream: Stream, weights: Doubles, pool: Ints) -> None:
    """Fill `pool` with indices of `weights` by stochastic universal sampling, in random order."""
    total = 0.0
    for weight in weights:
        total += weight
    offset, chosen, reach = uniform(stream), 0, weights[0]
    for i in range(len(pool)):
        while reach <= (i + offset) * total / len(pool) and chosen < len(weights) - 1:
            chosen += 1
            reach += weights[chosen]
        pool[i] = chosen
    shuffle(stream, pool)


@step
def replace_all(slots: Ints) -> None:
    """The children take their parents' places."""
    size = len(slots) // 2
    for i in range(size):
        slots[i], slots[size + i] = slots[size + i], slots[i]


@step
def replace_kin_or_worst(slots: Ints, fitness: Doubles, medoids: Ints, marks: NDArray[np.uint8]) -> None:
    """Each child competes with its closest kin among the parents or, if it has none, with the least fit.

    Kin share most of their medoids. Holding each family to one place rejects clones, and keeps variants of one
    good string from crowding out the others. `marks` is scratch, all zero, with an entry for each row.
    """
    size, k = len(slots) // 2, medoids.shape[1]
    for child in range(size, 2 * size):
        for medoid in medoids[slots[child]]:
            marks[medoid] = 1
        worst, kin, most_shared = 0, NOBODY, k - int(k * KIN) - 1
        for i in range(size):
            if fitness[slots[i]] < fitness[slots[worst]]:
                worst = i
            if fitness[slots[i]] > -np.inf:
                shared = 0
                for medoid in medoids[slots[i]]:
                    shared += marks[np.uintp(medoid)]
                if shared > most_shared:
                    kin, most_shared = i, shared
        for medoid in medoids[slots[child]]:
            marks[medoid] = 0
        rival = worst if kin == NOBODY else kin
        if fitness[slots[child]] > fitness[slots[rival]]:
            slots[rival], slots[child] = slots[child], slots[rival]
