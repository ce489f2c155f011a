"""One search on a matrix that fits in memory, on behalf of every objective and every scale."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..runtime.arrays import Floats
from ..runtime.random import new_streams
from .genetic.loop import evolve
from .genetic.population import GENERATION, TEMPERATURE, Doubles, Ints, Population
from .genetic.settings import NEVER, Options, Settings

MOST_WORK = 1e10
"""With hundreds of clusters small gains never cease, so a search also ends after about this many cycles."""


class Solution(NamedTuple):
    """What a search found. The objectives that swap medoids leave `labels` out; a refinement may leave `medoids`."""

    labels: Ints | None
    medoids: NDArray[np.integer] | None
    centres: Floats | None = None


@dataclass
class Problem:
    """What the user asked for, and a record of the generations run for it, which may span several searches."""

    k: int
    objective: Any
    options: Options
    rng: np.random.Generator
    n_threads: int
    unit: float = 1.0
    history: list[Doubles] = field(default_factory=list)
    settings: Settings | None = None

    def solve(
        self,
        matrix: Floats,
        weights: Doubles | None = None,
        *,
        seeds: NDArray[np.integer] | None = None,
        effort: float = 1.0,
        least_gain: float = 0.0,
        **extras: Any,
    ) -> tuple[Any, Population]:
        """Search `matrix`; `extras` go to the objective.

        A search whose result is refined later can do with a share `effort` of the usual patience, and need not
        wait for gains below the share `least_gain`.
        """
        size, stall, usual_gain = self.objective.effort(len(matrix), self.k)
        settings = self.options.resolve(size, round(stall * effort), max(least_gain, usual_gain))
        settings = settings._replace(initial_temperature=settings.initial_temperature / self._scale)
        objective = self.objective(matrix, weights, self.k, settings, **extras)
        if settings.patience != NEVER:
            affordable = MOST_WORK * effort**2 / (objective.work * settings.population_size)
            most = min(max(2 * settings.patience + 1, int(affordable)), settings.n_generations)
            settings = settings._replace(n_generations=most)
        return objective, self.run(objective, settings, seeds)

    def run(self, objective: Any, settings: Settings, seeds: NDArray[np.integer] | None = None) -> Population:
        population = evolve(objective, self.k, settings, new_streams(self.rng, 1)[0], self.n_threads, seeds)
        generations = int(population.clock[GENERATION])
        self.history.append(self.objective.sign * self._scale * population.history[:generations])
        temperature = float(population.clock[TEMPERATURE]) * self._scale
        self.settings = self.settings or settings._replace(
            n_generations=generations, initial_temperature=temperature
        )
        return population

    @property
    def _scale(self) -> float:
        """What a fitness of 1 stands for: the losses are lengths, and the other two scores are ratios."""
        return self.unit if self.objective.sign < 0 else 1.0


def survivors(population: Population) -> Ints:
    """The slots of the distinct strings that a memetic search ends with, best first."""
    slots = population.slots[: len(population.weights)]
    slots = slots[np.argsort(-population.fitness[slots], kind="stable")]
    return slots[np.isfinite(population.fitness[slots])]
