"""Place new samples by the model that a result stored, which takes the reference's scale and most of its genes."""

import warnings
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import NDArray

from .._anndata import layout, select, stored, whole_matrix
from .._anndata.formats import genes_of, model_of
from .._anndata.genes import take_columns
from .._anndata.selection import current_names, text_categories
from .._anndata.slots import RATINGS, is_result
from .._gene_ids import match_genes
from ..core.geometry.source import Source
from ..core.prepare.genes import FEW_GENES
from ..core.prepare.preparation import probe_of, probe_rows
from ..core.prepare.scale import Scaling
from ..core.runtime.naming import some
from ..core.subtypes.assignment import LEAST_GENE_SHARE, Placement
from ..core.subtypes.members import load
from ..core.subtypes.model import SubtypeModel
from ..core.transfer.cohorts import combined
from ..core.transfer.transfer import LEAST_COHORT, is_centred
from ._nuisances import design_of


class NotApplicableError(ValueError):
    """The stored model cannot take these samples."""


class Rated(NamedTuple):
    ratings: pd.DataFrame
    """A column for each of `RATINGS`."""
    n_genes: int
    missing: NDArray[Any]
    """The genes that the model uses and the new samples lack."""
    is_shifted: bool
    """Whether the samples are all off in one direction, as those of another platform or batch are."""
    may_need_aligning: bool


def ratings_of(placed: Placement, names: list[str]) -> pd.DataFrame:
    columns = (
        layout.named(placed.labels, names),
        placed.confidence,
        layout.named(placed.runner_up, names),
        placed.outlier,
    )
    return pd.DataFrame(dict(zip(RATINGS, columns, strict=True)))


def by_stored_model(
    adata: AnnData, reference: AnnData, key: str, layer: str | None, use_rep: str | None, names: Any = None
) -> Rated:
    """`names` replace those that the clusters have in the reference."""
    result = stored(reference, key)
    if "model" not in result:
        raise NotApplicableError(
            f"uns[{key!r}] has no cluster centres to compare with. A result on a distance matrix has none, and "
            "neither have those of tl.consensus and tl.choose_k."
        )
    rated = _rate(
        adata, reference, key, layer, use_rep, _names(reference, key) if names is None else list(names)
    )
    if not (restriction := result["params"].get("restrict_to")):
        return rated
    if (parent := _parent_ratings(adata, reference, key, layer, use_rep)) is None:
        return rated
    # Samples outside the restriction look shifted to its model, so only the parent's can tell.
    ratings = _within(parent.ratings, list(restriction["categories"]), rated.ratings)
    all_unlike = ratings["_outlier"].mean() > 0.5 and rated.may_need_aligning
    return Rated(
        ratings, rated.n_genes, rated.missing, parent.is_shifted, parent.may_need_aligning or all_unlike
    )


def _names(reference: AnnData, key: str) -> list[str]:
    result = stored(reference, key)
    own = layout.cluster_names(len(result["model"]["centers"]), result["params"].get("restrict_to"))
    renamed = current_names(reference, key) if key in reference.obs else None
    return own if renamed is None or len(renamed) != len(own) else list(renamed)


def _parent_ratings(
    adata: AnnData, reference: AnnData, key: str, layer: str | None, use_rep: str | None
) -> Rated | None:
    """The new samples in the column that the result under `key` was restricted by, if that can be known."""
    restriction = stored(reference, key)["params"]["restrict_to"]
    column, parent = restriction["key"], reference.uns.get(restriction["key"])
    if column != key and is_result(parent) and "model" in parent:
        if not np.isclose(restriction.get("parent_score", parent["score"]), parent["score"], equal_nan=True):
            raise ValueError(
                f"uns[{key!r}] divides an earlier result under {column!r}, which was replaced. Run it again."
            )
        layer, use_rep = (None, use_rep) if genes_of(stored(reference, column)) is None else (layer, None)
        rated = by_stored_model(adata, reference, column, layer, use_rep, restriction.get("parent_names"))
        if set(restriction["categories"]) & set(rated.ratings[""].cat.categories) or parent["params"].get(
            "restrict_to"
        ):
            return rated
    if column in adata.obs:
        known = text_categories(adata.obs[column]), 1.0, pd.Categorical([None] * adata.n_obs), False
        return Rated(
            pd.DataFrame(dict(zip(RATINGS, known, strict=True))), 0, np.empty(0, object), False, False
        )
    warnings.warn(
        f"The reference covers only samples whose {column!r} is in {list(restriction['categories'])}. adata has no "
        "such column, so all its samples are taken to be among those.",
        stacklevel=5,
    )
    return None


