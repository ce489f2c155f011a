"""Find the folders that sit beside the package in a checkout and inside it in a wheel."""

from pathlib import Path


def shipped(folder: str) -> Path:
    """Return the path of ``data_manifests`` or ``notebooks``."""
    package = Path(__file__).parent
    return package / folder if (package / folder).is_dir() else package.parent / folder
