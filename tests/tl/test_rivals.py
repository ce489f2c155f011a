"""The contract that PAM, k-means, KGACLUS and COWCLUS share with HGACLUS."""

import multiprocessing
import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import anndata
import numpy as np
import pytest
from anndata import AnnData
from scipy import sparse
from sklearn.cluster import KMeans

import hgaclus_bio as hb

BRIEF = {"population_size": 20, "n_generations": 10}
OPTIONS = {"pam": {}, "kmeans": {"n_init": 3}, "kgaclus": BRIEF, "cowclus": BRIEF}
COUNTS = np.random.default_rng(0).poisson(np.repeat(np.eye(3) * 9 + 1, [9, 7, 5], axis=0).repeat(4, axis=1))


def fit(name, values, k, **options):
    return getattr(hb.tl, name)(AnnData(values), k, key_added="fit", copy=True, **OPTIONS[name] | options)


def labels(name, values, k, **options):
    return fit(name, values, k, **options).obs["fit"].cat.codes.tolist()


@pytest.fixture(params=OPTIONS)
def name(request):
    return request.param


def test_every_form_of_a_matrix_gives_the_planted_clusters(name):
    forms = [COUNTS.astype(np.uint16), sparse.csr_matrix(COUNTS), sparse.csc_array(COUNTS)]
    for values in [*forms, COUNTS.astype(np.float32) + 10_000, COUNTS * 1e-30, np.asfortranarray(COUNTS)]:
        before = values.copy()
        assert labels(name, values, 3) == [0] * 9 + [1] * 7 + [2] * 5
        assert (values != before).sum() == 0


@pytest.mark.parametrize("k", [1, 12, 20, 21])
@pytest.mark.parametrize("n_genes", [1, 50])
def test_there_are_exactly_k_clusters_largest_first_each_with_its_medoid(name, k, n_genes):
    adata = fit(name, np.random.default_rng(1).normal(size=(21, n_genes)), k)
    clusters, expected = adata.obs["fit"], [str(c) for c in range(k)]
    sizes = clusters.value_counts(sort=False)
    assert list(sizes.index) == expected
    assert sizes.is_monotonic_decreasing
    assert clusters[adata.uns["fit"]["medoids"]].tolist() == expected
    assert adata.obs["fit_medoid"].sum() == k


def test_repeated_rows_are_separated_or_refused(name):
    values = np.repeat([[0.0], [1.0]], 5, axis=0)
    assert labels(name, values, 2) == [0] * 5 + [1] * 5
    with pytest.raises(ValueError, match="only 2 distinct rows"):
        fit(name, values, 3)
    with pytest.raises(ValueError, match=r"n_clusters .* not 11"):
        fit(name, values, 11)


def test_nan_is_named_and_nothing_is_written(name):
    adata = hb.datasets.model1()
    adata.X[2, 4] = np.nan
    with pytest.raises(ValueError, match=r"sample03.*gene05.*pp.impute"):
        getattr(hb.tl, name)(adata, 3)
    assert list(adata.obs) == ["label"]


def test_a_restricted_result_survives_h5ad(name, tmp_path):
    adata = hb.datasets.model1()
    options = {
        "restrict_to": ("label", ["group 1"]),
        "metric": "correlation",
        "rng": np.random.default_rng(0),
    }
    getattr(hb.tl, name)(adata, 2, **options, **OPTIONS[name])
    adata.write_h5ad(tmp_path / "a.h5ad")
    clusters = anndata.read_h5ad(tmp_path / "a.h5ad").obs[f"{name}_R"]
    assert list(clusters.cat.categories) == ["group 1,0", "group 1,1", "group 2", "group 3"]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_one_seed_gives_one_result_on_any_threads_and_after_a_fork(name):
    tied = np.random.default_rng(0).integers(3, size=(800, 90))
    call, state = partial(labels, name, tied, 4, rng=5), np.random.get_state()[1].copy()  # noqa: NPY002
    serial = call(n_jobs=1)
    with ThreadPoolExecutor(2) as threads:
        assert [job.result() for job in [threads.submit(call, n_jobs=2) for _ in range(2)]] == [serial] * 2
    child = multiprocessing.get_context("fork").Process(
        target=lambda: os._exit(call(n_jobs=2) != serial), daemon=True
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0
    np.testing.assert_array_equal(np.random.get_state()[1], state)  # noqa: NPY002


@pytest.mark.parametrize(
    ("name", "option"),
    [
        ("kmeans", {"n_init": 0}),
        ("kgaclus", {"mutation_rate": 2}),
        ("cowclus", {"population_size": 1}),
        ("kgaclus", {"metric": "manhattan"}),
    ],
)
def test_a_bad_option_is_named(name, option):
    with pytest.raises(ValueError, match=next(iter(option))):
        fit(name, COUNTS, 3, **option)


def test_kmeans_reports_scikit_learns_inertia():
    result = fit("kmeans", COUNTS, 3).uns["fit"]
    assert [result["score"], result["history"][-1]] == pytest.approx(
        [KMeans(3, n_init=5, random_state=0).fit(COUNTS).inertia_] * 2
    )
