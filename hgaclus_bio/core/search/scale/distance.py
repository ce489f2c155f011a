"""The sum of distances on many rows.

A search on a sample gives a start. Every row is then priced as a medoid, the most promising few hundred become
the candidates of a search that serves all rows (or a large sample), and that repeats while it pays.
"""

from functools import partial

import numpy as np

from ...geometry import Geometry
from ...runtime.arrays import Floats
from ...runtime.simd import aligned, padded
from ..clustering import check_distinct
from ..genetic.population import Doubles
from ..objectives.distance import price_swaps
from ..objectives.nearest import two_nearest
from ..problem import Problem, Solution, survivors
from .sampling import Rows, Sample, best_of_each, draw, importance_sample

SAMPLE_ROWS = 1500
SERVED_ROWS = 24_000
CANDIDATES = 900
PRICED_PAIRS = 300_000_000
"""Pricing uses as many served rows as keep it within this many distances, and at least `SAMPLE_ROWS`."""
RIVALS = 4
"""Other good strings get a few candidates too. Without them, only the best string's medoids would improve."""
MOST_ROUNDS = 5


def search_distance(geometry: Geometry, problem: Problem) -> Solution:
    k, n, rng = problem.k, geometry.n, problem.rng
    rows, weights = importance_sample(geometry, max(SAMPLE_ROWS, 8 * k), rng)
    matrix = geometry.matrix(rows=rows)
    check_distinct(matrix, k)
    population = problem.solve(matrix, weights, effort=2 * _effort(k))[1]
    strings = rows[population.medoids[survivors(population)]]

    sample = partial(draw, *geometry.nearest_rows(strings[0], np.float32), rng=rng)
    served, priced = sample(SERVED_ROWS), sample(max(SAMPLE_ROWS, PRICED_PAIRS // n))
    if n > SERVED_ROWS:
        # The sample's own error now outweighs what more candidates or rounds could gain.
        candidates = np.union1d(strings, _promising(geometry, priced, strings[0], CANDIDATES // 2))
        return Solution(None, _search_among(geometry, served, candidates, strings, problem)[0])

    winners = [set(strings[0])]
    while len(winners) <= MOST_ROUNDS and winners[-3:] != 3 * winners[-1:]:
        rivals = rng.permutation(strings[1:])[:RIVALS]
        found = [_promising(geometry, sample(SAMPLE_ROWS), rival, 0) for rival in rivals]
        candidates = np.union1d(
            strings, np.concatenate([_promising(geometry, priced, strings[0], CANDIDATES), *found])
        )
        strings = _search_among(geometry, served, candidates, strings, problem)
        winners.append(set(strings[0]))
    return Solution(None, strings[0])


def _promising(geometry: Geometry, priced: Sample, medoids: Rows, total: int) -> Rows:
    """In each cluster, the rows that would best replace a medoid or be added: `total` in all, or three of each."""
    k, nearest = len(medoids), np.empty((3, padded(len(priced.rows))), np.float32)
    two_nearest(geometry.matrix(priced.rows, rows=medoids), np.arange(k, dtype=np.int32), nearest)
    reduce = partial(_best_prices, priced.weights, nearest, k)
    replacing, adding = geometry.reduce_tiles(priced.rows, reduce, squared=False, dtype=np.float32)
    labels, count = geometry.nearest_rows(medoids, np.float32)[0], max(3, total // k // 2)
    return np.union1d(best_of_each(labels, replacing, count), best_of_each(labels, adding, count))


def _best_prices(weights: Doubles, nearest: Floats, k: int, tile: Floats) -> Floats:
    prices = aligned((k + 1, tile.shape[1]), np.float32)
    price_swaps(tile, weights, nearest, prices, tile.shape[1])
    return np.stack([prices[k] + prices[:k].min(axis=0), prices[k]])


def _search_among(
    geometry: Geometry, served: Sample, candidates: Rows, strings: Rows, problem: Problem
) -> Rows:
    population = problem.solve(
        geometry.matrix(candidates, rows=served.rows),
        served.weights,
        seeds=np.searchsorted(candidates, strings),
        effort=_effort(problem.k),
        transposed=geometry.matrix(served.rows, rows=candidates),
        between=geometry.matrix(rows=candidates),
    )[1]
    return candidates[population.medoids[survivors(population)]]


def _effort(k: int) -> float:
    """Half the usual patience, and less for a large k, where it grows to suit small, hard problems."""
    return min(0.5, 16 / k)
