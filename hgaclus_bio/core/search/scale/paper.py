"""The paper flavor on many rows: each string is rated exactly, by passes over all of them."""

import numpy as np

from ...geometry import Geometry
from ..genetic.loop import LONGEST_WORK
from ..genetic.population import Ints, Population
from ..problem import Problem, Solution
from ..scoring import score_solution
from .sampling import require_distinct, spread_rows


class ExactRating:
    """An objective with no matrix and no local search. A string that recurs is not rated again."""

    work = float(LONGEST_WORK)

    def __init__(self, geometry: Geometry, objective: str, sign: int) -> None:
        self.geometry, self.objective, self.sign = geometry, objective, sign
        self.between = np.empty((geometry.n, 0), np.float32)
        self.known: dict[bytes, float] = {}

    def rate(self, population: Population, children: Ints) -> None:
        for slot in children:
            medoids = np.sort(population.medoids[slot])
            if medoids.tobytes() not in self.known:
                score = score_solution(self.geometry, self.objective, Solution(None, medoids)).score
                self.known[medoids.tobytes()] = self.sign * min(score, 1e30)
            population.fitness[slot] = self.known[medoids.tobytes()]


def search_by_passes(geometry: Geometry, problem: Problem, objective: str) -> Solution:
    require_distinct(spread_rows(geometry.conditioned, problem.k, np.random.default_rng(0))[0], problem.k)
    problem.unit = 1.0
    rating = ExactRating(geometry, objective, problem.objective.sign)
    return Solution(None, problem.run(rating, problem.options.resolve()).best[:-1])
