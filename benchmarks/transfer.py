"""Carrying classes to another cohort: across platforms, with unseen classes, on a panel, and validation."""

import sys
import warnings
from functools import partial
from itertools import permutations
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd
from corpus import bulk_cohorts, read
from harness import Table, duration, on_all_cores, show, timed
from scipy import sparse
from scipy.spatial.distance import cdist
from scipy.stats import zscore
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import StratifiedKFold

import hgaclus_bio as hb

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from populations import expression_cohort, on_another_platform

BREAST = [f"brca_er_{name}" for name in ("expo", "nki", "tcga", "vdx")]
PAIRS = [*permutations(BREAST, 2), *permutations(["crc_msi_agesen", "crc_msi_tcga"])]
SKEWED_DRAWS, RANDOM_SPLITS, CONFIDENT = 5, 10, 0.9
SEPARATE_F1 = 0.9


def labelled(file):
    adata, classes = read(file)
    adata.obs["label"] = classes.astype(str)
    return adata


def predicted(new, reference, key="label"):
    with warnings.catch_warnings(action="ignore"):
        rated = hb.tl.predict(new, reference, key, key_added="found", copy=True)
    return rated.obs.assign(
        aligned=rated.uns["found_prediction"]["aligned"], found=rated.obs["found"].astype(str)
    )


def logs_of(adata):
    values = np.array(adata.X.toarray() if sparse.issparse(adata.X) else adata.X, float)
    if np.nanmax(values) > 100:
        values = np.log2(
            1 + 1e6 * np.maximum(values, 0) / np.nansum(np.maximum(values, 0), axis=1, keepdims=True)
        )
    return pd.DataFrame(
        np.where(np.isnan(values), np.nanmean(values, axis=0), values), columns=adata.var_names
    )


def standardised_centroids(new, reference):
    """The usual way: genes standardised within each cohort, then the nearest centroid."""
    genes = reference.var_names.intersection(new.var_names)
    ours, theirs = (np.nan_to_num(zscore(logs_of(adata)[genes].to_numpy())) for adata in (reference, new))
    centroids = pd.DataFrame(ours).groupby(reference.obs["label"].to_numpy()).mean()
    return centroids.index[cdist(theirs, centroids).argmin(axis=1)]


def skewed(adata, seed):
    """The larger class cut to a fifth of the smaller."""
    sizes = adata.obs["label"].value_counts()
    larger = (adata.obs["label"] == sizes.index[0]).to_numpy()
    kept = np.random.default_rng(seed).choice(np.flatnonzero(larger), round(sizes.iloc[1] / 5), replace=False)
    return adata[np.sort(np.r_[kept, np.flatnonzero(~larger)])].copy()


def across(pair):
    reference, whole = (labelled(f"platforms/{name}.h5ad") for name in pair)
    rows = []
    for mix, new in [("As it is", whole), *(("Skewed", skewed(whole, seed)) for seed in range(SKEWED_DRAWS))]:
        rated = predicted(new, reference)
        sure = rated[rated["found_confidence"] > CONFIDENT]
        rows.append(
            {
                "Mix of classes": mix,
                "tl.predict": balanced_accuracy_score(rated["label"], rated["found"]),
                "Standardised centroids": balanced_accuracy_score(
                    rated["label"], standardised_centroids(new, reference)
                ),
                "Aligned": rated["aligned"].mean(),
                "Above 0.9": len(sure) / len(rated),
                "Right among those": (sure["label"] == sure["found"]).mean(),
            }
        )
    return pd.DataFrame(rows)


def platforms():
    means = pd.concat(on_all_cores(across, PAIRS)).groupby("Mix of classes").mean()
    return Table(
        "Across platforms",
        f"Balanced accuracy over the {len(PAIRS)} ordered pairs of four breast and two colorectal cohorts, each file "
        f"as it is. The skewed mix cuts the larger class to a fifth of the smaller, in {SKEWED_DRAWS} draws. These "
        "pairs were looked at while the alignment was designed, so they flatter it.",
        means.map("{:.3f}".format).reset_index().to_dict("records"),
    )


