import anndata as ad
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import hgaclus_bio as hb


@pytest.fixture
def genes():
    adata = ad.AnnData(
        pd.DataFrame(np.random.default_rng(0).normal(size=(90, 4)), columns=[r"$\x$", *"bcd"]).rename(str)
    )
    adata.obs["kind"] = pd.Categorical(np.where(adata.X[:, 1] > 0, r"$\up$", None))
    yield adata
    plt.close("all")


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_matrix])
def test_each_mean_profile_is_drawn_at_its_node(genes, storage):
    hb.tl.som(genes, (3, 2))
    means = genes.to_df().groupby(genes.obs["som"], observed=True).mean().to_numpy()
    genes.X = storage(genes.X)
    ax = hb.pl.profiles(genes, show=False)
    lines = np.array(ax.collections[-1].get_segments())
    row, column = np.divmod(genes.uns["som"]["nodes"], 2)
    assert (lines // 1 == np.c_[column, row][:, None]).all()
    assert np.corrcoef((lines[..., 1] % 1).ravel(), means.ravel())[0, 1] == pytest.approx(-1)
    ax.figure.canvas.draw()


def test_profiles_take_any_column_and_the_callers_axes(genes):
    _, ax = plt.subplots()
    assert hb.pl.profiles(genes, "kind", ax=ax, show=False) is ax
    assert [text.get_text() for text in ax.texts] == [rf"\$\up\$  (n = {genes.obs['kind'].count()})"]


@pytest.mark.parametrize(
    "options", [{}, {"topology": "hexagonal"}, {"topology": "hexagonal", "toroidal": True}]
)
def test_the_map_shows_counts_means_and_categories(genes, options, tmp_path):
    hb.tl.som(genes, (3, 4), **options)
    genes.write_h5ad(tmp_path / "genes.h5ad")
    genes = ad.read_h5ad(tmp_path / "genes.h5ad")
    by_node = genes.to_df().groupby(genes.uns["som"]["nodes"][genes.obs["som"].cat.codes])["b"]
    for color, expected in ((None, by_node.size()), ("b", by_node.mean())):
        np.testing.assert_allclose(
            hb.pl.som_map(genes, color, show=False).collections[-1].get_array(), expected
        )
    ax = hb.pl.som_map(genes, "kind", show=False)
    assert len(ax.collections[-1].get_paths()) == (by_node.max() > 0).sum()
    ax.figure.canvas.draw()


def test_a_map_of_some_rows_and_no_map(genes):
    genes.obs["half"] = ["a", "b"] * 45
    hb.tl.som(genes, (2, 2), restrict_to=("half", ["a"]))
    assert hb.pl.som_map(genes, key="som_R", show=False).collections[-1].get_array().sum() == 45
    assert len(hb.pl.profiles(genes, "som_R", show=False).texts) == 5
    hb.tl.hgaclus(genes, 2)
    with pytest.raises(ValueError, match="not a map"):
        hb.pl.som_map(genes, key="hgaclus")
