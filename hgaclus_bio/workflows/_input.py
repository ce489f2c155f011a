"""Where a workflow's data come from, and the checks of its options that are due before any long step."""

import hashlib
from collections.abc import Mapping
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from .. import datasets, io
from .._anndata.layers import Data, is_layered, views
from ..core.runtime.threads import spans
from ..datasets._manifest import dataset_name
from ..io._layers import as_mudata, quiet_mudata
from ..io._notes import Notes

_VALUES_AT_ONCE = 2**22


def load(data: Any, *, samples: Any = None, prepared: bool = True, **reading: Any) -> Data:
    """Copy an object, read files with `hgaclus_bio.read` and its options, or else load the data set of that name.

    Unless `prepared`, a data set comes as it was measured: its usual genes may have been chosen with its labels.
    """
    if isinstance(samples, pd.DataFrame):
        raise TypeError("samples must name a file. Join a data frame to the object's obs instead.")
    if isinstance(data, Mapping) and all(isinstance(layer, AnnData) for layer in data.values()):
        data = as_mudata({layer: adata.copy() for layer, adata in data.items()}, Notes())
    if is_object(data):
        with quiet_mudata(is_layered(data)):
            adata = data.to_memory(copy=True) if isinstance(data, AnnData) else data.copy()
        if samples:
            io.add_samples(adata, samples)
        return adata
    if isinstance(data, pd.DataFrame | np.ndarray):
        raise TypeError(
            "data must be an AnnData object or a file. With samples in rows, pass anndata.AnnData(data)."
        )
    if dataset_name(data) is None:
        if isinstance(data, str) and data.isidentifier() and not Path(data).exists():
            raise FileNotFoundError(
                f"{data!r} is neither a file nor one of the data sets {', '.join(datasets.names())}."
            )
        return io.read(data, samples=samples, **reading)
    if reading.get("genes_in") or reading.get("table"):
        raise ValueError(f"--genes-in and --table apply to a file, and {data} is a data set.")
    loader = getattr(datasets, data)
    adata = loader(prepared=prepared) if "prepared" in signature(loader).parameters else loader()
    if samples:
        io.add_samples(adata, samples, decimal=reading.get("decimal"), cls_codes=reading.get("cls_codes"))
    return adata


def is_object(data: Any) -> bool:
    return isinstance(data, AnnData) or is_layered(data)


def input_files(*sources: Any) -> list[str]:
    """The files among some arguments of a workflow."""
    given = (
        file for source in sources if source is not None and not is_object(source) for file in _paths(source)
    )
    return [str(file.resolve()) for file in given if file.exists()]


def _paths(source: Any) -> list[Path]:
    if isinstance(source, Mapping):
        source = list(source.values())
    parts = source if isinstance(source, list | tuple) else [source]
    return [Path(part).expanduser() for part in parts if isinstance(part, str | Path)]


def title(loaded: Data, otherwise: str = "the cohort") -> str:
    if "read" in loaded.uns:
        return str(loaded.uns["read"]["file"])
    return loaded.uns.get("dataset", {}).get("title", otherwise)


def origin(loaded: Data) -> str:
    """Where the data come from, and how they were read."""
    if "dataset" not in loaded.uns or "read" in loaded.uns:
        return " ".join(loaded.uns.get("read", {}).get("notes", ()))
    about = datasets.manifest(loaded.uns["dataset"]["name"])
    text = about.description.partition(" Prepared:")[0]  # Each report lists its own steps.
    return f"{text} Source: {about.source} Citation: {about.citation}"


def input_hashes(data: Data) -> dict[str, str]:
    """The SHA-256 of each file that `data` came from, or of each matrix if there is none."""
    records = [
        data.uns.get("read", {}),
        *(view.adata.uns.get("read", {}) for view in views(data) if view.name),
    ]
    pairs = [
        (record.get(f"{kind}file"), record.get(f"{kind}sha256"))
        for record in records
        for kind in ("", "samples_")
    ]
    if files := {name: digest for name, digest in pairs if digest}:
        return files
    return {
        f"{view.name or 'the matrix'}, as float64 by rows": _matrix_hash(view.adata) for view in views(data)
    }


def _matrix_hash(adata: AnnData) -> str:
    digest = hashlib.sha256()
    if adata.X is not None:
        for rows in spans(adata.n_obs, max(1, _VALUES_AT_ONCE // max(adata.n_vars, 1))):
            block = adata.X[rows]
            digest.update(
                np.ascontiguousarray(block.toarray() if sparse.issparse(block) else block, "<f8").data
            )
    return digest.hexdigest()


def symbol_column(genes: pd.DataFrame, given: str | None) -> str | None:
    """The annotation to name genes by, if one was given."""
    if given is not None and given not in genes:
        raise ValueError(
            f"gene_symbols={given!r} (--gene-symbols) is not among the gene annotations, {list(genes.columns)}."
        )
    return given
