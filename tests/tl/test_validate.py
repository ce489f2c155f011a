import warnings

import anndata as ad
import numpy as np
import pytest
from populations import expression_cohort, on_another_platform
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneOut, cross_val_predict

import hgaclus_bio as hb
from hgaclus_bio.core.transfer import validation


@pytest.fixture(scope="module")
def halves():
    both = expression_cohort([50, 50, 40], n_genes=800)
    return both[::2].copy(), on_another_platform(both[1::2])


def validated(new, reference, **options):
    with warnings.catch_warnings(action="ignore"):
        return hb.tl.validate(new.copy(), reference, "label", **options)


def test_subtypes_that_exist_are_confirmed_and_one_that_is_absent_is_not(halves):
    reference, new = halves
    table = validated(new, reference)
    assert table["confirmed"].all() and table["n"].tolist() == [25, 25, 20]
    assert (table["in_group_proportion"] == 1).all() and table["marker_agreement"].min() > 0.9
    assert validated(new[:50], reference)["confirmed"].tolist() == [True, True, False]


def test_random_splits_and_scrambled_genes_are_not_confirmed(halves):
    (reference, new), rng = halves, np.random.default_rng(0)
    shuffled, found = reference.copy(), []
    for _ in range(10):
        shuffled.obs["label"] = rng.permutation(70) % 2
        found.append(validated(new, shuffled)["confirmed"].any())
    assert not any(found)
    table = validated(ad.AnnData(rng.permutation(new.X, axis=1), var=new.var), reference)
    assert not table["confirmed"].any() and table["marker_agreement"].max() < 0.9


def test_the_axis_test_counts_what_refitting_each_shuffle_gives(monkeypatch):
    monkeypatch.setattr(validation, "N_PERMUTATIONS", 19)
    rng, labels = np.random.default_rng(1), np.arange(12) % 2
    reference, cohort = rng.normal(size=(12, 30)), rng.normal(size=(9, 30))
    ridge, ratios = Ridge(30 * validation.RIDGE, fit_intercept=False), []
    for split in [labels, *np.random.default_rng(0).permuted(np.tile(labels, (19, 1)), axis=1)]:
        left_out = cross_val_predict(ridge, reference, split - 0.5, cv=LeaveOneOut())
        within = np.mean([left_out[split == side].var() for side in (0, 1)])
        ratios.append(ridge.fit(reference, split - 0.5).predict(cohort).var() / within)
    expected = np.mean(np.array(ratios) >= ratios[0])
    assert 0.05 < expected < 1
    assert validation._axis_p_values(reference, labels, cohort, np.random.default_rng(0)) == [expected] * 2


def test_the_sheet_is_tested_and_a_bad_column_writes_nothing(halves, tmp_path):
    reference, new = halves[0], halves[1].copy()
    new.obs["months"], new.obs["died"] = np.arange(1.0, 71), np.arange(70) % 4 > 0
    with pytest.raises(ValueError, match="'days'"):
        hb.tl.validate(new, reference, "label", time="days", event="died")
    assert list(new.obs) == ["label", "months", "died"] and not new.uns
    hb.tl.validate(new, reference, "label", time="months", event="died", key_added="subtype")
    assert new.uns["subtype_survival"]["logrank"]["p_value"] < 1e-6
    assert new.uns["subtype_associations"]["variable"].tolist() == ["label"]
    assert new.uns["subtype_validation"]["verdict"] == "All 3 subtypes are confirmed in this cohort."
    new.write_h5ad(tmp_path / "a.h5ad")
    assert [axes.get_title() for axes in hb.pl.validation(ad.read_h5ad(tmp_path / "a.h5ad"), show=False)] == [
        f"{name}\nconfirmed" for name in "012"
    ]
