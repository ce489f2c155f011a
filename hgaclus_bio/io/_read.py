"""One entry for every expression format: load, orient, join the sample sheet, report."""

import os
import warnings
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

import anndata as ad
import numpy as np
import pandas as pd

from .._anndata.layers import Data, is_layered, sheet_of
from ..core.runtime.naming import some
from . import _workbook
from ._cls import Classes
from ._containers import is_r_file, read_object, read_parquet, read_r, read_tenx, tenx_matrix
from ._files import file_name, naming, read_text, sha256, suffix
from ._formats import fixed_layout
from ._grid import Grid, Layout
from ._layers import as_mudata, files_of, named_layers
from ._notes import Notes
from ._orientation import orient
from ._output import StrPath
from ._plain import plain_layout
from ._quantities import (
    ONE_SAMPLE,
    STRANDS,
    chosen_columns,
    headerless_layout,
)
from ._sample_files import sample_files, sample_name, stacked
from ._sheet import Sheet
from ._sheets import Sheets
from ._strays import without_strays
from ._table import Table, read_table
from ._unsupported import UNSUPPORTED
from ._vocabulary import header_names

_EACH_SAMPLE = "a file for each sample"
_OBJECTS = (".h5ad", ".h5mu", ".zarr", ".h5", ".mtx")
_PLAIN = ("table", "data.frame", "Parquet")
"""Formats that do not say which rows and columns are annotations."""


def read(
    path: StrPath | Sequence[StrPath] | Mapping[str, StrPath],
    *,
    samples: StrPath | Sequence[StrPath] | None = None,
    genes_in: Literal["rows", "columns"] | None = None,
    genes: Collection[str] | None = None,
    decimal: Literal[".", ","] | None = None,
    table: str | None = None,
    columns: str | None = None,
    annotations: Collection[str] | None = None,
    cls_codes: Literal["position", "appearance"] | None = None,
) -> Any:
    """Read expression data as samples x genes.

    Parameters
    ----------
    path
        A delimited table, a workbook, GCT 1.2 or 1.3, RES, PCL, CDT, a GEO series matrix or DataSet, Parquet, h5ad,
        zarr, or 10x Genomics' folder or .h5; with R installed, .rds or .rda; or a file for each sample, as a list
        or in a folder. It may be packed with gzip, bzip2, xz, zstd or zip. Layers on the same patients
        come from .h5mu, a MultiAssayExperiment, or a list or dictionary of files, and give a MuData object.
    samples
        One or more sample sheets (tables, workbooks or GEO series matrices) to join by ID, or a CLS file to join in
        order. IDs that do not match are reported in a warning.
    genes_in
        Where a table has its genes. By default this comes from the format, the sample sheet, `genes`, the
        header, well-known kinds of ID or an unmistakable shape; where those leave a doubt, it must be given.
    genes
        Gene names to expect, such as a reference cohort's. They serve only to tell which way round a table is.
    decimal
        The decimal mark, for a file in which every number could be read either way, as 1,234 can.
    table
        The worksheet of a workbook or the object of an .rda file, by default the largest; or the assay of a
        Bioconductor object, by default the first. Of an object with several layers, one of them.
    columns
        For a wide table with genes in rows: a regular expression that finds the samples' columns, such as
        ``"LFQ intensity (.*)"``. Its group, if it has one, is the sample's name.
    annotations
        The rows or columns of numbers in a plain table that are no genes or samples. By default they are told by their
        names and values, and a doubt is an error.
    cls_codes
        Whether a CLS file's numbers are positions among its names, as for GenePattern, or take the names in order of
        appearance, as for GSEA. It is needed only where the two differ.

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
        ("cls_codes", cls_codes, ("position", "appearance")),
    ):
        if value is not None and value not in choices:
            raise ValueError(f"{option} must be {choices[0]!r} or {choices[1]!r}, not {value!r}.")
    notes, sheets = Notes(), Sheets(samples, decimal, cls_codes)
    options = _Options(
        genes_in,
        genes,
        decimal,
        table,
        columns,
        [annotations] if isinstance(annotations, str) else annotations,
    )
    if isinstance(path, str | os.PathLike):
        data = _read_file(Path(path).expanduser(), options, sheets.first, (), notes)
    else:
        data = _read_several(path, options, sheets.first, notes)
    sheets.join_to(data, notes)
    data.uns["read"] |= sheets.record | {"notes": np.array(notes.report(), dtype=object)}
    return data


class _Options(NamedTuple):
    genes_in: str | None
    genes: Collection[str] | None
    decimal: str | None
    table: str | None
    columns: str | None
    annotations: Collection[str] | None


def _read_several(
    paths: Sequence[StrPath] | Mapping[str, StrPath],
    options: _Options,
    sheet: Sheet | Classes | None,
    notes: Notes,
) -> Data:
    """A file for each layer; or for each sample, if the first is one sample's."""
    if not (files := [file.expanduser() for file in files_of(paths)]):
        raise ValueError("path names no file.")
    parts: list[ad.AnnData] = []
    for file in files:
        known = {sample for part in parts for sample in part.obs_names}
        parts.append(_read_file(file, options, sheet, known, own := Notes()))
        if parts[0].n_obs == 1 and not isinstance(paths, Mapping):
            data, record = _read_samples(files, options, notes), {"file": f"{len(files):,} files"}
            data.uns["read"] = record | {"format": _EACH_SAMPLE, "sha256": sha256(*files)}
            return data
        if is_layered(parts[-1]):
            raise ValueError(f"{file} holds several layers itself, so it must be the only file.")
        notes.extend(own)
    data = as_mudata(dict(zip(named_layers(paths), parts, strict=True)), notes)
    data.uns["read"] = {"file": ", ".join(part.uns["read"]["file"] for part in parts)}
    return data


