"""Subtypes from several layers: real cohorts and time beside similarity network fusion, and simulations."""

import sys
import warnings
from functools import partial
from pathlib import Path
from unittest.mock import patch

import anndata as ad
import numpy as np
import pandas as pd
import snf
from corpus import labels_of
from harness import Table, data_dir, duration, on_all_cores, settle, show, timed
from mudata import MuData
from scipy.stats import zscore
from sklearn.cluster import KMeans, spectral_clustering
from sklearn.metrics import adjusted_rand_score
from sklearn.utils import check_array

import hgaclus_bio as hb

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from populations import layered_cohort, with_gaps, with_noise_layer

warnings.simplefilter("ignore")

COHORTS = ("acc_tcga", "brca_jive", "ucec_cptac")
PEER_FEATURES, FIRST_SEED, RUNS, NULL_RUNS = 2000, 7000, 20, 100
CROSSED = [[0, 0, 1, 1], [0, 1, 0, 1]]
REDUNDANT = [*CROSSED, [0, 1, 1, 0]]


def for_peers(adata):
    """Logged if need be, the most variable features, and each of them standardised."""
    values = np.array(adata.X, float)
    values = np.log2(np.maximum(values, 0) + 1) if np.nanmax(values) > 100 else values
    values = values[:, (np.isnan(values).mean(axis=0) < 0.5) & (np.nanvar(values, axis=0) > 0)]
    values = values[:, np.argsort(-np.nanvar(values, axis=0))[:PEER_FEATURES]]
    return np.nan_to_num(zscore(values, nan_policy="omit"))


def fusion(cohort, k):
    """snfpy's defaults. It passes an option that scikit-learn has renamed."""
    with patch("snf.compute.check_array", lambda values, **_: check_array(values, ensure_all_finite=False)):
        networks = snf.make_affinity([for_peers(layer) for layer in cohort.mod.values()], K=20, mu=0.5)
        return spectral_clustering(snf.snf(networks, K=20), n_clusters=k, random_state=0)


def joined_kmeans(cohort, k):
    values = np.hstack([for_peers(layer) for layer in cohort.mod.values()])
    return KMeans(k, n_init=10, random_state=0).fit_predict(values)


def recovery(study):
    with warnings.catch_warnings(action="ignore"):
        files = sorted((data_dir() / "corpus" / "layers").glob(f"{study}.*.h5ad"))
        layers = {file.suffixes[0][1:]: ad.read_h5ad(file) for file in files}
        classes = next(iter(layers.values())).obs["label"]
        cohort, k = (
            MuData({name: ad.AnnData(a.X, a.obs[[]], a.var[[]]) for name, a in layers.items()}),
            classes.nunique(),
        )
        found = {
            "tl.subtypes": labels_of(cohort, k),
            "Fusion": fusion(cohort, k),
            "K-means, joined": joined_kmeans(cohort, k),
        }
        scores = {name: adjusted_rand_score(classes, labels) for name, labels in found.items()}
        alone = [adjusted_rand_score(classes, labels_of(layer.copy(), k)) for layer in cohort.mod.values()]
    return scores | {"Our best single layer": max(alone), "Our mean single layer": np.mean(alone)}


def real_cohorts():
    table = pd.DataFrame(on_all_cores(recovery, COHORTS), COHORTS)
    table.loc["**Mean**"] = table.mean()
    return Table(
        "Layers of real cohorts",
        "The adjusted Rand index with the published classes, k given. Fusion is snfpy with spectral clustering. Both "
        f"peers get each layer's {PEER_FEATURES:,} most variable features, logged and standardised.",
        table.map("{:.3f}".format).reset_index(names="Cohort").to_dict("records"),
    )


SIMULATIONS = {
    "Four groups, of which each of two layers shows two pairs": lambda seed: layered_cohort(
        [25] * 4, CROSSED, seed
    ),
    "The same, with a noise layer of ten times the features": lambda seed: with_noise_layer(
        layered_cohort([25] * 4, CROSSED, seed), seed
    ),
    "Three layers, of which any two suffice": lambda seed: layered_cohort([25] * 4, REDUNDANT, seed),
    "The same, with one layer dropped for a fifth": lambda seed: with_gaps(
        layered_cohort([25] * 4, REDUNDANT, seed), seed
    ),
}
SINGLE = {
    "One population in three layers": lambda seed: one_population(seed),
    "The same, with each layer dropped for a fifth": lambda seed: with_gaps(
        one_population(seed), seed, ["layer0", "layer1", "layer2"]
    ),
}


def one_population(seed):
    return layered_cohort([30 + seed % 5 * 30], [[0]] * 3, seed, n_genes=600, factors=seed % 3 * 3)


def outcome(simulate, seed):
    with warnings.catch_warnings(action="ignore"):
        cohort = simulate(seed)
        labels = labels_of(cohort).astype(str)
    return adjusted_rand_score(cohort.obs["label"], labels), cohort.uns["subtype"]["n_distinct"]


def simulations():
    rows = []
    for name, simulate in (SIMULATIONS | SINGLE).items():
        runs, truth = (NULL_RUNS, 1) if name in SINGLE else (RUNS, 4)
        scores, counts = np.array(
            on_all_cores(partial(outcome, simulate), range(FIRST_SEED, FIRST_SEED + runs))
        ).T
        score = "" if name in SINGLE else f"{scores.mean():.3f}"
        rows.append(
            {"Cohort": name, "Mean ARI": score, "Right `n_distinct`": f"{(counts == truth).sum()} of {runs}"}
        )
    return Table("Layers in simulations", "With default settings, so k is not given.", rows)


def speed():
    rows = []
    hb.tl.subtypes(layered_cohort([20] * 4, CROSSED), 4)
    for n, n_genes in ((200, 2000), (1000, 2000), (1000, 10_000)):
        cohort = layered_cohort([n // 4] * 4, REDUNDANT, 1, n_genes=n_genes)
        row = {"Patients x features in each of three layers": f"{n:,} x {n_genes:,}"}
        for name, call in {
            "tl.subtypes": partial(hb.tl.subtypes, cohort, 4),
            "Fusion": partial(fusion, cohort, 4),
        }.items():
            settle()
            row[name] = duration(timed(call, 3)[1])
        rows.append(row)
    return Table(
        "Time with layers",
        "The median of three calls with k given, preparation included on both sides.",
        rows,
    )


if __name__ == "__main__":
    show(section() for section in (real_cohorts, simulations, speed))
