"""The sum of distances on many rows.

A search on a sample gives a start. Every row is then screened, by an estimate of what it would gain as a medoid. The
best few hundred become the candidate medoids of a search that sums the distances of all rows, or of a large sample.
On all rows, screening and searching repeat until the best medoids stay the same.
"""

from functools import partial

import numpy as np

from ...geometry import Geometry
from ...runtime.arrays import Floats
from ...runtime.simd import aligned, padded
from ..clustering import check_distinct
from ..genetic.population import Doubles
from ..objectives.distance import compute_deltas
from ..objectives.nearest import two_nearest
from ..problem import Problem, Solution, survivors
from .sampling import Rows, Sample, draw, importance_sample, least_of_each_group

SAMPLE_ROWS, SAMPLE_ROWS_PER_CLUSTER = 1500, 8
"""The first search takes the larger of these two sample sizes."""
SCORED_ROWS = 24_000
"""The later searches sum the distances of all rows up to this many, and otherwise of a sample of this size."""
CANDIDATES = 900
"""How many rows pass the screening, at most."""
MIN_CANDIDATES_PER_CLUSTER = 3
"""At least this many are kept from each cluster for swapping, and as many for adding."""
SCREENING_PAIRS = 300_000_000
"""Screening estimates gains on as many rows as keep it within this many distances, and on at least `SAMPLE_ROWS`."""
RUNNERS_UP = 4
"""This many other strings get a few candidates too. Without them, only the best string's medoids would improve."""
MAX_ROUNDS = 5
STABLE_SEARCHES = 3
"""The rounds end once this many searches in a row have found the same best medoids."""


def search_distance(geometry: Geometry, problem: Problem) -> Solution:
    k, n, rng = problem.k, geometry.n, problem.rng
    rows, weights = importance_sample(geometry, max(SAMPLE_ROWS, SAMPLE_ROWS_PER_CLUSTER * k), rng)
    matrix = geometry.matrix(rows=rows)
    check_distinct(matrix, k)
    _, population = problem.solve(matrix, weights, effort=2 * _effort(k))
    strings = rows[population.medoids[survivors(population)]]

    draw_sample = partial(draw, *geometry.nearest_rows(strings[0], np.float32), rng=rng)
    scored = draw_sample(SCORED_ROWS)
    screening = draw_sample(max(SAMPLE_ROWS, SCREENING_PAIRS // n))
    if n > SCORED_ROWS:
        # The sample's own error now outweighs what more candidates or rounds could gain.
        candidates = np.union1d(strings, _screen(geometry, screening, strings[0], CANDIDATES // 2))
        return Solution(None, _search_among(geometry, scored, candidates, strings, problem)[0])

    times_found = 1
    for _ in range(MAX_ROUNDS):
        best, runners_up = strings[0], rng.permutation(strings[1:])[:RUNNERS_UP]
        found = [_screen(geometry, draw_sample(SAMPLE_ROWS), medoids, total=0) for medoids in runners_up]
        found.append(_screen(geometry, screening, best, CANDIDATES))
        candidates = np.union1d(strings, np.concatenate(found))
        strings = _search_among(geometry, scored, candidates, strings, problem)
        times_found = times_found + 1 if set(strings[0]) == set(best) else 1
        if times_found == STABLE_SEARCHES:
            break
    return Solution(None, strings[0])


def _screen(geometry: Geometry, sample: Sample, medoids: Rows, total: int) -> Rows:
    """The rows of each cluster that would gain most on `sample` by replacing a medoid, or by being added as one.

    There are about `total` in all, unless `MIN_CANDIDATES_PER_CLUSTER` makes it more.
    """
    k, nearest = len(medoids), np.empty((3, padded(len(sample.rows))), np.float32)
    two_nearest(geometry.matrix(sample.rows, rows=medoids), np.arange(k, dtype=np.int32), nearest)
    reduce = partial(_best_deltas, sample.weights, nearest, k)
    replacing, adding = geometry.reduce_tiles(sample.rows, reduce, squared=False, dtype=np.float32)
    labels, _ = geometry.nearest_rows(medoids, np.float32)
    count = max(MIN_CANDIDATES_PER_CLUSTER, total // k // 2)
    return np.union1d(
        least_of_each_group(labels, replacing, count), least_of_each_group(labels, adding, count)
    )


def _best_deltas(weights: Doubles, nearest: Floats, k: int, tile: Floats) -> Floats:
    """For each column of `tile`, the change in the sum by its best swap, and the change by adding it as a medoid."""
    deltas = aligned((k + 1, tile.shape[1]), np.float32)
    compute_deltas(tile, weights, nearest, deltas, tile.shape[1])
    return np.stack([deltas[k] + deltas[:k].min(axis=0), deltas[k]])


def _search_among(
    geometry: Geometry, scored: Sample, candidates: Rows, strings: Rows, problem: Problem
) -> Rows:
    """Search among `candidates`, starting from `strings`. Return the surviving strings, best first."""
    _, population = problem.solve(
        geometry.matrix(candidates, rows=scored.rows),
        scored.weights,
        seeds=np.searchsorted(candidates, strings),
        effort=_effort(problem.k),
        transposed=geometry.matrix(scored.rows, rows=candidates),
        candidate_distances=geometry.matrix(rows=candidates),
    )
    return candidates[population.medoids[survivors(population)]]


def _effort(k: int) -> float:
    """Half the usual patience, and less for a large k, where the usual one is set for small, hard problems."""
    return min(0.5, 16 / k)
