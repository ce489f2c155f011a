import gzip
import hashlib

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from format_examples import EXPRESSION, GMT

import hgaclus_bio as hb


@pytest.mark.parametrize("name", EXPRESSION)
@pytest.mark.parametrize("renamed", [False, True])
def test_each_format_is_known_by_its_content_and_can_be_stored(saved, tmp_path, name, renamed):
    text = EXPRESSION[name]
    path = saved(gzip.compress(text.replace("\n", "\r\n").encode()), "x.gz") if renamed else saved(text, name)
    hb.io.write(hb.read(path), tmp_path / "x.h5ad")
    adata = ad.read_h5ad(tmp_path / "x.h5ad")
    np.testing.assert_array_equal(adata.X, [[1.5, -3, 5], [2, np.nan, 6]])
    assert (adata.obs_names.tolist(), adata.var_names.tolist()) == (["01", "b"], ["g1", "g2", "g3"])
    assert adata.uns["read"]["sha256"] == hashlib.sha256(path.read_bytes()).hexdigest()


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("new.gct", {"dose_kg": [0.5, None], "lot": ["007", "12"]}),
        ("x.res", {"description": ["chip 1", "chip 2"]}),
        ("x.cdt", {"AID": ["ARRY1X", "ARRY0X"], "EWEIGHT": [1, 1]}),
        ("series_matrix.txt", {"title": ["one", "two"], "age": [54, None], "sex": ["m", "f"]}),
    ],
)
def test_sample_annotations(saved, name, expected):
    obs = hb.read(saved(EXPRESSION[name], name)).obs
    assert obs.astype(object).where(obs.notna(), None).to_dict("list") == expected


@pytest.mark.parametrize("name", ["old.gct", "new.gct", "x.res", "series_matrix.txt"])
def test_a_format_that_declares_its_end_notices_every_missing_line(saved, name):
    lines = EXPRESSION[name].splitlines(keepends=True)
    for count in range(1, len(lines)):
        with pytest.raises(ValueError, match=r"line.*truncated"):
            hb.read(saved("".join(lines[:count]), name))


@pytest.mark.parametrize("name", ["x.h5ad", "x.h5ad.gz", "x.zarr"])
def test_anndata_files(tmp_path, saved, name):
    adata = ad.AnnData(np.eye(2, 3), obs=pd.DataFrame({"n": [1, 2]}, index=["01", "b"]))
    adata.write_zarr(tmp_path / "x.zarr")
    adata.write_h5ad(whole := tmp_path / "x.h5ad")
    saved(gzip.compress(whole.read_bytes()), "x.h5ad.gz")
    read = hb.read(tmp_path / name, samples=saved("id,n,m\nb,2,4\n01,9,3\n"))
    np.testing.assert_array_equal(read.X, adata.X)
    assert read.obs.to_dict("list") == {"n": [9, 2], "n_original": [1, 2], "m": [3, 4]}
    with pytest.raises(ValueError, match="does not apply"):
        hb.read(tmp_path / name, genes_in="rows")
    with pytest.raises(ValueError, match=r"cut\.h5ad: .*truncated"):
        hb.read(saved(whole.read_bytes()[:3000], "cut.h5ad"))


def test_table_names_a_layer_of_an_h5mu_file(saved, tmp_path):
    layers = {
        "rna": saved("gene,a,b\ng1,1,2\ng2,3,4\n"),
        "protein": saved("gene,a,b\np,5,6\nq,7,8\n", "p.csv"),
    }
    hb.io.write(hb.read(layers), path := tmp_path / "x.h5mu")
    assert hb.read(path, table="protein").X.tolist() == [[5, 7], [6, 8]]
    with pytest.raises(ValueError, match=r"no layer 'RNA', only .*'rna'"):
        hb.read(path, table="RNA")


def test_gene_sets(saved):
    assert hb.io.read_gmt(saved(GMT)) == {"cycle": ["g1", "g2"], "repair, DNA": ["g3"]}
    with pytest.raises(ValueError, match="line 4 gives other genes"):
        hb.io.read_gmt(saved(GMT + "cycle\t\tg9\n"))
    with pytest.raises(ValueError, match=r"line 1 .*separated by tabs"):
        hb.io.read_gmt(saved("cycle,about,g1\n"))


@pytest.mark.shared_data
def test_real_files(data_dir):
    folder = data_dir / "formats"
    gct = hb.read(folder / "all_aml_train.gct", samples=folder / "all_aml_train.cls")
    expected = pd.read_csv(folder / "all_aml_train.gct", sep="\t", skiprows=2, index_col=0).iloc[:, 1:].T
    np.testing.assert_array_equal(gct.X, expected)
    assert gct.obs["label"].tolist() == [name[:3] for name in expected.index]
    assert hb.read(folder / "all_aml_train.res").to_df().equals(gct.to_df())
    p100 = hb.read(folder / "test_p100.gct")
    assert (p100.shape, p100.obs.shape[1], p100.var.shape[1]) == ((96, 96), 19, 11)
    assert (
        hb.read(folder / "BRCA_minimal_60x19.cdt")["AC-A2FF-Normal", "TIMP3"].X.item() == -8218.065460877197
    )
    geo = hb.read(folder / "GSE285754_series_matrix.txt.gz")
    assert geo.shape == (18, 757) and geo.obs["ev treatment"].iloc[4] == "Yes"
    with pytest.raises(ValueError, match="supplementary files"):
        hb.read(folder / "GSE99709_series_matrix.txt.gz")


@pytest.mark.shared_data
@pytest.mark.r
def test_a_real_rda_file_equals_its_text_copy(data_dir):
    folder = data_dir / "breast"
    from_r = hb.read(folder / "nkis.rda")
    from_text = hb.read(folder / "nkis_expr.tsv.gz", samples=folder / "nkis_samples.tsv.gz")
    np.testing.assert_allclose(from_r.X, from_text.X)
    np.testing.assert_array_equal(from_r.obs["t.os"].to_numpy(float, na_value=np.nan), from_text.obs["t.os"])
