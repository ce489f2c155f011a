"""The scanpy contract, and the inputs on which comparable tools fail."""

import logging

import anndata
import numpy as np
import oracles
import pandas as pd
import pytest
from anndata import AnnData
from scipy import sparse

import hgaclus_bio as hb

OBJECTIVES = ["vrc", "distance", "silhouette", "radius"]
FLAVORS = ["memetic", "paper"]


@pytest.fixture
def adata():
    X, truth = oracles.blobs(45, d=8, gap=3)
    adata = AnnData(
        X, obs=pd.DataFrame(index=[f"s{i}" for i in range(45)]), var=pd.DataFrame(index=list("abcdefgh"))
    )
    adata.obs["lineage"] = pd.Categorical(np.array(["B", "T", "BCR/ABL"])[truth])
    return adata


def labels(data, k=4, **options):
    data = data if isinstance(data, AnnData) else AnnData(data)
    return hb.tl.hgaclus(data, k, copy=True, **options).obs["hgaclus"].tolist()


def test_slots(adata):
    assert hb.tl.hgaclus(adata, 12, key_added="mine") is None
    column, result = adata.obs["mine"], adata.uns["mine"]
    assert column.cat.categories.tolist() == [str(c) for c in range(12)]
    assert column.value_counts(sort=False).is_monotonic_decreasing
    assert column.nunique() == 12
    assert column[result["medoids"]].tolist() == column.cat.categories.tolist()
    assert set(adata.obs_names[adata.obs["mine_medoid"]]) == set(result["medoids"])
    assert result["score"] == pytest.approx(oracles.vrc(adata.X, column.cat.codes.to_numpy()))
    assert result["params"]["n_generations"] == len(result["history"])
    for name in ("population_size", "mutation_rate", "initial_temperature"):
        assert np.isfinite(result["params"][name])


def test_copy_leaves_the_original_alone(adata):
    assert "hgaclus" in hb.tl.hgaclus(adata, 3, copy=True).obs
    assert "hgaclus" not in adata.obs
    assert not adata.uns


@pytest.mark.filterwarnings("ignore:Observation names are not unique")
def test_repeated_names_still_mark_k_medoids(adata):
    adata.obs_names = ["same"] * 45
    hb.tl.hgaclus(adata, 3)
    assert adata.obs["hgaclus_medoid"].sum() == 3


def test_which_matrix_is_clustered(adata, caplog):
    other = np.random.default_rng(1).normal(size=adata.shape)
    plain = labels(adata.X)
    adata.obsm["X_pca"], adata.layers["other"] = other, other
    with caplog.at_level(logging.INFO, "hgaclus_bio"):
        assert labels(adata) == plain
    assert "Using X" in caplog.text
    assert labels(adata, layer="other") == labels(adata, use_rep="X_pca") == labels(other)
    assert labels(adata, n_pcs=2) == labels(other[:, :2])
    adata.obsm["pca"] = adata.obsm.pop("X_pca")
    assert labels(adata, n_pcs=2) == labels(other[:, :2])
    adata.var["highly_variable"] = np.arange(8) < 2
    assert labels(adata) == labels(adata.X[:, :2])
    assert labels(adata, mask_var=None) == plain


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"layer": "x", "use_rep": "y"}, "use_rep and layer"),
        ({"obsp": "d", "n_pcs": 2}, "obsp and n_pcs"),
        ({"use_rep": "y", "mask_var": "z"}, "use_rep and mask_var"),
        ({"obsp": "d", "metric": "cosine"}, "already holds distances"),
        ({"n_pcs": 2}, "sc.pp.pca"),
        ({"layer": "nope"}, "layer='nope'"),
        ({"mask_var": [1, 0]}, "8 booleans"),
        ({"mask_var": [False] * 8}, "no gene"),
        ({"restrict_to": ("lineage", ["NK"])}, "NK"),
        ({"metric": "manhattan"}, "no meaning"),
        ({"metric": "hamming"}, "hamming"),
        ({"objective": "best"}, "best"),
        ({"flavor": "mint"}, "mint"),
        ({"population_size": 1}, "population_size"),
        ({"mutation_rate": 1.5}, "1.5"),
        ({"initial_temperature": 0}, "positive"),
        ({"rng": 1, "random_state": 2}, "not both"),
        ({"rng": -1}, "-1"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"key_added": "a/b"}, "a/b"),
    ],
)
def test_bad_options_are_refused_and_nothing_is_written(adata, options, message):
    with pytest.raises(ValueError, match=message):
        hb.tl.hgaclus(adata, 3, **options)
    assert list(adata.obs) == ["lineage"]
    assert not adata.uns


