from itertools import product

import numpy as np
import pytest
from anndata import AnnData
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import calinski_harabasz_score

import hgaclus_bio as hb
from hgaclus_bio.core.baselines import kgaclus
from hgaclus_bio.core.baselines.kgaclus import _Centres
from hgaclus_bio.core.search.genetic.classic import _breed

SMALL = np.random.default_rng(3).normal(size=(9, 2))
HALVES = [np.array([0, *rest]) for rest in product([0, 1], repeat=8) if any(rest)]


def m(values, labels):
    return sum(
        np.linalg.norm(values[labels == c] - values[labels == c].mean(axis=0), axis=1).sum()
        for c in set(labels)
    )


def stream():
    return np.array([1], np.uint64)


def test_kgaclus_finds_the_enumerated_least_m():
    result = hb.tl.kgaclus(AnnData(SMALL), 2, copy=True).uns["kgaclus"]
    assert result["score"] == pytest.approx(min(m(SMALL, labels) for labels in HALVES))


def test_cowclus_finds_the_enumerated_best_vrc_without_its_hill_climb():
    result = hb.tl.cowclus(AnnData(SMALL), 2, hill_climb=False, mutation_rate=0.1, copy=True).uns["cowclus"]
    assert result["score"] == pytest.approx(max(calinski_harabasz_score(SMALL, labels) for labels in HALVES))


@given(st.integers(0, 999), st.integers(2, 5), st.sampled_from([3, 60]), st.sampled_from([0, 0.05, 1]))
def test_histories_improve_and_end_at_the_score_of_the_labels(seed, k, n_genes, rate):
    adata = AnnData(np.random.default_rng(seed).normal(5, 30, size=(20, n_genes)))
    options = {"population_size": 7, "n_generations": 6, "mutation_rate": rate, "rng": seed}
    hb.tl.kgaclus(adata, k, **options)
    hb.tl.cowclus(adata, k, hill_climb=False, **options)
    for key, sign, score in (("kgaclus", -1, m), ("cowclus", 1, calinski_harabasz_score)):
        result, expected = adata.uns[key], score(adata.X, adata.obs[key].cat.codes.to_numpy())
        assert len(result["history"]) == 6
        assert (sign * np.diff(result["history"]) >= 0).all()
        assert [result["score"], result["history"][-1]] == pytest.approx([expected] * 2, rel=1e-5)


def test_kgaclus_ends_the_same_whether_or_not_it_remembers_partitions(monkeypatch):
    adata, histories = hb.datasets.model2(), []
    for limit in (0, np.inf):
        monkeypatch.setattr(kgaclus, "_MIN_CACHED_VALUES", limit)
        histories.append(hb.tl.kgaclus(adata, 7, n_generations=15, copy=True).uns["kgaclus"]["history"])
    assert len(set(histories[0])) > 2
    np.testing.assert_array_equal(*histories)


def test_no_single_move_improves_on_the_hill_climb():
    adata = hb.tl.cowclus(hb.datasets.model2(), 5, n_generations=2, copy=True)
    labels = adata.obs["cowclus"].cat.codes.to_numpy()
    moves = (np.where(np.arange(40) == row, c, labels) for row in range(40) for c in range(5))
    best = max(calinski_harabasz_score(adata.X, moved) for moved in moves if len(set(moved)) == 5)
    assert adata.uns["cowclus"]["score"] == pytest.approx(best)


@pytest.mark.parametrize("rate", [0.0, 1.0])
def test_parents_are_drawn_by_fitness_and_cut_once(rate):
    fitness = np.tile([1.0, 3.0], 2000)
    parents = np.arange(4000, dtype=np.int32).repeat(6).reshape(-1, 6)
    children, inherited = np.empty_like(parents), np.empty(4000)
    _breed(stream(), parents, fitness, fitness.cumsum(), rate, children, inherited)
    assert (children[:, 0] % 2).mean() == pytest.approx(0.75, abs=0.02)
    assert (np.diff(children) != 0).sum(axis=1).mean() == pytest.approx(rate, abs=0.002)
    assert not np.diff(children[::2] + children[1::2]).any()
    np.testing.assert_array_equal(inherited, fitness[children[:, 0]])


def test_kgaclus_mutation_reaches_further_the_worse_the_chromosome():
    chromosomes = np.zeros((3, 40_000), np.float32)
    _Centres(np.array([[-1], [4]], np.float32), 2, 3).mutate(
        stream(), 0.1, chromosomes, 1 / np.array([2.0, 3, 4])
    )
    np.testing.assert_allclose(chromosomes.min(axis=1), [0, -0.5, -1], atol=0.02)
    np.testing.assert_allclose(chromosomes.max(axis=1), [0, 2, 4], atol=0.02)
    assert (chromosomes[2] != 0).mean() == pytest.approx(0.1, abs=0.005)
