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
    "--all", "all_data_sets", is_flag=True, help="Report on each of the paper's data sets, with an overview."
)
@click.option(
    "-k",
    "--n-clusters",
    type=click.IntRange(min=2),
    help="The number of clusters; by default, of known classes.",
)
@click.option("--label", help='The column of known classes; "label" by default, as from a CLS file.')
@click.option(
    "--impute", is_flag=True, default=None, help="Fill missing values from the nearest neighbours first."
)
@click.option("--n-genes", type=click.IntRange(min=1), help="Keep this many of the most variable genes.")
@click.option(
    "--metric",
    type=click.Choice(["euclidean", "correlation", "spearman", "cosine"]),
    help="The distance between samples; Euclidean by default.",
)
@click.option(
    "--runs", "n_runs", type=click.IntRange(min=1), default=50, show_default=True, help="Runs of each method."
)
@click.option(
    "--max-samples",
    type=click.IntRange(min=3),
    help="Compare on a random subset of this many samples at most; 2000 by default.",
)
@click.option(
    "--markdown", is_flag=True, help="Write Markdown and PNG, for a git host, in place of HTML and notebook."
)
@output_folder
@seed_option
def command(
    source: Source | None,
    all_data_sets: bool,
    markdown: bool,
    output: Path,
    n_runs: int,
    seed: int,
    **choices: Any,
) -> None:
    """Compare HGACLUS with k-means, PAM, KGACLUS and COWCLUS.

    Writes NAME.html, the executed notebook NAME.ipynb and the table of runs NAME.csv, and prints each page's path.
    """
    choices = {name: value for name, value in choices.items() if value is not None}
    if all_data_sets == (source is not None):
        raise click.UsageError("Give either DATA or --all.")
    if all_data_sets and choices:
        raise click.UsageError(
            "--all runs the paper's own settings, and takes only --runs, --seed, --markdown and -o."
        )

    from .. import io, report

    skipped: dict[str, str] = {}
    if source is None:
        available, skipped = _paper_data_sets()
        jobs: dict[str, dict[str, Any]] = {name: {"data": name} for name in available}
    else:
        stem = source.name.removesuffix(".gz").rsplit(".", 1)[0]
        name = source.dataset or f"{stem}-compare"
        jobs = {name: {"data": source.data, "samples": source.samples, "reading": source.reading, **choices}}
    with (
        io.atomic_folder(output, inputs=source.files if source else ()) as folder,
        report.Runner(folder, markdown=markdown) as runner,
    ):
        shared = {"n_runs": n_runs, "seed": seed, "save": not markdown}
        pages = [
            runner.run("compare", job | shared | {"name": name}, name=name) for name, job in jobs.items()
        ]
        if all_data_sets:
            overview = {"names": list(jobs), "skipped": skipped, "seed": seed}
            pages.append(runner.run("overview", overview, name="overview"))
    for name, reason in skipped.items():
        _logger.warning("Skipped %s: %s", name, reason)
    for page in pages:
        click.echo(output / page.name)


def _paper_data_sets() -> tuple[list[str], dict[str, str]]:
    """The paper's data sets that are available, simulations first; and for each other one, why it is not."""
    from .. import datasets

    manifests = [manifest for manifest in map(datasets.manifest, datasets.names()) if manifest.genetic]
    skipped = {}
    for manifest in manifests:
        try:
            for key in manifest.files:
                manifest.fetch(key)
        except datasets.DatasetUnavailableError as error:
            skipped[manifest.name] = str(error)
    manifests.sort(key=lambda manifest: bool(manifest.files))
    return [manifest.name for manifest in manifests if manifest.name not in skipped], skipped
