"""One entry for every expression format: load, orient, join the sample sheet, report."""

import os
import warnings
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Literal, NamedTuple

import anndata as ad
import numpy as np

from .._anndata.layers import Data, is_layered
from ..core.runtime.naming import some
from . import _workbook
from ._cls import Classes
from ._containers import is_r_file, read_object, read_r
from ._files import naming, read_lines, sha256, suffix
from ._formats import fixed_layout
from ._grid import Grid
from ._layers import join_layers, named_layers
from ._notes import Notes
from ._orientation import orient
from ._output import StrPath
from ._plain import plain_layout
from ._sheet import Sheet, join
from ._table import Table, read_table

_READ_ELSEWHERE = {
    ".cls": "this holds no expression values, but classes: give it as samples= (--samples).",
    ".gmt": "this holds no expression values, but gene sets: read it with io.read_gmt.",
    ".mtx": "read this format with scanpy.read_10x_mtx, and save it as h5ad.",
    ".h5": "read this format with scanpy.read_10x_h5, and save it as h5ad.",
    ".loom": "read this format with scanpy.read_loom, and save it as h5ad.",
}


def read(
    path: StrPath | Sequence[StrPath] | Mapping[str, StrPath],
    *,
    samples: StrPath | None = None,
    genes_in: Literal["rows", "columns"] | None = None,
    genes: Collection[str] | None = None,
    decimal: Literal[".", ","] | None = None,
    table: str | None = None,
) -> Any:
    """Read expression data as samples x genes.

    Parameters
    ----------
    path
        A delimited table, a workbook, GCT 1.2 or 1.3, RES, PCL, CDT, a GEO series matrix, h5ad or zarr; or,
        with R installed, .rds or .rda. It may be packed with gzip, bzip2, xz, zstd or zip. Layers on the same patients
        come from .h5mu, a MultiAssayExperiment, or a list or dictionary of files, and give a MuData object.
    samples
        A sample sheet (a table or workbook) to join by ID, or a CLS file to join in order. IDs that do not
        match are reported in a warning.
    genes_in
        Where a table has its genes. By default this comes from the format, the sample sheet, `genes`, the
        header, well-known kinds of ID or an unmistakable shape; where those leave a doubt, it must be given.
    genes
        Gene names to expect, such as a reference cohort's. They serve only to tell which way round a table is.
    decimal
        The decimal mark, for a file in which every number could be read either way, as 1,234 can.
    table
        The worksheet of a workbook or the object of an .rda file, by default the largest; or the assay of a
        Bioconductor object, by default the first.

    Returns
    -------
    An AnnData object, with

    ``X``
        The values. From a table they are float64, with NaN for missing ones.
    ``obs``, ``var``
        The IDs exactly as written, repeats included, and every annotation. A CLS file's classes are
        ``obs["label"]``.
    ``uns["read"]``
        ``file``, ``sha256``, ``format``, ``genes_in`` and its ``reason``, and the ``notes`` that were logged;
        with a sheet, also ``samples_file`` and ``samples_sha256``.

    Raises
    ------
    ValueError
        If a file is empty, truncated or ambiguous, or has text in a number cell. The message names the place.
    """
    for option, value, choices in (
        ("genes_in", genes_in, ("rows", "columns")),
        ("decimal", decimal, (".", ",")),
    ):
        if value is not None and value not in choices:
            raise ValueError(f"{option} must be {choices[0]!r} or {choices[1]!r}, not {value!r}.")
    notes, sheet_path = Notes(), None if samples is None else Path(samples).expanduser()
    sheet = None if sheet_path is None else _load_sheet(sheet_path, decimal)
    options = _Options(genes_in, genes, decimal, table)
    if isinstance(path, str | os.PathLike):
        data = _read_file(Path(path).expanduser(), options, sheet, (), notes)
    else:
        data = _read_layers(named_layers(path), options, sheet, notes)
    if sheet_path and sheet:
        _join_sheet(data, sheet, sheet_path, notes)
        data.uns["read"] |= {"samples_file": _name(sheet_path), "samples_sha256": sha256(sheet_path)}
    data.uns["read"]["notes"] = np.array(notes.report(), dtype=object)
    return data


class _Options(NamedTuple):
    genes_in: str | None
    genes: Collection[str] | None
    decimal: str | None
    table: str | None


def _read_layers(
    paths: dict[str, StrPath], options: _Options, sheet: Sheet | Classes | None, notes: Notes
) -> Data:
    layers: dict[str, ad.AnnData] = {}
    for name, path in paths.items():
        known = {sample for layer in layers.values() for sample in layer.obs_names}
        layers[name] = _read_file(Path(path).expanduser(), options, sheet, known, notes)
        if is_layered(layers[name]):
            raise ValueError(f"{path} holds several layers itself, so it must be the only file.")
    data = join_layers(layers, notes)
    data.uns["read"] = {"file": ", ".join(layer.uns["read"]["file"] for layer in layers.values())}
    return data


