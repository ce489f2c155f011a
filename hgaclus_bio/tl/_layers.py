"""One layer of a MuData object as a cohort of its own, for the tools that look at genes."""

from anndata import AnnData

from .._anndata import stored
from .._anndata.formats import layer_results, model_of
from .._anndata.layers import Data, is_layered, sheet_of
from .._anndata.slots import is_result
from ..core.runtime.naming import some
from ..core.subtypes.model import SubtypeModel


def layer_cohort(data: Data, key: str, name: str) -> AnnData:
    """The layer's matrices, with the sheet's rows for its samples, and what the result under `key` knows of it."""
    if name not in data.mod:
        raise ValueError(f"layer={name!r} is not among the layers, which are {some(data.mod, 20)}.")
    own = data.mod[name]
    uns = {entry: value for entry, value in data.uns.items() if entry.endswith(("_colors", "_names"))}
    cohort = AnnData(own.X, sheet_of(data).loc[own.obs_names], own.var.copy(), uns, layers=dict(own.layers))
    if is_result(data.uns.get(key)) and name in (layers := layer_results(result := stored(data, key))):
        entries = {entry: layers[name][entry] for entry in ("preparation", "input")}
        params = result["params"] | layers[name]["params"]
        cohort.uns[key] = entries | {"format_version": result["format_version"], "params": params}
        model = model_of(result)
        assert isinstance(model, SubtypeModel)
        cohort.uns[key]["weights"] = model.weights_in(list(layers).index(name))
    return cohort


def chosen_layer(data: Data, key: str, layer: str | None) -> tuple[AnnData, str | None]:
    """The cohort to work on, and the matrix of it. For a MuData object, `layer` names one of its own."""
    if not is_layered(data):
        return data, layer
    if layer is None and len(data.mod) > 1:
        raise ValueError(f"Choose one of the layers {some(data.mod, 20)} with layer= (--layer).")
    return layer_cohort(data, key, layer or next(iter(data.mod))), None
