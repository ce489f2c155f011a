"""Batches, covariates and replicates do not become subtypes, and removing them loses none."""

import anndata as ad
import numpy as np
import pytest
from anndata import AnnData
from populations import expression_cohort, in_batches, in_triplicate, in_uneven_batches
from sklearn.metrics import adjusted_rand_score

import hgaclus_bio as hb


def fit(adata, n_clusters=None, **options):
    hb.tl.subtypes(adata, n_clusters, n_resamples=5, **options)
    return adata.uns["subtype"]


def agreement(adata):
    return adjusted_rand_score(adata.obs["label"], adata.obs["subtype"])


def cohort(sizes, seed=0, **options):
    return expression_cohort(sizes, seed, n_genes=2000, **options)


@pytest.mark.parametrize(
    "shares", [[[1, 1], [1, 1]], [[85, 15], [15, 85]], [[1, 0], [1, 1], [0, 1]], [[1, 1, 0], [0, 1, 1]]]
)
def test_classes_survive_the_removal_of_batches_that_hold_them_in_any_mix(shares):
    adata = in_batches(cohort([36] * len(shares)), shares)
    result = fit(adata, batch="batch")
    assert agreement(adata) == 1 and result["n_distinct"] == len(shares)
    assert ("cannot be told apart" in result["verdict"]) == (len(shares[0]) == 3)


@pytest.mark.parametrize("shares", [[[18, 2], [2, 18]], [[8, 2] * 4, [2, 8] * 4]])
def test_two_samples_of_a_class_are_enough_to_bridge_batches(shares):
    adata = in_batches(cohort([sum(row) for row in shares]), shares)
    assert fit(adata, batch="batch")["n_distinct"] == 2 and agreement(adata) == 1


def test_batches_that_share_only_their_controls_keep_the_controls_together():
    adata = in_batches(cohort([40] + [10] * 4, factors=0), [[1, 1]] + [[1, 0], [0, 1]] * 2)
    assert fit(adata, batch="batch")["n_distinct"] == 5 and agreement(adata) == 1


def test_a_platform_that_compresses_fold_changes_shares_the_subtypes_of_the_other(tmp_path):
    both = in_batches(cohort([40, 40, 40]), [[1, 1]] * 3)
    both.X[both.obs["batch"] == 1] *= 0.25
    adata, new = both[np.arange(120) % 4 > 0].copy(), both[::4].copy()
    assert fit(adata, batch="batch")["n_distinct"] == 3 and agreement(adata) == 1
    spreads = hb.tl.prepared(adata).to_df().groupby(adata.obs["batch"]).std().mean(axis=1)
    assert spreads[1] == pytest.approx(spreads[0], rel=0.15)

    adata.write_h5ad(tmp_path / "model.h5ad")
    hb.tl.predict(new, ad.read_h5ad(tmp_path / "model.h5ad"))
    assert agreement(new) == 1 and new.obs["subtype_confidence"].median() > 0.9


def test_a_batch_that_holds_more_classes_is_not_taken_for_a_wider_platform():
    adata = cohort([45, 15, 15, 15], factors=0)
    adata.X += np.random.default_rng(0).normal(0, 1, (4, 2000))[adata.obs["label"].astype(int)]
    adata.obs["batch"] = np.where(np.arange(90) < 30, "controls", "all")
    fit(adata, batch="batch")
    controls = hb.tl.prepared(adata, all_genes=True).X[:45]
    assert agreement(adata) == 1
    assert controls[:30].std(axis=0).mean() == pytest.approx(controls[30:].std(axis=0).mean(), rel=0.1)


@pytest.mark.parametrize("unevenness", [0.1, 0.2, 0.3, 0.45])
@pytest.mark.parametrize("n", [40, 160])
def test_a_batch_effect_of_uneven_strength_makes_no_distinct_subtypes(n, unevenness):
    adata = in_uneven_batches(cohort([n], factors=0), unevenness)
    assert fit(adata, batch="batch")["n_distinct"] == 1
    means = hb.tl.prepared(adata).to_df().groupby(adata.obs["batch"]).mean()
    assert np.abs(means.loc[1] - means.loc[0]).mean() < 0.1


@pytest.mark.parametrize("seed", [6, 15, 19])
def test_groups_that_only_noise_parts_within_batches_are_not_made_to_come_true(seed):
    """Without the pseudo-F check, these seeds give two distinct subtypes."""
    adata, rng, batches = cohort([60], seed, factors=0), np.random.default_rng([seed, 1]), np.arange(60) % 6
    adata.X = adata.X + rng.normal(1, 0.3, (60, 1)) * rng.normal(0, 0.7, (6, 2000))[batches]
    adata.obs["batch"] = batches
    assert fit(adata, batch="batch")["n_distinct"] == 1


