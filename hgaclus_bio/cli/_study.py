"""What the commands that write a report share: their options, and the run of the notebook."""

from pathlib import Path
from typing import Any

import click

from ._options import Source, output_folder, together

survival_options = together(
    click.option("--time", metavar="COLUMN", help="Follow-up times, for survival."),
    click.option(
        "--event", metavar="COLUMN", help="Whether follow-up ended in the event: 0 and 1, alive and dead, ..."
    ),
    click.option(
        "--event-value",
        metavar="VALUE",
        help="The value of --event that marks an event, in any other coding.",
    ),
    click.option(
        "--time-unit", metavar="UNIT", help="What --time is in, such as months, unless its name says so."
    ),
    click.option("--covariates", metavar="A,B", multiple=True, help="What the Cox model adjusts for."),
)
output_options = together(
    click.option("--markdown", is_flag=True, help="Write only the page, as Markdown and PNG for a git host."),
    output_folder,
)
study_options = together(
    click.option(
        "--gene-sets",
        metavar="FILE|hallmark|go|none",
        help="The gene sets to test each cluster for: a GMT file, or a collection that needs no set-up.",
    ),
    click.option("--gene-symbols", metavar="COLUMN", help="The gene annotation to name and match genes by."),
    output_options,
)


def write_study(
    notebook: str, name: str, source: Source, *, markdown: bool, output: Path, **parameters: Any
) -> None:
    """Run `notebook` into `output`, whole or not at all, and print the page's path. Its files start with `name`."""
    from .. import report

    parameters |= {
        "data": source.data,
        "samples": source.samples,
        "reading": source.reading,
        "save": not markdown,
    }
    inputs = [
        *source.files,
        parameters.get("gene_sets"),
        parameters.get("model"),
        *parameters.get("model_samples", ()),
    ]
    markdown_name = (source.dataset if "model" not in parameters else None) or name
    page = report.write_report(
        notebook,
        parameters,
        output,
        name=name,
        inputs=inputs,
        markdown_name=markdown_name if markdown else None,
    )
    click.echo(page)
