"""The package's extras. Only an old R needs an old rpy2, and only the machine that installs it knows which it has."""

import re
import shutil
import subprocess
from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface

NEW_R = (4, 5)
"""rpy2-rinterface 3.6.6 and later do not load an R before this, such as Debian 12's."""


def has_old_r() -> bool:
    if not shutil.which("R"):
        return False
    version = re.search(
        r"(\d+)\.(\d+)", subprocess.run(["R", "--version"], capture_output=True, text=True).stdout
    )
    return version is not None and tuple(map(int, version.groups())) < NEW_R


class Extras(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        metadata["optional-dependencies"] = {
            "r": ["rpy2>=3.6", *["rpy2-rinterface<3.6.6"] * has_old_r()],
            "dask": ["dask[array,distributed]>=2027.1", "xarray>=2026.12"],
        }