def test_classes_are_found_beside_a_batch_effect_of_uneven_strength():
    adata = in_uneven_batches(cohort([40, 40]), 0.3)
    assert fit(adata, batch="batch")["n_distinct"] == 2 and agreement(adata) == 1


@pytest.mark.parametrize("seed", [1, 4, 5])
def test_a_few_controls_in_a_batch_of_cases_join_the_other_controls(seed):
    adata = in_batches(cohort([44, 36], seed), [[40, 4], [0, 36]], seed)
    assert fit(adata, batch="batch")["n_distinct"] == 2 and agreement(adata) == 1


@pytest.mark.parametrize("missing", [slice(None, None, 5), slice(1), slice(None, None, 2)])
def test_a_sample_whose_batch_is_missing_is_corrected_as_the_batch_that_it_came_from(missing):
    adata = in_batches(cohort([45, 45]), [[1, 1, 1]] * 2)
    complete = adata.copy()
    fit(complete, batch="batch")
    adata.obs["batch"] = adata.obs["batch"].astype(float)
    adata.obs.loc[adata.obs_names[missing], "batch"] = np.nan
    assert fit(adata, batch="batch")["n_distinct"] == 2 and agreement(adata) == 1
    assert not adata.obs["subtype_outlier"].any()
    found, expected = (hb.tl.prepared(each, all_genes=True).X for each in (adata, complete))
    assert np.abs((found - found.mean(axis=0)) - (expected - expected.mean(axis=0))).mean() < 0.02


def test_a_new_sample_whose_batch_is_missing_is_corrected_as_its_own_batch():
    both = in_batches(cohort([60, 60]), [[1, 1, 1]] * 2)
    reference, new = both[::2].copy(), both[1::2].copy()
    fit(reference, batch="batch")
    expected = hb.tl.predict(new, reference, copy=True).obs["subtype_confidence"]
    new.obs["batch"] = np.nan
    hb.tl.predict(new, reference)
    np.testing.assert_allclose(new.obs["subtype_confidence"], expected, atol=1e-4)


def test_the_verdict_says_if_samples_without_a_batch_make_a_group():
    adata = in_batches(cohort([80]), [[1, 1, 1, 1]])
    adata.obs["batch"] = adata.obs["batch"].map({0: "A", 1: "B"})
    assert "A group consists of samples whose 'batch' is missing" in fit(adata, batch="batch")["verdict"]


@pytest.mark.parametrize("seed", range(3))
def test_a_small_batch_that_holds_both_classes_links_two_pure_ones(seed):
    adata = in_batches(expression_cohort([45, 45], seed, n_genes=4000), [[40, 0, 5], [0, 40, 5]], seed)
    assert fit(adata, batch="batch")["n_distinct"] == 2 and agreement(adata) == 1


def test_a_study_that_the_sheet_leaves_blank_is_a_batch():
    adata = in_batches(cohort([45, 45]), [[1, 1, 1]] * 2)
    adata.obs["batch"] = adata.obs["batch"].map({0: "A", 1: "B"})
    assert fit(adata, batch="batch")["n_distinct"] == 2 and agreement(adata) == 1


def test_a_covariate_that_is_measured_with_error_is_removed():
    adata, rng = cohort([80], factors=0), np.random.default_rng(1)
    purity = rng.normal(size=80)
    adata.X += np.outer(purity, rng.normal(0, 0.5, 2000))
    adata.obs["purity"] = purity + rng.normal(0, 0.3, 80)
    fit(adata, covariates="purity")
    assert np.polyfit(adata.obs["purity"], hb.tl.prepared(adata).X, 1)[0].std() < 0.1


@pytest.mark.parametrize("seed", range(3))
def test_removal_makes_no_subtypes_of_one_population(seed):
    assert fit(in_batches(cohort([60], seed), [[6, 3, 1]], seed), batch="batch")["n_distinct"] == 1


def test_a_batch_that_is_a_class_is_removed_and_the_verdict_says_so():
    result = fit(in_batches(cohort([25, 25]), [[1, 0], [0, 1]]), batch="batch")
    assert result["n_distinct"] == 1 and "batch and biology cannot be told apart" in result["verdict"]


def test_a_column_named_like_a_batch_is_tested_and_opens_the_verdict():
    adata = in_batches(cohort([50]), [[1, 1]])
    adata.obs = adata.obs.rename(columns={"batch": "Scan date"}).assign(plate=np.arange(50) % 2)
    verdict = fit(adata)["verdict"]
    assert verdict.startswith("The groups follow 'Scan date'") and "--batch 'Scan date'" in verdict
    assert adjusted_rand_score(adata.obs["Scan date"], adata.obs["subtype"]) == 1
    assert fit(adata, batch="Scan date")["verdict"].startswith("No distinct subtypes")