def separate_classes(adata):
    """The classes that the nearest centroid on the 2,000 most variable genes finds in cross-validation."""
    logs, classes = logs_of(adata), adata.obs["label"].to_numpy()
    logs = logs.iloc[:, np.argsort(-logs.var().to_numpy())[:2000]]
    logs, found = logs.sub(logs.mean(axis=1), axis=0), classes.copy()
    for known, held in splits(classes):
        centroids = logs.iloc[known].groupby(classes[known]).mean()
        found[held] = centroids.index[cdist(logs.iloc[held], centroids).argmin(axis=1)]
    overlap = {
        c: 2 * ((found == c) & (classes == c)).sum() / ((found == c).sum() + (classes == c).sum())
        for c in classes
    }
    return {name for name, f1 in overlap.items() if f1 >= SEPARATE_F1}


def splits(classes, count=5):
    with warnings.catch_warnings(action="ignore"):
        return list(StratifiedKFold(count, shuffle=True, random_state=0).split(classes, classes))


def shifted(adata):
    """As logarithms, with another offset and gain for each gene."""
    logs, rng = logs_of(adata).to_numpy(), np.random.default_rng(0)
    gains, offsets = (
        rng.uniform(0.6, 1.1, adata.n_vars),
        rng.normal(0, 1.5 * np.median(logs.std(axis=0)), adata.n_vars),
    )
    return ad.AnnData(logs.mean(axis=0) + offsets + gains * (logs - logs.mean(axis=0)), adata.obs, adata.var)


def leaving_out(file):
    adata, rows = labelled(file), []
    classes, separate = adata.obs["label"].to_numpy(), separate_classes(adata)
    known, held = splits(classes, 2)[0]
    for name in np.unique(classes):
        reference = adata[known[classes[known] != name]].copy()
        with warnings.catch_warnings(action="ignore"):
            hb.tl.subtypes(reference, reference.obs["label"].nunique(), n_resamples=20, n_jobs=1)
        for key, title in (("label", "A column of classes"), ("subtype", "`tl.subtypes`")):
            mixed, alone = (predicted(adata[rows], reference, key) for rows in (held, classes == name))
            is_unseen, sure = mixed["label"] == name, mixed["found_confidence"] > CONFIDENT
            row = {
                "Reference": title,
                "sure": sure.sum(),
                "right": (mixed["label"] == mixed["found"])[sure].sum(),
            }
            row |= {"Known classes": sure[~is_unseen].mean()}
            if name in separate:
                row["Unseen, among the known"] = sure[is_unseen].mean()
                moved = predicted(shifted(adata[held]), reference, key)
                row["Unseen, on another platform"] = (moved["found_confidence"][is_unseen] > CONFIDENT).mean()
                row["Unseen, alone"] = (alone["found_confidence"] > CONFIDENT).mean()
            rows.append(row)
    return pd.DataFrame(rows)


def by_part(cohorts, function):
    """One table from `function` of each cohort's file, with the part of the corpus that the cohort is in."""
    parts = np.where(cohorts["set_aside"], "Set aside", "Design")
    found = on_all_cores(function, cohorts["file"])
    table = pd.concat([rows.assign(Cohorts=part) for rows, part in zip(found, parts, strict=True)])
    return pd.concat([table, table.assign(Cohorts="All")])


def unseen():
    cohorts, rows = bulk_cohorts().query("classes >= 4"), []
    for (reference, part), runs in by_part(cohorts, leaving_out).groupby(["Reference", "Cohorts"]):
        shares = runs[
            ["Unseen, among the known", "Unseen, on another platform", "Unseen, alone", "Known classes"]
        ].mean()
        if reference != "`tl.subtypes`":
            shares["Right, of all above 0.9"] = runs["right"].sum() / runs["sure"].sum()
        rows.append({"Reference": reference, "Cohorts": part, **shares.map("{:.1%}".format)})
    return Table(
        "A class that the reference lacks",
        f"The share of samples with a confidence above {CONFIDENT}, as each class of the {len(cohorts)} cohorts with "
        "four or more is left out of a reference made from half of the cohort. Unseen classes count where they are "
        f"separate: the nearest centroid finds them with an F1 of {SEPARATE_F1} in cross-validation. In the last "
        "column, a sample of any unseen class, separate or not, counts as wrong. The thresholds were set on the design "
        "cohorts, though the others were scored during that work too.",
        rows,
    )


