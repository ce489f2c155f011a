"""The steps of the preparation against scipy and hand-worked cases."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import correlation

from hgaclus_bio.core.prepare.floor import soften
from hgaclus_bio.core.prepare.genes import gene_weights, unit_rows
from hgaclus_bio.core.prepare.scale import recognise_scale

seeds = st.integers(0, 2**16)


@given(seeds)
def test_unit_rows_give_the_weighted_correlation(seed):
    rng = np.random.default_rng(seed)
    values, weights = rng.normal(5, 2, (2, 30)), rng.random(30)
    (first, second), _ = unit_rows(values, weights)
    assert 1 - first @ second == pytest.approx(correlation(*values, w=weights))


def test_each_gene_list_has_an_equal_share():
    variances = np.r_[np.full(40, 4.0), np.ones(40), 0.5, 0]
    weights = gene_weights(variances, 80, weighted=True)
    # The 80 hold 200 of variance, and their first half 160.
    assert weights[0] / weights[40] == pytest.approx((1 / 200 + 1 / 160) * 200) and not weights[80:].any()


def test_the_floor_is_a_pseudocount():
    values = np.array([0.01, 1, 50, 1e6])
    np.testing.assert_allclose(soften(np.log2(values), np.log2(50)), np.log2(values + 50))


@pytest.mark.parametrize(
    ("make", "scale"),
    [
        (lambda x: (2**x).round(), "counts"),
        (lambda x: np.random.default_rng(0).poisson(2**x / 2000), "counts"),
        (lambda x: (2**x).clip(20, 16000).round(), "linear"),
        (lambda x: 2**x + np.random.default_rng(0).normal(0, 100, x.shape), "linear"),
        (lambda x: 2**x / 1000, "linear"),
        (lambda x: np.log2(1 + (2**x / 100).round(1)), "log"),
        (lambda x: x + 20, "log"),
        (lambda x: x - x.mean(axis=0), "log"),
    ],
)
def test_scales_are_recognised(make, scale):
    rng = np.random.default_rng(0)
    assert recognise_scale(make(rng.normal(6, 2.5, 1000) + rng.normal(size=(20, 1000)))) == scale
