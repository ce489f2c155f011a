"""What resampling says of the splits: how well each node holds together, and how firmly each sample belongs."""

from typing import NamedTuple

import numpy as np

from ..runtime.arrays import Floats
from ..runtime.threads import thread_map, threads_for
from .consensus import jaccard_stability, resample_size, vote_shares
from .finder import Finder
from .grouping import Grouping
from .resampling import Centroids, Pool, best_matches, overlaps
from .tree import DISTINCT, Split


class Stability(NamedTuple):
    jaccard: Floats
    """Each node's mean overlap with its best match in a resample (Hennig 2007)."""
    agreement: Floats
    """For each sample, the share of the resamples without it that place it in its own part."""


def tree_stability(finder: Finder, grouping: Grouping, n_resamples: int) -> Stability:
    """Rate every node of the grouping's tree, and each sample by the splits that the grouping makes."""
    made = {split.node for split in grouping.splits}
    jaccard, agreement = np.ones(len(grouping.tree.nodes)), np.ones(grouping.tree.n_samples)
    splits, n_threads = grouping.tree.splits, finder.cohort.n_threads

    def rate(split: Split) -> Stability:
        own_threads = threads_for(len(split.rows) / grouping.tree.n_samples, n_threads)
        return _split_stability(split, n_resamples, finder.rng("stability", split.node), own_threads)

    for split, own in zip(splits, thread_map(rate, splits, n_threads), strict=True):
        jaccard[split.children] = own.jaccard
        if split.node in made:
            agreement[split.rows] *= own.agreement
    return Stability(jaccard, agreement)


def _split_stability(split: Split, n_resamples: int, rng: np.random.Generator, n_threads: int) -> Stability:
    """Divide resamples of the node, and place the samples that each left out by nearest centre.

    Without a gap, the border is the search's own choice, so each resample is searched afresh. Distinct parts keep
    their labels: among several clean groups, a search might as well set another one apart first.
    """
    labels, k = split.division.labels, split.division.n_parts
    embedding, n_damped = split.embedding, split.division.n_damped
    is_plain = split.evidence == DISTINCT or n_damped
    squared = embedding.damped_squared(n_damped) if is_plain else embedding.squared
    pool = Pool(squared, n_threads, embedding.patients)
    subsets = pool.draw(n_resamples, resample_size(pool.n), rng)
    found = labels[subsets] if split.evidence == DISTINCT else pool.cluster([(subsets, k)], rng)[0]

    placed = Centroids.of(squared, subsets, found, k).assign()
    np.put_along_axis(placed, subsets, found, axis=1)
    tables = overlaps(placed, np.broadcast_to(labels, placed.shape), k)
    votes = vote_shares(np.take_along_axis(best_matches(tables), placed, axis=1), subsets, k)
    return Stability(jaccard_stability(tables), votes[np.arange(pool.n), labels])
