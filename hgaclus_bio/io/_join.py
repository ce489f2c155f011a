"""Load the sample sheets that were given, and join them to a cohort one after another."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .._anndata.layers import Data
from ._cells import new_column_names
from ._cls import Classes
from ._files import errors_name_file, file_name, read_text, sha256, suffix
from ._grid import Grid
from ._notes import Notes
from ._output import StrPath, files_of
from ._sheet import NoMatchError, Sheet
from ._unsupported import UNSUPPORTED
from ._vocabulary import is_id_header
from ._workbook import WORKBOOK_SUFFIXES, read_worksheets

_MIN_SHARE_LISTED = 0.5
"""A sheet can be joined through a column if it lists this share of the column's distinct values."""
_MIN_IDS, _MAX_SAMPLES_PER_ID = 2, 4
"""A column whose name says nothing must be this varied to be taken for IDs, such as the patients'."""


class Sheets:
    """The sample sheets and CLS files of one call to `read`."""

    def __init__(
        self, paths: StrPath | Sequence[StrPath] | None, decimal: str | None, cls_codes: str | None
    ) -> None:
        files = [file.expanduser() for file in files_of(paths or ())]
        self._sheets = {file: _load(file, decimal, cls_codes) for file in files}

    @property
    def first(self) -> Sheet | Classes | None:
        return next(iter(self._sheets.values()), None)

    @property
    def record(self) -> dict[str, str]:
        """The files' names and checksum, for ``uns["read"]``."""
        names = ", ".join(map(file_name, self._sheets))
        return {"samples_file": names, "samples_sha256": sha256(*self._sheets)} if names else {}

    def join_to(self, data: Data, notes: Notes) -> None:
        """Add the sheets' columns to ``data.obs``.

        A sheet is joined by the samples' names, or else through a linking column of ``obs``, such as the patient.
        Since another sheet may bring that column, sheets that need one go last.
        """
        if not self._sheets:
            return
        obs = data.obs
        links = self._links_by_header(obs)
        unmatched = []
        for path in sorted(self._sheets, key=lambda path: bool(links.get(path))):
            with errors_name_file(path):
                candidates = obs[obs.columns.intersection(list(links.get(path, ())))]
                link = _linking_column(candidates, self._sheets[path], min_ids=0)
                try:
                    obs = self._joined(obs, path, link, notes)
                except NoMatchError as error:
                    unmatched.append((path, error))
        for path, no_match in unmatched:
            with errors_name_file(path):
                link = _linking_column(
                    obs, self._sheets[path], min_ids=max(_MIN_IDS, len(obs) / _MAX_SAMPLES_PER_ID)
                )
                if link is None:
                    raise no_match
                obs = self._joined(obs, path, link, notes)
        data.obs = obs

    def _links_by_header(self, obs: pd.DataFrame) -> dict[Path, set[str]]:
        """For each sheet, the headers of its ID column that are also a column of `obs` or another of a sheet.

        Such a link is preferred to the samples' names, since numbered patients would match numbered samples.
        """
        names = list(obs.index)
        headers = {
            path: sheet.id_headers(names) for path, sheet in self._sheets.items() if isinstance(sheet, Sheet)
        }
        available = set(obs.columns).union(*(others for _, others in headers.values()))
        return {path: own & available for path, (own, _) in headers.items()}

    def _joined(self, obs: pd.DataFrame, path: Path, link: str | None, notes: Notes) -> pd.DataFrame:
        if link is not None:
            notes.add(f"Joined {file_name(path)} through the samples' {link!r}.")
        ids = list(obs.index) if link is None else _as_ids(obs[link])
        return _with_sheet_columns(obs, self._sheets[path].annotate(ids, notes), notes)


def _load(path: Path, decimal: str | None, cls_codes: str | None) -> Sheet | Classes:
    with errors_name_file(path):
        if suffix(path) == ".cls":
            return Classes(read_text(path).splitlines(), cls_codes)
        if suffix(path) in UNSUPPORTED:
            raise ValueError(UNSUPPORTED[suffix(path)])
        if suffix(path) in WORKBOOK_SUFFIXES:
            return Sheet(list(read_worksheets(path).values()), decimal)
        return Sheet([Grid.from_text(read_text(path))], decimal)


def _linking_column(obs: pd.DataFrame, sheet: Sheet | Classes, min_ids: float) -> str | None:
    """The column of `obs`, with at least `min_ids` distinct values, of which the sheet lists the largest share."""
    shares = {}
    for name, values in obs.items():
        is_text = values.dtype.kind == "O"
        if is_text or (values.dtype.kind not in "fb" and is_id_header(str(name))):
            ids = set(_as_ids(values)) - {""}
            if len(ids) >= min_ids:
                shares[name] = sheet.share_listed(list(ids))
    best = max(shares, key=shares.__getitem__, default=None)
    return best if best is not None and shares[best] >= _MIN_SHARE_LISTED else None


def _as_ids(values: pd.Series) -> list[str]:
    return ["" if pd.isna(value) else str(value) for value in values]


def _with_sheet_columns(obs: pd.DataFrame, sheet: pd.DataFrame, notes: Notes) -> pd.DataFrame:
    """`obs` with the sheet's columns. A column that the sheet contradicts is kept under another name."""
    joined = obs.copy()
    for name, column in sheet.items():
        if name not in obs:
            joined[name] = column.array
        elif _complete_each_other(obs[name], column):
            joined[name] = _filled(obs[name], column)
        elif not same_values(obs[name], column):
            (kept,) = new_column_names([f"{name}_original"], [*joined.columns, *sheet.columns])
            joined[kept] = obs[name].array
            joined[name] = column.array
            notes.add(f"The sample sheet's {name!r} differs from the data's own, which is now {kept!r}.")
    return joined


def _complete_each_other(one: pd.Series, other: pd.Series) -> bool:
    """Whether both are numbers or both are not, and no sample has a value in both."""
    is_alike = (one.dtype.kind in "iuf") == (other.dtype.kind in "iuf")
    return is_alike and not (one.notna().to_numpy() & other.notna().to_numpy()).any()


def _filled(one: pd.Series, other: pd.Series) -> Any:
    """`one`, with its missing values taken from `other`."""
    values = pd.Series(np.where(one.notna(), one.astype(object), other.astype(object)))
    return (pd.to_numeric(values) if one.dtype.kind in "iuf" else values.astype("category")).array


def same_values(one: pd.Series, other: pd.Series) -> bool:
    """Whether two columns agree row by row, whatever their types. Missing equals missing."""
    return all(
        pd.isna(a) == pd.isna(b) and (pd.isna(a) or a == b)
        for a, b in zip(one.tolist(), other.tolist(), strict=True)
    )
