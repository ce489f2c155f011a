"""Let clusters differ in size.

A sum of squares would rather cut a large, diffuse class than set a small one apart. Given a cluster or two more,
it does both, and merging the nearest centres then undoes the cut. The silhouette, which has no preference for
equal sizes, chooses between the optimum at k and these merged ones. Everything here works on a stack of subsets.
"""

from collections.abc import Iterable, Mapping

import numpy as np

from ..geometry.distances import Floats
from ..geometry.scores import Labels
from ..runtime.threads import spans
from .resampling import Pool
from .splits import LEAST_MEMBERS

EXTRA = (1, 2)
_VALUES_AT_ONCE = 2**21


def finer(counts: Iterable[int], rows: int) -> list[int]:
    """`counts` and the further values of k that are merged down to them."""
    extra = {k + more for k in counts for more in EXTRA if k > 1 and rows >= LEAST_MEMBERS * k}
    return sorted({*counts, *extra})


def best_merged(
    pool: Pool, subsets: Labels, found: Mapping[int, Labels], counts: Iterable[int]
) -> dict[int, Labels]:
    """For each of `counts` and each subset, the labels with the best silhouette. `found` holds the optima by k."""
    best = {k: found[k].copy() for k in counts}
    for span in spans(len(subsets), max(1, _VALUES_AT_ONCE // subsets.shape[1] ** 2)):
        squared = np.array([pool.squared[rows][:, rows] for rows in subsets[span]])
        distances = squared if pool.angular else np.sqrt(squared)
        for k, labels in best.items():
            if k == 1 or not (sources := [k + more for more in EXTRA if k + more in found]):
                continue
            width = _silhouette(distances, labels[span], k)[0]
            for source in sources:
                rival = _merged(squared, found[source][span], source, k)
                rival_width, smallest = _silhouette(distances, rival, k)
                wins = (rival_width > width + 1e-6) & (smallest >= LEAST_MEMBERS)
                labels[span][wins], width[wins] = rival[wins], rival_width[wins]
    return best


def _members(labels: Labels, k: int) -> Floats:
    return (labels[:, None] == np.arange(k)[:, None]).astype(np.float32)


def _merged(squared: Floats, labels: Labels, count: int, k: int) -> Labels:
    """Join the nearest centres until `count` clusters are k, then let each row, as if new, choose among them."""
    members = _members(labels, count)
    sums, each = members @ squared, np.arange(len(labels))
    for left in range(count, k, -1):
        sizes = np.maximum(members.sum(axis=2), 1)
        means = sums @ members.swapaxes(1, 2) / (sizes[:, :, None] * sizes[:, None])
        inner = means.diagonal(axis1=1, axis2=2)
        apart = np.where(np.tri(left, dtype=bool), np.inf, means - (inner[:, :, None] + inner[:, None]) / 2)
        kept, joined = np.divmod(apart.reshape(len(labels), -1).argmin(axis=1), left)
        for table in (members, sums):
            table[each, kept] += table[each, joined]
            table[each, joined] = table[:, -1]
        members, sums = members[:, :-1], sums[:, :-1]
    sizes = members.sum(axis=2, keepdims=True)
    within = (sums * members).sum(axis=2, keepdims=True) / (2 * np.maximum(sizes, 1))
    return ((sums - within) / np.maximum(sizes + 1 - 2 * members, 1)).argmin(axis=1).astype(np.int32)


def _silhouette(distances: Floats, labels: Labels, k: int) -> tuple[Floats, Floats]:
    """Each subset's average silhouette width, and the size of its smallest cluster."""
    members = _members(labels, k)
    sizes = members.sum(axis=2, keepdims=True)
    means = members @ distances / np.maximum(sizes - members, 1)
    own, other = (means * members).sum(axis=1), np.where(members > 0, np.inf, means).min(axis=1)
    widths = (other - own) / np.maximum(np.maximum(own, other), 1e-30)
    return (widths * ((sizes * members).sum(axis=1) > 1)).mean(axis=1), sizes.min(axis=(1, 2))
