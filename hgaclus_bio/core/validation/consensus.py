"""What resamples say about one partition: consensus, PAC, Jaccard stability, votes and Lange's stability."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..distances import Floats
from ..scores import Labels
from ..threads import spans
from .resampling import Centroids, Pool, best_matches, overlaps

SHARE = 0.8
"""Of the pool, in each resample."""
MOST_ROWS = 800
"""In a resample. Where that is under `SHARE`, the other rows join their nearest cluster and count as well."""
AMBIGUOUS = (0.1, 0.9)
HALVINGS = 100
_AT_ONCE = 250
_OUTSIDE_VOTERS = 50


class Consensus(NamedTuple):
    """`matrix` covers the pool, and ``votes[row, cluster]`` the rows that were labelled."""

    matrix: Floats
    pac: float
    stability: float
    jaccard: Floats
    votes: Floats


def resample_size(n: int) -> int:
    return min(int(SHARE * n), MOST_ROWS)


def consensus(pool: Pool, labels: Labels, n_resamples: int, rng: np.random.Generator) -> Consensus:
    """Resample the pool, and judge `labels`, which cover the pool or else its whole geometry."""
    k, n, size = int(labels.max()) + 1, pool.n, resample_size(pool.n)
    reference = labels if len(labels) == n else labels[pool.rows]
    together, counted = np.zeros((2, n, n), np.float32)
    votes, unseen_votes = np.zeros((2, n, k))
    jaccard, present = np.zeros((2, k))
    outside = None
    for span in spans(n_resamples, _AT_ONCE):
        subsets = pool.draw(span.stop - span.start, size, rng)
        found = pool.cluster(subsets, k, rng)
        centroids, each = Centroids.of(pool.squared, subsets, found, k), np.arange(len(subsets))[:, None]
        drawn = centroids.members.sum(axis=1)
        placed = centroids.assign(pool.squared)
        placed[each, subsets] = found

        if size < int(SHARE * n):
            members = (placed[:, None] == np.arange(k)[:, None]).reshape(-1, n).astype(np.float32)
            counted += len(subsets)
        else:
            members = centroids.members.reshape(-1, n)
            counted += drawn.T @ drawn
        together += members.T @ members

        tables = overlaps(found, reference[subsets], k)
        sizes = tables.sum(axis=1)
        unions = tables.sum(axis=2)[..., None] + sizes[:, None] - tables
        jaccard += (tables / np.maximum(unions, 1)).max(axis=1).sum(axis=0)
        present += (sizes > 0).sum(axis=0)

        matches = best_matches(tables)
        chosen = matches[each, placed]
        votes += _tally(chosen, k)
        unseen_votes += _tally(chosen, k, 1 - drawn)
        if len(labels) > n and outside is None:
            outside = _outside_votes(pool, subsets, found, matches)

    # A row that took part pulls its own cluster toward it, so the resamples that left it out decide. All the
    # resamples together count as one more vote, which serves a row that was never left out.
    shares = (unseen_votes + votes / n_resamples) / (unseen_votes.sum(axis=1, keepdims=True) + 1)
    if outside is not None:
        outside[pool.rows] = shares
    matrix = together / np.maximum(counted, 1)
    np.fill_diagonal(matrix, 1)
    np.fill_diagonal(counted, 0)
    ambiguous = (matrix > np.float32(AMBIGUOUS[0])) & (matrix <= np.float32(AMBIGUOUS[1]))
    return Consensus(
        matrix,
        np.count_nonzero(ambiguous) / max(np.count_nonzero(counted), 1),
        lange_stability(pool, k, min(n_resamples, HALVINGS), rng),
        np.divide(jaccard, present, out=np.full(k, np.nan), where=present > 0),
        shares if outside is None else outside,
    )


def lange_stability(pool: Pool, k: int, count: int, rng: np.random.Generator) -> float:
    """One minus the instability of Lange et al. (2004): 1 if halves of the rows always agree, 0 at chance."""
    half = min(pool.n, MOST_ROWS) // 2
    if not 1 < k < half:
        return np.nan
    halves = pool.draw(count, 2 * half, rng).reshape(-1, half)
    found = pool.cluster(halves, k, rng)
    predicted = Centroids.of(pool.squared, halves[::2], found[::2], k).assign(pool.squared)
    observed = _disagreement(np.take_along_axis(predicted, halves[1::2], axis=1), found[1::2], k)
    first, second = rng.integers(k, size=(2, HALVINGS, half))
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


def _outside_votes(pool: Pool, subsets: Labels, found: Labels, matches: NDArray[np.intp]) -> Floats:
    """The votes of the first few resamples on every row of the geometry, a block of rows at a time."""
    k, voters, geometry = matches.shape[1], slice(_OUTSIDE_VOTERS), pool.geometry.conditioned
    centroids = Centroids.of(pool.squared, subsets[voters], found[voters], k)
    votes = np.empty((geometry.n, k))
    for span in spans(geometry.n, 4096):
        squared = geometry.matrix(span, rows=pool.rows, squared=True)[:, : span.stop - span.start]
        votes[span] = _tally(np.take_along_axis(matches[voters], centroids.assign(squared), axis=1), k)
    return votes / len(centroids.sizes)
