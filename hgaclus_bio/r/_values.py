"""Python values to and from the "packed" lists of ``R/values.R``, with every kind of missing value."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

Packed = dict[str, Any]

_NA_INTEGER = -(2**31)
_SECONDS_PER_DAY = 86_400
_LEVEL_TYPES = {"b": "bool", "i": "number", "u": "number", "f": "number"}
"""R's factor levels are always text, so a factor carries the type that its categories had, by dtype kind."""
# R has two NaNs, NA and NaN, which differ in their bits. R's NA becomes Python's plain NaN, since both mean "missing".
# R's NaN becomes a NaN with a marker bit, so that it is not turned into NA on the way back.
_R_NA, _MARKED_NAN = np.uint64(0x7FF00000000007A2), np.uint64(0x7FF8000020000000)
_PLAIN_NAN = np.array(np.nan).view(np.uint64)


def unpack(packed: Packed, place: str, left_out: list[str]) -> Any:
    """The Python value. What has no counterpart is None, and its `place` is added to `left_out`."""
    match packed["kind"][0]:
        case "sparse":
            values = unpack(packed["x"], place, left_out)
            return sparse.csc_matrix((values, packed["i"], packed["p"]), shape=tuple(packed["dim"]))
        case "list":
            return dict(_unpack_items(packed, place, left_out))
        case "frame":
            return _unpack_frame(packed, place, left_out)
        case "factor":
            levels = pd.Index(unpack_text(packed["levels"]), dtype=object)
            if packed["level_type"] is not None:
                levels = _typed_levels(levels, packed["level_type"][0])
            codes = np.maximum(packed["codes"], 0) - 1  # R counts from 1, and its NA is negative.
            return pd.Categorical.from_codes(codes, levels, bool(packed["ordered"][0]))
        case "other":
            left_out.append(place)
            return None
    values = _unpack_vector(packed)
    return values.reshape(packed["dim"], order="F") if _is_matrix(packed) else values


def pack(value: Any, place: str, left_out: list[str]) -> Packed | None:
    """What R makes its value from. What has no counterpart is None, and its `place` is added to `left_out`."""
    if sparse.issparse(value):
        return _pack_sparse(value, place)
    if isinstance(value, pd.DataFrame):
        return {"kind": "frame", "rows": pack_text(value.index), **_pack_items(value, place, left_out)}
    if isinstance(value, Mapping):
        return {"kind": "list", **_pack_items(value, place, left_out)}
    packed = None
    is_flat_list = isinstance(value, list | tuple) and all(map(np.isscalar, value))
    if isinstance(value, pd.Series | pd.api.extensions.ExtensionArray):
        packed = _pack_column(pd.Series(value))
    elif is_flat_list or isinstance(value, np.ndarray) or np.isscalar(value):
        packed = _pack_array(np.atleast_1d(value))
    if packed is None:
        left_out.append(place)
    return packed


def pack_text(texts: Iterable[Any]) -> bytes:
    """One run of NUL-terminated UTF-8, which crosses to R far faster than a string at a time."""
    return "".join(f"{text}".replace("\0", "") + "\0" for text in texts).encode()


def unpack_text(packed: bytes) -> list[str]:
    return packed.decode().split("\0")[:-1]


def time_columns(frame: Packed) -> list[str]:
    """The columns of a packed frame that R held as dates or times, and that `unpack` gives as ISO text."""
    return [
        name
        for name, item in zip(unpack_text(frame["names"]), frame["items"].values(), strict=True)
        if "is_time" in item
    ]


def _is_matrix(packed: Packed) -> bool:
    return packed["dim"] is not None and len(packed["dim"]) > 1


def _unpack_items(packed: Packed, place: str, left_out: list[str]) -> list[tuple[str, Any]]:
    named = zip(unpack_text(packed["names"]), packed["items"].values(), strict=True)
    return [
        (name, value)
        for name, item in named
        if (value := unpack(item, f"{place}${name}", left_out)) is not None
    ]


def _unpack_frame(packed: Packed, place: str, left_out: list[str]) -> pd.DataFrame:
    rows = pd.Index(unpack_text(packed["rows"]), dtype=object)
    columns = []
    for name, values in _unpack_items(packed, place, left_out):
        is_one_column = getattr(values, "shape", None) in ((len(rows),), (len(rows), 1))
        if not is_one_column or isinstance(values, pd.DataFrame):
            left_out.append(f"{place}${name}")
        else:
            columns.append((name, values if values.ndim == 1 else values[:, 0]))
    frame = pd.DataFrame(dict(enumerate(values for _, values in columns)), index=rows)
    frame.columns = [name for name, _ in columns]
    return frame


