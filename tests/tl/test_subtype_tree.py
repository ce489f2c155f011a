"""The tree, its evidence and the recommended grouping, on cohorts whose truth is known."""

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from hypothesis import given, settings
from hypothesis import strategies as st
from populations import KINDS, expression_cohort, planted, single_population
from sklearn.metrics import adjusted_rand_score, f1_score

import hgaclus_bio as hb


def fit(adata, n_clusters=None, **options):
    hb.tl.subtypes(adata, n_clusters, **{"n_resamples": 5} | options)
    return adata.uns["subtype"]


def agreement(adata):
    return adjusted_rand_score(adata.obs["label"], adata.obs["subtype"])


@pytest.mark.parametrize("as_counts", [False, True])
@pytest.mark.parametrize(
    ("sizes", "options"),
    [
        ([30] * 3, {}),
        ([30] * 3, {"gradient": "strong"}),
        ([80, 10], {"gradient": "flat"}),
        ([3] * 3, {"factors": 0}),
        ([8] * 14, {}),
        ([4] * 20, {"factors": 0}),
    ],
)
def test_separate_groups_are_found_whole_and_alone(sizes, options, as_counts):
    adata = expression_cohort(sizes, as_counts=as_counts, n_genes=3200, **options)
    result = fit(adata)
    assert (result["n_clusters"], result["n_distinct"], result["evidence"]) == (
        len(sizes),
        len(sizes),
        "distinct",
    )
    assert agreement(adata) == 1 and result["verdict"].startswith(f"{len(sizes)} distinct subtypes")
    assert adata.obs["subtype_confidence"].median() > 0.95


@pytest.mark.parametrize("seed", range(4))
def test_a_gradient_is_graded_and_never_distinct(seed):
    adata = expression_cohort([90], seed, gradient="flat", as_counts=seed % 2, n_genes=2000)
    result = fit(adata)
    assert result["n_distinct"] == 1 < result["n_clusters"] and result["evidence"] == "graded"
    assert result["verdict"].startswith("No distinct subtypes")
    assert fit(adata, evidence="distinct")["n_clusters"] == 1


@pytest.mark.parametrize("kind", KINDS)
def test_a_single_population_is_not_distinct(kind):
    assert [fit(single_population(kind, n, n))["n_distinct"] for n in (12, 24, 40, 100)] == [1] * 4


@pytest.mark.parametrize("n", [12, 40, 200])
def test_independent_noise_is_one_group_without_a_confidence(n):
    adata = expression_cohort([n], factors=0, n_genes=1000)
    result = fit(adata)
    assert (result["n_clusters"], result["evidence"]) == (1, "none")
    rated = hb.tl.predict(adata, adata, key_added="again", copy=True).obs
    assert rated[["subtype_confidence", "subtype_runner_up", "again_confidence"]].isna().all(axis=None)


def test_a_faint_division_is_taken_from_the_parent():
    assert sum(fit(hb.datasets.model1(rng=seed))["n_clusters"] == 3 for seed in range(20)) >= 16


def nested_groups():
    """Two lineages, of which the first has two close variants in genes that vary little in the whole cohort."""
    adata = planted([40, 30], effect=6, markers=60)
    adata.X[:20, 200:230] += 2
    return adata


def test_a_minor_split_is_in_the_tree_and_not_in_the_recommendation():
    adata = nested_groups()
    result = fit(adata, n_genes=100)
    assert (result["n_clusters"], result["n_distinct"]) == (2, 3) and "3 populations" in result["verdict"]
    assert ((np.arange(70) < 20) == adata.obsm["subtype_tree"].T).all(axis=1).any()
    assert not adata.var["subtype_weight"].iloc[200:230].any()
    for options in ({"evidence": "distinct"}, {"n_clusters": 3}):
        assert fit(adata, n_genes=100, **options)["evidence"] == "distinct"
        assert adata.obs["subtype"].value_counts().tolist() == [30, 20, 20]
        assert adata.var["subtype_weight"].iloc[200:230].all()


