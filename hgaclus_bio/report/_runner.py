"""Execute a notebook with papermill, and write it out as a report."""

import ast
import glob
import json
import logging
import os
import re
import sys
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

from .._shipped import shipped
from ._kernel import own_kernel
from ._provenance import FOLDER_VARIABLE, MARKDOWN_VARIABLE

_COLOUR_CODES = re.compile(r"\x1b\[[0-9;]*m")


class Runner:
    """Run notebooks into one folder. They share a kernel, so only the first pays for the imports.

    Parameters
    ----------
    folder
        An existing folder, such as that of `hgaclus_bio.io.atomic_folder`.
    markdown
        Write ``<name>.md`` and ``figures/``, which a git host can show, in place of ``<name>.html`` and
        ``<name>.ipynb``.
    """

    def __init__(self, folder: Path, *, markdown: bool = False) -> None:
        self._folder, self._markdown = Path(folder).resolve(), markdown

    def __enter__(self) -> Self:
        self._stack = ExitStack()
        environment = {FOLDER_VARIABLE: str(self._folder), MARKDOWN_VARIABLE: "1" if self._markdown else ""}
        self._kernel = self._stack.enter_context(own_kernel(**environment))
        return self

    def __exit__(self, *exception: object) -> None:
        self._stack.close()

    def run(self, notebook: str | Path, parameters: Mapping[str, Any], *, name: str = "report") -> Path:
        """Execute a shipped notebook, or the one at a Path, and return the page that was written.

        Raises ValueError for a parameter that the notebook does not declare, and RuntimeError, with the
        cell's own message, if a cell fails.
        """
        logging.getLogger(__name__).info("Making the %s report ...", name)
        import nbformat
        import papermill

        from ._page import write_html, write_markdown

        path = notebook if isinstance(notebook, Path) else shipped("notebooks") / f"{notebook}.ipynb"
        template = nbformat.read(path, as_version=4)
        declared = _declared_parameters(template)
        if unknown := sorted(set(parameters) - set(declared)):
            raise ValueError(f"{path.name} has no parameter {unknown[0]!r}. It has {', '.join(declared)}.")
        try:
            executed = papermill.execute_notebook(
                template,
                None,
                # papermill would turn numpy integers, tuples and ranges into strings.
                json.loads(json.dumps(dict(parameters), default=_plain)),
                kernel_name="python3",
                language="python",
                km=self._kernel,
                progress_bar={"desc": name, "unit": "step", "leave": False, "disable": None},
                stderr_file=sys.stderr,
                start_timeout=600,
            )
        except papermill.PapermillExecutionError as error:
            trace = _COLOUR_CODES.sub("", "\n".join(error.traceback))
            raise RuntimeError(f"The report failed with {error.ename}: {error.evalue}") from Exception(trace)

        if self._markdown:
            return write_markdown(executed, self._folder / f"{name}.md")
        executed.metadata.papermill["input_path"] = path.name
        executed.metadata["hgaclus"] = {
            "files": sorted(file.name for file in self._folder.glob(f"*/{glob.escape(name)}-*"))
        }
        for cell in executed.cells:
            if cell.cell_type == "code":
                cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
        nbformat.write(executed, self._folder / f"{name}.ipynb")
        return write_html(executed, self._folder / f"{name}.html")


def run(
    notebook: str | Path,
    parameters: Mapping[str, Any],
    folder: Path,
    *,
    name: str = "report",
    markdown: bool = False,
) -> Path:
    """Write one report and return its page. See `Runner`."""
    with Runner(folder, markdown=markdown) as runner:
        return runner.run(notebook, parameters, name=name)


def _declared_parameters(notebook: Any) -> list[str]:
    sources = [cell.source for cell in notebook.cells if "parameters" in cell.metadata.get("tags", ())]
    nodes = ast.walk(ast.parse("\n".join(sources)))
    return [node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]


def _plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.tolist() if hasattr(value, "tolist") else list(value)
