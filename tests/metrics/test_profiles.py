from itertools import combinations

import anndata as ad
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import hgaclus_bio as hb


@given(st.integers(0, 99), st.integers(2, 6), st.sampled_from([np.asarray, sparse.csr_matrix]))
def test_both_equal_their_definitions(seed, k, storage):
    rng = np.random.default_rng(seed)
    rows, labels = rng.normal(3, 2, (25, 6)), np.r_[np.arange(k), rng.integers(k, size=25 - k)]
    means, sizes = [rows[labels == c].mean(axis=0) for c in range(k)], np.bincount(labels)
    within = [np.corrcoef(row, means[c])[0, 1] for row, c in zip(rows, labels, strict=True)]
    pairs = list(combinations(range(k), 2))
    between = [np.corrcoef(means[i], means[j])[0, 1] for i, j in pairs]
    weighted = np.average(between, weights=[sizes[i] * sizes[j] for i, j in pairs])
    assert hb.metrics.homogeneity(storage(rows), labels) == pytest.approx((np.mean(within), min(within)))
    assert hb.metrics.separation(storage(rows), labels) == pytest.approx((weighted, max(between)))


def test_a_result_is_scored_on_its_own_genes_as_stored():
    adata = ad.AnnData(np.random.default_rng(0).lognormal(size=(30, 8)))
    hb.tl.hgaclus(adata, 3, metric="spearman", mask_var=np.arange(8) < 5)
    assert hb.metrics.homogeneity(adata) == pytest.approx(
        hb.metrics.homogeneity(adata.X[:, :5], adata.obs["hgaclus"])
    )


def test_a_flat_profile_counts_zero():
    assert hb.metrics.homogeneity([[0.1, 0.1, 0.1], [1, 2, 3]], [0, 1]) == pytest.approx((0.5, 0))
    assert hb.metrics.separation([[0.1, 0.1, 0.1], [1, 2, 3]], [0, 1]) == (0, 0)


def test_refusals():
    with pytest.raises(ValueError, match="at least 2 clusters"):
        hb.metrics.separation(np.eye(3), [0, 0, 0])
    with pytest.raises(ValueError, match="distance matrix"):
        hb.metrics.homogeneity(1 - np.eye(3), [0, 0, 1], metric="precomputed")
    with pytest.raises(ValueError, match="impute"):
        hb.metrics.homogeneity([[1, np.nan], [1, 2]], [0, 1])
