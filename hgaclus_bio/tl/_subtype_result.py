"""Turn what the core found into the slots of a `tl.subtypes` result."""

import logging
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import NDArray

from .._anndata import layout
from .._anndata.formats import layer_fields, subtype_fields
from .._anndata.layers import Data
from .._anndata.results import clustering_fields
from .._anndata.slots import make_room
from ..core.geometry import Points
from ..core.geometry.scores import Labels, dispersion
from ..core.runtime.arrays import Floats
from ..core.search.clustering import Clustering
from ..core.subtypes.criteria import Criteria
from ..core.subtypes.finder import Finder
from ..core.subtypes.fitting import Fit
from ..core.subtypes.grouping import Grouping
from ..core.subtypes.layers import Joined
from ..core.subtypes.members import Members
from ..core.subtypes.resampling import POOL_ROWS, rand_index
from . import _wording as wording
from ._caveats import confounding, unremoved_batch
from ._decisions import preparation_decisions, quality_decision, sample_decisions
from ._findings import quality_table, tables_over_k, tree_table
from ._input import Described, Samples, quality_of
from ._layer_findings import layer_coverage, layer_sentence, layer_tables

log = logging.getLogger("hgaclus_bio")


class Repeat(NamedTuple):
    """The groups that another seed gives to the `rows` of the input that shaped its tree."""

    rows: NDArray[np.intp]
    labels: Labels


class Analysis(NamedTuple):
    """The stages of one call, in order."""

    samples: Samples
    layers: list[Described]
    members: Joined
    finder: Finder
    grouping: Grouping
    fit: Fit
    criteria: Criteria
    repeats: list[Repeat]

    @property
    def member_rows(self) -> NDArray[np.intp]:
        """The places in the object of the samples that shaped the tree."""
        return self.samples.rows[self.members.rows]

    @property
    def layer_names(self) -> list[str]:
        """Empty unless the cohort is a MuData object."""
        return [layer.view.name for layer in self.layers if layer.view.name is not None]


def write_result(adata: Data, key: str, analysis: Analysis, options: dict[str, Any], copy: bool) -> Data:
    """Write every slot, once nothing can fail any more. `options` are the call's, as the user gave them."""
    samples, layers, members, _, grouping, fit, criteria, _ = analysis
    group_names = layout.cluster_names(grouping.n_groups, samples.restriction)
    details = _findings(analysis, group_names, options) | subtype_fields(fit.model, _layer_entries(analysis))
    # Plots and scores of the result find their matrix through the last three.
    params = details.pop("params", {}) | options | {"n_clusters": grouping.n_groups}
    params |= {"matrix": f"obsm['X_{key}']", "use_rep": f"X_{key}", "restrict_to": samples.restriction}

    labels = fit.placement.labels.astype(np.int32)
    score = (
        dispersion(Points.of(fit.scores[labels >= 0]), labels[labels >= 0]).vrc if grouping.splits else np.nan
    )
    medoids = members.rows[grouping.tree.medoids[grouping.nodes]]
    clustering = Clustering(labels, medoids, score, np.array([score]), details=details)
    columns, result = clustering_fields(samples.sheet, samples.rows, clustering, params)

    adata = make_room(adata, key, copy=copy)
    adata.obs[key], adata.obs[f"{key}_medoid"] = columns
    adata.uns[key] = result
    _write_samples(adata, key, samples.rows, fit, group_names)
    _write_over_k(adata, key, analysis.member_rows, criteria)
    if all(layer.genes is not None for layer in layers) and len(fit.model.weights) == len(adata.var):
        adata.var[f"{key}_weight"] = fit.model.weights
    return adata


def _layer_entries(analysis: Analysis) -> dict[str | None, Mapping[str, Any]]:
    entries: dict[str | None, Mapping[str, Any]] = {}
    for described, members, layer in zip(
        analysis.layers, analysis.members.layers, analysis.fit.model.layers, strict=True
    ):
        params = members.choices._asdict() | _settled_options(members)
        fields = layer_fields(layer, described.genes, described.nuisances)
        entries[described.view.name] = fields | {"input": described.read, "params": params}
    return entries


