"""ExpressionSet, SummarizedExperiment and SingleCellExperiment, to and from AnnData."""

import os
import warnings
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from ._session import call
from ._values import Packed, pack, time_columns, unpack

CLASSES = ("ExpressionSet", "SummarizedExperiment", "SingleCellExperiment")
_SCANPY_NAMES = {"PCA": "X_pca", "TSNE": "X_tsne", "UMAP": "X_umap"}
_R_NAMES = {scanpy: r for r, scanpy in _SCANPY_NAMES.items()}


def to_anndata(experiment: Any, *, assay: str | None = None) -> AnnData:
    """Convert an ExpressionSet, SummarizedExperiment or SingleCellExperiment, or a subclass, to samples x genes.

    Parameters
    ----------
    experiment
        The R object as rpy2 holds it, or the path of an .rds or .rda file with one in it.
    assay
        The assay that becomes ``X``: by default ``exprs``, or the first.

    Returns
    -------
    An AnnData object. What it cannot hold, such as ``rowRanges`` or a list column, is named in a warning.

    ``X``, ``layers``
        The assays. Sparse ones stay sparse, and NA is NaN.
    ``obs``, ``var``
        The sample and gene annotations. Factors are categoricals, integers and logicals with NA are pandas'
        nullable types, and dates and times are ISO text (UTC), which h5ad can store.
    ``obsm``
        The reduced dimensions, with PCA, TSNE and UMAP under scanpy's names.
    ``uns``
        The metadata, and ``uns["r"]``: the `class`, the `assay` in ``X``, and which columns are times.
    """
    if isinstance(experiment, str | os.PathLike):
        parts = call("take_apart_saved", path=Path(experiment).expanduser())
    else:
        parts = call("take_apart", x=experiment)
    adata, left_out = assemble(parts, assay)
    _warn_left_out(left_out, "AnnData")
    return adata


def from_anndata(
    adata: AnnData,
    r_class: Literal["ExpressionSet", "SummarizedExperiment", "SingleCellExperiment"] | None = None,
) -> Any:
    """Convert to a Bioconductor object with genes in rows: the reverse of `to_anndata`.

    Parameters
    ----------
    adata
        What to convert. It is not changed.
    r_class
        By default the class that `adata` came from, or else SingleCellExperiment. An ExpressionSet is dense, and
        needs distinct names.

    Returns
    -------
    The R object, to pass to any R function through rpy2; `io.write` saves one as a file. Missing values of every
    type become NA. What the class cannot hold, such as ``obsp``, is named in a warning.
    """
    origin = adata.uns.get("r", {})
    name = r_class or str(origin.get("class", "SingleCellExperiment"))
    if name not in CLASSES:
        raise ValueError(f"r_class must be one of {', '.join(CLASSES)}, not {name!r}.")
    adata = adata.to_memory() if adata.isbacked else adata
    assays = _assays(adata, "exprs" if name == "ExpressionSet" else str(origin.get("assay", "X")))
    metadata = {key: value for key, value in adata.uns.items() if key != "r"}
    left_out = [f"{slot}[{key!r}]" for slot in ("obsp", "varm", "varp") for key in getattr(adata, slot)]
    if adata.raw is not None:
        left_out.append("raw")
    if name == "SingleCellExperiment":
        reduced = _reduced_dimensions(adata)
    else:
        reduced = {}
        left_out += [f"obsm[{key!r}]" for key in adata.obsm]
    if name == "ExpressionSet":
        if adata.X is None or not (adata.obs_names.is_unique and adata.var_names.is_unique):
            raise ValueError(
                "An ExpressionSet needs X, and distinct sample and gene names. Call `adata.var_names_make_unique()` "
                "and `adata.obs_names_make_unique()`, or choose r_class='SummarizedExperiment'."
            )
        left_out += [f"uns[{key!r}]" for key in metadata if key not in ("annotation", "read")]
        metadata = {key: value for key, value in metadata.items() if key == "annotation"}
    parts = {
        "assays": pack({key: _in_memory(matrix).T for key, matrix in assays.items()}, "layers", left_out),
        "samples": pack(_with_times(adata.obs, origin.get("obs_times", ())), "obs", left_out),
        "genes": pack(_with_times(adata.var, origin.get("var_times", ())), "var", left_out),
        "reduced": pack(reduced, "obsm", left_out),
        "metadata": pack(metadata, "uns", left_out),
    }
    experiment = call("put_together", **{"class": name, "parts": parts})
    _warn_left_out(left_out, name)
    return experiment


def assemble(parts: Packed, assay: str | None) -> tuple[AnnData, list[str]]:
    """The AnnData object for what R's ``take_apart`` returned, and the names of the parts that it cannot hold."""
    left_out = list(parts["left_out"])
    assays, obs, var, reduced, metadata = (
        unpack(parts[name], name, left_out) for name in ("assays", "samples", "genes", "reduced", "metadata")
    )
    for key in [key for key, matrix in assays.items() if getattr(matrix, "ndim", 0) != 2]:
        left_out.append(f"assays${key}")
        del assays[key]
    assay = next(iter(assays), None) if assay is None else assay
    if assay not in assays:
        raise ValueError(f"there is no assay {assay!r}, only {list(assays)}.")
    origin = {"class": str(parts["class"][0]), "assay": assay}
    origin |= {
        f"{slot}_times": np.array(time_columns(parts[part]), dtype=object)
        for slot, part in (("obs", "samples"), ("var", "genes"))
    }
    adata = AnnData(
        assays.pop(assay).T,
        obs=obs,
        var=var,
        layers={key: matrix.T for key, matrix in assays.items()},
        obsm={
            _SCANPY_NAMES.get(key, key): np.asarray(value) if isinstance(value, pd.DataFrame) else value
            for key, value in reduced.items()
        },
        uns={**_as_scalars(metadata), "r": origin},
    )
    return adata, left_out


def _assays(adata: AnnData, name_of_x: str) -> dict[str, Any]:
    """``X`` first, then the layers. A layer that has X's name gets the suffix "_layer"."""
    layers = {key: layer for key, layer in adata.layers.items() if key is not None}
    if adata.X is None:
        return layers
    if name_of_x in layers:
        layers[f"{name_of_x}_layer"] = layers.pop(name_of_x)
    return {name_of_x: adata.X, **layers}


def _reduced_dimensions(adata: AnnData) -> dict[str, Any]:
    """``obsm`` under Bioconductor's names, such as PCA for X_pca, unless that name is taken."""
    renamed = {key: r_name for key, r_name in _R_NAMES.items() if r_name not in adata.obsm}
    return {renamed.get(key, key): value for key, value in adata.obsm.items()}


def _as_scalars(value: Any) -> Any:
    """R has no scalars, so a vector of one stands for one."""
    if isinstance(value, dict):
        return {key.replace("/", "_"): _as_scalars(item) for key, item in value.items()}
    return value.item() if isinstance(value, np.ndarray) and value.shape == (1,) else value


def _with_times(frame: pd.DataFrame, names: Any) -> pd.DataFrame:
    """`frame` with the named columns, which came from R as ISO text, as times again."""
    times = [name for name in names if name in frame]
    return frame.assign(
        **{name: pd.to_datetime(frame[name].astype(object), format="ISO8601") for name in times}
    )


def _in_memory(matrix: Any) -> Any:
    return matrix.compute() if hasattr(matrix, "compute") else matrix


def _warn_left_out(left_out: list[str], container: str) -> None:
    if left_out:
        warnings.warn(f"Left out what {container} has no place for: {', '.join(left_out)}.", stacklevel=3)
