import anndata as ad
import numpy as np
import pandas as pd
import pytest

import hgaclus_bio as hb

pytestmark = pytest.mark.shared_data


def test_yeast_has_standardised_genes_in_rows():
    genes, raw, labelled = (
        hb.datasets.yeast(),
        hb.datasets.yeast(prepared=False),
        hb.datasets.yeast(labelled=True),
    )
    assert (genes.shape, raw.shape, labelled.shape) == ((760, 16), (6601, 17), (384, 17))
    assert 90 not in set(genes.var["minutes"]) and raw.obs_names.is_unique
    np.testing.assert_allclose([genes.X.mean(axis=1) + 1, genes.X.std(axis=1, ddof=1)], 1)
    assert labelled.obs["label"].value_counts(sort=False).tolist() == [67, 135, 75, 52, 55]
    assert genes.obs.loc["YPL256C", "label"] == "late G1"  # The G1 cyclin CLN2.


def test_yeast_gene_sets_equal_the_gmt_file(data_dir):
    expected = hb.io.read_gmt(data_dir / "yeast" / "yeast_goslim_bp.gmt")
    assert hb.datasets.yeast_gene_sets() == {name: sorted(genes) for name, genes in expected.items()}


def test_breast_equals_its_text_export(data_dir, tmp_path):
    raw = hb.datasets.breast(prepared=False)
    values = pd.read_csv(data_dir / "breast" / "nkis_expr.tsv.gz", sep="\t", index_col=0).T
    sheet = pd.read_csv(data_dir / "breast" / "nkis_samples.tsv.gz", sep="\t", index_col=0)
    np.testing.assert_allclose(raw.X, values.loc[raw.obs_names, raw.var_names])
    np.testing.assert_array_equal(raw.obs[["t.os", "e.os", "age"]], sheet[["t.os", "e.os", "age"]])
    assert np.isnan(raw.X).sum() == 361 and np.isfinite(hb.datasets.breast().X).all()
    raw.write_h5ad(tmp_path / "breast.h5ad")
    assert ad.read_h5ad(tmp_path / "breast.h5ad").var.loc["NM_000125", "symbol"] == "ESR1"
