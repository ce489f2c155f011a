"""The generation loop of HGACLUS, for every flavor and objective.

`first_generation` and `next_generation` leave unrated children in the population, and an objective rates them.
That seam is where `evolve` spreads work over threads, draws progress and lets Ctrl-C in.
"""

from functools import partial
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ...runtime.arrays import Floats
from ...runtime.jit import kernel, step
from ...runtime.progress import Progress
from ...runtime.random import Stream
from ...runtime.threads import thread_map
from .population import DISAGREEMENT, GENERATION, LAST_GAIN, NOBODY, TEMPERATURE, Ints, Population, allocate
from .selection import (
    boltzmann,
    disagreement,
    replace_all,
    replace_kin_or_worst,
    spread,
    universal_sampling,
)
from .settings import NEVER, Settings
from .variation import align, move_medoid, random_string, redraw_positions, uniform_crossover

THREAD_WORK = 200_000
"""The least work, in processor cycles, that repays handing it to another thread."""
LONGEST_WORK = 100_000_000
"""The most work that goes into one call, so that Ctrl-C is prompt."""


class Objective(Protocol):
    between: Floats
    """The distances among the rows that may be medoids."""
    work: float
    """Roughly the cycles that one child takes."""

    def rate(self, population: Population, children: Ints) -> None:
        """Write the fitness (higher is better) of the slots `children`; the memetic flavor improves them first."""


def evolve(
    objective: Objective,
    k: int,
    settings: Settings,
    stream: Stream,
    n_threads: int,
    seeds: NDArray[np.integer] | None = None,
) -> Population:
    """Run a whole search. `seeds` are strings that join the first generation."""
    population, size = allocate(len(objective.between), k, settings, stream), settings.population_size
    children = np.array_split(population.slots[size:], min(_shares(size * objective.work, n_threads), size))
    rate = partial(objective.rate, population)

    first_generation(population, objective.between, settings)
    for child, seed in zip(population.slots[size:], () if seeds is None else seeds, strict=False):
        population.medoids[child] = seed
    with Progress("HGACLUS", unit="generation") as progress:
        while True:
            thread_map(rate, children, n_threads)
            remaining = next_generation(population, objective.between, settings)
            if not remaining:
                return population
            progress.advance(total=int(population.clock[GENERATION]) + remaining)


def _shares(work: float, n_threads: int) -> int:
    """Into how many calls a generation's work is cut. Children vary, so large work is cut finer to even it out."""
    worthwhile = int(work // THREAD_WORK)
    shares = 2 * n_threads if worthwhile > 8 * n_threads else min(worthwhile, n_threads)
    return max(shares, int(work // LONGEST_WORK) + 1)


@kernel
def first_generation(population: Population, between: Floats, settings: Settings) -> None:
    for slot in range(len(population.slots)):
        population.slots[slot], population.fitness[slot] = slot, -np.inf
        population.parents[slot, 0] = population.parents[slot, 1] = NOBODY
    for i, child in enumerate(population.slots[settings.population_size :]):
        contestants = 1 << i % 4 if settings.memetic else 1
        random_string(
            population.stream, between, population.medoids[child], population.donors[child], contestants
        )
    population.clock[GENERATION] = population.clock[LAST_GAIN] = 0
    population.clock[TEMPERATURE] = settings.initial_temperature


@kernel
def next_generation(population: Population, between: Floats, settings: Settings) -> int:
    """Take in the rated children and breed new ones. Return how many generations remain."""
    size, stream, clock = settings.population_size, population.stream, population.clock
    parents, children, pool = population.slots[:size], population.slots[size:], population.pool[:size]
    if clock[GENERATION] == 0:
        clock[DISAGREEMENT] = disagreement(population.fitness, children)
        if np.isnan(clock[TEMPERATURE]):
            clock[TEMPERATURE] = spread(population.fitness, children)
    if settings.memetic:
        replace_kin_or_worst(population.slots, population.fitness, population.medoids, population.marks)
    else:
        replace_all(population.slots)
    _keep_best(population, parents, settings.least_gain)

    g, horizon = int(clock[GENERATION]), _horizon(population, settings)
    clock[GENERATION] += 1
    if g + 1 < horizon:
        boltzmann(
            population.fitness, parents, clock[TEMPERATURE] * (horizon - g) / horizon, population.weights
        )
        universal_sampling(stream, population.weights, pool)
        for i in range(0, size, 2):
            j = min(i + 1, size - 1)
            _mate(population, between, settings, parents[pool[i]], parents[pool[j]], children[i], children[j])
        for child in children:
            string, donors = population.medoids[child], population.donors[child]
            if settings.memetic:
                move_medoid(stream, settings.mutation_rate, between, string, donors)
            else:
                redraw_positions(stream, settings.mutation_rate, between, string, donors)
                population.parents[child, 0] = NOBODY
    return horizon - g - 1


@step
def _horizon(population: Population, settings: Settings) -> int:
    """G, the generation that ends the search.

    One that stops by itself moves G out with each gain: further if gains came late, and less far if the first,
    independent strings mostly agreed on the optimum.
    """
    if settings.patience == NEVER:
        return settings.n_generations
    patience = settings.patience * (0.25 + 0.75 * population.clock[DISAGREEMENT])
    return min(settings.n_generations, 1 + int(1.5 * population.clock[LAST_GAIN] + patience + 0.5))


@step
def _keep_best(population: Population, parents: Ints, least_gain: float) -> None:
    g = int(population.clock[GENERATION])
    best = population.history[g - 1] if g else -np.inf
    for slot in parents:
        if population.fitness[slot] > best:
            best = population.fitness[slot]
            population.best[-1] = slot
            for p, medoid in enumerate(population.medoids[slot]):
                population.best[p] = medoid
    population.history[g] = best
    if best - population.history[int(population.clock[LAST_GAIN])] > least_gain * abs(best):
        population.clock[LAST_GAIN] = g


@step
def _mate(
    population: Population,
    between: Floats,
    settings: Settings,
    mother: int,
    father: int,
    daughter: int,
    son: int,
) -> None:
    medoids, donors, k = population.medoids, population.donors, population.medoids.shape[1]
    mates, order = population.pool[-k:], population.pool[-2 * k : -k]
    for p in range(k):
        mates[p] = p
    if settings.memetic:
        align(population.stream, between, medoids[mother], medoids[father], mates, order)
    uniform_crossover(population.stream, settings.crossover_rate, mates, donors[daughter], donors[son])
    for child in (daughter, son):
        population.parents[child, 0], population.parents[child, 1] = mother, father
        for p, donor in enumerate(donors[child]):
            medoids[child, p] = medoids[mother, donor] if donor < k else medoids[father, donor - k]
