"""What ``discover`` and ``genes`` share: the options for gene sets and output, and the run of the notebook."""

from pathlib import Path
from typing import Any

import click

from ._options import Command, Source, output_folder

_OPTIONAL_TABLES = ("markers", "enrichment", "associations", "cox")
_OPTIONS = (
    click.option(
        "--gene-sets",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        help="A GMT file of gene sets to test each cluster for.",
    ),
    click.option("--gene-symbols", metavar="COLUMN", help="The gene annotation to name and match genes by."),
    click.option("--markdown", is_flag=True, help="Write only the page, as Markdown and PNG for a git host."),
    output_folder,
)


def study_options(command: Command) -> Command:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def write_study(
    notebook: str, name: str, source: Source, *, markdown: bool, output: Path, **parameters: Any
) -> None:
    """Run `notebook` into `output`, whole or not at all, and print the page's path. Its files start with `name`."""
    from .. import io, report

    parameters |= {
        "data": source.data,
        "samples": source.samples,
        "reading": source.reading,
        "save": not markdown,
    }
    inputs = [*source.files, parameters["gene_sets"]]
    is_rerun = not markdown and (output / f"{name}.ipynb").is_file()
    with io.atomic_folder(output, inputs=inputs) as folder:
        page_name = (source.dataset if markdown else None) or name
        page = report.run(notebook, parameters, folder, name=page_name, markdown=markdown)
        tables = [Path("tables", f"{name}-{table}.csv") for table in _OPTIONAL_TABLES]
        stale = [output / table for table in tables if is_rerun and not (folder / table).exists()]
    # A table of the run that this one replaces would pass for one of its results.
    for table in stale:
        table.unlink(missing_ok=True)
    click.echo(output / page.name)
