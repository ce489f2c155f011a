"""Numbers as people and programs write them: either decimal mark, grouped thousands, missing values."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import pairwise

MISSING = frozenset(
    ["", "NA", "na", "N/A", "n/a", "NaN", "nan", "NAN", "NULL", "null", "#N/A", "#NV", "<NA>", "None"]
)


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{thousands} '’]\d{{3}})+"
    digits = rf"(?:\d+|{grouped})(?:[{decimal}]\d*)?|[{decimal}]\d+"
    return re.compile(rf"[+-]?(?:{digits})(?:e[+-]?\d+)?|[+-]?inf(?:inity)?", re.IGNORECASE | re.ASCII)


# Both tables are keyed by the decimal mark.
_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_TO_PLAIN = {".": str.maketrans("", "", ", '’"), ",": str.maketrans(",", ".", ". '’")}
_DECISIVE_VOTES = 50
"""The search for the decimal mark stops once this many cells can be read with only one of the two."""
_MANY_AMBIGUOUS = 50
"""This many cells like 1,234, with no plain integer among them, are taken to have three decimals."""
_MAX_EXACT_DIGITS = 15
"""A float64 holds every integer of this length."""
_MAX_INT64_DIGITS = 18
_MAX_SIZE_DIGITS = 11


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
    return cell.isdigit() and (len(cell) > _MAX_EXACT_DIGITS or (len(cell) > 1 and cell[0] == "0"))


def is_size(cell: str) -> bool:
    """Whether the cell can be the number of rows, columns or classes that a file declares."""
    return cell.isdecimal() and len(cell) <= _MAX_SIZE_DIGITS


def share_of_numbers(cells: Sequence[str]) -> float | None:
    """The share of numbers among the cells that are not missing, or None if all are."""
    present = [cell for cell in cells if cell not in MISSING]
    return sum(map(is_number, present)) / len(present) if present else None


def are_rising_integers(cells: Sequence[str]) -> bool:
    """Whether these are integers that only rise, as IDs often are and counts are not."""
    if len(cells) < 2 or not all(cell.isdecimal() and len(cell) <= _MAX_INT64_DIGITS for cell in cells):
        return False
    return all(int(one) < int(following) for one, following in pairwise(cells))


def decimal_mark(cells: Iterable[str], given: str | None, *, comma_is_likely: bool) -> str | None:
    """The decimal mark that `cells` use. If they do not settle it, the user's `given` one, which may be None.

    `comma_is_likely` says that the file may well have decimal commas, and so points between thousands.

    >>> [decimal_mark(["1,234", other], None, comma_is_likely=True) for other in ("0,5", "0.5")]
    [',', '.']
    """
    votes = {".": 0, ",": 0}
    ambiguous, has_integers = [], False
    for cell in cells:
        if "." not in cell and "," not in cell:
            has_integers |= cell.isdigit() and len(cell) > 1
            continue
        fitting = [mark for mark in votes if to_number(cell, mark) is not None]
        if len(fitting) == 1:
            votes[fitting[0]] += 1
            if votes[fitting[0]] == _DECISIVE_VOTES:
                break
        elif fitting:
            ambiguous.append(cell)
    if any(votes.values()):
        return max(votes, key=votes.__getitem__)
    if given or not ambiguous:
        return given
    # Every cell with a mark is like 1,234 or 1.234.
    mark = "." if "." in ambiguous[0] else ","
    if mark == "." and not comma_is_likely:
        return mark
    # If the mark separated thousands, there would also be smaller counts without one.
    if not has_integers and (comma_is_likely or len(ambiguous) >= _MANY_AMBIGUOUS):
        return mark
    raise ValueError(
        f"{ambiguous[0]!r} may have a decimal mark or a thousands mark. "
        "Say which is the decimal mark with decimal='.' or ',' (--decimal)."
    )


def _is_plain(cell: str) -> bool:
    """Whether this is a number such as -1.5. The check is several times faster than the full pattern."""
    return cell.isascii() and cell.removeprefix("-").replace(".", "", 1).isdigit()


def _plain_character(match: re.Match[str]) -> str:
    """Minus signs, no-break spaces and full-width digits in ASCII. A superscript stays: 10² is not 102."""
    character = match[0]
    if character in "−–":
        return "-"
    return character if unicodedata.category(character) == "No" else unicodedata.normalize("NFKC", character)
