"""A result owns its slots: nothing of an earlier one is left, and what reads it sees what it saw."""

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from populations import counts, planted
from scipy import sparse
from sklearn.metrics import calinski_harabasz_score

import hgaclus_bio as hb

WRITERS = {
    "subtypes": lambda adata: hb.tl.subtypes(adata, n_resamples=2, key_added="key"),
    "hgaclus": lambda adata: hb.tl.hgaclus(adata, 2, key_added="key"),
    "som": lambda adata: hb.tl.som(adata, (1, 2), key_added="key"),
    "consensus": lambda adata: hb.tl.consensus(adata, [2, 4], 2, key_added="key"),
    "choose_k": lambda adata: hb.tl.choose_k(adata, [2, 3], 2, key_added="key"),
    "predict": lambda adata: hb.tl.predict(adata, hb.tl.pam(cohort(), 2, copy=True), "pam", key_added="key"),
}


def cohort():
    return planted([12, 10, 8], effect=3, p=90)


def slots(adata):
    return {(slot, name) for slot in ("obs", "var", "obsm", "obsp", "uns") for name in getattr(adata, slot)}


def subtypes(adata, *arguments, **options):
    hb.tl.subtypes(adata, *arguments, n_resamples=5, **options)
    return adata


@pytest.mark.parametrize("second", ["subtypes", "hgaclus", "predict"])
@pytest.mark.parametrize("first", WRITERS)
def test_a_result_leaves_the_slots_that_it_would_on_a_fresh_object(first, second):
    fresh, used = cohort(), cohort()
    WRITERS[first](used)
    if "key" in used.obs:
        follow_up = {"months": np.arange(1.0, 31), "dead": 1}
        used.obs, fresh.obs = used.obs.assign(**follow_up), fresh.obs.assign(**follow_up)
        hb.tl.survival(used, "months", "dead", key="key")
        hb.tl.associations(used, "key", ["label"])
        hb.tl.enrichment(used, {"set": used.var_names[:20]}, key="key", markers=hb.tl.markers(used, "key"))
    WRITERS[second](used), WRITERS[second](fresh)
    assert slots(used) == slots(fresh)


def test_what_a_result_does_not_own_is_left_alone():
    adata = cohort()
    adata.obsm["X_umap"], adata.obs["umap_confidence"] = adata.X[:, :2], 1.0
    hb.tl.hgaclus(adata, 2, key_added="umap")
    before = slots(subtypes(adata))
    hb.tl.hgaclus(adata, 3, key_added="umap")
    hb.tl.hgaclus(adata, 3, key_added="subtype", copy=True)
    hb.tl.hgaclus(adata[:20], 3, key_added="subtype")
    hb.tl.predict(adata, adata)
    assert slots(adata) == before | {("uns", "subtype_prediction")}


def test_the_stored_score_is_what_the_metric_gives():
    adata = planted([50, 40, 30], effect=1)
    adata.X[0] *= 30
    score = subtypes(adata).uns["subtype"]["score"]
    assert hb.metrics.vrc(adata, "subtype") == pytest.approx(score, rel=1e-9)
    assert calinski_harabasz_score(adata.obsm["X_subtype"], adata.obs["subtype"]) == pytest.approx(score)


@pytest.fixture
def nested():
    """Two lineages, the first of two kinds, the first of two variants; each level is one restricted result."""
    both = planted([64, 32], effect=8)
    both.X[:40, 100:125] += 4
    both.X[:24, 200:225] += 3
    reference, new = subtypes(both[::2].copy(), 2), both[1::2].copy()
    subtypes(reference, 2, restrict_to=("subtype", ["0"]))
    return subtypes(reference, 2, restrict_to=("subtype_R", ["0,0"])), new


def test_restricting_a_restricted_result_adds_a_level(nested):
    reference, _ = nested
    assert reference.obs["subtype_R"].value_counts().to_dict() == {"0,0": 20, "1": 16, "0,1": 12}
    assert reference.obs["subtype_R_R"].value_counts().to_dict() == {
        "1": 16,
        "0,0,0": 12,
        "0,1": 12,
        "0,0,1": 8,
    }
    with pytest.raises(ValueError, match="would overwrite"):
        subtypes(reference, restrict_to=("subtype_R", ["0,0"]), key_added="subtype_R")


def test_a_restricted_result_predicts_through_its_parents(nested):
    reference, new = nested
    hb.tl.predict(new, reference, "subtype_R_R")
    assert new.obs["subtype_R_R"].tolist() == reference.obs["subtype_R_R"].tolist()
    assert new.obs["subtype_R_R_confidence"].min() > 0.9 and not new.obs["subtype_R_R_outlier"].any()


