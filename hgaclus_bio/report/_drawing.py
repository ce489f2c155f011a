"""Turn a result's figures into files. matplotlib uses one core, so other processes draw them ahead if they can."""

import os
import sys
import warnings
from concurrent.futures import Future, ProcessPoolExecutor
from io import BytesIO
from multiprocessing import get_context
from typing import Any, NamedTuple

import pandas as pd
from PIL import Image

from ..core.runtime.threads import thread_count
from ..pl._export import VECTOR_FORMATS, encoded, plotted
from ._provenance import FOLDER_VARIABLE, MARKDOWN_VARIABLE

MOST_PROCESSES = 4
"""A report has about a dozen figures, of which the first takes a quarter of the time."""


class Drawing(NamedTuple):
    numbers: pd.DataFrame
    files: dict[str, bytes]
    """By format: PNG for a Markdown page, and else PDF and SVG."""


_latest: dict[str, Any] = {}
"""The `result` whose figures were `started` last, and its `figures`, which a forked process inherits."""


def drawing(result: Any, name: str) -> Drawing:
    """One of the result's figures. Asking for the first starts all the others."""
    if not _may_draw_ahead():
        return _draw(result.figures, name)
    if _latest.get("result") is not result:
        _latest["figures"] = result.figures
        _latest.update(result=result, started=_start_all(_latest["figures"]))
    return _latest["started"][name].result()


def _may_draw_ahead() -> bool:
    """In Jupyter the user may change a result between cells. Only on Linux can a process be forked safely."""
    return FOLDER_VARIABLE in os.environ and sys.platform == "linux" and thread_count(None) > 1


def _start_all(figures: Any) -> dict[str, Future[Drawing]]:
    count = min(thread_count(None), MOST_PROCESSES, len(figures))
    pool = ProcessPoolExecutor(count, get_context("fork"))
    with warnings.catch_warnings():
        # The kernel's other threads only pass messages, and ours are idle.
        warnings.filterwarnings("ignore", ".*multi-threaded", DeprecationWarning)
        started = {name: pool.submit(_draw_inherited, name) for name in figures}
    pool.shutdown(wait=False)
    return started


def _draw_inherited(name: str) -> Drawing:
    return _draw(_latest["figures"], name)


def _draw(figures: Any, name: str) -> Drawing:
    figure = figures[name]
    if os.environ.get(MARKDOWN_VARIABLE):
        return Drawing(plotted(figure), {"png": _with_palette(encoded(figure, "png")["png"])})
    return Drawing(plotted(figure), encoded(figure, *VECTOR_FORMATS))


def _with_palette(png: bytes) -> bytes:
    """That makes the file a third of the size."""
    picture, smaller = Image.open(BytesIO(png)).convert("RGB"), BytesIO()
    picture.quantize(method=Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(smaller, "png")
    return smaller.getvalue()
