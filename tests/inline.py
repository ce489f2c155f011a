"""Run a report's notebook in this process, which spares each test a kernel's start."""

import nbformat
import pytest

from hgaclus_bio._shipped import shipped
from hgaclus_bio.pl._export import DOTS_PER_INCH
from hgaclus_bio.report import _blocks
from hgaclus_bio.report._provenance import FOLDER_VARIABLE, MARKDOWN_VARIABLE


def run_inline(notebook, folder, **parameters):
    """Return the page's Markdown. Files go to `folder`."""
    page, names = [], {}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(FOLDER_VARIABLE, str(folder))
        patch.setattr(_blocks, "display", lambda data, **_: page.append(data.get("text/markdown", "")))
        patch.setenv(MARKDOWN_VARIABLE, "1")
        patch.setitem(DOTS_PER_INCH, "png", 30)
        for cell in nbformat.read(shipped("notebooks") / f"{notebook}.ipynb", as_version=4).cells:
            if cell.cell_type == "markdown":
                page.append(cell.source)
                continue
            exec(cell.source, names)
            if "parameters" in cell.metadata.get("tags", ()):
                assert parameters.keys() <= names.keys()
                names |= parameters
    return "\n\n".join(page)
