"""Cohorts and data frames in the form that rpackage/R/cohort.R packs and unpacks."""

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from .._anndata.layers import Data
from ..io._cells import storable_names
from ..io._layers import as_mudata
from ..io._notes import Notes


def cohort_from_r(packed: dict[str, Any]) -> Data:
    """One matrix with its sample sheet, or the layers of a MultiAssayExperiment with its table of patients."""
    if "matrix" in packed:
        adata = _matrix(packed["matrix"])
        adata.obs = _frame(packed["sheet"], packed["matrix"]["samples"])
        return adata
    layers = {name: _matrix(layer) for name, layer in packed["layers"].items()}
    sheet = _frame(packed["sheet"], packed["patients"])
    if len(layers) > 1:
        return as_mudata(layers, Notes(), sheet)
    (adata,) = layers.values()
    adata.obs = sheet.loc[adata.obs_names]
    return adata


def _matrix(packed: dict[str, Any]) -> AnnData:
    """R stores genes x samples by column, which is samples x genes by row."""
    values, shape = np.fromfile(packed["values"]), (len(packed["samples"]), len(packed["genes"]))
    values[np.isnan(values)] = np.nan  # R's NA is a signalling NaN, on which arithmetic warns.
    if "rows" in packed:  # It is sparse.
        genes, starts = (np.fromfile(packed[name], np.int32) for name in ("rows", "starts"))
        matrix = sparse.csr_matrix((values, genes, starts), shape)
    else:
        matrix = values.reshape(shape)
    return AnnData(matrix, _frame([], packed["samples"]), _frame(packed["annotations"], packed["genes"]))


def _frame(columns: list[dict[str, Any]], index: list[str]) -> pd.DataFrame:
    names = storable_names(column["name"] for column in columns)
    return pd.DataFrame(
        dict(zip(names, map(_column, columns), strict=True)), pd.Index(list(map(str, index)), object)
    )


def _column(packed: dict[str, Any]) -> Any:
    values = packed["values"]
    if packed["type"] == "number":
        return np.array(values, float)
    if packed["type"] == "logical":
        return pd.array(values, "boolean")
    return pd.Categorical(values, packed.get("levels"))


def frame_for_r(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """A data frame's columns as JSON, without its index."""
    return [{"name": str(name), **_column_for_r(values)} for name, values in frame.items()]


def _column_for_r(values: pd.Series) -> dict[str, Any]:
    if values.dtype.kind in "iuf":
        return {"type": "number", "values": [_number_for_r(number) for number in values.astype(float)]}
    cells = [_text_or_flag_for_r(value) for value in values.tolist()]
    if isinstance(values.dtype, pd.CategoricalDtype):
        return {"type": "factor", "values": cells, "levels": list(map(str, values.cat.categories))}
    return {"type": "logical" if values.dtype.kind == "b" else "text", "values": cells}


def _number_for_r(number: float) -> float | str | None:
    """JSON has no infinity, but R reads the word as a number."""
    if np.isnan(number):
        return None
    return number if np.isfinite(number) else str(number)


def _text_or_flag_for_r(value: Any) -> str | bool | None:
    if pd.isna(value):
        return None
    return value if isinstance(value, bool) else str(value)
