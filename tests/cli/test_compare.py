import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from browsing import open_report
from click.testing import CliRunner
from hatchling.builders.wheel import WheelBuilder

import hgaclus_bio as hb
from hgaclus_bio.cli import main

CHECKOUT = Path(__file__).parents[2]
AT_HAND = ["model1", "model2", "cns1", "nci60"]


def compare(*arguments, **environment):
    return CliRunner().invoke(main, ["compare", *map(str, arguments)], env=environment)


@pytest.fixture(scope="module")
def everything(tmp_path_factory):
    """``--all`` as in a fresh clone: no network, no data folder and no R."""
    empty, out = tmp_path_factory.mktemp("empty"), tmp_path_factory.mktemp("out")
    absent = dict.fromkeys(["HGACLUS_DATA_DIR", "R_HOME"], str(empty))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("pooch.os_cache", lambda name: empty)
        result = compare("--all", "--runs", 2, "--seed", 3, "-o", out, HGACLUS_OFFLINE="1", **absent)
    assert result.exit_code == 0, result.output
    return result, out


def test_all_writes_what_is_at_hand_and_says_what_it_skipped(everything):
    result, out = everything
    assert result.stdout.split() == [str(out / f"{name}.html") for name in [*AT_HAND, "overview"]]
    assert "Skipped cns2: Dataset_A_multiple_tumor_samples.gct" in result.stderr
    assert len(list(out.iterdir())) == 3 * len(AT_HAND) + 4


def test_the_table_is_that_of_tl_compare_at_the_same_seed(everything):
    expected = hb.tl.compare(hb.datasets.nci60(), 9, n_runs=2, rng=3)
    pd.testing.assert_frame_equal(
        pd.read_csv(everything[1] / "nci60.csv").iloc[:, :-1], expected.iloc[:, :-1]
    )


@pytest.mark.browser
@pytest.mark.parametrize("name", ["cns1", "nci60"])
def test_a_report_is_whole_offline(everything, name):
    seen, manifest = open_report(everything[1] / f"{name}.html"), hb.datasets.manifest(name)
    assert (seen.figures, seen.title) == (6, f"HGACLUS and its rivals on {manifest.title}")
    assert f"{pd.read_csv(everything[1] / f'{name}.csv')['vrc'].max():.4f}" in seen.text[:500]
    assert all(claim["says"] in seen.text for claim in manifest.claims)
    assert all(words in seen.text for words in ("R was absent", "reconstruction", "Seed: 3", "SHA-256"))
    assert ("circular" in seen.text) == (name == "cns1")


@pytest.mark.browser
def test_the_overview_is_whole_offline(everything):
    seen = open_report(everything[1] / "overview.html")
    assert seen.figures == 2
    assert all(words in seen.text for words in ("of 4 data sets", "CNS (2) was skipped"))


@pytest.fixture
def table(tmp_path):
    """Genes in rows, with no annotation and awkward names."""
    values = np.random.default_rng(0).normal(np.repeat([0, 5], 6), size=(30, 12))
    values[3, 4] = np.nan
    names = [f"<script>{number}</script>" for number in range(12)]
    path = tmp_path / "it's a={b}.csv"
    pd.DataFrame(values, pd.Index([f"g{row}" for row in range(30)], name="gene"), names).to_csv(path)
    return path


@pytest.mark.r
@pytest.mark.browser
def test_a_users_file_is_cross_checked_in_r_and_its_text_stays_text(table, tmp_path):
    result = compare(
        table, "-k", 2, "--runs", 1, "--impute", "--n-genes", 20, "--max-samples", 10, "-o", tmp_path
    )
    assert result.exit_code == 0, result.output
    seen = open_report(Path(result.stdout.strip()))
    assert (seen.figures, seen.title) == (5, "HGACLUS and its rivals on it's a={b}.csv")
    assert all(
        words in seen.text
        for words in ("<script>", "random 10 of the 12", "20 selected", "were filled", "R agrees")
    )
    assert "ARI" not in seen.text


def test_a_failing_cell_exits_non_zero_and_writes_nothing(table, tmp_path):
    result = compare(table, "-o", tmp_path / "out")
    assert (result.exit_code, list(tmp_path.iterdir())) == (1, [table])
    assert "Give the number of clusters (-k)" in result.stderr


@pytest.mark.parametrize("arguments", [[], ["nci60", "--all"], ["--all", "-k", "3"]])
def test_contradictory_arguments_are_refused(arguments):
    assert compare(*arguments).exit_code == 2


def test_a_wheel_installed_outside_the_checkout_makes_every_report(tmp_path):
    (wheel,) = WheelBuilder(str(CHECKOUT)).build(directory=str(tmp_path), versions=["standard"])
    shutil.unpack_archive(wheel, tmp_path / "site", "zip")
    # Kernels compiled in the checkout are valid for the same source, and save a minute.
    for cache in (CHECKOUT / "hgaclus_bio").rglob("*.nb[ic]"):
        copy = tmp_path / "site" / cache.relative_to(CHECKOUT)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(cache, copy)
    code = "import hgaclus_bio.cli as cli; print(cli.__file__); cli.main()"
    for line, page in (
        ("compare cns1 --runs 1", "cns1"),
        ("discover model1 --gene-sets go", "subtypes"),
        ("validate out/subtypes.h5ad model1", "validation"),
        ("genes model1 -k 4", "genes"),
    ):
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
        printed = subprocess.check_output(
            [sys.executable, "-c", code, *line.split()], cwd=tmp_path, env=environment, text=True
        )
        assert printed.startswith(str(tmp_path / "site"))
        assert "<figure>" in (tmp_path / f"out/{page}.html").read_text("utf-8")
