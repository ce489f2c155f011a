"""The same biology gives the same subtypes on any scale and at any depth."""

import anndata as ad
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from populations import at_two_depths, expression_cohort, with_sex
from sklearn.metrics import adjusted_rand_score

import hgaclus_bio as hb
from hgaclus_bio.core.prepare import preparation


def fit(adata, n_clusters=None, **options):
    hb.tl.subtypes(adata, n_clusters, n_resamples=5, **options)
    return adata.uns["subtype"]


def decisions(adata):
    return adata.uns["subtype"]["decisions"].set_index("step")["decision"]


def agreement(adata):
    return adjusted_rand_score(adata.obs["label"], adata.obs["subtype"].cat.codes)


@pytest.mark.parametrize("as_counts", [False, True])
def test_the_base_of_the_logarithm_does_not_matter(as_counts):
    cohort = expression_cohort([50], gradient="flat", n_genes=1500)
    values = at_two_depths(cohort).X if as_counts else 2**cohort.X
    forms = [log(values + as_counts) for log in (np.log2, np.log, np.log10)] + [values] * as_counts
    found = [hb.tl.subtypes(AnnData(form), n_resamples=1, floor=True, copy=True) for form in forms]
    for other in found[1:]:
        np.testing.assert_array_equal(other.obsm["subtype_tree"][:, :7], found[0].obsm["subtype_tree"][:, :7])


def betas(logs, rng):
    return 1 / (1 + 2 ** (7 - logs))


def z_scores(logs, rng):
    return (logs - logs.mean(axis=0)) / logs.std(axis=0, ddof=1)


def estimated_counts(logs, rng):
    return rng.poisson(2**logs / 4) * np.where(
        np.arange(logs.shape[1]) % 2, 1, rng.uniform(0.9, 1, logs.shape)
    )


def intensities(logs, rng, missing=np.nan):
    return np.where(logs + rng.normal(0, 0.5, logs.shape) < 5.5, missing, 2 ** (logs + 15))


