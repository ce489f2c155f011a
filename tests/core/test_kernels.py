import numpy as np
import oracles
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from hgaclus_bio.core.geometry import Points, pairwise
from hgaclus_bio.core.runtime.jit import kernel
from hgaclus_bio.core.runtime.random import new_streams
from hgaclus_bio.core.runtime.threads import thread_map
from hgaclus_bio.core.search.genetic.selection import universal_sampling
from hgaclus_bio.core.search.subsets import search_subsets

seeds = st.integers(0, 10**6)


@given(
    seeds,
    st.integers(1, 70),
    st.integers(3, 90),
    st.sampled_from(["euclidean", "manhattan", "cosine", "spearman"]),
)
def test_distance_matrices_equal_scipy(seed, n, d, metric):
    X = np.random.default_rng(seed).normal(size=(n, d))
    points, expected = Points.of(X, metric, n_threads=2), oracles.distances(X, metric)
    np.testing.assert_allclose(points.matrix(dtype=np.float64)[:, :n], expected, atol=1e-12)
    single = points.matrix()[:, :n]
    np.testing.assert_allclose(single, expected, rtol=1e-5, atol=1e-6)
    np.testing.assert_array_equal(single, single.T)


def test_a_matrix_built_in_tiles_and_mirrored(monkeypatch):
    monkeypatch.setattr(pairwise, "TARGET_VALUES", 48 * 70)
    monkeypatch.setattr(pairwise, "STRIP_WORK", 32 * 150 * 86)
    X = np.random.default_rng(0).normal(size=(150, 70))
    np.testing.assert_allclose(
        Points.of(X, n_threads=2).matrix(dtype=np.float64)[:, :150], cdist(X, X), atol=1e-12
    )


@given(seeds, st.integers(1, 80), st.integers(2, 40), st.sampled_from([np.float32, np.float64]))
def test_assignment_equals_numpy_with_ties_to_the_first(seed, n, k, dtype):
    rng = np.random.default_rng(seed)
    X, centres = rng.integers(0, 3, (n, 4)).astype(float), rng.integers(0, 3, (k, 4)).astype(float)
    squared = cdist(X, centres, "sqeuclidean")
    found = Points.of(X).assign(centres, dtype)
    np.testing.assert_array_equal(found.labels, squared.argmin(axis=1))
    np.testing.assert_array_equal(np.c_[found.first, found.second], np.sort(squared)[:, :2])
    np.testing.assert_array_equal(found.sums, np.eye(k)[found.labels].T @ X)


@kernel
def sample(stream, weights, pool):
    universal_sampling(stream, weights, pool)


@given(seeds, st.lists(st.floats(0, 9), min_size=1, max_size=12))
def test_universal_sampling_gives_each_its_expected_share_to_within_one(seed, weights):
    weights, pool = np.array([1.0, *weights]), np.empty(30, np.int32)
    sample(new_streams(np.random.default_rng(seed), 1)[0], weights, pool)
    assert np.abs(np.bincount(pool, minlength=len(weights)) - 30 * weights / weights.sum()).max() < 1 + 1e-9


def test_batched_searches_equal_enumeration_however_the_batch_is_cut():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20, 3))
    squared, streams = Points.of(X).matrix(squared=True), new_streams(rng, 4)
    subsets = np.array([rng.choice(20, 7, replace=False) for _ in range(4)])
    labels, scores = search_subsets(squared, subsets, 3, streams)
    optima = [max(oracles.vrc(X[rows], p) for p in oracles.partitions(7, 3)) for rows in subsets]
    np.testing.assert_allclose(scores, optima, rtol=1e-5)
    np.testing.assert_array_equal(search_subsets(squared, subsets[2:], 3, streams[2:])[0], labels[2:])


def test_thread_maps_nest_and_pass_errors_on():
    nested = thread_map(lambda i: thread_map(lambda j: i * j, range(20), 16), range(20), 16)
    assert nested == np.outer(range(20), range(20)).tolist()
    with pytest.raises(ZeroDivisionError):
        thread_map(lambda i: 1 / (i - 7), range(20), 2)


def test_spearman_ranks_each_row_once(monkeypatch):
    from scipy import stats

    import hgaclus_bio as hb

    ranked, rankdata = [], stats.rankdata
    monkeypatch.setattr(
        stats, "rankdata", lambda block, **options: (ranked.append(len(block)), rankdata(block, **options))[1]
    )
    hb.tl.hgaclus(adata := hb.datasets.model1(), 3, metric="spearman")
    assert sum(ranked) == adata.n_obs
