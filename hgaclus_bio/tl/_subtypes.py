import logging
import warnings
from collections.abc import Iterable
from dataclasses import replace
from types import EllipsisType
from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import NDArray

from .._anndata import MaskVar, RestrictTo, Seed, generator, layout, result_key, select, store
from .._anndata.formats import subtype_fields
from .._anndata.slots import make_room
from ..core.geometry import Points
from ..core.geometry.scores import dispersion
from ..core.prepare.preparation import Choices
from ..core.runtime.blas import one_blas_thread
from ..core.runtime.counts import check_count
from ..core.search.clustering import Clustering
from ..core.subtypes.consensus import cluster_counts
from ..core.subtypes.criteria import Criteria, rate_on_components
from ..core.subtypes.finder import Finder
from ..core.subtypes.fitting import Fit, fit_model
from ..core.subtypes.members import Members, prepare_members
from ..core.subtypes.resampling import POOL_ROWS
from . import _wording as wording
from ._caveats import confounding, unremoved_batch
from ._columns import names
from ._decisions import preparation_decisions, quality_decision, sample_decisions
from ._findings import check_evidence, quality_table, tables_over_k, tree_table
from ._input import checked, describe, quality_of
from ._nuisances import describe_nuisances, replicate_column

log = logging.getLogger("hgaclus_bio")


