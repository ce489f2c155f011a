"""The prose, tables and figures that a notebook puts on its page. Users' text stays text in all three."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from string import Formatter
from typing import Any

import numpy as np
import pandas as pd
from IPython.display import display

from ._provenance import output

# An underscore inside a word, as in a probe's name, is plain text already.
_MARKUP = re.compile(r"[\\`*\[\]|#~$]|(?<![^\W_])_|_(?![^\W_])|^[-+=](?![\d.])")
_LIST_NUMBER = re.compile(r"^\d+(?=[.)]( |$))")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
_OPTION_CLAUSE = re.compile(r"; (pass )?[a-z_]+=.*?(?=\.( |$))")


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
    if isinstance(value, str):
        return escape(value)
    if spec is None and isinstance(value, float | np.floating):
        spec = ",.0f" if abs(float(value)) >= 999.5 else ".3g"
    if spec and spec.startswith(".") and spec.endswith("f"):
        spec = f"z{spec}"  # No "-0.00".
    return escape(format(value, spec) if spec else value)


def without_options(text: str) -> str:
    """A message for a reader of the page. By convention, it names an option only after a semicolon.

    >>> without_options("Read 'A', not 'B'; table= (--table) chooses. It is whole; nothing is lost.")
    "Read 'A', not 'B'. It is whole; nothing is lost."
    """
    return _OPTION_CLAUSE.sub("", text)


def show(result: Any, name: str) -> bool:
    """Show one of a result's figures, if it has that one, and save it for a journal in ``figures``."""
    if name not in (figures := result.figures):
        return False
    from ..pl._export import write_files
    from ._drawing import drawing

    numbers, files = drawing(result, name)
    if "png" in files:
        picture: dict[str, Any] = {"image/png": files["png"]}
    else:
        (folder := output("figures")).mkdir(exist_ok=True)
        write_files(numbers, files, folder, f"{result.name}-{name}")
        picture = {"image/svg+xml": files["svg"].decode()}
    caption = figures.captions[name]
    display(picture, metadata={"figure": name, "caption": caption}, raw=True)
    display({"text/markdown": f"*{escape(caption)}*"}, metadata={"part": "caption"}, raw=True)
    return True


def contents() -> None:
    """Mark the place of the page's table of contents."""
    display({"text/markdown": ""}, metadata={"part": "contents"}, raw=True)


@contextmanager
def folded(title: str) -> Iterator[None]:
    """On the page, what is shown inside this block is hidden until the reader opens it."""
    display({"text/markdown": f"#### {escape(title)}"}, metadata={"part": "fold", "title": title}, raw=True)
    yield
    display({"text/markdown": ""}, metadata={"part": "end of fold"}, raw=True)
