"""Who mates, and who survives."""

import numpy as np

from ..jit import step
from ..random import Stream, shuffle, uniform
from .population import Doubles, Ints

SAME_FITNESS = 1e-10
"""Two strings whose fitness agrees to this share are taken for clones."""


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
def boltzmann(fitness: Doubles, slots: Ints, temperature: float, weights: Doubles) -> None:
    """Weigh each slot by exp(f / T), relative to the fittest so that nothing overflows."""
    top = -np.inf
    for slot in slots:
        top = max(top, fitness[slot])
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
def replace_worst(slots: Ints, fitness: Doubles) -> None:
    """Each child that is no clone takes the place of the least fit parent, if it is fitter."""
    size = len(slots) // 2
    for child in range(size, 2 * size):
        value, worst, clone = fitness[slots[child]], 0, False
        for i in range(size):
            clone |= abs(fitness[slots[i]] - value) <= SAME_FITNESS * abs(value)
            if fitness[slots[i]] < fitness[slots[worst]]:
                worst = i
        if not clone and value > fitness[slots[worst]]:
            slots[worst], slots[child] = slots[child], slots[worst]
