import subprocess
import sys

import anndata
import numpy as np
import pytest

import hgaclus_bio as hb
from hgaclus_bio.datasets._manifest import dataset_name


@pytest.mark.parametrize(
    ("name", "n_genes", "sizes"),
    [
        ("model1", 60, [10, 15, 15]),
        ("model2", 50, [4, 8, 8, 10, 10]),
        ("cns1", 140, [9, 25]),
        pytest.param("cns2", 50, [4, 8, 10, 10, 10], marks=pytest.mark.shared_data),
        ("nci60", 50, [2, 6, 6, 6, 7, 7, 8, 8, 9]),
    ],
)
def test_each_data_set_has_the_papers_shape_and_classes(name, n_genes, sizes, tmp_path):
    hb.datasets.load(name).write_h5ad(tmp_path / "data.h5ad")
    adata = anndata.read_h5ad(tmp_path / "data.h5ad")
    assert adata.shape == (sum(sizes), n_genes)
    assert sorted(adata.obs["label"].value_counts()) == sizes
    assert adata.uns["dataset"]["n_clusters"] == len(sizes)
    assert adata.obs_names.is_unique


def test_unprepared_data_have_every_gene():
    assert hb.datasets.nci60(prepared=False).shape == (59, 6830)
    raw = hb.datasets.cns1(prepared=False)
    assert (raw.shape, raw.X.min(), raw.X.max()) == ((34, 5893), 20, 16_000)


def test_simulations_follow_their_seed():
    np.testing.assert_array_equal(hb.datasets.model2().X, hb.datasets.model2(rng=np.random.default_rng(0)).X)
    assert not np.allclose(hb.datasets.model2().X, hb.datasets.model2(rng=1).X)


def test_model1_has_the_papers_means_and_spread():
    draws = np.array([hb.datasets.model1(rng=seed).X for seed in range(20)])
    blocks = [np.split(group, 3, axis=2) for group in np.split(draws, [15, 25], axis=1)]
    means = [[block.mean() for block in group] for group in blocks]
    np.testing.assert_allclose(means, [[1, 0, -1], [0, 2, 0], [-2, 0, 2]], atol=0.1)
    np.testing.assert_allclose([[block.std() for block in group] for group in blocks], 2, atol=0.1)


@pytest.mark.parametrize("name", hb.datasets.names())
def test_each_manifest_has_a_loader_and_real_steps(name):
    manifest = hb.datasets.manifest(name)
    assert callable(getattr(hb.datasets, name))
    assert all(step["step"] in dir(hb.pp) for step in manifest.preparation)
    assert all(len(file["sha256"]) == 64 for file in manifest.files.values())


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(ValueError, match=r"'nci61'.*nci60"):
        hb.datasets.load("nci61")


def test_a_file_comes_before_the_data_set_of_its_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert (dataset_name("nci60"), dataset_name("nci61"), dataset_name(["nci60"])) == ("nci60", None, None)
    (tmp_path / "nci60").touch()
    assert dataset_name("nci60") is None


def test_bundled_data_load_without_heavy_imports():
    heavy = "{'pooch', 'scanpy', 'sklearn', 'matplotlib', 'numba'}"
    code = f"import sys, hgaclus_bio as hb; hb.datasets.cns1(); print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