def _unpack_vector(packed: Packed) -> Any:
    kind, values = packed["kind"][0], packed["values"]
    is_matrix = _is_matrix(packed)
    if kind == "character":
        texts = np.array(unpack_text(values), dtype=object)
        texts[packed["missing"] == 1] = None
        # h5ad cannot tell the type of an object column that holds nothing.
        is_all_missing = len(texts) and packed["missing"].all()
        return pd.array(texts, "string") if is_all_missing and not is_matrix else texts
    if kind == "double":
        bits, missing = values.view(np.uint64), np.flatnonzero(np.isnan(values))
        # NA is recognised by its low 32 bits.
        is_na = bits[missing].astype(np.uint32) == _R_NA.astype(np.uint32)
        bits[missing] = np.where(is_na, _PLAIN_NAN, _MARKED_NAN)
        return values
    missing = values == _NA_INTEGER
    if not missing.any():
        return values.astype(bool) if kind == "logical" else values
    if is_matrix:
        return np.where(missing, np.nan, values)
    if kind == "logical":
        return pd.arrays.BooleanArray(values == 1, missing)
    return pd.arrays.IntegerArray(np.where(missing, 0, values).astype(np.int64), missing)


def _typed_levels(levels: pd.Index, dtype: str) -> pd.Index:
    """Categories that were numbers or booleans in Python, unless R has since renamed them."""
    if dtype == "bool":
        return pd.Index(levels == "True") if set(levels) <= {"True", "False"} else levels
    numbers = pd.to_numeric(levels, errors="coerce")
    return numbers if numbers.is_unique and not numbers.hasnans else levels


def _pack_sparse(value: Any, place: str) -> Packed:
    """The slots of a dgCMatrix."""
    matrix = sparse.csc_matrix(value, dtype=float, copy=True)
    if matrix.nnz >= 2**31:
        raise ValueError(f"{place} has {matrix.nnz:,} entries, and a sparse matrix in R holds under 2**31.")
    matrix.sum_duplicates()  # It also sorts the indices, as R requires.
    return {
        "kind": "sparse",
        "x": _pack_array(matrix.data),
        "i": np.asarray(matrix.indices, np.int32),
        "p": np.asarray(matrix.indptr, np.int32),
        "dim": np.asarray(matrix.shape, np.int32),
    }


def _pack_items(value: pd.DataFrame | Mapping[Any, Any], place: str, left_out: list[str]) -> Packed:
    """The names are packed apart from the items, which are keyed by position, since names may repeat."""
    names: list[Any] = []
    items = {}
    for name, item in value.items():
        if item is not None and (packed := pack(item, f"{place}[{name!r}]", left_out)):
            items[str(len(names))] = packed
            names.append(name)
    return {"names": pack_text(names), "items": items}


def _pack_column(column: pd.Series) -> Packed | None:
    dtype, missing = column.dtype, column.isna().to_numpy()
    if isinstance(dtype, pd.CategoricalDtype):
        return {
            "kind": "factor",
            "codes": np.where(missing, _NA_INTEGER, column.cat.codes.to_numpy(np.int32) + 1).astype(np.int32),
            "levels": pack_text(dtype.categories),
            "ordered": bool(dtype.ordered),
            "level_type": _LEVEL_TYPES.get(dtype.categories.dtype.kind),
        }
    if dtype.kind == "M":
        seconds = (pd.to_datetime(column, utc=True) - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy()
        if (seconds[~missing] % _SECONDS_PER_DAY == 0).all():
            return {"kind": "date", "days": _pack_array(seconds / _SECONDS_PER_DAY)}
        return {"kind": "time", "seconds": _pack_array(seconds)}
    if dtype.kind == "O" and pd.api.types.infer_dtype(column) != "string":
        column = column.convert_dtypes()
    if column.dtype.kind == "f":
        return _pack_array(column.to_numpy(float, na_value=np.nan))
    if column.dtype.kind in "biu":
        packed = _pack_array(column.to_numpy(getattr(column.dtype, "numpy_dtype", column.dtype), na_value=0))
        assert packed is not None
        packed["values"][missing] = _R_NA.view(float) if packed["kind"] == "double" else _NA_INTEGER
        return packed
    return _pack_array(column.to_numpy(object))


def _pack_array(array: NDArray[Any]) -> Packed | None:
    shape = {"dim": np.array(array.shape, np.int32) if array.ndim > 1 else None}
    flat, kind = np.asarray(array).ravel(order="F"), array.dtype.kind
    if kind in "OUT":
        missing = pd.isna(flat)
        if not all(map(np.isscalar, flat[~missing])):
            return None
        return {"kind": "character", "values": pack_text(flat), "missing": missing.astype(np.int32), **shape}
    if kind == "b" or (kind in "iu" and flat.min(initial=0) > _NA_INTEGER and flat.max(initial=0) < 2**31):
        return {"kind": "logical" if kind == "b" else "integer", "values": flat.astype(np.int32), **shape}
    if kind not in "iuf":
        return None
    values = flat.astype(float)
    bits, missing = values.view(np.uint64), np.flatnonzero(np.isnan(values))
    bits[missing] = np.where(bits[missing] == _MARKED_NAN, _PLAIN_NAN, _R_NA)
    return {"kind": "double", "values": values, **shape}
