"""The distance and silhouette objectives against the k-medoids tools."""

from functools import partial

import kmedoids
import numpy as np
import pandas as pd
import simulations
from harness import Table, cohorts, data_dir, duration, fit, geometric_mean, settle, show, timed, typical_fit
from onebatch import OneBatchPAM
from rpy2 import robjects
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.metrics import pairwise_distances

import hgaclus_bio as hb

K = 30


def loss(values, medoids):
    return cdist(values, values[medoids]).min(axis=1).sum()


def ten_starts(method, values, k, **options):
    matrix = pairwise_distances(values)
    return [method(matrix, k, random_state=seed, **options) for seed in range(10)]


def fasterpam(values, n_cpu=-1):
    return min(ten_starts(kmedoids.fasterpam, values, K, n_cpu=n_cpu), key=lambda run: run.loss).medoids


def onebatch(values):
    return OneBatchPAM(K, random_state=0).fit(values).medoid_indices_


def clara(values):
    matrix = robjects.r.matrix(robjects.FloatVector(values.ravel("F")), nrow=len(values))
    return np.array(robjects.r("function(x, k) cluster::clara(x, k)$i.med")(matrix, K), int) - 1


def distance():
    many, single = {"FasterPAM": fasterpam}, {"FasterPAM, one thread": partial(fasterpam, n_cpu=1)}
    rows = []
    for generator in (simulations.cells, simulations.lineages):
        for n, peers in (
            (1000, many | single),
            (5000, many),
            (15_000, many),
            (200_000, {"OneBatchPAM": onebatch, "clara": clara}),
        ):
            values = generator(n, seed=8)
            ours, seconds = typical_fit(values, K, objective="distance")
            for name, peer in peers.items():
                settle()
                medoids, peer_seconds = timed(partial(peer, values), 3 if n == 1000 else 1)
                rows.append(
                    {
                        "Data": f"{generator.__name__}, {n:,}",
                        "Our time": duration(seconds),
                        "Peer": name,
                        "Its time": duration(peer_seconds),
                        "Speed-up": f"{peer_seconds / seconds:.1f}x",
                        "Our loss against it": f"{round(ours.max() / loss(values, medoids) - 1, 7) + 0:+.3%}",
                    }
                )
    method = (
        f"50 columns, k = {K}, from coordinates to labels; our highest loss of three seeds. FasterPAM is the best of "
        "ten starts of `kmedoids.fasterpam`, with its distance matrix. The other peers run at their defaults."
    )
    return Table("Sum of distances", method, rows)


def p_median():
    folder, results = data_dir() / "pmedian", []
    for problem in pd.read_csv(folder / "reference.tsv", sep="\t").itertuples():
        graph = np.zeros((problem.n, problem.n))
        for i, j, cost in np.loadtxt(folder / f"{problem.instance}.txt", skiprows=1, dtype=int):
            graph[i - 1, j - 1] = graph[j - 1, i - 1] = cost
        matrix = shortest_path(graph)
        for seed in range(5):
            model = hb.HGAClus(problem.p, objective="distance", metric="precomputed", random_state=seed)
            seconds = timed(partial(model.fit, matrix))[1]
            results.append(
                (model.score_ == problem.optimum, seconds, problem.fasterpam_best_of_20 == problem.optimum)
            )
    solved, seconds, peer = np.array(results).T
    row = {
        "Runs at the proven optimum": f"{solved.sum():.0f} of {len(solved)}",
        "Median time": duration(np.median(seconds)),
        "Longest": duration(seconds.max()),
        "Problems that 20 FasterPAM starts solve": f"{peer.sum() / 5:.0f} of {len(peer) // 5}",
    }
    return Table("OR-Library p-median problems", "The 20 even-numbered problems, five seeds each.", [row])


def silhouette():
    peers = {
        "PAM": lambda values, k: [kmedoids.pam(pairwise_distances(values), k).labels],
        "`KMeans(n_init=10)`": lambda values, k: [KMeans(k, n_init=10, random_state=0).fit_predict(values)],
        "`kmedoids.fastermsc`, best of ten": lambda values, k: [
            run.labels for run in ten_starts(kmedoids.fastermsc, values, k)
        ],
    }
    results = {name: [] for name in ("`tl.hgaclus`", *peers)}
    for reference, values, _ in cohorts():
        scores, seconds = typical_fit(values, reference.n_classes, objective="silhouette")
        results["`tl.hgaclus`"].append((scores.min(), seconds))
        for name, peer in peers.items():
            settle()
            labelings, seconds = timed(partial(peer, values, reference.n_classes))
            results[name].append(
                (max(hb.metrics.silhouette(values, labels) for labels in labelings), seconds)
            )
    ours, rows = np.array(results["`tl.hgaclus`"])[:, 0], []
    for name, found in results.items():
        scores, seconds = np.array(found).T
        rows.append(
            {
                "Method": name,
                "Mean silhouette": f"{scores.mean():.4f}",
                "Cohorts where we match or beat it": f"{(ours >= scores - 1e-12).sum()} of {len(ours)}"
                if name in peers
                else "",
                "Time (geometric mean)": duration(geometric_mean(seconds)),
            }
        )
    return Table("Silhouette", "The 18 cohorts at their class counts; our lowest of three seeds.", rows)


def run():
    for n, objective in ((5000, "distance"), (100, "silhouette")):
        fit(simulations.cells(n), 3, objective=objective)
    yield distance()
    yield p_median()
    yield silhouette()


if __name__ == "__main__":
    show(run())
