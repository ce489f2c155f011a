"""The collections of gene sets that are bundled or downloaded by name."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from .. import io
from ._manifest import Manifest, read_manifest

COLLECTIONS = ("hallmark", "go")


def gene_sets(name: str = "go") -> dict[str, Collection[str]]:
    """Load a collection of gene sets, by human gene symbol, for `tl.enrichment`. Mouse genes match by their symbols.

    Parameters
    ----------
    name
        "go" for the Gene Ontology's biological processes, which are bundled; or "hallmark" for MSigDB's 50 hallmark
        sets, which are downloaded once.

    Examples
    --------
    >>> "AURKA" in gene_sets("go")["mitotic spindle organization"]
    True
    """
    path = collection_manifest(name).fetch("gene_sets")
    if path.suffix == ".gmt":
        return dict(io.read_gmt(path))
    table = pd.read_parquet(path)
    # There is a row for each term and gene, and a term's rows lie together.
    first_rows = np.flatnonzero(np.diff(table["term"].cat.codes, prepend=-1))
    genes = np.split(table["gene"].to_numpy(object), first_rows[1:])
    return dict(zip(table["term"].iloc[first_rows], genes, strict=True))


def collection_manifest(name: str) -> Manifest:
    if name not in COLLECTIONS:
        raise ValueError(
            f"There is no collection of gene sets {name!r}. Choose from {', '.join(COLLECTIONS)}."
        )
    return read_manifest(f"gene_sets/{name}")
