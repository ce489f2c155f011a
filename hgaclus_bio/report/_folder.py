"""A report with its files, in a folder of the user's."""

import json
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from .. import io
from ._runner import run

_UNLISTED_TABLES = ("markers", "enrichment", "associations", "cox")
"""What a run may have left if its notebook does not list its files."""


def write_report(
    notebook: str,
    parameters: Mapping[str, Any],
    folder: Path,
    *,
    name: str,
    inputs: Iterable[Any] = (),
    markdown_name: str | None = None,
    before: Callable[[Path], None] | None = None,
) -> Path:
    """Run `notebook` into `folder`, whole or not at all, and return the page. Its files start with `name`.

    With a `markdown_name`, only the page is written, as Markdown. `before` may put files there for the notebook.
    """
    earlier = [] if markdown_name else _files_of_earlier_run(folder, name)
    with io.atomic_folder(folder, inputs=inputs) as staged:
        if before is not None:
            before(staged)
        page = run(
            notebook, parameters, staged, name=markdown_name or name, markdown=markdown_name is not None
        )
        stale = [file for file in earlier if not (staged / file.relative_to(folder)).exists()]
    # A table or figure of the run that this one replaces would pass for one of its results.
    for file in stale:
        file.unlink(missing_ok=True)
    return folder / page.name


def _files_of_earlier_run(folder: Path, name: str) -> list[Path]:
    try:
        metadata = json.loads((folder / f"{name}.ipynb").read_bytes())["metadata"]
    except OSError, ValueError, KeyError:
        return []
    listed = metadata.get("hgaclus", {}).get("files", [f"{name}-{table}.csv" for table in _UNLISTED_TABLES])
    return [
        file for part in ("tables", "figures") for file in (folder / part).glob("*") if file.name in listed
    ]
