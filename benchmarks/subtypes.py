"""Subtype discovery: the right clusters, how many, how sure, and how fast."""

import sys
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData
from harness import Table, cohorts, data_dir, duration, show, timed
from rpy2 import robjects
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_rand_score, roc_auc_score, silhouette_samples

import hgaclus_bio as hb
from hgaclus_bio.core.geometry import Points
from hgaclus_bio.core.subtypes.consensus import consensus
from hgaclus_bio.core.subtypes.resampling import Pool

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from populations import KINDS, counts, planted, single_population

PEERS = {
    "k-means": "ari_kmeans",
    "PAM": "ari_pam",
    "Consensus PAM": "ari_consensus_pam",
    "Leiden": "ari_leiden",
}
R_CONSENSUS = """function(x) {
  pdf(NULL); on.exit(dev.off())
  suppressMessages(ConsensusClusterPlus::ConsensusClusterPlus(
    x, maxK = 6, reps = 1000, pItem = 0.8, clusterAlg = "pam", distance = "euclidean", seed = 1))
  NULL
}"""


def fit(values, n_clusters=None, **options):
    adata = values if isinstance(values, AnnData) else AnnData(values)
    hb.tl.subtypes(adata, n_clusters, **options)
    return adata


def recovery():
    rows = []
    for reference, values, classes in cohorts():
        path = data_dir() / "cohorts" / f"{reference.dataset}_database.txt"
        row = {"Cohort": reference.dataset}
        for name, matrix in (
            ("Logged", values),
            ("Raw", pd.read_csv(path, sep="\t", index_col=0).to_numpy(float).T),
        ):
            row[name] = adjusted_rand_score(
                classes, fit(matrix, reference.n_classes, n_resamples=1).obs["subtype"]
            )
        peers = {name: getattr(reference, column) for name, column in PEERS.items()}
        rows.append(row | peers | {"Plain correlation": reference.ari_vrc_correlation})
    table = pd.DataFrame(rows).set_index("Cohort")
    lost = (table[list(PEERS)].max(axis=1) > table["Logged"] + 0.02).sum()
    table.loc["**Mean**"] = table.mean()
    return Table(
        "Known classes recovered, k given",
        "Adjusted Rand index of `tl.subtypes` on de Souto's cohorts, passed logged and as published, beside the "
        "peers' reference values and the VRC optimum under plain correlation. **These cohorts guided the design**, "
        f"so expect less elsewhere. On {lost} of them, one of the four peers wins by more than 0.02.",
        table.map("{:.3f}".format).reset_index().to_dict("records"),
    )


def geometries():
    steps = product([False, True], [False, None], [False, True])
    views = [{"geometry": "correlation", "merge": m, "floor": f, "weighted": w} for m, f, w in steps]
    views.insert(0, views[0] | {"geometry": "euclidean"})
    scores, studies = [], []
    for reference, values, classes in cohorts():
        studies.append(reference.dataset.split("-")[0])
        found = (fit(values, reference.n_classes, n_resamples=1, **view) for view in views)
        scores.append([adjusted_rand_score(classes, adata.obs["subtype"]) for adata in found])
    scores, studies = np.array(scores), np.array(studies)
    best = [scores[studies != study].mean(axis=0).argmax() for study in studies]
    held_out = scores[np.arange(len(best)), best].mean()
    rows = [
        {
            "Geometry": view["geometry"],
            "Floor": "no" if view["floor"] is False else "yes",
            "Weights": "yes" if view["weighted"] else "no",
            "Merging": "yes" if view["merge"] else "no",
            "Mean": f"{column.mean():.3f}",
            "Without Khan": f"{column[studies != 'khan'].mean():.3f}",
        }
        for view, column in zip(views, scores.T, strict=True)
    ]
    return Table(
        "What each step adds",
        "The same index; the last row is the default. Choosing among these rows on all studies but one, and scoring "
        f"on that one, gives {held_out:.3f}. Khan's cohort gains most from the floor, so the mean is also given "
        "without it.",
        rows,
    )


def verdicts():
    def row(name, truth, found):
        ks = np.array(
            [fit(adata, max_clusters=6, n_resamples=1).uns["subtype"]["n_clusters"] for adata in found]
        )
        return {"Data": name, "True k": truth, "Right": f"{(ks == truth).sum()} of {len(ks)}"}

    # No seed here was used in setting the rule.
    seeds, sizes = range(1000, 1030), [40, 60, 40, 100, 60, 300]
    rows = [
        row(f"One population, {kind}", 1, (single_population(kind, sizes[s % 6], s) for s in seeds))
        for kind in KINDS
    ]
    rows.append(row("Model 1", 3, (hb.datasets.model1(rng=seed) for seed in range(1000, 1100))))
    for sizes, strength in (((90, 10), 0), ((60, 25, 8), 0), ((50, 25, 12, 6), 0.25)):
        name = f"Planted, sizes {sizes}, {'correlated' if strength else 'independent'} noise"
        rows.append(row(name, len(sizes), (planted(sizes, seed, strength=strength) for seed in seeds)))
    method = (
        "`tl.subtypes` up to k = 6. Single populations have 40 to 300 samples and one to five shared factors."
    )
    return Table("The number of clusters, on simulations", method, rows)


