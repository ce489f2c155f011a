"""The verdict and the confidence on simulated cohorts, with seeds that played no part in the design."""

import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import Table, on_all_cores, show
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_rand_score

import hgaclus_bio as hb

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from populations import KINDS, expression_cohort, planted, single_population

FIRST_SEED = 5000
PLANTED = {
    "Independent noise, 60 samples": ([60], {"factors": 0}),
    "90 samples on a flat gradient": ([90], {"gradient": "flat"}),
    "Three groups of 30": ([30] * 3, {}),
    "The same under a strong gradient": ([30] * 3, {"gradient": "strong"}),
    "A group of 10 beside 80, on a flat gradient": ([80, 10], {"gradient": "flat"}),
    "Three groups of 3, without factors": ([3] * 3, {"factors": 0}),
    "Three groups of 3": ([3] * 3, {}),
    "14 groups of 8": ([8] * 14, {}),
}
SINGLE_SIZES = {12: 40, 30: 40, 100: 30, 400: 8, 2000: 2}
"""Samples, and runs of each kind."""


def outcome(adata):
    hb.tl.subtypes(adata, n_resamples=1, n_jobs=1)
    result, truth = adata.uns["subtype"], adata.obs["label"]
    same = result["n_clusters"] == truth.nunique() and adjusted_rand_score(truth, adata.obs["subtype"]) > 0.9
    return result["n_distinct"] == truth.nunique(), result["n_clusters"] == truth.nunique(), same


def planted_outcome(sizes, options, seed):
    return outcome(expression_cohort(sizes, seed, as_counts=seed % 2, **options))


def model1_outcome(seed):
    return outcome(hb.datasets.model1(rng=seed))


def verdicts():
    kinds = {name: partial(planted_outcome, *design) for name, design in PLANTED.items()}
    rows = []
    for name, run in (kinds | {"The paper's Model 1": model1_outcome}).items():
        right = np.sum(on_all_cores(run, range(FIRST_SEED, FIRST_SEED + 50)), axis=0)
        rows.append(
            {"Cohort": name}
            | dict(zip(["`n_distinct`", "`n_clusters`", "and the labels"], right, strict=True))
        )
    return Table(
        "The verdict on simulations",
        "Runs of 50 that are right, half of them as counts. Cohorts have 3,000 to 6,000 genes and five Gaussian "
        "factors; a group moves 100 to 150 genes fourfold. Labels are right at an adjusted Rand index of 0.9. A "
        "gradient is meant to get graded groups, so only its `n_distinct` counts. Model 1 has 60 genes, and two of its "
        "groups nearly touch.",
        rows,
    )


def is_called_distinct(kind, n, seed):
    adata = single_population(kind, n, seed)
    hb.tl.subtypes(adata, n_resamples=1, n_jobs=1, evidence="distinct", max_clusters=2)
    return adata.uns["subtype"]["n_distinct"] > 1


def single_populations():
    rows = []
    for kind in KINDS:
        rows.append({"Population": kind})
        for n, runs in SINGLE_SIZES.items():
            found = on_all_cores(
                partial(is_called_distinct, kind, n), range(FIRST_SEED + n, FIRST_SEED + n + runs)
            )
            rows[-1][f"{n:,} samples"] = f"{sum(found)} of {runs}"
    return Table(
        "Single populations called distinct", "Each has 300 genes and one to five shared factors.", rows
    )


def rated(design, seed):
    sizes, effect, genes, strength = design
    adata = planted(sizes, seed, effect=effect, p=genes, strength=strength)
    hb.tl.subtypes(adata, len(sizes), n_jobs=1)
    match = linear_sum_assignment(pd.crosstab(adata.obs["subtype"], adata.obs["label"]), maximize=True)[1]
    right = match[adata.obs["subtype"].cat.codes] == adata.obs["label"].astype(int)
    return pd.DataFrame({"right": right, "confidence": adata.obs["subtype_confidence"]})


def confidence():
    designs = (
        ((40, 40), 0.7, 200, 0.1),
        ((50, 30, 15), 0.9, 200, 0.1),
        ((15,) * 5, 1, 200, 0.1),
        ((40, 30, 20), 0.75, 1000, 0.03),
    )
    samples = pd.concat(
        [table for design in designs for table in on_all_cores(partial(rated, design), range(15))]
    )
    bins = samples.groupby(
        pd.cut(samples["confidence"], [0, 0.5, 0.7, 0.9, 0.99, 1.001], right=False), observed=True
    )
    rows = [
        {
            "Confidence": f"{span.left:g} to {min(span.right, 1):g}",
            "Samples": f"{len(part):,}",
            "Mean confidence": f"{part['confidence'].mean():.2f}",
            "Right": f"{part['right'].mean():.2f}",
        }
        for span, part in bins
    ]
    return Table(
        "Confidence", "Four designs of two to five overlapping groups, with k given and 15 seeds each.", rows
    )


if __name__ == "__main__":
    show(section() for section in (verdicts, single_populations, confidence))
