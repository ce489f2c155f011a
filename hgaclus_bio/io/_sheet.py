"""Sample sheets: find the column of IDs, match it to the samples, and type the other columns."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import chain, islice, zip_longest
from statistics import mode

import pandas as pd

from ..core.runtime.naming import some
from ._annotations import annotation_frame, as_value, cleaned, storable_names
from ._grid import HEAD, Grid, trimmed
from ._notes import Notes
from ._numbers import MISSING, decimal_mark, is_number
from ._vocabulary import header_names, is_id_header

_PUNCTUATION = str.maketrans("-_ ", "...")


class Sheet:
    """A table with a row for each sample. Of several worksheets, the one that fits the samples is used."""

    def __init__(self, grids: Sequence[Grid], decimal: str | None) -> None:
        self._decimal = decimal
        self._pages = [(grid, [cleaned(grid.cells(row)) for row in range(len(grid))]) for grid in grids]

    def share(self, names: Sequence[str]) -> float:
        """The share of `names` that the sheet lists as its IDs."""
        count, page, column = self._best_column(names)
        # Genes numbered 1, 2, 3 turn up in any column of grades, but they do not fill it as IDs would.
        return count / len(names) if column == 0 or 2 * count >= len(self._pages[page][1]) else 0.0

    def annotate(self, names: Sequence[str], notes: Notes) -> pd.DataFrame:
        """The sheet's other columns, with a row for each of `names`."""
        _, page, id_column = self._best_column(names)
        grid, rows = self._pages[page]
        ids = [row[id_column] if id_column < len(row) else "" for row in rows]
        if not (id_of := _matches(names, ids)):
            raise ValueError(f"no column lists the samples, {some(names, 3)}. The first has {some(ids, 4)}.")
        wanted = set(id_of.values())
        listed = [row for row, cell in enumerate(ids) if cell in wanted]
        top, header = _header(grid, rows, listed)
        row_of: dict[str | None, int] = {}
        for row in listed:
            # Empty cells at the end of a row are often left out, but a short last row is a sign of truncation.
            if any(rows[row][len(header) :]) or row == len(rows) - 1:
                grid.fitted(row, len(trimmed(header)))
            if rows[first := row_of.setdefault(ids[row], row)] != rows[row]:
                raise ValueError(
                    f"sample {ids[row]!r} has different rows at {grid.place(first)} and {grid.place(row)}."
                )
        notes.add(f"Joined the sample sheet by its column {header[id_column] or id_column + 1!r}.")
        _note_matches(names, id_of, [cell for cell in ids[top + 1 :] if cell and cell not in wanted], notes)
        order = [row_of.get(id_of.get(name)) for name in names]
        columns = [
            (name, [rows[row][at] if row is not None and at < len(rows[row]) else "" for row in order])
            for at, name in enumerate(header)
            if at != id_column
        ]
        columns = [(name, _one_spelling(name, cells, notes)) for name, cells in columns if name or any(cells)]
        numeric = {name: cells for name, cells in columns if _is_mostly_numbers(cells)}
        decimal = decimal_mark(chain(*numeric.values()), self._decimal, continental=grid.separator == ";")
        for name, cells in numeric.items():
            for text in islice((cell for cell in dict.fromkeys(cells) if as_value(cell, decimal) is None), 1):
                fault = f"{text!r} at {grid.place(order[cells.index(text)] or 0)} is not a number"
                notes.warn(f"The sample sheet's column {name!r} is kept as text: {fault}.")
        return annotation_frame(columns, names, decimal)

    def _best_column(self, names: Sequence[str]) -> tuple[int, int, int]:
        """How many of `names` the best column lists, its worksheet, and its position."""
        keys = set(map(_loose, names))
        counts = {place: len(keys & cells) for place, cells in self._keys.items()}

        def merit(place: tuple[int, int]) -> tuple[int, ...]:
            rows, at = self._pages[place[0]][1], place[1]
            heads = [row[at] for row in rows[:10] if at < len(row)]
            names_samples = any(header_names(cell) == "samples" for cell in heads)
            # R and pandas number the rows under an empty header, and samples may have the same numbers.
            is_numbering = heads[:3] in (["", "0", "1"], ["", "1", "2"])
            hints = names_samples, any(map(is_id_header, heads)), not is_numbering
            return counts[place], *hints, -len(rows[-1]), -at

        best = max(counts, key=merit)
        return counts[best], *best

    @cached_property
    def _keys(self) -> dict[tuple[int, int], set[str]]:
        """The loose spellings in each column, by worksheet and position."""
        return {
            (page, at): set(map(_loose, set(cells) - {""}))
            for page, (_, rows) in enumerate(self._pages)
            for at, cells in enumerate(zip_longest(*(row[:HEAD] for row in rows), fillvalue=""))
        }


