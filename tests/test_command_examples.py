"""Each ``hgaclus`` line in the README and the pages runs on tiny files, in order within its page."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from inline import run_inline

import hgaclus_bio as hb
from hgaclus_bio.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [line for line in lines if re.match(r"(\S*/)?hgaclus ", line)]


def with_marks(page):
    needs = {".rds": pytest.mark.r, " yeast": pytest.mark.shared_data, " breast": pytest.mark.shared_data}
    marks = [mark for word, mark in needs.items() if word in "\n".join(commands(page))]
    return pytest.param(page, id=page.name, marks=marks)


@pytest.fixture(scope="module")
def cohort():
    rng, group = np.random.default_rng(0), np.arange(24) % 2
    values = 8 + rng.normal(size=(24, 120)) + 3 * (np.arange(120) // 30 == group[:, None])
    follow_up, died = rng.exponential(20, 24).round(1), np.arange(24) % 5 > 0
    clinical = {"os_days": 30 * follow_up, "months": follow_up, "died": died, "status": died.astype(int)}
    clinical |= {"age": rng.integers(30, 80, 24), "stage": rng.choice(["I", "II"], 24)}
    samples = pd.DataFrame(clinical, pd.Index([f"s{i}" for i in range(24)], name="sample"))
    return ad.AnnData(values, samples, pd.DataFrame(index=[f"G{i}" for i in range(120)]))


@pytest.fixture(scope="module")
def inputs(cohort, tmp_path_factory):
    """A folder with every text file and workbook that an example names."""
    folder, table = tmp_path_factory.mktemp("inputs"), cohort.to_df().T.rename_axis("gene")
    for name in ("expression.csv", "new_cohort.csv", "methylation.csv", "timecourse.csv"):
        table.to_csv(folder / name)
    table.insert(0, "NAME", "about")
    (folder / "expression.gct").write_text("#1.2\n120\t24\n" + table.to_csv(sep="\t", lineterminator="\n"))
    table.insert(1, "GWEIGHT", 1)
    table.to_csv(folder / "time_course.pcl", sep="\t")
    for name in ("clinical.csv", "new_clinical.csv"):
        cohort.obs.to_csv(folder / name)
    cohort.obs.to_excel(folder / "clinical.xlsx")
    (folder / "classes.cls").write_text("24 2 1\n# a b\n" + "0 1 " * 12)
    for name in ("go.gmt", "hallmarks.gmt"):
        (folder / name).write_text("\t".join(["first", "", *cohort.var_names[:30]]))
    return folder


@pytest.fixture
def without_kernels(monkeypatch):
    """Run the notebooks in this process. Each command's own tests start a real kernel."""

    def run(runner, notebook, parameters, *, name):
        page = runner._folder / f"{name}.html"
        plain = json.loads(json.dumps(parameters, default=str))
        page.write_text(run_inline(notebook, runner._folder, **plain), "utf-8")
        return page

    monkeypatch.setattr(hb.report.Runner, "__enter__", lambda runner: runner)
    monkeypatch.setattr(hb.report.Runner, "__exit__", lambda *_: None)
    monkeypatch.setattr(hb.report.Runner, "run", run)


@pytest.mark.usefixtures("without_kernels")
@pytest.mark.parametrize("page", [with_marks(page) for page in PAGES if commands(page)])
def test_commands_run(page, cohort, inputs, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(inputs, tmp_path / "work"))
    for line in commands(page):
        _, *arguments = shlex.split(line, comments=True)
        if ">" in arguments:
            del arguments[arguments.index(">") :]
        if "cohort.rds" in arguments:
            hb.io.write(cohort, "cohort.rds")
        result = CliRunner().invoke(main, arguments + ["--runs", "2"] * (arguments[0] == "compare"))
        assert result.exit_code == 0, f"{line}\n{result.output}"
        if "-o" in arguments:
            assert Path(arguments[arguments.index("-o") + 1]).exists(), line
        else:
            assert result.stdout, line


@pytest.mark.r
def test_the_example_with_r_files_runs(tmp_path):
    """The page's first example installs the R package, which has tests of its own."""
    before = "library(Biobase); eset <- ExpressionSet(diag(3)[rep(1:3, 4), rep(1:3, 3:5)] + sin(1:144) / 10)"
    (tmp_path / "example.R").write_text("\n".join([before, blocks(ROOT / "docs" / "r.md", "r")[-1]]))
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        ["Rscript", "example.R"],
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.split() == ["0", "1", "2", "5", "4", "3"]
