"""Outputs appear whole or not at all, and never in the place of an input."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

StrPath = str | os.PathLike[str]


def files_of(data: StrPath | Sequence[StrPath] | Mapping[str, StrPath]) -> list[Path]:
    """The paths in one path, a list of them, or a dictionary of them."""
    if isinstance(data, str | os.PathLike):
        return [Path(data)]
    return [Path(path) for path in (data.values() if isinstance(data, Mapping) else data)]


@contextmanager
def atomic_file(path: StrPath, *, inputs: Iterable[StrPath | None] = ()) -> Iterator[Path]:
    """Yield a scratch path with the same name as `path`, and move it there if the block succeeds.

    Enter the block before a long computation, so that a bad destination is refused at once.

    Parameters
    ----------
    path
        The file to write. Missing parent folders are made.
    inputs
        Files or folders that the job reads. Writing over one, or into one, is an error.
    """
    target = Path(path).resolve()
    _check_destination(target, inputs)
    with _scratch(target) as scratch:
        staged = scratch / Path(path).name
        yield staged
        target.parent.mkdir(parents=True, exist_ok=True)
        staged.replace(target)


@contextmanager
def atomic_folder(path: StrPath, *, inputs: Iterable[StrPath | None] = ()) -> Iterator[Path]:
    """Yield an empty scratch folder, and move its files into `path` if the block succeeds.

    Files of the same name in `path` are replaced, and all others are left alone.

    Parameters
    ----------
    path
        The folder to write. It is made if it is missing.
    inputs
        Files or folders that the job reads. Writing over one, or into one, is an error.
    """
    target, inputs = Path(path).resolve(), list(inputs)
    _refuse_inputs(target, inputs)
    if target.exists() and not target.is_dir():
        raise FileExistsError(f"Cannot make the folder {target}: a file has that name.")
    with _scratch(target) as scratch:
        staged = scratch / "output"
        staged.mkdir()
        yield staged
        if not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            staged.replace(target)
            return
        moves = {file: target / file.relative_to(staged) for file in staged.rglob("*") if file.is_file()}
        for destination in moves.values():
            _check_destination(destination, inputs)
        for destination in moves.values():
            destination.parent.mkdir(parents=True, exist_ok=True)
        for file, destination in moves.items():
            file.replace(destination)


def _check_destination(file: Path, inputs: Iterable[StrPath | None]) -> None:
    _refuse_inputs(file, inputs)
    if file.exists() and not file.is_file():
        raise FileExistsError(f"Cannot write the file {file}: a folder or a device has that name.")


def _refuse_inputs(target: Path, inputs: Iterable[StrPath | None]) -> None:
    """Refuse a `target` that is an input or lies inside one, under any spelling or link."""
    existing = [place for place in (target, *target.parents) if place.exists()]
    for source in inputs:
        if source is not None and Path(source).exists() and any(place.samefile(source) for place in existing):
            raise FileExistsError(f"Writing {target} would change the input {source}. Choose another output.")


@contextmanager
def _scratch(target: Path) -> Iterator[Path]:
    """A hidden folder on the target's own file system, where a rename cannot stop halfway."""
    home = next(place for place in (target, *target.parents) if place.is_dir())
    try:
        scratch = tempfile.TemporaryDirectory(prefix=".hgaclus-", dir=home)
    except OSError as error:
        raise type(error)(f"Cannot write in {home}: {error.strerror}.") from None
    with scratch as name:
        yield Path(name)
