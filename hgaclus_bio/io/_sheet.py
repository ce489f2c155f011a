"""One sample sheet: find its column of IDs, match that to the samples, and type the other columns."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import chain, islice, zip_longest
from statistics import mode
from typing import NamedTuple

import pandas as pd

from ..core.runtime.naming import some
from ._cells import annotation_frame, as_value, cleaned, has_value
from ._geo import is_series_matrix, series_as_sheet
from ._grid import MAX_HEADER_ROWS, Grid, trimmed
from ._notes import Notes
from ._numbers import MISSING, decimal_mark, is_number
from ._sample_ids import nested_ids, normalised_id, same_ids
from ._vocabulary import header_names, is_id_header

_OTHER_ID_HEADER = re.compile(r"(?i)^(title|run|library|bam|file|aliquot)(.?(name|path))?$")
_TOP_CELLS = 10
"""Until the header is found, any of a column's first cells may be its name."""
_MAX_COLUMNS = 200
"""The IDs are looked for in this many columns."""
_MAX_ROWS_PER_ID = 3
"""A column with more rows than this for each distinct value holds groups, not IDs."""
_CELLS_CHECKED = 1000


class NoMatchError(ValueError):
    """No column of a sheet lists the samples."""


class _Column(NamedTuple):
    worksheet: int
    position: int


class _Match(NamedTuple):
    column: _Column
    id_of: dict[str, str]
    """Each sample's ID in that column."""
    is_nested: bool
    """Whether the IDs and the samples' names are only parts of each other."""


class Sheet:
    """A table with a row for each sample. Of several worksheets, the one that fits the samples is used."""

    def __init__(self, grids: Sequence[Grid], decimal: str | None) -> None:
        self._decimal = decimal
        self._grids = [series_as_sheet(grid) if is_series_matrix(grid) else grid for grid in grids]
        self._rows = [[cleaned(grid.cells(row)) for row in range(len(grid))] for grid in self._grids]

    def share_listed(self, names: Sequence[str]) -> float:
        """The share of `names` that the sheet lists as its IDs."""
        column, n_listed = self._best_column(names)
        # Genes numbered 1, 2, 3 turn up in any column of grades, but they do not fill it as IDs would.
        may_be_grades = (
            column.position > 0
            and all(name.isdigit() for name in names)
            and n_listed < len(self._rows[column.worksheet]) / 2
        )
        return 0.0 if may_be_grades else n_listed / max(len(names), 1)

    def id_headers(self, names: Sequence[str]) -> tuple[set[str], set[str]]:
        """Headers such as "patient_id": those of the column that lists most of `names`, and those of the others."""
        column, _ = self._best_column(names)
        top = self._rows[column.worksheet][:_TOP_CELLS]
        others = {cell for row in top for at, cell in enumerate(row) if at != column.position}
        return set(filter(is_id_header, self._cells(column)[:_TOP_CELLS])), set(filter(is_id_header, others))

    def annotate(self, names: Sequence[str], notes: Notes) -> pd.DataFrame:
        """The sheet's other columns, with a row for each of `names`."""
        match = self._match(names)
        worksheet, id_column = match.column
        grid, rows = self._grids[worksheet], self._rows[worksheet]
        ids, matched_ids = self._cells(match.column), set(match.id_of.values())
        matched_rows = [row for row, cell in enumerate(ids) if cell in matched_ids]
        top, header = _header(grid, rows, matched_rows)
        _check_widths(grid, rows, matched_rows, header)
        notes.add(f"Joined the sample sheet by its column {header[id_column] or id_column + 1!r}.")
        _note_matches(
            names, match.id_of, [cell for cell in ids[top + 1 :] if cell and cell not in matched_ids], notes
        )

        rows_of_id: dict[str | None, list[int]] = {}
        for row in matched_rows:
            rows_of_id.setdefault(ids[row], []).append(row)
        rows_of_samples = [rows_of_id.get(match.id_of.get(name), []) for name in names]
        columns = []
        for at, name in enumerate(header):
            # An ID that is not the sample's own, such as a patient's, is worth keeping.
            if at != id_column or match.is_nested:
                by_sample = [[rows[row][at] for row in own if at < len(rows[row])] for own in rows_of_samples]
                columns.append((name, _merged(name, by_sample, names, notes)))
        columns = [(name, _one_spelling(name, cells, notes)) for name, cells in columns if name or any(cells)]

        numeric = {name: cells for name, cells in columns if _is_mostly_numbers(cells)}
        decimal = decimal_mark(chain(*numeric.values()), self._decimal, comma_is_likely=grid.separator == ";")
        for name, cells in numeric.items():
            text = next((cell for cell in dict.fromkeys(cells) if as_value(cell, decimal) is None), None)
            if text is not None:
                place = grid.place(rows_of_samples[cells.index(text)][0])
                notes.warn(
                    f"The sample sheet's column {name!r} is kept as text: {text!r} at {place} is not a number."
                )
        return annotation_frame(columns, names, decimal)

    def _match(self, names: Sequence[str]) -> _Match:
        """Match whole IDs. If that finds under half of the samples, see whether parts of IDs find more."""
        column, _ = self._best_column(names)
        id_of = same_ids(names, self._cells(column))
        if len(id_of) < len(set(names)) / 2:
            nested = self._nested_match(names)
            if nested is not None and len(nested.id_of) > len(id_of):
                return nested
        if not id_of:
            raise NoMatchError(
                f"no column lists the samples, {some(names, 3)}. The first has {some(self._cells(column), 4)}."
            )
        return _Match(column, id_of, is_nested=False)

    def _nested_match(self, names: Sequence[str]) -> _Match | None:
        """The best column whose IDs are parts of the names or contain them, if it is credible."""
        matches = [
            _Match(column, nested_ids(names, self._cells(column)), is_nested=True)
            for column in self._normalised_ids
            if self._may_hold_ids(column)
        ]
        best = max(matches, key=lambda match: (len(match.id_of), len(set(match.id_of.values()))))
        cells = self._cells(best.column)
        # A column of groups, such as "day1", is part of many names too, but has few values.
        holds_ids = len(cells) <= _MAX_ROWS_PER_ID * len(set(cells)) or len(cells) > len(names)
        tells_samples_apart = len(set(best.id_of.values())) >= min(2, len(names))
        return best if holds_ids and tells_samples_apart else None

    def _may_hold_ids(self, column: _Column) -> bool:
        """Whether it is first or has an ID's header. A part of a name can also turn up in the stage or a remark."""
        top = self._cells(column)[:_TOP_CELLS]
        return column.position == 0 or any(
            is_id_header(cell) or _OTHER_ID_HEADER.search(cell) for cell in top
        )

    def _cells(self, column: _Column) -> list[str]:
        at = column.position
        return [row[at] if at < len(row) else "" for row in self._rows[column.worksheet]]

    def _best_column(self, names: Sequence[str]) -> tuple[_Column, int]:
        """The column that lists the most of `names`, and how many."""
        wanted = set(map(normalised_id, names))
        n_listed = {column: len(wanted & ids) for column, ids in self._normalised_ids.items()}
        best = max(n_listed, key=lambda column: (n_listed[column], *self._tie_breakers(column)))
        return best, n_listed[best]

    def _tie_breakers(self, column: _Column) -> tuple[int, ...]:
        """Prefer a header like "sample", then like "ID", then no row numbers, a narrower worksheet, and the left."""
        rows, at = self._rows[column.worksheet], column.position
        top = [row[at] for row in rows[:_TOP_CELLS] if at < len(row)]
        names_samples = any(header_names(cell) == "samples" for cell in top)
        # R and pandas number the rows under an empty header, and samples may have the same numbers.
        is_numbering = top[:3] in (["", "0", "1"], ["", "1", "2"])
        return names_samples, any(map(is_id_header, top)), not is_numbering, -len(rows[-1]), -at

    @cached_property
    def _normalised_ids(self) -> dict[_Column, set[str]]:
        return {
            _Column(worksheet, at): set(map(normalised_id, set(cells) - {""}))
            for worksheet, rows in enumerate(self._rows)
            for at, cells in enumerate(zip_longest(*(row[:_MAX_COLUMNS] for row in rows), fillvalue=""))
        }