def copy_ratios(logs, rng):
    segments = rng.normal(0, 0.1, (len(logs), 30))
    segments[::2, :4] += 0.8
    return np.repeat(segments, logs.shape[1] // 30, axis=1)[:, rng.permutation(logs.shape[1])]


@pytest.mark.parametrize(
    ("make", "scale", "words"),
    [
        (betas, "beta", "methylation beta values"),
        (z_scores, "zscore", "z-scores"),
        (estimated_counts, "counts", "counts"),
        (intensities, "intensity", "protein intensities"),
        (lambda logs, rng: intensities(logs, rng, 0).round(), "intensity", "protein intensities"),
        (lambda logs, rng: np.log2(intensities(logs, rng)), "log", "protein intensities"),
        (copy_ratios, "copy_number", "copy-number ratios"),
        (lambda logs, rng: 2 * 2 ** copy_ratios(logs, rng), "copy_number", "copy-number ratios"),
    ],
)
def test_each_kind_of_value_is_named_clustered_and_predicted(make, scale, words):
    both = expression_cohort([40, 40], n_genes=900)[np.arange(80).reshape(2, 40).T.ravel()].copy()
    both.X = make(both.X, np.random.default_rng(0))
    reference, new = both[:60].copy(), both[60:].copy()
    reference.X = make(reference.X, None) if scale == "zscore" else reference.X
    result = fit(reference)
    assert result["params"]["scale"] == scale and words in " ".join(decisions(reference))
    hb.tl.predict(new, reference)
    assert agreement(reference) == agreement(new) == 1 and not new.obs["subtype_outlier"].any()
    assert np.isfinite(hb.tl.prepared(reference, all_genes=True).X).all()


@pytest.mark.parametrize("logged", [False, True])
def test_a_tenfold_depth_is_no_subtype_but_classes_may_differ_in_it(logged):
    alike = at_two_depths(expression_cohort([60], factors=0, n_genes=3000), logged=logged)
    assert fit(alike)["n_clusters"] == 1
    classes = at_two_depths(expression_cohort([30, 30], n_genes=3000), logged=logged)
    result = fit(classes)
    assert (
        result["evidence"] == "distinct" and agreement(classes) == 1 and not result["tree"]["technical"].any()
    )
    assert (
        result["tree"]["library_size"][1] > 0.99
        and "variance in log library size" in decisions(classes)["depth and quality"]
    )


@pytest.mark.parametrize("logged", [False, True])
def test_depth_is_no_subtype_in_sparse_counts(logged):
    adata = at_two_depths(expression_cohort([120], 1), reads=400, logged=logged)
    assert fit(adata)["n_distinct"] == 1
    assert adjusted_rand_score(np.arange(120) < 60, adata.obs["subtype"]) < 0.1


def test_new_logarithms_may_have_another_base():
    reference = expression_cohort([50], gradient="flat", n_genes=1500)
    fit(reference)
    same, other = (AnnData(factor * reference.X, var=reference.var[[]]) for factor in (1, np.log10(2)))
    hb.tl.predict(same, reference), hb.tl.predict(other, reference)
    pd.testing.assert_frame_equal(other.obs, same.obs)


def test_a_split_that_depth_alone_produces_is_technical(monkeypatch):
    monkeypatch.setattr(preparation.Trend, "fit", lambda *_: None)
    adata = at_two_depths(expression_cohort([60], factors=0, n_genes=3000), reads=1e5)
    result = fit(adata, floor=False)
    assert result["tree"]["technical"][1] and result["tree"]["separation"][1] > 2.5
    assert (result["n_clusters"], result["n_distinct"]) == (1, 1) and "depth alone" in result["verdict"]


def test_the_mitochondrial_share_is_reported_as_an_analysis_of_variance():
    adata = expression_cohort([20, 20], as_counts=True, n_genes=1000)
    adata.var_names = ["MT-CO1", "mt-Nd1", *adata.var_names[2:]]
    adata.X[:20, :2] *= 3
    reported = fit(adata)["tree"]["mitochondrial_share"][1]
    share = pd.Series(adata.X[:, :2].sum(axis=1) / adata.X.sum(axis=1))
    assert reported == pytest.approx(
        share.groupby(np.arange(40) < 20).transform("mean").var() / share.var(), rel=1e-4
    )


@pytest.mark.parametrize("naming", ["symbols", "mouse", "column"])
def test_sex_genes_shape_no_subtype_unless_asked(naming):
    adata = with_sex(expression_cohort([40], factors=0, n_genes=1000))
    if naming == "mouse":
        adata.var_names = adata.var_names.str.capitalize()
    elif naming == "column":
        adata.var = pd.DataFrame({"Gene Symbol": adata.var_names}, [f"{i}_at" for i in range(1000)])
    assert fit(adata)["n_clusters"] == 1 and not adata.var["subtype_weight"][:11].any()
    assert "Sex-specific genes were left out" in decisions(adata)["genes"]
    assert "'XIST'" in decisions(adata)["genes"].upper()
    assert fit(adata, sex_genes=True)["n_distinct"] == 2


@pytest.mark.parametrize("empty", [np.nan, 0, np.where(np.arange(500) < 400, np.nan, np.arange(500) % 9)])
def test_a_sample_without_values_is_set_aside_and_named(empty, tmp_path):
    adata = expression_cohort([15, 15], n_genes=500, factors=0)
    rest = adata[adata.obs_names != "4"].copy()
    adata.X[4] = empty
    with pytest.warns(UserWarning, match="Set aside without a label.*'4'"):
        result = fit(adata)
    assert (
        result["score"]
        == pytest.approx(fit(rest)["score"])
        == pytest.approx(hb.metrics.vrc(adata, "subtype"))
    )
    assert list(result["outliers"]) == ["4"] and np.flatnonzero(adata.obs["subtype"].isna()).tolist() == [4]
    adata.write_h5ad(tmp_path / "a.h5ad")
    saved = ad.read_h5ad(tmp_path / "a.h5ad")
    for plot in ("pca", "heatmap", "confidence", "silhouettes", "consensus", "tracking"):
        plt.close(getattr(hb.pl, plot)(saved, show=False).figure)
    assert len(hb.tl.markers(saved))


@pytest.mark.shared_data
def test_an_array_gives_the_same_groups_in_log2_and_ln(data_dir):
    values = ad.read_h5ad(data_dir / "corpus" / "bulk" / "west-2001.h5ad").X
    first, second = (
        hb.tl.subtypes(AnnData(log(values)), n_resamples=1, copy=True) for log in (np.log2, np.log)
    )
    assert first.obs["subtype"].tolist() == second.obs["subtype"].tolist()
