"""Many sparse rows: placed at the cost of their non-zero values, and drawn so that a rare type is found."""

import anndata as ad
import dask.array as da
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from populations import single_cells
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

import hgaclus_bio as hb
from hgaclus_bio.core.prepare.sparse_rows import SparseRows
from hgaclus_bio.core.subtypes import resampling
from hgaclus_bio.core.subtypes.rare import lies_beyond_a_valley
from hgaclus_bio.core.subtypes.spaces import GeneSpace


@given(st.integers(0, 999), st.sampled_from(["correlation", "euclidean"]))
def test_products_of_sparse_rows_are_those_of_the_dense_values(seed, metric):
    rng = np.random.default_rng(seed)
    entries = sparse.random(9, 40, 0.3, "csr", np.float32, rng)
    factors, basis, rows = rng.normal(size=(9, 2)), rng.normal(size=(2, 40)), rng.permutation(9)[:5]
    space, directions = (
        GeneSpace(rng.permutation(40)[:25], rng.uniform(0.5, 2, 25), metric),
        rng.normal(size=(25, 19)),
    )
    found = space.products(SparseRows.of(entries, 0.7).plus(factors, basis)[rows], directions)
    points, amplitudes = space.coordinates((entries.toarray() + 0.7 + factors @ basis)[rows][:, space.genes])
    for ours, expected in zip(found, (points @ directions, (points**2).sum(axis=1), amplitudes), strict=True):
        np.testing.assert_allclose(ours, expected, atol=1e-4)


@pytest.mark.filterwarnings("ignore:Set aside")
@pytest.mark.parametrize("logged", [False, True])
def test_sparse_dense_and_lazy_cells_get_the_same_result(logged):
    counts = single_cells(2600, 600, shares=(0.6, 0.4), fold=12).X
    counts = sparse.diags((np.arange(2600) % 400 > 0).astype(np.float32)) @ (
        counts.log1p() if logged else counts
    )
    counts = sparse.csr_matrix(counts)
    cohorts = [
        ad.AnnData(matrix)
        for matrix in (counts.toarray(), counts, da.from_array(counts, (700, -1), asarray=False))
    ]
    for cohort in cohorts:
        hb.tl.subtypes(cohort, 2, n_resamples=5)
    dense, *others = cohorts
    for cohort in others:
        assert cohort.obs["subtype"].equals(dense.obs["subtype"]) and cohort.obs["subtype"].isna().sum() == 7
        np.testing.assert_allclose(
            cohort.obs["subtype_confidence"], dense.obs["subtype_confidence"], atol=0.01
        )
        np.testing.assert_allclose(cohort.obsm["X_subtype"], dense.obsm["X_subtype"], atol=1e-3)
        assert (cohort.obsm["subtype_tree"] == dense.obsm["subtype_tree"]).mean() > 0.999


def with_an_entry_for_each_read(counts):
    reads = counts.data.astype(int)
    columns, starts = np.repeat(counts.indices, reads), np.r_[0, np.cumsum(reads)][counts.indptr]
    return sparse.csr_matrix((np.ones(len(columns), np.float32), columns, starts), counts.shape)


@pytest.mark.parametrize("stored", [sparse.csr_matrix, with_an_entry_for_each_read])
def test_a_type_too_rare_for_a_random_draw_is_found(stored):
    cells = single_cells(20_000, 1500, shares=(0.6, 0.399, 0.001), fold=20)
    cells.X = stored(cells.X)
    hb.tl.subtypes(cells, evidence="distinct", n_resamples=2)
    assert cells.uns["subtype"]["n_distinct"] == 3
    assert adjusted_rand_score(cells.obs["label"], cells.obs["subtype"]) > 0.99


@pytest.mark.parametrize(
    ("n_far", "draw", "is_a_type"),
    [
        (12, lambda rng, n: rng.normal(14, 1, n), True),
        (60, lambda rng, n: rng.normal(14, 3.5, n), True),
        (3, lambda rng, n: rng.normal(14, 1, n), False),
        (200, lambda rng, n: rng.uniform(0, 15, n), False),
        (200, lambda rng, n: rng.exponential(4, n), False),
    ],
)
def test_only_a_tail_beyond_a_valley_is_a_rare_type(n_far, draw, is_a_type):
    rng = np.random.default_rng(0)
    found = [lies_beyond_a_valley(np.r_[rng.normal(size=20_000), draw(rng, n_far)]) for _ in range(40)]
    assert np.mean(np.equal(found, is_a_type)) >= 0.9


def test_a_thin_trajectory_is_no_distinct_subtype():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(20_000, 10))
    values[:200, 0] += rng.uniform(0, 15, 200)
    hb.tl.subtypes(cells := ad.AnnData(values), max_clusters=2, n_resamples=2)
    assert cells.uns["subtype"]["n_distinct"] == 1


def test_repeats_of_a_large_cohort_draw_their_own_samples(monkeypatch):
    """A random half holds the three that a group needs of these five only some of the time."""
    monkeypatch.setattr(resampling, "POOL_ROWS", 100)
    values = np.random.default_rng(0).normal(size=(200, 10))
    values[:100, 0] += 30
    values[:5, 1] += 40
    hb.tl.subtypes(cohort := ad.AnnData(values), evidence="distinct", n_resamples=2, n_repeats=8)
    repeats = cohort.uns["subtype"]["repeats"]
    assert set(repeats["n_groups"]) == {2, 3} and repeats["ari"].min() > 0.8


@pytest.mark.parametrize("seed", range(2))
def test_drawing_from_a_long_tail_opens_no_gap(seed):
    rng = np.random.default_rng(seed)
    skewed = ad.AnnData(rng.normal(size=(20_000, 10)) + rng.exponential(3, (20_000, 1)) * rng.normal(size=10))
    hb.tl.subtypes(skewed, max_clusters=2, n_resamples=2)
    assert skewed.uns["subtype"]["n_distinct"] == 1
