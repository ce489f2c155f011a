import logging
import tracemalloc

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from populations import counts, planted
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score, calinski_harabasz_score, roc_auc_score

import hgaclus_bio as hb
from hgaclus_bio.tl import prepared


def fit(adata, n_clusters=None, **options):
    hb.tl.subtypes(adata, n_clusters, **{"n_resamples": 10} | options)
    return adata.uns[options.get("key_added", "subtype")]


def agreement(adata):
    return adjusted_rand_score(adata.obs["label"], adata.obs["subtype"])


def on_scale(scale, sizes=(25, 15, 10)):
    adata, rng = planted(sizes, effect=2.5), np.random.default_rng(0)
    logs = adata.X + rng.normal(8, 1.5, adata.n_vars)
    adata.X = {"log": logs, "linear": 2**logs, "counts": counts(rng, 0.5 * adata.X)}[scale]
    return adata


@pytest.mark.parametrize("sizes", [(90, 10), (60, 25, 8), (50, 25, 12, 6)])
def test_clusters_of_unequal_size_are_found_largest_first(sizes):
    adata = planted(sizes, strength=0.15)
    assert fit(adata)["n_clusters"] == len(sizes)
    assert adata.obs["subtype"].tolist() == adata.obs["label"].tolist()


@pytest.mark.parametrize("scale", ["counts", "linear", "log"])
def test_each_scale_is_recognised_and_the_matrix_is_left_alone(scale, caplog):
    adata = on_scale(scale)
    before = adata.X.copy()
    with caplog.at_level(logging.INFO, "hgaclus_bio"):
        result = fit(adata, 3)
    assert result["params"]["scale"] == scale and agreement(adata) == 1
    assert all(decision in caplog.text for decision in result["decisions"]["decision"])
    np.testing.assert_array_equal(adata.X, before)


def test_prepared_counts_are_log2_of_counts_over_the_median_of_ratios():
    adata = on_scale("counts")
    fit(adata, 3, n_genes=100)
    detected = np.ma.log2(adata.X[:, (adata.X > 0).mean(axis=0) >= 0.9])
    size_factors = 2 ** np.median((detected - detected.mean(axis=0)).filled(-np.inf), axis=1, keepdims=True)
    expected = np.log2(1 + adata.X / size_factors)
    np.testing.assert_allclose(prepared(adata, all_genes=True).X, expected, atol=1e-4)
    np.testing.assert_allclose(prepared(adata).X, expected[:, adata.var["subtype_weight"] > 0], atol=1e-4)


def test_brightness_is_no_subtype():
    adata = on_scale("linear")
    adata.X *= np.where(np.arange(adata.n_obs) % 2, 8, 1)[:, None]
    assert fit(adata, 3)["params"]["normalize"] and agreement(adata) == 1


@pytest.mark.parametrize(
    "form", [sparse.csr_matrix, sparse.csc_array, np.uint32, np.float32, "backed", "view"]
)
def test_every_storage_gives_the_same_result(form, tmp_path):
    adata = on_scale("counts")
    if form == "backed":
        adata.write_h5ad(tmp_path / "a.h5ad")
        other = ad.read_h5ad(tmp_path / "a.h5ad", backed="r")
    else:
        other = adata.copy()[:, :] if form == "view" else AnnData(form(adata.X))
    fit(adata, 3), fit(other, 3, n_jobs=1)
    np.testing.assert_allclose(other.obs["subtype_confidence"], adata.obs["subtype_confidence"])
    assert other.obs["subtype"].tolist() == adata.obs["subtype"].tolist()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("imputation", ["knn", "mean"])
@pytest.mark.parametrize("scale", ["counts", "log"])
def test_missing_values_are_filled_and_empty_genes_dropped(scale, imputation):
    adata = on_scale(scale)
    adata.X = np.where(np.random.default_rng(0).random(adata.shape) < 0.1, np.nan, adata.X)
    adata.X[:, 5], adata.X[3:, 6], adata.X[0, 7] = np.nan, np.nan, -np.inf
    assert fit(adata, 3, imputation=imputation)["params"]["n_genes"] == 298 and agreement(adata) > 0.9
    assert np.isnan(adata.X[:, 5]).all() and np.isfinite(prepared(adata, all_genes=True).X).all()


