"""Load the sample sheets that were given, and join them to a cohort one after another."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from .._anndata.layers import Data
from . import _workbook
from ._cls import Classes
from ._files import file_name, naming, read_text, sha256, suffix
from ._grid import Grid
from ._layers import files_of
from ._notes import Notes
from ._output import StrPath
from ._sheet import NoMatchError, Sheet, join
from ._unsupported import UNSUPPORTED
from ._vocabulary import is_id_header

LEAST_LINKED = 2


class Sheets:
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
        """For ``uns["read"]``."""
        names = ", ".join(map(file_name, self._sheets))
        return {"samples_file": names, "samples_sha256": sha256(*self._sheets)} if names else {}

    def join_to(self, data: Data, notes: Notes) -> None:
        """A sheet that lists no sample is joined last, through a column of the others, such as the patient."""
        obs, names = data.obs, list(data.obs.index)
        headers = {
            path: sheet.headers(names) for path, sheet in self._sheets.items() if isinstance(sheet, Sheet)
        }
        brought = set(obs.columns).union(*(others for _, others in headers.values()))
        # Numbered patients match numbered samples, so a sheet goes by its header where another has such a column.
        keys = {path: own & brought for path, (own, _) in headers.items()}
        waiting = []
        for path in sorted(self._sheets, key=lambda path: bool(keys.get(path))):
            with naming(path):
                key = _linking_column(
                    obs[obs.columns.intersection(list(keys.get(path, ())))], self._sheets[path], 0
                )
                try:
                    obs = self._joined(obs, path, key, notes)
                except NoMatchError as error:
                    waiting.append((path, error))
        for path, reason in waiting:
            with naming(path):
                if (key := _linking_column(obs, self._sheets[path], LEAST_LINKED)) is None:
                    raise reason
                obs = self._joined(obs, path, key, notes)
        if self._sheets:
            data.obs = obs

    def _joined(self, obs: pd.DataFrame, path: Path, key: str | None, notes: Notes) -> pd.DataFrame:
        if key is not None:
            notes.add(f"Joined {file_name(path)} through the samples' {key!r}.")
        return join(
            obs,
            self._sheets[path].annotate(list(obs.index) if key is None else _as_ids(obs[key]), notes),
            notes,
        )


def _load(path: Path, decimal: str | None, cls_codes: str | None) -> Sheet | Classes:
    with naming(path):
        if suffix(path) == ".cls":
            return Classes(read_text(path).splitlines(), cls_codes)
        if suffix(path) in UNSUPPORTED:
            raise ValueError(UNSUPPORTED[suffix(path)])
        if suffix(path) in _workbook.SUFFIXES:
            return Sheet(list(_workbook.read_worksheets(path).values()), decimal)
        return Sheet([Grid.from_text(read_text(path))], decimal)


def _linking_column(obs: pd.DataFrame, sheet: Sheet | Classes, least_ids: int) -> str | None:
    """The column of text that is varied enough to hold IDs, and most of whose values the sheet lists."""
    shares = {
        name: sheet.share(list(set(ids) - {""}))
        for name, values in obs.items()
        if values.dtype.kind not in "fb"
        and len(set(ids := _as_ids(values)) - {""}) >= (least_ids and max(len(obs) / 4, least_ids))
        if values.dtype.kind == "O" or is_id_header(str(name))
    }
    return max(shares, key=shares.__getitem__) if max(shares.values(), default=0) >= 0.5 else None


def _as_ids(values: pd.Series) -> list[str]:
    return ["" if pd.isna(value) else str(value) for value in values]
