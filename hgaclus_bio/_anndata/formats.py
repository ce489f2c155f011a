"""The stored form of a model, field by field, and the migrations from earlier formats.

Functions named ``*_fields`` write an object, and their counterparts read it back.

A key here is part of the format. To change one, raise `FORMAT_VERSION`, add a migration, and run tests/saved/make.py.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..core.prepare.batch_means import BatchMeans
from ..core.prepare.depth import SizeFactors, Trend
from ..core.prepare.floor import Floor
from ..core.prepare.preparation import Preparation
from ..core.prepare.scale import Scaling
from ..core.prepare.spreads import BatchSpreads
from ..core.subtypes.assignment import NearestCentre, Spread
from ..core.subtypes.classifier import Rule
from ..core.subtypes.envelope import Envelope
from ..core.subtypes.guides import LayerGuides
from ..core.subtypes.model import Layer, SubtypeModel
from ..core.subtypes.spaces import GeneSpace, JointSpace, NodeSpace
from .layout import cluster_names

FORMAT_VERSION = 2

Fields = Mapping[str, Any]


def spread_fields(spread: Spread) -> dict[str, Any]:
    return {
        "sizes": spread.sizes,
        "distance_mean": spread.mean,
        "distance_sd": spread.sd,
        "distance_max": spread.largest,
    }


def subtype_fields(model: SubtypeModel, layers: Mapping[str | None, Fields]) -> dict[str, Any]:
    """The entries of a result that hold its model. Each of the `layers` has at least its `layer_fields`.

    A cohort of one unnamed layer has that layer's entries at the top. Otherwise they are under "layers".
    """
    splits = _as_dict(map(_rule_fields, model.rules))
    tree = {"groups": model.groups, "agreement": model.agreement, "splits": splits}
    if None in layers:
        return {**layers[None], "model": tree | layers[None]["model"]}
    # h5ad sorts the keys of a dictionary, so the layers' order is stored beside them.
    return {"model": tree, "layers": dict(layers), "layer_names": np.array(list(layers), object)}


def layer_fields(layer: Layer, genes: Any, nuisances: Fields | None) -> dict[str, Any]:
    """The entries that hold one layer's preparation and envelope.

    `genes` is None for the columns of an embedding. `nuisances` has the `column`, `level`, `mean` and `sd` of each
    batch or covariate term that has effects.
    """
    preparation, scaling, envelope = layer.preparation, layer.preparation.scaling, layer.envelope
    factors, spreads, trend = scaling.size_factors, preparation.spreads, preparation.trend
    return {
        "preparation": {
            "genes": genes,
            "scale": scaling.scale,
            "peak": scaling.peak,
            "baseline": scaling.baseline,
            "unit": scaling.unit,
            "adds_one": scaling.adds_one,
            "size_factors": factors and {"reference": factors.reference, "profile": factors.profile},
            "detection_limit": preparation.detection_limit,
            "nuisances": nuisances,
            "spreads": spreads
            and {
                "center": spreads.means.centre,
                "offsets": spreads.means.offsets,
                "log_ratios": spreads.log_ratios,
                "sizes": spreads.means.sizes,
            },
            "effects": preparation.effects,
            "floor": preparation.floor.level,
            "trend": trend and {"levels": trend.levels, "center": trend.centre},
            "means": preparation.means,
        },
        "model": {
            **_space_fields(envelope.space),
            "centers": envelope.centres,
            **spread_fields(envelope.spread),
            "amplitudes": envelope.amplitudes,
        },
    }


def layer_results(result: Fields) -> dict[str | None, Fields]:
    """The entries of each layer of a result, in order. A cohort of one layer has the name None."""
    if "layers" not in result:
        return {None: result}
    return {name: result["layers"][name] for name in result["layer_names"]}


def input_of(result: Fields) -> Fields:
    """The options that chose the matrix of one layer's result, such as `layer` and `n_pcs`."""
    return result.get("input", result["params"])


def nuisances_of(result: Fields) -> dict[str, Any] | None:
    """The batch and covariate terms that one layer's result removed; see `layer_fields`."""
    return result.get("preparation", {}).get("nuisances")


def genes_of(result: Fields) -> Any:
    """The names of the columns that one layer's model takes; None if they are not genes."""
    genes = result["preparation" if "preparation" in result else "model"].get("genes")
    return None if genes is None else np.asarray(genes, object)


def model_of(result: Fields) -> SubtypeModel | NearestCentre:
    """The model in a result of the current format."""
    model = result["model"]
    if "splits" not in model:
        return NearestCentre(np.asarray(model["centers"], float), _spread(model), result["params"]["metric"])
    layers = [
        Layer(preparation_of(layer), _envelope(layer["model"])) for layer in layer_results(result).values()
    ]
    rules = [_rule(split) for split in _as_list(model["splits"])]
    return SubtypeModel(layers, rules, model["groups"], model["agreement"])


def _as_dict(items: Iterable[Any]) -> dict[str, Any]:
    """h5ad cannot store a list of dictionaries, so they are keyed by their positions."""
    return {str(position): item for position, item in enumerate(items)}


def _as_list(fields: Fields) -> list[Any]:
    """The inverse of `_as_dict`."""
    return [fields[str(position)] for position in range(len(fields))]