def _read_samples(files: list[Path], options: _Options, notes: Notes) -> ad.AnnData:
    """Each file's decisions are noted once, however many files share them."""
    samples, quantities, own = [], set(), Notes()
    for file in files:
        with naming(file):
            table = _read_table(file, options, own)
            samples.append(without_strays(_to_anndata(table, "rows", own), (), False, own))
        quantities.add(table.quantity)
    if len(quantities.intersection(STRANDS)) > 1:
        notes.warn(
            "The samples differ in how stranded they are, so STAR's unstranded counts were taken for all."
        )
        return _read_samples(files, options._replace(columns=STRANDS[0]), notes)
    notes.extend(own)
    return stacked(samples, files)


def _read_file(
    path: Path, options: _Options, sheet: Sheet | Classes | None, samples: Collection[str], notes: Notes
) -> Data:
    """The `sheet`, and `samples` that other layers have, help to tell which way round a table is."""
    genes_in = options.genes_in
    with naming(path, folders=True), ThreadPoolExecutor(1) as background, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(Variable|Observation) names are not unique")
        checksum = background.submit(sha256, path)
        content, file_format = _load(path, options, notes)
        if isinstance(content, Table):
            side, reason = (
                (genes_in, "you said so") if genes_in else orient(content, sheet, options.genes, samples)
            )
            data = _to_anndata(content, side, notes)
            if content.format in (*_PLAIN, ONE_SAMPLE):
                given = () if content.format == ONE_SAMPLE else options.annotations
                data = without_strays(data, given, options.columns is None, notes)
        else:
            data, side, reason = (
                content,
                "columns" if file_format in ("h5ad", "h5mu", "zarr") else "rows",
                "the format says so",
            )
            if genes_in not in (None, side):
                raise ValueError(f"genes_in={genes_in!r} does not apply: {file_format} has genes in {side}.")
        if is_layered(data) and options.table in data.mod:
            data = ad.AnnData(
                data[options.table].X,
                sheet_of(data).loc[data[options.table].obs_names],
                data[options.table].var,
            )
    record = {"file": file_name(path), "sha256": checksum.result(), "format": file_format}
    data.uns["read"] = (
        record | {"genes_in": side, "reason": reason} | ({"table": options.table} if options.table else {})
    )
    if is_layered(data):
        notes.add(
            f"Read {file_name(path)} ({file_format}): {data.n_obs:,} samples in the layers {some(data.mod, 20)}."
        )
        return data
    notes.add(
        f"Read {file_name(path)} ({file_format}): {data.n_obs:,} sample{'s' * (data.n_obs != 1)} and {data.n_vars:,} "
        f"genes, with genes in {side} because {reason}."
    )
    for kind, names in (("sample", data.obs_names), ("gene", data.var_names)):
        if not names.is_unique:
            notes.add(
                f"Kept every {kind} whose ID is repeated: {some(names[names.duplicated()].unique(), 3)}."
            )
    return data