def _within(parent: pd.DataFrame, categories: list[str], ratings: pd.DataFrame) -> pd.DataFrame:
    """`ratings` for the samples that the parent puts in `categories`, and the parent's own for the others."""
    inside = parent[""].isin(categories).to_numpy()
    rows, joined = np.flatnonzero(inside), parent.copy()
    for suffix in ("", "_runner_up"):
        joined[suffix] = layout.nested(parent[suffix].array, rows, ratings[suffix].array[rows])
    joined.loc[inside, "_confidence"] *= ratings["_confidence"].fillna(1)
    joined["_outlier"] |= inside & ratings["_outlier"]
    return joined


def _rate(
    adata: AnnData, reference: AnnData, key: str, layer: str | None, use_rep: str | None, names: list[str]
) -> Rated:
    result = stored(reference, key)
    model, genes, read = model_of(result), genes_of(result), result.get("input", result["params"])
    n_genes, missing = int(np.count_nonzero(model.weights)), np.empty(0, object)
    if genes is None:
        source = _in_representation(adata, use_rep, layer, read, len(model.weights))
        ours = theirs = np.arange(source.shape[1])
    else:
        if use_rep is not None:
            raise ValueError(f"use_rep={use_rep!r} cannot apply: the reference was clustered on its genes.")
        source = new_matrix(adata, layer, read.get("layer"))
        ours, theirs = match_genes(_annotated(genes, reference.var), adata.var)
        missing = genes[(ours < 0) & (model.weights > 0)]
        n_genes -= len(missing)
        if model.weights[ours >= 0].sum() < LEAST_GENE_SHARE * model.weights.sum():
            raise NotApplicableError(f"{missing_genes(missing, n_genes)} That is too many.")

    is_shifted, probe = False, probe_of(source)
    if isinstance(model, SubtypeModel):
        design = design_of(adata, result["preparation"].get("nuisances"), warn=True)
        factor, scale = 1.0 if genes is None else _checked_base(probe, model), model.preparation.scaling.scale

        def arguments(values: np.ndarray, rows: Any) -> tuple[Any, ...]:
            return (
                factor * take_columns(combined(values, theirs, scale), ours),
                design and design.take(rows),
                ours < 0,
            )

        placed = Placement.joined(
            model.predict(*arguments(values, span)) for span, values in source.dense_blocks()
        )
        if genes is not None and (placed.labels >= 0).sum() >= LEAST_COHORT:
            rows = probe_rows(np.flatnonzero(placed.labels >= 0))
            prepared = model.preparation.transform(*arguments(load(source.subset(rows)), rows))
            is_shifted = model.envelope.is_shifted(prepared)
    else:
        blocks = (take_columns(combined(values, theirs, "log"), ours) for _, values in source.dense_blocks())
        placed = Placement.joined(map(model.predict, blocks))
    is_cohort = (
        genes is not None and n_genes >= FEW_GENES and adata.n_obs >= LEAST_COHORT and model.n_groups > 1
    )
    may_need_aligning = is_cohort and (is_shifted or placed.outlier.mean() > 0.5 or is_centred(probe))
    return Rated(ratings_of(placed, names), n_genes, missing, is_shifted, bool(may_need_aligning))


def missing_genes(missing: NDArray[Any], n_present: int) -> str:
    return f"{len(missing):,} of the reference's {len(missing) + n_present:,} genes are missing: {some(missing)}."


def new_matrix(adata: AnnData, layer: str | None, reference_layer: str | None) -> Source:
    """The layer that was named; or else the reference's, if `adata` has it; or else ``X``."""
    if layer is None and reference_layer is not None and reference_layer in adata.layers:
        layer = reference_layer
    return whole_matrix(adata, layer)


def _annotated(genes: NDArray[Any], var: pd.DataFrame) -> pd.DataFrame:
    """A model's genes, with the annotations that the reference has for them."""
    return var if np.array_equal(genes, var.index) else var[~var.index.duplicated()].reindex(genes)


def _in_representation(
    adata: AnnData, use_rep: str | None, layer: str | None, params: dict[str, Any], n_columns: int
) -> Source:
    if use_rep is None:
        raise NotApplicableError(
            f"The reference was clustered on {params['matrix']}, not on genes. Project the new samples into those "
            "coordinates, for example with scanpy.tl.ingest, and name them with use_rep."
        )
    source = select(adata, use_rep=use_rep, n_pcs=params.get("n_pcs"), layer=layer).points.source
    if source.shape[1] != n_columns:
        raise ValueError(f"use_rep={use_rep!r} has {source.shape[1]} columns, and the reference {n_columns}.")
    return source


def _checked_base(probe: np.ndarray, model: SubtypeModel) -> float:
    """Refuse values on another scale, and return the factor that converts logarithms in another base."""
    if not (scaling := model.preparation.scaling).suits(probe):
        raise NotApplicableError(other_scale(scaling, probe))
    return scaling.base_factor(probe)


def other_scale(scaling: Scaling, values: np.ndarray) -> str:
    return (
        f"The reference had {scaling.scale} values, up to about {scaling.peak:,.4g}, and these go up to "
        f"{np.nanmax(values):,.4g}, so they are not on the same scale."
    )
