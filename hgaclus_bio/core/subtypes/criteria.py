"""The customary criteria for each number of groups. They inform; the tree decides."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..geometry import Distances
from ..geometry.scores import Labels, dispersion, silhouettes
from ..runtime.threads import thread_map, together
from .consensus import Consensus, Resamples, consensus, resample
from .finder import Finder
from .gap import Reference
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


class Searches(NamedTuple):
    """The slow part of the criteria. It needs no grouping, so it can run while the tree grows."""

    resamples: Resamples
    reference: Reference

    @classmethod
    def of(cls, finder: Finder, pool: Pool, counts: Sequence[int], n_resamples: int) -> Searches:
        resamples, reference = together(
            pool.n_threads,
            lambda: _resamples(finder, pool, counts, n_resamples),
            lambda: Reference.of(pool, counts, finder.rng("gap")),
        )
        return cls(resamples, reference)


def _resamples(finder: Finder, pool: Pool, counts: Sequence[int], n_resamples: int) -> Resamples:
    most_rows = max(RESAMPLE_ROWS, 2 * max(counts))
    return resample(pool, counts, n_resamples, finder.rng("resamples"), most_rows, HALVINGS)


def search_ahead(finder: Finder, count: int | None, most: int | None, n_resamples: int) -> Searches:
    """Make the searches that `rate_on_components` will probably need: for `count` groups, or the usual numbers."""
    # The tree is what the others wait for, so it keeps a thread to itself.
    pool = Pool(finder.root.squared, max(finder.cohort.n_threads - 1, 1), finder.root.patients)
    if count is not None:
        return Searches.of(finder, pool, [count], n_resamples)
    counts = usual_counts(pool, 1, most)
    searches = Searches.of(finder, pool, counts, n_resamples)
    # These come last, since the tree has found most of their optima by now. One group needs no search.
    for k in counts[1:]:
        finder.new_split(k)
    return searches


def rate_on_components(finder: Finder, chosen: Grouping, ahead: Searches) -> Criteria:
    """Rate the `chosen` grouping, and the other k that were searched `ahead`.

    If its first split lay behind a programme, resamples could not find it without the same damping.
    """
    root, n_resamples = finder.root, len(ahead.resamples.subsets)
    pool = Pool(root.squared, finder.cohort.n_threads, root.patients)
    counts = sorted({*ahead.resamples.found, chosen.n_groups})
    searches = (
        ahead if chosen.n_groups in ahead.resamples.found else Searches.of(finder, pool, counts, n_resamples)
    )
    if chosen.splits and (n_damped := chosen.splits[0].division.n_damped):
        damped = replace(pool, squared=root.damped_squared(n_damped))
        resamples = _resamples(finder, damped, counts, n_resamples)
    else:
        # This pool has all the threads, now that the tree is grown.
        resamples = searches.resamples._replace(pool=pool)
    shown = [max(chosen.n_groups, 2)]  # The consensus matrix of one group would show nothing.
    groupings = {k: chosen if k == chosen.n_groups else finder.grouping(k, with_tree=False) for k in counts}
    return rate(
        pool,
        groupings,
        searches._replace(resamples=resamples),
        finder.rng("criteria"),
        with_matrices=shown,
    )


def rate(
    pool: Pool,
    groupings: Mapping[int, Grouping],
    searches: Searches,
    rng: np.random.Generator,
    *,
    angular: bool = False,
    with_matrices: Container[int] = (),
) -> Criteria:
    """Rate groupings of the pool's rows. `angular` says that they are unit vectors, as under correlation.

    `with_matrices` names the k whose consensus matrix is wanted.
    """
    partitions = {k: grouping.labels for k, grouping in groupings.items()}
    resampled = consensus(searches.resamples, partitions, rng, with_matrices=with_matrices)
    # Silhouettes use the metric's own distances, and 1 - r is in proportion to the squared ones.
    in_metric = Distances(pool.squared, np.arange(pool.n), 1.0) if angular else pool.distances

    def row(k: int) -> dict[str, Any]:
        labels, tests = partitions[k], [split.division.gap for split in groupings[k].splits]
        gap, gap_error = searches.reference.gap(pool, k, labels)
        return {
            "k": k,
            "vrc": dispersion(pool.distances, labels).vrc,
            "silhouette": silhouettes(in_metric, labels).average,
            "gap": gap,
            "gap_se": gap_error,
            "pac": resampled[k].pac if k > 1 else np.nan,
            "stability": resampled[k].stability,
            "smallest": int(np.bincount(labels).min()),
            "separation": min((test.separation for test in tests), default=np.nan),
            "p_value": max((test.p_value for test in tests), default=np.nan),
            "supported": groupings[k].evidence == DISTINCT,
        }

    return Criteria(thread_map(row, list(partitions), pool.n_threads), partitions, resampled)
