"""Read an expression file."""

from pathlib import Path
from typing import Literal

import anndata as ad
import pandas as pd

from ._output import StrPath


def read(
    path: StrPath, *, samples: StrPath | None = None, genes_in: Literal["rows", "columns"] | None = None
) -> ad.AnnData:
    """Read h5ad, GCT 1.2 or a plain table into samples x genes."""
    path = Path(path)
    if path.suffix == ".h5ad":
        adata = ad.read_h5ad(path)
    else:
        gct = ".gct" in path.suffixes
        sep = "," if ".csv" in path.suffixes else r"\t| " if ".tab" in path.suffixes else "\t"
        table = pd.read_csv(path, sep=sep, skiprows=2 * gct, index_col=0, converters={0: str})
        values = table.select_dtypes("number").astype(float)
        adata = ad.AnnData(values if genes_in == "columns" else values.T)
    if samples is not None:
        sep = "," if ".csv" in Path(samples).suffixes else "\t"
        adata.obs = adata.obs.join(pd.read_csv(samples, sep=sep, index_col=0, converters={0: str}))
    return adata
