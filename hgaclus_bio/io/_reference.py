"""Read the cohort whose classes are carried to another."""

from pathlib import Path
from typing import Any

from anndata import AnnData

from .._anndata.layers import views
from .._anndata.slots import is_result
from .._gene_ids import comparable, id_columns
from ._containers import ANNDATA_SUFFIXES
from ._read import read


def read_reference(path: str | Path, samples: Any, key: str | None) -> tuple[AnnData, str]:
    """The cohort and the key of its classes: by default "subtype", or its only result."""
    if key is None and not samples and Path(path).suffix.lower() not in ANNDATA_SUFFIXES:
        raise ValueError(
            f"The model comes first, and is an h5ad file, not {str(path)!r}. For a table of samples with known "
            "classes, name their column with --key."
        )
    reference = read(path, samples=samples)
    keys = [name for name, result in reference.uns.items() if is_result(result) and "model" in result]
    if key:
        return reference, key
    if "subtype" in keys:
        return reference, "subtype"
    if len(keys) == 1:
        return reference, keys[0]
    if keys:
        raise ValueError(f"{path} holds the results {', '.join(keys)}. Choose one with --key.")
    raise ValueError(
        f"{path} holds no result. `hgaclus discover` and `hgaclus cluster -o` write one; or name a column of classes "
        "with --key."
    )


def known_genes(reference: AnnData) -> set[str]:
    """Every ID and spelling of the reference's genes, for `read` to tell where another table has its genes."""
    columns = (ids for view in views(reference) for ids in id_columns(view.adata.var))
    spellings = (names for ids in columns for names in (map(str, ids), comparable(ids)))
    return set(reference.var_names).union(*spellings)
