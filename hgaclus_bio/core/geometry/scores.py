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


class Dispersion(NamedTuple):
    """How rows lie about their clusters' centroids. A precomputed matrix has no `centres`."""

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
    if geometry.metric == "manhattan":
        raise ValueError(
            "VRC is a ratio of sums of squares and has no meaning under metric='manhattan'. "
            "Use another metric, or the objective 'distance', 'silhouette' or 'radius'."
        )


def dispersion(geometry: Geometry, labels: Labels, guess: Floats | None = None) -> Dispersion:
    """Measure a partition. A close `guess` at the centroids saves a pass; `squares` then refer to the guess."""
    sizes = np.bincount(labels)
    divisor = np.maximum(sizes, 1)
    if isinstance(geometry, Distances):
        sums = cluster_sums(geometry, labels, squared=True)
        own = sums[labels, np.arange(len(labels))]
        each = np.bincount(labels, own) / (2 * divisor)
        total = sums.sum() / (2 * len(labels))
        return Dispersion(sizes, None, (own - each[labels]) / sizes[labels], each.sum(), total - each.sum())
    require_squares(geometry)
    if guess is None:
        # Starting from a member keeps the centroid of identical rows exact.
        members = np.zeros(len(sizes), int)
        members[labels] = np.arange(len(labels))
        guess = geometry.coordinates(members)
        guess = guess + _offsets(geometry, labels, guess)[0] / divisor[:, None]
    sums, squares = _offsets(geometry, labels, guess)
    shifts = sums / divisor[:, None]
    centres = guess + shifts
    within = squares.sum() - np.einsum("ij,ij", sums, shifts)
    apart = centres - np.einsum("i,ij", sizes / len(labels), centres)
    return Dispersion(sizes, centres, squares, max(within, 0.0), np.einsum("i,ij,ij", sizes, apart, apart))


def centres_of(points: Floats, labels: NDArray[np.integer]) -> Floats:
    """The mean of each cluster's points."""
    members = labels == np.arange(labels.max() + 1)[:, None]
    return members @ points / members.sum(axis=1, keepdims=True)


def joining_factor(sizes: NDArray[np.number], joining: NDArray[np.number] | int = 1) -> Floats:
    """The rise in the sum of squares if `joining` rows join a cluster, per squared distance between the centres."""
    return np.divide(sizes * joining, sizes + joining)


def central_rows(labels: Labels, distances: Floats) -> NDArray[np.intp]:
    """For each cluster, its first row with the least of `distances`."""
    least = np.full(labels.max() + 1, np.inf, distances.dtype)
    np.minimum.at(least, labels, distances)
    rows = np.flatnonzero(distances == least.take(labels))[::-1]
    medoids = np.zeros(len(least), np.intp)
    medoids[labels[rows]] = rows
    return medoids


def cluster_sums(geometry: Geometry, labels: Labels, *, squared: bool = False) -> NDArray[np.float64]:
    """``sums[c, i]``, the sum of the distances from row i to the members of cluster c."""
    reduce = partial(sum_by_cluster, labels, np.ones(len(labels)))
    return geometry.reduce_tiles(slice(None), reduce, squared=squared, dtype=np.float64)


def sum_by_cluster(labels: Labels, weights: Floats, tile: Floats) -> NDArray[np.float64]:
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
    if estimated := len(labels) > SILHOUETTE_ROWS:
        share = np.maximum(SILHOUETTE_ROWS / len(labels), 50 / np.maximum(all_sizes, 1))
        rows = np.flatnonzero(np.random.default_rng(0).random(len(labels)) < share[labels])
        geometry, labels = geometry.take(rows), labels[rows]
    sizes, each = np.bincount(labels), np.arange(len(labels))
    if np.count_nonzero(sizes) == 1:
        return Silhouettes(rows, np.full(len(rows), np.nan), np.nan, estimated)
    sums = cluster_sums(geometry, labels)
    own = sums[labels, each] / np.maximum(sizes[labels] - 1, 1)
    sums[labels, each] = sums[sizes == 0] = np.inf
    other = (sums / np.maximum(sizes, 1)[:, None]).min(axis=0)
    scale = np.maximum(own, other)
    widths = np.divide(other - own, scale, out=np.zeros(len(rows)), where=(sizes[labels] > 1) & (scale > 0))
    return Silhouettes(
        rows, widths, float(np.average(widths, weights=all_sizes[labels] / sizes[labels])), estimated
    )


def _offsets(
    points: Points, labels: Labels, centres: Floats
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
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
