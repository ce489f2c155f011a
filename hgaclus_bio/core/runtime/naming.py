"""Name samples, genes or columns in a message."""

from collections.abc import Iterable

_MAX_NAME_LENGTH = 60


def some(names: Iterable[object], limit: int = 5) -> str:
    """Quote the first few names, and count the rest.

    >>> some("abc", 2)
    "'a', 'b' and 1 more"
    """
    names = list(names)
    shown = ", ".join(repr(str(name)[:_MAX_NAME_LENGTH]) for name in names[:limit])
    return f"{shown} and {len(names) - limit:,} more" if len(names) > limit else shown


def listing(items: Iterable[object]) -> str:
    """Join items as in a sentence.

    >>> listing("abc")
    'a, b and c'
    """
    *others, last = list(map(str, items)) or ["none"]
    return f"{', '.join(others)} and {last}" if others else last


def counted(count: int, noun: str) -> str:
    """A number with its noun, in the plural where that is needed.

    >>> counted(1, "event"), counted(1200, "event")
    ('1 event', '1,200 events')
    """
    ending = "" if count == 1 else "s"
    return f"{count:,} {noun}{ending}"
