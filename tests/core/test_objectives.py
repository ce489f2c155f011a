import numpy as np
import oracles
import pandas as pd
import pytest
from anndata import AnnData
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import shortest_path
from sklearn.datasets import load_iris
from sklearn.metrics import silhouette_score

import hgaclus_bio as hb
from hgaclus_bio.core.search import problem

METRICS = ["euclidean", "correlation", "spearman", "cosine", "manhattan"]
seeds = st.integers(0, 10**6)


@given(seeds, st.integers(5, 8), st.integers(2, 3))
def test_vrc_equals_the_best_of_all_partitions(seed, n, k):
    X = np.random.default_rng(seed).standard_t(3, (n, 3))
    optimum = max(oracles.vrc(X, labels) for labels in oracles.partitions(n, k))
    assert hb.HGAClus(k, random_state=seed).fit(X).score_ == pytest.approx(optimum, rel=1e-9)


@pytest.mark.parametrize(("objective", "reduce"), [("distance", np.sum), ("radius", np.max)])
@given(seed=seeds, n=st.integers(6, 18), k=st.integers(1, 4), metric=st.sampled_from(METRICS))
def test_medoid_objectives_equal_enumeration(objective, reduce, seed, n, k, metric):
    X = np.random.default_rng(seed).normal(size=(n, 9))
    D = oracles.distances(X, metric)
    model = hb.HGAClus(k, objective=objective, metric=metric, random_state=seed).fit(X)
    optimum = min(reduce(D[medoids].min(axis=0)) for medoids in oracles.medoid_sets(n, k))
    assert model.score_ == pytest.approx(optimum, rel=1e-6)
    np.testing.assert_allclose(
        D[model.medoid_indices_[model.labels_], range(n)], D[model.medoid_indices_].min(0), atol=1e-12
    )


@pytest.mark.parametrize(
    ("seed", "k", "metric"), [(0, 2, "euclidean"), (1, 3, "manhattan"), (2, 3, "correlation")]
)
def test_silhouette_equals_the_best_of_all_partitions(seed, k, metric):
    X = np.random.default_rng(seed).normal(size=(7, 5))
    D = oracles.distances(X, metric)
    optimum = max(silhouette_score(D, labels, metric="precomputed") for labels in oracles.partitions(7, k))
    assert hb.HGAClus(k, objective="silhouette", metric=metric).fit(X).score_ == pytest.approx(optimum)


@pytest.mark.parametrize("objective", ["vrc", "distance", "silhouette", "radius"])
@given(seed=seeds, n=st.integers(12, 70), k=st.integers(2, 7))
def test_the_search_tracks_the_score_that_is_reported(objective, seed, n, k):
    # Small integers give ties and repeated rows.
    X = np.vstack([np.random.default_rng(seed).integers(0, 4, (n, 3)), np.arange(24).reshape(8, 3)])
    model = hb.HGAClus(k, objective=objective, random_state=seed).fit(X)
    sign = 1 if objective in ("vrc", "silhouette") else -1
    assert model.history_[-1] == pytest.approx(model.score_, rel=1e-5)
    assert (sign * np.diff(model.history_) >= 0).all()
    assert model.labels_[model.medoid_indices_].tolist() == list(range(k))
    assert (np.diff(np.bincount(model.labels_)) <= 0).all()


@pytest.mark.parametrize("objective", ["vrc", "distance", "silhouette", "radius"])
def test_a_precomputed_matrix_gives_the_score_of_its_coordinates(objective):
    X, _ = oracles.blobs(60, gap=2)
    adata = AnnData(X, obsp={"d": oracles.distances(X)})
    hb.tl.hgaclus(adata, 4, objective=objective)
    hb.tl.hgaclus(adata, 4, objective=objective, obsp="d", key_added="matrix")
    assert adata.uns["matrix"]["score"] == pytest.approx(adata.uns["hgaclus"]["score"])


def test_vrc_under_correlation_is_that_of_standardised_samples():
    X, _ = oracles.blobs(50, d=20, gap=0.5)
    standardised = (X - X.mean(axis=1, keepdims=True)) / X.std(axis=1, keepdims=True)
    model = hb.HGAClus(3, metric="correlation").fit(X * np.arange(1, 51)[:, None] + 7)
    assert model.score_ == pytest.approx(oracles.vrc(standardised, model.labels_))
    assert model.score_ == pytest.approx(hb.HGAClus(3).fit(standardised).score_)


def test_a_memetic_medoid_is_the_member_nearest_the_centroid():
    X, _ = oracles.blobs(90, gap=1)
    model = hb.HGAClus(4).fit(X)
    for cluster, medoid in enumerate(model.medoid_indices_):
        members = np.flatnonzero(model.labels_ == cluster)
        assert medoid == members[((X[members] - X[members].mean(axis=0)) ** 2).sum(axis=1).argmin()]


def test_a_search_whose_small_gains_never_cease_still_ends(monkeypatch):
    monkeypatch.setattr(problem, "MAX_WORK", 1e8)
    model = hb.HGAClus(100).fit(np.random.default_rng(0).normal(size=(400, 20)))
    assert model.history_[-1] > model.history_[-10]
    assert len(model.history_) < 50


def test_nci60_reaches_the_best_known_vrc():
    adata = hb.datasets.nci60()
    hb.tl.hgaclus(adata, 9)
    assert adata.uns["hgaclus"]["score"] == pytest.approx(8.4104, abs=5e-5)


@pytest.mark.shared_data
@pytest.mark.parametrize(("name", "tolerance"), [("iris", 1e-9), ("tsplib1060", 1e-3)])
def test_best_known_sums_of_squares(data_dir, name, tolerance):
    folder = data_dir / "sum-of-squares"
    X = load_iris().data if name == "iris" else np.loadtxt(folder / f"{name}.txt", skiprows=1)
    for row in pd.read_csv(folder / "reference.tsv", sep="\t").query("dataset == @name").itertuples():
        model = hb.HGAClus(row.k).fit(X)
        assert ((X - model.cluster_centers_[model.labels_]) ** 2).sum() <= row.best_known_sse * (
            1 + tolerance
        )


@pytest.mark.shared_data
def test_proven_p_median_optima(data_dir):
    for row in pd.read_csv(data_dir / "pmedian" / "reference.tsv", sep="\t").query("n <= 500").itertuples():
        graph = np.zeros((row.n, row.n))
        for i, j, cost in np.loadtxt(data_dir / "pmedian" / f"{row.instance}.txt", skiprows=1, dtype=int):
            graph[i - 1, j - 1] = graph[j - 1, i - 1] = cost
        model = hb.HGAClus(row.p, objective="distance", metric="precomputed").fit(shortest_path(graph))
        assert model.score_ == row.optimum
