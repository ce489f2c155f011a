"""``hgaclus compare``: the paper's comparison, as a report."""

import logging
from pathlib import Path
from typing import Any

import click

from ._options import Source, data_options, output_folder, seed_option

_logger = logging.getLogger(__name__)


@click.command()
@data_options(required=False)
@click.option(
    "--all", "every", is_flag=True, help="Report on each of the paper's data sets, with an overview."
)
@click.option(
    "-k", "--n-clusters", type=click.IntRange(min=2), help="By default, the number of known classes."
)
@click.option("--label", help='The column of known classes; "label" by default, as from a CLS file.')
@click.option(
    "--impute", is_flag=True, default=None, help="Fill missing values from the nearest neighbours first."
)
@click.option("--n-genes", type=click.IntRange(min=1), help="Keep this many of the most variable genes.")
@click.option(
    "--metric",
    type=click.Choice(["euclidean", "correlation", "spearman", "cosine"]),
    help="Euclidean by default.",
)
@click.option(
    "--runs", "n_runs", type=click.IntRange(min=1), default=50, show_default=True, help="Of each method."
)
@click.option(
    "--max-samples",
    type=click.IntRange(min=3),
    help="Compare on a random part of larger data; 2000 by default.",
)
@click.option(
    "--markdown", is_flag=True, help="Write Markdown and PNG, for a git host, in place of HTML and notebook."
)
@output_folder
@seed_option
def command(
    source: Source | None, every: bool, markdown: bool, output: Path, n_runs: int, seed: int, **choices: Any
) -> None:
    """Compare HGACLUS with k-means, PAM, KGACLUS and COWCLUS.

    Writes NAME.html, the executed notebook NAME.ipynb and the table of runs NAME.csv, and prints each page's path.
    """
    choices = {name: value for name, value in choices.items() if value is not None}
    if every == (source is not None):
        raise click.UsageError("Give either DATA or --all.")
    if every and choices:
        raise click.UsageError(
            "--all runs the paper's own settings, and takes only --runs, --seed, --markdown and -o."
        )

    from .. import io, report

    skipped: dict[str, str] = {}
    if source is None:
        jobs: dict[str, dict[str, Any]] = {name: {"data": name} for name in _available(skipped)}
    else:
        name = source.dataset or f"{source.name.removesuffix('.gz').rsplit('.', 1)[0]}-compare"
        jobs = {name: {"data": source.data, "samples": source.samples, "reading": source.reading, **choices}}
    with (
        io.atomic_folder(output, inputs=source.files if source else ()) as folder,
        report.Runner(folder, markdown=markdown) as runner,
    ):
        pages = [
            runner.run(
                "compare",
                job | {"n_runs": n_runs, "seed": seed, "name": name, "save": not markdown},
                name=name,
            )
            for name, job in jobs.items()
        ]
        if every:
            pages.append(
                runner.run(
                    "overview", {"names": list(jobs), "skipped": skipped, "seed": seed}, name="overview"
                )
            )
    for name, reason in skipped.items():
        _logger.warning("Skipped %s: %s", name, reason)
    for page in pages:
        click.echo(output / page.name)


def _available(skipped: dict[str, str]) -> list[str]:
    """The paper's data sets that are at hand, simulations first. `skipped` gets the reason for each other one."""
    from .. import datasets

    papers = [manifest for manifest in map(datasets.manifest, datasets.names()) if manifest.genetic]
    for manifest in papers:
        try:
            for key in manifest.files:
                manifest.fetch(key)
        except datasets.DatasetUnavailableError as error:
            skipped[manifest.name] = str(error)
    papers.sort(key=lambda manifest: bool(manifest.files))
    return [manifest.name for manifest in papers if manifest.name not in skipped]
