"""KGACLUS (Bandyopadhyay and Maulik 2002): a genetic search over real cluster centres.

A chromosome is k centres. Evaluating it moves them to their clusters' means and takes M, the sum of the rows'
unsquared distances to them; the fitness is 1 / M.
"""

from functools import lru_cache, partial

import numpy as np
from numpy.typing import NDArray

from ..geometry import Points
from ..geometry.distances import fill, pack
from ..geometry.scores import Labels, dispersion
from ..runtime.arrays import Floats
from ..runtime.jit import kernel, reduction, step
from ..runtime.memory import require_memory
from ..runtime.random import Stream, new_streams, uniform
from ..runtime.simd import aligned, padded
from ..search.clustering import Clustering, check_n_clusters
from ..search.genetic.classic import evolve_classic, next_mutation
from ..search.genetic.population import Doubles
from ..search.genetic.settings import Options
from .centroids import around_means, standard_rows, used_settings

_MIN_CACHED_VALUES = 2**18
"""On fewer values than this, looking a partition up takes as long as evaluating it again."""
_MAX_BATCH = 10
"""The most chromosomes that share one pass over the rows."""


def kgaclus(points: Points, k: int, rng: np.random.Generator, options: Options) -> Clustering:
    """The score and `history` are M."""
    k = check_n_clusters(k, points.n)
    options.check()
    settings = options.resolve()
    size = settings.population_size
    require_memory(size * (12 * k * points.d + 8 * points.n), "The population", "Lower population_size.")
    rows, unit = standard_rows(points, k)
    centres = _Centres(rows.astype(np.float32), k, size)
    starts = np.array([rng.choice(points.n, k, replace=False) for _ in range(size)])
    population, stream = centres.rows[starts].reshape(size, -1), new_streams(rng, 1)[0]
    labels, fitness = evolve_classic(centres, population, points.n, settings, stream, points.n_threads)
    sums_of_squares = dispersion(points, labels)
    return around_means(
        labels,
        sums_of_squares,
        np.sqrt(sums_of_squares.squares).sum(),
        unit / fitness,
        used_settings(settings),
    )


