"""Prediction across platforms, from columns of classes, and with classes that the reference lacks."""

import warnings

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from populations import expression_cohort, on_another_platform
from scipy import sparse
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import balanced_accuracy_score

import hgaclus_bio as hb
from hgaclus_bio.core.transfer.columns import collapse_genes
from hgaclus_bio.core.transfer.discriminant import Discriminant, folds

KEYS = ["subtype", "label"]


@pytest.fixture(scope="module")
def halves():
    """A reference of three classes whose subtypes are named as those, and new samples of four."""
    both = expression_cohort([60, 50, 40, 40], n_genes=1500, factors=2)
    reference, new = both[:150:2].copy(), both[1::2].copy()
    hb.tl.subtypes(reference, 3, n_resamples=10)
    assert reference.obs["subtype"].tolist() == reference.obs["label"].tolist()
    return reference, new[:75].copy(), new[75:].copy()


def predicted(new, reference, key):
    with warnings.catch_warnings(action="ignore"):
        rated = hb.tl.predict(new, reference, key, key_added="found", copy=True)
    return rated.obs.assign(right=rated.obs["found"].astype(str) == rated.obs["label"]), rated.uns[
        "found_prediction"
    ]


@pytest.mark.parametrize("key", KEYS)
@pytest.mark.parametrize("form", ["log", "counts", "linear", "ratios", "z-scores"])
@pytest.mark.parametrize(
    "rows", [slice(None), np.r_[0:3, 30:55], np.r_[0:4, 60:64]], ids=["all", "skewed", "eight"]
)
def test_another_platform_is_aligned_whatever_its_scale_and_mix(halves, key, form, rows):
    reference, new, _ = halves
    rated, details = predicted(on_another_platform(new[rows, :700], form), reference, key)
    assert rated["right"].all() and rated["found_confidence"].median() > 0.9
    assert details["aligned"] and "aligned" in details["summary"] and details["n_genes"] == 700


@pytest.mark.parametrize("key", KEYS)
def test_a_sample_of_the_same_platform_is_placed_alone_as_in_any_cohort(halves, key):
    reference, new, _ = halves
    expected, details = predicted(new, reference, key)
    assert expected["right"].all() and not details["aligned"] and not details["shifted"]
    for rows in ([40], slice(0, 20)):
        pd.testing.assert_frame_equal(
            predicted(new[rows], reference, key)[0], expected.iloc[rows], check_categorical=False
        )


@pytest.mark.parametrize("key", KEYS)
@pytest.mark.parametrize("form", ["counts", "log"])
def test_one_sample_of_another_platform_is_refused_with_the_reason(halves, key, form):
    reference, new, _ = halves
    other = on_another_platform(new[:, :700], form)[[0]].copy()
    other.var_names = [*other.var_names[:600], *(f"own{i}" for i in range(100))]
    with pytest.raises(ValueError, match="at least 6 samples"):
        hb.tl.predict(other, reference, key)


@pytest.mark.parametrize("key", KEYS)
@pytest.mark.parametrize("platform", [lambda adata: adata, on_another_platform], ids=["same", "other"])
def test_an_unseen_class_and_scrambled_genes_are_not_placed_confidently(halves, key, platform):
    reference, new, unseen = halves
    mixed, _ = predicted(platform(ad.concat([new, unseen])), reference, key)
    assert mixed["found_confidence"][75:].max() < 0.9 < mixed["found_confidence"][:75].median()
    scrambled = ad.AnnData(np.random.default_rng(0).permutation(new.X, axis=1), new.obs, new.var)
    for cohort in (unseen, scrambled):
        with pytest.warns(UserWarning, match="not aligned"):
            rated = hb.tl.predict(platform(cohort), reference, key, copy=True)
        assert rated.obs[f"{key}_confidence"].max() <= 0.5


def test_cohorts_that_were_each_standardised_are_aligned_if_their_mix_differs(halves):
    reference, new = (
        ad.AnnData((a.X - a.X.mean(axis=0)) / a.X.std(axis=0), a.obs[["label"]], a.var[[]])
        for a in (halves[0], halves[1][np.r_[0:3, 30:55]])
    )
    rated, details = predicted(new, reference, "label")
    assert details["aligned"] and rated["right"].all()
    assert not predicted(reference, reference, "label")[1]["aligned"]


def test_a_column_of_ones_own_is_kept_and_the_result_can_be_saved(halves, tmp_path):
    reference, new = halves[0].copy(), halves[1].copy()
    reference.obs["label"] = reference.obs["label"].map({"0": "BCR/ABL", "1": "NEG", "2": "E2A"})
    reference.X = sparse.csr_matrix(reference.X)
    reference.write_h5ad(tmp_path / "reference.h5ad")
    for _ in range(2):
        hb.tl.predict(new, tmp_path / "reference.h5ad", "label")
    assert list(new.obs) == ["given_label", "label", "label_confidence", "label_runner_up", "label_outlier"]
    assert new.obs.groupby("given_label")["label"].agg(set).tolist() == [{"BCR/ABL"}, {"NEG"}, {"E2A"}]
    new.write_h5ad(tmp_path / "new.h5ad")


def test_renamed_subtypes_keep_their_names_and_colours_on_any_platform(halves):
    reference, new = halves[0].copy(), halves[1]
    reference.obs["subtype"] = reference.obs["subtype"].cat.rename_categories(["luminal", "basal", "HER2"])
    reference.uns["subtype_colors"] = ["red", "green", "blue"]
    for cohort in (new, on_another_platform(new)):
        rated = hb.tl.predict(cohort, reference, copy=True)
        assert list(rated.obs["subtype"].unique()) == ["luminal", "basal", "HER2"]
        assert rated.uns["subtype_colors"] == ["red", "green", "blue"]


