"""A report with its files, in a folder of the user's."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from .. import io
from ._runner import run

_OPTIONAL_TABLES = (
    *("markers", "enrichment", "associations", "cox"),
    *("panel", "panel-accuracy", "layer-support", "layer-conflicts"),
)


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
    is_rerun = markdown_name is None and (folder / f"{name}.ipynb").is_file()
    with io.atomic_folder(folder, inputs=inputs) as staged:
        if before is not None:
            before(staged)
        page = run(
            notebook, parameters, staged, name=markdown_name or name, markdown=markdown_name is not None
        )
        tables = [Path("tables", f"{name}-{table}.csv") for table in _OPTIONAL_TABLES]
        stale = [folder / table for table in tables if is_rerun and not (staged / table).exists()]
    # A table of the run that this one replaces would pass for one of its results.
    for table in stale:
        table.unlink(missing_ok=True)
    return folder / page.name