@pytest.mark.parametrize("n_clusters", [None, 2])
@pytest.mark.parametrize("spoil", [lambda x: x[::-1], lambda x: x + 50, lambda x: 10 * (x - 8)])
def test_a_lone_outlier_is_flagged_and_takes_no_cluster(spoil, n_clusters):
    adata = on_scale("log", (20, 20))
    adata.X[3] = spoil(adata.X[3].copy())
    result = fit(adata, n_clusters)
    assert (
        result["n_clusters"] == 2 and result["params"]["scale"] == "log" and list(result["outliers"]) == ["3"]
    )
    assert (
        adata.obs["subtype_confidence"].iloc[3] == 0 and agreement(adata[~adata.obs["subtype_outlier"]]) == 1
    )


def test_a_diffuse_cluster_is_not_a_set_of_outliers():
    adata = planted([40, 10], effect=5)
    adata.X[40:] *= 2
    assert not len(fit(adata, 2)["outliers"]) and agreement(adata) == 1


def test_each_decision_can_be_overridden():
    adata = on_scale("counts")
    options = {"scale": "linear", "normalize": False, "floor": True, "n_genes": 80, "weighted": False}
    options |= {"geometry": "euclidean", "outliers": False}
    assert fit(adata, 2, **options)["params"].items() >= options.items()
    assert adata.var["subtype_weight"].round(9).value_counts().to_dict() == {0: 220, 1: 80}


def test_with_every_step_off_the_result_is_that_of_hgaclus():
    adata = planted([3, 3, 3], effect=1.5)  # Too few samples to be smoothed.
    result = fit(adata, 3, floor=False, weighted=False, outliers=False)
    hb.tl.hgaclus(adata, 3, metric="correlation")
    assert result["score"] == pytest.approx(adata.uns["hgaclus"]["score"], rel=1e-5)
    assert list(result["medoids"]) == list(adata.uns["hgaclus"]["medoids"])
    assert hb.metrics.vrc(adata, "subtype") == pytest.approx(result["score"], rel=1e-4)


def test_low_confidence_marks_the_wrong_assignments():
    adata = planted([100, 60], effect=0.5, p=60)
    fit(adata, 2, n_resamples=100)
    wrong = adata.obs["subtype"].astype(str) != adata.obs["label"]
    assert 3 < wrong.sum() < 40 and roc_auc_score(wrong, -adata.obs["subtype_confidence"]) > 0.8


def test_twelve_clusters_are_twelve():
    adata = planted([20, 20, 20])
    assert "not supported" in fit(adata, 12)["verdict"]
    assert adata.obs["subtype"].value_counts(sort=False).index.tolist() == [str(c) for c in range(12)]
    assert adata.obs["subtype"].value_counts().min() > 0


def test_a_restriction_a_mask_and_a_layer_survive_a_round_trip(tmp_path):
    adata = planted([20, 15, 10])
    adata.layers["kept"], adata.X = adata.X, None
    adata.obs["lineage"] = np.where(adata.obs["label"] == "0", "BCR/ABL", "B")
    options = {"layer": "kept", "mask_var": np.arange(300) < 200, "restrict_to": ("lineage", ["B"])}
    hb.tl.subtypes(adata, n_resamples=10, rng=np.random.default_rng(0), **options)
    adata.write_zarr(tmp_path / "a.zarr")
    back = ad.read_zarr(tmp_path / "a.zarr")
    assert back.obs["subtype_R"].value_counts().to_dict() == {"BCR/ABL": 20, "B,0": 15, "B,1": 10}
    new = planted([0, 3, 3], seed=1)
    with pytest.warns(UserWarning, match="covers only samples whose 'lineage' is in"):
        hb.tl.predict(new, back, "subtype_R")
    assert new.obs["subtype_R"].tolist() == ["B,0"] * 3 + ["B,1"] * 3
    assert back.uns["subtype_R"]["tree"]["group"].tolist()[:3] == ["", "B,0", "B,1"]
    pd.testing.assert_frame_equal(
        back.uns["subtype_R"]["table"], adata.uns["subtype_R"]["table"], check_index_type=False
    )


