"""A MuData object as the tools see it: one sheet of patients, and an AnnData object for each layer.

A layer here is one kind of measurement, which MuData calls a modality. An AnnData object is a cohort of one layer.
"""

import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import NDArray

from ..core.geometry.source import Padded, Source
from ..core.runtime.naming import some

if TYPE_CHECKING:
    from mudata import MuData

type Data = AnnData | MuData


class View(NamedTuple):
    """One layer of a cohort. An AnnData object is its own single layer, whose `name` is None."""

    name: str | None
    adata: AnnData
    rows: NDArray[np.intp] | None = None
    """For each patient of a MuData object, their row in this layer, or -1 if they lack it."""

    def for_patients(self, source: Source, patients: NDArray[np.intp] | None = None) -> Source | Padded:
        """Rearrange a matrix of this layer to have a row for each of the cohort's `patients`, by default all."""
        whole = source if self.rows is None else Padded(source, self.rows)
        return whole if patients is None else whole.subset(patients)

    def own_columns(self, names: list[str], sheet: pd.DataFrame) -> list[str]:
        """The columns to read for this layer: "rna:batch" for "batch", if the layers differ in that; see `sheet_of`."""

        def own_name(name: str) -> str:
            prefixed = f"{self.name}:{name}"
            return prefixed if prefixed in sheet and name not in sheet else name

        return [own_name(name) for name in names]

    def own(self, option: Any, default: Any = None) -> Any:
        """This layer's value of an option, which may be a dictionary by layer."""
        return option.get(self.name, default) if isinstance(option, Mapping) else option


def is_layered(data: Any) -> bool:
    """Whether this is a MuData object."""
    # Importing mudata takes a while, and whoever holds such an object has done it.
    return "mudata" in sys.modules and isinstance(data, sys.modules["mudata"].MuData)


def views(data: Data) -> list[View]:
    """The layers of a cohort, in order."""
    if not is_layered(data):
        return [View(None, data)]
    if data.axis != 0 or not len(data.mod):
        raise ValueError("A MuData object must hold layers that were measured on the same patients (axis=0).")
    layers = []
    for name, adata in data.mod.items():
        require_unique_samples(name, adata)
        if not adata.obs_names.isin(data.obs_names).all():
            raise ValueError(
                f"The samples of {name!r} changed after the MuData object was made. Call its update()."
            )
        layers.append(View(name, adata, adata.obs_names.get_indexer(data.obs_names)))
    return layers


def require_unique_samples(name: str, layer: AnnData) -> None:
    if not layer.obs_names.is_unique:
        repeated = some(layer.obs_names[layer.obs_names.duplicated()].unique())
        raise ValueError(f"Layers are joined by sample ID, and {name!r} repeats {repeated}.")


def check_layer_names(data: Data, options: Mapping[str, Any]) -> None:
    """Refuse a dictionary by layer that names one which is not there."""
    names = list(data.mod) if is_layered(data) else []
    for option, value in options.items():
        if isinstance(value, Mapping) and (unknown := [name for name in value if name not in names]):
            known = (
                f"The layers are {some(names, 20)}." if names else "Only a MuData object has several layers."
            )
            raise ValueError(f"{option} names the layer {unknown[0]!r}. {known}")


def sheet_of(data: Data) -> pd.DataFrame:
    """``obs``, and for a MuData object also the annotations that only its layers have.

    Where layers give one name different values, as they do "batch", each keeps its own under a name like "rna:batch".
    """
    if not is_layered(data):
        return data.obs
    # For each name that obs lacks, the column of each layer that has it, under a name like "rna:batch".
    copies_by_name: dict[str, dict[str, pd.Series]] = {}
    for view in views(data):
        for name, values in view.adata.obs.items():
            if name not in data.obs:
                copies_by_name.setdefault(name, {})[f"{view.name}:{name}"] = values.reindex(data.obs_names)
    # MuData may have put such copies into obs itself.
    prefixed_names = [prefixed for copies in copies_by_name.values() for prefixed in copies]
    sheet = data.obs.drop(columns=prefixed_names, errors="ignore")
    for name, copies in copies_by_name.items():
        merged = _merged(list(copies.values()))
        if merged is None:
            sheet = sheet.assign(**copies)
        else:
            sheet[name] = merged
    return sheet


def _merged(columns: list[pd.Series]) -> pd.Series | None:
    """One column in which the `columns` fill each other's gaps; None if they disagree about any patient."""
    merged, *others = columns
    for other in others:
        in_both = merged.notna() & other.notna()
        if (merged[in_both].to_numpy(object) != other[in_both].to_numpy(object)).any():
            return None
        if merged.hasnans:
            merged = merged.astype(object).where(merged.notna(), other.astype(object)).infer_objects()
    return merged


def patients_of(data: Data) -> AnnData:
    """The object itself; or a MuData object's annotations, embeddings and results, without any layer."""
    if not is_layered(data):
        return data
    obsm = {name: values for name, values in data.obsm.items() if name not in data.mod}
    return AnnData(obs=sheet_of(data), obsm=obsm, obsp=dict(data.obsp), uns=dict(data.uns))
