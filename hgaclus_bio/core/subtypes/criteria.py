"""The customary criteria for each number of groups. They inform; the tree decides."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..geometry import Distances
from ..geometry.components import squared_distances
from ..geometry.scores import Labels, dispersion, silhouettes
from ..runtime.threads import together
from .consensus import Consensus, consensus
from .finder import Finder
from .gap import gaps
from .grouping import Grouping
from .resampling import Pool, count_distinct
from .separation import LEAST_MEMBERS
from .tree import DISTINCT

RESAMPLE_ROWS = 200
"""The most samples in a resample. The table has many, and their cost grows with the square of this."""
HALVINGS = 20
"""For the stability of each k, as in Lange et al. (2004)."""
LAST_USUAL_K = 10
"""The table runs to this k, and has the recommended one as well."""


class Criteria(NamedTuple):
    """For each k: a row of `table`, the labels, and their resampling."""

    table: list[dict[str, Any]]
    partitions: dict[int, Labels]
    resampled: dict[int, Consensus]


def usual_counts(pool: Pool, chosen: int, most: int | None = None) -> list[int]:
    last = min(most or LAST_USUAL_K, LAST_USUAL_K, pool.n // LEAST_MEMBERS, count_distinct(pool.squared))
    return sorted({*range(1, last + 1), chosen})


def search_usual_counts(finder: Finder, most: int | None) -> None:
    """Make the searches that `rate_on_components` will need. Another thread can grow the tree meanwhile."""
    for k in usual_counts(Pool(finder.squared), 1, most)[1:]:
        finder.new_split(k)


def rate_on_components(
    finder: Finder, chosen: Grouping, only: bool, most: int | None, n_resamples: int
) -> Criteria:
    """Rate the `chosen` grouping, and unless `only` the usual other k.

    If its first split lay behind a programme, resamples could not find it without the same damping.
    """
    root, n_threads = finder.root, finder.cohort.n_threads
    pool = damped = Pool(finder.squared, n_threads, root.patients)
    if chosen.splits and (n_damped := chosen.splits[0].division.n_damped):
        damped = Pool(squared_distances(root.scores * root.damping(n_damped)), n_threads, root.patients)
    counts = [chosen.n_groups] if only else usual_counts(pool, chosen.n_groups, most)
    groupings = {k: chosen if k == chosen.n_groups else finder.grouping(k, with_tree=False) for k in counts}
    return rate(pool, groupings, n_resamples, finder.rng("criteria"), resampling=damped)


def rate(
    pool: Pool,
    groupings: Mapping[int, Grouping],
    n_resamples: int,
    rng: np.random.Generator,
    *,
    angular: bool = False,
    resampling: Pool | None = None,
) -> Criteria:
    """Rate groupings of the pool's rows. `angular` says that they are unit vectors, as under correlation."""
    partitions = {k: grouping.labels for k, grouping in groupings.items()}
    for_gaps, for_consensus = rng.spawn(2)
    sizes: dict[str, Any] = {"most_rows": max(RESAMPLE_ROWS, 2 * max(partitions)), "n_halvings": HALVINGS}
    resampled, gap = together(
        pool.n_threads,
        lambda: consensus(resampling or pool, partitions, n_resamples, for_consensus, **sizes),
        lambda: gaps(pool, partitions, for_gaps),
    )
    # Silhouettes use the metric's own distances, and 1 - r is in proportion to the squared ones.
    in_metric = Distances(pool.squared, np.arange(pool.n), 1.0) if angular else pool.distances
    table = []
    for k, labels in partitions.items():
        tests = [split.division.gap for split in groupings[k].splits]
        row = {
            "k": k,
            "vrc": dispersion(pool.distances, labels).vrc,
            "silhouette": silhouettes(in_metric, labels).average,
            "gap": gap[k][0],
            "gap_se": gap[k][1],
            "pac": resampled[k].pac if k > 1 else np.nan,
            "stability": resampled[k].stability,
            "smallest": int(np.bincount(labels).min()),
            "separation": min((test.separation for test in tests), default=np.nan),
            "p_value": max((test.p_value for test in tests), default=np.nan),
            "supported": groupings[k].evidence == DISTINCT,
        }
        table.append(row)
    return Criteria(table, partitions, resampled)
