import logging
from dataclasses import replace
from types import EllipsisType
from typing import Literal

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import NDArray

from .._anndata import MaskVar, RestrictTo, Seed, Selection, generator, result_key, select, store
from ..core.geometry.distances import Floats
from ..core.geometry.source import Source
from ..core.prepare.expression import SCALES
from ..core.runtime.blas import one_blas_thread
from ..core.runtime.counts import check_count
from ..core.runtime.memory import require_memory
from ..core.runtime.naming import some
from ..core.subtypes.resampling import POOL_ROWS, pool_rows
from ..core.subtypes.splits import FEW_GENES
from ..core.subtypes.survey import MOST_CLUSTERS, verdict
from . import _slots as slots
from ._discovery import Discovery, Plan, discover, prepare_cohort
from ._preparation import Choices, blocks
from ._rating import place_all
from ._reference import Placement

log = logging.getLogger("hgaclus_bio")

LEAST_SAMPLES = 4


@one_blas_thread()
def subtypes(
    adata: AnnData,
    n_clusters: int | None = None,
    *,
    max_clusters: int = MOST_CLUSTERS,
    scale: Literal["counts", "linear", "log"] | None = None,
    normalize: bool | None = None,
    floor: bool | None = None,
    n_genes: int | None = None,
    weighted: bool = True,
    imputation: Literal["knn", "mean"] = "knn",
    geometry: Literal["correlation", "euclidean"] | None = None,
    merge: bool = True,
    outliers: bool = True,
    n_resamples: int = 200,
    layer: str | None = None,
    mask_var: MaskVar = ...,
    restrict_to: RestrictTo = None,
    rng: Seed = 0,
    random_state: Seed | EllipsisType = ...,
    n_jobs: int | None = None,
    key_added: str = "subtype",
    copy: bool = False,
) -> AnnData | None:
    """Go from an expression matrix to subtypes: prepare it, search with HGACLUS, choose k and rate each sample.

    ``X`` is left as it is. Each decision is logged and recorded, and each has an option that overrides it. Past
    2,000 samples, the subtypes are found on a random 2,000 and the rest are assigned as by `tl.predict`.

    Parameters
    ----------
    adata
        Samples in rows, genes in columns: counts, linear intensities or log2 values, dense or sparse. Values may
        be missing.
    n_clusters
        The number of subtypes. By default it is chosen by the rule of `tl.choose_k`, and may be 1.
    max_clusters
        The largest k to try; never more than a quarter of the samples.
    scale
        What the values are. Counts and linear values are logged; "log" takes the values as they are.
    normalize
        Scale each sample to a common total before the logarithm. By default that is done for counts, and for
        linear values whose totals differ more than twofold.
    floor
        Damp differences below the mean expression level, as ``log2(x + mean)`` does. By default that is done
        unless the values are log ratios or it loses most of the signal.
    n_genes
        How many of the most variable genes to use; 4,000 by default.
    weighted
        Give the more variable of those genes more weight.
    imputation
        The method of `pp.impute`. A gene that most samples lack is not used.
    geometry
        How samples are compared: by correlation, or under 20 genes by Euclidean distance.
    merge
        If the clusters at a given k are not all separated, search with one and two more, merge the nearest down
        to k, and keep the partition with the best silhouette. The optimum tends to cut a large class and miss a
        small one.
    outliers
        Set aside a sample that is far from all others or takes a cluster for itself.
    n_resamples
        How many resamples for each k.
    layer, mask_var, restrict_to, rng, random_state, n_jobs, key_added, copy
        As in `tl.hgaclus`.

    Returns
    -------
    The copy if ``copy=True``, else None. These slots are written, with `key_added` in place of "subtype":

    ``obs["subtype"]``, ``obs["subtype_medoid"]``
        As in `tl.hgaclus`. An outlier has the label of its nearest subtype.
    ``obs["subtype_confidence"]``
        From 0 to 1: the probability of the sample's subtype, averaged with and without gene weights, times the
        share of resamples without the sample that would place it there. It is 0 for an outlier.
    ``obs["subtype_runner_up"]``, ``obs["subtype_outlier"]``
        The second nearest subtype, and whether the sample is unlike all of them.
    ``var["subtype_weight"]``
        Each gene's weight; 0 if it is not used.
    ``obsm["X_subtype"]``
        The first 50 principal components of the geometry, on which plots and scores of the result work.
    ``obsm["subtype_labels"]``
        The cluster numbers, a column for each k tried; -1 for a sample that took no part.
    ``obsp["subtype_<k>"]``
        The consensus matrix of the chosen k, or of k = 2 if that is 1; up to 2,000 samples.
    ``uns["subtype"]``
        `n_clusters`, `verdict`, `table`, `clusters` and `outliers` as in `tl.choose_k`; `decisions` (a `step` and
        its `decision` in words); `params`, `medoids`, `score`, `history` and `format_version` as in
        `tl.hgaclus`; and `input`, `preparation` and `model`, for `tl.predict`.

    Examples
    --------
    >>> import hgaclus_bio as hb
    >>> adata = hb.datasets.model1()
    >>> hb.tl.subtypes(adata)
    >>> adata.uns["subtype"]["n_clusters"]
    3
    """
    key = result_key(key_added, "subtype", restrict_to)
    random, seed = generator(rng, random_state)
    choices = _checked(Choices(scale, normalize, floor, n_genes, weighted, imputation, geometry))
    plan = Plan(
        None if n_clusters is None else check_count("n_clusters", n_clusters),
        check_count("max_clusters", max_clusters),
        bool(merge),
        bool(outliers),
        check_count("n_resamples", n_resamples),
    )
    expected = geometry or (
        "euclidean" if isinstance(adata, AnnData) and adata.n_vars < FEW_GENES else "correlation"
    )
    selection = select(
        adata, metric=expected, layer=layer, mask_var=mask_var, restrict_to=restrict_to, n_jobs=n_jobs
    )
    points, n = selection.points, adata.n_obs
    if points.n < LEAST_SAMPLES:
        raise ValueError(f"Subtypes need at least {LEAST_SAMPLES} samples (rows of adata), not {points.n}.")
    assert selection.genes is not None
    rows = np.arange(n) if selection.rows is None else selection.rows
    names, held = adata.obs_names[rows], pool_rows(points.n, random)

    # When k is to be chosen, an isolated pair would spoil every k, being too small to count as a subtype.
    company = (1 if n_clusters else 2) if outliers else None
    values = _in_memory(points.source.subset(held))
    cohort = prepare_cohort(values, names[held], selection.genes, choices, company, points.n_threads)
    del values
    found = discover(cohort, plan, random)
    members = held[cohort.rows[found.cohort.pool.rows]]
    k, preparation = len(found.clustering.medoids), cohort.preparation

    reference, placed, embedding = place_all(found, points.source, names, members, held)
    decisions = cohort.decisions | _later_decisions(
        found, names[placed.outlier], len(held), points.n, outliers
    )
    for step, decision in decisions.items():
        log.info("%s: %s", step.capitalize(), decision)

    effective = {
        "scale": preparation.scale,
        "normalize": preparation.profile is not None,
        "floor": bool(preparation.floor > -np.inf),
        "n_genes": len(preparation.used),
        "geometry": preparation.geometry,
    }
    params = choices._asdict() | plan._asdict() | effective | {"n_clusters": k, "rng": seed}
    details = {
        "n_clusters": k,
        "verdict": decisions["number of subtypes"],
        "decisions": pd.DataFrame({"step": list(decisions), "decision": list(decisions.values())}),
        "table": pd.DataFrame(found.survey.table),
        "clusters": slots.cluster_table(found.partitions, found.survey.resampled),
        "outliers": np.array(names[placed.outlier], object),
        "input": {name: selection.params[name] for name in ("matrix", "layer", "mask_var")},
        "preparation": {name: value for name, value in vars(preparation).items() if value is not None},
        "model": reference.model,
    }
    labels, medoids = placed.labels.astype(np.int32), members[found.clustering.medoids]
    clustering = replace(found.clustering, labels=labels, medoids=medoids, centres=None, details=details)
    view = {
        "matrix": f"obsm['X_{key}']",
        "use_rep": f"X_{key}",
        "restrict_to": selection.params["restrict_to"],
    }

    adata = slots.target(adata, copy)
    for earlier in slots.earlier_counts(adata, key):
        adata.obsp.pop(f"{key}_{earlier}", None)
    store(adata, replace(selection, params=view), clustering, key, params, copy=False)
    _write_ratings(adata, key, selection, rows, placed, preparation.weights)
    adata.obsm[f"X_{key}"] = slots.spread_out(embedding, rows, n, np.nan)
    adata.obsm[f"{key}_labels"] = slots.label_table(adata, found.partitions, rows[members])
    if n <= POOL_ROWS and (shown := max(k, 2)) in found.partitions:
        adata.obsp[f"{key}_{shown}"] = slots.square_out(
            found.survey.resampled[shown].matrix, rows[members], n
        )
    return adata if copy else None