@settings(max_examples=12)
@given(st.lists(st.integers(4, 25), min_size=1, max_size=4), st.sampled_from([0.5, 2]), st.integers(0, 99))
def test_the_slots_describe_one_tree_and_its_k_gives_the_same_answer(sizes, effect, seed):
    adata = planted(sizes, seed, effect=effect, strength=0.4, p=120)
    result, in_node, before = fit(adata), adata.obsm["subtype_tree"], adata.obs.copy()
    nodes, by_k = result["tree"], adata.obsm["subtype_labels"]
    assert in_node[:, 0].all() and nodes["size"].tolist() == in_node.sum(axis=0).tolist()
    for parent, children in nodes[1:].groupby("parent").groups.items():
        assert parent < children.min() and (in_node[:, children].sum(axis=1) == in_node[:, parent]).all()
    assert all(in_node[adata.obs_names.get_loc(name), node] for node, name in nodes["medoid"].items())
    for node, name in nodes["group"][nodes["group"] != ""].items():
        assert (in_node[:, node] == (adata.obs["subtype"] == name)).all()
    assert nodes["stability"].between(0, 1).all()

    again = fit(adata, result["n_clusters"])
    pd.testing.assert_frame_equal(adata.obs, before)
    assert (again["evidence"], again["n_distinct"]) == (result["evidence"], result["n_distinct"])
    last = by_k.columns[-1]
    fit(adata, int(last))
    pd.testing.assert_series_equal(adata.obsm["subtype_labels"][last], by_k[last])


def test_more_groups_than_there_are_divide_those_behind_a_programme():
    adata = expression_cohort([20] * 3, gradient="strong", n_genes=2000)
    assert fit(adata, 4)["evidence"] != "distinct"
    assert (adata.obs.groupby("subtype", observed=True)["label"].nunique() == 1).all()


def test_a_limit_on_distinct_groups_keeps_them_distinct():
    adata = expression_cohort([20] * 4, gradient="strong", n_genes=2000)
    result = fit(adata, evidence="distinct", max_clusters=3)
    assert result["n_clusters"] == 1 or result["evidence"] == "distinct"
    assert (adata.obs.groupby("label")["subtype"].nunique() == 1).all() and "was reached" in result["verdict"]


@pytest.mark.parametrize("tool", ["subtypes", "choose_k"])
def test_copies_of_one_sample_are_not_searched(tool):
    values = planted([15, 15]).X
    for rows in ([0] * 14 + [20], [0] * 14 + [1, *range(15, 30)]):
        adata = AnnData(values[rows])
        getattr(hb.tl, tool)(adata, n_resamples=5, key_added="key")
        assert len(np.unique(adata.obsm["key_tree"][:14], axis=0)) == 1
    assert fit(AnnData(values[:, :2]), geometry="correlation")["n_clusters"] <= 2


def test_each_limit_that_is_reached_is_in_the_verdict():
    adata = planted([10] * 4)
    assert "limit" not in fit(adata, max_clusters=4)["verdict"]
    result = fit(adata, max_clusters=3)
    assert (
        result["n_clusters"] == 3
        and "3 groups was reached, and without it there would be 4" in result["verdict"]
    )
    assert "No split could be tested" in fit(planted([3, 2]))["verdict"]
    assert "limit of 2,000 samples" in fit(planted([1500, 700], p=20, markers=5, effect=4), 2)["verdict"]


def test_the_answer_is_the_same_on_any_number_of_threads_and_resamples():
    one, two = (single_population("Gaussian", 80, 1) for _ in range(2))
    fit(one, n_jobs=1, n_resamples=1), fit(two, n_jobs=2, n_resamples=20)
    np.testing.assert_array_equal(one.obsm["subtype_tree"], two.obsm["subtype_tree"])


@pytest.mark.r
def test_all_splits_into_lineages_and_shows_the_af4_fusion():
    import rpy2.robjects as ro

    ro.r("suppressMessages(library(ALL)); data(ALL)")
    adata = AnnData(np.array(ro.r("t(Biobase::exprs(ALL))")))
    fit(adata)
    in_node, nodes = adata.obsm["subtype_tree"], adata.uns["subtype"]["tree"]
    assert (nodes["parent"] == 0).sum() == 2 and nodes["evidence"][1] == "distinct"
    assert in_node[:, 1].tolist() == [code == "B" for code in ro.r("substr(ALL$BT, 1, 1)")]
    fused = np.array(ro.r("as.character(ALL$mol.biol)")) == "ALL1/AF4"
    assert max(f1_score(fused, node) for node in in_node.T) >= 0.8


@pytest.mark.shared_data
def test_a_real_cohort_gives_the_same_answer_when_asked_for_its_k(data_dir):
    adata = ad.read_h5ad(data_dir / "corpus" / "bulk" / "chowdary-2006.h5ad")
    result, labels = fit(adata), adata.obs["subtype"].tolist()
    assert (
        fit(adata, result["n_clusters"])["verdict"] == result["verdict"]
        and adata.obs["subtype"].tolist() == labels
    )
