"""``hgaclus cluster``: labels for a given number of clusters."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ._labels import label_writer, output_option
from ._options import Source, data_options, seed_option

if TYPE_CHECKING:
    from anndata import AnnData

_SCORE_NAMES = {"vrc": "VRC", "distance": "sum of distances", "silhouette": "silhouette", "radius": "radius"}
_METRICS = ("euclidean", "correlation", "spearman", "cosine", "manhattan")
_COUNT, _RATE = click.IntRange(min=1), click.FloatRange(0, 1)
_SAMPLES_CHECKED = 20
"""About how many samples are looked at to recognise raw counts."""


@click.command(context_settings={"show_default": True})
@click.option(
    "-k", "--n-clusters", type=_COUNT, help="The number of clusters. A data set has its own default."
)
@output_option
@data_options()
@click.option(
    "--flavor",
    type=click.Choice(["memetic", "paper"]),
    default="memetic",
    help="'paper' is the published algorithm; 'memetic' adds local search and stops by itself.",
)
@click.option("--objective", type=click.Choice(list(_SCORE_NAMES)), default="vrc", help="What to optimise.")
@click.option(
    "--metric", type=click.Choice(_METRICS), default="euclidean", help="The distance between samples."
)
@click.option("--impute", is_flag=True, help="Fill missing values from the nearest neighbours first.")
@click.option("--layer", metavar="NAME", help="A layer or assay to cluster instead of X.")
@click.option("--use-rep", metavar="NAME", help="Reduced dimensions to cluster instead, such as X_pca.")
@click.option("--n-pcs", type=_COUNT, help="Cluster this many components of the file's own PCA.")
@click.option("--population-size", type=_COUNT, help="Candidate solutions in each generation.")
@click.option("--n-generations", type=_COUNT, help="Run exactly this many generations.")
@click.option("--crossover-rate", type=_RATE, help="The probability of crossover for a pair of parents.")
@click.option("--mutation-rate", type=_RATE, help="The probability of a mutation.")
@click.option("--initial-temperature", type=float, help="The temperature that simulated annealing starts at.")
@click.option("--key", default="hgaclus", help="The name of the column of labels.")
@click.option("--n-jobs", type=_COUNT, help="Threads to use. [default: all cores]")
@seed_option
def command(
    source: Source,
    n_clusters: int | None,
    output: Path | None,
    impute: bool,
    key: str,
    seed: int,
    **options: Any,
) -> None:
    """Cluster the samples of DATA into k groups.

    The values are clustered as they are. To have them prepared and k chosen, use `hgaclus discover`.
    """
    from .. import datasets, pp, tl
    from ..core.geometry.diagnosis import MissingValuesError

    if source.dataset:
        manifest = datasets.manifest(source.dataset)
        n_clusters = n_clusters or manifest.n_clusters
        if options["flavor"] == "paper":
            options |= {name: value for name, value in manifest.genetic.items() if options[name] is None}
    if n_clusters is None:
        raise click.UsageError("Give the number of clusters with -k, or let `hgaclus discover` choose it.")
    with label_writer(output, source) as write:
        adata = source.load()
        if impute:
            pp.impute(adata, layer=options["layer"])
        if not (source.dataset or options["use_rep"] or options["n_pcs"]):
            _warn_of_counts(adata, options["layer"])
        try:
            tl.hgaclus(adata, n_clusters, rng=seed, key_added=key, **options)
        except MissingValuesError as error:
            raise ValueError(f"{error} On the command line, add --impute.") from None
        write(adata, [key])
        click.echo(_summary(adata, key), err=True)


def _warn_of_counts(adata: AnnData, layer: str | None) -> None:
    import numpy as np

    from ..core.prepare.recognition import recognise_scale

    if layer not in (None, *adata.layers) or (layer is None and adata.X is None):
        return  # tl.hgaclus reports the missing matrix.
    values = adata[:: max(1, adata.n_obs // _SAMPLES_CHECKED)].to_df(layer).to_numpy(float)
    if values.size and np.isfinite(values).all() and recognise_scale(values) == "counts":
        warnings.warn(
            "These look like raw counts, whose clusters may follow sequencing depth. "
            "`hgaclus discover -k` normalises them first.",
            stacklevel=1,
        )


def _summary(adata: AnnData, key: str) -> str:
    result = adata.uns[key]
    params, sizes = result["params"], adata.obs[key].value_counts(sort=False)
    score = f"{_SCORE_NAMES[params['objective']]} {result['score']:.4f}"
    if result["score_estimated"]:
        score += " (estimated)"
    lines = [
        f"k = {len(sizes)}: {score} ({params['flavor']} flavor, seed {params['rng']})",
        "cluster  samples  medoid",
    ]
    lines += [
        f"{name:>7}  {size:>7,}  {medoid}"
        for (name, size), medoid in zip(sizes.items(), result["medoids"], strict=True)
    ]
    return "\n".join(lines)
