"""`read`: load one file or several, join the sample sheets, and report what was decided."""

import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import anndata as ad
import numpy as np

from .._anndata.layers import Data, is_layered
from ._files import sha256
from ._join import Sheets
from ._layers import as_mudata, layer_names
from ._load import FILE_FOR_EACH_SAMPLE, Options, load_file, load_samples
from ._notes import Notes
from ._output import StrPath, files_of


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
        The rows or columns of numbers in a table that are no genes or samples. By default a plain table's are told by
        their names and values, and a doubt is an error.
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
    annotations = [annotations] if isinstance(annotations, str) else annotations
    options = Options(genes_in, genes, sheets.first, decimal, table, columns, annotations)
    if isinstance(path, str | os.PathLike):
        data = load_file(Path(path).expanduser(), options, notes)
    else:
        data = _read_several(path, options, notes)
    sheets.join_to(data, notes)
    data.uns["read"] |= sheets.record | {"notes": np.array(notes.report(), dtype=object)}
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


def _read_several(paths: Sequence[StrPath] | Mapping[str, StrPath], options: Options, notes: Notes) -> Data:
    """Each file is a layer, unless they come as a list whose first file holds one sample: then each is a sample."""
    files = [file.expanduser() for file in files_of(paths)]
    if not files:
        raise ValueError("path names no file.")
    layers: list[ad.AnnData] = []
    for file in files:
        layer_notes = Notes()
        known_samples = {sample for layer in layers for sample in layer.obs_names}
        layers.append(load_file(file, options, layer_notes, known_samples))
        if layers[0].n_obs == 1 and not isinstance(paths, Mapping):
            data = load_samples(files, options, notes)
            data.uns["read"] = {
                "file": f"{len(files):,} files",
                "format": FILE_FOR_EACH_SAMPLE,
                "sha256": sha256(*files),
            }
            return data
        if is_layered(layers[-1]):
            raise ValueError(f"{file} holds several layers itself, so it must be the only file.")
        notes.extend(layer_notes)
    data = as_mudata(dict(zip(layer_names(paths), layers, strict=True)), notes)
    data.uns["read"] = {"file": ", ".join(layer.uns["read"]["file"] for layer in layers)}
    return data
