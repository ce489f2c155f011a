"""Subtypes from several layers on the same patients."""

import warnings

import mudata
import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from hypothesis import given, settings
from hypothesis import strategies as st
from populations import layered_cohort, on_another_platform, with_gaps, with_layers, with_noise_layer
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

import hgaclus_bio as hb
from hgaclus_bio.core.subtypes.spaces import GeneSpace, JointSpace

CROSSED = [[0, 0, 1, 1], [0, 1, 0, 1]]
REDUNDANT = [*CROSSED, [0, 1, 1, 0]]


def fitted(cohort, *arguments, **options):
    hb.tl.subtypes(cohort, *arguments, n_resamples=5, **options)
    return cohort


def score(cohort, key="subtype"):
    return adjusted_rand_score(cohort.obs["label"], cohort.obs[key].astype(str))


@pytest.fixture(scope="module")
def halves():
    both = layered_cohort([30] * 4, REDUNDANT, n_genes=600)
    return fitted(with_layers(both[::2])), with_layers(both[1::2])


def test_groups_that_no_layer_separates_are_found_beside_a_wide_layer_of_noise():
    cohort = fitted(with_noise_layer(layered_cohort([15] * 4, CROSSED, n_genes=600)))
    result = cohort.uns["subtype"]
    assert score(cohort) == 1 and (result["n_distinct"], result["evidence"]) == (4, "distinct")
    assert [result["layers"][name]["params"]["scale"] for name in result["layer_names"]] == [
        "counts",
        "beta",
        "log",
    ]
    support = result["layer_support"].query("is_made").groupby("layer")
    assert support["weight"].max()["noise"] < 0.02 and support["supports"].any().tolist() == [
        True,
        True,
        False,
    ]
    assert "'noise' support" in result["verdict"]
    assert score(fitted(cohort, layer_weights={"layer1": 0})) < 0.6


def test_units_and_repeated_features_do_not_change_a_layers_weight():
    cohort = layered_cohort([20, 20], [[0, 1]] * 3, n_genes=400)
    options = {"geometry": "euclidean", "scale": {"layer2": "log"}, "weighted": False}
    changed = with_layers(cohort, layer2=AnnData(np.tile(cohort["layer2"].X, 3) / 100))
    before, after = (fitted(each, **options).obsm["X_subtype"][:, :3] for each in (cohort, changed))
    np.testing.assert_allclose(cdist(before, before), cdist(after, after), atol=0.05 * np.ptp(before))


def test_patients_who_lack_a_layer_shape_the_subtypes_and_are_rated_on_their_own_layers():
    cohort = fitted(with_gaps(layered_cohort([20] * 4, REDUNDANT, n_genes=600)))
    assert score(cohort) == 1 and (cohort.obsm["subtype_labels"]["4"] >= 0).all()
    assert cohort.obs["subtype_confidence"].min() > 0.8

    cohort = fitted(with_gaps(layered_cohort([20] * 4, CROSSED, n_genes=600)))
    has_both = cohort.obs_names.isin(cohort["layer0"].obs_names)
    confidence = cohort.obs["subtype_confidence"]
    assert cohort.uns["subtype"]["n_clusters"] == 4 and cohort.obs["subtype"].notna().all()
    assert confidence[~has_both].median() < 0.7 < 0.9 < confidence[has_both].median()


@pytest.mark.parametrize("factors", [0, 4])
def test_one_population_is_not_distinct_even_with_gaps(factors):
    for seed in range(3):
        cohort = layered_cohort([30], [[0]] * 3, seed, n_genes=400, factors=factors)
        assert fitted(with_gaps(cohort, seed, list(cohort.mod))).uns["subtype"]["n_distinct"] == 1


def test_a_swapped_sample_is_listed_as_a_conflict():
    cohort = layered_cohort([20, 20], [[0, 1]] * 3, n_genes=600)
    cohort["layer2"].X[[3, 30]] = cohort["layer2"].X[[30, 3]]
    conflicts = fitted(cohort, 2).uns["subtype"]["layer_conflicts"]
    assert conflicts[["sample", "layer"]].to_numpy().tolist() == [["3", "layer2"], ["30", "layer2"]]


def test_a_saved_model_places_patients_by_whichever_layers_they_have(halves, tmp_path):
    reference, new = halves
    hb.io.write(reference, tmp_path / "model.h5mu")
    renamed = with_layers(new, layer0=None, rna=new["layer0"])
    for cohort in (new, with_gaps(new), with_layers(new, layer1=None), renamed):
        rated = hb.tl.predict(cohort, tmp_path / "model.h5mu", copy=True)
        assert score(rated) == 1 and rated.obs["subtype_confidence"].median() > 0.9
        assert not rated.uns["subtype_prediction"]["aligned"]
    one_layer = hb.tl.predict(new["layer0"], reference, copy=True).obs
    assert one_layer["subtype"].notna().all() and one_layer["subtype_confidence"].median() < 0.8


@pytest.mark.parametrize("key", ["subtype", "label"])
def test_a_layer_from_another_platform_is_aligned(halves, key):
    reference, new = halves
    shifted = with_layers(new, layer1=None, layer2=on_another_platform(new["layer2"]))
    rated = hb.tl.predict(shifted, reference, key, key_added="found", copy=True)
    assert score(rated, "found") == 1 and rated.uns["found_prediction"]["aligned"]