def _findings(analysis: Analysis, group_names: list[str], options: dict[str, Any]) -> dict[str, Any]:
    samples, layers, members, finder, grouping, fit, criteria, repeats = analysis
    names, verdict = samples.names, _verdict(analysis, options)
    qualities = []
    for described, own in zip(layers, members.layers, strict=True):
        has_layer, quality = np.searchsorted(members.rows, own.rows), quality_of(samples, described, own)
        qualities.append(layout.spread_out(quality, has_layer, len(members.rows), np.nan))
    layered = layer_tables(members, grouping, names, analysis.layer_names)
    verdict += layer_sentence(layered, grouping)
    decisions = _decisions(analysis, qualities, options, verdict)
    for row in decisions.itertuples():
        log.info("%s%s: %s", row.step.capitalize(), f" ({row.layer})" if row.layer else "", row.decision)
    tree = tree_table(grouping, names[members.rows], group_names, fit.in_node.sum(axis=0), fit.stability)
    return {
        "n_clusters": grouping.n_groups,
        "evidence": grouping.evidence,
        "n_distinct": finder.n_distinct_beside(grouping),
        "verdict": verdict,
        "decisions": decisions if analysis.layer_names else decisions.drop(columns="layer"),
        "tree": tree.join(quality_table(grouping, qualities)),
        **tables_over_k(criteria),
        **layered,
        **({"repeats": _repeat_table(fit.placement.labels, repeats)} if repeats else {}),
        "outliers": names[fit.placement.outlier],
        "variance_ratio": members.root.variance_ratio,
    }


def _repeat_table(labels: NDArray[np.integer], repeats: list[Repeat]) -> pd.DataFrame:
    """`labels` are the result's, for every row of the input."""
    rows = []
    for other in repeats:
        ours = labels[other.rows]
        rows.append((int(other.labels.max()) + 1, rand_index(ours[ours >= 0], other.labels[ours >= 0])))
    return pd.DataFrame(rows, columns=["n_groups", "ari"])


def _decisions(
    analysis: Analysis, qualities: list[Floats], options: dict[str, Any], verdict: str
) -> pd.DataFrame:
    samples, layers, members, _, grouping, fit, *_ = analysis
    rows = []
    for described, own in zip(layers, members.layers, strict=True):
        steps = preparation_decisions(described, own, samples.patient_column)
        if described.view.name is not None:
            steps["patients"] = layer_coverage(described.view, samples, own)
        rows += [(described.view.name or "", *step) for step in steps.items()]
    rows += [
        ("", *step) for step in sample_decisions(samples.names, fit.placement, options["outliers"]).items()
    ]
    for described, quality in zip(layers, qualities, strict=True):
        rows.append((described.view.name or "", "depth and quality", quality_decision(grouping, quality)))
    return pd.DataFrame([*rows, ("", "number of subtypes", verdict)], columns=["layer", "step", "decision"])


def _verdict(analysis: Analysis, options: dict[str, Any]) -> str:
    samples, _, members, finder, grouping, *_ = analysis
    n_distinct, batches = finder.n_distinct_beside(grouping), list(options["batch"])
    is_given = options["n_clusters"] is not None
    limit = None if is_given else options["max_clusters"]
    return (
        unremoved_batch(samples.sheet, analysis.member_rows, grouping.labels, batches)
        + wording.verdict(grouping, n_distinct, asked=is_given or grouping is not finder.recommended)
        + confounding(samples.sheet, analysis.member_rows, grouping.labels, batches, n_distinct > 1)
        + wording.adjustments(list(options["covariates"]), samples.patient_column, members.cohort.patients)
        + wording.limits(grouping, finder.recommended.n_groups, limit, members.n_drawn, len(samples.rows))
    )


def _settled_options(members: Members) -> dict[str, Any]:
    """What the data decided, of the options that were left open."""
    preparation = members.prepared.preparation
    return {
        "normalize": preparation.scaling.size_factors is not None,
        "floor": preparation.floor.applies,
        "n_genes": len(members.space.genes),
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


def _write_over_k(adata: AnnData, key: str, rows: NDArray[np.intp], criteria: Criteria) -> None:
    adata.obsm[f"{key}_labels"] = layout.label_table(adata, criteria.partitions, rows)
    for k, resampled in criteria.resampled.items():
        if adata.n_obs <= POOL_ROWS and resampled.matrix is not None:
            adata.obsp[f"{key}_{k}"] = layout.square_out(resampled.matrix, rows, adata.n_obs)
