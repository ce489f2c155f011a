import logging
from collections.abc import Iterable
from dataclasses import replace
from types import EllipsisType

import numpy as np
import pandas as pd
from anndata import AnnData

from .._anndata import FORMAT_VERSION, MaskVar, RestrictTo, Seed, generator, result_key, select
from ..core.geometry import Points
from ..core.geometry.space import Space
from ..core.runtime.blas import one_blas_thread
from ..core.runtime.counts import check_count
from ..core.subtypes.outliers import isolated
from ..core.subtypes.resampling import Pool, pool_rows
from ..core.subtypes.survey import default_range, survey, verdict
from . import _slots as slots

log = logging.getLogger("hgaclus_bio")


@one_blas_thread()
def choose_k(
    adata: AnnData,
    n_clusters: int | Iterable[int] | None = None,
    n_resamples: int = 200,
    *,
    metric: str = "euclidean",
    use_rep: str | None = None,
    n_pcs: int | None = None,
    layer: str | None = None,
    mask_var: MaskVar = ...,
    obsp: str | None = None,
    restrict_to: RestrictTo = None,
    rng: Seed = 0,
    random_state: Seed | EllipsisType = ...,
    n_jobs: int | None = None,
    key_added: str = "choose_k",
    copy: bool = False,
) -> AnnData | None:
    """Rate the HGACLUS partition for each k, and say how many clusters the data support, which may be one.

    The verdict is the largest k at which every two clusters are separated. That needs
    ``|mean1 - mean2| / (sd1 + sd2)`` along their discriminant to reach sqrt(3), the value for a flat continuum,
    and to beat single populations with the same correlation among genes and the same skewness: p <= 0.02 for
    every pair, or p <= 0.15 once a smaller k is supported. The other criteria are shown and do not vote, since each
    prefers some k > 1 in a single population.

    Samples that stand alone or in a pair, far from all others, are set aside first. Past 2,000 samples, a random
    2,000 are used. Genes may have been chosen by variance, but not by any labels.

    Parameters
    ----------
    adata
        Samples in rows.
    n_clusters
        The values of k to run; by default 1 to 10, or to a quarter of the samples if that is less.
    n_resamples
        How many resamples for each k.
    metric, use_rep, n_pcs, layer, mask_var, obsp, restrict_to, rng, random_state, n_jobs, key_added, copy
        As in `tl.hgaclus`.

    Returns
    -------
    The copy if ``copy=True``, else None. These slots are written:

    ``uns[key_added]``
        `n_clusters`, `verdict` (a sentence), `outliers` (the names set aside), `clusters` (as in `tl.consensus`),
        `params`, `format_version` and `table`. That has a row for each `k`: `vrc`, `silhouette`, `gap`, `gap_se`,
        `pac`, `stability`, `smallest` (cluster), the worst pair's `separation` and `p_value`, and `supported`.
    ``obsm[key_added + "_labels"]``
        The cluster numbers, a column for each k; -1 for a sample that took no part.

    Examples
    --------
    >>> import hgaclus_bio as hb
    >>> adata = hb.datasets.model1()
    >>> hb.tl.choose_k(adata, range(2, 6))
    >>> adata.uns["choose_k"]["n_clusters"]
    3
    """
    key = result_key(key_added, "choose_k", restrict_to)
    random, seed = generator(rng, random_state)
    n_resamples = check_count("n_resamples", n_resamples)
    selection = select(
        adata,
        metric=metric,
        use_rep=use_rep,
        n_pcs=n_pcs,
        layer=layer,
        mask_var=mask_var,
        obsp=obsp,
        restrict_to=restrict_to,
        n_jobs=n_jobs,
    )
    geometry = selection.geometry
    rows = np.arange(adata.n_obs) if selection.rows is None else selection.rows
    pool = Pool.of(geometry, pool_rows(geometry.n, random))
    alone = isolated(pool.squared, company=2)
    outliers, pool = rows[pool.rows[alone]], pool.without(alone)
    counts = slots.cluster_counts(default_range(pool) if n_clusters is None else n_clusters, pool.n)
    partitions = {k: pool.partition(k, random) for k in counts}
    linear = None
    if isinstance(geometry, Points):
        linear = replace(geometry, space=Space("euclidean")).coordinates(pool.rows)
    found = survey(pool, partitions, linear, n_resamples, random)
    sentence = verdict(found.table, found.n_clusters)
    log.info("%s", sentence)

    adata = slots.target(adata, copy)
    adata.obsm[f"{key}_labels"] = slots.label_table(adata, partitions, rows[pool.rows])
    adata.uns[key] = {
        "format_version": FORMAT_VERSION,
        "params": {"n_clusters": np.array(counts), "n_resamples": n_resamples, "rng": seed}
        | selection.params,
        "n_clusters": found.n_clusters,
        "verdict": sentence,
        "table": pd.DataFrame(found.table),
        "clusters": slots.cluster_table(partitions, found.resampled),
        "outliers": np.array(adata.obs_names[outliers], object),
    }
    return adata if copy else None
