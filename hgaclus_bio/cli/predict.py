"""``hgaclus predict``: an earlier result's labels for a new cohort."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from ._labels import label_writer, output_option
from ._options import Source, data_options

if TYPE_CHECKING:
    from anndata import AnnData


@click.command()
@click.argument("model", metavar="MODEL.h5ad", type=click.Path(exists=True, path_type=Path))
@output_option
@data_options()
@click.option("--key", help="The result in the model to use. [default: subtype, or the only one]")
@click.option("--layer", metavar="NAME", help="A layer or assay of DATA to use instead of X.")
def command(model: Path, source: Source, output: Path | None, key: str | None, layer: str | None) -> None:
    """Assign the samples of DATA to the clusters of MODEL.h5ad.

    The model is the h5ad file from `hgaclus discover` or `hgaclus cluster -o`. Genes are matched by name, and the
    model's own preparation is repeated, so give DATA on the scale that the first cohort had.
    """
    from .. import io, tl

    if model.suffix.lower() not in (".h5ad", ".zarr"):
        raise ValueError(f"The model comes first, and is an h5ad file, not {str(model)!r}.")
    with label_writer(output, source, [model]) as write:
        reference = io.read(model)
        key = key or _only_result(reference, model)
        adata = source.load(genes=reference.var_names)
        tl.predict(adata, reference, key, layer=layer)
        write(adata, [key, f"{key}_confidence", f"{key}_runner_up", f"{key}_outlier"])
        sizes = ", ".join(
            f"{size:,} to {name}" for name, size in adata.obs[key].value_counts(sort=False).items()
        )
        click.echo(
            f"Assigned {sizes}. Unlike every cluster: {adata.obs[f'{key}_outlier'].sum():,}.", err=True
        )


def _only_result(reference: AnnData, model: Path) -> str:
    keys = [key for key, result in reference.uns.items() if isinstance(result, dict) and "model" in result]
    if "subtype" in keys or len(keys) == 1:
        return "subtype" if "subtype" in keys else keys[0]
    if not keys:
        raise ValueError(f"{model} holds no result. `hgaclus discover` and `hgaclus cluster -o` write one.")
    raise ValueError(f"{model} holds the results {', '.join(keys)}. Choose one with --key.")