def add_samples(
    adata: ad.AnnData,
    samples: StrPath | Sequence[StrPath],
    *,
    decimal: Literal[".", ","] | None = None,
    cls_codes: Literal["position", "appearance"] | None = None,
) -> None:
    """Join sample sheets or a CLS file to ``adata.obs`` in place, as `read` does with `samples`."""
    notes = Notes()
    Sheets(samples, decimal, cls_codes).join_to(adata, notes)
    notes.report()


def _load(path: Path, options: _Options, notes: Notes) -> tuple[Data | Table, str]:
    """The content of a file or folder, and the name of its format."""
    kind = suffix(path)
    if kind in UNSUPPORTED and path.is_file():
        raise ValueError(UNSUPPORTED[kind])
    if options.table is not None and not (is_r_file(path) or kind in (*_workbook.SUFFIXES, ".h5mu")):
        raise ValueError(f"table={options.table!r} applies only to a workbook, an R file or .h5mu.")
    if options.columns is not None and (is_r_file(path) or kind in _OBJECTS):
        raise ValueError(f"columns={options.columns!r} applies only to a text table, a workbook or Parquet.")
    if is_r_file(path):
        content, saved = read_r(path, options.table, notes)
        return content, saved.r_class
    if kind in (".h5ad", ".h5mu", ".zarr"):
        return read_object(path), kind[1:]
    if matrix := tenx_matrix(path) if path.is_dir() else path if kind in (".mtx", ".h5") else None:
        return read_tenx(matrix), "10x Genomics"
    if path.is_dir():
        return _read_samples(sample_files(path, notes), options, notes), _EACH_SAMPLE
    if kind in (".parquet", ".pq"):
        table = _of_frame(read_parquet(path, notes), path, options, notes)
    else:
        table = _read_table(path, options, notes)
    return table, table.format


def _read_table(path: Path, options: _Options, notes: Notes) -> Table:
    if suffix(path) in _workbook.SUFFIXES:
        grids = _workbook.read_worksheets(path, options.table)
        name = max(grids, key=lambda title: len(grids[title]) * len(grids[title].cells(-1)))
        if len(grids) > 1:
            notes.warn(f"Read the largest worksheet, {name!r}; table= (--table) chooses among {some(grids)}.")
        grid = grids[name]
    else:
        grid = Grid.from_text(read_text(path))
    layout = (
        fixed_layout(grid, suffix(path))
        or headerless_layout(grid, options.columns, notes)
        or plain_layout(grid, notes)
    )
    layout = chosen_columns(layout, options.columns, options.genes_in, notes)
    return _named_after_file(read_table(grid, layout, options.decimal), path)


def _of_frame(table: Table, path: Path, options: _Options, notes: Notes) -> Table:
    """A data frame's columns are chosen as a text table's are."""
    header = list(map(str, table.columns.index))
    layout = Layout("table", header, range(0), range(len(header)), None, genes_in=table.genes_in)
    chosen = chosen_columns(layout, options.columns, options.genes_in, notes)
    if chosen is layout:
        return table
    names, kind = (
        pd.Index([chosen.header[at] for at in chosen.values], object),
        chosen.format.replace("table", table.format),
    )
    table = replace(
        table, format=kind, values=table.values[:, chosen.values], columns=pd.DataFrame(index=names)
    )
    return _named_after_file(replace(table, genes_in=chosen.genes_in), path)


def _named_after_file(table: Table, path: Path) -> Table:
    if table.format == ONE_SAMPLE:
        listing_samples = (name for name in table.rows if header_names(str(name)) == "samples")
        if (name := next(listing_samples, None)) is not None and table.rows[name].nunique() > 1:
            raise ValueError(
                f"this is a long table, with a row for each gene and {name!r}. Pivot it to a column for each sample."
            )
        table.quantity, table.columns.index = table.columns.index[0], [sample_name(path)]
    return table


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
