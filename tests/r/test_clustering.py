import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations

import anndata as ad
import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics import calinski_harabasz_score, silhouette_score

import hgaclus_bio as hb


@pytest.fixture
def blobs():
    rng = np.random.default_rng(0)
    return ad.AnnData(np.repeat(rng.normal(0, 4, (3, 6)), [4, 8, 6], axis=0) + rng.normal(size=(18, 6)))


def python(code, **environment):
    inherited = {name: value for name, value in os.environ.items() if name != "RPY2_CFFI_MODE"}
    return subprocess.run(
        [sys.executable, "-c", code], env=inherited | environment, capture_output=True, text=True
    )


@pytest.mark.r
@pytest.mark.parametrize(
    ("metric", "in_scipy"), [("euclidean",) * 2, ("manhattan", "cityblock"), ("correlation",) * 2]
)
def test_pam_finds_the_enumerated_optimum(blobs, metric, in_scipy):
    distances = cdist(blobs.X, blobs.X, in_scipy)
    best = min(distances[list(rows)].min(axis=0).sum() for rows in combinations(range(18), 3))
    hb.r.pam(blobs, 3, metric=metric)
    assert blobs.uns["r_pam"]["score"] == pytest.approx(best)
    assert blobs.obs["r_pam"].value_counts(sort=False).to_dict() == {"0": 8, "1": 6, "2": 4}
    assert blobs.obs.loc[blobs.uns["r_pam"]["medoids"], "r_pam"].tolist() == ["0", "1", "2"]


@pytest.mark.r
def test_pam_keeps_the_contract(blobs, tmp_path):
    expected = hb.r.pam(blobs, 3, copy=True).obs["r_pam"]
    assert "r_pam" not in blobs.obs
    blobs.obsp["d"], blobs.layers["s"] = cdist(blobs.X, blobs.X), sparse.csc_matrix(blobs.X)
    for options in ({"obsp": "d"}, {"layer": "s"}):
        hb.r.pam(blobs, 3, **options)
        assert blobs.obs["r_pam"].equals(expected)
    hb.r.pam(blobs, 2, restrict_to=("r_pam", ["0"]))
    assert set(blobs.obs["r_pam_R"]) == {"0,0", "0,1", "1", "2"}
    blobs.write_h5ad(tmp_path / "result.h5ad")


@pytest.mark.r
def test_kmeans_is_what_r_gives_and_leaves_its_seed_alone(r):
    adata = ad.AnnData(np.random.default_rng(1).normal(size=(60, 4)))
    before = list(r("set.seed(7); .Random.seed"))
    hb.r.kmeans(adata, 6, n_init=1, rng=3)
    assert list(r(".Random.seed")) == before
    values = ", ".join(map(repr, adata.X.ravel().tolist()))
    expected = r(f"set.seed(3); kmeans(matrix(c({values}), 60, byrow = TRUE), 6)$tot.withinss")[0]
    assert adata.uns["r_kmeans"]["score"] == pytest.approx(expected, rel=1e-12)


@pytest.mark.r
@pytest.mark.parametrize(
    "metric", ["euclidean", "manhattan", "correlation", "spearman", "cosine", "precomputed"]
)
def test_crosscheck_agrees_under_every_metric(blobs, metric):
    blobs.obsp["d"] = cdist(blobs.X, blobs.X)
    hb.r.pam(blobs, 4, **({"obsp": "d"} if metric == "precomputed" else {"metric": metric}))
    table = hb.r.crosscheck(blobs, "r_pam")
    np.testing.assert_allclose(table[["vrc", "silhouette"]], table[["vrc_r", "silhouette_r"]], rtol=1e-9)
    assert table.loc["cluster::pam", "ari"] == 1


@pytest.mark.r
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "correlation"])
def test_a_wide_matrix_is_exact_though_its_clusters_are_tight_and_far_out(metric):
    rng = np.random.default_rng(0)
    values = 1e4 + rng.normal(size=(2, 8200))[np.arange(131) % 2] + rng.normal(size=(131, 8200))
    values[:60] = values[0] + 1e-7 * rng.normal(size=(60, 8200))
    values[1] = values[2]
    adata = ad.AnnData(values)
    hb.r.pam(adata, 3, metric=metric)
    hb.tl.pam(adata, 3, metric=metric)
    assert adata.uns["r_pam"]["score"] == pytest.approx(adata.uns["pam"]["score"], rel=1e-10)
    adata.obs["split"] = adata.obs["pam"].astype(str).where(np.arange(131) > 30, "other")
    table = hb.r.crosscheck(adata, "split", metric=metric)
    np.testing.assert_allclose(table[["vrc", "silhouette"]], table[["vrc_r", "silhouette_r"]], rtol=1e-9)


@pytest.mark.r
def test_crosscheck_scores_the_stored_labels(blobs):
    blobs.obs["mine"] = labels = list("ab") * 9
    mine, pam = hb.r.crosscheck(blobs, "mine").itertuples()
    assert mine.vrc_r == pytest.approx(calinski_harabasz_score(blobs.X, labels), rel=1e-9)
    assert mine.silhouette_r == pytest.approx(silhouette_score(blobs.X, labels), rel=1e-9)
    assert pam.vrc_r > mine.vrc_r and pam.ari < 0.1


@pytest.mark.r
@pytest.mark.parametrize("method", ["pam", "kmeans"])
def test_bad_input_is_refused(method):
    adata = ad.AnnData(np.repeat([[0.0], [1.0]], 5, axis=0))
    with pytest.raises(ValueError, match="2 distinct rows"):
        getattr(hb.r, method)(adata, 3)
    with pytest.raises(ValueError, match="below the number of samples"):
        getattr(hb.r, method)(adata, 10)
    adata.X[3] = np.nan
    with pytest.raises(ValueError, match="impute"):
        getattr(hb.r, method)(adata, 2)
    assert adata.obs.columns.empty


def test_too_many_rows_for_pam_are_refused_before_anything_is_read():
    with pytest.raises(ValueError, match="at most 65,536 rows, not 65,537"):
        hb.r.pam(ad.AnnData(np.full((65_537, 1), np.nan)), 2)


@pytest.mark.r
def test_worker_threads_get_the_same_result_and_converters_stay(blobs):
    serial = hb.r.pam(blobs, 3, copy=True).obs["r_pam"]
    from rpy2.robjects import conversion

    converter = conversion.get_conversion()
    rules = dict(converter.py2rpy.registry), dict(converter.rpy2py.registry)
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(lambda _: hb.r.pam(blobs, 3, copy=True), range(6)))
    assert all(result.obs["r_pam"].equals(serial) for result in results)
    assert conversion.get_conversion() is converter
    assert (dict(converter.py2rpy.registry), dict(converter.rpy2py.registry)) == rules


@pytest.mark.r
def test_r_starts_silently_from_a_worker_thread_with_no_setting():
    done = python(
        "import hgaclus_bio as hb, threading\n"
        "thread = threading.Thread(target=hb.r.version); thread.start(); thread.join(); print(hb.r.version())"
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.startswith("R version")


@pytest.mark.parametrize("absent", ["R_HOME", "PATH"])
def test_without_r_the_bridge_says_what_to_install(tmp_path, absent):
    done = python(
        "import hgaclus_bio as hb; print(hb.r.available()); hb.r.version()",
        **{"R_HOME": "", absent: str(tmp_path)},
    )
    assert done.stdout == "False\n"
    assert "RUnavailableError" in done.stderr and "apt install r-base-core" in done.stderr