def test_the_other_tools_take_the_result(halves, tmp_path):
    cohort = halves[0].copy()
    cohort["layer1"].obs["age"] = 40.0 + 10 * cohort.obs["label"].astype(int)
    markers = hb.tl.markers(cohort)
    assert (markers["gene"].str[:6] == markers["layer"]).all() and markers["layer"].nunique() == 3
    assert hb.tl.associations(cohort).set_index("variable").loc["age", "fdr"] < 1e-4
    assert hb.tl.prepared(cohort, layer="layer0").X.max() < 30
    assert hb.tl.panel(cohort, n_genes=5, layer="layer2").index.str.startswith("layer2").all()
    for plot in ("tree", "layers", "pca", "confidence", "consensus", "criteria"):
        assert np.ravel(getattr(hb.pl, plot)(cohort, key="subtype", show=False))[0].has_data()
    assert hb.pl.heatmap(cohort, layer="layer1", show=False).has_data()
    assert hb.metrics.vrc(cohort, "subtype") == pytest.approx(cohort.uns["subtype"]["score"])
    fitted(cohort, 2, restrict_to=("label", ["0", "1"]), key_added="finer")
    assert score(cohort, "finer") == 1


def test_a_batch_is_removed_from_the_layer_that_is_named():
    cohort = layered_cohort([20, 20], [[0, 1]] * 3, n_genes=400)
    cohort.obs["plate"] = np.arange(40) % 2
    cohort["layer2"].X += np.outer(cohort.obs["plate"], np.random.default_rng(0).normal(0, 2, 400))
    assert fitted(cohort).uns["subtype"]["n_distinct"] == 4
    assert fitted(cohort, batch={"layer2": "plate"}).uns["subtype"]["n_distinct"] == 2 and score(cohort) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scale": {"rna": "counts"}}, "scale names the layer 'rna'. The layers are 'layer0'"),
        ({"layer_weights": {"layer0": -1}}, "from 0 up, not -1"),
        ({"layer_weights": dict.fromkeys(["layer0", "layer1", "layer2"], 0)}, "every layer out"),
        ({"scale": {"layer1": "ratios"}}, "In the layer 'layer1': scale must be"),
    ],
)
def test_a_bad_option_is_named_and_nothing_is_written(halves, options, message):
    with pytest.raises(ValueError, match=message):
        hb.tl.subtypes(halves[1], **options)
    assert list(halves[1].obs) == ["label"] and not halves[1].uns


def test_repeated_sample_ids_are_refused():
    with warnings.catch_warnings(action="ignore"):
        layer = AnnData(np.eye(4), obs=pd.DataFrame(index=list("aabc")))
        with pytest.raises(ValueError, match="'rna' repeats 'a'"):
            hb.tl.subtypes(mudata.MuData({"rna": layer}))


@settings(max_examples=25)
@given(st.integers(0, 999))
def test_joint_distances_are_those_of_the_scaled_layers_side_by_side(seed):
    rng = np.random.default_rng(seed)
    layers = [GeneSpace(np.arange(width), rng.uniform(0.5, 2, width), "euclidean") for width in (3, 4)]
    scales, values, centres = rng.uniform(0.5, 2, 2), rng.normal(size=(5, 7)), rng.normal(size=(2, 7))
    factors = np.concatenate(
        [scale * np.sqrt(layer.weights) for scale, layer in zip(scales, layers, strict=True)]
    )
    differences, axis = (values * factors)[:, None] - centres, rng.normal(size=7) / 10
    found = JointSpace(layers, scales, np.ones(2) / 2).squared_to(centres, values, axis[None])
    np.testing.assert_allclose(found, (differences**2).sum(axis=2) - (differences @ axis) ** 2, atol=1e-9)


@pytest.mark.parametrize("n_having", [3, 6, 10, 16, 40])
def test_stand_ins_for_a_rare_layer_make_no_subtype(n_having):
    for seed in range(3):
        cohort = layered_cohort([20] * 4, REDUNDANT, seed, n_genes=500)
        rare = cohort["layer1"][np.random.default_rng(seed).permutation(80)[:n_having]]
        with warnings.catch_warnings(action="ignore"):
            assert fitted(with_layers(cohort, layer1=rare)).uns["subtype"]["n_distinct"] == 4


def test_whole_classes_may_lack_layers():
    cohort = layered_cohort([20] * 4, REDUNDANT, n_genes=500)
    cohort = fitted(with_layers(cohort, layer1=cohort["layer1"][:40], layer2=cohort["layer2"][:40]))
    assert cohort.uns["subtype"]["n_distinct"] == 3


def test_patients_without_the_only_telling_layer_are_not_confident():
    for seed in range(3):
        cohort = layered_cohort([40, 40], [[0, 0], [0, 1]], seed, n_genes=500)
        having = np.random.default_rng(seed).permutation(80) < 30
        obs = fitted(with_layers(cohort, layer1=cohort["layer1"][having]), 2).obs
        assert (obs["subtype_confidence"][~having] > 0.9).mean() < 0.05
        assert not obs["subtype_medoid"][~having].any()


def test_each_layer_has_its_own_column_of_batches():
    cohort = layered_cohort([20, 20], [[0, 1]] * 3, n_genes=400)
    cohort["layer0"].obs["batch"], cohort["layer2"].obs["batch"] = np.arange(40) % 2, np.arange(40) // 2 % 2
    cohort["layer2"].X += np.outer(cohort["layer2"].obs["batch"], np.random.default_rng(0).normal(0, 2, 400))
    assert fitted(cohort, batch={"layer2": "batch"}).uns["subtype"]["n_distinct"] == 2
    assert list(cohort.uns["subtype"]["params"]["batch"]) == ["layer2:batch"]


def test_subtypes_that_need_several_layers_are_confirmed(halves):
    assert hb.tl.validate(halves[1].copy(), halves[0])["confirmed"].all()


def test_a_layer_without_weight_places_no_sample(halves):
    reference = fitted(halves[0].copy(), layer_weights={"layer1": 0})
    with pytest.raises(ValueError, match="only 'layer1', which shaped no subtype"):
        hb.tl.predict(halves[1]["layer1"], reference)
