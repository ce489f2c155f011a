"""Where a notebook's files go, and the record that closes its page."""

import os
import platform
from importlib.metadata import version
from pathlib import Path

from .. import __version__

FOLDER_VARIABLE = "HGACLUS_REPORT_DIR"
MARKDOWN_VARIABLE = "HGACLUS_REPORT_MARKDOWN"
_LIBRARIES = (
    "anndata",
    "numpy",
    "numba",
    "scipy",
    "pandas",
    "scikit-learn",
    "statsmodels",
    "matplotlib",
    "papermill",
)


def output(name: str) -> Path:
    """Return the path for a file that goes with the report; in Jupyter it is in the working folder."""
    return Path(os.environ.get(FOLDER_VARIABLE, "."), name)


def record(seed: int, hashes: dict[str, str]) -> None:
    """Show the seed, the versions, and each input's SHA-256 by name."""
    from ._blocks import Escaped, escape, say

    libraries = ", ".join(f"{library} {version(library)}" for library in _LIBRARIES)
    lines = [
        f"- Seed: {seed}",
        f"- Versions: hgaclus_bio {__version__}, Python {platform.python_version()}, {libraries}",
        *(f"- SHA-256 of {escape(name)}: `{digest}`" for name, digest in hashes.items()),
    ]
    if not os.environ.get(MARKDOWN_VARIABLE):
        lines.append("- The folder `figures` has each figure as PDF and SVG, with its numbers as CSV.")
    say("## Reproducibility\n\n{lines}", lines=Escaped("\n".join(lines)))