def _spread(fields: Fields) -> Spread:
    return Spread(
        *(np.asarray(fields[name]) for name in ("sizes", "distance_mean", "distance_sd", "distance_max"))
    )


def _envelope(fields: Fields) -> Envelope:
    return Envelope(
        _gene_space(fields), np.asarray(fields["centers"], float), _spread(fields), fields["amplitudes"]
    )


def preparation_of(result: Fields) -> Preparation:
    fields = result["preparation"]
    factors, spreads, trend = map(fields.get, ("size_factors", "spreads", "trend"))
    size_factors = None if factors is None else SizeFactors(factors.get("reference"), factors.get("profile"))
    return Preparation(
        Scaling(
            fields["scale"],
            fields["peak"],
            fields["baseline"],
            fields["unit"],
            bool(fields["adds_one"]),
            size_factors,
        ),
        fields["detection_limit"],
        None
        if spreads is None
        else BatchSpreads(
            BatchMeans(spreads["center"], spreads["offsets"], spreads["sizes"]), spreads["log_ratios"]
        ),
        fields.get("effects"),
        Floor(fields["floor"], fields["unit"]),
        None if trend is None else Trend(trend["levels"], trend["center"]),
        fields["means"],
    )


def _space_fields(space: NodeSpace) -> dict[str, Any]:
    if isinstance(space, GeneSpace):
        return {"columns": space.genes, "weights": space.weights, "metric": space.metric}
    layers = _as_dict(map(_space_fields, space.layers))
    return {"layers": layers, "scales": space.scales, "shares": space.shares}


def _gene_space(fields: Fields) -> GeneSpace:
    return GeneSpace(fields["columns"], fields["weights"], fields["metric"])


def _space(fields: Fields) -> NodeSpace:
    if "layers" not in fields:
        return _gene_space(fields)
    layers = [_gene_space(layer) for layer in _as_list(fields["layers"])]
    return JointSpace(layers, fields["scales"], fields["shares"])


def _rule_fields(rule: Rule) -> dict[str, Any]:
    fields = {
        "node": rule.node,
        "children": rule.children,
        **_space_fields(rule.space),
        "centers": rule.centres,
        "sizes": rule.sizes,
        "damped": rule.damped if len(rule.damped) else None,
        "temperature": rule.temperature,
    }
    if guides := rule.guides:
        fields["guides"] = {"means": guides.means, "precisions": guides.precisions, "shares": guides.shares}
    return fields


def _rule(fields: Fields) -> Rule:
    damped, guides = fields.get("damped"), fields.get("guides")
    return Rule(
        fields["node"],
        fields["children"],
        _space(fields),
        fields["centers"],
        fields["sizes"],
        np.empty((0, fields["centers"].shape[1])) if damped is None else damped,
        fields["temperature"],
        LayerGuides(guides["means"], guides["precisions"], guides["shares"]) if guides else None,
    )


def migrated(result: Fields) -> dict[str, Any]:
    """A result in the current format. Only those of `tl.subtypes` differ between formats 1 and 2."""
    if result["format_version"] == 1 and "preparation" in result:
        result = _subtypes_1_to_2(result)
    return {**result, "format_version": FORMAT_VERSION}


def _subtypes_1_to_2(result: Fields) -> dict[str, Any]:
    """Format 1 held one flat partition, which is a tree of one split. It graded no split below "distinct".

    Samples were scaled by their totals, which size factors without a reference still do.
    """
    model, preparation, k = result["model"], result["preparation"], int(result["n_clusters"])
    columns = np.flatnonzero(preparation["weights"])
    space = {
        "columns": columns,
        "weights": preparation["weights"][columns],
        "metric": preparation["geometry"],
    }
    # Node 0 is the root. A single cluster is the root itself, and has no split.
    children = np.arange(1, k + 1) if k > 1 else np.empty(0, int)
    sizes = np.asarray(model["sizes"])
    split = {"node": 0, "children": children, **space, "centers": model["centers"], "sizes": sizes}
    splits = {"0": split | {"temperature": model["temperatures"][0]}} if k > 1 else {}

    row = result["table"].set_index("k").loc[k]
    evidence = "distinct" if row["supported"] else "none"
    nodes = {
        "parent": [-1] + [0] * k,
        "size": [sizes.sum(), *sizes],
        "evidence": evidence,
        "stability": [1.0, *result["clusters"].query(f"k == {k}")["jaccard"]],
        "medoid": ["", *result["medoids"]],
        "group": ["" if k > 1 else "0", *cluster_names(k, result["params"].get("restrict_to"))],
        "separation": row["separation"],
        "p_value": row["p_value"],
        "recurrence": np.nan,
    }
    return {
        **result,
        "preparation": {
            **preparation,
            "baseline": preparation["lowest"],
            "unit": 1.0,
            "adds_one": preparation["scale"] == "counts",
            "size_factors": {"profile": preparation["profile"]} if "profile" in preparation else None,
            "detection_limit": np.nan,
        },
        "evidence": evidence,
        "n_distinct": k if row["supported"] else 1,
        "tree": pd.DataFrame(nodes).head(1 + len(children)),
        "model": {**model, **space, "groups": children if k > 1 else np.zeros(1, int), "splits": splits},
    }
