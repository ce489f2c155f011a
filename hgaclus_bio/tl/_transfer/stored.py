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
from ...core.transfer.transfer import LEAST_COHORT
from .new_layer import NewLayer, NotApplicableError
from .pairing import Pairs
from .ratings import given_ratings, ratings_of, within


class Rated(NamedTuple):
    ratings: pd.DataFrame
    n_genes: int = 0
    missing: NDArray[Any] = np.empty(0, object)
    """The genes that the model uses and the new samples lack."""
    is_shifted: bool = False
    """Whether the samples are all off in one direction, as those of another platform or batch are."""
    may_need_aligning: bool = False
    """Whether it is worth learning the classes anew to find out."""


def by_stored_model(
    data: Data,
    pairs: Pairs,
    reference: Data,
    key: str,
    layer: str | None,
    use_rep: str | None,
    names: Any = None,
) -> Rated:
    """`names` replace those that the clusters have in the reference."""
    result = stored(reference, key)
    if "model" not in result:
        raise NotApplicableError(
            f"uns[{key!r}] has no cluster centres to compare with. A result on a distance matrix has none, and "
            "neither have those of tl.consensus and tl.choose_k."
        )
    model = model_of(result)
    names = _names(reference, key, model.n_groups) if names is None else list(names)
    rated = _rate(model, _new_layers(data, pairs, reference, result, model, layer, use_rep), names)
    if not (restriction := result["params"].get("restrict_to")):
        return rated
    if (parent := _parent_ratings(data, pairs, reference, key, layer, use_rep)) is None:
        return rated
    # Samples outside the restriction look shifted to its model, so only those inside, or the parent's model, can tell.
    inside = parent.ratings[""].isin(restriction["categories"])
    are_unlike = rated.may_need_aligning and rated.ratings["_outlier"][inside].mean() > 0.5
    ratings = within(parent.ratings, list(restriction["categories"]), rated.ratings)
    return Rated(
        ratings, rated.n_genes, rated.missing, parent.is_shifted, parent.may_need_aligning or are_unlike
    )


def _names(reference: Data, key: str, k: int) -> list[str]:
    own = layout.cluster_names(k, restriction := stored(reference, key)["params"].get("restrict_to"))
    if key not in reference.obs:
        return own
    if (renamed := current_names(reference, key)) is not None and len(renamed) == k:
        return list(renamed)
    if not restriction and not set(map(str, reference.obs[key].dropna().unique())) <= set(own):
        raise NotApplicableError(
            f"obs[{key!r}] was edited, and no longer holds the clusters of the stored model."
        )
    return own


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
    for number, (name, own) in enumerate(layer_results(result).items()):
        weights = model.weights_in(number) if isinstance(model, SubtypeModel) else model.weights
        if name not in pairs:
            layers.append(NewLayer.absent(data.n_obs, len(weights)))
            continue
        view, var = pairs[name], annotations.get(name, pd.DataFrame())
        layers.append(NewLayer.of(data, view, own, var, weights, view.own(layer), view.own(use_rep)))
    return layers


def _rate(model: SubtypeModel | NearestCentre, layers: list[NewLayer], names: list[str]) -> Rated:
    parts = []
    for span, blocks in side_by_side_blocks([layer.source for layer in layers]):
        measured = [layer.measured(values, span) for layer, values in zip(layers, blocks, strict=True)]
        if isinstance(model, SubtypeModel):
            parts.append(model.predict(model.prepare(measured)))
        else:
            parts.append(model.predict(measured[0].stored))
    placed, n_genes = Placement.joined(parts), sum(layer.n_genes for layer in layers)
    is_shifted = isinstance(model, SubtypeModel) and any(
        layer.is_shifted(own)
        for layer, own, columns in zip(layers, model.layers, model.columns, strict=True)
        if model.weights[columns].any()
    )
    is_cohort = (
        any(layer.are_genes for layer in layers)
        and n_genes >= FEW_GENES
        and len(placed.labels) >= LEAST_COHORT
    )
    is_suspect = is_shifted or placed.outlier.mean() > 0.5 or any(layer.is_centred() for layer in layers)
    missing = np.concatenate([layer.missing for layer in layers])
    return Rated(
        ratings_of(placed, names), n_genes, missing, is_shifted, is_cohort and is_suspect and len(names) > 1
    )


def _parent_ratings(
    data: Data, pairs: Pairs, reference: Data, key: str, layer: str | None, use_rep: str | None
) -> Rated | None:
    """The new samples in the column that the result under `key` was restricted by, if that can be known."""
    restriction = stored(reference, key)["params"]["restrict_to"]
    column, parent = restriction["key"], reference.uns.get(restriction["key"])
    if column != key and is_result(parent) and "model" in parent:
        if not np.isclose(restriction.get("parent_score", parent["score"]), parent["score"], equal_nan=True):
            raise ValueError(
                f"uns[{key!r}] divides an earlier result under {column!r}, which was replaced. Run it again."
            )
        on_genes = all(genes_of(own) is not None for own in layer_results(stored(reference, column)).values())
        layer, use_rep = (layer, None) if on_genes else (None, use_rep)
        rated = by_stored_model(
            data, pairs, reference, column, layer, use_rep, restriction.get("parent_names")
        )
        if set(restriction["categories"]) & set(rated.ratings[""].cat.categories) or parent["params"].get(
            "restrict_to"
        ):
            return rated
    if column in sheet_of(data):
        return Rated(given_ratings(sheet_of(data)[column]))
    warnings.warn(
        f"The reference covers only samples whose {column!r} is in {list(restriction['categories'])}. adata has no "
        "such column, so all its samples are taken to be among those.",
        stacklevel=5,
    )
    return None
