"""``hgaclus genes``: cluster genes by their profiles, as a report."""

import re
from typing import Any

import click

from ._options import Source, data_options, seed_option
from ._study import study_options, write_study


def _parse_shape(context: click.Context, parameter: click.Parameter, text: str | None) -> list[int] | None:
    if text is not None and not re.fullmatch(r"\d+[x,]\d+", text):
        raise click.BadParameter(f"give rows and columns as in 6x5, not {text!r}.")
    return None if text is None else [int(side) for side in re.split("[x,]", text)]


@click.command()
@data_options()
@click.option(
    "--shape", callback=_parse_shape, metavar="6x5", help="The map's rows and columns; one cluster a node."
)
@click.option(
    "-k",
    "--n-clusters",
    type=click.IntRange(min=2),
    help="In place of --shape: the most nearly square map of k nodes.",
)
@click.option(
    "--n-genes",
    type=click.IntRange(min=3),
    default=1000,
    show_default=True,
    help="Cluster this many of the most variable genes.",
)
@click.option(
    "--schedule",
    type=click.Choice(["genecluster", "encode"]),
    default="genecluster",
    show_default=True,
    help="How the map is trained; encode gives tighter clusters and a less smooth map.",
)
@study_options
@seed_option
def command(source: Source, **options: Any) -> None:
    """Cluster genes by their profiles with HGACLUS, a self-organizing map and k-means.

    Writes genes.html, the executed notebook genes.ipynb, each gene's clusters in genes.csv and genes.h5ad, and
    prints the page's path.
    """
    if options["shape"] and options["n_clusters"]:
        raise click.UsageError("Give --shape or -k, not both.")
    write_study("genes", "genes", source, **options)
