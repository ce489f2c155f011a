"""What resamples say about one partition: consensus, PAC, Jaccard stability, votes and Lange's stability."""

from collections.abc import Container, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..geometry import Geometry
from ..geometry.scores import Labels
from ..runtime.arrays import Floats
from ..runtime.counts import check_count
from ..runtime.memory import require_memory
from ..runtime.threads import spans, thread_map
from .resampling import Centroids, Pool, best_matches, overlaps

SHARE = 0.8
"""Of the pool, in each resample."""
MOST_ROWS = 500
"""In a resample. Where that is under `SHARE`, the other rows join their nearest cluster and count as well."""
AMBIGUOUS = (0.1, 0.9)
"""PAC is the share of pairs of samples whose consensus lies between these (Senbabaoglu et al. 2014)."""
HALVINGS = 100
"""The most random splits into two halves, for Lange's stability."""
LEAST_RANDOM_LABELLINGS = 20
"""The pairs of random labellings that give the disagreement to expect by chance."""
PAC_ROWS = 400
"""Where no consensus matrix is wanted, PAC is taken over the pairs of at most this many rows."""
OUTSIDE_VOTERS = 50
"""The resamples that vote on rows outside the pool."""
_VALUES_AT_ONCE = 2**22
_ROWS_AT_ONCE = 4096


class Consensus(NamedTuple):
    """`matrix` covers the pool, if it was wanted, and ``votes[row, cluster]`` the rows that were labelled."""

    matrix: Floats | None
    pac: float
    stability: float
    jaccard: Floats
    votes: Floats


def resample_size(n: int, most_rows: int = MOST_ROWS) -> int:
    return min(int(SHARE * n), most_rows)


def cluster_counts(n_clusters: int | Iterable[int], n: int) -> list[int]:
    """The values of k, ascending, if resamples of `n` samples can hold them."""
    given = n_clusters if isinstance(n_clusters, Iterable) else [n_clusters]
    counts, most = set(), resample_size(n)
    for k in given:
        if check_count("Each of n_clusters", k) > most:
            raise ValueError(f"n_clusters={k} is too many: a resample of these {n:,} samples has {most:,}.")
        counts.add(int(k))
    if not counts:
        raise ValueError(f"n_clusters={n_clusters!r} is empty.")
    return sorted(counts)


class Resamples(NamedTuple):
    """Subsets of a pool, pairs of halves of it, and for each k the labels that searches found in both."""

    pool: Pool
    subsets: Labels
    halves: Labels
    found: dict[int, tuple[Labels, Labels]]