def test_seeds():
    X, quick = np.random.default_rng(0).normal(size=(80, 9)), {"flavor": "paper", "n_generations": 2}
    assert labels(X, rng=5, **quick) == labels(X, random_state=5, **quick) != labels(X, **quick)
    assert labels(X, rng=np.random.default_rng(5), **quick) == labels(X, rng=5, **quick)
    fresh = hb.tl.hgaclus(AnnData(X), 4, rng=None, copy=True, **quick)
    assert labels(X, rng=fresh.uns["hgaclus"]["params"]["rng"], **quick) == fresh.obs["hgaclus"].tolist()


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_tied_distances_give_one_result_on_any_number_of_threads(objective):
    grid = np.indices((22, 22)).reshape(2, -1).T.astype(float)
    assert labels(grid, 7, objective=objective, n_jobs=1) == labels(grid, 7, objective=objective, n_jobs=2)


@pytest.mark.parametrize("flavor", FLAVORS)
@pytest.mark.parametrize("objective", OBJECTIVES)
def test_two_distinct_rows(objective, flavor):
    adata = AnnData(np.repeat([[0.0, 0.0], [1.0, 1.0]], 5, axis=0))
    hb.tl.hgaclus(adata, 2, objective=objective, flavor=flavor)
    assert adata.obs["hgaclus"].tolist() == ["0"] * 5 + ["1"] * 5
    assert adata.uns["hgaclus"]["score"] == {"vrc": np.inf, "silhouette": 1}.get(objective, 0)
    assert not np.isnan(adata.uns["hgaclus"]["history"]).any()
    with pytest.raises(ValueError, match="only 2 distinct rows"):
        hb.tl.hgaclus(adata, 3, objective=objective, flavor=flavor)


@pytest.mark.parametrize("flavor", FLAVORS)
@pytest.mark.parametrize("objective", OBJECTIVES)
def test_extreme_k_on_one_gene(objective, flavor):
    X = np.array([[0.0], [1.0], [3.0], [7.0], [15.0], [31.0]])
    options = {"objective": objective, "flavor": flavor}
    assert labels(X, 1, **options) == ["0"] * 6
    assert labels(X, 5, **options) == ["0", "0", "1", "2", "3", "4"]
    assert labels(X, 6, **options) == list("012345")
    for k in (0, 7, 2.5, None):
        with pytest.raises(ValueError, match=f"number of samples, 6, not {k}"):
            labels(X, k, **options)


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("metric", ["euclidean", "correlation", "spearman"])
def test_missing_values_are_named_with_the_way_out(adata, value, metric):
    adata.X[[4, 30], 2] = value
    with pytest.raises(ValueError, match=r"2 samples \('s4', 's30'\) and 1 gene \('c'\).*hb.pp.impute"):
        hb.tl.hgaclus(adata, 3, metric=metric)
    assert len(set(labels(adata, 3, metric=metric, mask_var=np.arange(8) != 2))) == 3


@pytest.mark.parametrize(("metric", "value"), [("correlation", 0.1), ("spearman", 3), ("cosine", 0)])
def test_a_sample_without_direction_is_named(adata, metric, value):
    adata.X[7] = value
    with pytest.raises(ValueError, match=r"1 sample \('s7'\)"):
        hb.tl.hgaclus(adata, 3, metric=metric)


