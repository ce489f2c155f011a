"""Repeat a short HGACLUS search on many subsets of one matrix of squared distances."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray
from scipy import sparse

from ..geometry import Distances, Geometry
from ..geometry.scores import Labels, require_squares
from ..runtime.arrays import Floats
from ..runtime.progress import Progress
from ..runtime.random import new_streams
from ..runtime.threads import spans
from ..search.genetic.settings import Effort, Options
from ..search.hgaclus import search
from ..search.subsets import search_subsets

POOL_ROWS = 2000
"""The most rows that resamples are drawn from, and so the side of the largest matrix."""
SPARSE_MEMBERS = 0.08
"""Below this share of ones, a table of clusters x rows is multiplied faster as a sparse matrix."""
_LARGE = 500
_BATCH_PAIRS = 2**21


def short_search(k: int) -> Effort:
    """Each search starts cold: a warm start makes noise look stable."""
    return Effort(3, min(max(2 * k - 3, (k - 3) ** 2), 100), 0.005)


def pool_rows(n: int, rng: np.random.Generator) -> NDArray[np.intp]:
    """All `n` rows, or `POOL_ROWS` of them at random, ascending."""
    return np.arange(n) if n <= POOL_ROWS else np.sort(rng.choice(n, POOL_ROWS, replace=False))


def count_distinct(squared: Floats) -> int:
    """The number of rows that are not copies of an earlier one."""
    return len(np.unique(squared.argmin(axis=1)))


@dataclass(frozen=True)
class Pool:
    """The squared distances that all resamples of some rows share."""

    squared: Floats
    n_threads: int = 1
    patients: NDArray[np.intp] | None = None
    """A number for each row. Replicates, which share one, are drawn together."""
    short: bool = True
    """False gives each resample the full search, to check the short one against."""

    @classmethod
    def of(cls, geometry: Geometry, rows: NDArray[np.intp]) -> Pool:
        require_squares(geometry)
        squared = geometry.conditioned.take(rows).matrix(squared=True)
        return cls(np.ascontiguousarray(squared[:, : len(rows)]), geometry.n_threads)

    @property
    def n(self) -> int:
        return len(self.squared)

    @cached_property
    def distances(self) -> Distances:
        """The pool as a geometry of its own, in which the number of genes costs nothing."""
        values = np.sqrt(self.squared)
        return Distances(values, np.arange(self.n), float(values.max()), self.n_threads)

    def partition(self, k: int, rng: np.random.Generator) -> Labels:
        """The search on the whole pool, for one of several k. A large pool's is not left to polish cuts of noise."""
        options = Options(n_generations=20 if self.n > _LARGE else None)
        return search(self.distances, k, rng, options=options).labels

    def draw(self, count: int, size: int, rng: np.random.Generator) -> Labels:
        """`count` subsets of `size` rows, each in random order."""
        if self.patients is not None and len(patients := np.unique(self.patients)) < self.n:
            codes = np.searchsorted(patients, self.patients)
            orders = rng.random((count, len(patients)))[:, codes].argsort(axis=1, kind="stable")
            return orders[:, :size].astype(np.int32)
        return np.array(
            [rng.choice(self.n, min(size, self.n), replace=False) for _ in range(count)], np.int32
        )

    def cluster(self, jobs: Sequence[tuple[Labels, int]], rng: np.random.Generator) -> list[Labels]:
        """For each stack of subsets and its k, the labels of each subset.

        All batches go through one joblib call: on threads, unless another backend is configured.
        """
        found = [np.empty_like(subsets) for subsets, _ in jobs]
        places, tasks = [], []
        for labels, (subsets, k) in zip(found, jobs, strict=True):
            count, size = subsets.shape
            if not 1 < k < size:
                labels[:] = np.arange(size) % k
                continue
            streams, effort = new_streams(rng, count), short_search(k) if self.short else None
            for batch in spans(count, int(np.clip(_BATCH_PAIRS // size**2, 8, 250))):
                places.append(labels[batch])
                tasks.append(delayed(search_subsets)(self.squared, subsets[batch], k, streams[batch], effort))
        parallel = Parallel(self.n_threads, prefer="threads", return_as="generator", batch_size=1)
        with Progress("Resampling", sum(map(len, places)), "resample") as progress:
            for (labels, _), place in zip(parallel(tasks), places, strict=True):
                place[:] = labels
                progress.advance(len(labels))
        return found


@dataclass(frozen=True)
class Centroids:
    """The clusters of many resamples of a pool, to which other rows can be assigned by their distances alone."""

    members: Floats
    """``members[resample, cluster, row]`` is 1 or 0."""
    sizes: Floats
    within: Floats
    sums: Floats
    """Shaped like `members`: the sum of each row's squared distances to the cluster's members."""

    @classmethod
    def of(
        cls, squared: Floats, subsets: NDArray[np.integer], labels: NDArray[np.integer], k: int
    ) -> Centroids:
        members = np.zeros((len(subsets), k, len(squared)), np.float32)
        members[np.arange(len(subsets))[:, None], labels, subsets] = 1
        flat, sizes = members.reshape(-1, len(squared)), members.sum(axis=2)
        is_sparse = subsets.shape[1] < SPARSE_MEMBERS * k * len(squared)
        sums = ((sparse.csr_array(flat) if is_sparse else flat) @ squared).reshape(members.shape)
        return cls(members, sizes, np.einsum("ijk,ijk->ij", sums, members) / (2 * np.maximum(sizes, 1)), sums)

    def assign(self, squared: Floats | None = None) -> NDArray[np.intp]:
        """In each resample, the cluster that each row would join: of the pool, or of `squared`, pool x new rows.

        The cost is the rise in the sum of squares. Unlike the distance to the centroid, it does not hold a small
        cluster's noisy centroid against it.
        """
        sums = self.sums
        if squared is not None:
            sums = (self.members.reshape(-1, len(squared)) @ squared).reshape(*self.sizes.shape, -1)
        costs = sums - self.within[..., None]
        costs /= self.sizes[..., None] + 1
        costs[self.sizes == 0] = np.inf
        return costs.argmin(axis=1)


def overlaps(first: NDArray[np.integer], second: NDArray[np.integer], k: int) -> NDArray[np.intp]:
    """The k x k contingency table of each row of `first` against the same row of `second`."""
    cells = (np.arange(len(first))[:, None] * k + first) * k + second
    return np.bincount(cells.ravel(), minlength=len(first) * k * k).reshape(-1, k, k)


def best_matches(tables: NDArray[np.integer]) -> NDArray[np.intp]:
    """For each contingency table, the one-to-one map from its rows to its columns that agrees most."""
    from scipy.optimize import linear_sum_assignment

    return np.array([linear_sum_assignment(table, maximize=True)[1] for table in tables])


def adjusted_rand(tables: NDArray[np.integer]) -> Floats:
    """The adjusted Rand index (Hubert and Arabie 1985) of each contingency table."""

    def pairs(counts: NDArray[np.integer]) -> Floats:
        return (counts * (counts - 1) / 2).reshape(len(tables), -1).sum(axis=1)

    in_rows, in_columns = pairs(tables.sum(axis=2)), pairs(tables.sum(axis=1))
    expected = in_rows * in_columns / pairs(tables.sum(axis=(1, 2)))
    return (pairs(tables) - expected) / np.maximum((in_rows + in_columns) / 2 - expected, 1e-9)


def rand_index(one: NDArray[np.integer], other: NDArray[np.integer]) -> float:
    """The adjusted Rand index of two labellings, in which -1 is a group like any other."""
    pair = np.array([one, other], np.int32) + 1
    return float(adjusted_rand(overlaps(pair[:1], pair[1:], int(pair.max()) + 1))[0])
