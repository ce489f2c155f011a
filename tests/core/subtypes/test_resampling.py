"""Resampling and assignment against plain loops, scipy and hand-worked cases."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from populations import planted
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

from hgaclus_bio.core.geometry import Points
from hgaclus_bio.core.subtypes.assignment import distances_to
from hgaclus_bio.core.subtypes.consensus import consensus, resample
from hgaclus_bio.core.subtypes.merging import merged
from hgaclus_bio.core.subtypes.resampling import Centroids, Pool, adjusted_rand, overlaps

seeds = st.integers(0, 2**16)


def pool_of(values):
    return Pool.of(Points.of(values), np.arange(len(values)))


def test_the_consensus_is_a_count_over_the_resamples(monkeypatch):
    pool, rng, runs = pool_of(planted([8, 7], effect=0.5).X), np.random.default_rng(0), []
    cluster = Pool.cluster
    monkeypatch.setattr(Pool, "cluster", lambda *a: runs.extend([a[1], cluster(*a)]) or runs[-1])
    labels = pool.partition(3, rng)
    result = consensus(resample(pool, [3], 40, rng), {3: labels}, rng, with_matrices=[3])[3]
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


def test_pac_without_the_matrix_is_close_to_that_of_all_pairs():
    pool, rng = pool_of(planted([500, 400], effect=1.5).X), np.random.default_rng(0)
    resamples, partitions = resample(pool, [3], 30, rng, most_rows=100), {3: pool.partition(3, rng)}
    whole, some = (consensus(resamples, partitions, rng, with_matrices=wanted)[3] for wanted in ([3], []))
    assert some.matrix is None and 0.05 < whole.pac < 0.95
    assert some.pac == pytest.approx(whole.pac, abs=0.03)


def test_halves_that_serve_as_resamples_keep_their_own_labels():
    cohort = planted([150, 150], effect=3)
    truth = cohort.obs["label"].to_numpy()
    resamples = resample(pool_of(cohort.X), [2], 30, np.random.default_rng(0), most_rows=50, n_halvings=10)
    assert resamples.subsets.shape == (30, 50) and (resamples.subsets[-20:] == resamples.halves).all()
    for rows, labels in zip(resamples.subsets, resamples.found[2][0], strict=True):
        assert adjusted_rand_score(truth[rows], labels) == 1


@pytest.mark.parametrize("effect", [0, 1])
def test_the_short_search_agrees_with_the_full_one_and_makes_noise_no_more_stable(effect):
    pool = pool_of(planted([25, 20, 15], effect=effect).X)
    partitions = {3: pool.partition(3, np.random.default_rng(0))}
    short, full = (
        consensus(
            resample(replace(pool, short=short), [3], 200, rng := np.random.default_rng(0)),
            partitions,
            rng,
            with_matrices=[3],
        )[3]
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


def test_distances_on_some_genes_are_scaled_to_all():
    centres, values = (
        np.array([[0.0, 0, 0, 0], [1, 1, 1, 1]]),
        np.array([[3, 3, np.nan, np.nan], [3, 3, 3, 3]]),
    )
    for metric, name in (("euclidean", "euclidean"), ("manhattan", "cityblock")):
        np.testing.assert_allclose(
            distances_to(centres, values, metric, np.ones(4)), cdist(values[[1, 1]], centres, name)
        )


def test_damped_axes_shorten_distances_as_a_projection_would():
    rng = np.random.default_rng(0)
    centres, values, axis = rng.normal(size=(2, 6)), rng.normal(size=(4, 6)), np.eye(6)[:1]
    halved = np.r_[0.5, np.ones(5)]
    found = distances_to(centres, values, "euclidean", np.ones(6), np.sqrt(1 - 0.5**2) * axis)
    np.testing.assert_allclose(found, cdist(values * halved, centres * halved))


@given(seeds)
def test_the_adjusted_rand_index_is_scikit_learns(seed):
    first, second = np.random.default_rng(seed).integers(3, size=(2, 4, 30))
    expected = list(map(adjusted_rand_score, first, second, strict=True))
    np.testing.assert_allclose(adjusted_rand(overlaps(first, second, 3)), expected, atol=1e-12)


def test_merging_joins_the_nearest_centres_whatever_their_sizes():
    points = np.r_[0:8, 20:22.0][:, None]
    assert merged(points, np.repeat([0, 1, 2], [4, 4, 2]), 2).tolist() == [0] * 8 + [1] * 2
