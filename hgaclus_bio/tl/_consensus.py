from collections.abc import Iterable
from types import EllipsisType

import numpy as np
import pandas as pd
from anndata import AnnData

from .._anndata import (
    FORMAT_VERSION,
    MaskVar,
    RestrictTo,
    Seed,
    generator,
    layout,
    result_key,
    select_as_asked,
)
from .._anndata.slots import make_room
from ..core.runtime.blas import one_blas_thread
from ..core.runtime.counts import check_count
from ..core.search.hgaclus import search
from ..core.subtypes import consensus as core
from ..core.subtypes.resampling import POOL_ROWS, Pool, pool_rows


@one_blas_thread()
def consensus(
    adata: AnnData,
    n_clusters: int | Iterable[int] = range(2, 7),
    n_resamples: int = 1000,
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
    key_added: str = "consensus",
    copy: bool = False,
) -> AnnData | None:
    """Cluster many resamples with HGACLUS, for each k, and see what holds (Monti et al. 2003).

    Each resample is 80% of the samples, at most 500, on distances that are computed once. Batches of resamples
    run on threads, or on the backend of `joblib.parallel_config`, such as Dask. Past 2,000 samples they are drawn
    from a fixed 2,000, every sample is still rated, and no matrix is written.

    A stable partition need not be a real one: a single stretched population is cut in the same place every time.
    `tl.choose_k` tests that.

    Parameters
    ----------
    adata
        Samples in rows.
    n_clusters
        The values of k to run.
    n_resamples
        How many resamples for each k.
    metric, use_rep, n_pcs, layer, mask_var, obsp, restrict_to, rng, random_state, n_jobs, key_added, copy
        As in `tl.hgaclus`.

    Returns
    -------
    The copy if ``copy=True``, else None. These slots are written, with `key_added` in place of "consensus":

    ``obsp["consensus_<k>"]``
        For each two samples, the share of the resamples with both in which they fell in one cluster.
    ``obs["consensus_<k>"]``
        The HGACLUS clusters of all the samples.
    ``obs["consensus_<k>_confidence"]``
        Of the resamples that left the sample out, the share whose clusters would place it as here; missing at k = 1.
    ``obs["consensus_<k>_runner_up"]``
        Where the others would most often place it; missing if none would.
    ``obsm["consensus_labels"]``
        The cluster numbers, a column for each k.
    ``uns["consensus"]``
        `table` (for each `k`: `pac`, the share of pairs with a consensus from 0.1 to 0.9, and Lange's
        `stability`, from 0 at chance to 1), `clusters` (each one's `size` and mean `jaccard` similarity to its
        best match in a resample), `params` and `format_version`.

    Examples
    --------
    >>> import hgaclus_bio as hb
    >>> adata = AnnData(np.r_[0:10, 100:110.0][:, None])
    >>> hb.tl.consensus(adata, [2], 50)
    >>> adata.obsp["consensus_2"][0, [1, 10]].tolist()
    [1.0, 0.0]
    """
    key = result_key(key_added, "consensus", restrict_to)
    random, seed = generator(rng, random_state)
    n_resamples = check_count("n_resamples", n_resamples)
    selection = select_as_asked(locals())
    geometry, n = selection.geometry, adata.n_obs
    counts = core.cluster_counts(n_clusters, geometry.n)
    drawn = pool_rows(geometry.n, random)
    pool = Pool.of(geometry, drawn)
    whole = pool.n == geometry.n
    partitions = {
        k: pool.partition(k, random) if whole else search(geometry, k, random).labels for k in counts
    }
    resamples = core.resample(pool, counts, n_resamples, random)
    drawn_from = None if whole else (geometry, drawn)
    resampled = core.consensus(resamples, partitions, random, drawn_from, with_matrices=counts)

    adata = make_room(adata, key, copy=copy, keep=[("obsm", selection.params["use_rep"])])
    rows = np.arange(n) if selection.rows is None else selection.rows
    for k, labels in partitions.items():
        make_room(adata, f"{key}_{k}", copy=False)
        names, votes = layout.cluster_names(k, selection.params["restrict_to"]), resampled[k].votes
        adata.obs[f"{key}_{k}"] = layout.named(layout.spread_out(labels, rows, n, -1), names)
        adata.obs[f"{key}_{k}_confidence"] = layout.spread_out(
            np.where(k > 1, votes[np.arange(len(rows)), labels], np.nan), rows, n, np.nan
        )
        runners_up = layout.spread_out(core.runners_up(votes, labels), rows, n, -1)
        adata.obs[f"{key}_{k}_runner_up"] = layout.named(runners_up, names)
        if n <= POOL_ROWS and (matrix := resampled[k].matrix) is not None:
            adata.obsp[f"{key}_{k}"] = layout.square_out(matrix, rows, n)
    adata.obsm[f"{key}_labels"] = layout.label_table(adata, partitions, rows)
    adata.uns[key] = {
        "format_version": FORMAT_VERSION,
        "params": {"n_clusters": np.array(counts), "n_resamples": n_resamples, "rng": seed}
        | selection.params,
        "table": pd.DataFrame({"k": k, "pac": r.pac, "stability": r.stability} for k, r in resampled.items()),
        "clusters": layout.cluster_table(partitions, resampled),
    }
    return adata if copy else None
