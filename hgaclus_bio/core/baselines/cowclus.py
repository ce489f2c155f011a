"""A reconstruction of COWCLUS (Cowgill, Harvey and Watson 1999): a genetic search over labels, for VRC.

Only the abstract and the fitness could be confirmed, so the operators are the textbook ones.
"""

import numpy as np
from numpy.typing import NDArray

from ..geometry import Points
from ..geometry.scores import Labels, dispersion
from ..runtime.arrays import Floats
from ..runtime.jit import kernel, reduction
from ..runtime.memory import require_memory
from ..runtime.random import Stream, below, new_streams
from ..search.clustering import Clustering, check_n_clusters
from ..search.genetic.classic import evolve_classic, next_mutation
from ..search.genetic.population import Doubles
from ..search.genetic.settings import Options
from ..search.objectives.hartigan import MAX_SWEEPS, MIN_GAIN, joining_cost, leaving_gain
from .centroids import around_means, standard_rows, used_settings

Sizes = NDArray[np.intp]

_GRAM_BATCH = 25
"""Chromosomes that share one pass over the matrix of inner products."""


def cowclus(
    points: Points, k: int, rng: np.random.Generator, options: Options, hill_climb: bool
) -> Clustering:
    """The score is VRC. `history` is the best by generation, and then that after the hill climb."""
    n, k = points.n, check_n_clusters(k, points.n)
    options.check()
    settings = options.resolve()
    require_memory(12 * settings.population_size * n, "The population", "Lower population_size.")
    rows, _ = standard_rows(points, k)
    encoding, stream = _Labellings(rows, k), new_streams(rng, 1)[0]
    population = rng.integers(k, size=(settings.population_size, n), dtype=np.int32)
    # At a rate of 0, mutation only fills the empty clusters.
    encoding.mutate(stream, 0.0, population, np.empty(0))
    labels, ratios = evolve_classic(encoding, population, n, settings, stream, points.n_threads)
    if hill_climb:
        sums, sizes = encoding.scratch()
        for _ in range(MAX_SWEEPS):
            if not _sweep(rows, labels, sums, sizes):
                break
    sums_of_squares = dispersion(points, labels)
    history = ratios * ((n - k) / (k - 1) if 1 < k < n else np.nan)
    history = np.append(history, sums_of_squares.vrc) if hill_climb else history
    recorded = used_settings(settings) | {"hill_climb": bool(hill_climb)}
    return around_means(labels, sums_of_squares, sums_of_squares.vrc, history, recorded)


class _Labellings:
    """The `Encoding` of COWCLUS: a chromosome holds one label for each row."""

    name = "COWCLUS"

    def __init__(self, rows: Floats, k: int) -> None:
        self.rows, self.k, (n, d) = rows, k, rows.shape
        # With many genes, a pass over the rows' inner products is shorter than one over the rows.
        self.gram = rows @ rows.T if 2 * d > n else None
        self.work = n * d / 2 if self.gram is None else n * n / 6
        self.min_batch = 1 if self.gram is None else _GRAM_BATCH
        self.total = float(np.einsum("ij,ij", rows, rows))

    def scratch(self) -> tuple[Doubles, Sizes]:
        return np.empty((self.k, self.rows.shape[1])), np.empty(self.k, np.intp)

    def evaluate(self, chromosomes: Labels, fitness: Doubles, labels: Labels) -> None:
        labels[:] = chromosomes
        between = np.empty(len(chromosomes))
        if self.gram is None:
            _between_by_rows(self.rows, chromosomes, *self.scratch(), between)
        else:
            _between_by_pairs(self.gram, chromosomes, np.zeros((len(between), self.k), np.intp), between)
        # tr B / tr W is in proportion to VRC. The floors keep it positive and finite.
        within = np.maximum(self.total - between, max(1e-15 * self.total, 1e-300))
        fitness[:] = np.maximum(between, 1e-300) / within

    def mutate(self, stream: Stream, rate: float, chromosomes: Labels, inherited: Doubles) -> None:
        _mutate(stream, rate, chromosomes, np.empty(self.k, np.intp))


