import anndata as ad
import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist, pdist

import hgaclus_bio as hb


@pytest.fixture
def square():
    return ad.AnnData(np.random.default_rng(0).integers(0, 64, (400, 2)).astype(float))


@pytest.mark.parametrize("options", [{}, {"topology": "hexagonal", "schedule": "encode"}])
def test_slots_describe_the_codebook(square, options):
    hb.tl.som(square, **options)
    result, codes = square.uns["som"], square.obs["som"].cat.codes
    distances = cdist(square.X, result["codebook"])
    first, second = distances.argsort(axis=1)[:, :2].T
    places = np.array(np.divmod(np.arange(30), 5), float).T
    if options:
        places = np.c_[places[:, 0] * 0.75**0.5, places[:, 1] + places[:, 0] % 2 / 2]
    assert (result["nodes"][codes] == first).all()
    assert (np.diff(np.bincount(codes)) <= 0).all()
    np.testing.assert_allclose(square.obsm["X_som"], places[first])
    assert result["quantization_error"] == pytest.approx(distances.min(axis=1).mean(), rel=1e-5)
    assert result["topographic_error"] == np.mean(
        np.linalg.norm(places[first] - places[second], axis=1) > 1.42
    )
    assert np.corrcoef(pdist(places), pdist(result["codebook"]))[0, 1] > 0.9


def test_the_best_run_is_kept_on_any_number_of_threads(square):
    one, two = (hb.tl.som(square, n_runs=4, n_steps=2000, n_jobs=jobs, copy=True) for jobs in (1, 2))
    assert "som" not in square.obs and "X_som" not in square.obsm
    np.testing.assert_array_equal(one.uns["som"]["codebook"], two.uns["som"]["codebook"])
    assert len(set(one.uns["som"]["history"])) == 4
    nearest = cdist(square.X, one.uns["som"]["codebook"]).min(axis=1)
    assert nearest.mean() == pytest.approx(one.uns["som"]["history"].min(), rel=1e-5)


@pytest.mark.parametrize(
    "convert",
    [sparse.csr_matrix, sparse.csc_matrix, np.asfortranarray, np.uint8, lambda x: np.float32(x + 10_000)],
)
def test_storage_does_not_change_the_labels(square, convert):
    other = ad.AnnData(convert(square.X))
    for adata in (square, other):
        hb.tl.som(adata, (3, 2), n_steps=5000)
    assert other.obs["som"].equals(square.obs["som"])


def test_backed_restricted_and_round_trip(square, tmp_path):
    square.obs["lineage"] = ["B", "T"] * 200
    square.write_h5ad(tmp_path / "in.h5ad")
    backed = ad.read_h5ad(tmp_path / "in.h5ad", backed="r")
    for adata in (square, backed):
        hb.tl.som(adata, (2, 2), restrict_to=("lineage", ["B"]), rng=np.random.default_rng(1))
    assert backed.obs["som_R"].equals(square.obs["som_R"])
    assert list(square.obs["som_R"].cat.categories) == ["B,0", "B,1", "B,2", "B,3", "T"]
    assert np.isnan(square.obsm["X_som_R"][1::2]).all() and np.isfinite(square.obsm["X_som_R"][::2]).all()
    square.write_zarr(tmp_path / "out.zarr")
    assert ad.read_zarr(tmp_path / "out.zarr").uns["som_R"]["params"]["shape"].tolist() == [2, 2]


def test_a_few_wide_rows_train_as_their_narrow_originals(square):
    narrow = square[:40].copy()
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(300, 2)))[0].T
    wide = ad.AnnData(narrow.X @ rotation + 5)
    for adata in (narrow, wide):
        hb.tl.som(adata, (2, 2), n_steps=3000)
    np.testing.assert_allclose(
        wide.uns["som"]["codebook"], narrow.uns["som"]["codebook"] @ rotation + 5, atol=1e-3
    )


@pytest.mark.parametrize(("shape", "found"), [((1, 1), 1), ((2, 1), 2), ((6, 5), 2)])
def test_empty_nodes_are_no_clusters(shape, found):
    adata = ad.AnnData(np.repeat([[0.0], [1.0]], 5, axis=0))
    hb.tl.som(adata, shape)
    assert len(adata.obs["som"].cat.categories) == adata.obs["som_medoid"].sum() == found
    assert np.isfinite(adata.uns["som"]["codebook"]).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shape": 30}, "two positive integers"),
        ({"shape": (0, 5)}, "two positive integers"),
        ({"shape": (1000, 1000)}, "limit is 100,000"),
        ({"shape": (3, 5), "topology": "hexagonal", "toroidal": True}, "even number"),
        ({"topology": "hex"}, "not 'hex'"),
        ({"schedule": "linear"}, "not 'linear'"),
        ({"n_steps": 0}, "n_steps must"),
        ({"n_runs": 1.5}, "n_runs must"),
        ({"metric": "manhattan"}, "manhattan"),
    ],
)
def test_bad_options_are_refused(square, options, message):
    with pytest.raises(ValueError, match=message):
        hb.tl.som(square, **options)
    assert not square.uns


def test_a_missing_value_is_named_before_training(square):
    square.X[123, 1] = np.nan
    with pytest.raises(ValueError, match="123"):
        hb.tl.som(square, n_steps=10**12)
