"""HGACLUS from a geometry to a clustering: validate, search, score."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..geometry import Distances, Geometry, Points
from ..geometry.scores import require_squares
from .clustering import Clustering, check_distinct, check_n_clusters
from .genetic.settings import NUMERIC_OPTIONS, Options
from .objectives.distance import Distance
from .objectives.radius import Radius
from .objectives.silhouette import Silhouette
from .objectives.vrc import Variance
from .problem import Problem, Solution
from .scale import tilings
from .scale.distance import search_distance
from .scale.paper import search_by_passes
from .scale.radius import search_radius
from .scale.silhouette import search_silhouette
from .scale.vrc import FEW_FEATURES, search_vrc
from .scoring import score_solution


class Plan(NamedTuple):
    """An objective, the most rows that it searches as one matrix, and its search for more."""

    objective: type
    matrix_rows: int
    at_scale: Callable[[Any, Problem], Solution]


PLANS = {
    "vrc": Plan(Variance, 800, search_vrc),
    "distance": Plan(Distance, 2000, search_distance),
    "silhouette": Plan(Silhouette, 3000, search_silhouette),
    "radius": Plan(Radius, 1000, search_radius),
}
MATRIX_ROWS_PER_CLUSTER = 8
"""An input with no more rows than this for each cluster is always searched as one matrix."""
MATRIX_ROWS_PER_GENE, MAX_MATRIX_ROWS = 4, 8000
"""With many genes VRC uses the matrix on more rows: it is then the cheaper way, since the gene count drops out."""


def search(
    geometry: Geometry, k: int, rng: np.random.Generator, objective: str = "vrc", options: Options = Options()
) -> Clustering:
    """Cluster the rows of `geometry`. ``details["settings"]`` holds the settings that took effect."""
    if objective not in PLANS:
        raise ValueError(f"objective must be one of {', '.join(map(repr, PLANS))}, not {objective!r}.")
    if objective == "vrc":
        require_squares(geometry)
    options.check()
    k = check_n_clusters(k, geometry.n)
    # One cluster has no silhouette to search by, but it still has a medoid.
    plan = PLANS["distance" if k == 1 and objective == "silhouette" else objective]
    problem = Problem(k, plan.objective, options, rng, geometry.n_threads, geometry.conditioned.unit)
    solution = _solve(geometry, problem, objective, plan)

    clustering = score_solution(geometry, objective, solution)
    settings = {name: getattr(problem.settings or options, name) for name in NUMERIC_OPTIONS}
    history = np.concatenate(problem.history or [np.array([clustering.score])])
    return replace(clustering, history=history, details=clustering.details | {"settings": settings}).by_size()


def _solve(geometry: Geometry, problem: Problem, objective: str, plan: Plan) -> Solution:
    """Choose the search that suits the size and shape of the input, and run it."""
    if objective == "vrc" and problem.k == 1:
        return Solution(np.zeros(geometry.n, np.int32), None)
    if objective == "vrc" and problem.options == Options() and tilings.suits(geometry, problem.k):
        return _search_at_scale(tilings.search_tiling, geometry.conditioned, problem)
    if geometry.n <= _max_matrix_rows(geometry, objective, problem.k):
        return _search_matrix(geometry.conditioned, problem)
    if problem.options.flavor == "paper":
        return search_by_passes(geometry, problem, objective)
    return _search_at_scale(plan.at_scale, geometry.conditioned, problem)


def _max_matrix_rows(geometry: Geometry, objective: str, k: int) -> float:
    """The most rows that are searched on their full distance matrix."""
    rows = max(PLANS[objective].matrix_rows, MATRIX_ROWS_PER_CLUSTER * k)
    if objective != "vrc":
        return rows
    if isinstance(geometry, Distances):
        # VRC's search on many rows needs coordinates.
        return np.inf
    if geometry.d <= FEW_FEATURES:
        return max(rows, tilings.MAX_ROWS)
    return max(rows, min(MATRIX_ROWS_PER_GENE * geometry.d, MAX_MATRIX_ROWS))


def _search_at_scale(
    method: Callable[[Any, Problem], Solution], conditioned: Geometry, problem: Problem
) -> Solution:
    """Run a search from `scale`, and undo the conditioning's shift and scale in its centres."""
    solution = method(conditioned, problem)
    if isinstance(conditioned, Points) and solution.centres is not None:
        return solution._replace(centres=conditioned.space.restore(solution.centres))
    return solution


def _search_matrix(geometry: Geometry, problem: Problem) -> Solution:
    matrix = geometry.matrix(squared=problem.objective.squared)
    check_distinct(matrix, problem.k)
    if problem.k == geometry.n:
        return Solution(None, np.arange(problem.k))
    objective, population = problem.solve(matrix)
    moves_single_rows = problem.options.flavor == "memetic" and hasattr(objective, "labels")
    labels = objective.labels(population.best_slot[0]) if moves_single_rows else None
    return Solution(labels, population.best_medoids)
