"""CLS files: a class, or a number, for each sample in the order of the data."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..core.runtime.naming import some
from ._cells import storable_names
from ._notes import Notes
from ._numbers import is_size, to_number


class Classes:
    """A CLS file, with the methods of a `Sheet`. It has no IDs, so only the number of samples can be checked."""

    def __init__(self, lines: list[bytes], codes: str | None) -> None:
        rows = [(number, line.decode().strip()) for number, line in enumerate(lines, 1) if line.strip()]
        if len(rows) < 2:
            raise ValueError("a CLS file has a line of counts, then the classes. This one may be truncated.")
        is_numeric = rows[0][1].lower().startswith("#numeric")
        self._columns = _numeric(rows[1:]) if is_numeric else {"label": _categorical(rows, codes)}
        self._length = len(next(iter(self._columns.values())))

    def share_listed(self, names: Sequence[str]) -> float:
        """1 if the file has an entry for each of `names`, else 0."""
        return float(len(names) == self._length)

    def annotate(self, names: Sequence[str], notes: Notes) -> pd.DataFrame:
        if len(names) != self._length:
            raise ValueError(f"it describes {self._length} samples, but the data have {len(names)}.")
        notes.add("A CLS file has no IDs: its entries were given to the samples in order.")
        return pd.DataFrame(self._columns, index=pd.Index(names, dtype=object))


def _categorical(rows: list[tuple[int, str]], codes: str | None) -> pd.Categorical:
    """The classes. `rows` are the lines with their numbers: the sizes, perhaps the names after '#', then the labels."""
    (number, first), *rest = rows
    counts = first.split()
    if len(counts) < 2 or not all(map(is_size, counts)):
        raise ValueError(f"line {number} should give the numbers of samples and classes, not {first[:60]!r}.")
    names = []
    if rest[0][1].startswith("#"):
        _, line = rest.pop(0)
        names = line.removeprefix("#").split()
    labels = [label for _, line in rest for label in line.split()]
    if len(labels) != int(counts[0]):
        raise ValueError(
            f"line {number} declares {counts[0]} samples, but {len(labels)} labels follow, up to line {rows[-1][0]}."
        )
    used = list(dict.fromkeys(labels))
    if not names:
        return pd.Categorical(labels, used)
    if len(set(names)) != len(names) or len(names) != int(counts[1]) or len(used) > len(names):
        raise ValueError(
            f"line {number} declares {counts[1]} classes, but the names are {some(names)} and the labels {some(used)}."
        )
    return pd.Categorical.from_codes(
        pd.Index(_label_of_each_name(names, used, codes)).get_indexer(labels), names
    )


def _label_of_each_name(names: list[str], used: list[str], codes: str | None) -> list[str]:
    """The label of each name: the name itself, its position from 0 or 1, or else one of the labels `used`.

    `used` is in order of first appearance.
    """
    positions = [[str(at + start) for at in range(len(names))] for start in (0, 1)]
    labels = next(coding for coding in (names, *positions, used) if set(used) <= set(coding))
    conventions_agree = labels is names or labels[: len(used)] == used
    if conventions_agree or codes == "position":
        return labels
    if codes is None:
        raise ValueError(
            f"the first label, {used[0]}, means {names[labels.index(used[0])]!r} to GenePattern, which takes it as a "
            f"position among the names, and {names[0]!r} to GSEA, which goes by first appearance. Choose with "
            "cls_codes='position' or 'appearance' (--cls-codes), or write the names themselves as labels."
        )
    return used


def _numeric(rows: list[tuple[int, str]]) -> dict[str, Any]:
    """The profiles of a #numeric file: each is a line '#name', then its numbers."""
    profiles: list[tuple[str, list[float]]] = []
    for number, line in rows:
        if line.startswith("#"):
            profiles.append((line[1:], []))
            continue
        values = [to_number(cell, ".") for cell in line.split()]
        if None in values or not profiles:
            raise ValueError(
                f"line {number} should be '#name', or numbers under such a line, not {line[:60]!r}."
            )
        profiles[-1][1].extend(value for value in values if value is not None)
    if len({len(values) for _, values in profiles}) != 1:
        raise ValueError(
            f"the profiles differ in length, up to line {rows[-1][0]}. The file may be truncated."
        )
    names = storable_names(name for name, _ in profiles)
    return {name: np.array(values) for name, (_, values) in zip(names, profiles, strict=True)}
