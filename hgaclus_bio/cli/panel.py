"""``hgaclus panel``: a few genes and their centroids."""

from contextlib import nullcontext
from pathlib import Path

import click

from ._labels import write_table
from ._reference import reference_options


@click.command()
@reference_options
@click.option("-n", "--n-genes", type=int, default=50, show_default=True, help="The size of the panel.")
@click.option("--layer", metavar="NAME", help="A layer or assay to use instead of the result's own, or X.")
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A .csv file. [default: CSV on stdout]",
)
def command(
    model: Path,
    key: str | None,
    model_samples: tuple[Path, ...],
    n_genes: int,
    layer: str | None,
    output: Path | None,
) -> None:
    """Choose a few genes that tell the subtypes of MODEL apart, and write them with their centroids.

    MODEL is as for `hgaclus predict`, which takes data that hold only these genes.
    """
    from .. import io, tl
    from ..io._reference import read_reference

    if output is not None and output.suffix.lower() != ".csv":
        raise ValueError(f"-o must end in .csv, not {str(output)!r}.")
    destination = nullcontext() if output is None else io.atomic_file(output, inputs=[model, *model_samples])
    with destination as staged:
        reference, key = read_reference(model, model_samples, key)
        write_table(tl.panel(reference, key, n_genes=n_genes, layer=layer), staged)
    result = reference.uns[f"{key}_panel"]
    click.echo(result["curve"].round(3).to_string(index=False), err=True)
    click.echo(f"To use the table by itself: {result['rule']}", err=True)
