"""From one file or folder to samples x genes: pick its reader, and take a table through the steps in order."""

import warnings
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import anndata as ad
import numpy as np
import pandas as pd

from .._anndata.layers import Data, is_layered, sheet_of
from ..core.runtime.naming import counted, some
from ._annotations.among_values import separate_annotations
from ._cls import Classes
from ._containers import ANNDATA_SUFFIXES, is_r_file, read_object, read_r
from ._files import errors_name_file, file_name, read_text, sha256, suffix
from ._formats import fixed_layout
from ._frames import DATA_FRAME, PARQUET, read_parquet
from ._grid import PLAIN_TABLE, Grid, Layout
from ._notes import Notes
from ._orientation import FROM_FORMAT, orient
from ._plain import plain_layout
from ._quantities import ONE_SAMPLE, STRANDS, choose_columns, headerless_layout
from ._sample_files import sample_files, sample_name, stack_samples
from ._sheet import Sheet
from ._table import Table, read_table
from ._tenx import find_tenx_matrix, read_tenx
from ._unsupported import UNSUPPORTED
from ._vocabulary import header_names
from ._workbook import WORKBOOK_SUFFIXES, read_largest_worksheet

FILE_FOR_EACH_SAMPLE = "a file for each sample"
_WITH_UNDECLARED_ANNOTATIONS = (PLAIN_TABLE, DATA_FRAME, PARQUET)
_WITH_EMPTY_SPACERS = (PLAIN_TABLE, "PCL", "CDT")


class Options(NamedTuple):
    """The arguments of `read`. `sheet` is the first sample sheet, which helps to orient a table."""

    genes_in: str | None
    genes: Collection[str] | None
    sheet: Sheet | Classes | None
    decimal: str | None
    table: str | None
    columns: str | None
    annotations: Collection[str] | None


def load_file(path: Path, options: Options, notes: Notes, known_samples: Collection[str] = ()) -> Data:
    """Load a file or folder, and describe it in ``uns["read"]``. Other layers' `known_samples` help to orient it."""
    with errors_name_file(path, folders=True), ThreadPoolExecutor(1) as background, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(Variable|Observation) names are not unique")
        checksum = background.submit(sha256, path)
        content, file_format = _read_content(path, options, notes)
        if isinstance(content, Table):
            genes_in, reason = orient(content, options.genes_in, options.sheet, options.genes, known_samples)
            data = _to_anndata(content, genes_in, notes)
            if options.annotations or file_format in _WITH_UNDECLARED_ANNOTATIONS:
                data = separate_annotations(
                    data, options.annotations, notes, check_samples=options.columns is None
                )
            elif file_format == ONE_SAMPLE:
                data = separate_annotations(data, (), notes)
        else:
            genes_in, reason = "columns" if f".{file_format}" in ANNDATA_SUFFIXES else "rows", FROM_FORMAT
            if options.genes_in not in (None, genes_in):
                raise ValueError(
                    f"genes_in={options.genes_in!r} does not apply: {file_format} has genes in {genes_in}."
                )
            if options.annotations:
                raise ValueError(f"annotations applies only to a table, and this is {file_format}.")
            data = content
            if is_layered(data) and options.table in data.mod:
                layer = data[options.table]
                data = ad.AnnData(layer.X, sheet_of(data).loc[layer.obs_names], layer.var)
            elif is_layered(data) and options.table is not None and not is_r_file(path):
                # In an R file the name may also be the object's, which `read_r` has checked.
                raise ValueError(f"there is no layer {options.table!r}, only {list(data.mod)}.")
    data.uns["read"] = {
        "file": file_name(path),
        "sha256": checksum.result(),
        "format": file_format,
        "genes_in": genes_in,
        "reason": reason,
    }
    if options.table:
        data.uns["read"]["table"] = options.table
    _note_what_was_read(data, notes)
    return data


def load_samples(files: list[Path], options: Options, notes: Notes) -> ad.AnnData:
    """Load a cohort from a file for each sample. A decision that several files share is noted once."""
    samples, quantities, file_notes = [], set(), Notes()
    for file in files:
        with errors_name_file(file):
            table = _read_text_or_workbook(file, options, file_notes)
            samples.append(separate_annotations(_to_anndata(table, "rows", file_notes), (), file_notes))
        quantities.add(table.quantity)
    if len(quantities.intersection(STRANDS)) > 1:
        notes.warn(
            "The samples differ in how stranded they are, so STAR's unstranded counts were taken for all."
        )
        return load_samples(files, options._replace(columns="unstranded"), notes)
    notes.extend(file_notes)
    return stack_samples(samples, files)


