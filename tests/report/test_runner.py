import json
import signal
import subprocess
import sys
from pathlib import Path

import nbformat
import numpy as np
import psutil
import pytest
from browsing import open_report

from hgaclus_bio import report
from hgaclus_bio._shipped import shipped

HOSTILE = "<script>alert(1)</script> ![x](//a.invalid/x.png) {a} | =1+1 $\\frac$"
BODY = """
import json, sys
import functools, types, pandas as pd, hgaclus_bio as hb
from hgaclus_bio.workflows._result import Figures, Plot
from hgaclus_bio import report

if fail:
    raise ValueError("no such gene")
report.output("seen.json").write_text(json.dumps([sys.executable, value]))
report.say("# On {text}", text=text)
report.table(pd.DataFrame({text: [text], "share": [1 / 3]}))
figures = Figures({"classes": Plot(functools.partial(hb.pl.pca, hb.datasets.model1(), "label"), text)})
report.show(types.SimpleNamespace(name="small", figures=figures), "classes")
report.record(7, {"the matrix": "0" * 64})
"""


@pytest.fixture(scope="module")
def notebook(tmp_path_factory):
    cells = [
        nbformat.v4.new_code_cell(
            "value = None\ntext = 'x'\nfail = False", metadata={"tags": ["parameters"]}
        ),
        nbformat.v4.new_code_cell(BODY),
        nbformat.v4.new_markdown_cell("See [the other](other.md)."),
    ]
    path = tmp_path_factory.mktemp("notebook") / "{small}.ipynb"
    nbformat.write(nbformat.v4.new_notebook(cells=cells), path)
    return path


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("it's a=b {c}")


@pytest.fixture(scope="module")
def runner(folder, tmp_path_factory):
    """A runner started beside a decoy kernelspec and a decoy module."""
    home = tmp_path_factory.mktemp("home")
    (home / "kernels/python3").mkdir(parents=True)
    decoy = {"argv": ["false", "{connection_file}"], "display_name": "decoy", "language": "python"}
    (home / "kernels/python3/kernel.json").write_text(json.dumps(decoy))
    (home / "pandas.py").write_text("raise SystemExit(1)")
    runner = report.Runner(folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JUPYTER_PATH", str(home))
        patch.chdir(home)
        runner.__enter__()
    yield runner
    runner.__exit__()


def test_parameters_arrive_intact_under_the_calling_interpreter(runner, notebook, folder):
    path = Path("""my "data" it's k=2/é {x}\\n.csv""")
    runner.run(notebook, {"value": [path, np.int64(3), (4, 7), range(2), np.arange(2), None]})
    expected = [str(path), 3, [4, 7], [0, 1], [0, 1], None]
    assert json.loads((folder / "seen.json").read_text()) == [sys.executable, expected]
    nbformat.validate(nbformat.read(folder / "report.ipynb", as_version=4))


def test_a_misspelt_parameter_is_an_error(runner, notebook):
    with pytest.raises(ValueError, match=r"no parameter 'vaule'\. It has value, text, fail"):
        runner.run(notebook, {"vaule": 1})


def test_a_failing_cell_gives_its_message_and_no_page(runner, notebook, folder):
    with pytest.raises(RuntimeError, match="ValueError: no such gene"):
        runner.run(notebook, {"fail": True}, name="failed")
    assert not list(folder.glob("failed*"))


@pytest.mark.browser
def test_the_page_hides_code_and_shows_users_text_as_text(runner, notebook):
    page = runner.run(notebook, {"text": HOSTILE})
    seen = open_report(page)
    assert (seen.title, seen.figures, seen.text.count(HOSTILE)) == (f"On {HOSTILE}", 1, 4)
    assert "import" not in seen.text
    assert all(part in seen.text for part in ("0.333", "Seed: 7", "numpy", "SHA-256"))
    assert 'href="other.html"' in page.read_text()


def test_markdown_keeps_its_figures_beside_it(notebook, tmp_path):
    page = report.run(notebook, {}, tmp_path, name="a b", markdown=True)
    assert "(figures/a%20b-classes.png)" in page.read_text()
    assert (tmp_path / "figures/a b-classes.png").read_bytes().startswith(b"\x89PNG")


def test_ctrl_c_stops_the_kernel_quietly(tmp_path):
    source = "import os, sys, time; print(os.getpid(), file=sys.stderr, flush=True); time.sleep(60)"
    nbformat.write(
        nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source)]), tmp_path / "slow.ipynb"
    )
    code = """
import pathlib, signal, hgaclus_bio.report as report
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    report.run(pathlib.Path("slow.ipynb"), {}, ".")
except KeyboardInterrupt:
    raise SystemExit(130)
"""
    with subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path, stderr=subprocess.PIPE) as process:
        kernel = int(process.stderr.readline())
        process.send_signal(signal.SIGINT)
        assert (process.stderr.read(), process.wait()) == (b"", 130)
    assert not psutil.pid_exists(kernel)


def test_shipped_notebooks_are_parameterised_and_stripped():
    paths = list(shipped("notebooks").glob("*.ipynb"))
    assert paths
    for path in paths:
        cells = [cell for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == "code"]
        assert sum("parameters" in cell.metadata.get("tags", ()) for cell in cells) == 1
        assert not any(cell.outputs or cell.execution_count for cell in cells)
