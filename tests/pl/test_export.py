import os
import re
import sys
import zlib
from types import SimpleNamespace

import matplotlib.pyplot as plt
import pandas as pd
import pytest
from fontTools.ttLib import TTFont
from matplotlib.font_manager import findfont

from hgaclus_bio.pl._export import encoded
from hgaclus_bio.pl._fonts import USUAL_LETTERS, _small_copy
from hgaclus_bio.pl._style import finish
from hgaclus_bio.report import _drawing
from hgaclus_bio.report._provenance import FOLDER_VARIABLE
from hgaclus_bio.workflows._result import Figures, Plot


def labelled(text, show=False):
    _, ax = plt.subplots()
    ax.set_title(text)
    return finish(ax, show, pd.DataFrame({"text": [text]}))


def letters_of(pdf):
    """Those that the PDF's tables from glyphs to Unicode name, by which an editor reads its text."""
    streams = [
        zlib.decompressobj().decompress(each) for each in re.findall(rb"stream\n(x.*?)endstream", pdf, re.S)
    ]
    tables = b"".join(stream for stream in streams if b"begincmap" in stream)
    return {
        chr(int(code, 16))
        for row in re.findall(rb"\[(.*?)\]", tables)
        for code in re.findall(rb"<(\w{4})>", row)
    }


def test_the_small_font_has_the_name_and_widths_of_the_whole():
    whole = TTFont(file := findfont("DejaVu Sans"))
    small = TTFont(_small_copy(file).file)

    def widths(font):
        return {letter: font["hmtx"][font.getBestCmap()[ord(letter)]][0] for letter in USUAL_LETTERS - {"\n"}}

    assert widths(small) == widths(whole)
    assert small["name"].getDebugName(6) == whole["name"].getDebugName(6)
    assert len(small.getGlyphOrder()) < len(whole.getGlyphOrder()) / 10


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("title", ["Luminal", "TGFβ", "Łódź"])
def test_a_pdf_has_every_letter_and_leaves_the_figure_as_it_was(title):
    ax = labelled(title)
    assert set(title) <= letters_of(encoded(ax, "pdf")["pdf"])
    assert ax.title.get_fontproperties().get_file() is None
    plt.close("all")


@pytest.mark.skipif(sys.platform != "linux", reason="Figures are drawn ahead only on Linux.")
def test_figures_drawn_ahead_equal_those_drawn_in_place_and_pass_on_their_errors(monkeypatch, tmp_path):
    def broken(show):
        raise ValueError("Nothing to draw.")

    plots = {name: Plot(lambda show, name=name: labelled(name, show), "") for name in ("first", "second")}
    result = SimpleNamespace(figures=Figures(plots | {"broken": Plot(broken, "")}))
    in_place = _drawing.drawing(result, "second")
    assert getattr(_drawing._ahead, "result", None) is not result

    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path))
    monkeypatch.setattr(_drawing, "thread_count", lambda _: 2)
    ahead = _drawing.drawing(result, "second")
    assert _drawing._ahead.result is result
    assert ahead.files == in_place.files and ahead.numbers.equals(in_place.numbers)
    with pytest.raises(ValueError, match="Nothing to draw"):
        _drawing.drawing(result, "broken")

    def dies_if_forked(show, parent=os.getpid()):  # noqa: B008
        return labelled("second", show) if os.getpid() == parent else os._exit(1)

    killed = SimpleNamespace(figures=Figures({"only": Plot(dies_if_forked, "")}))
    assert _drawing.drawing(killed, "only").files == in_place.files


@pytest.mark.filterwarnings("error")
def test_a_letter_that_the_first_font_lacks_comes_from_the_next():
    with plt.rc_context({"font.family": ["cmr10", "DejaVu Sans"], "axes.formatter.use_mathtext": True}):
        assert {"é", "≥"} <= letters_of(encoded(labelled("Cramér ≥ 1"), "pdf")["pdf"])
    plt.close("all")
