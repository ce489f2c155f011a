"""The R package in rpackage/, and the style of all R code."""

import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import hgaclus_bio as hb

pytestmark = [pytest.mark.r, pytest.mark.xdist_group("rpackage")]

ROOT = Path(__file__).parents[2]


def run(*command, folder):
    environment = os.environ | {"HGACLUS_PYTHON": sys.executable}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def checked(tmp_path_factory):
    """The folder of the check, which has the package installed in it, and the check's output."""
    folder = tmp_path_factory.mktemp("rpackage")
    run("R", "CMD", "build", ROOT / "rpackage", folder=folder)
    # Without this, the check asks the package repositories about the dependencies.
    (folder / "src/contrib").mkdir(parents=True)
    (folder / "src/contrib/PACKAGES").touch()
    (folder / ".Rprofile").write_text(f"options(repos = c(CRAN = '{folder.as_uri()}'))\n")
    # The build has run the vignette.
    options = ["--no-manual", "--no-build-vignettes", "--no-vignettes"]
    return folder / "hgaclus.Rcheck", run(
        "R", "CMD", "check", *options, *folder.glob("*.tar.gz"), folder=folder
    )


def test_the_check_finds_nothing(checked):
    assert "Status: OK" in checked[1], checked[1]


def test_all_gets_the_same_labels_as_in_python(checked, tmp_path):
    code = f"""library(hgaclus, lib.loc = '{checked[0]}'); data(ALL, package = 'ALL'); saveRDS(ALL, 'ALL.rds')
        write.csv(data.frame(label = labels(discover(ALL))), 'labels.csv')"""
    run("Rscript", "-e", code, folder=tmp_path)
    theirs, cohort = pd.read_csv(tmp_path / "labels.csv", dtype=str), hb.read(tmp_path / "ALL.rds")
    hb.tl.subtypes(cohort)
    assert theirs.to_numpy().tolist() == list(map(list, cohort.obs["subtype"].items()))


def test_lintr_finds_nothing():
    code = (
        "for (folder in c('rpackage', 'hgaclus_bio/r/R')) for (lint in lintr::lint_dir(folder)) print(lint)"
    )
    assert run("Rscript", "-e", code, folder=ROOT) == ""