@one_blas_thread()
def subtypes(
    adata: AnnData,
    n_clusters: int | None = None,
    *,
    evidence: Literal["graded", "distinct"] = "graded",
    max_clusters: int | None = None,
    batch: str | Iterable[str] | None = None,
    covariates: str | Iterable[str] | None = None,
    replicates: str | Literal[False] | None = None,
    sex_genes: bool = False,
    scale: Literal["counts", "linear", "log", "intensity", "beta", "zscore", "copy_number"] | None = None,
    normalize: bool | None = None,
    floor: bool | None = None,
    n_genes: int | None = None,
    weighted: bool = True,
    imputation: Literal["knn", "mean", "low"] | None = None,
    geometry: Literal["correlation", "euclidean"] | None = None,
    merge: bool = True,
    outliers: bool = True,
    n_resamples: int = 100,
    use_rep: str | None = None,
    n_pcs: int | None = None,
    layer: str | None = None,
    mask_var: MaskVar = ...,
    restrict_to: RestrictTo = None,
    rng: Seed = 0,
    random_state: Seed | EllipsisType = ...,
    n_jobs: int | None = None,
    key_added: str = "subtype",
    copy: bool = False,
) -> AnnData | None:
    """Go from an expression matrix to subtypes: a tree of HGACLUS splits, their evidence, and one grouping.

    The cohort is split, and then each part, with its genes chosen anew. A split is "distinct" if a gap separates its
    parts, "graded" if there is no gap but it recurs in other samples and genes, and otherwise "none". The recommended
    grouping is the cut of that tree that shows the main structure.

    ``X`` is left as it is. Each decision is logged and recorded, and each has an option that overrides it. Past
    2,000 samples, the tree is grown on a random 2,000 and the rest are assigned as by `tl.predict`.

    Parameters
    ----------
    adata
        Samples in rows, genes in columns: on any `scale`, dense or sparse. Values may be missing.
    n_clusters
        The number of groups. The recommended number gives the recommended grouping, and any other the best of a
        finer cut of the tree and a new first split into that many parts.
    evidence
        The least that the grouping may rest on. "distinct" gives all the separate populations, so perhaps one.
    max_clusters
        The most groups to recommend. There is no limit by default.
    batch
        Columns of ``obs`` whose effects are removed, without losing classes that the batches hold in different shares.
        Any other column that is named like a batch is only tested.
    covariates
        Columns of numbers, such as purity, whose linear effects are removed in the same way.
    replicates
        The column of patient IDs. A patient's samples count once in the evidence, and are never a group by
        themselves. By default it is a column named like "patient" or "donor" that has repeats; False uses none.
    sex_genes
        Let XIST and the Y chromosome's genes shape the splits.
    scale
        What the values are: "counts", also estimated ones; "linear" expression; "log" in any base; protein
        "intensity", where zero means missing; methylation "beta" values; "zscore"; or "copy_number".
    normalize
        Scale samples to a common depth by the median of ratios, and remove the trend that depth leaves in weak genes.
        By default that is done for sequencing data, logged or not, and for arrays that differ more than twofold.
    floor
        Damp differences below the mean expression level, as ``log2(x + mean)`` does. By default that is done
        unless the values are log ratios or it loses most of the signal.
    n_genes
        How many of its most variable genes each split uses; 4,000 by default.
    weighted
        Give the more variable of those genes more weight.
    imputation
        "knn" or "mean", as in `pp.impute`, or "low" for values below detection. The default is "low" where weak
        genes are missing most, and else "knn".
    geometry
        How samples are compared: by correlation, or by Euclidean distance for copy numbers, under 20 genes and with
        `use_rep`.
    merge
        For a given `n_clusters`, also try the optima with one and two more parts, merged down by nearest centres. The
        optimum alone tends to cut a large class and miss a small one.
    outliers
        Set aside samples that lie alone or in a pair, far from all others.
    n_resamples
        How many resamples for each split and each k. They rate the groups, and do not change them.
    use_rep, n_pcs
        A key of ``obsm``, such as the PCA of single cells, and how many of its columns. They are used as they are.
    layer, mask_var, restrict_to, rng, random_state, n_jobs, key_added, copy
        As in `tl.hgaclus`. Genes outside `mask_var` shape no split, but count toward a sample's total.

    Returns
    -------
    The copy if ``copy=True``, else None. An earlier result under the key is removed, with its markers, survival
    and other tables. These slots are written, with `key_added` in place of "subtype":

    ``obs["subtype"]``, ``obs["subtype_medoid"]``
        As in `tl.hgaclus`. An outlier has the label of its nearest group. A sample that is constant, or lacks most
        of its values, has no label; it counts as an outlier, and a warning names it.
    ``obs["subtype_confidence"]``
        From 0 to 1: the probability of the sample's group, as if the sample were new, times the share of resamples
        without it that would place it there. It is 0 for an outlier, and missing if there is only one group.
    ``obs["subtype_runner_up"]``, ``obs["subtype_outlier"]``
        The group that the sample came closest to joining instead, and whether it is unlike all groups.
    ``var["subtype_weight"]``
        Each gene's mean weight in the splits of the grouping; 0 if none uses it.
    ``obsm["subtype_tree"]``
        Booleans, a column for each node of the tree: the root first, and coarse before fine.
    ``obsm["X_subtype"]``
        The cohort's principal components, at most 50. The first split, `score` and the plots use these.
    ``obsm["subtype_labels"]``
        A column for each k of `table`: the labels that ``n_clusters=k`` gives, or -1 for a sample that took no part.
    ``obsp["subtype_<k>"]``
        The consensus matrix of the chosen k, or of k = 2 if that is 1; up to 2,000 samples.
    ``uns["subtype"]["tree"]``
        Besides the columns of `tl.choose_k`: the shares of the variance in `library_size`, `genes_detected` and
        `mitochondrial_share` that each split explains, and `technical`, for a split that depth alone would produce.
    ``uns["subtype"]``
        `n_clusters`; `evidence`, that of the grouping's weakest split; `n_distinct`, the number of separate
        populations; `verdict`, `tree`, `table`, `clusters` and `outliers` as in `tl.choose_k`; `decisions` (a `step`
        and its `decision` in words); `params`, `medoids`, `score`, `history` and `format_version` as in
        `tl.hgaclus`; the components' `variance_ratio`; and `input`, `preparation` and `model`, for `tl.predict`.

    Examples
    --------
    >>> import hgaclus_bio as hb
    >>> adata = hb.datasets.model1()
    >>> hb.tl.subtypes(adata)
    >>> adata.uns["subtype"]["n_clusters"], adata.uns["subtype"]["evidence"]
    (3, 'graded')
    """
    key = result_key(key_added, "subtype", restrict_to)
    random, seed = generator(rng, random_state)
    check_evidence(evidence)
    n_resamples = check_count("n_resamples", n_resamples)
    for name, count in (("n_clusters", n_clusters), ("max_clusters", max_clusters), ("n_genes", n_genes)):
        if count is not None:
            check_count(name, count)
    selection = select(
        adata,
        use_rep=use_rep,
        n_pcs=n_pcs,
        layer=layer,
        mask_var=mask_var,
        restrict_to=restrict_to,
        n_jobs=n_jobs,
    )
    if selection.params["use_rep"] == f"X_{key}":
        raise ValueError(
            f"key_added={key!r} would overwrite obsm['X_{key}'], which is the input. Choose another."
        )
    choices = checked(Choices(scale, normalize, floor, n_genes, weighted, imputation, geometry), selection)
    rows = np.arange(adata.n_obs) if selection.rows is None else selection.rows
    terms = describe_nuisances(adata, rows, batch, covariates)
    # The rows of an embedding are cells, which are no replicates of their donor unless the user says so.
    patient = None if replicates is None and selection.genes is None else replicate_column(adata, replicates)
    described = describe(adata, selection, rows, terms, patient, sex_genes)

    members = prepare_members(described.data, choices, outliers, random, selection.points.n_threads)
    finder = Finder(members.cohort, members.root, evidence, int(random.integers(2**63)), bool(merge))
    if n_clusters is not None:
        grouping = finder.grouping(*cluster_counts(n_clusters, len(members.rows)))
    elif max_clusters is not None and finder.recommended.n_groups > max_clusters:
        grouping = finder.best_among(range(2, max_clusters + 1))
    else:
        grouping = finder.recommended
    fit = fit_model(described.data, members, finder, grouping, n_resamples)
    criteria = rate_on_components(finder, grouping, n_clusters is not None, max_clusters, n_resamples)

    n_distinct, quality = finder.n_distinct_beside(grouping), quality_of(adata, described, members)
    member_rows, batches = rows[members.rows], names(batch)
    asked = n_clusters is not None or grouping is not finder.recommended
    n_drawn, cap = len(members.rows) + len(members.set_aside), None if n_clusters else max_clusters
    verdict = (
        unremoved_batch(adata, member_rows, grouping.labels, batches)
        + wording.verdict(grouping, n_distinct, asked=asked)
        + confounding(adata, member_rows, grouping.labels, batches, n_distinct > 1)
        + wording.limits(grouping, finder.recommended.n_groups, cap, n_drawn, len(rows))
    )
    labels, unlike = fit.placement.labels.astype(np.int32), described.samples[fit.placement.outlier]
    if len(unlabelled := described.samples[labels < 0]):
        warnings.warn(wording.set_aside(unlabelled), stacklevel=3)
    decisions = (
        preparation_decisions(described, members, terms, patient)
        | sample_decisions(described, fit.placement, outliers)
        | {"depth and quality": quality_decision(grouping, quality), "number of subtypes": verdict}
    )
    for step, decision in decisions.items():
        log.info("%s: %s", step.capitalize(), decision)

    group_names = layout.cluster_names(grouping.n_groups, selection.params["restrict_to"])
    sizes = fit.in_node.sum(axis=0)
    tree = tree_table(grouping, described.samples[members.rows], group_names, sizes, fit.stability)
    details = {
        "n_clusters": grouping.n_groups,
        "evidence": grouping.evidence,
        "n_distinct": n_distinct,
        "verdict": verdict,
        "decisions": pd.DataFrame({"step": list(decisions), "decision": list(decisions.values())}),
        "tree": tree.join(quality_table(grouping, quality)),
        **tables_over_k(criteria),
        "outliers": unlike,
        "variance_ratio": members.root.variance_ratio,
        "input": {
            name: selection.params[name] for name in ("matrix", "layer", "mask_var", "use_rep", "n_pcs")
        },
        **subtype_fields(fit.model, described.genes),
    }
    details["preparation"]["nuisances"] = terms
    params = members.choices._asdict() | _effective(members)
    params |= {"n_clusters": grouping.n_groups, "evidence": evidence, "max_clusters": max_clusters}
    params |= {"batch": np.array(batches, object), "covariates": np.array(names(covariates), object)}
    params |= {
        "replicates": False if replicates is False else patient,
        "sex_genes": bool(sex_genes),
        "merge": bool(merge),
        "outliers": bool(outliers),
    }
    params |= {"n_resamples": n_resamples, "rng": seed}
    score = dispersion(Points.of(fit.scores[labels >= 0]), labels[labels >= 0]).vrc
    medoids = members.rows[grouping.tree.medoids[grouping.nodes]]
    clustering = Clustering(labels, medoids, score, np.array([score]), details=details)
    # Plots and scores of the result find their matrix through these.
    components = {
        "matrix": f"obsm['X_{key}']",
        "use_rep": f"X_{key}",
        "restrict_to": selection.params["restrict_to"],
    }

    adata = make_room(adata, key, copy=copy)
    store(adata, replace(selection, params=components), clustering, key, params, copy=False)
    _write_samples(adata, key, rows, fit, group_names)
    _write_over_k(adata, key, member_rows, criteria, max(grouping.n_groups, 2))
    if described.genes is not None:
        adata.var[f"{key}_weight"] = fit.model.weights
    return adata if copy else None


