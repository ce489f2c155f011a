import numpy as np
import oracles
import pytest
from anndata import AnnData

import hgaclus_bio as hb


@pytest.mark.parametrize(("seed", "k", "pm", "t0"), [(0, 3, 0.01, None), (1, 5, 0.1, None), (2, 4, 0.3, 2.0)])
def test_follows_a_plain_transcription_generation_by_generation(seed, k, pm, t0):
    X, _ = oracles.blobs(40, k=4, seed=seed, gap=1.5)
    best, history = oracles.paper_hgaclus(X, k, 20, 25, 0.8, pm, seed, t0)
    adata = AnnData(X)
    settings = dict(population_size=20, n_generations=25, crossover_rate=0.8, mutation_rate=pm)
    hb.tl.hgaclus(adata, k, flavor="paper", rng=seed, initial_temperature=t0, **settings)
    np.testing.assert_allclose(adata.uns["hgaclus"]["history"], history, rtol=1e-6)
    assert oracles.same_partition(adata.obs["hgaclus"], oracles.distances(X)[best].argmin(axis=0))


def test_never_exceeds_the_enumerated_optimum_and_keeps_rows_with_their_nearest_medoid():
    X, _ = oracles.blobs(16, seed=3, gap=1)
    D = oracles.distances(X)
    optimum = max(oracles.vrc(X, D[medoids].argmin(axis=0)) for medoids in oracles.medoid_sets(16, 3))
    scores = []
    for seed in range(10):
        adata = hb.tl.hgaclus(AnnData(X), 3, flavor="paper", rng=seed, copy=True)
        medoids = adata.uns["hgaclus"]["medoids"].astype(int)
        np.testing.assert_array_equal(adata.obs["hgaclus"].cat.codes, D[medoids].argmin(axis=0))
        scores.append(adata.uns["hgaclus"]["score"])
    assert max(scores) == pytest.approx(optimum, rel=1e-12)


def test_nci60_averages_above_pam():
    adata = hb.datasets.nci60()
    runs = (hb.tl.hgaclus(adata, 9, flavor="paper", rng=seed, copy=True) for seed in range(50))
    assert np.mean([run.uns["hgaclus"]["score"] for run in runs]) >= 8.1


def test_rating_by_passes_follows_the_transcription_too():
    X, _ = oracles.blobs(4200, k=4, gap=1.5)
    _, history = oracles.paper_hgaclus(X, 3, 6, 4, 0.9, 0.01, seed=0)
    adata = AnnData(X)
    hb.tl.hgaclus(adata, 3, flavor="paper", population_size=6, n_generations=4)
    np.testing.assert_allclose(adata.uns["hgaclus"]["history"], history, rtol=1e-9)


def test_the_objectives_plug_into_it():
    X, _ = oracles.blobs(12, gap=1)
    D = oracles.distances(X)
    for objective, reduce in (("distance", np.sum), ("radius", np.max)):
        optimum = min(reduce(D[medoids].min(axis=0)) for medoids in oracles.medoid_sets(12, 2))
        model = hb.HGAClus(2, flavor="paper", objective=objective).fit(X)
        assert model.score_ == pytest.approx(optimum)