def test_a_restricted_result_outlives_its_parent_but_does_not_predict_through_another(nested):
    reference, new = nested
    subtypes(reference, 3)
    assert hb.metrics.vrc(reference, "subtype_R") == pytest.approx(reference.uns["subtype_R"]["score"])
    with pytest.raises(ValueError, match="was replaced"):
        hb.tl.predict(new, reference, "subtype_R")


def test_a_restriction_by_an_annotation_uses_the_new_samples_own():
    reference, new = cohort(), cohort()
    reference.obs["lineage"] = new.obs["lineage"] = np.where(new.obs["label"] == "0", "T", "B")
    hb.tl.predict(new, subtypes(reference, 2, restrict_to=("lineage", ["B"])), "subtype_R")
    assert new.obs["subtype_R"].tolist() == ["T"] * 12 + ["B,0"] * 10 + ["B,1"] * 8


def test_highly_variable_genes_limit_the_splits_and_not_the_background():
    adata = cohort()
    adata.X = counts(np.random.default_rng(0), 0.5 * adata.X)
    everything = hb.tl.prepared(subtypes(adata, 3), all_genes=True)
    adata.var["highly_variable"] = np.arange(90) < 60
    expression = hb.tl.prepared(subtypes(adata, 3), all_genes=True)
    np.testing.assert_allclose(expression.X, everything.X)
    assert hb.tl.prepared(adata).n_vars == 60 and not adata.var["subtype_weight"][60:].any()
    for data in (adata, expression):
        assert set(hb.tl.enrichment(data, {"set": adata.var_names[:25]})["n_background"]) == {90}


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("made_by", ["subtypes", "hand"])
def test_depth_makes_no_markers(made_by, form):
    rng, group = np.random.default_rng(0), np.repeat([0, 1], [22, 18])
    means = rng.lognormal(4, 1, 1000) * np.where(np.arange(1000) // 20 == group[:, None], 4, 1)
    adata = AnnData(
        form(rng.poisson(means * rng.lognormal(0, 0.3, means.shape) * np.where(group, 1, 5)[:, None]))
    )
    adata.obs["subtype"] = pd.Categorical(group.astype(str))
    found = hb.tl.markers(subtypes(adata, 2) if made_by == "subtypes" else adata).query("fdr < 0.01")
    assert set(range(40)) <= set(found["position"]) and len(found) < 45


def test_markers_follow_the_matrix_if_it_was_logged_since():
    adata = cohort()
    adata.X = counts(np.random.default_rng(0), 0.5 * adata.X)
    before = hb.tl.markers(subtypes(adata, 3), n_genes=5)
    adata.X = hb.tl.prepared(adata, all_genes=True).X
    pd.testing.assert_frame_equal(hb.tl.markers(adata, n_genes=5), before)


def test_markers_are_still_normalised_after_the_genes_are_renamed():
    adata = cohort()
    adata.X = counts(np.random.default_rng(0), 0.5 * adata.X)
    before = hb.tl.markers(subtypes(adata, 3))
    adata.var_names = "renamed " + adata.var_names
    pd.testing.assert_frame_equal(
        hb.tl.markers(adata).drop(columns=["gene", "symbol"]),
        before.drop(columns=["gene", "symbol"]),
        atol=1e-5,
    )


def test_renamed_clusters_can_be_restricted_to_scored_and_predicted():
    reference, new = subtypes(planted([20, 12, 8], effect=3), 2), planted([20, 12, 8], 1, effect=3)
    reference.obs["subtype"] = reference.obs["subtype"].cat.rename_categories(["A", "B"])
    mixed = reference.obs["subtype"].iloc[-1]
    hb.tl.predict(new, subtypes(reference, 2, restrict_to=("subtype", [mixed])), "subtype_R")
    assert new.obs["subtype_R"].tolist() == reference.obs["subtype_R"].tolist()
    reference.obs["subtype_R"] = reference.obs["subtype_R"].cat.rename_categories(["x", "y", "z"])
    assert hb.metrics.vrc(reference, "subtype_R") == pytest.approx(reference.uns["subtype_R"]["score"])
    assert hb.metrics.vrc(reference, "subtype", mask_var=None) == pytest.approx(
        calinski_harabasz_score(reference.X, reference.obs["subtype"])
    )


def test_a_result_does_not_destroy_its_input():
    adata = subtypes(cohort())
    with pytest.raises(ValueError, match="which is the input"):
        subtypes(adata, use_rep="X_subtype")
    hb.tl.choose_k(adata, [2], 2, use_rep="X_subtype", key_added="subtype")
    assert "X_subtype" in adata.obsm
