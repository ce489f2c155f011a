"""Where a workflow's data come from, and the checks of its options that are due before any long step."""

import hashlib
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .. import datasets, io
from .._anndata.layers import Data, views
from ..tl._gene_sets import GeneSetIds


def dataset_name(data: Any) -> str | None:
    """`data`, if it names a data set and no file."""
    return data if isinstance(data, str) and data in datasets.names() and not Path(data).is_file() else None


def load(data: Any, *, samples: Any = None, prepared: bool = True, **reading: Any) -> Data:
    """Read files with `hgaclus_bio.read` and its options, or else load the data set of that name.

    Unless `prepared`, a data set comes as it was measured: its usual genes may have been chosen with its labels.
    """
    if dataset_name(data) is None:
        return io.read(data, samples=samples, **reading)
    if reading.get("genes_in") or reading.get("table"):
        raise ValueError(f"--genes-in and --table apply to a file, and {data} is a data set.")
    loader = getattr(datasets, data)
    adata = loader(prepared=prepared) if "prepared" in signature(loader).parameters else loader()
    if samples:
        io.add_samples(adata, samples, decimal=reading.get("decimal"), cls_codes=reading.get("cls_codes"))
    return adata


def title(loaded: Data) -> str:
    if "read" in loaded.uns:
        return str(loaded.uns["read"]["file"])
    return loaded.uns.get("dataset", {}).get("title", "the cohort")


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
    hashes = {}
    for view in views(data):
        digest, rows = hashlib.sha256(), max(1, 2**22 // max(view.adata.n_vars, 1))
        for start in range(0, view.adata.n_obs if view.adata.X is not None else 0, rows):
            block = view.adata.X[start : start + rows]
            digest.update(
                np.ascontiguousarray(block.toarray() if sparse.issparse(block) else block, "<f8").data
            )
        hashes[f"{view.name or 'the matrix'}, as float64 by rows"] = digest.hexdigest()
    return hashes


def symbol_column(genes: pd.DataFrame, given: str | None) -> str | None:
    """The annotation to name genes by, if one was given."""
    if given is not None and given not in genes:
        raise ValueError(
            f"--gene-symbols {given!r} is not among the gene annotations, {list(genes.columns)}."
        )
    return given


def id_column(genes: pd.DataFrame, gene_sets: dict[str, list[str]], given: str | None) -> str | None:
    """The `gene_symbols` of `tl.enrichment`, after a check that the sets match."""
    GeneSetIds(gene_sets).match({"var": genes}, symbol_column(genes, given))
    return given
