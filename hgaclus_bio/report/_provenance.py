"""Where a notebook's files go, and the record that closes its page."""

import os
import platform
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from .. import __version__
from ..workflows._input import input_hashes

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
