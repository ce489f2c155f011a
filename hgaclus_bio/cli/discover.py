"""``hgaclus discover``: from an expression table and a sample sheet to a subtype report."""

import re
from typing import Any

import click

from ._options import Source, by_layer, data_options, seed_option
from ._study import study_options, survival_options, write_study

_COUNT = click.IntRange(min=1)
# These go on to tl.subtypes. The rest are the workflow's own.
_SUBTYPE_OPTIONS = (
    "evidence",
    "max_clusters",
    "scale",
    "n_genes",
    "layer",
    "use_rep",
    "sex_genes",
    "layer_weights",
)
_SCALES = ("counts", "linear", "log", "intensity", "beta", "zscore", "copy_number")


def _parse_names(
    context: click.Context, parameter: click.Parameter, text: str | None
) -> list[str] | dict[str, str] | None:
    """A list from "A,B", or a dictionary from "0=A,1=B"."""
    if text is None:
        return None
    numbered = [re.fullmatch(r"\s*(\d+)\s*=(.*)", name) for name in text.split(",")]
    if all(numbered):
        return {found[1]: found[2] for found in numbered if found}
    return text.split(",")


@click.command()
@data_options(layers=True)
@click.option("-k", "--n-clusters", type=_COUNT, help="The number of subtypes. By default the data decide.")
@click.option(
    "--evidence",
    type=click.Choice(["graded", "distinct"]),
    help="The weakest evidence to accept for a split; distinct gives only separate populations. [default: graded]",
)
@click.option(
    "--names",
    metavar="A,B|0=A,1=B",
    callback=_parse_names,
    help="The subtypes' names, in order or by number. By default each is shown with its top markers.",
)
@click.option("--max-clusters", type=_COUNT, help="The most groups to recommend; no limit by default.")
@click.option(
    "--scale",
    metavar="[NAME=]KIND",
    multiple=True,
    callback=by_layer(lambda text: click.Choice(_SCALES).convert(text, None, None)),
    help=f"What the values are, in all layers or in one: {', '.join(_SCALES)}. Recognised by default.",
)
@click.option(
    "--layer-weight",
    "layer_weights",
    metavar="NAME=WEIGHT",
    multiple=True,
    callback=by_layer(float),
    help="The weight of a layer. By default from 0 to 1, by how much structure the layer has.",
)
@click.option("--n-genes", type=_COUNT, help="Use this many of the most variable genes.")
@click.option("--layer", metavar="NAME", help="A layer or assay to use instead of X.")
@click.option(
    "--use-rep", metavar="NAME", help="An embedding in obsm to cluster, such as X_pca for single cells."
)
@survival_options
@click.option(
    "--batch",
    metavar="A,B",
    multiple=True,
    help="Batch columns to correct for. Other columns with a batch-like name are tested, but not corrected for.",
)
@click.option(
    "--regress-out",
    metavar="A,B",
    multiple=True,
    help="Continuous covariates to regress out, such as purity.",
)
@click.option(
    "--replicates",
    metavar="COLUMN",
    help="Patient IDs, whose samples count once; 'none' for no column. [default: one named like patient or donor]",
)
@click.option("--sex-genes", is_flag=True, default=None, help="Let XIST and Y genes shape the subtypes.")
@study_options
@seed_option
def command(source: Source, **parameters: Any) -> None:
    """Find subtypes, and report how sure they are and what they mean.

    DATA is one file, or a file for each layer on the same patients, as FILE or NAME=FILE.

    Writes subtypes.html, the executed notebook subtypes.ipynb, a row for each sample in subtypes.csv, the model
    subtypes.h5ad (.h5mu for layers) for `hgaclus predict`, and tables and figures; for an R file also its object
    with the subtypes added, subtypes.rds. Prints the page's path.
    """
    if isinstance(parameters["layer_weights"], float):
        raise click.BadParameter("name the layer, as in rna=2.", param_hint="--layer-weight")
    given = {name: parameters.pop(name) for name in _SUBTYPE_OPTIONS}
    options = {name: value for name, value in given.items() if value is not None}
    write_study("discover", "subtypes", source, options=options, **parameters)
