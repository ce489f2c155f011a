"""What ``discover`` and ``genes`` share: the options for gene sets and output, and the run of the notebook."""

from pathlib import Path
from typing import Any

import click

from ._options import Command, Source

_OPTIONS = (
    click.option(
        "--gene-sets",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        help="A GMT file of gene sets to test each cluster for.",
    ),
    click.option("--gene-symbols", metavar="COLUMN", help="The gene annotation to name and match genes by."),
    click.option("--markdown", is_flag=True, help="Write only the page, as Markdown and PNG for a git host."),
    click.option(
        "-o",
        "--output",
        type=click.Path(path_type=Path),
        default="out",
        show_default=True,
        help="The folder to write in.",
    ),
)


def study_options(command: Command) -> Command:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def write_study(notebook: str, source: Source, *, markdown: bool, output: Path, **parameters: Any) -> None:
    """Run `notebook` into `output`, whole or not at all, and print the page's path."""
    from .. import io, report

    parameters |= {
        "data": source.data,
        "samples": source.samples,
        "reading": source.reading,
        "save": not markdown,
    }
    name = (source.dataset if markdown else None) or "report"
    with io.atomic_folder(output, inputs=[*source.files, parameters["gene_sets"]]) as folder:
        page = report.run(notebook, parameters, folder, name=name, markdown=markdown)
    click.echo(output / page.name)
