import io
import subprocess
import sys

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import hgaclus_bio as hb
from hgaclus_bio.cli import main


def hgaclus(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


def labels(result):
    assert result.exit_code == 0, result.stderr
    return pd.read_csv(io.StringIO(result.stdout), dtype={"sample": str}, index_col=0)


@pytest.fixture
def cohort(tmp_path, monkeypatch):
    """Twelve samples in groups of seven and five, saved with genes in rows as data.csv."""
    monkeypatch.chdir(tmp_path)
    values = np.random.default_rng(0).normal(size=(30, 12)) + np.outer(np.arange(30) % 2, [0] * 7 + [6] * 5)
    names = ["=1+1", "Zoë", *(f"{number:05}" for number in range(10))]
    frame = pd.DataFrame(values, pd.Index([f"g{i}" for i in range(30)], name="gene"), names)
    frame.to_csv("data.csv")
    return frame


def test_a_data_set_brings_its_own_k():
    result = hgaclus("cluster", "nci60")
    assert labels(result)["hgaclus"].nunique() == 9 and "VRC 8.4104" in result.stderr


def test_the_paper_flavor_takes_a_data_sets_settings(tmp_path):
    assert hgaclus("cluster", "model1", "--flavor", "paper", "-o", tmp_path / "x.h5ad").exit_code == 0
    params = ad.read_h5ad(tmp_path / "x.h5ad").uns["hgaclus"]["params"]
    assert (params["population_size"], params["n_generations"], params["mutation_rate"]) == (50, 30, 0.001)


def test_labels_go_to_stdout_and_decisions_to_stderr(cohort):
    result = hgaclus("cluster", "data.csv", "-k", 2)
    assert labels(result)["hgaclus"].tolist() == [0] * 7 + [1] * 5
    assert labels(result).index[:3].tolist() == ["'=1+1", "Zoë", "00000"]
    assert "genes in rows because the header says 'gene'" in result.stderr
    cohort.to_csv("saved.csv", sep=";", decimal=",", encoding="cp1252")
    assert hgaclus("cluster", "saved.csv", "-k", 2).stdout == result.stdout


def test_options_reach_the_search(cohort):
    options = [
        "--metric",
        "correlation",
        "--seed",
        5,
        "--flavor",
        "paper",
        "--n-generations",
        3,
        "--key",
        "mine",
    ]
    assert hgaclus("cluster", "data.csv", "-k", 4, *options, "-o", "new/x.h5ad").exit_code == 0
    expected = hb.read("data.csv")
    hb.tl.hgaclus(expected, 4, metric="correlation", rng=5, flavor="paper", n_generations=3)
    np.testing.assert_array_equal(
        ad.read_h5ad("new/x.h5ad").uns["mine"]["history"], expected.uns["hgaclus"]["history"]
    )


def test_missing_values_name_the_option_that_fills_them(cohort):
    cohort.iloc[3, 4] = np.nan
    cohort.to_csv("data.csv")
    assert "--impute" in hgaclus("cluster", "data.csv", "-k", 2).stderr
    assert labels(hgaclus("cluster", "data.csv", "-k", 2, "--impute"))["hgaclus"].sum() == 5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("cluster absent.csv -k 2 -o out.csv", "absent.csv: no such file"),
        ("cluster nci61 -k 2", "nci60"),
        ("cluster data.csv -k 13 -o out.csv", "not 13"),
        ("cluster data.csv -k 2 -o ./data.csv", "would change the input"),
        ("cluster data.csv -k 2 -o out.pdf", "-o must end in"),
        ("cluster data.csv -k 2 --layer counts", "layer='counts'"),
        ("predict data.csv data.csv", "The model comes first"),
    ],
)
def test_an_error_is_one_line_and_changes_no_file(cohort, tmp_path, arguments, message):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = hgaclus(*arguments.split())
    assert (result.exit_code, result.stdout) == (1, "") and "Traceback" not in result.stderr
    assert result.stderr.splitlines()[-1].startswith("Error: ") and message in result.stderr.splitlines()[-1]
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_ctrl_c_leaves_nothing_behind(cohort, tmp_path, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(hb.tl, "hgaclus", interrupt)
    assert hgaclus("cluster", "data.csv", "-k", 2, "-o", "out.csv").exit_code == 130
    assert [path.name for path in tmp_path.iterdir()] == ["data.csv"]


def test_predict_orients_a_new_cohort_by_the_models_genes(cohort):
    assert hgaclus("cluster", "data.csv", "-k", 2, "-o", "model.h5ad").exit_code == 0
    cohort.iloc[:0:-1, [11, 2]].T.to_csv("new.csv")
    result = hgaclus("predict", "model.h5ad", "new.csv")
    assert labels(result)["hgaclus"].to_dict() == {"00009": 1, "00000": 0}
    assert labels(result)["hgaclus_confidence"].min() > 0.9 and "g0" in result.stderr
    assert "would change the input" in hgaclus("predict", "model.h5ad", "new.csv", "-o", "model.h5ad").stderr


def test_help_imports_nothing_heavy():
    code = "import sys; from hgaclus_bio.cli import main; main(['-h'], standalone_mode=False); print(*sys.modules)"
    words = set(subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.split())
    assert {"cluster", "predict"} <= words and not {"pandas", "numba", "anndata"} & words


@pytest.mark.parametrize("logged", [False, True])
def test_raw_counts_get_a_warning(tmp_path, logged):
    counts = np.random.default_rng(0).poisson(np.geomspace(1, 900, 50)[:, None], (50, 8))
    table = pd.DataFrame(np.log1p(counts) if logged else counts).add_prefix("s").rename("g{}".format)
    table.rename_axis("gene").to_csv(tmp_path / "x.csv")
    result = CliRunner().invoke(main, ["cluster", str(tmp_path / "x.csv"), "-k", "2"])
    assert result.exit_code == 0 and ("raw counts" in result.stderr) != logged
