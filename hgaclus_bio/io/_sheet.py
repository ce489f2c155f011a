"""Sample sheets: find the column of IDs, match it to the samples, and type the other columns."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import chain, islice, zip_longest
from statistics import mode
from typing import Any

import numpy as np
import pandas as pd

from ..core.runtime.naming import some
from ._annotations import annotation_frame, as_value, cleaned, has_value, storable_names
from ._formats import is_series_matrix, series_fields
from ._grid import HEAD, Grid, trimmed
from ._notes import Notes
from ._numbers import MISSING, decimal_mark, is_number
from ._sample_ids import loose, nested_ids, same_ids
from ._vocabulary import header_names, is_id_header

_NAMES_SAMPLES = re.compile(r"(?i)^(title|run|library|bam|file|aliquot)(.?(name|path))?$")


class NoMatchError(ValueError):
    """No column of a sheet lists the samples."""


class Sheet:
    """A table with a row for each sample. Of several worksheets, the one that fits the samples is used."""

    def __init__(self, grids: Sequence[Grid], decimal: str | None) -> None:
        self._decimal = decimal
        grids = [_series_as_sheet(grid) if is_series_matrix(grid) else grid for grid in grids]
        self._pages = [(grid, [cleaned(grid.cells(row)) for row in range(len(grid))]) for grid in grids]

    def share(self, names: Sequence[str]) -> float:
        """The share of `names` that the sheet lists as its IDs."""
        count, page, column = self._best_column(names)
        # Genes numbered 1, 2, 3 turn up in any column of grades, but they do not fill it as IDs would.
        may_be_grades = (
            column and all(name.isdigit() for name in names) and 2 * count < len(self._pages[page][1])
        )
        return 0.0 if may_be_grades else count / max(len(names), 1)

    def annotate(self, names: Sequence[str], notes: Notes) -> pd.DataFrame:
        """The sheet's other columns, with a row for each of `names`."""
        page, id_column, id_of, is_nested = self._find(names)
        grid, rows = self._pages[page]
        ids, wanted = self._ids(page, id_column), set(id_of.values())
        listed = [row for row, cell in enumerate(ids) if cell in wanted]
        top, header = _header(grid, rows, listed)
        rows_of: dict[str | None, list[int]] = {}
        for row in listed:
            # Empty cells at the end of a row are often left out, but a short last row may have been cut.
            if any(rows[row][len(header) :]) or (row == len(rows) - 1 and not grid.is_ended):
                grid.fitted(row, len(trimmed(header)))
            rows_of.setdefault(ids[row], []).append(row)
        notes.add(f"Joined the sample sheet by its column {header[id_column] or id_column + 1!r}.")
        _note_matches(names, id_of, [cell for cell in ids[top + 1 :] if cell and cell not in wanted], notes)
        order = [rows_of.get(id_of.get(name), []) for name in names]
        # An ID that is not the sample's own, such as a patient's, is worth keeping.
        columns = [
            (
                name,
                _merged(
                    name,
                    [[rows[row][at] for row in own if at < len(rows[row])] for own in order],
                    names,
                    notes,
                ),
            )
            for at, name in enumerate(header)
            if at != id_column or is_nested
        ]
        columns = [(name, _one_spelling(name, cells, notes)) for name, cells in columns if name or any(cells)]
        numeric = {name: cells for name, cells in columns if _is_mostly_numbers(cells)}
        decimal = decimal_mark(chain(*numeric.values()), self._decimal, continental=grid.separator == ";")
        for name, cells in numeric.items():
            for text in islice((cell for cell in dict.fromkeys(cells) if as_value(cell, decimal) is None), 1):
                fault = f"{text!r} at {grid.place(order[cells.index(text)][0])} is not a number"
                notes.warn(f"The sample sheet's column {name!r} is kept as text: {fault}.")
        return annotation_frame(columns, names, decimal)

    def _find(self, names: Sequence[str]) -> tuple[int, int, dict[str, str], bool]:
        """The worksheet and column of the IDs, each name's ID, and whether one is only a part of the other."""
        _, page, column = self._best_column(names)
        id_of = same_ids(names, self._ids(page, column))
        if 2 * len(id_of) < len(set(names)):
            nested = {
                place: nested_ids(names, self._ids(*place))
                for place in self._keys
                if self._may_hold_ids(*place)
            }
            best = max(nested, key=lambda place: (len(nested[place]), len(set(nested[place].values()))))
            # A column of groups, such as "day1", is part of many names too, but has few values.
            is_id_column = 3 * len(set(self._ids(*best))) >= len(self._ids(*best)) or len(
                self._ids(*best)
            ) > len(names)
            if (
                len(nested[best]) > len(id_of)
                and len(set(nested[best].values())) >= min(2, len(names))
                and is_id_column
            ):
                return *best, nested[best], True
        if not id_of:
            ids = self._ids(page, column)
            raise NoMatchError(
                f"no column lists the samples, {some(names, 3)}. The first has {some(ids, 4)}."
            )
        return page, column, id_of, False

    def _may_hold_ids(self, page: int, column: int) -> bool:
        """A part of a sample's name can turn up in any column, such as the stage or a remark."""
        heads = self._ids(page, column)[:10]
        return column == 0 or any(is_id_header(cell) or _NAMES_SAMPLES.search(cell) for cell in heads)

    def headers(self, names: Sequence[str]) -> tuple[set[str], set[str]]:
        """The first cells of the column that lists most of `names`, and those of the other columns."""
        _, page, column = self._best_column(names)
        top = self._pages[page][1][:10]
        others = {cell for row in top for at, cell in enumerate(row) if at != column}
        return set(filter(is_id_header, self._ids(page, column)[:10])), set(filter(is_id_header, others))

    def _ids(self, page: int, column: int) -> list[str]:
        return [row[column] if column < len(row) else "" for row in self._pages[page][1]]

    def _best_column(self, names: Sequence[str]) -> tuple[int, int, int]:
        """How many of `names` the best column lists, its worksheet, and its position."""
        keys = set(map(loose, names))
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
            (page, at): set(map(loose, set(cells) - {""}))
            for page, (_, rows) in enumerate(self._pages)
            for at, cells in enumerate(zip_longest(*(row[:HEAD] for row in rows), fillvalue=""))
        }


