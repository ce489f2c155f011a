"""Files that hold whole objects: h5ad, h5mu and zarr, and R's .rds and .rda."""

from pathlib import Path
from typing import TYPE_CHECKING

import anndata as ad
import pandas as pd

from .._anndata.layers import Data
from ..core.runtime.naming import some
from ._cells import new_column_names, storable_names
from ._files import suffix, unpacked
from ._frames import frame_to_table
from ._layers import as_mudata, quiet_mudata
from ._notes import Notes
from ._output import StrPath
from ._table import Table

if TYPE_CHECKING:
    from ..r._saved import Saved

ANNDATA_SUFFIXES = (".h5ad", ".h5mu", ".zarr")
R_SUFFIXES = (".rds", ".rda", ".rdata")


def is_r_file(path: StrPath) -> bool:
    """Whether `path` is named like a file that R saved."""
    return suffix(path) in R_SUFFIXES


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
    except MemoryError, PermissionError:
        raise
    except Exception as error:  # Damage surfaces as any exception of h5py, zarr, a codec or anndata.
        # h5py has no exception of its own for a truncated file.
        fault = "truncated" if "truncated" in str(error) else "damaged, or holds no AnnData or MuData object"
        raise ValueError(f"the file is {fault} ({error}).") from error


def read_r(path: Path, name: str | None, notes: Notes) -> tuple[Data | Table, Saved]:
    """The expression data in an R file, and the R objects behind them. A matrix or data frame gives a `Table`."""
    from ..r._saved import Saved

    with unpacked(path) as file:
        saved = Saved.read(file, name)
    if saved.others:
        notes.add(f"Read the R object {saved.name!r}, not {some(saved.others)}; table= (--table) chooses.")
    if saved.left_out:
        notes.add(f"Did not read {some(saved.left_out)}. An R file written from this one keeps them.")
    if saved.layers:
        for layer in saved.layers.values():
            _make_names_storable(layer.obs, layer.var)
        for layer_name, columns in saved.replicates.items():
            notes.warn(f"Took one sample of each patient in {layer_name!r}, and left out {some(columns)}.")
        _make_names_storable(saved.content)
        return as_mudata(saved.layers, notes, saved.content), saved
    if isinstance(adata := saved.content, ad.AnnData):
        if layers := [key for key in adata.layers if key is not None]:
            notes.add(
                f"Took the assay {adata.uns['r']['assay']!r}, not {some(layers)}; table= (--table) chooses."
            )
        _make_names_storable(adata.obs, adata.var)
        return adata, saved
    table = frame_to_table(saved.content, saved.r_class, notes)
    _join_matching_frames(table, saved.frames, notes)
    return table, saved


def _make_names_storable(*frames: pd.DataFrame) -> None:
    for frame in frames:
        frame.columns = storable_names(frame.columns)


def _join_matching_frames(table: Table, frames: dict[str, pd.DataFrame], notes: Notes) -> None:
    """Annotate the table's rows or columns from each data frame that has exactly those as its row names."""
    for name, frame in frames.items():
        for annotations in (table.rows, table.columns):
            if annotations.index.is_unique and set(annotations.index) == set(frame.index):
                notes.add(f"Joined the data frame {name!r} by its row names.")
                columns = new_column_names(frame.columns, annotations.columns)
                for column, (_, values) in zip(columns, frame.loc[annotations.index].items(), strict=True):
                    annotations[column] = values.array
