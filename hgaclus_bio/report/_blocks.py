"""The prose, tables and figures that a notebook puts on its page. Users' text stays text in all three."""

import re
from collections.abc import Iterable, Mapping
from io import BytesIO
from string import Formatter
from typing import Any

import numpy as np
import pandas as pd
from IPython.display import display

# An underscore inside a word, as in a probe's name, is plain text already.
_MARKUP = re.compile(r"[\\`*\[\]|#~$]|(?<![^\W_])_|_(?![^\W_])|^[-+=](?![\d.])")
_LIST_NUMBER = re.compile(r"^\d+(?=[.)]( |$))")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
_DOTS_PER_INCH = 130


class Escaped(str):
    """Text that is Markdown already: `say` and `table` take it as it is."""


def escape(text: object) -> Escaped:
    r"""Return `text` as one line of Markdown that shows exactly that text.

    >>> print(escape("<b> *A*|M27_at"))
    &lt;b&gt; \*A\*\|M27_at
    """
    if isinstance(text, Escaped):
        return text
    line = _MARKUP.sub(r"\\\g<0>", " ".join(str(text).split()))
    return Escaped(_LIST_NUMBER.sub(r"\g<0>\\", line).translate(_ENTITIES))


def listing(items: Iterable[object]) -> str:
    """Join items as in a sentence.

    >>> listing("abc")
    'a, b and c'
    """
    *others, last = list(map(str, items)) or ["none"]
    return f"{', '.join(others)} and {last}" if others else last


class _Escaping(Formatter):
    def format_field(self, value: Any, format_spec: str) -> str:
        return escape(format(value, format_spec) if format_spec else value)


def say(template: str, /, **values: Any) -> None:
    """Show Markdown. `template` is trusted; the `values` that fill its ``{fields}`` are escaped.

    A template that starts with ``>`` is set apart, as suits a report's finding.
    """
    display({"text/markdown": _Escaping().format(template, **values)}, raw=True)


def table(frame: pd.DataFrame, *, formats: Mapping[Any, str] | None = None, max_rows: int = 60) -> None:
    """Show `frame` without its index. Floats get three digits, unless `formats` has their column."""
    shown = frame.head(max_rows)
    columns = []
    for name, values in shown.items():
        numeric = values.dtype.kind in "iuf"
        cells = [_cell(value, (formats or {}).get(name)) for value in values]
        columns.append([escape(name), "--:" if numeric else "---", *cells])
    lines = [f"| {' | '.join(row)} |" for row in zip(*columns, strict=True)]
    if len(frame) > max_rows:
        lines.append(f"\nThe first {max_rows} of {len(frame):,} rows.")
    display({"text/markdown": "\n".join(lines)}, raw=True)


def _cell(value: Any, spec: str | None) -> str:
    if pd.isna(value) is True:
        return ""
    if spec is None and isinstance(value, float | np.floating):
        spec = ",.0f" if abs(float(value)) >= 999.5 else ".3g"
    return escape(format(value, spec) if spec else value)


def figure(drawn: Any, caption: str) -> None:
    """Show and close the figure of `drawn`: a figure, or what a plot returns under ``show=False``."""
    import matplotlib.pyplot as plt
    from PIL import Image

    parts = list(drawn.values()) if isinstance(drawn, Mapping) else drawn
    canvas = np.ravel(np.array(parts, object))[0].get_figure(root=True)
    raster, png = BytesIO(), BytesIO()
    canvas.savefig(raster, format="tiff", dpi=_DOTS_PER_INCH, facecolor="white", bbox_inches="tight")
    plt.close(canvas)
    # A palette makes the file a third of the size.
    picture = (
        Image.open(raster)
        .convert("RGB")
        .quantize(method=Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
    )
    picture.save(png, "png")
    display({"image/png": png.getvalue()}, metadata={"caption": escape(caption)}, raw=True)
    say("*{caption}*", caption=caption)
