"""The paper flavor on many rows: each string is scored exactly, by passes over all of them."""

import numpy as np

from ...geometry import Geometry
from ..genetic.loop import MAX_CALL_WORK
from ..genetic.population import Ints, Population
from ..problem import Problem, Solution
from ..scoring import score_solution
from .sampling import require_distinct, spread_rows

MAX_SCORE = 1e30
"""Keeps the fitness of a perfect partition, whose VRC is infinite, finite."""


class ExactObjective:
    """An objective with no matrix and no local search. A string that recurs is not scored again."""

    work = float(MAX_CALL_WORK)

    def __init__(self, geometry: Geometry, objective: str, sign: int) -> None:
        self.geometry, self.objective, self.sign = geometry, objective, sign
        # The paper's operators read only the number of rows from this.
        self.candidate_distances = np.empty((geometry.n, 0), np.float32)
        self.known: dict[bytes, float] = {}

    def evaluate(self, population: Population, children: Ints) -> None:
        for slot in children:
            medoids = np.sort(population.medoids[slot])
            if medoids.tobytes() not in self.known:
                score = score_solution(self.geometry, self.objective, Solution(None, medoids)).score
                self.known[medoids.tobytes()] = self.sign * min(score, MAX_SCORE)
            population.fitness[slot] = self.known[medoids.tobytes()]


def search_by_passes(geometry: Geometry, problem: Problem, objective: str) -> Solution:
    # A generator of its own leaves the search's random numbers as they would be on a matrix.
    distinct_rows, _ = spread_rows(geometry.conditioned, problem.k, np.random.default_rng(0))
    require_distinct(distinct_rows, problem.k)
    problem.unit = 1.0  # Scores are taken on the values as they are, not rescaled.
    exact = ExactObjective(geometry, objective, problem.objective.sign)
    return Solution(None, problem.run(exact, problem.options.resolve()).best_medoids)
