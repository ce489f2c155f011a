"""Single-cell counts in 10x Genomics' formats, as Cell Ranger and STARsolo write them."""

import zlib
from pathlib import Path

import anndata as ad
import pandas as pd
from anndata.utils import make_index_unique

from ._files import suffix

TENX_SUFFIXES = (".mtx", ".h5")


def find_tenx_matrix(path: Path) -> Path | None:
    """The file with the counts, if `path` is one or is a folder that holds one."""
    if not path.is_dir():
        return path if suffix(path) in TENX_SUFFIXES else None
    found = sorted(path.glob("*matrix.mtx*")) or sorted(path.glob("filtered_*_bc_matri*/**/matrix.mtx*"))
    if len(found) > 1:
        raise ValueError(
            f"this folder holds {len(found)} 10x matrices. Name one of them, such as {found[0].name}."
        )
    return found[0] if found else None


def read_tenx(path: Path) -> ad.AnnData:
    """An .h5 file, or an .mtx file with its genes and barcodes beside it."""
    try:
        return _read_h5(path) if suffix(path) == ".h5" else _read_mtx(path)
    except (OSError, EOFError, zlib.error, KeyError, ValueError, IndexError) as error:
        advice = (
            "For kallisto, read the abundance.tsv beside it; save any other HDF5 file as h5ad."
            if suffix(path) == ".h5"
            else "It needs matrix.mtx, barcodes.tsv, and features.tsv or genes.tsv, each plain or gzipped."
        )
        raise ValueError(f"this is not a 10x Genomics matrix ({error}). {advice}") from error


def _read_h5(path: Path) -> ad.AnnData:
    from scanpy.io import read_10x_h5

    return read_10x_h5(path)


def _read_mtx(matrix: Path) -> ad.AnnData:
    """As ``scanpy.io.read_10x_mtx``, which takes genes.tsv only plain, and no mix of plain and gzipped files."""
    features = _read_beside(matrix, "genes.tsv", "features.tsv")
    barcodes = _read_beside(matrix, "barcodes.tsv")
    adata = ad.io.read_mtx(matrix).T
    if adata.shape != (len(barcodes), len(features)):
        raise ValueError(
            f"it has {adata.n_obs:,} cells and {adata.n_vars:,} genes, but {len(barcodes):,} barcodes and "
            f"{len(features):,} features are listed"
        )
    symbols = features.get(1, features[0])
    adata.obs_names = barcodes[0].to_numpy()
    adata.var_names = make_index_unique(pd.Index(symbols.where(symbols != "", features[0]).to_numpy()))
    adata.var["gene_ids"] = features[0].to_numpy()
    if features.shape[1] < 3:
        return adata
    adata.var["feature_types"] = features[2].to_numpy()
    is_gene = adata.var["feature_types"] == "Gene Expression"
    return adata[:, is_gene].copy() if is_gene.any() else adata


def _read_beside(matrix: Path, *names: str) -> pd.DataFrame:
    """The first of these tables that lies beside the matrix, with the same prefix, as in GSM1_barcodes.tsv.gz."""
    prefix = matrix.name.partition("matrix.mtx")[0]
    for name in names:
        for ending in ("", ".gz"):
            if (file := matrix.with_name(prefix + name + ending)).is_file():
                return pd.read_csv(file, sep="\t", header=None, dtype=str, keep_default_na=False)
    raise FileNotFoundError(f"there is no {prefix}{names[-1]} beside it")
