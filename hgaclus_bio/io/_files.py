"""From a file on disk to its bytes or its text, whatever it was packed and encoded with."""

import bz2
import gzip
import hashlib
import lzma
import os
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

from ..core.runtime.memory import require_memory

_PACKED = (".gz", ".bgz", ".bz2", ".xz", ".zst", ".zip")
_ENCODINGS = ("utf-8", "utf-16le", "utf-16be", "cp1252")
_COPIES = 4  # How many times its own size a text table takes while it is read.
_OPENER_BY_MAGIC: dict[bytes, Any] = {
    b"\x1f\x8b": gzip.open,
    b"BZh9": bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"\x28\xb5\x2f\xfd": lambda name: pa.input_stream(name, compression="zstd"),
}
_SNIFFED_LENGTH, _MAX_NULS = 100, 3
"""A file with more NUL characters than this at its start is binary."""


def suffix(path: str | os.PathLike[str]) -> str:
    """The extension that names the format.

    >>> suffix("A.GCT.gz")
    '.gct'
    """
    name = Path(Path(path).name.lower())
    return (Path(name.stem) if name.suffix in _PACKED else name).suffix


@contextmanager
def errors_name_file(path: Path, *, folders: bool = False) -> Iterator[None]:
    """Refuse a missing or empty file, and put the path before the message of any ValueError in the block."""
    if not path.exists():
        raise FileNotFoundError(f"{path}: no such file.")
    try:
        if not (path.is_file() or (folders and path.is_dir())):
            raise ValueError("this is a folder or a pipe, not a file.")
        if path.is_file() and not path.stat().st_size:
            raise ValueError("the file is empty.")
        yield
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error.__cause__


def read_bytes(path: Path) -> bytes:
    """The file's content, unpacked."""
    opener = _opener(path)
    if opener is None:
        _require_room(path, path.stat().st_size)
        return path.read_bytes()
    pieces: list[bytes] = []
    try:
        with opener(path) as stream:
            while piece := stream.read(2**25):
                pieces.append(piece)
                _require_room(path, sum(map(len, pieces)))
    except (EOFError, OSError, RuntimeError, lzma.LZMAError, zlib.error, zipfile.BadZipFile) as error:
        raise ValueError(f"the compressed data are truncated or damaged ({error}).") from None
    return b"".join(pieces)


def read_text(path: Path) -> bytes:
    """A UTF-8, UTF-16 or Windows-1252 text, as UTF-8."""
    if (content := read_bytes(path)).isascii() and b"\0" not in content[:_SNIFFED_LENGTH]:
        return content
    from bs4 import UnicodeDammit

    decoded = UnicodeDammit(content, user_encodings=["utf-8", "cp1252"])
    text = decoded.unicode_markup or ""
    is_guessed = decoded.original_encoding not in _ENCODINGS or decoded.contains_replacement_characters
    if text and (is_guessed or text.count("\0", 0, _SNIFFED_LENGTH) > _MAX_NULS):
        is_cut = len(decoded.markup) % 2 and decoded.detector.sniffed_encoding in ("utf-16le", "utf-16be")
        raise ValueError(
            "the UTF-16 text is truncated."
            if is_cut
            else "this is not text in UTF-8, UTF-16 or Windows-1252, and its extension names no format that is read."
        )
    return text.encode()


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """`path` itself, or an unpacked scratch copy, for libraries that open files by name."""
    if path.suffix.lower() not in _PACKED:
        yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, path.stem)
        copy.write_bytes(read_bytes(path))
        yield copy


def file_name(path: Path) -> str:
    """The file's name as text that h5ad can store, whatever the locale."""
    return os.fsencode(path.name or path.resolve().name).decode(errors="replace")


def sha256(*paths: Path) -> str:
    """The checksum of some files together. Those in a folder are taken in the order of their names."""
    digest = hashlib.sha256()
    files: list[Path] = []
    for path in paths:
        files += sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]
    for part in files:
        with part.open("rb") as file:
            while piece := file.read(2**23):
                digest.update(piece)
    return digest.hexdigest()


def _opener(path: Path) -> Any:
    """The function that opens a compressed file, by its first bytes or else its extension. None for a plain file."""
    with path.open("rb") as file:
        start = file.read(max(map(len, _OPENER_BY_MAGIC)))
    for magic, opener in _OPENER_BY_MAGIC.items():
        if start.startswith(magic):
            return opener
    return {".zip": _open_only_member, ".bz2": bz2.open}.get(path.suffix.lower())


def _open_only_member(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
        if len(names) != 1:
            raise ValueError(f"the archive holds {len(names)} files, not one. Unpack the one to read.")
        return archive.open(names[0])


def _require_room(path: Path, n_bytes: int) -> None:
    require_memory(_COPIES * n_bytes, f"Reading {path}", "Convert it to h5ad or zarr on a larger machine.")
