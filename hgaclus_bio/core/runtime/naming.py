"""Name samples, genes or columns in a message."""

from collections.abc import Iterable


def some(names: Iterable[object], limit: int = 5) -> str:
    """Quote the first few names, and count the rest.

    >>> some("abc", 2)
    "'a', 'b' and 1 more"
    """
    names = list(names)
    shown = ", ".join(repr(str(name)[:60]) for name in names[:limit])
    return f"{shown} and {len(names) - limit:,} more" if len(names) > limit else shown
