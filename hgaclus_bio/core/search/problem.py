"""Run the genetic search on one matrix in memory. Every objective uses this, on all rows or on a sample of them."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..runtime.arrays import Floats
from ..runtime.random import new_streams
from .genetic.loop import evolve
from .genetic.population import GENERATION, TEMPERATURE, Doubles, Ints, Population
from .genetic.settings import NEVER, Options, Settings

MAX_WORK = 1e10
"""With hundreds of clusters small gains never cease, so a search also ends after about this many cycles."""


class Solution(NamedTuple):
    """What a search found.

    `labels` is None if each row belongs to its nearest medoid. `medoids` is None if they are yet to be chosen from the
    labels. `centres` is a guess at the centroids, which saves a pass in scoring.
    """

    labels: Ints | None
    medoids: NDArray[np.integer] | None
    centres: Floats | None = None


@dataclass
class Problem:
    """What the user asked for, and a record of the generations run for it, which may span several searches."""

    k: int
    objective: Any
    """One of the classes in `objectives`."""
    options: Options
    rng: np.random.Generator
    n_threads: int
    unit: float = 1.0
    """The distance in the user's data that 1 in the searched matrix stands for."""
    history: list[Doubles] = field(default_factory=list)
    """For each search so far, its best score by generation."""
    settings: Settings | None = None
    """Those of the first search, with the generations that it ran and the temperature that it started at."""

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
        """Search `matrix`, and return the objective and the final population. `extras` go to the objective.

        A search whose result is refined later can stop sooner: `effort` is the share of the usual patience that it
        gets, and gains below the share `least_gain` do not prolong it.
        """
        size, stall, usual_gain = self.objective.effort(len(matrix), self.k)
        settings = self.options.resolve(size, round(stall * effort), max(least_gain, usual_gain))
        settings = settings._replace(initial_temperature=settings.initial_temperature / self._scale)
        objective = self.objective(matrix, weights, self.k, settings, **extras)
        if settings.patience != NEVER:
            affordable = int(MAX_WORK * effort**2 / (objective.work * settings.population_size))
            limit = max(affordable, 2 * settings.patience + 1)
            settings = settings._replace(n_generations=min(limit, settings.n_generations))
        return objective, self.run(objective, settings, seeds)

    def run(self, objective: Any, settings: Settings, seeds: NDArray[np.integer] | None = None) -> Population:
        """Evolve a population under these exact settings, and record the run."""
        population = evolve(objective, self.k, settings, new_streams(self.rng, 1)[0], self.n_threads, seeds)
        generations = int(population.status[GENERATION])
        self.history.append(self.objective.sign * self._scale * population.history[:generations])
        temperature = float(population.status[TEMPERATURE]) * self._scale
        self.settings = self.settings or settings._replace(
            n_generations=generations, initial_temperature=temperature
        )
        return population

    @property
    def _scale(self) -> float:
        """What a fitness of 1 stands for. The minimised scores are lengths; VRC and the silhouette have no unit."""
        return self.unit if self.objective.sign < 0 else 1.0


def survivors(population: Population) -> Ints:
    """The slots of the distinct strings that a memetic search ends with, best first."""
    n_parents = len(population.slots) // 2
    slots = population.slots[:n_parents]
    slots = slots[np.argsort(-population.fitness[slots], kind="stable")]
    return slots[np.isfinite(population.fitness[slots])]
