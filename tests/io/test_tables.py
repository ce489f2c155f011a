import bz2
import gzip
import lzma
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import hgaclus_bio as hb

CLEAN = "gene,01005,Zoë,c\nNA,1.5,-2.25,1234.5\n007,0.5,,3\nNA,4,5.125,6\n"
VALUES = np.array([[1.5, 0.5, 4], [-2.25, np.nan, 5.125], [1234.5, 3, 6]])
CONTINENTAL = CLEAN.replace(",", ";").replace(".", ",")
SAVED_OTHERWISE = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",,", ",NA,").replace(",", "  "),
    "decimal commas": CONTINENTAL,
    "decimal commas with tabs": CONTINENTAL.replace(";", "\t"),
    "Windows-1252": CONTINENTAL.replace("\n", "\r\n").encode("cp1252"),
    "UTF-16": CONTINENTAL.encode("utf-16"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "title": "Study 7, normalised\n\n" + CLEAN,
    "padded title": "Study 7;;;\nExported:;2024;;\n;;;\n" + CONTINENTAL,
    "Excel's separator line": "sep=;\n" + CONTINENTAL,
    "blank rows": CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "R's short header": CLEAN.removeprefix("gene,"),
    "R's short header with everything": ("Title\n\n" + CONTINENTAL.removeprefix("gene;")).encode("utf-16"),
    "R's short header after Excel": CLEAN.removeprefix("gene,").replace("c\n", "c,\n"),
    "R's row numbers": '"","gene","01005","Zoë","c"\n"1","NA",1.5,-2.25,1234.5\n"2","007",0.5,NA,3\n"3","NA",4,5.125,6',
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": CLEAN.replace("\n", ",\n").replace("c,\n", "c\n"),
    "all quoted": "\n".join(
        ", ".join(f'"{cell}"' for cell in line.split(",")) for line in CLEAN.splitlines()
    ),
    "thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "thousands, continental": CONTINENTAL.replace("1234", "1.234"),
    "thousands, French": CONTINENTAL.replace("1234", "1\u202f234"),
    "minus sign": CLEAN.replace("-", "−"),
    "totals": CLEAN + "Total,6,2.875,1243.5\n",
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zstd": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
}


def assert_clean(adata):
    np.testing.assert_array_equal(adata.X, VALUES)
    assert (adata.obs_names.tolist(), adata.var_names.tolist()) == (
        ["01005", "Zoë", "c"],
        ["NA", "007", "NA"],
    )


@pytest.mark.parametrize("way", SAVED_OTHERWISE)
def test_every_way_of_saving_gives_the_same_data(saved, way):
    assert_clean(hb.read(saved(SAVED_OTHERWISE[way]), genes_in="rows"))


def test_a_zip_archive(tmp_path):
    with zipfile.ZipFile(tmp_path / "x.csv.zip", "w") as archive:
        archive.writestr("x.csv", CLEAN)
        archive.writestr("__MACOSX/._x.csv", "?")
    assert_clean(hb.read(tmp_path / "x.csv.zip"))


def test_a_workbook_with_notes_and_an_offset_table(tmp_path):
    frame = pd.DataFrame(VALUES.T, pd.Index(["NA", "007", "NA"], name="gene"), ["01005", "Zoë", "c"])
    with pd.ExcelWriter(path := tmp_path / "x.xlsx") as book:
        pd.DataFrame({"note": ["see next sheet"]}).to_excel(book, sheet_name="about")
        frame.to_excel(book, sheet_name="data", startrow=3, startcol=2)
        frame.map(lambda value: "six" if value == 6 else value).to_excel(book, sheet_name="bad", startrow=1)
    with pytest.warns(UserWarning, match="largest worksheet, 'data'"):
        assert_clean(hb.read(path))
    with pytest.raises(ValueError, match=r"row 5 .*'six' is not a number"):
        hb.read(path, table="bad")