@pytest.mark.parametrize("n", [60, 20_000])
def test_offset_and_scale_do_not_matter(n):
    shifted = (oracles.blobs(n, k=4, gap=2)[0] + 10_000).astype(np.float32)
    centred = shifted - shifted.mean(axis=0, dtype=float)
    expected = labels(centred)
    for X in (shifted, centred + 1e9, centred * 2.0**-100, centred * 2.0**100):
        assert labels(X) == expected


def test_losses_keep_their_units_when_the_search_rescales():
    adata = AnnData(oracles.blobs(30)[0] * 1e-25)
    hb.tl.hgaclus(adata, 3, objective="distance")
    assert adata.uns["hgaclus"]["history"][-1] / adata.uns["hgaclus"]["score"] == pytest.approx(1)


@pytest.mark.filterwarnings("ignore::anndata.ImplicitModificationWarning")
@pytest.mark.parametrize("metric", ["euclidean", "spearman"])
def test_storage_does_not_matter_and_is_left_unchanged(metric):
    counts = np.random.default_rng(0).poisson(2, (50, 12)).astype(np.uint8)
    expected, frozen = labels(counts.astype(float), metric=metric), counts.astype(np.float32)
    frozen.flags.writeable = False
    for X in (counts, frozen, np.asfortranarray(counts), sparse.csr_matrix(counts), sparse.csc_array(counts)):
        adata = AnnData(X)
        hb.tl.hgaclus(adata, 4, metric=metric)
        assert adata.obs["hgaclus"].tolist() == expected
        assert adata.X.dtype == X.dtype
        assert not (counts != adata.X).sum()
    parent = AnnData(np.vstack([counts, counts]))
    view = parent[:50]
    hb.tl.hgaclus(view, 4, metric=metric)
    assert view.obs["hgaclus"].tolist() == expected
    assert "hgaclus" not in parent.obs


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda D: D + np.triu(D), "asymmetric"),
        (lambda D: D - 3 * (D > 0), "negative"),
        (lambda D: np.where(D.max() == D, np.nan, D), "NaN"),
        (lambda D: np.exp(-D), "similarities"),
        (lambda D: sparse.csr_matrix(D * (D < 4)), "neighbour graph"),
    ],
)
def test_what_is_no_distance_matrix_is_refused(adata, spoil, message):
    adata.obsp["d"] = spoil(oracles.distances(adata.X))
    with pytest.raises(ValueError, match=message):
        hb.tl.hgaclus(adata, 3, obsp="d")


def test_restrict_to(adata):
    hb.tl.hgaclus(adata, 2, restrict_to=("lineage", ["B"]))
    inside, column = (adata.obs["lineage"] == "B").to_numpy(), adata.obs["hgaclus_R"]
    assert column.cat.categories.tolist() == ["B,0", "B,1", "BCR/ABL", "T"]
    assert column[~inside].tolist() == adata.obs["lineage"][~inside].tolist()
    assert column[inside].tolist() == [f"B,{label}" for label in labels(adata.X[inside], 2)]
    assert column[adata.uns["hgaclus_R"]["medoids"]].tolist() == ["B,0", "B,1"]


@pytest.mark.parametrize("suffix", ["h5ad", "zarr"])
def test_results_survive_a_round_trip(adata, tmp_path, suffix):
    hb.tl.hgaclus(adata, 3, rng=np.random.default_rng(0), mask_var=np.arange(8) > 1)
    hb.tl.hgaclus(adata, 2, restrict_to=("lineage", ["BCR/ABL", "T"]), rng=2**100)
    getattr(adata, f"write_{suffix}")(tmp_path / f"x.{suffix}")
    back = getattr(anndata, f"read_{suffix}")(tmp_path / f"x.{suffix}")
    for key in ("hgaclus", "hgaclus_R"):
        assert back.obs[key].tolist() == adata.obs[key].tolist()
        assert list(back.uns[key]["medoids"]) == list(adata.uns[key]["medoids"])
        assert hb.metrics.vrc(back, key) == pytest.approx(back.uns[key]["score"])
    assert hb.pl.pca(back, show=False).collections
    hb.tl.predict(new := AnnData(adata.X, var=adata.var), back, key="hgaclus")
    assert new.obs["hgaclus"].tolist() == adata.obs["hgaclus"].tolist()