def _series_as_sheet(series: Grid) -> Grid:
    fields = series_fields(series)
    lines = [[name for name, _ in fields], *list(zip(*(cells for _, cells in fields), strict=True))[1:]]
    rows = ["\t".join('"' + cell.replace('"', '""') + '"' for cell in cells).encode() for cells in lines]
    return Grid(rows, list(range(len(rows))), "\t", "sample")


def _merged(name: str, cells: list[list[str]], samples: Sequence[str], notes: Notes) -> list[str]:
    """One cell for each sample, from those of its rows. Texts that differ are joined, and numbers left missing."""
    distinct = [own if len(own) < 2 else list(dict.fromkeys(filter(has_value, own))) for own in cells]
    if not (differing := [sample for sample, own in zip(samples, distinct, strict=True) if len(own) > 1]):
        return [own[0] if own else "" for own in distinct]
    are_numbers = _is_mostly_numbers(list(chain(*distinct)))
    outcome = "It is left missing there" if are_numbers else "The values are joined with ';'"
    notes.warn(
        f"The sample sheet has several rows for {some(differing, 3)}, which differ in {name!r}. {outcome}."
    )
    return ["" if are_numbers and len(own) > 1 else "; ".join(sorted(own)) for own in distinct]


def join(obs: pd.DataFrame, sheet: pd.DataFrame, notes: Notes) -> pd.DataFrame:
    """`obs` with the sheet's columns. A column that the sheet contradicts is kept under another name."""
    joined = obs.copy()
    for name, column in sheet.items():
        if name in obs and _complete_each_other(obs[name], column):
            joined[name] = _filled(obs[name], column)
            continue
        if name in obs and not same_values(obs[name], column):
            kept = storable_names([*joined.columns, *sheet.columns, f"{name}_original"])[-1]
            joined[kept] = obs[name].array
            notes.add(f"The sample sheet's {name!r} differs from the data's own, which is now {kept!r}.")
        elif name in obs:
            continue
        joined[name] = column.array
    return joined


def _complete_each_other(one: pd.Series, other: pd.Series) -> bool:
    """As two sheets do that list different samples."""
    is_alike = (one.dtype.kind in "iuf") == (other.dtype.kind in "iuf")
    return is_alike and not (one.notna().to_numpy() & other.notna().to_numpy()).any()


def _filled(one: pd.Series, other: pd.Series) -> Any:
    values = pd.Series(np.where(one.notna(), one.astype(object), other.astype(object)))
    return (pd.to_numeric(values) if one.dtype.kind in "iuf" else values.astype("category")).array


def same_values(one: pd.Series, other: pd.Series) -> bool:
    return all(
        pd.isna(a) == pd.isna(b) and (pd.isna(a) or a == b)
        for a, b in zip(one.tolist(), other.tolist(), strict=True)
    )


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
