"""HGACLUS from a geometry to a clustering: validate, search, score."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..geometry import Distances, Geometry, Points
from ..geometry.scores import require_squares
from .clustering import Clustering, check_distinct, check_n_clusters
from .genetic.settings import Options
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


def search(
    geometry: Geometry, k: int, rng: np.random.Generator, objective: str = "vrc", options: Options = Options()
) -> Clustering:
    """Cluster the rows of `geometry`. ``details["settings"]`` holds the settings that took effect."""
    if objective not in PLANS:
        raise ValueError(f"objective must be one of {', '.join(map(repr, PLANS))}, not {objective!r}.")
    if objective == "vrc":
        require_squares(geometry)
    options.check()
    k, conditioned = check_n_clusters(k, geometry.n), geometry.conditioned
    # One cluster has no silhouette to search by, but it still has a medoid.
    plan = PLANS["distance" if k == 1 and objective == "silhouette" else objective]
    problem = Problem(k, plan.objective, options, rng, geometry.n_threads, conditioned.unit)

    is_tiling = objective == "vrc" and options == Options() and _is_tiling(geometry, k)
    if k == 1 and objective == "vrc":
        solution = Solution(np.zeros(geometry.n, np.int32), None)
    elif geometry.n <= _matrix_rows(geometry, objective, k) and not is_tiling:
        solution = _search_matrix(conditioned, problem)
    elif options.flavor == "paper":
        solution = search_by_passes(geometry, problem, objective)
    else:
        solution = (tilings.search_tiling if is_tiling else plan.at_scale)(conditioned, problem)  # type: ignore[arg-type]
        if isinstance(conditioned, Points) and solution.centres is not None:
            solution = solution._replace(centres=conditioned.space.restore(solution.centres))

    clustering = score_solution(geometry, objective, solution)
    settings = {name: getattr(problem.settings or options, name) for name in Options._fields[1:]}
    history = np.concatenate(problem.history or [np.array([clustering.score])])
    return replace(clustering, history=history, details=clustering.details | {"settings": settings}).by_size()


def _is_tiling(geometry: Geometry, k: int) -> bool:
    """With more than a few rows in each of its groups."""
    has_the_rows = max(tilings.FEWEST_ROWS, 2 * tilings.GROUPS * k) < geometry.n <= tilings.MOST_ROWS
    return isinstance(geometry, Points) and geometry.d <= FEW_FEATURES and has_the_rows


def _matrix_rows(geometry: Geometry, objective: str, k: int) -> float:
    rows = max(PLANS[objective].matrix_rows, 8 * k)
    if objective != "vrc":
        return rows
    if isinstance(geometry, Distances):
        return np.inf
    # With many genes the matrix is the cheaper way, since the gene count drops out.
    return max(rows, tilings.MOST_ROWS if geometry.d <= FEW_FEATURES else min(4 * geometry.d, 8000))


def _search_matrix(geometry: Geometry, problem: Problem) -> Solution:
    matrix = geometry.matrix(squared=problem.objective.squared)
    check_distinct(matrix, problem.k)
    if problem.k == geometry.n:
        return Solution(None, np.arange(problem.k))
    objective, population = problem.solve(matrix)
    free = problem.options.flavor == "memetic" and hasattr(objective, "labels")
    return Solution(objective.labels(population.best[-1]) if free else None, population.best[:-1])
