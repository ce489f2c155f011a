"""Exact scores of given labels, in float64, in memory linear in the rows."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..runtime.arrays import Floats
from . import Distances, Geometry, Points
from .source import Pass, Source
from .space import Space
from .sums import add_offsets, add_rows

Labels = NDArray[np.int32]

SILHOUETTE_ROWS = 10_000
"""Past this many rows, silhouettes are estimated on a sample of about this size."""
MIN_SAMPLED_PER_CLUSTER = 50
"""That sample takes about this many rows even of a small cluster, or all that it has."""


class Dispersion(NamedTuple):
    """The sums of squares of a partition: `within` is tr W and `between` is tr B.

    `squares` holds each row's squared distance to its centroid. A precomputed matrix has no `centres`.
    """

    sizes: NDArray[np.integer]
    centres: Floats | None
    squares: Floats
    within: float
    between: float

    @property
    def vrc(self) -> float:
        """(tr B / (k - 1)) / (tr W / (n - k)): infinite for a perfect partition, NaN for k = 1 or k = n."""
        n, k = len(self.squares), np.count_nonzero(self.sizes)
        if k in (1, n) or self.within == self.between == 0:
            return np.nan
        return float(self.between * (n - k) / (self.within * (k - 1))) if self.within > 0 else np.inf


def require_squares(geometry: Geometry) -> None:
    """Refuse a metric under which sums of squares, and so VRC, have no meaning."""
    if geometry.metric == "manhattan":
        raise ValueError(
            "VRC is a ratio of sums of squares and has no meaning under metric='manhattan'. "
            "Use another metric, or the objective 'distance', 'silhouette' or 'radius'."
        )


def dispersion(geometry: Geometry, labels: Labels, guess: Floats | None = None) -> Dispersion:
    """The sums of squares of a partition.

    A close `guess` at the centroids saves a pass over the rows. `squares` are then the distances to the guess.
    """
    if isinstance(geometry, Distances):
        return _dispersion_of_distances(geometry, labels)
    require_squares(geometry)
    sizes = np.bincount(labels)
    divisor = np.maximum(sizes, 1)
    if guess is None:
        # Starting from a member keeps the centroid of identical rows exact.
        members = np.zeros(len(sizes), int)
        members[labels] = np.arange(len(labels))
        guess = geometry.coordinates(members)
        guess = guess + _offsets(geometry, labels, guess)[0] / divisor[:, None]
    sums, squares = _offsets(geometry, labels, guess)
    shifts = sums / divisor[:, None]
    centres = guess + shifts
    # About the guess, a cluster's sum of squares is too large by its size times the squared shift.
    within = squares.sum() - np.einsum("ij,ij", sums, shifts)
    from_grand_mean = centres - np.einsum("i,ij", sizes / len(labels), centres)
    between = np.einsum("i,ij,ij", sizes, from_grand_mean, from_grand_mean)
    return Dispersion(sizes, centres, squares, max(within, 0.0), between)


def _dispersion_of_distances(distances: Distances, labels: Labels) -> Dispersion:
    """A cluster's sum of squares is the sum of its squared pairwise distances, divided by its size."""
    n, sizes = len(labels), np.bincount(labels)
    sums = cluster_sums(distances, labels, squared=True)
    to_own_cluster = sums[labels, np.arange(n)]
    # These sums count each pair twice.
    within = np.bincount(labels, to_own_cluster) / (2 * np.maximum(sizes, 1))
    total = sums.sum() / (2 * n)
    to_centroid = (to_own_cluster - within[labels]) / sizes[labels]
    return Dispersion(sizes, None, to_centroid, within.sum(), total - within.sum())


def centres_of(points: Floats, labels: NDArray[np.integer]) -> Floats:
    """The mean of each cluster's points."""
    members = labels == np.arange(labels.max() + 1)[:, None]
    return members @ points / members.sum(axis=1, keepdims=True)


def joining_factor(sizes: NDArray[np.number], joining: NDArray[np.number] | int = 1) -> Floats:
    """n m / (n + m): the rise in the sum of squares when m rows join n, per squared distance between their centroids.

    This is the form for arrays. Kernels use `search.objectives.hartigan`.
    """
    return np.divide(sizes * joining, sizes + joining)