def panel_accuracy(file):
    adata, right = labelled(file), []
    for known, held in splits(adata.obs["label"]):
        reference, new = adata[known].copy(), adata[held]
        with warnings.catch_warnings(action="ignore"):
            hb.tl.panel(reference, "label", n_jobs=1)
        genes = reference.uns["label_panel"]["genes"]["position"].to_numpy()
        rated = {"All genes": predicted(new, reference), "50 genes": predicted(new[:, genes], reference)}
        right.append(pd.DataFrame({name: obs["found"] == obs["label"] for name, obs in rated.items()}))
    return pd.concat(right).mean().to_frame().T


def panels():
    means = by_part(bulk_cohorts(), panel_accuracy).groupby("Cohorts").mean()
    return Table(
        "A panel of 50 genes",
        "The accuracy of `tl.predict` in five-fold cross-validation, as a mean over cohorts. The panel is chosen "
        "inside each fold, and the held-out samples hold only its genes.",
        means.map("{:.3f}".format).reset_index().to_dict("records"),
    )


def confirmed(new, reference):
    with warnings.catch_warnings(action="ignore"):
        bare = ad.AnnData(new.X.copy(), var=new.var)
        return hb.tl.validate(bare, reference, "label").set_index("cluster")["confirmed"]


def validations(pair):
    (reference, new), rng = (labelled(f"platforms/{name}.h5ad") for name in pair), np.random.default_rng(0)
    classes, shuffled = new.obs["label"], reference.copy()
    scrambled = ad.AnnData(new.X[:, rng.permutation(new.n_vars)], var=new.var)
    runs = [
        (
            "The oestrogen receptor split" if pair[0] in BREAST else "The microsatellite split",
            confirmed(new, reference).all(),
        ),
        *(
            ("A clinical class, once its samples are dropped", confirmed(new[classes != c], reference)[c])
            for c in classes.unique()
        ),
        ("Either class, with the genes scrambled", confirmed(scrambled, reference).any()),
    ]
    for _ in range(RANDOM_SPLITS):
        shuffled.obs["label"] = rng.permutation(reference.obs["label"])
        runs.append(("Either side of a random split", confirmed(new, shuffled).any()))
    return pd.DataFrame(runs, columns=["Claim", "confirmed"])


def validations_in_halves(file):
    """Clinical labels are noisy, so dropping one leaves some samples of its kind. Separate classes leave none."""
    adata, runs = labelled(file), []
    known, held = splits(adata.obs["label"], 2)[0]
    reference, new = adata[known], adata[held]
    whole = confirmed(new, reference)
    for name in separate_classes(adata) & set(whole.index):
        runs.append(("A separate class, in the other half of its cohort", whole[name]))
        if (others := new.obs["label"] != name).sum() >= 6:
            runs.append(("The same, once its samples are dropped", confirmed(new[others], reference)[name]))
    return pd.DataFrame(runs, columns=["Claim", "confirmed"])


def validation():
    found = [*on_all_cores(validations, PAIRS), *on_all_cores(validations_in_halves, bulk_cohorts()["file"])]
    runs = pd.concat(found).groupby("Claim", sort=False)["confirmed"]
    rows = [{"Claim": claim, "Confirmed": f"{found.sum()} of {len(found)}"} for claim, found in runs]
    method = "`tl.validate` on the same pairs, which guided the choice of its tests, and then on halves of each cohort."
    return Table("Validation", method, rows)


def speed():
    rows = []
    for n, n_genes in ((100, 5000), (1000, 20_000)):
        both = expression_cohort([n // 2] * 4, n_genes=n_genes)
        both.X = both.X.astype(np.float32)
        reference, same = both[::2].copy(), both[1::2].copy()
        other = on_another_platform(same)
        hb.tl.subtypes(reference)
        calls = {
            "`tl.predict`, same platform": partial(predicted, same, reference, "subtype"),
            "`tl.predict`, aligned": partial(predicted, other, reference, "subtype"),
            "Standardised centroids": partial(standardised_centroids, other, reference),
            "`tl.panel`": partial(hb.tl.panel, reference),
            "`tl.validate`": partial(confirmed, other, reference),
        }
        rows.append(
            {"Each cohort": f"{n:,} x {n_genes:,}"} | {k: duration(timed(v, 3)[1]) for k, v in calls.items()}
        )
    return Table("Time to carry subtypes over", "Four simulated subtypes; the median of three calls.", rows)


if __name__ == "__main__":
    show(section() for section in (platforms, unseen, panels, validation, speed))