def test_what_cannot_be_learned_is_named(halves):
    reference, new = halves[0].copy(), halves[1]
    reference.obs["rare"] = ["only one", *reference.obs["label"][1:]]
    with pytest.warns(UserWarning, match="left out: 'only one'"):
        assert list(hb.tl.predict(new, reference, "rare", copy=True).obs["rare"].cat.categories) == list(
            "012"
        )
    reference.obs["constant"] = "a"
    with pytest.raises(ValueError, match="one class"):
        hb.tl.predict(new, reference, "constant")
    with pytest.raises(ValueError, match=r"share only 0 genes.*'gene0'.*'0_at'"):
        hb.tl.predict(ad.AnnData(new.X, var=pd.DataFrame(index=[f"{i}_at" for i in range(1500)])), reference)
    del reference.X
    assert predicted(new, reference, "subtype")[0]["right"].all()
    with pytest.raises(ValueError, match="no expression values"):
        hb.tl.predict(on_another_platform(new, "counts"), reference)


def test_repeated_genes_are_added_or_averaged_and_copies_count_once():
    values, genes = np.array([[1, 3, 5, 5, np.nan, 9], [2, 2, 7, 7, 4, 9]]), np.array([1, 1, 0, 0, 1, -1])
    assert collapse_genes(values, genes, "counts").tolist() == [[5, 6], [7, 8]]
    np.testing.assert_allclose(collapse_genes(values, genes, "log"), [[5, 2], [7, 8 / 3]])


def test_the_discriminant_is_scikit_learns_under_the_same_covariance():
    class Shrunken:
        def fit(self, _):
            self.covariance_ = covariance

    adata = expression_cohort([12, 20, 9], n_genes=400)
    labels = adata.obs["label"].astype(int).to_numpy()
    within = np.cov((adata.X - pd.DataFrame(adata.X).groupby(labels).transform("mean")).T, ddof=3)
    covariance = np.diag(within.diagonal() + np.median(within.diagonal()) / 2) + 0.3 * within
    theirs = (
        LinearDiscriminantAnalysis(solver="lsqr", covariance_estimator=Shrunken()).fit(adata.X, labels).coef_
    )
    ours = Discriminant.fit(adata.X, labels)
    np.testing.assert_allclose(ours.weights, (theirs - theirs.mean(axis=0)).T[ours.markers], atol=1e-6)


@settings(max_examples=50)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 9)), min_size=2, max_size=40))
def test_folds_hold_each_sample_once_and_keep_replicates_together(samples):
    labels, patients = np.array(samples).T
    held = np.array(list(folds(labels, patients)))
    assert (held.sum(axis=0) == 1).all()
    assert len(set(zip(labels, patients, held.argmax(axis=0), strict=True))) == len(set(samples))


@pytest.mark.shared_data
@pytest.mark.parametrize(("ours", "theirs"), [("tcga", "nki"), ("nki", "vdx"), ("expo", "tcga")])
def test_oestrogen_receptor_status_is_carried_and_confirmed_between_real_platforms(data_dir, ours, theirs):
    reference, new = (
        ad.read_h5ad(data_dir / f"corpus/platforms/brca_er_{name}.h5ad") for name in (ours, theirs)
    )
    assert hb.tl.validate(new, reference, "label")["confirmed"].all()
    assert balanced_accuracy_score(new.obs["given_label"], new.obs["label"]) > 0.85


@pytest.mark.parametrize("key", KEYS)
def test_two_unseen_classes_on_another_platform_do_not_pass_for_known_ones(halves, key):
    reference, other = halves[0], expression_cohort([20, 20], seed=5, n_genes=1500, factors=2)
    assert predicted(other, reference, key)[0]["found_confidence"].max() <= 0.5
    with warnings.catch_warnings(action="ignore"):
        assert not hb.tl.validate(other, reference, key)["confirmed"].any()


def test_merged_subtypes_are_predicted_and_validated_under_their_new_names(halves):
    reference, new = halves[0].copy(), halves[1].copy()
    reference.obs["subtype"] = reference.obs["label"].map({"0": "luminal", "1": "basal", "2": "luminal"})
    assert hb.tl.validate(new, reference).set_index("cluster")["confirmed"].to_dict() == {
        "basal": True,
        "luminal": True,
    }
    assert new.obs.groupby("label")["subtype"].agg(set).tolist() == [{"luminal"}, {"basal"}, {"luminal"}]


def test_an_annotation_that_the_reference_was_restricted_by_holds_on_another_platform(halves):
    reference, new = halves[0].copy(), on_another_platform(halves[1], "counts")
    for cohort in (reference, new):
        cohort.obs["site"] = np.where(cohort.obs["label"] == "2", "liver", "breast")
    new.obs.loc[new.obs_names[0], "site"] = "liver"
    hb.tl.subtypes(reference, 2, restrict_to=("site", ["breast"]), key_added="finer", n_resamples=2)
    found = predicted(new, reference, "finer")[0]["found"]
    assert found.tolist() == ["liver"] + ["breast,0"] * 29 + ["breast,1"] * 25 + ["liver"] * 20


def test_the_markers_of_a_column_of_ones_own_follow_it(halves):
    new = halves[1].copy()
    markers = hb.tl.markers(new, "label")
    hb.tl.predict(new, halves[0], "label")
    assert new.uns["given_label_markers"] is markers and "label_markers" not in new.uns
