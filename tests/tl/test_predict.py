from pathlib import Path

import anndata as ad
import matplotlib.pyplot as plt
import mudata
import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from populations import counts, expression_cohort, planted
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

import hgaclus_bio as hb
from hgaclus_bio._anndata import FORMAT_VERSION

SAVED = sorted((Path(__file__).parents[1] / "saved").glob("*.h5ad"))
SAVED_WITH_LAYERS = sorted((Path(__file__).parents[1] / "saved").glob("*.h5mu"))


@pytest.fixture(scope="module")
def cohorts():
    both = planted([60, 40, 20], effect=2.5)
    both.X = counts(np.random.default_rng(0), 0.5 * both.X).astype(float)
    reference, new = both[::2].copy(), both[1::2].copy()
    hb.tl.subtypes(reference, 3, n_resamples=20)
    return reference, new


def predicted(new, reference, key="subtype", **options):
    return hb.tl.predict(new, reference, key, copy=True, **options).obs


def test_new_counts_are_placed_whatever_their_depth_order_and_company(cohorts, tmp_path):
    reference, new = cohorts
    expected = predicted(new, reference)
    assert expected["subtype"].tolist() == new.obs["label"].tolist()
    assert expected["subtype_confidence"].min() > 0.9 and not expected["subtype_outlier"].any()
    extra = AnnData(np.full((60, 2), 1e6), var=pd.DataFrame(index=["spike1", "spike2"]), obs=new.obs)
    changed = ad.concat([new[:, ::-1], extra], axis=1, merge="first")
    changed.X = sparse.csr_matrix(changed.X * 7)
    reference.write_h5ad(tmp_path / "a.h5ad")
    pd.testing.assert_frame_equal(
        predicted(changed, tmp_path / "a.h5ad"), expected, check_categorical=False, check_dtype=False
    )
    pd.testing.assert_frame_equal(
        predicted(new[[41]], reference), expected.iloc[[41]], check_categorical=False, check_dtype=False
    )


def test_missing_genes_are_named_and_too_many_refused(cohorts):
    reference, new = cohorts
    fewer = new[:, np.arange(300) % 3 > 0].copy()
    fewer.X[0, :20] = np.nan
    with pytest.warns(UserWarning, match="100 of the reference's 300 genes are missing: 'gene0', 'gene3'"):
        hb.tl.predict(fewer, reference)
    assert (
        fewer.obs["subtype"].tolist() == new.obs["label"].tolist() and fewer.obs["subtype_outlier"].sum() <= 1
    )
    assert list(fewer.uns["subtype_prediction"]["missing_genes"]) == list(new.var_names[::3])
    with pytest.raises(ValueError, match="too many"):
        predicted(new[:, 295:], reference)
    fewer.X[5, 10:] = np.nan
    with (
        pytest.warns(UserWarning, match="are missing"),
        pytest.warns(UserWarning, match="without a label.*'11'"),
    ):
        assert np.flatnonzero(predicted(fewer, reference)["subtype"].isna()).tolist() == [5]
    with pytest.warns(UserWarning), pytest.raises(ValueError, match="No sample can be placed"):
        predicted(fewer[[5]], reference)


def test_a_sample_unlike_every_cluster_is_marked(cohorts):
    reference, new = cohorts[0], cohorts[1].copy()
    new.X[2] = new.X[2, ::-1].copy()
    rated = predicted(new, reference)
    assert (
        np.flatnonzero(rated["subtype_outlier"]).tolist() == [2] and rated["subtype_confidence"].iloc[2] == 0
    )


def test_logarithms_are_placed_where_the_reference_had_counts(cohorts):
    reference, new = cohorts[0], cohorts[1].copy()
    new.X = np.log2(new.X + 1)
    assert predicted(new, reference)["subtype"].tolist() == new.obs["label"].tolist()
    with pytest.raises(ValueError, match="same scale"):
        hb.tl.predict(one := new[[0]].copy(), reference)
    assert list(one.obs) == ["label"]


