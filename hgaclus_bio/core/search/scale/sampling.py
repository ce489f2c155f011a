"""Choose a sample of rows that represents all of them, rare and distant groups included."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...geometry import Geometry, Points
from ...runtime.arrays import Floats
from ..clustering import too_few_distinct
from ..genetic.population import Doubles, Ints

Rows = NDArray[np.intp]

PILOT_ROWS, PIVOTS = 2048, 32
"""The rough clustering that guides a sample has `PIVOTS` centres, chosen from a uniform sample of `PILOT_ROWS`."""
DRAWS_PER_FORCED_ROW = 50
"""One in this many of a sample's rows is not drawn at random, but taken for being farthest from its centre."""
SPREAD_ROUNDS = 4
"""`spread_rows` chooses its rows in about this many passes."""
CHOICES_PER_FORCED_ROW = 8
"""After the first pass, one in this many of those rows is taken for being farthest from the earlier ones."""


class Sample(NamedTuple):
    """Ascending rows, each weighted by the inverse of its chance to be drawn."""

    rows: Rows
    weights: Doubles

    @classmethod
    def of_all(cls, n: int) -> Sample:
        return cls(np.arange(n), np.ones(n))


def importance_sample(geometry: Geometry, size: int, rng: np.random.Generator) -> Sample:
    """Draw about `size` rows in one pass, or all of them if there are no more."""
    if size >= geometry.n:
        return Sample.of_all(geometry.n)
    rows = np.sort(rng.choice(geometry.n, min(PILOT_ROWS, geometry.n), replace=False))
    pilot = geometry.take(rows)
    pivots = spread_rows(pilot, PIVOTS, rng)[0]
    if isinstance(geometry, Points) and isinstance(pilot, Points):
        # The pilot is in memory by now, which spares a lazy matrix one more reading.
        return draw(*geometry.nearest(pilot.coordinates(pivots), np.float32), size, rng)
    return draw(*geometry.nearest_rows(rows[pivots], np.float32), size, rng)


def draw(labels: Ints, distances: Floats, size: int, rng: np.random.Generator) -> Sample:
    """Draw about `size` rows, given a rough clustering.

    Half of the chances are equal, a quarter go by squared distance, and a quarter are shared equally among the
    rough clusters. The very farthest rows are always drawn.
    """
    n, sizes = len(labels), np.bincount(labels)
    if size >= n:
        return Sample.of_all(n)
    chances = np.square(distances, dtype=np.float32)
    chances *= np.float32(size / 4 / (chances.sum(dtype=np.float64) or 1.0))
    by_cluster = size / 2 / n + size / 4 / np.count_nonzero(sizes) / np.maximum(sizes, 1)
    chances += by_cluster.astype(np.float32).take(labels)
    chances[largest(distances, size // DRAWS_PER_FORCED_ROW)] = 1
    rows = np.flatnonzero(rng.random(n, np.float32) < chances)
    return Sample(rows, 1 / np.minimum(chances[rows], 1).astype(np.float64))


def spread_rows(
    geometry: Geometry, count: int, rng: np.random.Generator, weights: Doubles | None = None
) -> tuple[Rows, Ints]:
    """Choose up to `count` distinct rows that cover the rest, and give each row's nearest among them.

    Each of a few rounds draws by weighted squared distance from the rows chosen so far, as in k-means||.
    """
    chosen, labels = np.empty(0, np.intp), np.zeros(geometry.n, np.int32)
    gaps, per_round = np.full(geometry.n, np.inf), math.ceil(count / SPREAD_ROUNDS)
    while len(chosen) < count and gaps.max() > 0:
        odds = (gaps**2 if len(chosen) else 1.0) * (1.0 if weights is None else weights)
        # Taking the largest of these keys draws rows in proportion to their odds, without replacement.
        keys = odds / rng.standard_exponential(geometry.n)
        if len(chosen):
            keys[largest(gaps, 1 + per_round // CHOICES_PER_FORCED_ROW)] = np.inf
        drawn = np.sort(largest(keys, min(per_round, count - len(chosen))))
        drawn = drawn[gaps[drawn] > 0]
        nearest, distances = geometry.nearest_rows(drawn, np.float32)
        # Of identical rows drawn together, only the first is anyone's nearest.
        distinct = nearest[drawn] == np.arange(len(drawn))
        new_labels = len(chosen) + np.cumsum(distinct) - 1
        closer = distances < gaps
        labels[closer], gaps[closer] = new_labels[nearest[closer]], distances[closer]
        chosen = np.concatenate([chosen, drawn[distinct]])
    return chosen, labels


def require_distinct(rows: Rows, k: int) -> None:
    """Refuse `k` clusters if `spread_rows` found fewer distinct `rows` than that."""
    if len(rows) < k:
        raise too_few_distinct(k, len(rows))


def largest(values: Floats, count: int) -> Rows:
    """The positions of the `count` largest values, in no order."""
    return np.argpartition(values, -count)[-count:] if count < len(values) else np.arange(len(values))


def least_of_each_group(groups: Ints, values: Floats, count: int) -> Rows:
    """The positions of each group's `count` least values."""
    by_value = np.argsort(values)
    # numpy's stable sort is a radix sort on narrow integers.
    narrow_groups = groups[by_value].astype(np.min_scalar_type(groups.max()))
    order = by_value[np.argsort(narrow_groups, kind="stable")]
    starts = np.concatenate([[0], np.cumsum(np.bincount(groups))])
    rank_in_group = np.arange(len(order)) - starts[groups[order]]
    return order[rank_in_group < count]
