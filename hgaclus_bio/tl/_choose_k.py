import logging
from collections.abc import Iterable
from types import EllipsisType
from typing import Literal

import numpy as np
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
from ..core.geometry.space import ANGULAR
from ..core.runtime.blas import one_blas_thread
from ..core.runtime.counts import check_count
from ..core.subtypes.consensus import cluster_counts
from ..core.subtypes.criteria import Searches, rate, usual_counts
from ..core.subtypes.embedding import Cohort
from ..core.subtypes.finder import Finder
from ..core.subtypes.outliers import isolated
from ..core.subtypes.resampling import Pool, pool_rows
from ..core.subtypes.stability import tree_stability
from . import _wording as wording
from ._findings import check_evidence, tables_over_k, tree_table

log = logging.getLogger("hgaclus_bio")


@one_blas_thread()
def choose_k(
    adata: AnnData,
    n_clusters: int | Iterable[int] | None = None,
    n_resamples: int = 100,
    *,
    evidence: Literal["graded", "distinct"] = "distinct",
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
    """Say how many clusters a matrix that you prepared supports, which may be one, and rate each k.

    This grows the tree of `tl.subtypes` on the matrix as it is: nothing is normalised, and no genes are chosen or
    weighted. The customary criteria are shown and do not vote, since each prefers some k > 1 in a single population.

    Samples that stand alone or in a pair, far from all others, are set aside first. Past 2,000 samples, a random
    2,000 are used. Genes may have been chosen by variance, but not by any labels.

    Parameters
    ----------
    adata
        Samples in rows.
    n_clusters
        The values of k to rate; by default 1 to 10, and the answer. If the answer is not among them, the largest
        that has the `evidence` takes its place.
    n_resamples
        How many resamples for each split and each k.
    evidence
        "distinct" counts the separate populations. "graded" gives the grouping that `tl.subtypes` would recommend.
    metric, use_rep, n_pcs, layer, mask_var, obsp, restrict_to, rng, random_state, n_jobs, key_added, copy
        As in `tl.hgaclus`.

    Returns
    -------
    The copy if ``copy=True``, else None. These slots are written:

    ``uns[key_added]``
        `n_clusters`, `evidence` and `n_distinct` as in `tl.subtypes`, `verdict` (in words), `outliers` (the names set
        aside), `clusters` (as in `tl.consensus`), `params`, `format_version`, `tree` and `table`.
    ``uns[key_added]["tree"]``
        A row for each node: `parent` (-1 for the root), `size`, `stability` (Jaccard, within its parent), `medoid`, its
        label as a `group` if it is one, and the `evidence`, `separation`, `p_value` and `recurrence` of the split that
        made it. The root's row shows the first split.
    ``uns[key_added]["table"]``
        A row for each `k`: `vrc`, `silhouette`, `gap`, `gap_se`, `pac`, `stability`, `smallest` (cluster), the worst
        split's `separation` and `p_value`, and `supported`, which is True if all splits are distinct.
    ``obsm[key_added + "_labels"]``
        The cluster numbers, a column for each k; -1 for a sample that took no part.
    ``obsm[key_added + "_tree"]``
        Booleans, a column for each node.

    Examples
    --------
    >>> import hgaclus_bio as hb
    >>> from sklearn.datasets import make_blobs
    >>> adata = AnnData(make_blobs(90, 10, centers=3, random_state=0)[0])
    >>> hb.tl.choose_k(adata, range(2, 6))
    >>> adata.uns["choose_k"]["n_clusters"]
    3
    """
    key = result_key(key_added, "choose_k", restrict_to)
    random, seed = generator(rng, random_state)
    check_evidence(evidence)
    n_resamples = check_count("n_resamples", n_resamples)
    selection = select_as_asked(locals())
    geometry, drawn = selection.geometry, pool_rows(selection.geometry.n, random)
    alone = isolated(Pool.of(geometry, drawn).squared)
    pool = Pool.of(geometry, drawn[~alone])
    selected = np.arange(adata.n_obs) if selection.rows is None else selection.rows
    outliers, rows = selected[drawn[alone]], selected[drawn[~alone]]
    counts = None if n_clusters is None else cluster_counts(n_clusters, pool.n)

    cohort = Cohort.as_it_is(geometry, drawn[~alone], are_genes=selection.genes is not None)
    finder = Finder(cohort, cohort.embed(np.arange(pool.n)), evidence, int(random.integers(2**63)))
    grouping = finder.recommended if counts is None else finder.best_among(counts)
    counts = counts or usual_counts(pool, grouping.n_groups)
    groupings = {k: finder.grouping(k, with_tree=False) for k in counts}
    searches = Searches.of(finder, pool, counts, n_resamples)
    criteria = rate(pool, groupings, searches, finder.rng("criteria"), angular=geometry.metric in ANGULAR)
    stability = tree_stability(finder, grouping, n_resamples)

    n_distinct = finder.n_distinct_beside(grouping)
    verdict = wording.verdict(grouping, n_distinct, asked=grouping.n_groups != finder.recommended.n_groups)
    verdict += wording.limits(grouping, finder.recommended.n_groups, None, len(drawn), geometry.n)
    log.info("%s", verdict)
    in_node, names = grouping.tree.memberships(), np.array(adata.obs_names, object)
    group_names = layout.cluster_names(grouping.n_groups)

    adata = make_room(adata, key, copy=copy, keep=[("obsm", selection.params["use_rep"])])
    adata.obsm[f"{key}_labels"] = layout.label_table(adata, criteria.partitions, rows)
    adata.obsm[f"{key}_tree"] = layout.spread_out(in_node, rows, adata.n_obs, False)
    adata.uns[key] = {
        "format_version": FORMAT_VERSION,
        "params": {
            "n_clusters": np.array(counts),
            "n_resamples": n_resamples,
            "evidence": evidence,
            "rng": seed,
        }
        | selection.params,
        "n_clusters": grouping.n_groups,
        "evidence": grouping.evidence,
        "n_distinct": n_distinct,
        "verdict": verdict,
        "tree": tree_table(grouping, names[rows], group_names, in_node.sum(axis=0), stability.jaccard),
        **tables_over_k(criteria),
        "outliers": names[outliers],
    }
    return adata if copy else None
