"""The examples in the README, the pages and the tutorial run, and the pages stay in step with the code."""

import re
import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    if page.suffix == ".ipynb":
        return [cell.source for cell in nbformat.read(page, 4).cells if cell.cell_type == "code"]
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


@pytest.mark.filterwarnings("ignore:FigureCanvasAgg is non-interactive")
@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.name, marks=[pytest.mark.r] if "hb.r." in "".join(examples(page)) else [])
        for page in [*PAGES, ROOT / "docs" / "tutorial.ipynb"]
        if examples(page)
    ],
)
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in examples(page):
        exec(compile(example, page.name, "exec"), names)
    plt.close("all")
    assert "hb" in names


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]


def test_the_api_page_matches_the_docstrings():
    builder = runpy.run_path(ROOT / "docs" / "build_api.py")
    assert builder["PAGE"].read_text("utf-8") == builder["page"](), "Run `make docs`."
