import anndata as ad
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import hgaclus_bio as hb

ODD = r"$\x$"


@pytest.fixture
def cohort():
    """The first five genes mark one cluster, and the next five the other."""
    second = np.arange(30) % 2
    values = np.random.default_rng(0).normal(size=(30, 40)) + 5 * (np.arange(40) // 5 == second[:, None])
    obs = {"subtype": pd.Categorical.from_codes(second, [ODD, "b/c"]), "time": np.arange(1, 31), "event": 1}
    obs |= {"batch": second, ODD: np.arange(30.0)}
    yield ad.AnnData(
        values, pd.DataFrame(obs).rename(str), pd.DataFrame(index=[ODD, *(f"g{i}" for i in range(1, 40))])
    )
    plt.close("all")


def test_survival_gives_the_numbers_at_risk(cohort):
    hb.tl.survival(cohort, "time", "event")
    ax = hb.pl.survival(cohort, show=False)
    counts = [int(text.get_text()) for text in ax.texts if text.get_text().isdigit()]
    times = cohort.obs["time"].to_numpy()
    assert counts == [(times[start::2] >= tick).sum() for start in (0, 1) for tick in ax.get_xticks()]
    ax.figure.canvas.draw()


def test_associations_mark_a_batch(cohort):
    hb.tl.associations(cohort)
    ax = hb.pl.associations(cohort, show=False)
    assert ax.patches[0].get_width() == pytest.approx(1)
    assert [text.get_text() for text in ax.get_legend().texts] == ["Batch, FDR < 0.05", "Not significant"]
    ax.figure.canvas.draw()


@pytest.mark.parametrize(("genes", "dots"), [(slice(5), 1), (slice(20, 30), 0)])
def test_enrichment_draws_only_what_is_significant(cohort, genes, dots):
    hb.tl.enrichment(cohort, {ODD: cohort.var_names[genes]})
    ax = hb.pl.enrichment(cohort, show=False)
    assert sum(len(points.get_offsets()) for points in ax.collections) == dots
    ax.figure.canvas.draw()


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_matrix])
def test_the_heatmap_has_each_clusters_markers_over_its_samples(cohort, storage):
    cohort.X = storage(cohort.X)
    ax = hb.pl.heatmap(cohort, n_genes=10, annotations=["batch", ODD], show=False)
    blocks = ax.images[0].get_array().reshape(2, 5, 2, 15).mean(axis=(1, 3))
    np.testing.assert_allclose(blocks, [[1, -1], [-1, 1]], atol=0.15)
    ax.figure.canvas.draw()


def test_missing_results_and_genes_are_named(cohort):
    with pytest.raises(KeyError, match=r"tl\.survival"):
        hb.pl.survival(cohort)
    with pytest.raises(KeyError, match="TP53"):
        hb.pl.heatmap(cohort, genes=["g1", "TP53"])


def test_the_heatmap_of_counts_shows_them_prepared():
    rng, second = np.random.default_rng(0), np.arange(30) % 2
    depths = rng.choice([1, 20], (30, 1))
    counts = ad.AnnData(rng.poisson(depths * (50 + 400 * (np.arange(40) // 5 == second[:, None]))))
    counts.X[:, -1] = 0
    hb.tl.subtypes(counts, 2, n_resamples=5)
    drawn = hb.pl.heatmap(counts, n_genes=10, show=False).images[0].get_array()
    np.testing.assert_allclose(np.abs(drawn), 1, atol=0.5)
    plt.close("all")