def test_prediction_and_markers_repeat_the_removal(tmp_path):
    both = in_batches(cohort([60, 60]), [[4, 1], [1, 4]])
    both.obs["purity"] = np.random.default_rng(0).random(120)
    both.X += np.outer(both.obs["purity"], np.random.default_rng(1).normal(0, 3, 2000))
    reference, new = both[::2].copy(), both[1::2].copy()
    fit(reference, batch=["batch"], covariates="purity")
    reference.write_h5ad(tmp_path / "a.h5ad")
    hb.tl.predict(new, tmp_path / "a.h5ad")
    assert agreement(reference) == agreement(new) == 1 and new.obs["subtype_outlier"].mean() < 0.1
    alone = hb.tl.predict(new[[7]], reference, copy=True)
    assert alone.obs["subtype_confidence"].iloc[0] == pytest.approx(new.obs["subtype_confidence"].iloc[7])
    assert len(hb.tl.markers(ad.read_h5ad(tmp_path / "a.h5ad"), n_genes=2000).query("fdr < 0.001")) < 330
    new.obs["batch"] = "another"
    with pytest.warns(
        UserWarning, match="effect of 'batch' was removed from the reference, but is not known"
    ):
        hb.tl.predict(new[:2], reference, copy=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"batch": "id"}, "batches of under 3"),
        ({"batch": "one", "covariates": "one"}, "both as a batch and as a covariate"),
        ({"covariates": "id"}, "must hold numbers"),
        ({"covariates": "one"}, "not vary"),
    ],
)
def test_a_column_that_cannot_be_a_nuisance_is_refused(options, message):
    adata = cohort([12])
    adata.obs = adata.obs.assign(id="S" + adata.obs_names, one=1)
    with pytest.raises(ValueError, match=message):
        fit(adata, **options)


@pytest.mark.parametrize("column", ["patient", "PATIENT_ID", "Donor", "who"])
def test_triplicates_of_one_population_are_no_subtypes(column):
    adata = in_triplicate(cohort([8]))
    adata.obs = adata.obs.rename(columns={"patient": column})
    result = fit(adata, replicates="who" if column == "who" else None)
    assert result["n_distinct"] == 1 and result["params"]["replicates"] == column
    assert (adata.obs.groupby("subtype", observed=True)[column].nunique() > 1).all()
    assert fit(adata, replicates=False)["n_distinct"] > 1


def test_a_sample_entered_twice_counts_once():
    values = cohort([15], factors=0).X
    assert fit(AnnData(np.repeat(values, 2, axis=0)))["n_clusters"] == 1


def test_a_patients_tumour_and_normal_samples_fall_in_different_groups():
    adata = cohort([15, 15])
    adata.obs["patient"] = np.tile(np.arange(15), 2)
    adata.X += np.random.default_rng(1).normal(0, 0.5, (15, 2000))[adata.obs["patient"]]
    assert fit(adata)["evidence"] == "distinct" and agreement(adata) == 1


def test_survival_counts_a_patient_once():
    single = cohort([10, 10])
    single.obs = single.obs.assign(months=np.arange(1.0, 21), dead=np.arange(20) % 3 > 0)
    thrice = in_triplicate(single)
    once, repeated = (hb.tl.survival(adata, "months", "dead", key="label") for adata in (single, thrice))
    assert repeated["logrank"] == once["logrank"] and repeated["n_repeats"] == 40
    thrice.obs.loc[["0", "3"], "label"], thrice.obs.loc["4", "months"] = "1", np.nan
    found = hb.tl.survival(thrice, "months", "dead", key="label")
    assert found["groups"]["n"].tolist() == [9, 10] and found["n_undecided"] == 1
    assert hb.tl.survival(thrice, "months", "dead", key="label", replicates=False)["groups"]["n"].sum() == 59


@pytest.mark.parametrize("size", [3, 5, 8])
def test_many_small_batches_neither_make_subtypes_nor_lose_them(size):
    for sizes in ([60], [20, 20, 20]):
        adata = cohort(sizes)
        adata.obs["chip"] = np.random.default_rng(0).permutation(60) // size
        adata.X += np.random.default_rng(1).normal(0, 0.5, (60, 2000))[adata.obs["chip"]]
        assert fit(adata, batch="chip")["n_distinct"] == len(sizes)
    assert agreement(adata) == 1


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("case", np.repeat(["control", "mild", "severe"], 10)),
        ("pt", np.repeat(["T1", "T2", "T3"], 10)),
        ("donor", np.repeat(["living", "DBD", "DCD"], 10)),
        ("patient_id", ["unknown"] * 10 + [f"P{i}" for i in range(20)]),
    ],
)
def test_other_columns_are_not_taken_for_patients(column, values):
    adata = cohort([10] * 3)
    adata.obs[column] = values
    assert fit(adata)["params"]["replicates"] is None and agreement(adata) == 1