def test_a_stray_cell_in_the_far_corner_does_not_exhaust_memory(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = "x"
    book.save(tmp_path / "x.xlsx")
    with pytest.raises(MemoryError, match="XFD1048576"):
        hb.read(tmp_path / "x.xlsx")


@given(
    arrays(float, st.tuples(st.integers(2, 9), st.integers(2, 9)), elements=st.floats(allow_nan=False)),
    st.sampled_from([(",", "."), ("\t", "."), (";", ","), (" ", ".")]),
    st.sampled_from(["gene", "sample"]),
)
def test_any_numbers_come_back_to_the_bit(tmp_path_factory, values, dialect, corner):
    frame = pd.DataFrame(values).rename(index="r {}".format, columns="c;{}".format).rename_axis(corner)
    frame.to_csv(path := tmp_path_factory.getbasetemp() / "any.txt", sep=dialect[0], decimal=dialect[1])
    read = hb.read(path, decimal=dialect[1]).to_df()
    np.testing.assert_array_equal(read.T if corner == "gene" else read, values)


def test_blocks_join_up_and_a_late_fault_is_placed(saved, monkeypatch):
    monkeypatch.setattr("hgaclus_bio.io._table._BLOCK_CELLS", 1)
    values = np.random.default_rng(0).normal(size=(1234, 3))
    text = pd.DataFrame(values, columns=list("abc")).rename(index="g{}".format).to_csv()
    np.testing.assert_array_equal(hb.read(saved(text)).X, values.T)
    with pytest.raises(ValueError, match=r"line 1102 \('g1100'\), column 3 \('b'\): 'oops' is not a number"):
        hb.read(saved(text.replace(str(values[1100, 1]), "oops")))


def test_annotations_are_kept_apart_from_values(saved):
    adata = hb.read(
        saved(
            "Geneid\tChr\tLength\tnote\ta\tb\tEntrez ID\nclass\t\t\t\tALL\tAML\t\n"
            'g1\t1\t900\t"5\' end\n2nd line"\t1\t2\t7157\n'
            'g2\tX\t700\t"unclosed\t3\t4\t\ng3\t2\t800\t5" disk\t5\t6\t672\n__no_feature\t\t\t\t9\t9\t\n'
        )
    )
    np.testing.assert_array_equal(adata.X, [[1, 3, 5], [2, 4, 6]])
    assert adata.var["note"].tolist() == ["5' end 2nd line", '"unclosed', '5" disk']
    assert adata.var["Length"].tolist() == [900, 700, 800] and adata.var["Entrez ID"].iloc[0] == "7157"
    assert adata.obs["class"].tolist() == ["ALL", "AML"]


def test_samples_in_rows_with_clinical_columns(saved):
    adata = hb.read(saved("patient,age,sex,TP53,MYC\n1,54,f,0.5,1\n2,61,m,2,3.5\n"))
    assert adata.to_df().to_dict("index") == {"1": {"TP53": 0.5, "MYC": 1}, "2": {"TP53": 2, "MYC": 3.5}}
    assert adata.obs.to_dict("list") == {"age": [54, 61], "sex": ["f", "m"]}


def test_a_table_without_ids_loses_no_column(saved):
    adata = hb.read(saved("x,y,species\n5.1,3.5,setosa\n4.9,3.0,setosa\n"), genes_in="columns")
    assert adata.to_df().to_dict("index") == {"1": {"x": 5.1, "y": 3.5}, "2": {"x": 4.9, "y": 3.0}}


def test_an_empty_spacer_column_is_no_sample(saved):
    with pytest.warns(UserWarning, match="no value: 'gap'"):
        assert hb.read(saved("gene,a,gap,b\ng1,1,,2\ng2,3,,4\n")).obs_names.tolist() == ["a", "b"]


@pytest.mark.parametrize("mark", [",", "."])
def test_a_mark_that_could_be_either_is_not_guessed(saved, mark):
    path = saved(f"gene\ta\tb\ng1\t1{mark}234\t56\ng2\t78\t2{mark}500\n")
    with pytest.raises(ValueError, match="--decimal"):
        hb.read(path)
    assert hb.read(path, decimal=mark).X[0, 0] == 1.234
    assert hb.read(path, decimal=".,".replace(mark, "")).X[0, 0] == 1234


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("\n ,,\n", "empty"),
        ("gene,a,b\n", "no values"),
        ("gene,a,b\ng1,1,2\ng2,3", "line 3 should have 3 cells, not 2.*truncated"),
        ("gene,a,b\ng1,1,2\ng2,3,4\ng", "line 4 .*truncated"),
        ('gene,a,b\ng1,"1","2"\ng2,"3","4', "line 3 .*truncated"),
        ("gene,a,b\ng1,1,2\ng2,3,4,5\ng3,6,7\ng4,8,9\n", "line 3 should have 3 cells, not 4"),
        (
            "gene,a,b\ng1,1,2\n\ng2,low,4\ng3,5,6\n",
            r"line 4 \('g2'\), column 2 \('a'\): 'low' is not a number",
        ),
        ("gene,a,b\ng1,#DIV/0!,2\ng2,3,4\n", "line 2 .*'#DIV/0!'"),
        ("gene,a,b,c\ng1,1,?,2\ng2,3,?,4\ng3,5,6,7\n", "line 2 .*column 3 .* is not a number"),
        ("gene;a;b\ng1;1,5;2,5\ng2;3,5;4.5\n", "'4.5' is not a number"),
        (
            "gene,a,,c\ng1,1,2,3\ng2,3,4,5\n",
            "column 3 holds numbers, but the header at line 1 gives it no name",
        ),
        ("g1,1.5,0.5\ng2,3,4\ng3,5,6\n", "line 1 holds numbers where the header"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "truncated"),
        (CLEAN.encode("utf-16")[:-7], "truncated"),
        (bytes(range(256)), "not text"),
    ],
)
def test_a_bad_file_gets_one_line_that_names_the_place(saved, content, message):
    with pytest.raises(ValueError, match=f"^[^\n]*table.txt: [^\n]*{message}[^\n]*$"):
        hb.read(saved(content), genes_in="rows")


