"""Where a notebook's data come from, where its files go, and the record that closes its page."""

import hashlib
import os
import platform
from importlib.metadata import version
from inspect import signature
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .. import __version__, datasets, io

if TYPE_CHECKING:
    from anndata import AnnData

FOLDER_VARIABLE = "HGACLUS_REPORT_DIR"
_LIBRARIES = (
    "anndata",
    "numpy",
    "numba",
    "scipy",
    "pandas",
    "scikit-learn",
    "scanpy",
    "statsmodels",
    "matplotlib",
    "papermill",
)


def load(data: str, *, samples: str | None = None, prepared: bool = True, **reading: Any) -> "AnnData":
    """Read a file with `hgaclus_bio.read` and its options, or else load the data set of that name.

    Unless `prepared`, a data set comes as it was measured: its usual genes may have been chosen with its labels.
    """
    if data in datasets.names() and not Path(data).is_file():
        loader = getattr(datasets, data)
        adata = loader(prepared=prepared) if "prepared" in signature(loader).parameters else loader()
        if samples is not None:
            io.add_samples(adata, samples)
        return adata
    return io.read(data, samples=samples, **reading)


def output(name: str) -> Path:
    """Return the path for a file that goes with the report; in Jupyter it is in the working folder."""
    return Path(os.environ.get(FOLDER_VARIABLE, "."), name)


def closing(adata: "AnnData", seed: int) -> None:
    """Show the seed, the versions and the input's hash. Pass `adata` as it was loaded."""
    record(seed, input_hashes(adata))


def record(seed: int, hashes: dict[str, str]) -> None:
    """Like `closing`, given each input's SHA-256 by name."""
    from ._blocks import Escaped, escape, say

    libraries = ", ".join(f"{library} {version(library)}" for library in _LIBRARIES)
    lines = [
        f"- Seed: {seed}",
        f"- Versions: hgaclus_bio {__version__}, Python {platform.python_version()}, {libraries}",
        *(f"- SHA-256 of {escape(name)}: `{digest}`" for name, digest in hashes.items()),
    ]
    say("## Reproducibility\n\n{lines}", lines=Escaped("\n".join(lines)))


def input_hashes(adata: "AnnData") -> dict[str, str]:
    """The SHA-256 of each file that `adata` came from, or of its matrix if there is none."""
    read = adata.uns.get("read", {})
    pairs = ("file", "sha256"), ("samples_file", "samples_sha256")
    if files := {Path(read[name]).name: read[digest] for name, digest in pairs if read.get(digest)}:
        return files
    import numpy as np
    from scipy import sparse

    digest, rows = hashlib.sha256(), max(1, 2**22 // adata.n_vars)
    for start in range(0, adata.n_obs, rows):
        block = adata.X[start : start + rows]
        digest.update(np.ascontiguousarray(block.toarray() if sparse.issparse(block) else block, "<f8").data)
    return {"the matrix, as float64 by rows": digest.hexdigest()}
