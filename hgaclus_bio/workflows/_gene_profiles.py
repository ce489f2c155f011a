"""From a table as it was read to standardised gene profiles, for the gene-cluster report."""

from dataclasses import dataclass

import numpy as np
from anndata import AnnData

from .. import datasets, pp
from .._matrix import dense_copy, stored
from ..core.prepare.genes import varies
from ..core.prepare.recognition import recognise_scale
from ..core.runtime.naming import listing

_MOST_MISSING = 0.2
"""A gene that lacks a larger share of its values is dropped."""
_LEAST_GENES_TO_SCALE = 500
"""Conditions are scaled to one depth only if this many genes are detected in all of them."""
_MOST_NEIGHBOUR_GENES = 5000
"""Imputing from the nearest genes compares every pair, so more genes than this are filled with their means."""


@dataclass(frozen=True)
class Profiles:
    """The `genes` to cluster, in rows; all that were `measured`, in rows too; and the `steps` between them."""

    genes: AnnData
    measured: AnnData
    steps: list[str]


def prepare(loaded: AnnData, n_genes: int) -> Profiles:
    """Keep at most `n_genes` variable genes of `loaded`, and standardise each."""
    if is_yeast(loaded):
        if n_genes < loaded.n_obs:
            raise ValueError(
                f"The yeast data come filtered to {loaded.n_obs} genes, so n_genes={n_genes} cannot apply."
            )
        return Profiles(
            loaded.copy(), datasets.yeast(prepared=False), datasets.manifest("yeast").settings["steps"]
        )
    values, steps = dense_copy(stored(loaded, None)), []
    values[np.isinf(values)] = np.nan
    conditions = ~np.isnan(values).all(axis=1)
    if not conditions.all():
        steps.append(f"Dropped the conditions without values: {listing(loaded.obs_names[~conditions][:10])}.")
        values = values[conditions]
    if len(values) < 3:
        raise ValueError(f"Profiles need at least 3 conditions, and the data have {len(values)}.")
    usable = (np.isnan(values).mean(axis=0) <= _MOST_MISSING) & varies(values, axis=0)
    if usable.sum() >= 3 and (scale := recognise_scale(values[:, usable])) != "log":
        values = _stabilised(values, usable, scale, steps)
        usable &= varies(values, axis=0)
    if usable.sum() < 3:
        raise ValueError(f"Only {usable.sum()} genes vary and have most of their values: too few to cluster.")
    if not usable.all():
        steps.append(
            f"Dropped {(~usable).sum():,} genes that are flat or lack over {_MOST_MISSING:.0%} of their values."
        )
    chosen = AnnData(values[:, usable], loaded.obs[conditions], loaded.var[usable])
    if chosen.n_vars > n_genes:
        pp.select_most_variable(chosen, n_genes)
        steps.append(f"Kept the {n_genes:,} most variable genes.")
    genes = chosen.T.copy()
    pp.standardize_rows(genes)
    steps.append(
        "Gave each gene mean 0 and standard deviation 1, so that only the shape of its profile counts."
    )
    if missing := int(np.isnan(genes.X).sum()):
        if genes.n_obs <= _MOST_NEIGHBOUR_GENES:
            pp.impute(genes)
            steps.append(f"Filled {missing:,} missing values from the 10 nearest genes.")
        else:
            np.nan_to_num(genes.X, copy=False)
            steps.append(f"Filled {missing:,} missing values with their gene's mean.")
    return Profiles(genes, AnnData(obs=loaded.var), steps)


def is_yeast(adata: AnnData) -> bool:
    """The one data set that comes with its genes in rows, prepared, and with known phases."""
    return adata.uns.get("dataset", {}).get("name") == "yeast"


def _stabilised(values: np.ndarray, usable: np.ndarray, scale: str, steps: list[str]) -> np.ndarray:
    """Logarithms that are flat below the typical value, so that noise in faint genes does not count as variation."""
    values = np.maximum(values, 0)
    if (everywhere := (values > 0).all(axis=0)).sum() >= _LEAST_GENES_TO_SCALE:
        logs = np.log(values[:, everywhere])
        values /= np.exp(np.median(logs - logs.mean(axis=0), axis=1))[:, None]
        steps.append("Scaled each condition by the median ratio of its genes to their geometric means.")
    positive = values[(values > 0) & usable]
    offset = float(np.median(positive)) if len(positive) else 1.0
    kind = "counts" if scale == "counts" else "intensities"
    steps.append(
        f"Took the values as {kind}, raised any below 0 to 0, and took log2(x + {offset:.3g}), the median."
    )
    return np.log2(values + offset)