@pytest.mark.parametrize("metric", ["euclidean", "correlation", "spearman", "cosine", "manhattan"])
def test_under_each_metric_a_sample_joins_the_nearest_medoid(metric):
    from scipy.stats import rankdata

    reference, new = planted([15, 15, 10], effect=0.7), planted([10, 10, 10], seed=1, effect=0.7)
    hb.tl.pam(reference, 3, metric=metric)
    rows, medoids = new.X, reference[reference.uns["pam"]["medoids"]].X
    if metric == "spearman":
        rows, medoids = rankdata(rows, axis=1), rankdata(medoids, axis=1)
    order = cdist(
        rows, medoids, {"spearman": "correlation", "manhattan": "cityblock"}.get(metric, metric)
    ).argsort()
    rated = predicted(new, reference, "pam")
    np.testing.assert_array_equal(rated[["pam", "pam_runner_up"]].astype(int), order[:, :2])


@pytest.mark.parametrize("metric", ["euclidean", "correlation"])
@pytest.mark.parametrize(("tool", "size"), [("hgaclus", 4), ("kmeans", 4), ("som", (2, 2))])
def test_a_cohort_predicts_its_own_labels(tool, size, metric):
    adata = planted([20, 20], effect=1)
    getattr(hb.tl, tool)(adata, size, metric=metric, mask_var=np.arange(300) < 100)
    rated = predicted(adata, adata, tool, key_added="again")
    assert rated["again"].tolist() == adata.obs[tool].tolist() and not rated["again_outlier"].any()


def test_repeated_gene_names_match_in_order():
    """The clusters differ only in which of two genes of one name is high."""
    with pytest.warns(UserWarning, match="not unique"):
        var = pd.DataFrame(index=["twice", "twice", "once"])
        reference = AnnData(np.array([[9.0, 0, 1], [8, 1, 1], [9, 1, 1], [0, 9, 1], [1, 8, 1]]), var=var)
        new = AnnData(np.array([[1.0, 0, 9], [1, 9, 0]]), var=var.iloc[[2, 0, 1]])
        hb.tl.hgaclus(reference, 2)
        rated = predicted(new, reference, "hgaclus")
    assert rated["hgaclus"].tolist() == reference.obs["hgaclus"].iloc[[-1, 0]].tolist()


def test_a_representation_is_used_if_it_is_named_and_else_the_genes():
    reference = planted([10, 10])
    reference.obsm["X_pca"] = reference.X[:, :50]
    hb.tl.hgaclus(reference, 2, n_pcs=30)
    # The new samples' representation contradicts their genes.
    new, labels = reference.copy(), reference.obs["hgaclus"].tolist()
    new.obsm["X_pca"] = new.obsm["X_pca"][::-1].copy()
    assert predicted(new, reference, "hgaclus")["hgaclus"].tolist() == labels
    assert predicted(new, reference, "hgaclus", use_rep="X_pca")["hgaclus"].tolist() == labels[::-1]
    with pytest.raises(ValueError, match="use_rep"):
        predicted(new, AnnData(obs=reference.obs, var=reference.var, uns=reference.uns), "hgaclus")


def test_what_is_no_reference_is_refused(cohorts, tmp_path):
    reference, new = cohorts[0].copy(), cohorts[1]
    with pytest.raises(KeyError, match="no result under key='hgaclus'"):
        predicted(new, reference, "hgaclus")
    (tmp_path / "a.h5ad").write_text("text")
    with pytest.raises(ValueError, match="not an h5ad"):
        predicted(new, tmp_path / "a.h5ad")
    reference.uns["subtype"]["format_version"] += 1
    with pytest.raises(ValueError, match="Upgrade"):
        predicted(new, reference)


@pytest.mark.parametrize("key", ["subtype", "hgaclus"])
@pytest.mark.parametrize("path", SAVED, ids=lambda path: path.stem)
def test_results_that_earlier_versions_saved_still_predict(path, key):
    saved = ad.read_h5ad(path)
    new = AnnData(saved.uns["new"]["X"], var=saved.var[[]], layers={"counts": saved.uns["new"]["counts"]})
    rated, expected = predicted(new, path, key), saved.uns[f"expected_{key}"]
    assert rated[key].tolist() == expected[key].tolist() == list("0000001111222")
    np.testing.assert_allclose(rated[f"{key}_confidence"], expected[f"{key}_confidence"], atol=1e-6)


