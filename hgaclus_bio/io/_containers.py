"""Files that hold whole objects: AnnData's h5ad and zarr, and R's .rds and .rda."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import anndata as ad
import numpy as np
import pandas as pd

from .._anndata.layers import Data
from ..core.runtime.naming import some
from ._annotations import storable_names
from ._files import suffix, unpacked
from ._layers import as_mudata, quiet_mudata
from ._notes import Notes
from ._output import StrPath
from ._plain import is_gene
from ._table import Table
from ._vocabulary import is_annotation_header, is_id_header

if TYPE_CHECKING:
    from ..r._saved import Saved


def is_r_file(path: StrPath) -> bool:
    """Whether `path` is named like a file that R saved."""
    return suffix(path) in (".rds", ".rda", ".rdata")


def read_object(path: Path) -> Data:
    """An h5ad, h5mu or zarr file, just as it is."""
    try:
        if suffix(path) == ".h5mu":
            import mudata

            with unpacked(path) as file, quiet_mudata():
                return mudata.read_h5mu(file)
        if suffix(path) == ".h5ad":
            with unpacked(path) as file:
                return ad.read_h5ad(file)
        import zarr

        return ad.read_zarr(path if path.is_dir() else zarr.open_group(zarr.storage.ZipStore(path), mode="r"))
    except (MemoryError, PermissionError):
        raise
    except Exception as error:  # Damage surfaces as any exception of h5py, zarr, a codec or anndata.
        fault = "truncated" if "truncated" in str(error) else "damaged, or holds no AnnData or MuData object"
        raise ValueError(f"the file is {fault} ({error}).") from error


def tenx_matrix(folder: Path) -> Path | None:
    """The matrix of Cell Ranger's folder, if this is one."""
    found = sorted(folder.glob("*matrix.mtx*")) or sorted(folder.glob("filtered_*_bc_matri*/**/matrix.mtx*"))
    if len(found) > 1:
        raise ValueError(
            f"this folder holds {len(found)} 10x matrices. Name one of them, such as {found[0].name}."
        )
    return found[0] if found else None


def read_tenx(path: Path) -> ad.AnnData:
    """Cell Ranger's .h5 file, or its .mtx file with the genes and barcodes beside it."""
    import scanpy as sc

    try:
        if suffix(path) == ".h5":
            return sc.read_10x_h5(path)
        return sc.read_10x_mtx(path.parent, prefix=path.name.partition("matrix.mtx")[0])
    except (OSError, KeyError, ValueError, IndexError) as error:
        way_out = (
            "For kallisto, read the abundance.tsv beside it; save any other HDF5 file as h5ad."
            if suffix(path) == ".h5"
            else "It needs barcodes.tsv and genes.tsv beside it, or all three gzipped, with features.tsv.gz."
        )
        raise ValueError(f"this is no 10x Genomics matrix ({error}). {way_out}") from error


def read_parquet(path: Path, notes: Notes) -> Table:
    frame = pd.read_parquet(path).rename(columns=str)
    id_header = str(frame.index.name or "")
    # An unnamed index of numbers is what is left of pandas' own numbering.
    is_numbering = (
        not id_header
        and frame.index.dtype.kind in "iu"
        and any(dtype.kind == "O" or is_id_header(name) for name, dtype in frame.dtypes.items())
    )
    frame.index = pd.Index(list(map(str, range(1, len(frame) + 1) if is_numbering else frame.index)), object)
    table = _frame_to_table(frame, "data.frame", notes)
    return replace(table, format="Parquet", id_header=table.id_header or id_header)


def read_r(path: Path, name: str | None, notes: Notes) -> tuple[Data | Table, "Saved"]:
    """The expression object of an R file, and what R holds. A matrix or data frame has yet to be oriented."""
    from ..r._saved import Saved

    with unpacked(path) as file:
        saved = Saved.read(file, name)
    if saved.others:
        notes.add(f"Read the R object {saved.name!r}, not {some(saved.others)}; table= (--table) chooses.")
    if saved.left_out:
        notes.add(f"Did not read {some(saved.left_out)}. An R file written from this one keeps them.")
    if saved.layers:
        for layer in saved.layers.values():
            layer.obs.columns, layer.var.columns = (
                storable_names(layer.obs.columns),
                storable_names(layer.var.columns),
            )
        for layer_name, columns in saved.replicates.items():
            notes.warn(f"Took one sample of each patient in {layer_name!r}, and left out {some(columns)}.")
        saved.content.columns = storable_names(saved.content.columns)
        return as_mudata(saved.layers, notes, saved.content), saved
    if isinstance(adata := saved.content, ad.AnnData):
        if layers := [key for key in adata.layers if key is not None]:
            notes.add(
                f"Took the assay {adata.uns['r']['assay']!r}, not {some(layers)}; table= (--table) chooses."
            )
        for frame in (adata.obs, adata.var):
            frame.columns = storable_names(frame.columns)
        return adata, saved
    table = _frame_to_table(saved.content, saved.r_class, notes)
    for other, frame in saved.frames.items():
        for side in (table.rows, table.columns):
            if side.index.is_unique and set(side.index) == set(frame.index):
                notes.add(f"Joined the data frame {other!r} by its row names.")
                names = storable_names([*side.columns, *frame.columns])[side.shape[1] :]
                for column, (_, values) in zip(names, frame.loc[side.index].items(), strict=True):
                    side[column] = values.array
    return table, saved


def _frame_to_table(frame: pd.DataFrame, r_class: str, notes: Notes) -> Table:
    is_value = np.array(
        [
            dtype.kind in "iuf"
            and (
                r_class != "data.frame"
                or not is_annotation_header(name)
                or is_gene(name, ["", *frame.columns])
            )
            for name, dtype in zip(frame.columns, frame.dtypes, strict=True)
        ],
        dtype=bool,
    )
    if not is_value.any() or not len(frame):
        raise ValueError(f"the {r_class} holds no numbers.")
    rows, id_header = frame.loc[:, ~is_value].copy(), ""
    rows.columns = storable_names(rows.columns)
    is_numbered = list(rows.index) == [str(number) for number in range(1, len(rows) + 1)]
    if is_numbered and (
        id_header := max(
            rows.columns, key=lambda name: (is_id_header(name), rows[name].dtype.kind == "O"), default=""
        )
    ):
        rows.index = pd.Index([str(name) for name in rows.pop(id_header)], dtype=object)
    if len(rows.columns):
        notes.add(f"Kept as annotations, not as values, the columns {some(rows.columns, 10)}.")
    values = frame.loc[:, is_value]
    matrix = values.to_numpy(float, na_value=np.nan, copy=True)
    return Table(r_class, matrix, rows, pd.DataFrame(index=values.columns), id_header=id_header)
