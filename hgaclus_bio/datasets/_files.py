"""Find a manifest's file in the package, in HGACLUS_DATA_DIR or by download, and verify it."""

import hashlib
import os
from pathlib import Path

_BUNDLED = Path(__file__).with_name("bundled")
_CONNECT_SECONDS, _TIMEOUT_SECONDS = 3, 15


class DatasetUnavailableError(FileNotFoundError):
    """A data set's file is not on this machine and could not be downloaded."""


def locate(path: str, sha256: str, url: str | None = None) -> Path:
    """Return the verified file. One without a `url` is bundled."""
    if url is None:
        return _verified(_BUNDLED / path, sha256)
    name = Path(path).name
    if folder := os.environ.get("HGACLUS_DATA_DIR"):
        for candidate in (Path(folder, path), Path(folder, name)):
            if candidate.is_file():
                return _verified(candidate, sha256)

    import pooch

    cache = pooch.os_cache("hgaclus_bio")
    is_offline = bool(os.environ.get("HGACLUS_OFFLINE"))
    download = (
        _refuse_download if is_offline else pooch.HTTPDownloader(timeout=(_CONNECT_SECONDS, _TIMEOUT_SECONDS))
    )
    try:
        return Path(pooch.retrieve(url, f"sha256:{sha256}", name, cache, downloader=download))
    except (OSError, ValueError) as error:
        if is_offline:
            cause = "HGACLUS_OFFLINE is set"
        elif (
            type(error) is ValueError
        ):  # pooch's error for a wrong checksum. It keeps nothing of that download.
            cause = "its checksum was wrong"
        else:
            cause = type(error).__name__
        place = Path(folder, path) if folder else f"{cache / name}, or in a folder named by HGACLUS_DATA_DIR"
        raise DatasetUnavailableError(
            f"{name} could not be downloaded ({cause}). Get it from {url} and save it as {place}."
        ) from error


def _refuse_download(*request: object) -> None:
    """A downloader for pooch, which calls it only if the file is not in its cache."""
    raise ConnectionError("HGACLUS_OFFLINE is set")


def _verified(file: Path, sha256: str) -> Path:
    with file.open("rb") as stream:
        found = hashlib.file_digest(stream, "sha256").hexdigest()
    if found != sha256:
        raise ValueError(f"{file} is not the expected file: its sha256 is {found}, not {sha256}.")
    return file
