"""Find the folders that sit beside the package in a checkout and inside it in a wheel."""

from pathlib import Path


def shipped(folder: str) -> Path:
    """Return the path of ``data_manifests`` or ``notebooks``."""
    package = Path(__file__).parent
    in_wheel, in_checkout = package / folder, package.parent / folder
    return in_wheel if in_wheel.is_dir() else in_checkout
