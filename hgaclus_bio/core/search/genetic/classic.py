"""The textbook genetic algorithm that KGACLUS and COWCLUS share: roulette selection, one-point crossover, elitism."""

import math
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ...runtime.jit import kernel, step
from ...runtime.progress import Progress
from ...runtime.random import Stream, below, uniform
from ...runtime.threads import spans, thread_map
from .loop import MAX_CALL_WORK, MIN_THREAD_WORK
from .population import Doubles
from .settings import Settings

Chromosomes = NDArray[Any]
"""A matrix with one chromosome in each row."""


class Encoding(Protocol):
    """How a method's chromosomes are evaluated and mutated."""

    name: str
    work: float
    """Roughly the cycles that evaluating one chromosome takes."""
    min_batch: int
    """How many chromosomes should share one pass over the data, however long that takes."""

    def evaluate(self, chromosomes: Chromosomes, fitness: Doubles, labels: NDArray[np.int32]) -> None:
        """Write each chromosome's positive fitness and its partition. It may improve the chromosome."""

    def mutate(self, stream: Stream, rate: float, chromosomes: Chromosomes, inherited: Doubles) -> None:
        """Change children in place. `inherited` is the fitness of the parent that each began as."""


def evolve_classic(
    encoding: Encoding,
    population: Chromosomes,
    n_rows: int,
    settings: Settings,
    stream: Stream,
    n_threads: int,
) -> tuple[NDArray[np.int32], Doubles]:
    """Evolve `population`. Return the best partition, and the best fitness by generation."""
    size = len(population)
    children, labels = np.empty_like(population), np.empty((size, n_rows), np.int32)
    fitness, inherited, history = np.empty(size), np.empty(size), np.empty(settings.n_generations)
    batches, best_fitness = spans(size, _batch_size(encoding, size, n_threads)), -np.inf

    def evaluate(batch: slice) -> None:
        encoding.evaluate(population[batch], fitness[batch], labels[batch])

    with Progress(encoding.name, settings.n_generations, "generation") as progress:
        for generation in range(settings.n_generations):
            if generation:
                wheel = fitness.cumsum()
                _breed(stream, population, fitness, wheel, settings.crossover_rate, children, inherited)
                population, children = children, population
                encoding.mutate(stream, settings.mutation_rate, population, inherited)
            thread_map(evaluate, batches, n_threads)
            top = fitness.argmax()
            if fitness[top] > best_fitness:
                best, best_labels, best_fitness = population[top].copy(), labels[top].copy(), fitness[top]
            else:
                worst = fitness.argmin()
                population[worst], fitness[worst] = best, best_fitness
            history[generation] = best_fitness
            progress.advance()
    return best_labels, history


def _batch_size(encoding: Encoding, population_size: int, n_threads: int) -> int:
    """How many chromosomes one call evaluates: an equal share for each thread, within the limits on a call's work."""
    size = max(math.ceil(population_size / n_threads), MIN_THREAD_WORK / encoding.work)
    size = min(size, MAX_CALL_WORK / encoding.work)
    return max(encoding.min_batch, int(size))


@step
def roulette(stream: Stream, wheel: Doubles) -> int:
    """Draw an index in proportion to its weight; `wheel` is the weights' running sum."""
    ball, low, high = uniform(stream) * wheel[-1], 0, len(wheel) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if wheel[middle] <= ball else (low, middle)
    return low


@step
def next_mutation(stream: Stream, rate: float, position: int) -> int:
    """The next position after `position` that mutates, if each does with probability `rate`. The gap is geometric."""
    skipped = np.log(1.0 - uniform(stream)) / np.log1p(-rate) if rate > 0 else np.inf
    return position + 1 + int(min(skipped, 2.0**60))


@kernel
def _breed(
    stream: Stream,
    parents: Chromosomes,
    fitness: Doubles,
    wheel: Doubles,
    rate: float,
    children: Chromosomes,
    inherited: Doubles,
) -> None:
    """Fill `children` in pairs: draw two parents by roulette and, with probability `rate`, cross them at one point."""
    size, length = parents.shape
    for i in range(0, size, 2):
        mother, father = roulette(stream, wheel), roulette(stream, wheel)
        cut = 1 + below(stream, length - 1) if uniform(stream) < rate else length
        for child, head, tail in ((i, mother, father), (min(i + 1, size - 1), father, mother)):
            _copy(parents[head, :cut], children[child, :cut])
            _copy(parents[tail, cut:], children[child, cut:])
            inherited[child] = fitness[head]


@step
def _copy(source: Chromosomes, target: Chromosomes) -> None:
    for i in range(len(source)):
        target[i] = source[i]
