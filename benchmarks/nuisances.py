"""The same biology should give the same subtypes: on any scale, at any depth, and across batches."""

import sys
import warnings
from functools import partial
from itertools import combinations
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd
from corpus import bulk_cohorts, labels_of, read
from harness import Table, data_dir, on_all_cores, show
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from populations import (
    at_two_depths,
    expression_cohort,
    in_batches,
    in_triplicate,
    in_uneven_batches,
    with_sex,
)

FIRST_SEED = 5000
LOGARITHMS = {"ln": np.log, "log10": np.log10}
BATCHED = {
    "Bladder": ["batches/batch_bladder"],
    "Pathways": ["batches/batch_pathways"],
    "Breast, four platforms": [f"platforms/brca_er_{name}" for name in ("expo", "nki", "tcga", "vdx")],
    "Colorectal, two platforms": ["platforms/crc_msi_agesen", "platforms/crc_msi_tcga"],
}
LYMPHOBLASTOID = [f"single/lcl_{name}" for name in ("cheung", "montgomery", "pickrell")]


def agreement_of_scales(file):
    adata, _ = read(file)
    rows = []
    for name, values in {
        "Counts": adata.X,
        "CPM": 1e6 * adata.X / adata.X.sum(axis=1, keepdims=True),
    }.items():
        forms = {"Unlogged": values} | {base: log(values + 1.0) for base, log in LOGARITHMS.items()}
        log2 = labels_of(ad.AnnData(np.log2(values + 1.0), var=adata.var[[]]))
        found = {form: labels_of(ad.AnnData(matrix, var=adata.var[[]])) for form, matrix in forms.items()}
        rows.append(
            {"Values": name} | {form: adjusted_rand_score(log2, labels) for form, labels in found.items()}
        )
    return pd.DataFrame(rows)


def scales():
    files = bulk_cohorts().query("scale == 'counts'")["file"]
    means = pd.concat(on_all_cores(agreement_of_scales, files)).groupby("Values", sort=False).mean()
    return Table(
        "Scales",
        f"The mean adjusted Rand index with the default grouping of log2(x + 1), on {len(files)} cohorts of counts.",
        means.map("{:.3f}".format).reset_index().to_dict("records"),
    )


def merged(names, logged=True):
    """Cohorts on their shared genes, with counts as log2 CPM if `logged`."""
    parts = []
    with warnings.catch_warnings(action="ignore"):
        for name in names:
            part = ad.read_h5ad(data_dir() / "corpus" / f"{name}.h5ad")
            part = part[:, ~part.var_names.duplicated()].copy()
            part.X = part.X.toarray() if sparse.issparse(part.X) else part.X
            if logged and np.nanmax(part.X) > 100:
                part.X = np.log2(1 + 1e6 * part.X / part.X.sum(axis=1, keepdims=True))
            parts.append(part)
        return parts[0] if len(parts) == 1 else ad.concat(parts, label="batch", index_unique="-")


def recovery(names):
    adata = merged(names)
    found = (labels_of(adata, adata.obs["label"].nunique(), batch=batch) for batch in (None, "batch"))
    return [adjusted_rand_score(adata.obs["label"], labels) for labels in found]


def batches():
    table = pd.DataFrame(
        on_all_cores(recovery, BATCHED.values()), list(BATCHED), ["As it is", "Batch removed"]
    )
    table.loc["**Mean**"] = table.mean()
    pairs = np.mean(on_all_cores(recovery, combinations(BATCHED["Breast, four platforms"], 2)), axis=0)
    cells = merged(LYMPHOBLASTOID, logged=False)
    by_study = [
        adjusted_rand_score(cells.obs["batch"], labels_of(cells, batch=batch)) for batch in (None, "batch")
    ]
    return Table(
        "Batches",
        "The adjusted Rand index with the classes, k given. These four cohorts guided the correction. Merged two at a "
        f"time, the breast platforms average {pairs[0]:.2f} as they are and {pairs[1]:.2f} corrected. Three studies of "
        f"lymphoblastoid lines, merged, follow the study at {by_study[0]:.2f} as they are and at {by_study[1]:.2f} "
        f"with it removed; `n_distinct` is then {cells.uns['subtype']['n_distinct']}.",
        table.map("{:.3f}".format).reset_index(names="Cohort").to_dict("records"),
    )


def one_population(seed, **options):
    return expression_cohort([60], seed, factors=0, **options)


SIMULATIONS = {
    "One population at two depths, counts": lambda seed: (at_two_depths(one_population(seed), seed), {}),
    "The same, logged": lambda seed: (at_two_depths(one_population(seed), seed, logged=True), {}),
    "Two classes, one at a tenth of the depth": lambda seed: (
        at_two_depths(expression_cohort([30, 30], seed), seed),
        {},
    ),
    "One population with 11 sex genes": lambda seed: (with_sex(one_population(seed)), {}),
    "8 patients in triplicate": lambda seed: (in_triplicate(expression_cohort([8], seed), seed), {}),
    "One population in three batches": lambda seed: (
        in_batches(expression_cohort([90], seed), [[1, 1, 1]], seed),
        {"batch": "batch"},
    ),
    "One population in two batches, whose effect varies by 10 to 50% among samples": lambda seed: (
        in_uneven_batches(one_population(seed), 0.1 + seed % 5 * 0.1, seed),
        {"batch": "batch"},
    ),
    "Two classes, 85% in one batch each": lambda seed: (
        in_batches(expression_cohort([45, 45], seed), [[85, 15], [15, 85]], seed),
        {"batch": "batch"},
    ),
    "Controls in one batch; cases and four controls in the other": lambda seed: (
        in_batches(expression_cohort([44, 36], seed), [[40, 4], [0, 36]], seed),
        {"batch": "batch"},
    ),
    "Two pure batches, and a third with five of each class": lambda seed: (
        in_batches(expression_cohort([45, 45], seed), [[40, 0, 5], [0, 40, 5]], seed),
        {"batch": "batch"},
    ),
    "Three classes, of which each batch lacks one": lambda seed: (
        in_batches(expression_cohort([30] * 3, seed), [[1, 0], [1, 1], [0, 1]], seed),
        {"batch": "batch"},
    ),
}


def is_right(name, seed):
    adata, options = SIMULATIONS[name](seed)
    labels, truth = labels_of(adata, **options), adata.obs["label"]
    same = truth.nunique() == 1 or adjusted_rand_score(truth, labels) > 0.9
    return same and adata.uns["subtype"]["n_distinct"] == truth.nunique()


def simulations():
    seeds = range(FIRST_SEED, FIRST_SEED + 30)
    rows = [
        {"Cohort": name, "Right": f"{sum(on_all_cores(partial(is_right, name), seeds))} of 30"}
        for name in SIMULATIONS
    ]
    method = "Runs with the right `n_distinct` and, where there are classes, their labels. Batches are named."
    return Table("Depth, sex, replicates and batches in simulations", method, rows)


if __name__ == "__main__":
    show(section() for section in (scales, batches, simulations))
