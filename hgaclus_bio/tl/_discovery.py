"""The steps of `tl.subtypes` on the samples that it holds in memory: prepare, set outliers aside, search, rate."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..core.geometry import Points
from ..core.geometry.components import squared_of
from ..core.geometry.distances import Floats
from ..core.geometry.scores import Labels, central_rows, dispersion
from ..core.runtime.naming import some
from ..core.search.clustering import Clustering
from ..core.search.hgaclus import search
from ..core.subtypes.merging import best_merged, finer
from ..core.subtypes.outliers import isolated
from ..core.subtypes.resampling import Pool
from ..core.subtypes.survey import LEAST_MEAN_SIZE, Survey, default_range, survey
from ._preparation import Choices, Preparation, fit_preparation
from ._reference import require_most_genes
from ._slots import cluster_counts


class Plan(NamedTuple):
    """The options of `tl.subtypes` that concern the search."""

    n_clusters: int | None
    max_clusters: int
    merge: bool
    outliers: bool
    n_resamples: int


class Cohort(NamedTuple):
    """The prepared `rows` that are not outliers. The pool's rows index the arrays."""

    rows: NDArray[np.intp]
    preparation: Preparation
    decisions: dict[str, str]
    linear: Floats
    coordinates: Floats
    amplitudes: Floats
    pool: Pool


class Discovery(NamedTuple):
    """What was found. The clustering and the partitions cover the cohort's pool."""

    cohort: Cohort
    clustering: Clustering
    partitions: dict[int, Labels]
    survey: Survey


def prepare_cohort(
    values: Floats,
    names: pd.Index,
    genes: NDArray[Any],
    choices: Choices,
    company: int | None,
    n_threads: int,
) -> Cohort:
    """Prepare the rows, and again without any that have no `company`, since they distort every gene's variance."""
    if (blank := np.isnan(values).mean(axis=1) == 1).any():
        raise ValueError(f"Samples {some(names[blank])} have no values. Drop them.")
    cohort = _prepare(values, np.arange(len(values)), names, genes, choices, n_threads)
    if company is None:
        return cohort
    linear = cohort.linear - cohort.linear.mean(axis=0)
    alone = isolated(cohort.pool.squared, company)
    alone |= isolated(squared_of(linear @ linear.T), company)
    if not alone.any():
        return cohort
    del cohort, linear
    return _prepare(values[~alone], np.flatnonzero(~alone), names, genes, choices, n_threads)


def _prepare(
    values: Floats,
    rows: NDArray[np.intp],
    names: pd.Index,
    genes: NDArray[Any],
    choices: Choices,
    n_threads: int,
) -> Cohort:
    preparation, filled, decisions = fit_preparation(values, genes, choices)
    require_most_genes(values, preparation.weights, names[rows])
    coordinates, amplitudes = preparation.coordinates(filled)
    if (flat := ~(amplitudes > 0)).any():
        raise ValueError(
            f"Samples {some(names[rows[flat]])} are constant over the chosen genes, so they have no correlation. "
            "Drop them, or set geometry='euclidean'."
        )
    pool = Pool.of(Points.of(coordinates, n_threads=n_threads), np.arange(len(rows)))
    pool = replace(pool, angular=preparation.geometry == "correlation")
    return Cohort(rows, preparation, decisions, preparation.linear(filled), coordinates, amplitudes, pool)


def discover(cohort: Cohort, plan: Plan, rng: np.random.Generator) -> Discovery:
    """Search at the given k, or at each k up to the most, and rate what is found."""
    pool, k = cohort.pool, plan.n_clusters
    counts = cluster_counts(default_range(pool, plan.max_clusters) if k is None else k, pool.n)
    searches = (
        {count: pool.optimum(count, rng) for count in counts}
        if k is None
        else {k: search(pool.distances, k, rng)}
    )
    if k is not None and plan.outliers:
        pool, searches[k] = _without_singletons(pool, searches[k], rng)

    def rated() -> tuple[dict[int, Labels], Survey]:
        partitions = {count: clustering.labels for count, clustering in searches.items()}
        return partitions, survey(pool, partitions, cohort.linear[pool.rows], plan.n_resamples, rng)

    partitions, found = rated()
    # Only an optimum that has cut a population needs mending. The verdict never sees merged partitions, since
    # picking the best of several would bias its test.
    if k is not None and plan.merge and found.n_clusters < k:
        pool = replace(pool, merging=True)
        searches[k] = _merged(pool, searches[k], rng)
        partitions, found = rated()

    clustering = searches[k or found.n_clusters]
    spread = dispersion(pool.geometry.take(pool.rows), clustering.labels)
    clustering = replace(clustering, score=spread.vrc, centres=spread.centres, distances=spread.squares)
    return Discovery(cohort._replace(pool=pool), clustering, partitions, found)


def _without_singletons(
    pool: Pool, clustering: Clustering, rng: np.random.Generator
) -> tuple[Pool, Clustering]:
    """Drop each row that takes a cluster for itself, up to a tenth of the rows, unless clusters must be tiny."""
    k = len(clustering.medoids)
    least = max(0.9 * pool.n, LEAST_MEAN_SIZE * k)
    while (alone := np.bincount(clustering.labels)[clustering.labels] == 1).any():
        if (rest := pool.without(alone)).n < least or rest.n_distinct < k:
            break
        pool, clustering = rest, search(rest.distances, k, rng)
    return pool, clustering


def _merged(pool: Pool, optimum: Clustering, rng: np.random.Generator) -> Clustering:
    """The optimum, or else the merged partition that beats it, with ``details["merged"]`` set."""
    k = len(optimum.medoids)
    optima = {
        count: pool.partition(count, rng)[None]
        for count in finer([k], pool.n)
        if k < count <= pool.n_distinct
    }
    everyone = np.arange(pool.n, dtype=np.int32)[None]
    (labels,) = best_merged(pool, everyone, optima | {k: optimum.labels[None]}, [k])[k]
    if (labels == optimum.labels).all():
        return optimum
    spread = dispersion(pool.distances, labels)
    medoids = central_rows(labels, spread.squares)
    return Clustering(labels, medoids, spread.vrc, np.array([spread.vrc]), details={"merged": True}).by_size()
