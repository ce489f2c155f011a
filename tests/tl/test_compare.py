import anndata
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score, calinski_harabasz_score, silhouette_score

import hgaclus_bio as hb

CNS1 = {"population_size": 50, "n_generations": 30, "crossover_rate": 0.8, "mutation_rate": 0.001}


def test_the_table_has_the_papers_methods_and_the_marked_additions():
    table = hb.tl.compare(hb.datasets.model1(), 3, n_runs=2)
    assert table.groupby(["addition", "method"]).size().to_dict() == {
        (False, "kmeans"): 1,
        (False, "pam"): 1,
        (False, "kgaclus"): 2,
        (False, "cowclus"): 2,
        (False, "hgaclus_paper"): 2,
        (True, "kmeans_restarts"): 2,
        (True, "hgaclus"): 2,
    }
    assert table.notna().all(axis=None)


@pytest.mark.parametrize(
    ("method", "tool", "options"),
    [
        ("kmeans", "kmeans", {"n_clusters": 6, "n_init": 1}),
        ("cowclus", "cowclus", {"n_clusters": 6, **CNS1}),
        ("hgaclus_paper", "hgaclus", {"n_clusters": 6, "flavor": "paper", **CNS1}),
        ("som", "som", {"shape": (3, 2)}),
    ],
)
def test_a_rows_seed_repeats_its_run_and_scikit_learn_agrees(method, tool, options):
    adata = hb.datasets.cns1()
    adata.obs.loc[adata.obs_names[:4], "label"] = np.nan
    row = hb.tl.compare(adata, 6, methods=[method], n_runs=2).iloc[-1]
    getattr(hb.tl, tool)(adata, rng=row["seed"], **options)
    labels = adata.obs[tool]
    assert row[["vrc", "silhouette", "ari", "homogeneity", "separation"]].tolist() == pytest.approx(
        [
            calinski_harabasz_score(adata.X, labels),
            silhouette_score(adata.X, labels),
            adjusted_rand_score(adata.obs["label"][4:], labels[4:]),
            hb.metrics.homogeneity(adata, tool).mean,
            hb.metrics.separation(adata, tool).mean,
        ]
    )


def test_one_seed_gives_one_table_whatever_the_threads_and_other_methods():
    adata = hb.datasets.model2()
    alone = hb.tl.compare(adata, 5, methods="kgaclus", n_runs=3, n_jobs=1, rng=4)
    among = hb.tl.compare(adata, 5, methods=["cowclus", "kgaclus"], n_runs=3, n_jobs=2, random_state=4)
    pd.testing.assert_frame_equal(alone.iloc[:, :-1], among[3:].iloc[:, :-1].reset_index(drop=True))


def test_without_classes_ari_is_missing_and_the_table_survives_h5ad(tmp_path):
    adata = anndata.AnnData(hb.datasets.model1().X)
    table = hb.tl.compare(adata, 3, methods=["pam"], metric="correlation")
    adata.write_h5ad(tmp_path / "a.h5ad")
    back = anndata.read_h5ad(tmp_path / "a.h5ad")
    assert table["ari"].isna().all()
    assert back.uns["compare"]["table"]["vrc"].tolist() == table["vrc"].tolist()
    assert not list(back.obs)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": ["ward"]}, "'ward'"),
        ({"n_runs": 0}, "n_runs"),
        ({"n_clusters": 1}, "from 2 to 39"),
        ({"label_key": "typo"}, "'typo'"),
        ({"metric": "manhattan"}, "manhattan"),
        ({"mutation_rate": 3}, "mutation_rate"),
        ({"layer": "holed"}, "sample01"),
    ],
)
def test_bad_input_is_named_before_any_run(options, message):
    adata = hb.datasets.model1()
    adata.layers["holed"] = np.where(np.eye(40, 60), np.nan, adata.X)
    with pytest.raises(ValueError, match=message):
        hb.tl.compare(adata, **{"n_clusters": 3} | options)
    assert "compare" not in adata.uns
