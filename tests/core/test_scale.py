import tracemalloc

import anndata
import numpy as np
import oracles
import pytest
from anndata import AnnData
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

import hgaclus_bio as hb
from hgaclus_bio.core.geometry import Points
from hgaclus_bio.core.runtime import memory
from hgaclus_bio.core.search import hgaclus as search
from hgaclus_bio.core.search.scale import tilings
from hgaclus_bio.core.search.scale.sampling import importance_sample

OBJECTIVES = ["vrc", "distance", "silhouette", "radius"]


def peak_bytes(call):
    call()
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_a_distinct_tenth_of_a_percent_is_not_lost(objective):
    X, truth = oracles.blobs(40_000, d=8, k=4, gap=12)
    X[:40] += 60
    truth[:40] = 4
    X[:40] = X[0] + np.random.default_rng(0).normal(size=(40, 8))
    model = hb.HGAClus(5, objective=objective).fit(X)
    assert oracles.same_partition(model.labels_, truth)
    assert model.labels_[model.medoid_indices_].tolist() == list(range(5))


@pytest.mark.parametrize(
    ("objective", "slack"), [("vrc", 2e-3), ("distance", 1e-3), ("silhouette", 0.02), ("radius", 0.04)]
)
def test_quality_holds_across_the_switch(monkeypatch, objective, slack):
    X, _ = oracles.blobs(3100, d=10, k=9, gap=1.5)
    sampled = hb.HGAClus(6, objective=objective).fit(X).score_
    monkeypatch.setitem(search.PLANS, objective, search.PLANS[objective]._replace(matrix_rows=4000))
    whole = hb.HGAClus(6, objective=objective).fit(X).score_
    assert search.PLANS[objective].objective.sign * (sampled / whole - 1) > -slack


def test_scores_are_exact_on_all_rows_and_vrc_beats_k_means():
    X, _ = oracles.blobs(50_000, d=6, k=25, gap=2)
    model = hb.HGAClus(12).fit(X)
    assert model.score_ == pytest.approx(oracles.vrc(X, model.labels_), rel=1e-10)
    assert model.score_ > oracles.vrc(X, KMeans(12, n_init=3, random_state=0).fit_predict(X))
    for objective, reduce in (("distance", np.sum), ("radius", np.max)):
        model = hb.HGAClus(4, objective=objective, metric="manhattan").fit(X)
        assert model.score_ == pytest.approx(
            reduce(cdist(X, X[model.medoid_indices_], "cityblock").min(axis=1))
        )


def test_refinement_follows_a_slow_drift_where_there_are_no_gaps():
    X = np.random.default_rng(0).normal(size=(80_000, 8))
    model = hb.HGAClus(10).fit(X)
    polished = KMeans(10, init=model.cluster_centers_, n_init=1, tol=0, max_iter=50).fit_predict(X)
    assert model.score_ > 0.999 * oracles.vrc(X, polished)


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_one_result_on_any_number_of_threads(objective):
    X = np.random.default_rng(0).integers(0, 5, (35_000, 6))
    one, three = (hb.HGAClus(3, objective=objective, n_jobs=n_jobs).fit(X) for n_jobs in (1, 3))
    np.testing.assert_array_equal(one.labels_, three.labels_)


@pytest.mark.parametrize("objective", ["distance", "radius", "silhouette"])
def test_a_large_precomputed_matrix(objective):
    X, truth = oracles.blobs(3100, gap=9)
    model = hb.HGAClus(3, objective=objective, metric="precomputed").fit(oracles.distances(X))
    assert oracles.same_partition(model.labels_, truth)


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_too_few_distinct_rows_at_scale(objective):
    X = np.repeat(np.eye(3, 6), 7000, axis=0)
    assert np.bincount(hb.HGAClus(3, objective=objective).fit(X).labels_).tolist() == [7000] * 3
    with pytest.raises(ValueError, match="3 distinct rows"):
        hb.HGAClus(4, objective=objective).fit(X)


def test_importance_weights_stand_for_all_rows():
    X = np.random.default_rng(0).lognormal(size=(50_000, 3))
    rows, weights = importance_sample(Points.of(X), 5000, np.random.default_rng(0))
    assert weights.sum() == pytest.approx(len(X), rel=0.05)
    assert weights @ (X[rows] ** 2).sum(axis=1) == pytest.approx((X**2).sum(), rel=0.05)


def test_memory_is_linear_and_an_estimated_silhouette_says_so():
    adata = AnnData(oracles.blobs(100_000, d=50)[0])
    assert peak_bytes(lambda: hb.tl.hgaclus(adata, 3)) < adata.X.nbytes / 2
    assert adata.uns["hgaclus"]["score_estimated"] is False
    with pytest.warns(UserWarning, match="estimated on"):
        assert peak_bytes(lambda: hb.metrics.silhouette(adata)) < adata.X.nbytes
    hb.tl.hgaclus(adata, 3, objective="silhouette")
    assert adata.uns["hgaclus"]["score_estimated"] is True


@pytest.mark.parametrize("layout", ["dense", "csr", "csc"])
def test_backed_input_matches_memory(tmp_path, layout):
    X = oracles.blobs(40_000, d=20, gap=1)[0].clip(0)
    AnnData(X if layout == "dense" else sparse.csr_matrix(X).asformat(layout)).write_h5ad(tmp_path / "x.h5ad")
    backed = anndata.read_h5ad(tmp_path / "x.h5ad", backed="r")
    hb.tl.hgaclus(backed, 4, metric="cosine", mask_var=np.arange(20) > 2)
    expected = hb.HGAClus(4, metric="cosine").fit(X[:, 3:])
    np.testing.assert_array_equal(backed.obs["hgaclus"].cat.codes, expected.labels_)


def test_sparse_input_is_never_dense_whole():
    X = sparse.random(30_000, 1000, 0.01, "csr", np.float32, np.random.default_rng(0))
    assert peak_bytes(lambda: hb.HGAClus(2, n_generations=2, n_jobs=2).fit(X)) < 30_000 * 1000 * 4 / 2


def test_what_cannot_fit_is_refused_with_the_limit_and_the_way_out(monkeypatch):
    monkeypatch.setattr(memory, "available_memory", lambda: 2**28)
    with pytest.raises(
        MemoryError, match=r"needs [\d.]+ GiB, and 0.2 GiB is available. Lower population_size"
    ):
        hb.HGAClus(5, population_size=100_000).fit(oracles.blobs(100)[0])


@pytest.mark.parametrize("k", [3, 20])
def test_thousands_of_rows_in_two_dimensions_do_as_well_as_many_k_means_starts(k):
    values = np.random.default_rng(k).random((2000, 2))
    assert tilings.suits(Points.of(values), k)
    hb.tl.hgaclus(adata := AnnData(values), k)
    assert adata.uns["hgaclus"]["score"] > 0.999 * hb.metrics.vrc(
        values, KMeans(k, n_init=100, random_state=0).fit_predict(values)
    )
    assert (np.diff(adata.uns["hgaclus"]["history"]) >= 0).all()