def _checked(choices: Choices) -> Choices:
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
    if choices.n_genes is not None:
        check_count("n_genes", choices.n_genes)
    return choices


def _in_memory(source: Source) -> Floats:
    n, d = source.shape
    require_memory(12 * n * d, f"Preparing {n:,} x {d:,} values", "Select genes with mask_var.")
    values = np.empty((n, d), np.float32)
    for span, block in blocks(source):
        values[span] = block
    return values


def _later_decisions(
    found: Discovery, flagged: pd.Index, held: int, n: int, outliers: bool
) -> dict[str, str]:
    decisions = {"outliers": "None." if outliers else "Not looked for."}
    if len(flagged):
        decisions["outliers"] = f"Unlike every subtype, and kept from shaping any: {some(flagged)}."
    decisions["partition"] = (
        "Clusters were merged from a finer HGACLUS optimum, which gave a better silhouette."
        if found.clustering.details.get("merged")
        else "The clusters are the HGACLUS optimum."
    )
    if held < n:
        decisions["samples"] = (
            f"Subtypes were found on a random {held:,} of {n:,} samples, and the rest assigned."
        )
    return decisions | {"number of subtypes": verdict(found.survey.table, len(found.clustering.medoids))}


def _write_ratings(
    adata: AnnData, key: str, selection: Selection, rows: NDArray[np.intp], placed: Placement, weights: Floats
) -> None:
    n, columns = adata.n_obs, selection.points.source.columns
    names = slots.cluster_names(placed.labels.max() + 1, selection.params["restrict_to"])
    adata.obs[f"{key}_confidence"] = slots.spread_out(placed.confidence, rows, n, np.nan)
    adata.obs[f"{key}_runner_up"] = slots.named(slots.spread_out(placed.runner_up, rows, n, -1), names)
    adata.obs[f"{key}_outlier"] = slots.spread_out(placed.outlier, rows, n, False)
    adata.var[f"{key}_weight"] = (
        weights if columns is None else slots.spread_out(weights, columns, adata.n_vars, 0)
    )