@pytest.mark.parametrize("path", SAVED, ids=lambda path: path.stem)
def test_results_that_earlier_versions_saved_are_drawn_and_left_as_they_are(path):
    saved = ad.read_h5ad(path)
    for plot in ("tree", "criteria", "consensus", "confidence", "pca", "heatmap"):
        assert np.ravel(getattr(hb.pl, plot)(saved, key="subtype", show=False))[0].has_data()
    plt.close("all")
    assert (
        set(hb.tl.markers(saved)["cluster"]) == {"0", "1", "2"} and hb.tl.prepared(saved).n_obs == saved.n_obs
    )
    assert f"format{saved.uns['subtype']['format_version']}" == path.stem


@pytest.mark.parametrize("case", ["both", "layer0", "layer1"])
@pytest.mark.parametrize("path", SAVED_WITH_LAYERS, ids=lambda path: path.stem)
def test_models_of_several_layers_that_earlier_versions_saved_still_predict(path, case):
    saved = mudata.read_h5mu(path)
    names = list(saved.mod) if case == "both" else [case]
    new = mudata.MuData({name: AnnData(saved.uns["new"][name], var=saved[name].var[[]]) for name in names})
    hb.tl.predict(new, path)
    expected = saved.uns[f"expected_{case}"]
    assert "stored model" in new.uns["subtype_prediction"]["summary"]
    assert new.obs["subtype"].tolist() == expected["subtype"].tolist()
    assert new.obs["subtype"].iloc[[0, -1]].tolist() == ["0", "1"]
    assert expected["subtype_confidence"].min() < 0.99  # Or the next line would test little.
    np.testing.assert_allclose(new.obs["subtype_confidence"], expected["subtype_confidence"], atol=1e-5)


@pytest.mark.parametrize("path", SAVED_WITH_LAYERS, ids=lambda path: path.stem)
def test_models_of_several_layers_that_earlier_versions_saved_still_open(path):
    saved = hb.read(path)
    assert hb.pl.tree(saved, show=False).has_data()
    plt.close("all")
    assert set(hb.tl.markers(saved)["layer"]) == {"layer0", "layer1"}
    assert f"format{saved.uns['subtype']['format_version']}" == path.stem


def test_the_current_format_has_saved_files():
    assert SAVED[-1].stem == SAVED_WITH_LAYERS[-1].stem == f"format{FORMAT_VERSION}"


@pytest.mark.parametrize(("sizes", "keeps_labels"), [([19, 1], True), ([10, 10], False)])
def test_the_stored_model_is_used_where_the_classes_cannot_be_learned_for_aligning(sizes, keeps_labels):
    """A centred cohort may need aligning, but a cluster of one cannot be learned, nor can labels that are gone."""
    reference, new = planted(sizes, effect=8), planted(sizes, seed=1, effect=8)
    for cohort in (reference, new):
        cohort.X -= cohort.X.mean(axis=0)
    hb.tl.hgaclus(reference, 2)
    if not keeps_labels:
        del reference.obs["hgaclus"]
    with pytest.warns(UserWarning, match="may need aligning, and cannot be"):
        rated = predicted(new, reference, "hgaclus")
    assert adjusted_rand_score(rated["label"], rated["hgaclus"]) == 1


def test_groups_behind_a_programme_are_predicted_behind_it_even_with_genes_missing():
    both = expression_cohort([60, 60, 60], gradient="strong", n_genes=2000)
    reference, new = both[::2].copy(), both[1::2, 400:].copy()
    hb.tl.subtypes(reference, n_resamples=5)
    with pytest.warns(UserWarning, match="missing"):
        hb.tl.predict(new, reference)
    assert adjusted_rand_score(new.obs["label"], new.obs["subtype"]) == 1
