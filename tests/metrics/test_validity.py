import numpy as np
import oracles
import pytest
from anndata import AnnData
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.metrics import calinski_harabasz_score, silhouette_score

import hgaclus_bio as hb
from hgaclus_bio.core.geometry import scores


@given(st.integers(0, 10**6), st.integers(8, 60), st.integers(2, 6))
def test_scores_equal_scikit_learn(seed, n, k):
    rng = np.random.default_rng(seed)
    X, labels = rng.normal(size=(n, 6)), np.r_[0, 1, rng.integers(k, size=n - 2)]
    D, vrc = oracles.distances(X), calinski_harabasz_score(X, labels)
    assert hb.metrics.vrc(X, labels) == pytest.approx(vrc, rel=1e-10)
    assert hb.metrics.vrc(sparse.csr_matrix(X), labels.astype(str)) == pytest.approx(vrc, rel=1e-10)
    assert hb.metrics.vrc(D, labels, metric="precomputed") == pytest.approx(vrc, rel=1e-9)
    for metric in ("euclidean", "manhattan", "correlation", "cosine", "spearman"):
        expected = silhouette_score(oracles.distances(X, metric), labels, metric="precomputed")
        assert hb.metrics.silhouette(X, labels, metric=metric) == pytest.approx(expected, abs=1e-10)


def test_a_perfect_partition_has_infinite_vrc():
    assert hb.metrics.vrc([[0.1], [0.1], [0.1], [0.7], [0.7]], [0, 0, 0, 1, 1]) == np.inf


def test_a_stored_result_is_scored_on_its_own_matrix_unless_told_otherwise():
    adata = AnnData(oracles.blobs(40, gap=1)[0], obsm={"rep": oracles.blobs(40, seed=1)[0]})
    hb.tl.hgaclus(adata, 3, use_rep="rep", metric="cosine")
    labels = adata.obs["hgaclus"]
    assert hb.metrics.silhouette(adata) == pytest.approx(
        silhouette_score(adata.obsm["rep"], labels, metric="cosine")
    )
    expected = silhouette_score(adata.X, labels)
    assert hb.metrics.silhouette(adata, use_rep="X", metric="euclidean") == pytest.approx(expected)


def test_the_estimate_is_close_and_says_so(monkeypatch):
    X, labels = oracles.blobs(3000, gap=1.5)
    labels[:20] = 3
    monkeypatch.setattr(scores, "SILHOUETTE_ROWS", 1000)
    with pytest.warns(UserWarning, match="estimated on"):
        assert hb.metrics.silhouette(X, labels) == pytest.approx(silhouette_score(X, labels), abs=0.02)


@pytest.mark.parametrize(
    ("labels", "message"),
    [([0, 0, 0, 0], "make 1"), ([0, 1, 2, 3], "make 4"), ([0, 1], "2 labels"), ([0, 1, None, 1], "no label")],
)
def test_unusable_labels(labels, message):
    with pytest.raises(ValueError, match=message):
        hb.metrics.vrc(np.eye(4), labels)