def _check_widths(grid: Grid, rows: list[list[str]], matched_rows: list[int], header: list[str]) -> None:
    """Refuse a row that is too long, or truncated. Other short rows only leave out empty cells at their end."""
    for row in matched_rows:
        may_be_truncated = row == len(rows) - 1 and not grid.ends_with_newline
        if any(rows[row][len(header) :]) or may_be_truncated:
            grid.exact_cells(row, len(trimmed(header)))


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


def _header(grid: Grid, rows: list[list[str]], matched_rows: list[int]) -> tuple[int, list[str]]:
    """The header's position and cells: the first row, above all samples, that names the most columns in use."""
    if matched_rows[0] == 0:
        raise ValueError(f"{grid.place(0)} is a sample. Add a header that names the columns.")
    width = mode(len(rows[row]) for row in matched_rows)
    used = {at for row in matched_rows for at, cell in enumerate(rows[row]) if cell and at}
    # R's write.table leaves out the header's first cell.
    one_short = max(used, default=0)
    candidates = [
        ["", *cells] if len(cells) == one_short else cells
        for cells in rows[: min(matched_rows[0], MAX_HEADER_ROWS)]
    ]
    n_named = [
        len({cell for at, cell in enumerate(cells) if at in used and cell and not is_number(cell)})
        for cells in candidates
    ]
    # cBioPortal describes the columns in comment lines above their names.
    top = max(range(len(candidates)), key=lambda row: (n_named[row], not rows[row][0].startswith("#")))
    return top, candidates[top] + [""] * (width - len(candidates[top]))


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
    """Whether over two thirds of the cells that hold something are numbers."""
    present = list(islice((cell for cell in cells if cell not in MISSING), _CELLS_CHECKED))
    return 3 * sum(map(is_number, present)) > 2 * len(present)