class _Centres:
    """The `Encoding` of KGACLUS: a chromosome holds the coordinates of k centres, one centre after another."""

    name = "KGACLUS"

    def __init__(self, rows: Floats, k: int, cache_size: int) -> None:
        self.rows, self.k, self.panels = rows, k, pack(rows)
        self.low, self.high = rows.min(axis=0), rows.max(axis=0)
        self.work = rows.size * (k / 8 + 1)
        # A batch's distances take at most a quarter of the memory that the rows do.
        self.min_batch = int(np.clip(rows.shape[1] // (4 * k), 1, _MAX_BATCH))
        # Chromosomes that differ often make the same partition, and then have the same means.
        self.recentred = lru_cache(cache_size)(partial(_recentred, rows, k))

    def evaluate(self, chromosomes: Floats, fitness: Doubles, labels: Labels) -> None:
        n, d = self.rows.shape
        centres, sizes = chromosomes.reshape(-1, self.k, d), np.empty(self.k, np.intp)
        distances = aligned((self.min_batch * self.k + 1, padded(n)), np.float32)
        _partition(chromosomes.reshape(-1, d), self.panels, distances, sizes, labels)
        if self.rows.size < _MIN_CACHED_VALUES:
            _recentre(self.rows, labels, sizes, centres, fitness)
            return
        for c, partition in enumerate(labels):
            centres[c], fitness[c] = self.recentred(partition.tobytes())

    def mutate(self, stream: Stream, rate: float, chromosomes: Floats, inherited: Doubles) -> None:
        # The fittest stay put, and the least fit may move anywhere in a gene's range.
        m = 1 / inherited
        m_range = np.ptp(m)
        reach = (m - m.min()) / m_range if m_range else np.ones_like(m)
        _mutate(stream, rate, chromosomes, reach, self.low, self.high)


def _recentred(rows: Floats, k: int, partition: bytes) -> tuple[Floats, float]:
    """The means and the fitness of one partition, whose labels come as bytes so that they can be a cache key."""
    centres, fitness = np.empty((1, k, rows.shape[1]), np.float32), np.empty(1)
    _recentre(rows, np.frombuffer(partition, np.int32)[None].copy(), np.empty(k, np.intp), centres, fitness)
    return centres[0], fitness[0]


@kernel
def _partition(
    centres: Floats, panels: Floats, distances: Floats, sizes: NDArray[np.intp], labels: Labels
) -> None:
    """Write the labels that each chromosome gives the rows. `centres` has k rows for each chromosome.

    One pass over the rows fills `distances` for a batch of chromosomes. Its last row is scratch.
    """
    k, height = len(sizes), len(distances) - 1
    for c in range(len(labels)):
        at = c * k % height
        if at == 0:
            fill(centres[c * k : c * k + height], panels, False, distances, 0)
        _assign(distances[at : at + k], distances[height], sizes, labels[c])


@step
def _assign(distances: Floats, least: Floats, sizes: NDArray[np.intp], labels: Labels) -> None:
    """Give each row its nearest centre, and a centre that has none the farthest row that can be spared."""
    k, n = len(sizes), len(labels)
    for i in range(n):
        labels[i], least[i] = 0, np.inf
    for cluster in range(k):
        sizes[cluster] = 0
        for i in range(n):
            labels[i] = cluster if distances[cluster, i] < least[i] else labels[i]
            least[i] = min(least[i], distances[cluster, i])
    for label in labels:
        sizes[label] += 1
    for cluster in range(k):
        if sizes[cluster] == 0:
            spare = -1
            for i in range(n):
                if sizes[labels[i]] > 1 and (spare < 0 or least[i] > least[spare]):
                    spare = i
            sizes[labels[spare]] -= 1
            labels[spare], sizes[cluster] = cluster, 1


@kernel
def _recentre(
    rows: Floats, labels: Labels, sizes: NDArray[np.intp], centres: Floats, fitness: Doubles
) -> None:
    for c in range(len(labels)):
        # The floor keeps a perfect partition's fitness finite.
        fitness[c] = 1.0 / max(_to_means(rows, labels[c], sizes, centres[c]), 1e-30)


@reduction
def _to_means(rows: Floats, labels: Labels, sizes: NDArray[np.intp], centres: Floats) -> float:
    """Move the centres to their clusters' means, and return M."""
    n, d = rows.shape
    for cluster in range(len(centres)):
        for j in range(d):
            centres[cluster, j] = 0
        sizes[cluster] = 0
    for label in labels:
        sizes[label] += 1
    for i in range(n):
        centre, share = centres[labels[i]], np.float32(1 / sizes[labels[i]])
        for j in range(d):
            centre[j] += share * rows[i, j]
    total = 0.0
    for i in range(n):
        centre, square = centres[labels[i]], np.float32(0)
        for j in range(d):
            square += (rows[i, j] - centre[j]) * (rows[i, j] - centre[j])
        total += np.sqrt(square)
    return total


@kernel
def _mutate(
    stream: Stream, rate: float, chromosomes: Floats, reach: Doubles, low: Floats, high: Floats
) -> None:
    """Move each coordinate, with probability `rate`, by up to the share `reach` of its way to `low` or `high`."""
    hit = next_mutation(stream, rate, -1)
    while hit < chromosomes.size:
        c, position = divmod(hit, chromosomes.shape[1])
        value, gene = chromosomes[c, position], position % len(low)
        signed_share = reach[c] * (2 * uniform(stream) - 1)
        room = high[gene] - value if signed_share >= 0 else value - low[gene]
        chromosomes[c, position] = value + signed_share * room
        hit = next_mutation(stream, rate, hit)
