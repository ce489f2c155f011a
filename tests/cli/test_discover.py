import hashlib
import re
import subprocess

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from browsing import open_report
from click.testing import CliRunner
from inline import run_inline
from populations import expression_cohort, in_batches, in_triplicate

import hgaclus_bio as hb
from hgaclus_bio.cli import main

SCRIPT, FORMULA, MATHS = "<script>alert(1)</script>", "=1+1", r"$\x{$"
SECTIONS = [
    "The subtypes",
    "The evidence",
    "Markers",
    "Pathways",
    "Clinical and batch variables",
    "Survival",
    "Other divisions",
    "A gene panel",
    "Other seeds and methods",
    "The data and their preparation",
    "Methods",
    "Reproducibility",
]


def discover(*arguments, **environment):
    return CliRunner().invoke(main, ["discover", *map(str, arguments)], env=environment)


def headings(page):
    return re.findall(r"^## (.*)", page, re.MULTILINE)


def write_cohort(folder, shift=3.0, n=40):
    """Two groups that are also the two plates, in files full of text that other programs would run."""
    rng, group = np.random.default_rng(0), np.arange(n) % 2
    samples, genes = (
        [SCRIPT, FORMULA, *(f"{i:05}" for i in range(2, n))],
        [MATHS, *(f"G{i}" for i in range(1, 80))],
    )
    values = rng.normal(size=(n, 80)) + shift * (np.arange(80) // 15 == group[:, None])
    values[5, 40] = np.nan
    pd.DataFrame(values.T, pd.Index(genes, name="gene"), samples).to_csv(folder / "expression.csv")
    sheet = {
        "subtype": np.where(group, "BCR/ABL", SCRIPT),
        "plate": group + 1,
        MATHS: np.where(group, MATHS, "{x}|*"),
        "months": rng.exponential(5 + 40 * group).round(1),
        "status": np.where(np.arange(n) % 5, "dead", "alive"),
        "age": rng.integers(30, 80, n),
    }
    pd.DataFrame(sheet, pd.Index(samples, name="sample")).to_csv(folder / "sheet.csv")
    (folder / "sets.gmt").write_text("\t".join([SCRIPT + MATHS, "", *genes[:15]]))
    return folder / "expression.csv"


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    """Every section, without R."""
    folder = tmp_path_factory.mktemp("a 'quoted' = folder")
    out, data = folder / "out", write_cohort(folder)
    options = [
        "--samples",
        folder / "sheet.csv",
        "--gene-sets",
        folder / "sets.gmt",
        "--max-clusters",
        3,
        "-o",
        out,
    ]
    survival = ["--time", "months", "--event", "status", "--covariates", "age,subtype"]
    result = discover(data, *options, *survival, R_HOME=str(folder))
    assert result.exit_code == 0, result.output
    return result, out, data


def test_the_files_hold_every_sample_and_the_model(full):
    result, out, data = full
    assert result.stdout == f"{out / 'subtypes.html'}\n"
    assert "Finding subtypes among 40 samples" in result.stderr and "Warning" not in result.stderr
    table = pd.read_csv(out / "subtypes.csv", dtype=str)
    assert table["sample"][:3].tolist() == [SCRIPT, "'=1+1", "00002"]
    assert table.groupby("subtype")["given_subtype"].nunique().tolist() == [1, 1]
    new = hb.read(data)
    hb.tl.predict(new, out / "subtypes.h5ad")
    assert new.obs["subtype"].tolist() == table["subtype"].tolist()
    saved = ad.read_h5ad(out / "subtypes.h5ad")
    assert not {"months", "status"} & set(saved.uns["subtype_associations"]["variable"])
    assert hb.pl.survival(saved, show=False).lines


@pytest.mark.browser
def test_the_page_is_whole_in_order_and_keeps_text_as_text(full):
    result, out, data = full
    seen = open_report(out / "subtypes.html")
    assert [line for line in seen.text.splitlines() if line in SECTIONS] == 2 * SECTIONS
    assert seen.figures == len(list((out / "figures").glob("*.pdf"))) == 10
    verdict = seen.text.partition("Contents")[0]
    assert "2 distinct subtypes" in verdict and "Survival differs" in verdict
    assert "The groups follow 'plate', which looks like a batch" in verdict
    assert "--batch plate" in result.stderr and not re.search(
        r"--\w|\b[a-z_]+=\S", seen.text.replace(FORMULA, "")
    )
    for text in (SCRIPT + MATHS, "{x}|*", "descriptive", hashlib.sha256(data.read_bytes()).hexdigest()):
        assert text in seen.text


def test_pure_noise_has_no_subtypes(tmp_path):
    write_cohort(tmp_path)
    noise = hb.read(tmp_path / "expression.csv", samples=tmp_path / "sheet.csv")
    noise.X = np.random.default_rng(0).normal(size=noise.shape)
    noise.write_h5ad(tmp_path / "noise.h5ad")
    options = {"time": "months", "event": "status", "options": {"max_clusters": 4}}
    page = run_inline("discover", tmp_path, data=str(tmp_path / "noise.h5ad"), **options)
    assert "No evidence of subtypes" in page
    assert not {"Markers", "Clinical and batch variables", "Other divisions"} & set(headings(page))
    assert set(pd.read_csv(tmp_path / "subtypes.csv")["subtype"]) == {0}


@pytest.mark.parametrize(("k", "verdict"), [(1, "kept as one group"), (4, "are not supported")])
def test_one_k_and_no_annotations(tmp_path, k, verdict):
    page = run_inline("discover", tmp_path, data=str(write_cohort(tmp_path)), n_clusters=k)
    assert verdict in page
    assert not {"Survival", "Clinical and batch variables"} & set(headings(page))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": "months"}, "both time and event"),
        ({"time": "weeks", "event": "status"}, "'weeks'"),
        ({"time": "months", "event": "status", "covariates": ["sex"]}, "'sex'"),
        ({"batch": ["run"]}, "'run'"),
        ({"gene_symbols": "hugo"}, "'hugo'"),
    ],
)
def test_a_bad_option_is_refused_before_the_search(tmp_path, monkeypatch, options, message):
    monkeypatch.setattr("hgaclus_bio.tl._subtypes.select", None)
    with pytest.raises(ValueError, match=message):
        run_inline(
            "discover", tmp_path, data=str(write_cohort(tmp_path)), samples=tmp_path / "sheet.csv", **options
        )


