import datetime

import numpy as np
import pandas as pd
import pytest

import hgaclus_bio as hb

SHEET = "sample,age,sex,seen\nc,61.5,Male,2020-03-14\n01005,NA,Female,2021-01-02\nA-2,1200.25,Female,\n"


@pytest.fixture
def joined(saved):
    data = saved("gene,01005,A-2,c\ng1,1,2,3\ng2,4,5,6\n")
    return lambda sheet, name="sheet.txt": (
        hb.read(data, samples=saved(sheet, name) if isinstance(sheet, str | bytes) else sheet).obs
    )


def assert_clean(obs):
    assert list(obs) == ["age", "sex", "seen"]
    np.testing.assert_array_equal(obs["age"], [np.nan, 1200.25, 61.5])
    assert obs["sex"].tolist() == ["Female", "Female", "Male"]
    assert obs["seen"].dropna().to_dict() == {"01005": "2021-01-02", "c": "2020-03-14"}


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(
    "sheet",
    [
        SHEET,
        SHEET.replace(",", ";").replace(".", ",").replace("1200", "1.200").encode("utf-16"),
        "Clinical data\nExported:,2024\n\n" + SHEET,
        SHEET.removeprefix("sample,"),
        SHEET.replace("seen\n", "seen\n,years,,\n"),
        SHEET.replace("NA", "unknown").replace("Female,\n", " FEMALE ,[Not Available]\n"),
        SHEET.replace("2020-03-14", "14/03/2020").replace("2021-01-02", "2/1/2021"),
        SHEET.replace("2020-03-14", "3/14/2020").replace("2021-01-02", "1/2/2021"),
        "age,sample,sex,seen\n61.5,c,Male,14 Mar 2020\n1200.25,A-2,Female\n,01005,Female,2 Jan 2021\n",
    ],
)
def test_every_way_of_saving_gives_the_same_columns(joined, sheet):
    assert_clean(joined(sheet))


def test_a_workbook_that_dropped_the_zeros(joined, tmp_path):
    seen = [datetime.datetime(2020, 3, 14), datetime.datetime(2021, 1, 2), None]
    sheet = {
        "id": ["c", 1005, "A.2"],
        "age": [61.5, None, 1200.25],
        "sex": ["Male", "Female", "Female"],
        "seen": seen,
    }
    with pd.ExcelWriter(path := tmp_path / "sheet.xlsx") as book:
        pd.DataFrame({"about": ["the cohort"]}).to_excel(book, sheet_name="about")
        pd.DataFrame(sheet).to_excel(book, sheet_name="patients", index=False)
    with pytest.warns(UserWarning, match="Matched 2 sample IDs .* '01005' to '1005'"):
        assert_clean(joined(path))


def test_ids_that_do_not_match_are_named(joined):
    with pytest.warns(UserWarning) as caught:
        obs = joined("id,n,flag\n1005,1,TRUE\n01005,2,FALSE\nc,3,TRUE\n")
    assert [str(warning.message) for warning in caught] == [
        "The sample sheet lacks 1 of the 3 samples: 'A-2'.",
        "The data lack 1 of the sample sheet's IDs: '1005'.",
    ]
    np.testing.assert_array_equal(obs["n"], [2, np.nan, 3])
    assert obs["flag"].tolist() == [False, pd.NA, True]


def test_text_that_only_looks_like_something_else_is_kept(joined):
    obs = joined(
        "id,drug,genotype,lot,day\n01005,None,AA,007,1/2/2021\nA-2,x,aa,12,3/4/2021\nc,x,Aa,12,5/6/2021\n"
    )
    assert obs.iloc[0].tolist() == ["None", "AA", "007", "1/2/2021"] and obs["genotype"].nunique() == 3


def test_text_among_numbers_is_placed(saved):
    data, sheet = saved("gene,a,b,c,d\ng,1,2,3,4\n"), saved("id,age\na,50\nb,>89\nc,60\nd,70\n", "s.csv")
    with pytest.warns(UserWarning, match="'age' is kept as text: '>89' at line 3"):
        assert hb.read(data, samples=sheet).obs["age"].tolist() == ["50", ">89", "60", "70"]


@pytest.mark.parametrize(
    ("sheet", "name", "message"),
    [
        ("id,x\np,1\nq,2\n", "s.csv", "no column lists the samples, '01005'.*'p'"),
        ("3 2 1\n# a b\n1 0 1\n", "s.cls", "means 'b' to GenePattern.*'a' to GSEA.*cls_codes"),
        (SHEET[:-12], "s.csv", "line 4 .*truncated"),
        ("c,1\n01005,2\n", "s.csv", "Add a header"),
        ("2 2 1\n# a b\n0 1\n", "s.cls", "describes 2 samples, but the data have 3"),
        ("3 2 1\n# a b\n0 1\n", "s.cls", "line 1 declares 3 samples, but 2"),
    ],
)
def test_a_bad_sheet_is_refused(joined, sheet, name, message):
    with pytest.raises(ValueError, match=f"{name}: .*{message}"):
        joined(sheet, name)


@pytest.mark.parametrize(
    ("names", "labels", "codes"),
    [
        ("ALL AML", "1 0 1", "position"),
        ("ALL AML", "2 1 2", "position"),
        ("AML ALL", "1 0 1", "appearance"),
        ("AML ALL", "0 1 0", None),
        ("ALL AML", "AML ALL AML", None),
    ],
)
def test_cls_labels_by_position_appearance_or_name(saved, names, labels, codes):
    sheet = saved(f"3 2 1\n# {names}\n{labels}\n", "s.cls")
    adata = hb.read(saved("gene,a,b,c\ng1,1,2,3\ng2,4,5,6\n"), samples=sheet, cls_codes=codes)
    assert adata.obs["label"].tolist() == ["AML", "ALL", "AML"]


def test_numeric_cls(joined):
    assert joined("#numeric\n#dose\n0.5 1\n2\n", "s.cls")["dose"].tolist() == [0.5, 1, 2]


@pytest.mark.parametrize(
    "sheet", ["grade,id,age\n3,1,50\n1,2,60\n2,3,70\n", ",mouse,age\n1,3,70\n2,1,50\n3,2,60\n"]
)
def test_numbered_samples_are_not_joined_by_a_grade_or_a_row_number(saved, sheet):
    adata = hb.read(saved("gene,1,2,3\ng1,1.5,2,3\ng2,4,5,6\n"), samples=saved(sheet, "sheet.csv"))
    assert adata.obs["age"].tolist() == [50, 60, 70]


@pytest.mark.filterwarnings("error")
def test_comments_above_the_header_are_not_the_header(joined):
    comments = (
        "#Patient Identifier,Age at diagnosis,Gender,Last seen\n#STRING,NUMBER,STRING,STRING\n#1,1,1,1\n"
    )
    assert_clean(joined(comments + SHEET))
