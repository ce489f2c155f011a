"""Numbers as people and programs write them: either decimal mark, grouped thousands, missing values."""

import math
import re
import unicodedata
from collections.abc import Iterable

MISSING = frozenset(
    ["", "NA", "na", "N/A", "n/a", "NaN", "nan", "NAN", "NULL", "null", "#N/A", "#NV", "<NA>", "None"]
)

_NUMBER = {
    point: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group} '’]\d{{3}})+)(?:[{point}]\d*)?|[{point}]\d+)(?:e[+-]?\d+)?"
        r"|[+-]?inf(?:inity)?",
        re.IGNORECASE | re.ASCII,
    )
    for point, group in (".,", ",.")
}
_DECISIVE_VOTES = 50
_TO_PLAIN = {".": str.maketrans("", "", ", '’"), ",": str.maketrans(",", ".", ". '’")}


def to_number(cell: str, decimal: str | None) -> float | None:
    """The cell's value; NaN if it is missing, and None if it is text.

    `decimal` is None for a file that showed no mark, in which a comma can mean anything.

    >>> to_number("1.234,5", ","), to_number("−2e3", "."), to_number("1,5", ".")
    (1234.5, -2000.0, None)
    """
    if cell in MISSING:
        return math.nan
    if decimal != "," and _is_plain(cell):
        return float(cell)
    if not cell.isascii():
        cell = re.sub(r"[^\x00-\x7f]", _plain_character, cell)
    if not _NUMBER[decimal or "."].fullmatch(cell) or (decimal is None and "," in cell):
        return None
    return float(cell.translate(_TO_PLAIN[decimal or "."]))


def is_number(cell: str) -> bool:
    """Whether the cell is a number under either decimal mark."""
    return _is_plain(cell) or (
        cell not in MISSING and any(to_number(cell, mark) is not None for mark in ".,")
    )


def is_code(cell: str) -> bool:
    """Whether the cell's digits would not survive as a number: 01005, or a long barcode."""
    return cell.isdigit() and (len(cell) > 15 or (len(cell) > 1 and cell[0] == "0"))


def decimal_mark(cells: Iterable[str], preferred: str | None, *, continental: bool) -> str | None:
    """The decimal mark that `cells` use, or None if they show none. `preferred` settles a doubt.

    `continental` says that the file may well have decimal commas, and so points between thousands.

    >>> decimal_mark(["1,234", "0,5"], None, continental=True), decimal_mark(["1,234", "0.5"], None, continental=True)
    (',', '.')
    """
    votes, doubtful, n_whole = {".": 0, ",": 0}, [], 0
    for cell in cells:
        if "." not in cell and "," not in cell:
            n_whole += cell.isdigit() and len(cell) > 1
            continue
        fits = [mark for mark in votes if to_number(cell, mark) is not None]
        if len(fits) == 1:
            votes[fits[0]] += 1
            if votes[fits[0]] == _DECISIVE_VOTES:
                break
        elif fits:
            doubtful.append(cell)
    if any(votes.values()):
        return max(votes, key=votes.__getitem__)
    if preferred or not doubtful:
        return preferred
    # Every marked cell is like 1,234 or 1.234. Grouped counts would come with shorter whole numbers.
    mark = "." if "." in doubtful[0] else ","
    if (mark == "." and not continental) or (not n_whole and (continental or len(doubtful) >= 50)):
        return mark
    raise ValueError(
        f"{doubtful[0]!r} may have a decimal mark or a thousands mark. "
        "Say which is the decimal mark with decimal='.' or ',' (--decimal)."
    )


def _is_plain(cell: str) -> bool:
    """The usual number, such as -1.5, told several times faster than by the full pattern."""
    return cell.isascii() and cell.removeprefix("-").replace(".", "", 1).isdigit()


def _plain_character(match: re.Match[str]) -> str:
    """Minus signs, no-break spaces and full-width digits in ASCII. A superscript stays: 10² is not 102."""
    character = match[0]
    if character in "−–":
        return "-"
    return character if unicodedata.category(character) == "No" else unicodedata.normalize("NFKC", character)
