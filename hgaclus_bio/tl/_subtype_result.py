"""Turn what the core found into the slots of a `tl.subtypes` result."""

import logging
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import NDArray

from .._anndata import Selection, layout, store
from .._anndata.formats import subtype_fields
from .._anndata.slots import make_room
from ..core.geometry import Points
from ..core.geometry.scores import dispersion
from ..core.search.clustering import Clustering
from ..core.subtypes.criteria import Criteria
from ..core.subtypes.finder import Finder
from ..core.subtypes.fitting import Fit
from ..core.subtypes.grouping import Grouping
from ..core.subtypes.members import Members
from ..core.subtypes.resampling import POOL_ROWS
from . import _wording as wording
from ._caveats import confounding, unremoved_batch
from ._decisions import preparation_decisions, quality_decision, sample_decisions
from ._findings import quality_table, tables_over_k, tree_table
from ._input import Described, quality_of

log = logging.getLogger("hgaclus_bio")


class Analysis(NamedTuple):
    """The stages of one call, in order."""

    described: Described
    members: Members
    finder: Finder
    grouping: Grouping
    fit: Fit
    criteria: Criteria

    @property
    def member_rows(self) -> NDArray[np.intp]:
        """The places in the object of the samples that shaped the tree."""
        return self.described.rows[self.members.rows]


def write_result(
    adata: AnnData, key: str, selection: Selection, analysis: Analysis, options: dict[str, Any], copy: bool
) -> AnnData:
    """Write every slot, once nothing can fail any more. `options` are the call's, as the user gave them."""
    described, members, _, grouping, fit, criteria = analysis
    restriction = selection.params["restrict_to"]
    group_names = layout.cluster_names(grouping.n_groups, restriction)
    details = _findings(adata, analysis, group_names, options) | subtype_fields(
        fit.model, described.genes, described.nuisances
    )
    details["input"] = {
        name: selection.params[name] for name in ("matrix", "layer", "mask_var", "use_rep", "n_pcs")
    }
    params = members.choices._asdict() | _effective(members) | options | {"n_clusters": grouping.n_groups}

    labels = fit.placement.labels.astype(np.int32)
    score = (
        dispersion(Points.of(fit.scores[labels >= 0]), labels[labels >= 0]).vrc if grouping.splits else np.nan
    )
    medoids = members.rows[grouping.tree.medoids[grouping.nodes]]
    clustering = Clustering(labels, medoids, score, np.array([score]), details=details)
    # Plots and scores of the result find their matrix through these.
    components = {"matrix": f"obsm['X_{key}']", "use_rep": f"X_{key}", "restrict_to": restriction}

    adata = make_room(adata, key, copy=copy)
    store(adata, replace(selection, params=components), clustering, key, params, copy=False)
    _write_samples(adata, key, described.rows, fit, group_names)
    _write_over_k(adata, key, analysis.member_rows, criteria, max(grouping.n_groups, 2))
    if described.genes is not None:
        adata.var[f"{key}_weight"] = fit.model.weights
    return adata


def _findings(
    adata: AnnData, analysis: Analysis, group_names: list[str], options: dict[str, Any]
) -> dict[str, Any]:
    described, members, finder, grouping, fit, criteria = analysis
    verdict, quality = _verdict(adata, analysis, options), quality_of(adata, described, members)
    decisions = (
        preparation_decisions(described, members)
        | sample_decisions(described, fit.placement, options["outliers"])
        | {"depth and quality": quality_decision(grouping, quality), "number of subtypes": verdict}
    )
    for step, decision in decisions.items():
        log.info("%s: %s", step.capitalize(), decision)
    tree = tree_table(
        grouping, described.samples[members.rows], group_names, fit.in_node.sum(axis=0), fit.stability
    )
    return {
        "n_clusters": grouping.n_groups,
        "evidence": grouping.evidence,
        "n_distinct": finder.n_distinct_beside(grouping),
        "verdict": verdict,
        "decisions": pd.DataFrame({"step": list(decisions), "decision": list(decisions.values())}),
        "tree": tree.join(quality_table(grouping, quality)),
        **tables_over_k(criteria),
        "outliers": described.samples[fit.placement.outlier],
        "variance_ratio": members.root.variance_ratio,
    }


def _verdict(adata: AnnData, analysis: Analysis, options: dict[str, Any]) -> str:
    described, members, finder, grouping, *_ = analysis
    n_distinct, batches, is_given = (
        finder.n_distinct_beside(grouping),
        list(options["batch"]),
        options["n_clusters"] is not None,
    )
    n_drawn, limit = len(members.rows) + len(members.set_aside), None if is_given else options["max_clusters"]
    return (
        unremoved_batch(adata, analysis.member_rows, grouping.labels, batches)
        + wording.verdict(grouping, n_distinct, asked=is_given or grouping is not finder.recommended)
        + confounding(adata, analysis.member_rows, grouping.labels, batches, n_distinct > 1)
        + wording.adjustments(list(options["covariates"]), described.patient_column, members.cohort.patients)
        + wording.limits(grouping, finder.recommended.n_groups, limit, n_drawn, len(described.rows))
    )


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
