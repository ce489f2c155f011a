"""PAM against R's, our scores against R's, and the paper's whole comparison."""

import subprocess
import sys
import tempfile
from pathlib import Path

import kmedoids
import numpy as np
import pandas as pd
from anndata import AnnData
from harness import Table, cohorts, duration, show, timed
from rpy2 import robjects
from scipy.spatial.distance import pdist, squareform

import hgaclus_bio as hb

PAPER = ("model1", "model2", "cns1", "cns2", "nci60")
R_PAM = robjects.r(
    "function(x, k, metric) { p <- cluster::pam(x, k, metric = metric); c(p$objective[2], p$clustering) }"
)
R_SCORES = robjects.r("""function(x, labels) {
  squares <- function(rows) sum(scale(x[rows, , drop = FALSE], scale = FALSE)^2)
  within <- sum(tapply(seq_along(labels), labels, squares)); k <- max(labels)
  c((squares(TRUE) - within) / (k - 1) / (within / (nrow(x) - k)), mean(cluster::silhouette(labels, dist(x))[, 3]))
}""")


def in_r(values):
    return robjects.r.matrix(robjects.FloatVector(values.ravel("F")), nrow=len(values))


def problems():
    for name in PAPER:
        adata = hb.datasets.load(name)
        yield adata.X, adata.uns["dataset"]["n_clusters"]
    for _, values, classes in cohorts():
        yield values, len(set(classes))


def agreement():
    found = {"euclidean": [], "manhattan": []}
    for values, k in problems():
        adata, matrix = AnnData(values), in_r(values)
        for metric, results in found.items():
            hb.tl.pam(adata, k, metric=metric)
            mean, *theirs = R_PAM(matrix, k, metric)
            ours = adata.obs["pam"].cat.codes.to_numpy()
            gaps = [np.nan, np.nan]
            if metric == "euclidean":
                scores = R_SCORES(matrix, robjects.IntVector(ours + 1))
                gaps = np.abs(
                    np.subtract([hb.metrics.vrc(adata, "pam"), hb.metrics.silhouette(adata, "pam")], scores)
                )
            same = len(set(zip(ours, theirs, strict=True))) == k
            results.append([same, abs(adata.uns["pam"]["score"] / (mean * len(values)) - 1), *gaps])
    rows = []
    for metric, results in found.items():
        same, *gaps = np.array(results).T
        worst = ["" if np.isnan(gap).all() else f"{gap.max():.1e}" for gap in gaps]
        names = ["Objective, largest relative gap", "VRC, largest gap", "Silhouette, largest gap"]
        rows.append(
            {
                "Metric": metric,
                "Same partition": f"{same.sum():.0f} of {len(same)}",
                **dict(zip(names, worst, strict=True)),
            }
        )
    return Table(
        "PAM and the scores against R",
        "The paper's five data sets and 18 cohorts, at k = the number of classes.",
        rows,
    )


def pam_speed():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(10, 30))[rng.integers(10, size=3000)] + rng.normal(0, 2, (3000, 30))
    adata, matrix = AnnData(values), in_r(values)

    def ours():
        hb.tl.pam(adata, 10)
        return adata.uns["pam"]["score"]

    calls = {
        "`tl.pam`": ours,
        "R `cluster::pam`": lambda: R_PAM(matrix, 10, "euclidean")[0] * len(values),
        "`kmedoids.fastpam1` from BUILD": lambda: (
            kmedoids.fastpam1(squareform(pdist(values)), 10, init="build").loss
        ),
    }
    results = {name: timed(call, 3) for name, call in calls.items()}
    fastest = results["`tl.pam`"][1]
    rows = [
        {
            "Method": name,
            "Sum of distances": f"{cost:,.3f}",
            "Time": duration(seconds),
            "Relative": f"{seconds / fastest:.1f}x",
        }
        for name, (cost, seconds) in results.items()
    ]
    return Table(
        "Classic PAM",
        "An overlapping 3,000 x 30 mixture at k = 10, distances included; median of three.",
        rows,
    )


def whole_comparison():
    command = [Path(sys.executable).with_name("hgaclus"), "compare", "--all", "-o"]
    rows, tables = [], []
    for attempt in ("First", "Second"):
        with tempfile.TemporaryDirectory() as folder:
            _, seconds = timed(lambda: subprocess.run([*command, folder], check=True, capture_output=True))
            tables.append(
                pd.concat(pd.read_csv(Path(folder, f"{name}.csv")) for name in PAPER).drop(columns="seconds")
            )
        same = "" if len(tables) == 1 else "yes" if tables[0].equals(tables[1]) else "no"
        rows.append(
            {"Run": attempt, "Fits": f"{len(tables[-1]):,}", "Time": duration(seconds), "Same scores": same}
        )
    return Table(
        "The paper's comparison",
        "`hgaclus compare --all`: five reports with the R cross-check, and the overview.",
        rows,
    )


def run():
    yield agreement()
    yield pam_speed()
    yield whole_comparison()


if __name__ == "__main__":
    show(run())
