"""Place new samples by the model that a result stored, which takes the reference's scale and most of its genes."""

import warnings
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..._anndata import layout, stored
from ..._anndata.formats import genes_of, layer_results, model_of
from ..._anndata.layers import Data, sheet_of, views
from ..._anndata.selection import current_names
from ..._anndata.slots import is_result
from ...core.geometry.source import side_by_side_blocks
from ...core.prepare.genes import FEW_GENES
from ...core.subtypes.assignment import NearestCentre, Placement
from ...core.subtypes.model import SubtypeModel
from ...core.transfer.transfer import MIN_COHORT
from .calls import annotated_calls, calls_of, nested_calls
from .new_layer import NewLayer, NotApplicableError
from .pairing import Pairs

SUSPECT_OUTLIER_SHARE = 0.5
"""A cohort with a larger share of outliers may be from another platform."""


class StoredPrediction(NamedTuple):
    calls: pd.DataFrame
    n_genes: int = 0
    missing_genes: NDArray[Any] = np.empty(0, object)
    """The genes that the model uses and the new samples lack."""
    is_shifted: bool = False
    """Whether the samples are all off in one direction, as those of another platform or batch are."""
    may_need_aligning: bool = False
    """Whether the cohort is suspect enough to learn the classes anew, which shows if it can be aligned."""


def by_stored_model(
    data: Data,
    pairs: Pairs,
    reference: Data,
    key: str,
    layer: str | None,
    use_rep: str | None,
    names: Any = None,
) -> StoredPrediction:
    """Apply the model under `key`. `names` replace those that its clusters have in the reference."""
    result = stored(reference, key)
    if "model" not in result:
        raise NotApplicableError(
            f"uns[{key!r}] has no cluster centres to compare with. A result on a distance matrix has none, and "
            "neither have those of tl.consensus and tl.choose_k."
        )
    model = model_of(result)
    names = _cluster_names(reference, key, model.n_groups) if names is None else list(names)
    predicted = _apply(model, _new_layers(data, pairs, reference, result, model, layer, use_rep), names)
    restriction = result["params"].get("restrict_to")
    parent = _predict_parent(data, pairs, reference, key, layer, use_rep) if restriction else None
    if parent is None:
        return predicted

    # Samples outside the restriction look shifted to its model, so only those inside, or the parent's model, can tell.
    categories = list(restriction["categories"])
    outliers_inside = predicted.calls["outlier"][parent.calls["label"].isin(categories)]
    is_suspect_inside = predicted.may_need_aligning and outliers_inside.mean() > SUSPECT_OUTLIER_SHARE
    return predicted._replace(
        calls=nested_calls(parent.calls, categories, predicted.calls),
        is_shifted=parent.is_shifted,
        may_need_aligning=parent.may_need_aligning or is_suspect_inside,
    )


def _cluster_names(reference: Data, key: str, k: int) -> list[str]:
    """What the reference calls the model's clusters now. The user may have renamed them, but not merged them."""
    restriction = stored(reference, key)["params"].get("restrict_to")
    original = layout.cluster_names(k, restriction)
    if key not in reference.obs:
        return original
    current = current_names(reference, key)
    if current is not None and len(current) == k:
        return list(current)
    in_column = set(map(str, reference.obs[key].dropna().unique()))
    if not restriction and not in_column <= set(original):
        raise NotApplicableError(
            f"obs[{key!r}] was edited, and no longer holds the clusters of the stored model."
        )
    return original


def _new_layers(
    data: Data,
    pairs: Pairs,
    reference: Data,
    result: dict[str, Any],
    model: SubtypeModel | NearestCentre,
    layer: Any,
    use_rep: Any,
) -> list[NewLayer]:
    """One for each layer of the model."""
    annotations = {view.name: view.adata.var for view in views(reference)}
    layers = []
    for number, (name, layer_result) in enumerate(layer_results(result).items()):
        weights = model.weights_in(number) if isinstance(model, SubtypeModel) else model.weights
        if name not in pairs:
            layers.append(NewLayer.absent(data.n_obs, len(weights)))
            continue
        view, var = pairs[name], annotations.get(name, pd.DataFrame())
        layers.append(NewLayer.of(data, view, layer_result, var, weights, view.own(layer), view.own(use_rep)))
    return layers


def _apply(model: SubtypeModel | NearestCentre, layers: list[NewLayer], names: list[str]) -> StoredPrediction:
    placements = []
    for rows, blocks in side_by_side_blocks([layer.source for layer in layers]):
        measured = [layer.measured(values, rows) for layer, values in zip(layers, blocks, strict=True)]
        if isinstance(model, SubtypeModel):
            placements.append(model.predict(model.prepare(measured)))
        else:
            placements.append(model.predict(measured[0].stored))
    placed = Placement.joined(placements)

    n_genes = sum(layer.n_genes for layer in layers)
    is_shifted = isinstance(model, SubtypeModel) and any(
        layer.is_shifted(model_layer)
        for layer, model_layer, columns in zip(layers, model.layers, model.columns, strict=True)
        if model.weights[columns].any()
    )
    could_be_aligned = (
        any(layer.are_genes for layer in layers)
        and n_genes >= FEW_GENES
        and len(placed.labels) >= MIN_COHORT
        and len(names) > 1
    )
    is_suspect = (
        is_shifted
        or placed.outlier.mean() > SUSPECT_OUTLIER_SHARE
        or any(layer.is_centred() for layer in layers)
    )
    return StoredPrediction(
        calls=calls_of(placed, names),
        n_genes=n_genes,
        missing_genes=np.concatenate([layer.missing_genes for layer in layers]),
        is_shifted=is_shifted,
        may_need_aligning=bool(could_be_aligned and is_suspect),
    )


def _predict_parent(
    data: Data, pairs: Pairs, reference: Data, key: str, layer: str | None, use_rep: str | None
) -> StoredPrediction | None:
    """The new samples' classes in the column that the result under `key` was restricted by.

    They come from that column's own model, or else from the new samples' annotations. None if there is neither.
    """
    restriction = stored(reference, key)["params"]["restrict_to"]
    column, categories = restriction["key"], list(restriction["categories"])
    parent = reference.uns.get(column)
    if column != key and is_result(parent) and "model" in parent:
        if not np.isclose(restriction.get("parent_score", parent["score"]), parent["score"], equal_nan=True):
            raise ValueError(
                f"uns[{key!r}] divides an earlier result under {column!r}, which was replaced. Run it again."
            )
        parent_layers = layer_results(stored(reference, column)).values()
        if all(genes_of(layer_result) is not None for layer_result in parent_layers):
            use_rep = None
        else:
            layer = None
        predicted = by_stored_model(
            data, pairs, reference, column, layer, use_rep, restriction.get("parent_names")
        )
        has_the_categories = predicted.calls["label"].cat.categories.isin(categories).any()
        if has_the_categories or parent["params"].get("restrict_to"):
            return predicted
    if column in sheet_of(data):
        return StoredPrediction(annotated_calls(sheet_of(data)[column]))
    warnings.warn(
        f"The reference covers only samples whose {column!r} is in {categories}. adata has no "
        "such column, so all its samples are taken to be among those.",
        stacklevel=5,
    )
    return None
