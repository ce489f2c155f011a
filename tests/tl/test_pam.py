import numpy as np
import pytest
from anndata import AnnData
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import hgaclus_bio as hb

DISTANCES = {"euclidean": "euclidean", "manhattan": "cityblock", "correlation": "correlation"}


def textbook_costs(distances, k):
    """The cost after BUILD and after each swap, with every candidate priced from scratch."""

    def cost(medoids):
        return round(distances[medoids].min(axis=0).sum(), 10)

    def others(medoids):
        return [row for row in range(len(distances)) if row not in medoids]

    medoids = []
    for _ in range(k):
        medoids = min(([*medoids, row] for row in others(medoids)[::-1]), key=cost)
    costs = [cost(medoids)]
    while True:
        swaps = [[*(set(medoids) - {old}), new] for new in others(medoids) for old in sorted(medoids)]
        medoids = min(swaps, key=cost)
        if cost(medoids) >= costs[-1]:
            return costs
        costs.append(cost(medoids))


@given(st.integers(0, 9999), st.integers(1, 7), st.sampled_from(list(DISTANCES)))
def test_pam_makes_the_textbook_moves(seed, k, metric):
    adata = AnnData(np.random.default_rng(seed).normal(size=(30, 4)))
    distances = cdist(adata.X, adata.X, DISTANCES[metric])
    hb.tl.pam(adata, k, metric=metric)
    np.testing.assert_allclose(adata.uns["pam"]["history"], textbook_costs(distances, k), atol=1e-9)
    medoids = adata.obs_names.get_indexer(adata.uns["pam"]["medoids"])
    np.testing.assert_array_equal(adata.obs["pam"].cat.codes, distances[medoids].argmin(axis=0))


def test_a_far_outlier_does_not_blur_the_prices():
    values = np.random.default_rng(0).normal(size=(40, 3))
    values[7] = 1e9
    result = hb.tl.pam(AnnData(values), 5, copy=True).uns["pam"]
    distances = cdist(values, values)
    medoids = result["medoids"].astype(int)
    swaps = [
        distances[[*np.delete(medoids, at), row]].min(axis=0).sum() for at in range(5) for row in range(40)
    ]
    assert min(swaps) == pytest.approx(result["score"], rel=1e-12)


def test_a_distance_matrix_gives_the_same_result():
    adata = hb.datasets.nci60()
    adata.obsp["d"] = cdist(adata.X, adata.X)
    hb.tl.pam(adata, 9)
    hb.tl.pam(adata, 9, obsp="d", key_added="given")
    assert adata.obs["given"].tolist() == adata.obs["pam"].tolist()


@pytest.mark.r
@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize(
    "name", ["model1", "model2", "cns1", pytest.param("cns2", marks=pytest.mark.shared_data), "nci60"]
)
def test_pam_is_rs_pam(name, metric):
    adata = hb.datasets.load(name)
    k = adata.uns["dataset"]["n_clusters"]
    hb.tl.pam(adata, k, metric=metric, key_added="ours")
    hb.r.pam(adata, k, metric=metric, key_added="theirs")
    assert adata.uns["ours"]["score"] == pytest.approx(adata.uns["theirs"]["score"], rel=1e-12)
    assert adata.obs.groupby(["ours", "theirs"], observed=True).ngroups == k
