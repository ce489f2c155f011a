"""What the searches among the genes and among the samples have in common."""

from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import Any

import numpy as np
from numpy.typing import NDArray

GENES_CHECKED = 1000
"""About how many evenly spaced genes stand for all of them."""
HOW_TO_LIST_ANNOTATIONS = (
    "List the annotations with annotations= (--annotations A,B), or pass an empty list (--annotations none)."
)


def runs_at_ends(items: Sequence[Any], test: Callable[[Any], bool]) -> NDArray[np.bool_]:
    """Mark the items that pass `test`, from each end inwards, up to the first that fails.

    >>> runs_at_ends("ab1c2d", str.isalpha).astype(int).tolist()
    [1, 1, 0, 0, 0, 1]
    """
    found = np.zeros(len(items), bool)
    for positions in (range(len(items)), reversed(range(len(items)))):
        found[list(takewhile(lambda at: test(items[at]), positions))] = True
    return found