def resample(
    pool: Pool,
    counts: Sequence[int],
    n_resamples: int,
    rng: np.random.Generator,
    most_rows: int = MOST_ROWS,
    n_halvings: int = HALVINGS,
) -> Resamples:
    """Divide the same resamples into each of `counts` clusters."""
    size, half = resample_size(pool.n, most_rows), min(pool.n // 2, most_rows)
    require_memory(4 * n_resamples * size * (len(counts) + 2), f"{n_resamples:,} resamples", "Take fewer.")
    n_halvings = min(n_resamples, n_halvings)
    # In a large pool halves are cut down to the size of a resample, so they can serve as resamples too.
    n_shared = min(2 * n_halvings, n_resamples - 1) if half == size else 0
    others = pool.draw(n_resamples - n_shared, size, rng)
    halves = pool.draw(n_halvings, 2 * half, rng).reshape(2 * n_halvings, half)
    found = pool.cluster([(stack, k) for k in counts for stack in (others, halves)], rng)

    def with_shared(of_others: Labels, of_halves: Labels) -> Labels:
        return np.vstack([of_others, *of_halves[:n_shared]])

    pairs = zip(counts, found[::2], found[1::2], strict=True)
    by_k = {k: (with_shared(in_others, in_halves), in_halves) for k, in_others, in_halves in pairs}
    return Resamples(pool, with_shared(others, halves), halves, by_k)


def consensus(
    resamples: Resamples,
    partitions: Mapping[int, Labels],
    rng: np.random.Generator,
    drawn_from: tuple[Geometry, NDArray[np.intp]] | None = None,
    *,
    with_matrices: Container[int] = (),
) -> dict[int, Consensus]:
    """Judge each partition by the resamples at its k. `with_matrices` names the k whose matrix is wanted.

    If the pool is only some rows of a geometry, `drawn_from` gives both, and the partitions cover all its rows.
    """
    pool, subsets, halves, found = resamples
    # Each k has its own generator, so that threads do not change the result.
    generators = [np.random.default_rng(seed) for seed in rng.integers(2**63, size=len(partitions))]
    some_rows = np.sort(rng.spawn(1)[0].permutation(pool.n)[:PAC_ROWS])

    def judge(position: int) -> Consensus:
        k, labels = list(partitions.items())[position]
        in_subsets, in_halves = found[k]
        reference = labels if drawn_from is None else labels[drawn_from[1]]
        tables = overlaps(in_subsets, reference[subsets], k)
        matches = best_matches(tables)
        is_wanted = k in with_matrices
        matrix, pac, votes = _count(
            pool, subsets, in_subsets, matches, slice(None) if is_wanted else some_rows
        )
        if drawn_from is not None:
            inside, votes = votes, _outside_votes(pool, *drawn_from, subsets, in_subsets, matches)
            votes[drawn_from[1]] = inside
        stability = (
            _lange_stability(pool, halves, in_halves, k, generators[position])
            if 1 < k < halves.shape[1]
            else np.nan
        )
        return Consensus(matrix if is_wanted else None, pac, stability, jaccard_stability(tables), votes)

    return dict(zip(partitions, thread_map(judge, range(len(partitions)), pool.n_threads), strict=True))


def _count(
    pool: Pool, subsets: Labels, found: Labels, matches: NDArray[np.intp], rows: NDArray[np.intp] | slice
) -> tuple[Floats, float, Floats]:
    """The consensus matrix and PAC of some `rows`, and every row's shares of the votes."""
    n, k = len(np.arange(pool.n)[rows]), matches.shape[1]
    counts_left_out = subsets.shape[1] < int(SHARE * pool.n)
    co_clustered = np.zeros((n, n), np.float32)
    counted = np.zeros((1, 1) if counts_left_out else (n, n), np.float32)
    chosen = np.empty((len(subsets), pool.n), np.intp)
    for span in spans(len(subsets), max(1, _VALUES_AT_ONCE // (pool.n * k))):
        centroids = Centroids.of(pool.squared, subsets[span], found[span], k)
        placed = centroids.assign()
        np.put_along_axis(placed, subsets[span], found[span], axis=1)
        if counts_left_out:
            members = (placed[:, None, rows] == np.arange(k)[:, None]).reshape(-1, n).astype(np.float32)
            counted += len(placed)
        else:
            own = centroids.members[..., rows]
            members, drawn = own.reshape(-1, n), own.sum(axis=1)
            counted += drawn.T @ drawn
        co_clustered += members.T @ members
        chosen[span] = np.take_along_axis(matches[span], placed, axis=1)

    matrix = np.divide(co_clustered, np.maximum(counted, 1), out=co_clustered)
    np.fill_diagonal(matrix, 1)
    n_pairs = (
        n * (n - 1) if counts_left_out else np.count_nonzero(counted) - np.count_nonzero(counted.diagonal())
    )
    ambiguous = np.count_nonzero(matrix > np.float32(AMBIGUOUS[0])) - np.count_nonzero(
        matrix > np.float32(AMBIGUOUS[1])
    )
    return matrix, ambiguous / max(n_pairs, 1), vote_shares(chosen, subsets, k)


def vote_shares(chosen: NDArray[np.intp], subsets: Labels, k: int) -> Floats:
    """Rows x clusters: where the resamples would put each row, given the cluster `chosen` for it by each.

    A row that took part pulls its own cluster toward it, so the resamples that left it out decide. All the
    resamples together count as one more vote, which serves a row that was never left out.
    """
    left_out = np.ones(chosen.shape)
    np.put_along_axis(left_out, subsets, 0, axis=1)
    votes = _tally(chosen, k, left_out) + _tally(chosen, k) / len(chosen)
    return votes / votes.sum(axis=1, keepdims=True)


def jaccard_stability(tables: NDArray[np.intp]) -> Floats:
    """Each cluster's mean similarity to its best match, over the resamples that hold some of it (Hennig 2007)."""
    sizes = tables.sum(axis=1)
    unions = tables.sum(axis=2)[..., None] + sizes[:, None] - tables
    with np.errstate(invalid="ignore"):
        return (tables / np.maximum(unions, 1)).max(axis=1).sum(axis=0) / (sizes > 0).sum(axis=0)


def _lange_stability(pool: Pool, halves: Labels, found: Labels, k: int, rng: np.random.Generator) -> float:
    """One minus the instability of Lange et al. (2004): 1 if halves of the rows always agree, 0 at chance."""
    predicted = Centroids.of(pool.squared, halves[::2], found[::2], k).assign()
    observed = _disagreement(np.take_along_axis(predicted, halves[1::2], axis=1), found[1::2], k)
    first, second = rng.integers(k, size=(2, max(len(halves) // 2, LEAST_RANDOM_LABELLINGS), halves.shape[1]))
    return 1 - observed / _disagreement(first, second, k)


def runners_up(votes: Floats, labels: Labels) -> NDArray[np.intp]:
    """Each row's most voted other cluster, or -1 where no other has a vote."""
    others = np.where(np.arange(votes.shape[1]) == labels[:, None], 0, votes)
    return np.where(others.any(axis=1), others.argmax(axis=1), -1)


def _disagreement(first: NDArray[np.integer], second: NDArray[np.integer], k: int) -> float:
    matches = best_matches(overlaps(first, second, k))
    return float((np.take_along_axis(matches, first, axis=1) != second).mean())


def _tally(chosen: NDArray[np.intp], k: int, weights: Floats | None = None) -> Floats:
    cells = (np.arange(chosen.shape[1]) * k + chosen).ravel()
    counts = np.bincount(cells, None if weights is None else weights.ravel(), chosen.shape[1] * k)
    return counts.reshape(-1, k).astype(float)


def _outside_votes(
    pool: Pool,
    geometry: Geometry,
    rows: NDArray[np.intp],
    subsets: Labels,
    found: Labels,
    matches: NDArray[np.intp],
) -> Floats:
    """The votes of the first few resamples on every row of the geometry, a block of rows at a time."""
    k, voters, geometry = matches.shape[1], slice(OUTSIDE_VOTERS), geometry.conditioned
    centroids = Centroids.of(pool.squared, subsets[voters], found[voters], k)
    votes = np.empty((geometry.n, k))
    for span in spans(geometry.n, _ROWS_AT_ONCE):
        squared = geometry.matrix(span, rows=rows, squared=True)[:, : span.stop - span.start]
        votes[span] = _tally(np.take_along_axis(matches[voters], centroids.assign(squared), axis=1), k)
    return votes / len(centroids.sizes)
