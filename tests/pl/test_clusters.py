import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from matplotlib.colors import to_hex
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA
from sklearn.metrics import silhouette_samples

import hgaclus_bio as hb


@pytest.fixture
def adata():
    yield hb.tl.hgaclus(hb.datasets.model1(), 3, copy=True)
    plt.close("all")


def offsets(collections):
    return np.concatenate([collection.get_offsets() for collection in collections])


def test_pca_is_scikit_learns_with_the_medoids_marked_and_stores_none(adata):
    drawn = hb.pl.pca(adata, show=False).collections
    expected = np.abs(PCA(2).fit_transform(adata.X))
    np.testing.assert_allclose(
        np.abs(offsets(drawn[::2])),
        expected[np.argsort(adata.obs["hgaclus"].cat.codes.to_numpy(), kind="stable")],
    )
    np.testing.assert_allclose(
        np.abs(offsets(drawn[1::2])), expected[adata.obs_names.get_indexer(adata.uns["hgaclus"]["medoids"])]
    )
    assert not adata.obsm


def test_pca_takes_scanpys_embedding_and_colours(adata):
    adata.obsm["X_pca"] = np.arange(80.0).reshape(40, 2)
    adata.uns["label_colors"] = ["red", "#00ff00", "blue"]
    drawn = hb.pl.pca(adata, "label", show=False).collections[::2]
    np.testing.assert_array_equal(offsets(drawn), adata.obsm["X_pca"])
    assert [to_hex(each.get_facecolor()[0]) for each in drawn] == ["#ff0000", "#00ff00", "#0000ff"]


def test_pca_draws_a_part_of_a_large_input_with_every_medoid():
    large = AnnData(np.random.default_rng(0).normal(size=(60_000, 1)))
    hb.tl.kmeans(large, 3, n_init=1)
    drawn = hb.pl.pca(large, "kmeans", show=False).collections
    assert (len(offsets(drawn[::2])), len(offsets(drawn[1::2]))) == (pytest.approx(20_000, rel=0.05), 3)


def test_silhouettes_are_scikit_learns(adata):
    bars = hb.pl.silhouettes(adata, show=False).patches
    widths = pd.Series(silhouette_samples(adata.X, adata.obs["hgaclus"]))
    for bar, (_, expected) in zip(bars, widths.groupby(adata.obs["hgaclus"].to_numpy()), strict=True):
        np.testing.assert_allclose(bar.get_data().values, expected.sort_values(ascending=False))


def test_convergence_draws_each_history(adata):
    hb.tl.hgaclus(adata, 3, flavor="paper", key_added="paper")
    ax = hb.pl.convergence(adata, ["paper", "hgaclus"], show=False)
    for line, key in zip(ax.lines, ["paper", "hgaclus"], strict=True):
        np.testing.assert_array_equal(line.get_ydata(), adata.uns[key]["history"])
    assert ax.get_ylabel().startswith("VRC")


@pytest.mark.parametrize("plot", ["pca", "silhouettes", "convergence"])
def test_plots_take_ax_show_and_a_users_text(adata, plot, monkeypatch):
    key = r"$\nosuch$"
    adata.obs["kind"] = adata.obs["label"].cat.rename_categories([key, "_b", "BCR/ABL"])
    adata.obsp["d"] = cdist(adata.X, adata.X)
    hb.tl.pam(adata, 2, obsp="d", restrict_to=("kind", [key]), key_added=key)
    figure, ax = plt.subplots()
    assert getattr(hb.pl, plot)(adata, key, ax=ax, show=False) is ax
    figure.canvas.draw()
    shown = []
    monkeypatch.setattr(plt, "show", lambda: shown.append(True))
    assert (getattr(hb.pl, plot)(adata, key), shown) == (None, [True])
    with pytest.raises(KeyError, match="typo"):
        getattr(hb.pl, plot)(adata, "typo")
