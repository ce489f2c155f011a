"""The pieces of validation against plain loops, scipy and hand-worked cases."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from populations import planted
from scipy.spatial.distance import cdist, correlation

from hgaclus_bio.core.geometry import Points
from hgaclus_bio.core.prepare.expression import gene_weights, recognise_scale, soften, unit_rows
from hgaclus_bio.core.subtypes.assignment import distances_to
from hgaclus_bio.core.subtypes.consensus import consensus
from hgaclus_bio.core.subtypes.resampling import Centroids, Pool
from hgaclus_bio.core.subtypes.splits import FLAT, SplitTest

seeds = st.integers(0, 2**16)


def pool_of(values):
    return Pool.of(Points.of(values), np.arange(len(values)))


def test_the_consensus_is_a_count_over_the_resamples(monkeypatch):
    pool, rng, runs = pool_of(planted([8, 7], effect=0.5).X), np.random.default_rng(0), []
    cluster = Pool.cluster
    monkeypatch.setattr(Pool, "cluster", lambda *a: runs.extend([a[1], cluster(*a)]) or runs[-1])
    labels = pool.partition(3, rng)
    result = consensus(pool, {3: labels}, 40, rng)[3]
    together, drawn, jaccard = np.zeros((15, 15)), np.zeros((15, 15)), [[], [], []]
    for rows, found in zip(runs[0][0][0], runs[1][0], strict=True):
        drawn[np.ix_(rows, rows)] += 1
        together[np.ix_(rows, rows)] += found[:, None] == found
        for c in set(labels[rows]):
            own = set(rows[labels[rows] == c])
            jaccard[c].append(
                max(len(own & set(rows[found == d])) / len(own | set(rows[found == d])) for d in range(3))
            )
    np.testing.assert_allclose(result.matrix, together / drawn, atol=1e-6)
    np.testing.assert_allclose(result.jaccard, [np.mean(values) for values in jaccard])
    np.testing.assert_allclose(result.votes.sum(axis=1), 1)


@pytest.mark.parametrize("effect", [0, 1])
def test_the_short_search_agrees_with_the_full_one_and_makes_noise_no_more_stable(effect):
    pool = pool_of(planted([25, 20, 15], effect=effect).X)
    partitions = {3: pool.partition(3, np.random.default_rng(0))}
    short, full = (
        consensus(replace(pool, short=short), partitions, 200, np.random.default_rng(0))[3]
        for short in (True, False)
    )
    assert np.abs(short.matrix - full.matrix).mean() < (0.01 if effect else 0.08)
    assert effect or (short.pac >= full.pac > 0.5 and short.stability < 0.1)


@given(seeds)
def test_a_new_row_joins_where_the_sum_of_squares_rises_least(seed):
    values = np.random.default_rng(seed).normal(size=(12, 5))
    labels, squared = np.array([0, 0, 0, 0, 0, 1, 1, 2]), pool_of(values).squared
    placed = Centroids.of(squared, np.arange(8)[None], labels[None], 3).assign(squared)[0]
    for row in range(8, 12):
        groups = [values[:8][labels == c] for c in range(3)]
        rise = [
            np.vstack([g, values[row]]).var(axis=0).sum() * (len(g) + 1) - g.var(axis=0).sum() * len(g)
            for g in groups
        ]
        assert placed[row] == np.argmin(rise)


def one_dimension(values, labels):
    values = np.asarray(values, float)[:, None]
    return SplitTest(values @ values.T, values, np.random.default_rng(0)).weakest(np.asarray(labels))


def test_separation_by_hand():
    assert one_dimension([0, 1, 2, 10, 12, 14], [0, 0, 0, 1, 1, 1])[0] == pytest.approx(11 / 3)
    assert one_dimension(np.arange(2000), np.arange(2000) < 1000)[0] == pytest.approx(FLAT, rel=1e-3)
    assert one_dimension([0, 1, 2, 3, 50, 51], [0, 0, 0, 0, 1, 1]) == (0, 1)


def test_p_values_are_uniform_on_gaussians():
    rng, p_values = np.random.default_rng(0), []
    for _ in range(100):
        values = rng.normal(size=(40, 1)) + 0.3 * rng.normal(size=(40, 50))
        p_values.append(
            SplitTest(values @ values.T, values, rng).weakest(pool_of(values).partition(2, rng))[1]
        )
    assert np.mean(np.array(p_values) <= 0.05) <= 0.1 and 0.4 < np.mean(p_values) < 0.62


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


def test_distances_on_some_genes_are_scaled_to_all():
    centres, values = (
        np.array([[0.0, 0, 0, 0], [1, 1, 1, 1]]),
        np.array([[3, 3, np.nan, np.nan], [3, 3, 3, 3]]),
    )
    for metric, name in (("euclidean", "euclidean"), ("manhattan", "cityblock")):
        np.testing.assert_allclose(
            distances_to(centres, values, metric, np.ones(4)), cdist(values[[1, 1]], centres, name)
        )
