import anndata as ad
import numpy as np
import pandas as pd
import pytest
from rscript import ask_r
from scipy import sparse
from sklearn.metrics import roc_auc_score

import hgaclus_bio as hb

GENES = [f"G{i}" for i in range(200)]
SETS = {
    "up/a": [*GENES[:8], "G50", "unmeasured"],
    "up b": GENES[15:40],
    "other": GENES[100:130],
    "tiny": ["G0"],
}


@pytest.fixture
def samples():
    """Genes 0 to 9 mark cluster a, and genes 10 to 19 cluster b."""
    values = np.random.default_rng(0).normal(size=(40, 200))
    values[:20, :10] += 3
    values[20:, 10:20] += 3
    adata = ad.AnnData(values, var=pd.DataFrame(index=GENES))
    adata.obs["subtype"] = pd.Categorical(["a"] * 20 + ["b"] * 20)
    return adata


@pytest.fixture
def genes():
    return ad.AnnData(obs=pd.DataFrame({"som": (np.arange(200) // 25).astype(str)}, index=GENES))


@pytest.mark.r
def test_p_values_equal_phyper(genes):
    table = hb.tl.enrichment(genes, SETS, key="som")
    assert table[["overlap", "n_genes", "set_size", "n_background"]].iloc[0].tolist() == [25, 25, 30, 200]
    code = """p <- with(d, phyper(overlap - 1, set_size, n_background - set_size, n_genes, lower.tail = FALSE))
        cbind(p, p.adjust(p, 'BH', n = 8 * 3))"""
    np.testing.assert_allclose(table[["p_value", "fdr"]], ask_r(code, table), rtol=1e-9)


def test_sample_clusters_are_tested_on_their_markers(samples, tmp_path):
    (tmp_path / "sets.gmt").write_text("".join("\t".join([name, "", *SETS[name]]) + "\n" for name in SETS))
    table = hb.tl.enrichment(samples, tmp_path / "sets.gmt")
    assert table[["cluster", "gene_set", "overlap", "set_size"]][:2].to_numpy().tolist() == [
        ["a", "up/a", 8, 9],
        ["b", "up b", 5, 25],
    ]
    samples.write_h5ad(tmp_path / "a.h5ad")


def test_ids_match_across_case_aliases_and_repeats(genes):
    genes.obs["symbol"] = ["g0", "G0", "x /// G1", "G2|77", None, *GENES[5:]]
    table = hb.tl.enrichment(genes[:25].copy(), SETS, key="som", gene_symbols="symbol", background=GENES)
    row = table.set_index("gene_set").loc["up/a"]
    assert (row["genes"], row["n_genes"], row["n_background"]) == ("G0 G1 G2 G5 G6 G7", 23, 200)


def test_ids_of_another_kind_are_shown(samples):
    samples.var_names = ["G0", *(f"{i}_at" for i in range(199))]
    with pytest.raises(ValueError, match=r"only 1 IDs.*'G0'.*'0_at'.*gene_symbols"):
        hb.tl.enrichment(samples, SETS)


@pytest.mark.parametrize("labels", [["a"] * 40, ["a", "b"] * 20, ["a"] * 39 + ["b"]])
def test_clusters_without_markers_give_an_empty_table(samples, labels, tmp_path):
    samples.obs["subtype"] = labels
    assert hb.tl.enrichment(samples, SETS).empty
    hb.tl.markers(samples)
    samples.write_h5ad(tmp_path / "a.h5ad")


@pytest.mark.parametrize("storage", [np.asarray, sparse.csc_matrix])
def test_markers_are_the_raised_genes(samples, storage):
    values, samples.X = samples.X, storage(samples.X)
    table = hb.tl.markers(samples, n_genes=10)
    assert table.groupby("cluster")["gene"].agg(set).tolist() == [set(GENES[:10]), set(GENES[10:20])]
    for row in table.itertuples():
        inside, gene = (samples.obs["subtype"] == row.cluster).to_numpy(), values[:, row.position]
        assert row.auc == pytest.approx(roc_auc_score(inside, gene), abs=1e-6)
        assert row.difference == pytest.approx(gene[inside].mean() - gene[~inside].mean())


def test_markers_pass_over_missing_values_and_labels(samples):
    samples.X[3, :5] = samples.X[:, 199] = np.nan
    samples.obs.loc["7", "subtype"] = np.nan
    assert set(hb.tl.markers(samples, n_genes=10)["gene"]) == set(GENES[:20])
    assert np.isnan(samples.X[3, 0])


def test_a_missing_value_in_a_sparse_matrix_costs_no_marker(samples):
    samples.X[0, :20] = np.nan
    expected = hb.tl.markers(samples)
    samples.X = sparse.csr_matrix(samples.X)
    pd.testing.assert_frame_equal(hb.tl.markers(samples), expected)
