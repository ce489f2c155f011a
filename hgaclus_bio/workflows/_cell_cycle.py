"""For the yeast data: which clusters are periodic, and how well each method finds the known phases."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from anndata import AnnData

from .. import datasets, tl
from ._result import FDR

PHASE_RUNS = 20
PERIODIC_SHARE = 0.5
"""Of the variance of a cluster's mean profile, that a sine wave must explain."""
_METHODS = {"hgaclus": "HGACLUS", "som": "SOM", "kmeans_restarts": "K-means"}


def cell_cycle(genes: AnnData, enrich: Callable[..., pd.DataFrame], seed: int) -> dict[str, pd.DataFrame]:
    period = datasets.manifest("yeast").settings["cycle_minutes"]
    angles, means = 2 * np.pi * genes.var["minutes"].to_numpy() / period, mean_profiles(genes)
    wave = np.c_[np.cos(angles), np.sin(angles), np.ones(len(angles))]
    shares = 1 - np.linalg.lstsq(wave, means.T)[1] / (len(angles) * means.var(axis=1, ddof=0))
    shares = shares[shares > PERIODIC_SHARE]
    periodic = pd.DataFrame({"cluster": list(shares.index), "share": shares.to_numpy()})
    tables = {"periodic": periodic.assign(n_genes=genes.obs["som"].value_counts()[shares.index].to_numpy())}
    if len(periodic):
        pooled = AnnData(obs=genes.obs[genes.obs["som"].isin(shares.index)].assign(pool="periodic"))
        tables["periodic-enrichment"] = enrich(pooled, key="pool").query(f"fdr < {FDR}")

    labelled = datasets.yeast(labelled=True)
    runs = tl.compare(
        labelled, labelled.obs["label"].nunique(), methods=list(_METHODS), n_runs=PHASE_RUNS, rng=seed
    )
    scores = {
        "Mean ARI": ("ari", "mean"),
        "Least": ("ari", "min"),
        "Most": ("ari", "max"),
        "Mean VRC": ("vrc", "mean"),
    }
    summary = runs.groupby(runs["method"].astype(object).map(_METHODS).rename("Method"), sort=False).agg(
        **scores
    )
    return tables | {"phases": summary.reset_index().assign(Genes=labelled.n_obs)}


def mean_profiles(genes: AnnData) -> pd.DataFrame:
    return pd.DataFrame(genes.X).groupby(genes.obs["som"].array, observed=True).mean()
