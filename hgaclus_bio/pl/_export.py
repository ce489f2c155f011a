"""Figures for a journal: vector files whose text stays text, and the numbers behind them."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from io import BytesIO
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .. import io
from ..io._output import StrPath
from ._fonts import small_fonts
from ._style import PLOTTED, SHARP_PIXELS

VECTOR_FORMATS = ("pdf", "svg")
DOTS_PER_INCH = {"png": 130, "pdf": 300, "svg": 200}
"""Of a vector file, only large heatmaps and crowded scatter plots are pixels."""
MARGIN_INCHES = 0.15
_EDITABLE_TEXT: Any = {"pdf.fonttype": 42, "svg.fonttype": "none", "svg.hashsalt": "hgaclus"}
_UNHINTED: Any = {"text.hinting": "no_hinting"}
"""Hinted text changes its width with the resolution, so one layout would not suit every format."""
_UNDATED: dict[str, Any] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}

# It describes every font that it embeds, at the level at which this package logs its decisions.
logging.getLogger("fontTools.subset").setLevel(logging.WARNING)


def plotted(drawn: Any) -> pd.DataFrame:
    """Return the numbers that a plot shows.

    Parameters
    ----------
    drawn
        What a plot returns under ``show=False``, or its figure.
    """
    for axes in drawn.axes if isinstance(drawn, Figure) else _axes(drawn):
        if axes in PLOTTED:
            return PLOTTED[axes]
    raise ValueError("This is not a plot of hgaclus_bio.pl. Pass what one returns under show=False.")


def save(drawn: Any, path: StrPath) -> None:
    """Save a plot as PDF and SVG, both with editable text, and its numbers as CSV.

    Parameters
    ----------
    drawn
        What a plot returns under ``show=False``, or its figure.
    path
        The files' name without an extension. All three appear, or none.
    """
    path = Path(path).expanduser()
    stem = path.stem if path.suffix[1:] in (*VECTOR_FORMATS, "csv") else path.name
    with io.atomic_folder(path.parent) as folder:
        write_files(plotted(drawn), encoded(drawn, *VECTOR_FORMATS), folder, stem)


def write_files(numbers: pd.DataFrame, files: dict[str, bytes], folder: Path, stem: str) -> None:
    """Write what `plotted` and `encoded` give of one figure."""
    io.write_csv(numbers, folder / f"{stem}.csv", index=False)
    for kind, content in files.items():
        (folder / f"{stem}.{kind}").write_bytes(content)


def encoded(drawn: Any, *formats: str, dots_per_inch: int | None = None) -> dict[str, bytes]:
    """The figure in each format. It is laid out once, which takes longer than drawing it."""
    figure, files = figure_of(drawn), {}
    with matplotlib.rc_context(_EDITABLE_TEXT | _UNHINTED), _sharp_cells(figure):
        if engine := figure.get_layout_engine():
            engine.execute(figure)
            figure.set_layout_engine(None)
        box = figure.get_tightbbox().padded(MARGIN_INCHES)
        for kind in formats:
            options: dict[str, Any] = {
                "dpi": dots_per_inch or DOTS_PER_INCH[kind],
                "metadata": _UNDATED.get(kind),
                "bbox_inches": box,
            }
            with small_fonts(figure) if kind == "pdf" else nullcontext():
                figure.savefig(file := BytesIO(), format=kind, facecolor="white", **options)
            files[kind] = file.getvalue()
    return files


@contextmanager
def _sharp_cells(figure: Figure) -> Iterator[None]:
    """Give each cell of a small heatmap several pixels, since some viewers blur them."""
    images = [image for axes in figure.axes for image in axes.images if image.get_interpolation() == "none"]
    originals: list[Any] = [image.get_array() for image in images]
    for image, cells in zip(images, originals, strict=True):
        down, across = (np.clip(SHARP_PIXELS // size, 1, 6) for size in cells.shape[:2])
        image.set_data(cells.repeat(down, axis=0).repeat(across, axis=1))
    try:
        yield
    finally:
        for image, cells in zip(images, originals, strict=True):
            image.set_data(cells)


def figure_of(drawn: Any) -> Figure:
    figure = drawn if isinstance(drawn, Figure) else _axes(drawn)[0].get_figure(root=True)
    assert figure is not None
    return figure


def _axes(drawn: Any) -> list[Axes]:
    return list(np.ravel(np.array(drawn, object)))
