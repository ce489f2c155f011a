"""The default search against k-means, best-known optima, and the cost of starting up."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import scanpy as sc
import simulations
from harness import Table, cohorts, data_dir, duration, fit, geometric_mean, kmeans, show, timed, typical_fit
from rpy2 import robjects
from sklearn.datasets import load_iris

import hgaclus_bio as hb

PLOT = Path(__file__).parents[1] / "docs" / "quality-and-time.png"


def cohort_optima():
    ours, theirs = [], []
    for reference, values, _ in cohorts():
        for k, best in ((reference.n_classes, reference.best_vrc_k_classes), (8, reference.best_vrc_k_8)):
            for results, (scores, seconds) in (
                (ours, typical_fit(values, k, 5)),
                (theirs, kmeans(values, k, 10, 5)),
            ):
                results.append(((scores >= best - 1e-7).sum(), seconds))
    ratios = np.array(theirs)[:, 1] / np.array(ours)[:, 1]
    rows = [
        {
            "Method": name,
            "Runs at the best-known VRC": f"{sum(hits for hits, _ in results)} of {5 * len(results)}",
            "Time (geometric mean)": duration(geometric_mean([seconds for _, seconds in results])),
            "Speed-up": speed,
        }
        for name, results, speed in (
            ("`tl.hgaclus`", ours, f"{geometric_mean(ratios):.1f}x (least {ratios.min():.1f}x)"),
            ("`KMeans(n_init=10)`", theirs, ""),
        )
    ]
    method = (
        "de Souto et al.'s 18 cancer cohorts, at the class count and at k = 8, five seeds each, median time."
    )
    return Table("Cohorts", method, rows)


def larger_inputs(pbmc):
    rows = []
    for name, values, k, starts in (
        ("NCI60, 59 x 50", hb.datasets.nci60().X, 9, 10),
        ("pbmc68k_reduced PCA, 700 x 50", pbmc, 10, 100),
        ("Overlapping mixture, 1,000 x 5,000", simulations.overlapping(), 8, 10),
    ):
        (ours, seconds), (theirs, peer) = typical_fit(values, k, 5), kmeans(values, k, starts, 3)
        rows.append(
            {
                "Data": name,
                "k": k,
                "Our lowest VRC": f"{ours.min():.4f}",
                "Our time": duration(seconds),
                "`KMeans` starts": starts,
                "Its highest VRC": f"{theirs.max():.4f}",
                "Its time": duration(peer),
                "Speed-up": f"{peer / seconds:.1f}x",
            }
        )
    paper, seconds = typical_fit(hb.datasets.nci60().X, 9, 50, flavor="paper")
    method = (
        "Five seeds of ours and three of `KMeans`. The paper flavor averages VRC "
        f"{paper.mean():.3f} on NCI60 over 50 seeds, at {duration(seconds)} a run."
    )
    return Table("Single inputs", method, rows)


def sums_of_squares():
    folder, rows = data_dir() / "sum-of-squares", []
    known = {"iris": load_iris().data, "ruspini": np.array(robjects.r("as.matrix(cluster::ruspini) + 0"))}
    for name, references in pd.read_csv(folder / "reference.tsv", sep="\t").groupby("dataset"):
        values = known[name] if name in known else np.loadtxt(folder / f"{name}.txt", skiprows=1)
        total, n, results = ((values - values.mean(axis=0)) ** 2).sum(), len(values), []
        for k, best in zip(references["k"], references["best_known_sse"], strict=True):
            runs = typical_fit(values, k), kmeans(values, k, 10)
            results.append(
                [(total / (1 + vrc.min() * (k - 1) / (n - k)) / best - 1, time) for vrc, time in runs]
            )
        row = {"Data": name, "k": f"{references['k'].min()} to {references['k'].max()}"}
        for who, (gap, seconds) in zip(
            ("Our", "`KMeans(n_init=10)`'s"), np.max(results, axis=0), strict=True
        ):
            row |= {f"{who} worst gap": f"{max(gap, 0):.4%}", f"{who} longest time": duration(seconds)}
        rows.append(row)
    return Table(
        "Best-known sums of squares", "The gap is the excess over the best known, worst of three seeds.", rows
    )


def start_up():
    def seconds(code, cache):
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        return timed(lambda: subprocess.run([sys.executable, "-c", code], env=environment, check=True))[1]

    first_fit = "import hgaclus_bio as hb; hb.tl.hgaclus(hb.datasets.nci60(), 9)"
    with tempfile.TemporaryDirectory() as cache:
        steps = {"Import and the first fit ever, which compiles": seconds(first_fit, cache)}
        for name, code in (
            ("Import and a first fit, later", first_fit),
            ("`import anndata` alone", "import anndata"),
        ):
            steps[name] = np.median([seconds(code, cache) for _ in range(3)])
    return Table(
        "Start-up",
        "Whole processes.",
        [{"Step": name, "Time": duration(time)} for name, time in steps.items()],
    )


def quality_against_time(pbmc):
    wide = next(values for reference, values, _ in cohorts() if reference.dataset == "su-2001")
    inputs = [
        ("Cancer cohort, 174 x 1,571, k = 10", wide, 10),
        ("Blood cells, 700 x 50, k = 10", pbmc, 10),
        ("Lineages, 20,000 x 50, k = 30", simulations.lineages(20_000), 30),
    ]
    figure, axes = plt.subplots(1, 3, figsize=(11, 3.5), layout="constrained")
    for ax, (title, values, k) in zip(axes, inputs, strict=True):
        curves = {
            "tl.hgaclus (default)": ([typical_fit(values, k, 5)], "*", "#0072B2"),
            "KMeans, 1 to 100 starts": (
                [kmeans(values, k, starts, 3) for starts in (1, 3, 10, 30, 100)],
                "o-",
                "#D55E00",
            ),
        }
        if len(values) < 1000:
            curves['tl.hgaclus(flavor="paper")'] = (
                [typical_fit(values, k, 5, flavor="paper")],
                "s",
                "#009E73",
            )
        for label, (runs, style, colour) in curves.items():
            times, scores = [1000 * seconds for _, seconds in runs], [scores.mean() for scores, _ in runs]
            ax.plot(times, scores, style, color=colour, label=label, markersize=13 if style == "*" else 5)
        ax.set(title=title, xscale="log", xlabel="Time (ms)", ylabel="Mean VRC")
        ax.margins(0.1)
        ax.spines[["top", "right"]].set_visible(False)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    figure.savefig(PLOT, dpi=100)


def run():
    pbmc = np.asarray(sc.datasets.pbmc68k_reduced().obsm["X_pca"])
    for values in (pbmc, pbmc.astype(float), simulations.cells(5000)):
        fit(values, 3), kmeans(values, 3, 1)
    yield cohort_optima()
    yield larger_inputs(pbmc)
    yield sums_of_squares()
    yield start_up()
    quality_against_time(pbmc)


if __name__ == "__main__":
    show(run())
