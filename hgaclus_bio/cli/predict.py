"""``hgaclus predict``: an earlier result's labels for a new cohort."""

from pathlib import Path

import click

from ._labels import label_writer, output_option
from ._options import Source, data_options
from ._reference import reference_options


@click.command()
@reference_options
@output_option
@data_options(layers=True)
@click.option("--layer", metavar="NAME", help="A layer or assay of DATA to use instead of X.")
def command(
    model: Path,
    key: str | None,
    model_samples: tuple[Path, ...],
    source: Source,
    output: Path | None,
    layer: str | None,
) -> None:
    """Assign the samples of DATA to the subtypes of MODEL.

    MODEL is the h5ad file from `hgaclus discover` or `hgaclus cluster -o`, or any cohort with a column of classes. DATA
    may come from another platform, on another scale and with other gene IDs, or hold only the genes of a panel.
    """
    from .. import tl
    from ..io._reference import known_genes, read_reference

    with label_writer(output, source, [model, *model_samples]) as write:
        reference, key = read_reference(model, model_samples, key)
        adata = source.load(genes=known_genes(reference))
        tl.predict(adata, reference, key, layer=layer)
        write(adata, [key, f"{key}_confidence", f"{key}_runner_up", f"{key}_outlier"])
        sizes = ", ".join(
            f"{size:,} to {name}" for name, size in adata.obs[key].value_counts(sort=False).items()
        )
        n_outliers = adata.obs[f"{key}_outlier"].sum()
        click.echo(f"Assigned {sizes}. Unlike every cluster: {n_outliers:,}.", err=True)
