"""The generation loop of HGACLUS, for every flavor and objective.

`first_generation` and `next_generation` are kernels that leave new children in the population, and an objective
evaluates them. Between those calls `evolve` is in Python, where it uses threads, draws progress and notices Ctrl-C.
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
    boltzmann_weights,
    disagreement,
    fitness_deviation,
    replace_all,
    replace_similar_or_worst,
    universal_sampling,
)
from .settings import NEVER, Settings
from .variation import (
    N_TOURNAMENT_SIZES,
    align,
    move_medoid,
    random_string,
    redraw_positions,
    uniform_crossover,
)

MIN_THREAD_WORK = 200_000
"""The least work, in processor cycles, that repays handing it to another thread."""
MAX_CALL_WORK = 100_000_000
"""The most work that goes into one call, so that Ctrl-C is prompt."""
MIN_PATIENCE_SHARE = 0.25
"""The share of its patience that a search keeps if all strings of the first generation reached the same fitness."""
LATE_GAIN_FACTOR = 1.5
"""After a gain in generation g, the search runs to this multiple of g, plus its patience."""


class Objective(Protocol):
    """What the loop needs of an objective."""

    candidate_distances: Floats
    """The distances among the rows that may be medoids."""
    work: float
    """Roughly the cycles that one child takes."""

    def evaluate(self, population: Population, children: Ints) -> None:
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
    size = settings.population_size
    population = allocate(len(objective.candidate_distances), k, settings, stream)
    # The batches are views of `slots`, so they name the current children in every generation.
    batches = np.array_split(population.slots[size:], min(_n_batches(size * objective.work, n_threads), size))
    evaluate = partial(objective.evaluate, population)

    first_generation(population, objective.candidate_distances, settings)
    for child, seed in zip(population.slots[size:], () if seeds is None else seeds, strict=False):
        population.medoids[child] = seed
    with Progress("HGACLUS", unit="generation") as progress:
        while True:
            thread_map(evaluate, batches, n_threads)
            remaining = next_generation(population, objective.candidate_distances, settings)
            if not remaining:
                return population
            progress.advance(total=int(population.status[GENERATION]) + remaining)


def _n_batches(work: float, n_threads: int) -> int:
    """Into how many calls a generation's work is cut. Children vary, so large work is cut finer to even it out."""
    worthwhile = int(work // MIN_THREAD_WORK)
    n_batches = 2 * n_threads if worthwhile > 8 * n_threads else min(worthwhile, n_threads)
    return max(n_batches, int(work // MAX_CALL_WORK) + 1)


@kernel
def first_generation(population: Population, distances: Floats, settings: Settings) -> None:
    """Reset the population, and make each child a random string."""
    for slot in range(len(population.slots)):
        population.slots[slot], population.fitness[slot] = slot, -np.inf
        population.parents[slot, 0] = population.parents[slot, 1] = NOBODY
    for i, child in enumerate(population.slots[settings.population_size :]):
        tournament_size = 1 << (i % N_TOURNAMENT_SIZES) if settings.memetic else 1
        random_string(
            population.stream, distances, population.medoids[child], population.donors[child], tournament_size
        )
    population.status[GENERATION] = population.status[LAST_GAIN] = 0
    population.status[TEMPERATURE] = settings.initial_temperature


@kernel
def next_generation(population: Population, distances: Floats, settings: Settings) -> int:
    """Let the evaluated children compete for places, and breed new ones. Return how many generations remain."""
    size, status = settings.population_size, population.status
    parents, children = population.slots[:size], population.slots[size:]
    if status[GENERATION] == 0:
        status[DISAGREEMENT] = disagreement(population.fitness, children)
        if np.isnan(status[TEMPERATURE]):
            status[TEMPERATURE] = fitness_deviation(population.fitness, children)
    if settings.memetic:
        replace_similar_or_worst(population.slots, population.fitness, population.medoids, population.marks)
    else:
        replace_all(population.slots)
    _keep_best(population, parents, settings.least_gain)

    generation, final = int(status[GENERATION]), _final_generation(population, settings)
    status[GENERATION] += 1
    remaining = final - generation - 1
    if remaining > 0:
        temperature = status[TEMPERATURE] * (final - generation) / final
        _breed(population, distances, settings, temperature)
    return remaining


@step
def _breed(population: Population, distances: Floats, settings: Settings, temperature: float) -> None:
    """Overwrite the children by selection, crossover and mutation."""
    size, stream = settings.population_size, population.stream
    parents, children, pool = population.slots[:size], population.slots[size:], population.pool[:size]
    boltzmann_weights(population.fitness, parents, temperature, population.weights)
    universal_sampling(stream, population.weights, pool)
    for i in range(0, size, 2):
        j = min(i + 1, size - 1)
        _mate(population, distances, settings, parents[pool[i]], parents[pool[j]], children[i], children[j])
    for child in children:
        string, donors = population.medoids[child], population.donors[child]
        if settings.memetic:
            move_medoid(stream, settings.mutation_rate, distances, string, donors)
        else:
            redraw_positions(stream, settings.mutation_rate, distances, string, donors)
            population.parents[child, 0] = NOBODY


@step
def _final_generation(population: Population, settings: Settings) -> int:
    """The paper's G, the number of generations after which the search ends.

    A search that stops by itself raises G with each gain: by more if the gain came late, and by less if the first,
    independent strings mostly agreed on the optimum.
    """
    if settings.patience == NEVER:
        return settings.n_generations
    share = MIN_PATIENCE_SHARE + (1 - MIN_PATIENCE_SHARE) * population.status[DISAGREEMENT]
    end = LATE_GAIN_FACTOR * population.status[LAST_GAIN] + settings.patience * share
    return min(settings.n_generations, 1 + int(end + 0.5))


@step
def _keep_best(population: Population, parents: Ints, least_gain: float) -> None:
    """Record the fittest string so far, its fitness, and whether this generation counts as a gain."""
    generation = int(population.status[GENERATION])
    best = population.history[generation - 1] if generation else -np.inf
    for slot in parents:
        if population.fitness[slot] > best:
            best = population.fitness[slot]
            population.best_slot[0] = slot
            for p, medoid in enumerate(population.medoids[slot]):
                population.best_medoids[p] = medoid
    population.history[generation] = best
    if best - population.history[int(population.status[LAST_GAIN])] > least_gain * abs(best):
        population.status[LAST_GAIN] = generation


@step
def _mate(
    population: Population,
    distances: Floats,
    settings: Settings,
    mother: int,
    father: int,
    daughter: int,
    son: int,
) -> None:
    """Cross the strings in the slots `mother` and `father` into the slots `daughter` and `son`."""
    medoids, donors, k = population.medoids, population.donors, population.medoids.shape[1]
    mates, order = population.pool[-k:], population.pool[-2 * k : -k]
    for p in range(k):
        mates[p] = p
    if settings.memetic:
        align(population.stream, distances, medoids[mother], medoids[father], mates, order)
    uniform_crossover(population.stream, settings.crossover_rate, mates, donors[daughter], donors[son])
    for child in (daughter, son):
        population.parents[child, 0], population.parents[child, 1] = mother, father
        for p, donor in enumerate(donors[child]):
            medoids[child, p] = medoids[mother, donor] if donor < k else medoids[father, donor - k]