def central_rows(labels: Labels, distances: Floats) -> NDArray[np.intp]:
    """For each cluster, its first row with the least of `distances`."""
    least = np.full(labels.max() + 1, np.inf, distances.dtype)
    np.minimum.at(least, labels, distances)
    # Of tied rows the last one written stays, so they are written in reverse.
    rows = np.flatnonzero(distances == least.take(labels))[::-1]
    medoids = np.zeros(len(least), np.intp)
    medoids[labels[rows]] = rows
    return medoids


def cluster_sums(geometry: Geometry, labels: Labels, *, squared: bool = False) -> NDArray[np.float64]:
    """``sums[c, i]``, the sum of the distances from row i to the members of cluster c."""
    reduce = partial(sum_by_cluster, labels, np.ones(len(labels)))
    return geometry.reduce_tiles(slice(None), reduce, squared=squared, dtype=np.float64)


def sum_by_cluster(labels: Labels, weights: Floats, tile: Floats) -> NDArray[np.float64]:
    """The weighted sum of the rows of `tile` in each cluster."""
    sums = np.zeros((labels.max() + 1, tile.shape[1]))
    add_rows(tile, labels, weights, sums)
    return sums


class Silhouettes(NamedTuple):
    """The silhouette widths of `rows`, which are all rows unless `estimated`, and the average over all rows."""

    rows: NDArray[np.intp]
    widths: Floats
    average: float
    estimated: bool


def silhouettes(geometry: Geometry, labels: Labels) -> Silhouettes:
    """(b - a) / max(a, b) for each row; 0 for a row alone in its cluster, and NaN with a single cluster.

    A large input is sampled, the same way each time, within each cluster so that small ones count too.
    """
    all_sizes, rows = np.bincount(labels), np.arange(len(labels))
    estimated = len(labels) > SILHOUETTE_ROWS
    if estimated:
        chances = np.maximum(
            SILHOUETTE_ROWS / len(labels), MIN_SAMPLED_PER_CLUSTER / np.maximum(all_sizes, 1)
        )
        rows = np.flatnonzero(np.random.default_rng(0).random(len(labels)) < chances[labels])
        geometry, labels = geometry.take(rows), labels[rows]
    sizes = np.bincount(labels)
    if np.count_nonzero(sizes) == 1:
        return Silhouettes(rows, np.full(len(rows), np.nan), np.nan, estimated)
    widths = silhouette_widths(cluster_sums(geometry, labels), labels)
    # A sampled row stands for all of its cluster's rows that were not drawn.
    average = np.average(widths, weights=all_sizes[labels] / sizes[labels])
    return Silhouettes(rows, widths, float(average), estimated)


def silhouette_widths(sums: Floats, labels: Labels) -> Floats:
    """Each row's silhouette width, where ``sums[c, i]`` is the sum of its distances to the members of cluster c."""
    sizes, rows = np.bincount(labels), np.arange(len(labels))
    own = sums[labels, rows] / np.maximum(sizes[labels] - 1, 1)
    means = sums / np.maximum(sizes, 1)[:, None]
    means[labels, rows] = means[sizes == 0] = np.inf
    other = means.min(axis=0)
    scale = np.maximum(own, other)
    return np.divide(other - own, scale, out=np.zeros(len(rows)), where=(sizes[labels] > 1) & (scale > 0))


def _offsets(
    points: Points, labels: Labels, centres: Floats
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Each cluster's sum of its rows' offsets from its centre, and the squared length of each row's offset."""
    measure = partial(_offsets_part, np.ascontiguousarray(centres), points.exact_dtype)
    # The labels travel to Dask's workers, so they go in their narrowest type.
    narrow = labels.astype(np.min_scalar_type(len(centres)))
    parts = points.map_parts(measure, Pass(result_size=centres.size, per_row=narrow))
    return np.sum([sums for sums, _ in parts], axis=0), np.concatenate([squares for _, squares in parts])


def _offsets_part(
    centres: Floats, dtype: type, space: Space, part: Source, labels: Labels
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    sums, squares = np.zeros(centres.shape), np.empty(part.shape[0])
    for rows, block in space.blocks(part, dtype):
        add_offsets(block, labels[rows].astype(np.int32), centres, sums, squares[rows])
    return sums, squares
