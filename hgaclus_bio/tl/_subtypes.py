import logging
from dataclasses import replace
from types import EllipsisType
from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import NDArray

from .._anndata import MaskVar, RestrictTo, Seed, Selection, generator, layout, result_key, select, store
from .._anndata.formats import subtype_fields
from .._anndata.slots import make_room
from ..core.geometry import Points
from ..core.geometry.scores import dispersion
from ..core.geometry.source import Source, open_source
from ..core.prepare.floor import NO_FLOOR
from ..core.prepare.preparation import Choices
from ..core.prepare.scale import SCALES
from ..core.runtime.blas import one_blas_thread
from ..core.runtime.counts import check_count
from ..core.search.clustering import Clustering
from ..core.subtypes.consensus import cluster_counts
from ..core.subtypes.criteria import Criteria, rate_on_components
from ..core.subtypes.finder import Finder
from ..core.subtypes.fitting import Fit, Members, fit_model, prepare_members
from ..core.subtypes.resampling import POOL_ROWS
from . import _wording as wording
from ._findings import check_evidence, tables_over_k, tree_table

log = logging.getLogger("hgaclus_bio")

LEAST_SAMPLES = 4


@one_blas_thread()
def subtypes(
    adata: AnnData,
    n_clusters: int | None = None,
    *,
    evidence: Literal["graded", "distinct"] = "graded",
    max_clusters: int | None = None,
    scale: Literal["counts", "linear", "log"] | None = None,
    normalize: bool | None = None,
    floor: bool | None = None,
    n_genes: int | None = None,
    weighted: bool = True,
    imputation: Literal["knn", "mean"] = "knn",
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
        Samples in rows, genes in columns: counts, linear intensities or log2 values, dense or sparse. Values may
        be missing.
    n_clusters
        The number of groups. The recommended number gives the recommended grouping, and any other the best of a
        finer cut of the tree and a new first split into that many parts.
    evidence
        The least that the grouping may rest on. "distinct" gives all the separate populations, so perhaps one.
    max_clusters
        The most groups to recommend. There is no limit by default.
    scale
        What the values are. Counts and linear values are logged; "log" takes the values as they are.
    normalize
        Scale each sample to a common total before the logarithm. By default that is done for counts, and for
        linear values whose totals differ more than twofold.
    floor
        Damp differences below the mean expression level, as ``log2(x + mean)`` does. By default that is done
        unless the values are log ratios or it loses most of the signal.
    n_genes
        How many of its most variable genes each split uses; 4,000 by default.
    weighted
        Give the more variable of those genes more weight.
    imputation
        The method of `pp.impute`. A gene that most samples lack is not used.
    geometry
        How samples are compared: by correlation, or by Euclidean distance under 20 genes and with `use_rep`.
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
        As in `tl.hgaclus`. An outlier has the label of its nearest group.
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
    choices = _checked(Choices(scale, normalize, floor, n_genes, weighted, imputation, geometry), selection)
    if selection.points.n < LEAST_SAMPLES:
        raise ValueError(
            f"Subtypes need at least {LEAST_SAMPLES} samples (rows of adata), not {selection.points.n}."
        )
    rows = np.arange(adata.n_obs) if selection.rows is None else selection.rows
    names = np.array(adata.obs_names[rows], object)
    source, allowed, genes = _all_columns(adata, selection)

    members = prepare_members(
        source,
        names,
        allowed,
        choices,
        are_genes=genes is not None,
        outliers=outliers,
        rng=random,
        n_threads=selection.points.n_threads,
    )
    finder = Finder(members.cohort, members.root, evidence, int(random.integers(2**63)), bool(merge))
    if n_clusters is not None:
        grouping = finder.grouping(*cluster_counts(n_clusters, len(members.rows)))
    elif max_clusters is not None and finder.recommended.n_groups > max_clusters:
        grouping = finder.best_among(range(2, max_clusters + 1))
    else:
        grouping = finder.recommended
    fit = fit_model(source, names, members, finder, grouping, n_resamples)
    criteria = rate_on_components(finder, grouping, n_clusters is not None, max_clusters, n_resamples)

    n_distinct = finder.n_distinct_beside(grouping)
    verdict = wording.verdict(
        grouping, n_distinct, asked=n_clusters is not None or grouping is not finder.recommended
    )
    n_drawn, cap = len(members.rows) + len(members.outliers), None if n_clusters else max_clusters
    verdict += wording.limits(grouping, finder.recommended.n_groups, cap, n_drawn, len(rows))
    unlike = names[fit.placement.outlier]
    decisions = wording.decisions(members, choices, list(unlike) if outliers else None)
    decisions["number of subtypes"] = verdict
    for step, decision in decisions.items():
        log.info("%s: %s", step.capitalize(), decision)

    group_names = layout.cluster_names(grouping.n_groups, selection.params["restrict_to"])
    details = {
        "n_clusters": grouping.n_groups,
        "evidence": grouping.evidence,
        "n_distinct": n_distinct,
        "verdict": verdict,
        "decisions": pd.DataFrame({"step": list(decisions), "decision": list(decisions.values())}),
        "tree": tree_table(
            grouping, names[members.rows], group_names, fit.in_node.sum(axis=0), fit.stability
        ),
        **tables_over_k(criteria),
        "outliers": unlike,
        "variance_ratio": members.root.variance_ratio,
        "input": {
            name: selection.params[name] for name in ("matrix", "layer", "mask_var", "use_rep", "n_pcs")
        },
        **subtype_fields(fit.model, genes),
    }
    params = (
        choices._asdict()
        | _effective(members)
        | {
            "n_clusters": grouping.n_groups,
            "evidence": evidence,
            "max_clusters": max_clusters,
            "merge": bool(merge),
            "outliers": bool(outliers),
            "n_resamples": n_resamples,
            "rng": seed,
        }
    )
    labels, scores = fit.placement.labels.astype(np.int32), fit.scores
    score = dispersion(Points.of(scores), labels).vrc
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
    _write_over_k(adata, key, rows[members.rows], criteria, max(grouping.n_groups, 2))
    if genes is not None:
        adata.var[f"{key}_weight"] = fit.model.weights
    return adata if copy else None


def _checked(choices: Choices, selection: Selection) -> Choices:
    for name, allowed in {
        "scale": (None, *SCALES),
        "normalize": (None, True, False),
        "floor": (None, True, False),
        "weighted": (True, False),
        "imputation": ("knn", "mean"),
        "geometry": (None, "correlation", "euclidean"),
    }.items():
        if (value := getattr(choices, name)) not in allowed:
            raise ValueError(f"{name} must be one of {', '.join(map(repr, allowed))}, not {value!r}.")
    if selection.genes is not None:
        return choices
    for name in ("scale", "normalize", "floor", "n_genes"):
        if getattr(choices, name) is not None:
            raise ValueError(f"{name} prepares genes, so it cannot apply to {selection.params['matrix']}.")
    return Choices.as_it_is(selection.points.d, choices.geometry or "euclidean")._replace(
        imputation=choices.imputation
    )


def _all_columns(
    adata: AnnData, selection: Selection
) -> tuple[Source, NDArray[np.bool_], NDArray[Any] | None]:
    """The matrix with every gene, those that `mask_var` allows, and their names. A representation has no names."""
    source = selection.points.source
    if selection.genes is None:
        return source, np.ones(source.shape[1], bool), None
    allowed = np.zeros(adata.n_vars, bool)
    allowed[slice(None) if source.columns is None else source.columns] = True
    rows = selection.rows
    matrix = adata.X if selection.params["layer"] is None else adata.layers[selection.params["layer"]]
    whole = source if allowed.all() else open_source(matrix, rows, None)
    return whole, allowed, np.array(adata.var_names, object)


def _effective(members: Members) -> dict[str, Any]:
    preparation = members.prepared.preparation
    return {
        "scale": preparation.log_scale.scale,
        "normalize": preparation.log_scale.profile is not None,
        "floor": preparation.floor != NO_FLOOR,
        "n_genes": len(members.root.space.genes),
        "geometry": members.cohort.metric,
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