def join(obs: pd.DataFrame, sheet: pd.DataFrame, notes: Notes) -> pd.DataFrame:
    """`obs` with the sheet's columns. A column that the sheet contradicts is kept under another name."""
    joined = obs.copy()
    for name, column in sheet.items():
        if name in obs and not same_values(obs[name], column):
            kept = storable_names([*joined.columns, *sheet.columns, f"{name}_original"])[-1]
            joined[kept] = obs[name].array
            notes.add(f"The sample sheet's {name!r} differs from the data's own, which is now {kept!r}.")
        elif name in obs:
            continue
        joined[name] = column.array
    return joined


def same_values(one: pd.Series, other: pd.Series) -> bool:
    return all(
        pd.isna(a) == pd.isna(b) and (pd.isna(a) or a == b)
        for a, b in zip(one.tolist(), other.tolist(), strict=True)
    )


def _loose(name: str) -> str:
    """An ID without what R's make.names and spreadsheets change: case, punctuation, an X, leading zeros.

    >>> _loose("X01005"), _loose("1005.0"), _loose("TCGA-A1")
    ('1005', '1005', 'tcga.a1')
    """
    name = name.casefold().translate(_PUNCTUATION)
    name = name[1:] if name[:1] == "x" and name[1:2].isdigit() else name
    return digits.lstrip("0") or "0" if (digits := name.removesuffix(".0")).isdigit() else name


def _matches(names: Sequence[str], ids: Sequence[str]) -> dict[str, str]:
    """Each name's ID in the sheet: the same text, or else the only one on each side that is spelt alike."""
    id_of = {name: name for name in set(names) & set(ids)}
    names_left, ids_left = set(names) - id_of.keys(), set(ids) - id_of.keys() - {""}
    if not names_left or not ids_left:
        return id_of
    n_names, n_ids = Counter(map(_loose, set(names))), Counter(map(_loose, set(ids)))
    alike = {key: cell for cell in ids_left if n_names[key := _loose(cell)] == n_ids[key] == 1}
    return id_of | {name: alike[_loose(name)] for name in names_left if _loose(name) in alike}


def _header(grid: Grid, rows: list[list[str]], listed: list[int]) -> tuple[int, list[str]]:
    """The first row, above any sample, that names the most columns which the samples use."""
    if not listed[0]:
        raise ValueError(f"{grid.place(0)} is a sample. Add a header that names the columns.")
    width = mode(len(rows[row]) for row in listed)
    used = {at for row in listed for at, cell in enumerate(rows[row]) if cell and at}
    # R's write.table leaves out the header's first cell.
    n_named = max(used, default=0)
    heads = [["", *cells] if len(cells) == n_named else cells for cells in rows[: min(listed[0], HEAD)]]
    scores = [
        len({cell for at, cell in enumerate(cells) if at in used and cell and not is_number(cell)})
        for cells in heads
    ]
    # cBioPortal describes the columns in comment lines above their names.
    top = max(range(len(heads)), key=lambda row: (scores[row], not rows[row][0].startswith("#")))
    return top, heads[top] + [""] * (width - len(heads[top]))


def _note_matches(names: Sequence[str], id_of: dict[str, str], unused: list[str], notes: Notes) -> None:
    if respelt := sorted(name for name, cell in id_of.items() if name != cell):
        notes.warn(
            f"Matched {len(respelt):,} sample IDs that the sheet spells another way, "
            f"such as {respelt[0]!r} to {id_of[respelt[0]]!r}."
        )
    if absent := [name for name in names if name not in id_of]:
        notes.warn(
            f"The sample sheet lacks {len(absent):,} of the {len(names):,} samples: {some(absent, 10)}."
        )
    if unused:
        notes.warn(f"The data lack {len(unused):,} of the sample sheet's IDs: {some(unused, 10)}.")


def _one_spelling(name: str, cells: list[str], notes: Notes) -> list[str]:
    """Make "Female", "female" and "FEMALE" one category. Short codes, such as the genotypes AA and aa, stay."""
    usual: dict[str, str] = {}
    changed = {}
    for cell, _ in Counter(cells).most_common():
        is_word = (
            cell[:1].isalpha()
            and len(cell) > 2
            and cell in (cell.lower(), cell.upper(), cell.capitalize(), cell.title())
        )
        if is_word and usual.setdefault(cell.lower(), cell) != cell:
            changed[cell] = usual[cell.lower()]
            notes.add(f"In the sample sheet's column {name!r}, read {cell!r} as {changed[cell]!r}.")
    return [changed.get(cell, cell) for cell in cells]


def _is_mostly_numbers(cells: list[str]) -> bool:
    present = list(islice((cell for cell in cells if cell not in MISSING), 1000))
    return 3 * sum(map(is_number, present)) > 2 * len(present)
