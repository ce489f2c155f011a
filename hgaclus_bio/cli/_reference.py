"""MODEL, the cohort whose classes ``predict``, ``validate`` and ``panel`` work from."""

from pathlib import Path

import click

from ._options import together

reference_options = together(
    click.argument("model", type=click.Path(exists=True, path_type=Path)),
    click.option(
        "--key", help="A result in MODEL, or any column of classes. [default: subtype, or the only result]"
    ),
    click.option(
        "--model-samples",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        multiple=True,
        help="A sample sheet with the classes, where MODEL is a plain expression table.",
    ),
)