def test_a_failure_is_one_line_and_leaves_nothing(tmp_path):
    data = write_cohort(tmp_path)
    before = set(tmp_path.iterdir())
    result = discover(data, "-k", 39, "-o", tmp_path / "out")
    assert result.exit_code == 1
    assert "n_clusters=39 is too many" in result.stderr.splitlines()[-1] and "Traceback" not in result.stderr
    assert set(tmp_path.iterdir()) == before


def test_a_rerun_leaves_no_table_of_the_run_before(tmp_path, monkeypatch):
    (tmp_path / "tables").mkdir()
    (tmp_path / "subtypes.ipynb").write_text('{"metadata": {"hgaclus": {"files": ["subtypes-cox.csv"]}}}')
    for name in ("tables/subtypes-cox.csv", "tables/subtypes-mine.csv"):
        (tmp_path / name).touch()
    monkeypatch.setattr(
        "hgaclus_bio.report._folder.run", lambda notebook, parameters, folder, **_: folder / "subtypes.html"
    )
    assert discover("model1", "-o", tmp_path).exit_code == 0
    assert [path.name for path in (tmp_path / "tables").iterdir()] == ["subtypes-mine.csv"]


def r(code, folder):
    done = subprocess.run(["Rscript", "-e", code], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.r
def test_all_goes_back_into_r_with_its_missing_values(tmp_path):
    r(
        "library(ALL); data(ALL); ALL$subtype <- ALL$BT; saveRDS(ALL[1:3000, ], 'ALL.rds', compress = FALSE)",
        tmp_path,
    )
    page = run_inline("discover", tmp_path, data=str(tmp_path / "ALL.rds"), n_clusters=2)
    assert "| age | 5 |" in page and "| sex | 3 |" in page
    checks = """library(Biobase); a <- readRDS('ALL.rds'); b <- readRDS('subtypes.rds')
        stopifnot(is(b, 'ExpressionSet'), identical(exprs(a), exprs(b)), identical(pData(a), pData(b)[varLabels(a)]),
                  sum(is.na(b$age)) == 5, sum(is.na(b$sex)) == 3, is.factor(b$hgaclus_subtype),
                  mean((b$hgaclus_subtype == '1') == startsWith(as.character(b$BT), 'T')) > 0.95)"""
    r(checks, tmp_path)


@pytest.mark.r
def test_bladderbatch_shows_its_batch(tmp_path):
    r(
        "library(bladderbatch); data(bladderdata); saveRDS(bladderEset, 'bladder.rds', compress = FALSE)",
        tmp_path,
    )
    page = run_inline("discover", tmp_path, data=str(tmp_path / "bladder.rds"), save=False)
    assert re.search(r"> \*\*The groups follow .{1,3}batch.{1,3}, which looks like a batch", page)


def test_a_hundred_thousand_samples_need_no_square_matrix(tmp_path):
    group = np.arange(100_000) % 2
    adata = ad.AnnData(np.random.default_rng(0).normal(8 * group[:, None], size=(len(group), 5)))
    adata.obs["plate"] = group
    adata.write_h5ad(tmp_path / "long.h5ad")
    page = run_inline(
        "discover", tmp_path, data=str(tmp_path / "long.h5ad"), n_clusters=2, options={"n_resamples": 5}
    )
    assert "have 50,000 and 50,000 samples" in page and len(page) < 20_000
    assert len(pd.read_csv(tmp_path / "subtypes.csv")) == 100_000


def test_nuisances_are_removed_and_an_empty_sample_is_named(tmp_path):
    cohort = in_triplicate(in_batches(expression_cohort([10, 10], n_genes=600), [[1, 1], [1, 1]]))
    cohort.obs = cohort.obs.assign(purity=np.arange(60) % 7, months=np.arange(60) // 3 + 1, status="dead")
    cohort.X[4] = np.nan
    cohort.write_h5ad(tmp_path / "cohort.h5ad")
    options = [
        "--batch",
        "batch",
        "--regress-out",
        "purity",
        "--time",
        "months",
        "--event",
        "status",
        "--markdown",
    ]
    result = discover(tmp_path / "cohort.h5ad", *options, "-o", tmp_path / "out")
    assert result.exit_code == 0, result.output
    page = (tmp_path / "out" / "subtypes.md").read_text("utf-8")
    for text in (
        "2 distinct subtypes",
        "Set aside without a label",
        "20 patients, each counted once",
        "were estimated within",
    ):
        assert text in page


def test_a_covariates_name_may_have_a_comma(tmp_path):
    data, sheet = write_cohort(tmp_path), tmp_path / "sheet.csv"
    sheet.write_text(sheet.read_text().replace(",age\n", ',"Age, years"\n'))
    study = hb.Study.of("subtypes", data, sheet, {}, 0)
    study.check_columns("months", "status", None, None, ["Age, years"], ["plate, subtype"])
    assert study.follow_up["covariates"] == ["Age, years"] and study.nuisances["batch"] == [
        "plate",
        "given_subtype",
    ]
