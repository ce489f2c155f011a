from itertools import combinations

import anndata as ad
import joblib
import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from populations import planted
from scipy.spatial.distance import pdist, squareform
from sklearn.metrics import adjusted_rand_score, roc_auc_score

import hgaclus_bio as hb


def test_clear_clusters_have_a_block_consensus_and_a_further_cut_does_not():
    adata = planted([20, 15, 10])
    hb.tl.consensus(adata, [3, 5], 100)
    truth = adata.obs["label"].to_numpy(int)
    np.testing.assert_array_equal(adata.obsp["consensus_3"], truth[:, None] == truth)
    assert adjusted_rand_score(truth, adata.obs["consensus_3"]) == 1
    assert (adata.obs["consensus_3_confidence"] == 1).all() and adata.obs[
        "consensus_3_runner_up"
    ].isna().all()
    table, clusters = adata.uns["consensus"]["table"].set_index("k"), adata.uns["consensus"]["clusters"]
    assert table.loc[3, "pac"] == 0 and table.loc[3, "stability"] > 0.95 > 0.7 > table.loc[5, "stability"]
    assert clusters.query("k == 3")[["size", "jaccard"]].to_numpy().tolist() == [[20, 1], [15, 1], [10, 1]]
    pairs = [adata.obsp["consensus_5"][pair] for pair in combinations(range(45), 2)]
    assert table.loc[5, "pac"] == pytest.approx(
        np.mean([np.float32(0.1) < x <= np.float32(0.9) for x in pairs])
    )


def test_a_sample_between_two_clusters_is_unsure_and_names_the_other():
    adata = AnnData(np.r_[np.linspace(-1, 1, 15), np.linspace(9, 11, 15), 5.01][:, None])
    hb.tl.consensus(adata, 2, 400)
    confidence, runner_up = adata.obs["consensus_2_confidence"], adata.obs["consensus_2_runner_up"]
    assert confidence.iloc[-1] < 0.8 and (confidence.iloc[:-1] == 1).all()
    assert runner_up.iloc[-1] == adata.obs["consensus_2"].iloc[0]


def test_only_the_given_k_are_run_and_an_earlier_run_is_replaced(tmp_path):
    adata = planted([15, 15])
    hb.tl.consensus(adata, range(2, 5), 10)
    hb.tl.consensus(adata, [7, 4], 10, rng=np.random.default_rng(1))
    adata.write_h5ad(tmp_path / "a.h5ad")
    adata = ad.read_h5ad(tmp_path / "a.h5ad")
    assert sorted(adata.obsp) == ["consensus_4", "consensus_7"]
    assert adata.uns["consensus"]["table"]["k"].tolist() == [4, 7] and "consensus_2" not in adata.obs


@pytest.mark.parametrize("backend", ["threading", "dask"])
def test_one_seed_gives_one_result_on_any_backend(backend):
    adata = AnnData(np.random.default_rng(0).integers(0, 3, (40, 4)).astype(float))
    serial = hb.tl.consensus(adata, [2, 4], 300, n_jobs=1, copy=True)
    if backend == "dask":
        distributed = pytest.importorskip("distributed")
        options = {
            "processes": False,
            "n_workers": 1,
            "threads_per_worker": 2,
            "dashboard_address": "127.0.0.1:0",
        }
        with (
            distributed.Client(protocol="tcp://", host="127.0.0.1", **options),
            joblib.parallel_config("dask"),
        ):
            with distributed.get_task_stream() as stream:
                hb.tl.consensus(adata, [2, 4], 300, n_jobs=2)
            assert stream.data
    else:
        hb.tl.consensus(adata, [2, 4], 300, n_jobs=2)
    np.testing.assert_array_equal(adata.obsp["consensus_4"], serial.obsp["consensus_4"])
    pd.testing.assert_frame_equal(adata.obs, serial.obs)


def test_a_distance_matrix_gives_what_its_points_give():
    adata = planted([12, 12, 6], effect=1)
    adata.obsp["apart"] = squareform(pdist(adata.X))
    hb.tl.consensus(adata, 3, 100)
    hb.tl.consensus(adata, 3, 100, obsp="apart", key_added="other")
    np.testing.assert_allclose(adata.obsp["other_3"], adata.obsp["consensus_3"], atol=0.05)


def test_a_restriction_leaves_other_samples_unrated():
    adata = planted([12, 12, 6])
    hb.tl.consensus(adata, 2, 20, restrict_to=("label", ["0", "2"]))
    assert adata.obs["consensus_R_2"].value_counts().to_dict() == {"0-2,0": 12, "0-2,1": 6}
    assert adata.obs["consensus_R_2_confidence"].isna().tolist() == (adata.obs["label"] == "1").tolist()


def test_a_large_input_is_rated_in_full_and_gets_no_matrix():
    adata = planted([6000, 4000], p=4, markers=2, effect=2.5)
    hb.tl.consensus(adata, 2, 20)
    wrong = adata.obs["consensus_2"].astype(str) != adata.obs["label"]
    assert not adata.obsp and 0 < wrong.mean() < 0.02
    assert roc_auc_score(wrong, -adata.obs["consensus_2_confidence"]) > 0.55


def test_resamples_with_too_few_distinct_rows_finish():
    adata = AnnData(np.r_[np.zeros(8), np.ones(8), 5][:, None])
    hb.tl.consensus(adata, [2, 3], 50)
    assert np.isfinite(adata.obsp["consensus_3"]).all() and adata.obsp["consensus_3"][0, 8] == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_clusters": []}, "empty"),
        ({"n_clusters": [2, 9]}, "resample of these 10 samples has 8"),
        ({"n_clusters": range(2, 10**12)}, "too many"),
        ({"n_clusters": 2.5}, "2.5"),
        ({"n_resamples": 0}, "n_resamples"),
        ({"metric": "manhattan"}, "manhattan"),
    ],
)
def test_bad_options_are_refused_and_nothing_is_written(options, message):
    adata = planted([5, 5])
    with pytest.raises(ValueError, match=message):
        hb.tl.consensus(adata, **options)
    assert list(adata.obs) == ["label"] and not adata.uns
