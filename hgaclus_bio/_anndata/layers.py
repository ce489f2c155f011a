"""A MuData object as the tools see it: one sheet of patients, and an AnnData object for each layer.

A layer here is one kind of measurement, which MuData calls a modality. An AnnData object is a cohort of one layer.
"""

import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, Union

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import NDArray

from ..core.geometry.source import Padded, Source
from ..core.runtime.naming import some

if TYPE_CHECKING:
    from mudata import MuData

Data: TypeAlias = Union[AnnData, "MuData"]


class View(NamedTuple):
    """One layer. Without a `name`, it is the whole cohort."""

    name: str | None
    adata: AnnData
    rows: NDArray[np.intp] | None = None
    """Each patient's row in it, or -1."""

    def for_patients(self, source: Source, patients: NDArray[np.intp] | None = None) -> Source | Padded:
        """One of its matrices, with a row for each of the cohort's `patients`, or for all."""
        whole = source if self.rows is None else Padded(source, self.rows)
        return whole if patients is None else whole.subset(patients)

    def own(self, option: Any, default: Any = None) -> Any:
        """Its value of an option, which may be a dictionary by layer."""
        return option.get(self.name, default) if isinstance(option, Mapping) else option


def is_layered(data: Any) -> bool:
    # Importing mudata takes a while, and whoever holds such an object has done it.
    return "mudata" in sys.modules and isinstance(data, sys.modules["mudata"].MuData)


def views(data: Data) -> list[View]:
    if not is_layered(data):
        return [View(None, data)]
    if data.axis != 0 or not len(data.mod):
        raise ValueError("A MuData object must hold layers that were measured on the same patients (axis=0).")
    found = []
    for name, adata in data.mod.items():
        if not adata.obs_names.is_unique:
            repeated = some(adata.obs_names[adata.obs_names.duplicated()].unique())
            raise ValueError(f"Layers are joined by sample ID, and {name!r} repeats {repeated}.")
        if not adata.obs_names.isin(data.obs_names).all():
            raise ValueError(
                f"The samples of {name!r} changed after the MuData object was made. Call its update()."
            )
        found.append(View(name, adata, adata.obs_names.get_indexer(data.obs_names)))
    return found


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
    """``obs``, and for a MuData object also the annotations that only its layers have."""
    if not is_layered(data):
        return data.obs
    added: dict[str, pd.Series] = {}
    for view in views(data):
        for name, values in view.adata.obs.items():
            if name not in data.obs:
                values = values.reindex(data.obs_names)
                added[name] = _filled(added[name], values) if name in added else values
    # MuData copies such a column under a name like "rna:age".
    copies = [f"{layer}:{name}" for layer in data.mod for name in added]
    return data.obs.drop(columns=copies, errors="ignore").assign(**added)


def _filled(first: pd.Series, second: pd.Series) -> pd.Series:
    if not first.hasnans:
        return first
    return first.astype(object).where(first.notna(), second.astype(object)).infer_objects()


def patients_of(data: Data) -> AnnData:
    """The object itself; or a MuData object's annotations, embeddings and results, without any layer."""
    if not is_layered(data):
        return data
    obsm = {name: values for name, values in data.obsm.items() if name not in data.mod}
    return AnnData(obs=sheet_of(data), obsm=obsm, obsp=dict(data.obsp), uns=dict(data.uns))