def _read_file(
    path: Path, options: _Options, sheet: Sheet | Classes | None, samples: Collection[str], notes: Notes
) -> Data:
    """The `sheet`, and `samples` that other layers have, help to tell which way round a table is."""
    genes_in = options.genes_in
    with naming(path), ThreadPoolExecutor(1) as background, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(Variable|Observation) names are not unique")
        checksum = background.submit(sha256, path)
        content, file_format = _load(path, options.table, options.decimal, notes)
        if isinstance(content, Table):
            side, reason = (
                (genes_in, "you said so") if genes_in else orient(content, sheet, options.genes, samples)
            )
            data = _to_anndata(content, side, notes)
        else:
            data, side, reason = content, "rows" if is_r_file(path) else "columns", "the format says so"
            if genes_in not in (None, side):
                raise ValueError(f"genes_in={genes_in!r} does not apply: {file_format} has genes in {side}.")
    record = {"file": _name(path), "sha256": checksum.result(), "format": file_format}
    data.uns["read"] = (
        record | {"genes_in": side, "reason": reason} | ({"table": options.table} if options.table else {})
    )
    if is_layered(data):
        notes.add(
            f"Read {_name(path)} ({file_format}): {data.n_obs:,} samples in the layers {some(data.mod, 20)}."
        )
        return data
    notes.add(
        f"Read {_name(path)} ({file_format}): {data.n_obs:,} sample{'s' * (data.n_obs != 1)} and {data.n_vars:,} "
        f"genes, with genes in {side} because {reason}."
    )
    for kind, names in (("sample", data.obs_names), ("gene", data.var_names)):
        if not names.is_unique:
            notes.add(
                f"Kept every {kind} whose ID is repeated: {some(names[names.duplicated()].unique(), 3)}."
            )
    return data


def add_samples(adata: ad.AnnData, samples: StrPath, *, decimal: Literal[".", ","] | None = None) -> None:
    """Join a sample sheet or CLS file to ``adata.obs``, as `read` does with ``samples``."""
    path, notes = Path(samples).expanduser(), Notes()
    _join_sheet(adata, _load_sheet(path, decimal), path, notes)
    notes.report()


def _name(path: Path) -> str:
    """The file's name as text that h5ad can store, whatever the locale."""
    return os.fsencode(path.name).decode(errors="replace")


def _load_sheet(path: Path, decimal: str | None) -> Sheet | Classes:
    with naming(path):
        if suffix(path) == ".cls":
            return Classes(read_lines(path))
        if suffix(path) in _workbook.SUFFIXES:
            return Sheet(list(_workbook.read_worksheets(path).values()), decimal)
        return Sheet([Grid.from_lines(read_lines(path))], decimal)


def _join_sheet(adata: ad.AnnData, sheet: Sheet | Classes, path: Path, notes: Notes) -> None:
    with naming(path):
        adata.obs = join(adata.obs, sheet.annotate(list(adata.obs_names), notes), notes)


def _load(path: Path, name: str | None, decimal: str | None, notes: Notes) -> tuple[Data | Table, str]:
    """The file's content and the name of its format."""
    kind = suffix(path)
    if is_r_file(path):
        content, saved = read_r(path, name, notes)
        return content, saved.r_class
    if name is not None and kind not in _workbook.SUFFIXES:
        raise ValueError(f"table={name!r} applies only to a workbook or an R file.")
    if kind in (".h5ad", ".h5mu", ".zarr"):
        return read_object(path), kind[1:]
    if kind in _READ_ELSEWHERE:
        raise ValueError(_READ_ELSEWHERE[kind])
    if kind in _workbook.SUFFIXES:
        grids = _workbook.read_worksheets(path, name)
        name = max(grids, key=lambda title: len(grids[title]) * len(grids[title].cells(-1)))
        if len(grids) > 1:
            notes.warn(f"Read the largest worksheet, {name!r}; table= (--table) chooses among {some(grids)}.")
        grid = grids[name]
    else:
        grid = Grid.from_lines(read_lines(path))
    table = read_table(grid, fixed_layout(grid, kind) or plain_layout(grid, notes), decimal)
    return table, table.format


def _to_anndata(table: Table, genes_in: str, notes: Notes) -> ad.AnnData:
    values, samples, genes = table.values.T, table.columns, table.rows
    if genes_in == "columns":
        values, samples, genes = table.values, table.rows, table.columns
    empty = [at for at in np.flatnonzero(np.isnan(values[:, 0])) if np.isnan(values[at]).all()]
    if len(empty) == len(samples):
        raise ValueError("every value is missing.")
    if empty and table.format in ("table", "PCL", "CDT"):  # These use empty columns as spacers.
        lines = "rows" if genes_in == "columns" else "columns"
        notes.warn(f"Left out the {lines} that hold no value: {some(samples.index[empty], 10)}.")
        kept = np.delete(np.arange(len(samples)), empty)
        values, samples = values[kept], samples.iloc[kept].copy()
    return ad.AnnData(values, obs=samples, var=genes)