def table(n_rows, n_columns, corner="", row="r{}", column="c{}"):
    frame = pd.DataFrame(np.ones((n_rows, n_columns), int)).rename(index=row.format, columns=column.format)
    return frame.rename_axis(corner).to_csv()


@pytest.mark.parametrize(
    ("text", "genes_in"),
    [
        (table(1000, 19), "rows"),
        (table(5000, 20), "rows"),
        (table(1000, 3, "cell"), "columns"),
        (table(3, 5, "Sample ID"), "columns"),
        (table(3, 5, "Probe Set"), "rows"),
        (table(3, 5, column="ENSG0000000000{}"), "columns"),
        (table(999, 19), None),
        (table(1000, 20), None),
        (table(20, 1000), None),
        (table(3, 5, "sample", row="100{}_at"), None),
    ],
    ids=range(10),
)
def test_orientation_is_reported_or_refused(saved, caplog, text, genes_in):
    if genes_in is None:
        with pytest.raises(ValueError, match="genes_in='rows' or 'columns'"):
            hb.read(saved(text))
        return
    with caplog.at_level("INFO", "hgaclus_bio"):
        adata = hb.read(saved(text))
    assert adata.uns["read"]["genes_in"] == genes_in and f"genes in {genes_in} because" in caplog.text
    assert adata.obs_names[0] == ("c0" if genes_in == "rows" else "r0")


def test_a_sheet_or_known_genes_outweigh_the_shape(saved):
    path = saved(table(1000, 3))
    sheet = saved("id,x\n" + "".join(f"r{i},1\n" for i in range(1000)), "sheet.csv")
    assert hb.read(path, samples=sheet).shape == hb.read(path, genes=["c0", "c2"]).shape == (1000, 3)


@pytest.mark.parametrize(
    ("text", "samples"),
    [
        ("gene,case,control\ng1,5,2\ng2,4,5\n", ["case", "control"]),
        ("gene,Entrez ID,ref,treated\ng1,7157,5.5,2\ng2,672,4,5\n", ["ref", "treated"]),
        ("gene,baseMean,log2FoldChange,padj,P.Value,a,b\ng1,3,1,.1,.1,5,2\ng2,4,2,.5,.5,4,5\n", ["a", "b"]),
        ("ID_REF,a,Detection Pval,b,b.Detection Pval\ng1,5,.1,2,0\ng2,4,.5,5,0\n", ["a", "b"]),
    ],
)
def test_a_sample_may_sound_like_an_id_and_a_statistic_is_no_sample(saved, text, samples):
    assert list(hb.read(saved(text)).obs_names) == samples


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("name", ["Müller", "µg", "±", "°C", "Ø", "à", "–", "€", "’"])
def test_a_lone_accent_is_read_in_either_encoding(saved, name, encoding):
    assert hb.read(saved(f"gene;{name}1;b\ng;1,5;2\nh;3;4\n".encode(encoding))).obs_names[0] == f"{name}1"
