"""Who mates, and who survives."""

import numpy as np
from numpy.typing import NDArray

from ...runtime.jit import step
from ...runtime.random import Stream, shuffle, uniform
from .population import NOBODY, Doubles, Ints

SAME_FITNESS = 1e-10
"""Fitness that agrees to this share counts as equal."""
MAX_DIFFERING_SHARE = 0.125
"""Two strings count as similar if at most this share of their medoids differ."""


@step
def fitness_deviation(fitness: Doubles, slots: Ints) -> float:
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
    top, short = _best_fitness(fitness, slots), 0
    for slot in slots:
        short += top - fitness[slot] > SAME_FITNESS * abs(top)
    return short / (len(slots) - 1)


@step
def _best_fitness(fitness: Doubles, slots: Ints) -> float:
    top = -np.inf
    for slot in slots:
        top = max(top, fitness[slot])
    return top


@step
def boltzmann_weights(fitness: Doubles, slots: Ints, temperature: float, weights: Doubles) -> None:
    """Weigh each slot by exp(f / T), relative to the fittest so that nothing overflows."""
    top = _best_fitness(fitness, slots)
    for i, slot in enumerate(slots):
        weights[i] = 1.0 if fitness[slot] == top else np.exp((fitness[slot] - top) / temperature)


@step
def universal_sampling(stream: Stream, weights: Doubles, pool: Ints) -> None:
    """Fill `pool` with indices of `weights` by stochastic universal sampling, in random order."""
    total = 0.0
    for weight in weights:
        total += weight
    offset, chosen, cumulative = uniform(stream), 0, weights[0]
    for i in range(len(pool)):
        while cumulative <= (i + offset) * total / len(pool) and chosen < len(weights) - 1:
            chosen += 1
            cumulative += weights[chosen]
        pool[i] = chosen
    shuffle(stream, pool)


@step
def replace_all(slots: Ints) -> None:
    """The children take their parents' places."""
    size = len(slots) // 2
    for i in range(size):
        slots[i], slots[size + i] = slots[size + i], slots[i]


@step
def replace_similar_or_worst(slots: Ints, fitness: Doubles, medoids: Ints, marks: NDArray[np.uint8]) -> None:
    """Crowding: each child replaces the most similar parent, or the least fit if none is similar, if it is fitter.

    Giving similar strings one place between them rejects clones, and keeps variants of one good string from taking
    over the population. `marks` is scratch, all zero, with an entry for each row.
    """
    size, k = len(slots) // 2, medoids.shape[1]
    min_shared = k - int(k * MAX_DIFFERING_SHARE)
    for child in range(size, 2 * size):
        for medoid in medoids[slots[child]]:
            marks[medoid] = 1
        worst, similar, most_shared = 0, NOBODY, min_shared - 1
        for i in range(size):
            if fitness[slots[i]] < fitness[slots[worst]]:
                worst = i
            if fitness[slots[i]] > -np.inf:  # Otherwise the slot has never been filled.
                shared = 0
                for medoid in medoids[slots[i]]:
                    shared += marks[np.uintp(medoid)]
                if shared > most_shared:
                    similar, most_shared = i, shared
        for medoid in medoids[slots[child]]:
            marks[medoid] = 0
        opponent = worst if similar == NOBODY else similar
        if fitness[slots[child]] > fitness[slots[opponent]]:
            slots[opponent], slots[child] = slots[child], slots[opponent]
