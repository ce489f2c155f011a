"""Batches planted in real cohorts, so that a correction is judged on many studies and not on four."""

import warnings
import zlib
from itertools import product

import numpy as np
import pandas as pd
import scanpy as sc
from anndata import AnnData
from corpus import bulk_cohorts, labels_of, read, with_error
from harness import Table, on_all_cores, show
from sklearn.metrics import adjusted_rand_score

import hgaclus_bio as hb

MOST_SAMPLES, MOST_GENES, LEAST_SAMPLES, LEAST_BATCH = 200, 5000, 36, 8
LEAST_CLEAN_SCORE = 0.3
"""A cohort whose classes are not found without batches says nothing of a correction."""
MIXES = ("even", "skewed", "one class shared")
SOURCES = ("runs", "platforms")


def log_values(file):
    """A cohort's normalised logs and class numbers, cut down to a size that runs quickly."""
    adata, classes = read(file)
    labels_of(adata)
    logs, rng = hb.tl.prepared(adata, all_genes=True).X, np.random.default_rng(0)
    rows, genes = (
        np.sort(rng.permutation(n)[:most])
        for n, most in zip(logs.shape, (MOST_SAMPLES, MOST_GENES), strict=True)
    )
    return logs[np.ix_(rows, genes)], pd.factorize(classes[rows])[0]


def deal(classes, mix, rng):
    """Each sample's batch, of two or three; None if no draw fills them all."""
    k, n_batches = classes.max() + 1, int(rng.integers(2, 4)) if len(classes) >= 60 else 2
    for _ in range(100):
        shares = np.full((k, n_batches), 1 / n_batches)
        if mix == "skewed":
            shares = rng.dirichlet(np.ones(n_batches), k)
        elif mix == "one class shared":
            others = np.arange(k) != np.bincount(classes).argmax()
            shares[others] = np.eye(n_batches)[rng.permutation(k - 1) % n_batches]
        batches = np.array([rng.choice(n_batches, p=shares[label]) for label in classes])
        if np.bincount(batches, minlength=n_batches).min() >= LEAST_BATCH:
            return batches
    return None


def with_effects(logs, classes, batches, source, rng):
    """Each batch shifts every gene, partly along the cohort's own co-expression. A platform also scales them."""
    residuals = logs - pd.DataFrame(logs).groupby(classes).transform("mean").to_numpy()
    (n, p), centre, values = logs.shape, logs.mean(axis=0), logs.copy()
    size = np.exp(rng.uniform(np.log(0.3), np.log(1.2))) * (2 if source == "platforms" else 1)
    for batch in np.unique(batches):
        gains = np.exp(rng.normal(0, 0.5) + rng.normal(0, 0.3, p)) if source == "platforms" else 1
        shift = residuals.std(axis=0) * rng.normal(size=p) + 0.4 * rng.normal(size=n) @ residuals / np.sqrt(n)
        values[batches == batch] = centre + (logs[batches == batch] - centre) * gains + size * shift
    adata = AnnData(values)
    adata.obs["batch"] = pd.Categorical(batches.astype(str))
    return adata


def scores_of(cohort):
    warnings.simplefilter("ignore")
    logs, classes = log_values(cohort["file"])

    def score(adata, **options):
        return adjusted_rand_score(classes, labels_of(adata, classes.max() + 1, **options))

    if len(logs) < LEAST_SAMPLES or (clean := score(AnnData(logs))) < LEAST_CLEAN_SCORE:
        return []
    rows = []
    for source, mix in product(SOURCES, MIXES):
        rng = np.random.default_rng(zlib.crc32(f"{cohort['cohort']} {source} {mix}".encode()))
        if (batches := deal(classes, mix, rng)) is not None:
            adata = with_effects(logs, classes, batches, source, rng)
            scores = {
                "No batches": clean,
                "As it is": score(adata),
                "ComBat first": score(AnnData(sc.pp.combat(adata, "batch", inplace=False))),
                "Batch removed": score(adata, batch="batch"),
            }
            rows.append({"study": cohort["study"], "Batches": source, "Mix of classes": mix} | scores)
    return rows


def run():
    cohorts = bulk_cohorts().query("set_aside").to_dict("records")
    found = pd.DataFrame([row for rows in on_all_cores(scores_of, cohorts) for row in rows])
    means = found.groupby(["Batches", "Mix of classes"], sort=False).mean(numeric_only=True)
    means.loc[("**Mean**", ""), :] = found.mean(numeric_only=True)
    lead = with_error(found["Batch removed"] - found["ComBat first"], found["study"])
    yield Table(
        "Batches planted in real cohorts",
        f"The adjusted Rand index of `tl.subtypes` with k given, on the {found['study'].nunique()} studies set aside "
        f"whose classes it finds without batches (at {LEAST_CLEAN_SCORE} or more, which flatters that column). The "
        "correction was chosen on the other studies and on simulations; these only scored it. Runs shift "
        "each gene by 0.3 to 1.2 of its standard deviation, alike in all their samples. Platforms shift it twice as "
        f"far, and scale its fold changes. ComBat is scanpy's. Our lead over it is {lead}.",
        means.map("{:.3f}".format).reset_index().to_dict("records"),
    )


if __name__ == "__main__":
    show(run())