def test_many_samples_need_no_square_matrix():
    adata = planted([15000, 10000, 5000], p=40, markers=10, effect=3)
    tracemalloc.start()
    fit(adata, 3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert agreement(adata) > 0.999 and adata.obs["subtype_outlier"].mean() < 0.002
    assert peak < 400e6 and not adata.obsp


@pytest.mark.filterwarnings("error")
def test_tiny_inputs():
    adata = AnnData(np.repeat([[0.0], [1.0]], 5, axis=0))
    fit(adata, 2)
    assert (
        adata.obs["subtype"].tolist() == ["0"] * 5 + ["1"] * 5
        and (adata.obs["subtype_confidence"] > 0.9).all()
    )
    with pytest.raises(ValueError, match="2 distinct rows"):
        fit(adata, 3)
    assert fit(planted([2, 2]))["n_clusters"] == fit(planted([20, 20]), 1)["n_clusters"] == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scale": "raw"}, "scale must be .* not 'raw'"),
        ({"n_genes": 0}, "n_genes"),
        ({"evidence": "none"}, "evidence must be"),
        ({"batch": "run"}, "batch='run' is not a sample annotation"),
        ({"replicates": "donor"}, "replicates='donor'"),
        ({"n_clusters": 19}, "too many"),
        ({"normalize": True}, "log values"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(options, message):
    adata = planted([10, 10])
    with pytest.raises(ValueError, match=message):
        hb.tl.subtypes(adata, **options)
    assert list(adata.obs) == ["label"] and not adata.uns and not list(adata.var)


def test_a_given_k_sets_a_small_class_apart_where_the_optimum_would_cut_a_large_one():
    adata = planted([70, 20, 6], effect=2.5)
    adata.X[:70, 100:150] += np.random.default_rng(0).normal(0, 1.3, (70, 1)) * np.repeat([1, -1], 25)
    fit(adata, 3, weighted=False)
    assert agreement(adata) == 1 and adata.obs["subtype_confidence"].min() > 0.8


def test_a_representation_is_clustered_as_it_is_and_predicted_in_its_own_coordinates():
    cells = AnnData(np.random.default_rng(0).poisson(2.0, (150, 30)))
    cells.obsm["X_pca"], truth = make_blobs([70, 50, 30], 25, random_state=0)
    result = fit(cells, use_rep="X_pca", n_pcs=20)
    assert (result["n_clusters"], result["evidence"]) == (3, "distinct")
    assert adjusted_rand_score(truth, cells.obs["subtype"]) == 1 and "subtype_weight" not in cells.var
    assert result["score"] == pytest.approx(
        calinski_harabasz_score(cells.obsm["X_pca"][:, :20], truth), rel=1e-4
    )
    again = hb.tl.predict(cells, cells, use_rep="X_pca", key_added="again", copy=True)
    assert again.obs["again"].tolist() == cells.obs["subtype"].tolist()
    assert prepared(cells).shape == cells.shape
    with pytest.raises(ValueError, match="use_rep"):
        hb.tl.predict(cells, cells, key_added="again")
    with pytest.raises(ValueError, match="n_genes prepares genes"):
        fit(cells, use_rep="X_pca", n_genes=5)


def test_confidence_is_no_higher_than_the_share_that_is_right():
    right, confidence = [], []
    for seed in range(8):
        adata = planted([60, 40], seed, effect=0.55, p=100)
        fit(adata, 2, n_resamples=50)
        same = (adata.obs["subtype"].astype(str) == adata.obs["label"]).to_numpy()
        right.extend(same if same.mean() > 0.5 else ~same)
        confidence.extend(adata.obs["subtype_confidence"])
    right, confidence = np.array(right), np.array(confidence)
    assert 0.7 < right.mean() < 0.97 and right[confidence > 0.9].mean() > 0.93
    assert confidence.mean() < right.mean() + 0.03


def test_identical_samples_are_one_group():
    adata = AnnData(np.tile(np.arange(30.0), (12, 1)))
    with pytest.raises(ValueError, match="No gene both varies"):
        fit(adata)
    adata.X *= np.linspace(0.5, 1, 12)[:, None]
    assert fit(adata, floor=False, normalize=False)["n_clusters"] == 1
