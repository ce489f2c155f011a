import numpy as np
import pytest
from anndata import AnnData
from populations import KINDS, planted, single_population
from scipy.spatial.distance import pdist, squareform
from sklearn.datasets import make_blobs
from sklearn.metrics import calinski_harabasz_score, silhouette_score

import hgaclus_bio as hb


def chosen(adata, n_clusters=range(2, 6), **options):
    hb.tl.choose_k(adata, n_clusters, 5, **options)
    return adata.uns["choose_k"]["n_clusters"]


@pytest.mark.parametrize("metric", ["euclidean", "correlation"])
def test_the_table_agrees_with_scikit_learn(metric):
    adata = planted([25, 15, 10])
    assert chosen(adata, None, metric=metric) == 3
    table = adata.uns["choose_k"]["table"].set_index("k")
    assert list(table.index) == list(range(1, 11)) and table["gap"].idxmax() >= 3
    assert table.loc[3, "gap"] > table.loc[2, "gap"] > table.loc[1, "gap"]
    values = adata.X
    if metric == "correlation":
        values = (values - values.mean(axis=1, keepdims=True)) / values.std(axis=1, keepdims=True)
    for k in (2, 3, 7):
        labels = adata.obsm["choose_k_labels"][str(k)]
        assert table.loc[k, "vrc"] == pytest.approx(calinski_harabasz_score(values, labels), rel=1e-4)
        assert table.loc[k, "silhouette"] == pytest.approx(
            silhouette_score(values, labels, metric=metric), abs=1e-4
        )
        assert table.loc[k, "smallest"] == labels.value_counts().min()


@pytest.mark.parametrize("metric", ["euclidean", "correlation"])
@pytest.mark.parametrize("kind", KINDS)
def test_a_single_population_is_one_cluster(kind, metric):
    cohorts = [single_population(kind, 60, seed, p=100) for seed in range(5)]
    assert sum(chosen(adata, [2, 3], metric=metric) == 1 for adata in cohorts) >= 4


def test_choosing_genes_by_variance_makes_no_subtypes():
    found = []
    for seed in range(10):
        adata = single_population("Gaussian", 40, seed, p=3000)
        hb.pp.select_most_variable(adata, 50)
        found.append(chosen(adata, [2, 3]))
    assert found.count(1) >= 9


@pytest.mark.parametrize("columns", [1, 2, 10, 200])
def test_uniform_noise_is_one_cluster(columns):
    adata = AnnData(np.random.default_rng(0).random((200, columns)))
    assert chosen(adata) == 1 and "No evidence of subtypes" in adata.uns["choose_k"]["verdict"]


@pytest.mark.parametrize("centres", [[[0], [9], [18]], [[0, 0], [9, 0], [0, 9], [9, 9]]])
def test_blobs_in_few_dimensions_are_counted_from_points_and_from_distances(centres):
    adata = AnnData(make_blobs(160, centers=centres, random_state=0)[0])
    adata.obsp["apart"] = squareform(pdist(adata.X))
    assert chosen(adata) == chosen(adata, obsp="apart") == len(centres)


def test_an_outlier_is_named_and_does_not_hide_the_clusters():
    adata = planted([20, 20])
    adata.X[7] *= 20
    assert chosen(adata) == 2 and list(adata.uns["choose_k"]["outliers"]) == ["7"]
    assert adata.obsm["choose_k_labels"]["2"].iloc[7] == -1


def test_only_the_given_k_are_reported():
    adata = planted([12] * 4)
    assert chosen(adata, [4, 7]) == 4 and adata.uns["choose_k"]["table"]["k"].tolist() == [4, 7]


def test_an_answer_outside_the_given_k_gives_way_to_the_finest_supported_one():
    assert chosen(planted([12] * 4), [2, 3, 6]) == 3


def test_graded_groups_are_counted_only_when_asked_for():
    adata = single_population("Gaussian", 60, 3, p=100)
    assert chosen(adata, None) == 1 < chosen(adata, None, evidence="graded")
    assert adata.uns["choose_k"]["verdict"].startswith("No distinct subtypes")
    assert hb.pl.tree(adata, "choose_k", show=False).has_data()


def test_repeated_rows_limit_the_default_range():
    assert chosen(AnnData(np.repeat([[0.0], [1.0]], 20, axis=0)), None) == 2
    assert chosen(AnnData(np.ones((20, 3))), None) == 1
