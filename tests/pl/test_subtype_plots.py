import re

import anndata as ad
import matplotlib.pyplot as plt
import numpy as np
import pytest
from populations import planted

import hgaclus_bio as hb

PLOTS = ("consensus", "criteria", "tracking", "confidence", "tree")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    adata, path = planted([20, 12, 8]), tmp_path_factory.mktemp("plots") / "a.h5ad"
    adata = adata[np.random.default_rng(0).permutation(40)].copy()
    adata.X[5] *= 10
    adata.obs["$x^$"] = np.where(adata.obs["label"] == "0", "BCR/ABL", r"$\oops$")
    hb.tl.subtypes(adata, max_clusters=5, n_resamples=30)
    hb.tl.consensus(adata, [4, 7], 30)
    adata.write_h5ad(path)
    return ad.read_h5ad(path)


def test_the_heatmap_is_in_blocks_under_its_strips(cohort):
    ax = hb.pl.consensus(cohort, annotations=["$x^$"], show=False)
    ax.figure.canvas.draw()
    labels = np.sort(cohort.obs["subtype"][~cohort.obs["subtype_outlier"]].astype(int))
    np.testing.assert_allclose(ax.images[0].get_array(), labels[:, None] == labels, atol=0.2)
    assert len(ax.images) == 3 and hb.pl.consensus(cohort, 7, show=False).get_title() == "Consensus at k = 7"
    with pytest.raises(ValueError, match=r"which has \[3\]"):
        hb.pl.consensus(cohort, 5)


def test_criteria_draw_the_table(cohort):
    axes = hb.pl.criteria(cohort, show=False)
    np.testing.assert_allclose(
        axes[1].lines[0].get_ydata().astype(float), cohort.uns["subtype"]["table"]["vrc"]
    )
    assert len(axes) == 6 and len(hb.pl.criteria(cohort, "consensus", show=False)) == 2


def test_a_cluster_keeps_its_colour_as_k_grows(cohort):
    image = hb.pl.tracking(cohort, show=False).images[0].get_array()
    assert [len(set(row)) for row in image] == [1, 2, 3, 4, 5] and image.shape[1] == 39
    assert (image[1] == image[2]).mean() > 0.6


def test_confidence_shows_each_sample_and_the_outlier(cohort):
    _, ax = plt.subplots()
    assert hb.pl.confidence(cohort, ax=ax, show=False) is ax
    drawn = np.concatenate([patch.get_data().values for patch in ax.patches])
    np.testing.assert_allclose(np.sort(drawn), np.sort(cohort.obs["subtype_confidence"]))
    assert "Outlier" in [text.get_text() for text in ax.get_legend().get_texts()]


@pytest.mark.parametrize("plot", PLOTS)
@pytest.mark.parametrize("n_clusters", [None, 2])
def test_one_population_or_one_k_can_be_drawn(plot, n_clusters):
    adata = planted([20])
    hb.tl.subtypes(adata, n_clusters, n_resamples=5)
    ax = np.ravel(getattr(hb.pl, plot)(adata, show=False))[0]
    ax.figure.canvas.draw()
    assert ax.has_data() or "no confidence" in ax.texts[0].get_text()


def test_the_tree_shows_every_node_its_evidence_and_the_groups(cohort):
    ax, nodes = hb.pl.tree(cohort, show=False), cohort.uns["subtype"]["tree"]
    sizes = cohort.obs["subtype"].value_counts()
    assert {f"{name}\nn = {size}" for name, size in sizes.items()} <= {
        re.sub(r"Node \d+\n", "", text.get_text()) for text in ax.texts
    }
    assert len(ax.texts) == len(nodes) and len({text.get_position() for text in ax.texts}) == len(nodes)
    assert [line.get_linestyle() == "-" for line in ax.lines if len(line.get_xdata()) == 3] == list(
        nodes["evidence"][1:] == "distinct"
    )
    with pytest.raises(ValueError, match="no tree"):
        hb.pl.tree(cohort, "consensus")


@pytest.mark.parametrize("plot", PLOTS)
def test_a_missing_result_is_named(plot):
    with pytest.raises(KeyError, match="subtype"):
        getattr(hb.pl, plot)(planted([5]))


@pytest.mark.parametrize("plot", ["consensus", "heatmap"])
def test_a_long_key_wraps_and_leaves_the_plot_its_width(cohort, plot):
    cohort = cohort.copy()
    cohort.obs["type"] = [f"CD4+/CD45RA+/CD25- T cell {i % 8}" for i in range(40)]
    ax = getattr(hb.pl, plot)(cohort, annotations=["type"], show=False)
    ax.figure.canvas.draw()
    assert ax.get_position().width > 0.6
    assert set(cohort.obs["type"]) <= {text.get_text() for text in ax.texts}


def test_plots_of_a_clustering_find_the_subtypes(cohort):
    assert hb.pl.pca(cohort, show=False).get_title() == "subtype"
    assert hb.pl.silhouettes(cohort, show=False).get_ylabel() == "subtype"


@pytest.mark.filterwarnings("ignore:Writing zarr v2")
@pytest.mark.parametrize("suffix", ["h5ad", "zarr"])
def test_awkward_results_are_saved_read_drawn_and_predicted_from(tmp_path, suffix):
    adata, path = planted([12, 8]), tmp_path / f"a.{suffix}"
    adata.obs["fusion"] = np.where(adata.obs["label"] == "0", "BCR/ABL", "none")
    hb.tl.subtypes(adata, 2, n_resamples=5, rng=np.random.default_rng(0))
    hb.tl.consensus(adata, [2, 4], 5, rng=np.random.default_rng(0))
    hb.tl.associations(adata, variables=["fusion"])
    getattr(adata, f"write_{suffix}")(path)
    again, new = hb.read(path), ad.AnnData(adata.X, var=adata.var[[]])
    for plot in (*PLOTS, "pca", "silhouettes", "associations"):
        assert np.ravel(getattr(hb.pl, plot)(again, show=False))[0].has_data()
    assert len(hb.pl.consensus(again, 4, annotations=["fusion"], show=False).images) == 3
    hb.tl.predict(new, again)
    assert new.obs["subtype"].tolist() == adata.obs["subtype"].tolist()