def _effective(members: Members) -> dict[str, Any]:
    preparation = members.prepared.preparation
    return {
        "normalize": preparation.scaling.size_factors is not None,
        "floor": preparation.floor.applies,
        "n_genes": len(members.root.space.genes),
    }


def _write_samples(
    adata: AnnData, key: str, rows: NDArray[np.intp], fit: Fit, group_names: list[str]
) -> None:
    n, placed = adata.n_obs, fit.placement
    adata.obs[f"{key}_confidence"] = layout.spread_out(placed.confidence, rows, n, np.nan)
    adata.obs[f"{key}_runner_up"] = layout.named(
        layout.spread_out(placed.runner_up, rows, n, -1), group_names
    )
    adata.obs[f"{key}_outlier"] = layout.spread_out(placed.outlier, rows, n, False)
    adata.obsm[f"{key}_tree"] = layout.spread_out(fit.in_node, rows, n, False)
    adata.obsm[f"X_{key}"] = layout.spread_out(fit.scores, rows, n, np.nan)


def _write_over_k(adata: AnnData, key: str, rows: NDArray[np.intp], criteria: Criteria, shown: int) -> None:
    adata.obsm[f"{key}_labels"] = layout.label_table(adata, criteria.partitions, rows)
    if adata.n_obs <= POOL_ROWS and shown in criteria.resampled:
        adata.obsp[f"{key}_{shown}"] = layout.square_out(criteria.resampled[shown].matrix, rows, adata.n_obs)
