"""The test for "graded": does a division of a node recur in other samples and in other genes?

Half of the samples are clustered on half of the genes. The other samples are then placed by nearest centre twice: on
those genes, and on the other genes. If the division is noise, the two placements agree only by chance.

Where the columns cannot stand in for each other, the other samples are clustered afresh instead of the second
placement, which is stricter.
"""

from collections.abc import Iterator

import numpy as np

from ..geometry.components import squared_of
from ..geometry.scores import Labels
from ..runtime.arrays import Floats
from ..runtime.random import new_streams
from ..search.subsets import search_subsets
from .assignment import nearest_as_if_new
from .embedding import Cohort
from .resampling import Centroids, adjusted_rand, overlaps, short_search
from .spaces import NodeSpace, Rows

LEAST_RECURRENCE = 0.15
"""The mean adjusted Rand index that a graded split needs. Independent noise averages 0, and stays below this."""
LEAST_RECURRENCE_ON_SAME_COLUMNS = 0.3
"""Two searches of the same few columns of noise often cut in similar directions, and reach about 0.15."""
LEAST_SUPPORT = 0.3
"""The adjusted Rand index from which a layer, or some of its genes, show a split."""
MOST_SAMPLES = 400
HALVINGS = 12
"""Of the samples, for each of the six ways to take two of four quarters of the genes."""


def is_enough(recurrence: float, cohort: Cohort) -> bool:
    return recurrence >= (LEAST_RECURRENCE if cohort.has_spare_genes else LEAST_RECURRENCE_ON_SAME_COLUMNS)


def recurrence(cohort: Cohort, rows: Rows, space: NodeSpace, k: int, rng: np.random.Generator) -> float:
    """The mean adjusted Rand index between the two placements in `k` parts; 0 if half of the node is too small."""
    chosen = np.sort(rng.permutation(rows)[:MOST_SAMPLES])
    if (half := len(chosen) // 2) <= k:
        return 0.0

    def cluster(squared: Floats, subsets: Labels) -> Labels:
        return search_subsets(squared, subsets, k, new_streams(rng, len(subsets)), short_search(k))[0]

    agreements = []
    for some_genes, other_genes in _distances_on_halves(cohort, chosen, space):
        orders = rng.permuted(np.tile(np.arange(len(chosen), dtype=np.int32), (HALVINGS, 1)), axis=1)
        taught, others = orders[:, :half], orders[:, half:]
        labels = cluster(some_genes, taught)
        first, second = (
            np.take_along_axis(Centroids.of(squared, taught, labels, k).assign(), others, axis=1)
            for squared in (some_genes, other_genes)
        )
        check = second if cohort.has_spare_genes else cluster(other_genes, others)
        agreements.append(adjusted_rand(overlaps(first, check, k)))
    return float(np.mean(agreements))


def placed_alone(points: Floats, labels: Labels) -> tuple[Rows, float]:
    """The part that each sample would join by these points, were it new, and the adjusted Rand index with `labels`."""
    placed = nearest_as_if_new(points, labels)
    return placed, float(adjusted_rand(overlaps(placed[None], labels[None], int(labels.max()) + 1))[0])


def _distances_on_halves(cohort: Cohort, rows: Rows, space: NodeSpace) -> Iterator[tuple[Floats, Floats]]:
    """Six times, the squared distances among `rows` on some genes, and on the others."""
    points = cohort.coordinates(rows, space)[0]
    points -= points.mean(axis=0)
    points = (points / (np.abs(points).max() or 1)).astype(np.float32)
    if not cohort.has_spare_genes:
        whole = squared_of(points @ points.T)
        yield from [(whole, whole)] * 6
        return
    by_variance = np.argsort(-np.einsum("ij,ij->j", points, points), kind="stable")
    quarters = [squared_of((part := points[:, by_variance[start::4]]) @ part.T) for start in range(4)]
    for a, b, c, d in ((0, 1, 2, 3), (0, 2, 1, 3), (0, 3, 1, 2)):
        one, other = quarters[a] + quarters[b], quarters[c] + quarters[d]
        yield from ((one, other), (other, one))
