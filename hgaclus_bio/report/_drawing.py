"""Turn a result's figures into files. matplotlib uses one core, so other processes draw them ahead if they can."""

import os
import sys
import warnings
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from dataclasses import dataclass, field
from io import BytesIO
from multiprocessing import get_context, parent_process
from threading import Thread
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


@dataclass
class _Ahead:
    """The figures of one result, as other processes draw them."""

    result: Any
    figures: Any
    drawings: dict[str, Future[Drawing]] = field(default_factory=dict)


_ahead: _Ahead | None = None
"""Of the result that is being shown. It is global so that forked processes inherit it, and nothing is pickled."""


def drawing(result: Any, name: str) -> Drawing:
    """One of the result's figures. Asking for the first starts all the others."""
    global _ahead
    if _may_draw_ahead():
        # If the system kills a process for its memory, this one draws what is left.
        with suppress(BrokenProcessPool):
            if _ahead is None or _ahead.result is not result:
                _ahead = _Ahead(result, result.figures)
                _start_all(_ahead)
            if name in _ahead.drawings:
                return _ahead.drawings[name].result()
    return _draw(result.figures, name)


def _may_draw_ahead() -> bool:
    """In Jupyter the user may change a result between cells. Only on Linux can a process be forked safely."""
    return FOLDER_VARIABLE in os.environ and sys.platform == "linux" and thread_count(None) > 1


def _start_all(ahead: _Ahead) -> None:
    count = min(thread_count(None), MOST_PROCESSES, len(ahead.figures))
    pool = ProcessPoolExecutor(count, get_context("fork"), _exit_with_parent)
    with warnings.catch_warnings():
        # The kernel's other threads only pass messages, and ours are idle.
        warnings.filterwarnings("ignore", ".*multi-threaded", DeprecationWarning)
        for name in ahead.figures:
            ahead.drawings[name] = pool.submit(_draw_inherited, name)
    pool.shutdown(wait=False)


def _exit_with_parent() -> None:
    """A pool's processes would otherwise wait for ever after the kernel is killed."""

    def watch() -> None:
        parent = parent_process()
        assert parent is not None
        parent.join()
        os._exit(1)

    Thread(target=watch, daemon=True).start()


def _draw_inherited(name: str) -> Drawing:
    assert _ahead is not None
    return _draw(_ahead.figures, name)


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