@kernel
def _between_by_rows(
    rows: Floats, chromosomes: Labels, sums: Doubles, sizes: Sizes, between: Doubles
) -> None:
    for c in range(len(chromosomes)):
        between[c] = _sum_clusters(rows, chromosomes[c], sums, sizes)


@reduction
def _between_by_pairs(gram: Floats, chromosomes: Labels, sizes: Sizes, between: Doubles) -> None:
    """tr B is the sum, over the clusters, of their members' inner products divided by their size."""
    for c in range(len(chromosomes)):
        between[c] = 0
        for label in chromosomes[c]:
            sizes[c, label] += 1
    for i in range(len(gram)):
        products = gram[i]
        for c in range(len(chromosomes)):
            labels, own, pairs = chromosomes[c], chromosomes[c, i], 0.0
            for j in range(i):
                product = products[j]
                pairs += product if labels[j] == own else 0.0
            between[c] += (2 * pairs + products[i]) / sizes[c, own]


@reduction
def _sum_clusters(rows: Floats, labels: Labels, sums: Doubles, sizes: Sizes) -> float:
    """Sum and count each cluster's rows, and return tr B. The rows are centred."""
    (k, d), between = sums.shape, 0.0
    for cluster in range(k):
        sizes[cluster] = 0
        for j in range(d):
            sums[cluster, j] = 0
    for i in range(len(rows)):
        own = sums[labels[i]]
        sizes[labels[i]] += 1
        for j in range(d):
            own[j] += rows[i, j]
    for cluster in range(k):
        square = 0.0
        for j in range(d):
            square += sums[cluster, j] * sums[cluster, j]
        between += square / sizes[cluster]
    return between


@kernel
def _mutate(stream: Stream, rate: float, chromosomes: Labels, sizes: Sizes) -> None:
    """Relabel rows at random, then give each empty cluster a random row that can be spared."""
    k, n = len(sizes), chromosomes.shape[1]
    hit = next_mutation(stream, rate, -1)
    while hit < chromosomes.size:
        chromosomes[hit // n, hit % n] = below(stream, k)
        hit = next_mutation(stream, rate, hit)
    for c in range(len(chromosomes)):
        labels = chromosomes[c]
        for cluster in range(k):
            sizes[cluster] = 0
        for label in labels:
            sizes[label] += 1
        for cluster in range(k):
            while sizes[cluster] == 0:
                i = below(stream, n)
                if sizes[labels[i]] > 1:
                    sizes[labels[i]] -= 1
                    labels[i], sizes[cluster] = cluster, 1


@reduction
def _sweep(rows: Floats, labels: Labels, sums: Doubles, sizes: Sizes) -> bool:
    """Move each row in turn to the cluster where it adds least to tr W, and say whether any moved."""
    _sum_clusters(rows, labels, sums, sizes)
    (k, d), moved = sums.shape, False
    for i in range(len(rows)):
        own = best = int(labels[i])
        if sizes[own] == 1:
            continue
        least = np.inf
        for cluster in range(k):
            size, square = sizes[cluster], 0.0
            for j in range(d):
                square += (size * rows[i, j] - sums[cluster, j]) ** 2
            if cluster == own:
                cost = (1 - MIN_GAIN) * leaving_gain(square / size, size, 1)
            else:
                cost = joining_cost(square / size, size, 1)
            if cost < least or (cost == least and cluster == own):
                best, least = cluster, cost
        if best != own:
            labels[i], sizes[own], sizes[best], moved = best, sizes[own] - 1, sizes[best] + 1, True
            for j in range(d):
                sums[own, j] -= rows[i, j]
                sums[best, j] += rows[i, j]
    return moved