def _read_content(path: Path, options: Options, notes: Notes) -> tuple[Data | Table, str]:
    """What a file or folder holds, and the name of its format."""
    _refuse_unsupported(path, options)
    if is_r_file(path):
        content, saved = read_r(path, options.table, notes)
        return content, saved.r_class
    if suffix(path) in ANNDATA_SUFFIXES:
        return read_object(path), suffix(path).removeprefix(".")
    if matrix := find_tenx_matrix(path):
        return read_tenx(matrix), "10x Genomics"
    if path.is_dir():
        return load_samples(sample_files(path, notes), options, notes), FILE_FOR_EACH_SAMPLE
    reader = _read_parquet if suffix(path) in (".parquet", ".pq") else _read_text_or_workbook
    table = reader(path, options, notes)
    return table, table.format


def _refuse_unsupported(path: Path, options: Options) -> None:
    """Refuse a format that is not read, and an option that the format has no use for."""
    ending = suffix(path)
    if ending in UNSUPPORTED and path.is_file():
        raise ValueError(UNSUPPORTED[ending])
    if options.table is not None and not (is_r_file(path) or ending in (*WORKBOOK_SUFFIXES, ".h5mu")):
        raise ValueError(f"table={options.table!r} applies only to a workbook, an R file or .h5mu.")
    if options.columns is not None and (
        is_r_file(path) or ending in ANNDATA_SUFFIXES or find_tenx_matrix(path)
    ):
        raise ValueError(f"columns={options.columns!r} applies only to a text table, a workbook or Parquet.")


def _read_text_or_workbook(path: Path, options: Options, notes: Notes) -> Table:
    if suffix(path) in WORKBOOK_SUFFIXES:
        grid = read_largest_worksheet(path, options.table, notes)
    else:
        grid = Grid.from_text(read_text(path))
    layout = (
        fixed_layout(grid, suffix(path))
        or headerless_layout(grid, options.columns, notes)
        or plain_layout(grid, notes)
    )
    layout = choose_columns(layout, options.columns, options.genes_in, notes)
    return _name_single_sample(read_table(grid, layout, options.decimal), path)


def _read_parquet(path: Path, options: Options, notes: Notes) -> Table:
    """The columns of values are chosen as a text table's are, through a layout that has only a header."""
    table = read_parquet(path, notes)
    header = list(map(str, table.columns.index))
    every_column = Layout(PLAIN_TABLE, header, range(0), range(len(header)), id_column=None, genes_in=None)
    chosen = choose_columns(every_column, options.columns, options.genes_in, notes)
    if chosen is every_column:
        return table
    table = replace(
        table,
        format=ONE_SAMPLE if chosen.format == ONE_SAMPLE else table.format,
        values=table.values[:, chosen.values],
        columns=pd.DataFrame(index=pd.Index([chosen.header[at] for at in chosen.values], object)),
        genes_in=chosen.genes_in,
    )
    return _name_single_sample(table, path)


def _name_single_sample(table: Table, path: Path) -> Table:
    """In one sample's file the header names a quantity, such as "NumReads". The sample takes the file's name."""
    if table.format != ONE_SAMPLE:
        return table
    sample_column = next((name for name in table.rows if header_names(str(name)) == "samples"), None)
    if sample_column is not None and table.rows[sample_column].nunique() > 1:
        raise ValueError(
            f"this is a long table, with a row for each gene and {sample_column!r}. "
            "Pivot it to a column for each sample."
        )
    table.quantity = table.columns.index[0]
    table.columns.index = [sample_name(path)]
    return table


def _to_anndata(table: Table, genes_in: str, notes: Notes) -> ad.AnnData:
    """The table as samples x genes, without the empty rows or columns that only space the samples apart."""
    if genes_in == "rows":
        values, samples, genes = table.values.T, table.columns, table.rows
    else:
        values, samples, genes = table.values, table.rows, table.columns
    empty = [at for at in np.flatnonzero(np.isnan(values[:, 0])) if np.isnan(values[at]).all()]
    if len(empty) == len(samples):
        raise ValueError("every value is missing.")
    if empty and table.format in _WITH_EMPTY_SPACERS:
        samples_in = "columns" if genes_in == "rows" else "rows"
        notes.warn(f"Left out the {samples_in} that hold no value: {some(samples.index[empty], 10)}.")
        kept = np.delete(np.arange(len(samples)), empty)
        values, samples = values[kept], samples.iloc[kept].copy()
    return ad.AnnData(values, obs=samples, var=genes)


def _note_what_was_read(data: Data, notes: Notes) -> None:
    record = data.uns["read"]
    opening = f"Read {record['file']} ({record['format']})"
    if is_layered(data):
        notes.add(f"{opening}: {data.n_obs:,} samples in the layers {some(data.mod, 20)}.")
        return
    notes.add(
        f"{opening}: {counted(data.n_obs, 'sample')} and {data.n_vars:,} genes, "
        f"with genes in {record['genes_in']} because {record['reason']}."
    )
    for kind, names in (("sample", data.obs_names), ("gene", data.var_names)):
        if not names.is_unique:
            notes.add(
                f"Kept every {kind} whose ID is repeated: {some(names[names.duplicated()].unique(), 3)}."
            )
