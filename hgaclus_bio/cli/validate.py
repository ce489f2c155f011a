"""``hgaclus validate``: whether a model's subtypes exist in another cohort."""

from typing import Any

import click

from ._options import Source, data_options, seed_option
from ._reference import reference_options
from ._study import output_options, survival_options, write_study


@click.command()
@reference_options
@data_options(layers=True)
@click.option("--layer", metavar="NAME", help="A layer or assay of DATA to use instead of X.")
@survival_options
@output_options
@seed_option
def command(source: Source, **parameters: Any) -> None:
    """Report whether each subtype of MODEL exists in DATA, and how it relates to survival and annotations there.

    MODEL and DATA are as for `hgaclus predict`. Writes validation.html, the executed notebook validation.ipynb, a row
    for each sample in validation.csv, and further tables. Prints the page's path.
    """
    write_study("validate", "validation", source, **parameters)
