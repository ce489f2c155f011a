"""One table over k, and one verdict."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..geometry.components import gram_of
from ..geometry.distances import Floats
from ..geometry.scores import Labels, dispersion, silhouettes
from .consensus import Consensus, consensus
from .gap import gaps
from .resampling import Pool
from .splits import FLAT, SplitTest

FIRST_LEVEL, LATER_LEVEL = 0.02, 0.15
"""The p-value that every pair needs for the first claim of subtypes, and once a smaller k is supported."""
MOST_CLUSTERS = 10
LEAST_MEAN_SIZE = 4


class Survey(NamedTuple):
    """A row of `table` for each k, the verdict, and the resampling of each k."""

    table: list[dict[str, Any]]
    n_clusters: int
    resampled: dict[int, Consensus]


def default_range(pool: Pool, most: int = MOST_CLUSTERS) -> range:
    return range(1, max(1, min(most, pool.n // LEAST_MEAN_SIZE, pool.n_distinct)) + 1)


def survey(
    pool: Pool,
    partitions: Mapping[int, Labels],
    linear: Floats | None,
    n_resamples: int,
    rng: np.random.Generator,
) -> Survey:
    """Rate each partition of the pool, and choose the largest k whose clusters are all separated pairwise.

    Splits are tested on the `linear` coordinates, where there are any: scaling rows to unit length, as
    correlation does, piles a single population up at the two ends of its main axis.
    """
    test_rng, gap_rng, resampling_rng = np.random.default_rng(rng.integers(2**63)).spawn(3)
    if linear is not None:
        linear = linear - linear.mean(axis=0)
    test = SplitTest(gram_of(pool.squared) if linear is None else linear @ linear.T, linear, test_rng)
    table: list[dict[str, Any]] = []
    gap, resampled = gaps(pool, partitions, gap_rng), consensus(pool, partitions, n_resamples, resampling_rng)
    for k, labels in partitions.items():
        separation, p_value = test.weakest(labels) if k > 1 else (np.nan, np.nan)
        level = LATER_LEVEL if any(row["supported"] for row in table) else FIRST_LEVEL
        table.append(
            {
                "k": k,
                "vrc": dispersion(pool.distances, labels).vrc,
                "silhouette": silhouettes(pool.in_metric, labels).average,
                "gap": gap[k][0],
                "gap_se": gap[k][1],
                "pac": resampled[k].pac if k > 1 else np.nan,
                "stability": resampled[k].stability,
                "smallest": int(np.bincount(labels).min()),
                "separation": separation,
                "p_value": p_value,
                "supported": bool(separation >= FLAT and p_value <= level),
            }
        )
    return Survey(table, max([row["k"] for row in table if row["supported"]], default=1), resampled)


def verdict(table: list[dict[str, Any]], k: int) -> str:
    """Say in a sentence what the table shows for `k` clusters."""
    tried = {row["k"]: row for row in table if row["k"] > 1}
    if not tried:
        return "One cluster: no split was tested."
    if k == 1:
        return (
            f"No evidence of subtypes: at no k tried ({', '.join(map(str, tried))}) are the clusters better "
            "separated than the pieces of a single population."
        )
    row = tried[k]
    weakest = f"separation {row['separation']:.2f} where {FLAT:.2f} is needed, p = {row['p_value']:.2g}"
    if not row["supported"]:
        return f"{k} clusters, of which at least two may be pieces of one population ({weakest})."
    edge = " No larger k was tried." if k == max(tried) and len(tried) > 1 else ""
    return f"{k} subtypes: every two of them are separated (at worst, {weakest}).{edge}"
