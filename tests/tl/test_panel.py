import anndata as ad
import numpy as np
import pytest
from populations import expression_cohort, on_another_platform, planted
from scipy.spatial.distance import cdist

import hgaclus_bio as hb
from hgaclus_bio.core.transfer.panel import choose_genes


@pytest.fixture(scope="module")
def halves():
    both = expression_cohort([40, 30, 30], n_genes=1000, as_counts=True)
    both.obs["label"] = both.obs["label"].map({"0": "BCR/ABL", "1": "sd", "2": "NEG"})
    return both[::2].copy(), both[1::2].copy()


def test_the_table_alone_and_predict_place_samples_that_have_only_the_panel(halves, tmp_path):
    reference, new = halves
    table = hb.tl.panel(reference, "label", n_genes=20)
    measured, centroids, sd = new[:, table.index].copy(), table.iloc[:, 2:], table.iloc[:, 1].to_numpy()
    logs = np.log2(measured.X + 1)
    nearest = cdist((logs - logs.mean(axis=1, keepdims=True)) / sd, centroids.T / sd).argmin(axis=1)
    assert centroids.columns[nearest].str.removesuffix(" centroid").tolist() == new.obs["label"].tolist()
    for cohort in (measured, measured[[33]], on_another_platform(ad.AnnData(logs, new.obs, measured.var))):
        rated = hb.tl.predict(cohort, reference, "label", copy=True).obs
        assert rated["label"].tolist() == cohort.obs["label"].tolist()
    reference.write_h5ad(tmp_path / "a.h5ad")
    assert hb.pl.panel(ad.read_h5ad(tmp_path / "a.h5ad"), "label", show=False).has_data()


def test_accuracy_on_noise_is_chance_since_genes_are_chosen_inside_each_fold():
    noise = planted([40, 40], effect=0, p=2000)
    hb.tl.panel(noise, "label")
    curve = noise.uns["label_panel"]["curve"]
    assert curve["n_genes"].tolist() == [5, 10, 20, 50, 100, 200, 2000]
    assert 0.35 < curve["accuracy"].mean() < 0.62 and 0.35 < curve["centroid_accuracy"].mean() < 0.62


def test_the_pair_that_is_still_confused_gets_the_next_gene():
    """Genes 0 and 1 set class 0 far apart. Only the weaker gene 2 tells class 1 from class 2."""
    labels = np.repeat([0, 1, 2], 200)
    values = np.random.default_rng(0).normal(size=(600, 6))
    values[labels == 0, :2] += [12, 11]
    values[labels == 1, 2] += 2
    assert choose_genes(values, labels, 2, False).tolist() in ([0, 2], [1, 2])


def test_a_size_that_cannot_work_is_refused_and_a_new_result_drops_the_panel(halves):
    reference = halves[0].copy()
    hb.tl.subtypes(reference, n_resamples=2)
    with pytest.raises(ValueError, match="from 3 to 500, not 2"):
        hb.tl.panel(reference, n_genes=2)
    assert len(hb.tl.panel(reference)) == 50
    hb.tl.subtypes(reference, 2, n_resamples=2)
    assert "subtype_panel" not in reference.uns


def test_a_panel_for_a_random_split_gives_no_confidence_and_is_not_confirmed():
    both = expression_cohort([80], n_genes=1500)
    reference, new = both[::2].copy(), both[1::2]
    for seed in range(3):
        reference.obs["coin"] = np.random.default_rng(seed).permutation(40) % 2
        measured = new[:, hb.tl.panel(reference, "coin", n_genes=20).index].copy()
        assert not hb.tl.validate(measured, reference, "coin")["confirmed"].any()
        assert (
            measured.obs["coin_confidence"].max() < 0.9 and measured.uns["coin_prediction"]["accuracy"] < 0.75
        )


def test_a_panel_with_fewer_genes_than_classes_does_as_well_as_its_centroids():
    cohort = expression_cohort([12] * 9, n_genes=1500)
    hb.tl.panel(cohort, "label", n_genes=5)
    smallest = cohort.uns["label_panel"]["curve"].iloc[0]
    assert smallest["accuracy"] > smallest["centroid_accuracy"] - 0.1 > 0.3


def test_genes_that_all_rise_together_get_a_partner_that_does_not():
    """Subtracting a sample's mean would leave nothing of the ten strongest markers alone."""
    cohort = planted([40, 40], effect=0)
    cohort.X[:40, :10] += 6
    hb.tl.panel(cohort, "label", n_genes=5)
    assert cohort.uns["label_panel"]["curve"]["centroid_accuracy"].iloc[0] == 1