def chosen_k():
    rows = []
    for reference, values, _ in cohorts():
        result = fit(values, n_resamples=100).uns["subtype"]
        table = result["table"].set_index("k")
        enough = table["gap"] >= (table["gap"] - table["gap_se"]).shift(-1, fill_value=-np.inf)
        picks = {
            "Verdict": result["n_clusters"],
            "Silhouette": table["silhouette"].idxmax(),
            "Gap": enough.idxmax(),
        }
        rows.append(
            {
                "Cohort": reference.dataset,
                "Classes": reference.n_classes,
                **picks,
                "PAC": table["pac"].idxmin(),
            }
        )
    table = pd.DataFrame(rows).set_index("Cohort")
    errors = table.drop(columns="Classes").sub(table["Classes"], axis=0).abs()
    rows.append(
        {"Cohort": "**Mean distance from the classes**"} | errors.mean().map("{:.2f}".format).to_dict()
    )
    return Table(
        "The number of clusters, on the cohorts",
        "k from 1 to 10 in the geometry of `tl.subtypes`: its verdict, the highest silhouette, Tibshirani's rule for "
        "the gap, and the lowest PAC. Clinical classes need not be separate populations in expression.",
        [{name: str(value) for name, value in row.items()} for row in rows],
    )


def confidence():
    rows = []
    for sizes, effect, genes, strength in (
        ((40, 40), 0.7, 200, 0.1),
        ((50, 30, 15), 0.9, 200, 0.1),
        ((15,) * 5, 1.0, 200, 0.1),
        ((40, 30, 20), 0.75, 1000, 0.03),
    ):
        wrong, ours, widths = [], [], []
        for seed in range(15):
            adata = fit(planted(sizes, seed, effect=effect, p=genes, strength=strength), len(sizes))
            table = pd.crosstab(adata.obs["subtype"], adata.obs["label"])
            match = linear_sum_assignment(table, maximize=True)[1]
            wrong.extend(match[adata.obs["subtype"].cat.codes] != adata.obs["label"].astype(int))
            ours.extend(adata.obs["subtype_confidence"])
            widths.extend(silhouette_samples(adata.X, adata.obs["subtype"], metric="correlation"))
        wrong, ours = np.array(wrong), np.array(ours)
        rows.append(
            {
                "Sizes": str(sizes),
                "Genes": f"{genes:,}",
                "Wrong": f"{wrong.mean():.1%}",
                "AUC of confidence": f"{roc_auc_score(~wrong, ours):.3f}",
                "AUC of silhouette": f"{roc_auc_score(~wrong, widths):.3f}",
                "Wrong above 0.9": f"{wrong[ours > 0.9].mean():.1%}",
                "Wrong below 0.5": f"{wrong[ours < 0.5].mean():.1%}",
            }
        )
    method = (
        "Overlapping planted clusters, k given, 15 seeds pooled: how well each score tells right from wrong."
    )
    return Table("Confidence", method, rows)


def leukaemia():
    robjects.r("suppressMessages({library(ALL); library(ConsensusClusterPlus)}); data(ALL)")
    whole = AnnData(np.ascontiguousarray(robjects.r("t(Biobase::exprs(ALL))")))
    top = hb.pp.select_most_variable(whole, 1000, copy=True)
    matrix = robjects.r.matrix(robjects.FloatVector(top.X.ravel()), nrow=1000)
    _, theirs = timed(lambda: robjects.r(R_CONSENSUS)(matrix))
    large = AnnData(counts(np.random.default_rng(0), 0.4 * planted([500, 300, 200], p=20000, markers=100).X))
    seconds = {
        "ConsensusClusterPlus with PAM, 128 x 1,000": theirs,
        "`tl.consensus`, the same": timed(lambda: hb.tl.consensus(top), 3)[1],
        "`tl.consensus`, on one thread": timed(lambda: hb.tl.consensus(top, n_jobs=1))[1],
        "All of `tl.subtypes`, 128 x 12,625": timed(lambda: fit(whole), 3)[1],
    }
    rows = [
        {"Call": name, "Time": duration(s), "Speed-up": f"{theirs / s:.1f}x"} for name, s in seconds.items()
    ]
    rows.append(
        {
            "Call": "`tl.subtypes`, 1,000 x 20,000 simulated counts",
            "Time": duration(timed(lambda: fit(large))[1]),
        }
    )
    lineage = adjusted_rand_score(list(robjects.r("substr(ALL$BT, 1, 1)")), whole.obs["subtype"])
    yield Table(
        "Resampling speed",
        "1,000 resamples at each k from 2 to 6 on ALL, Euclidean. On all its genes, `tl.subtypes` finds "
        f"{whole.uns['subtype']['n_clusters']} subtypes, with an adjusted Rand index of {lineage:.2f} "
        "against B and T lineage.",
        rows,
    )

    rows = []
    for name, values in (("ALL", top.X), ("Noise", np.random.default_rng(0).normal(size=top.shape))):
        pool = Pool.of(Points.of(values, n_threads=2), np.arange(len(values)))
        partitions = {k: pool.partition(k, np.random.default_rng(0)) for k in (2, 4, 6)}
        short, full = (
            consensus(replace(pool, short=s), partitions, 300, np.random.default_rng(0))
            for s in (True, False)
        )
        for k in partitions:
            difference = np.abs(short[k].matrix - full[k].matrix).mean()
            rows.append({"Data": name, "k": k, "Mean difference": f"{difference:.3f}"})
            for measure, title in (("pac", "PAC"), ("stability", "Stability")):
                rows[-1][f"{title}, short / full"] = (
                    f"{getattr(short[k], measure):.2f} / {getattr(full[k], measure):.2f}"
                )
    method = "Consensus matrices from the same 300 resamples. Both searches start cold. Noise is Gaussian, 128 x 1,000."
    yield Table("The short search against the full one", method, rows)


def run():
    for section in (recovery, geometries, verdicts, chosen_k, confidence):
        yield section()
    yield from leukaemia()


if __name__ == "__main__":
    show(run())
