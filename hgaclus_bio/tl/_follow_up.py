"""Read follow-up from the sample sheet: how long it lasted, and whether it ended in the event."""

import re
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from ..core.runtime.naming import some
from ._columns import as_groups, column, words_of
from ._event_coding import event_values

_DATE_RANGES = {
    "YYYYMMDD": (19000101, 21001231),
    "years": (1950, 2100),
    "days since 1900, as spreadsheets count them": (25000, 55000),
    "seconds since 1970": (3e8, 4e9),
    "numbers": (10_000, np.inf),
}
"""Real follow-up never lies wholly within one of these ranges, since some patient's is short."""
_TIME_UNIT = re.compile(r"\b(day|week|month|year)s?\b")
_SMALL_TIME_UNIT = re.compile(r"\b(hour|minute|second)s?\b")
_ENDPOINTS = {
    "os|overall": "Overall survival",
    "dss": "Disease-specific survival",
    "pfs|pfi|progression free": "Progression-free survival",
    "dfs|dfi|disease free": "Disease-free survival",
    "rfs|relapse free|recurrence free": "Relapse-free survival",
    "dmfs": "Distant metastasis-free survival",
    "efs|event free": "Event-free survival",
}
TIE_TOLERANCE = np.sqrt(np.finfo(float).eps)
"""Times are tied if they differ by no more than this, or than this share of the mean time."""
MAX_NEGATIVE_SHARE = 0.5
"""A column with more negative times is refused. Fewer are left out with a warning."""
DAYS_PER_YEAR = 365.25
MAX_YEARS_SHOWN_AS_DAYS = 3


def endpoint(params: Mapping[str, Any]) -> str:
    """What the columns' names say is measured.

    >>> endpoint({"time": "t.os", "event": "e.os"}), endpoint({"time": "months", "event": "status"})
    ('Overall survival', 'Survival')
    """
    words = words_of(f"{params['time']} {params['event']}")
    for pattern, name in _ENDPOINTS.items():
        if re.search(rf"\b({pattern})\b", words):
            return name
    return "Survival"


def time_axis(params: Mapping[str, Any], longest: float) -> tuple[float, str]:
    """What to divide the times by for showing them, and the unit that they have then.

    >>> time_axis({"time": "days_to_death"}, 4000), time_axis({"time": "t"}, 9)
    ((365.25, 'years'), (1, 'units of t'))
    """
    if params.get("time_unit"):
        return 1, params["time_unit"]
    in_name = _TIME_UNIT.search(words_of(params["time"]))
    unit = params.get("known_unit") or (f"{in_name[1]}s" if in_name else f"units of {params['time']}")
    if unit == "days" and longest > MAX_YEARS_SHOWN_AS_DAYS * DAYS_PER_YEAR:
        return DAYS_PER_YEAR, "years"
    return 1, unit


def follow_up(
    adata: AnnData, time: str, event: str, event_value: object, groups: pd.Series | str
) -> tuple[pd.DataFrame, list[str]]:
    """The cluster, time and event of each sample that has all three, and the values that mark an event."""
    status = as_groups(column(adata, event, "event"))
    marks = event_values(event, list(status.cat.categories), event_value)
    has_event = status.isin(marks).astype(float).where(status.notna())
    data = pd.DataFrame({"cluster": groups, "time": _times(adata, time), "event": has_event}).dropna()
    if not data["event"].any():
        raise ValueError(
            f"event={event!r} marks no event among the {len(data)} samples with a follow-up time."
        )
    return data, marks


def _times(adata: AnnData, name: str) -> pd.Series:
    """The column as numbers, with NaN for a missing or negative time. Time spans become days."""
    values = column(adata, name, "time")
    if values.dtype.kind == "m":
        values = values / pd.Timedelta(days=1)
    elif values.dtype.kind not in "iuf":
        values = as_groups(values).astype(object)
    times = pd.to_numeric(values, errors="coerce").astype(float)

    is_negative = times < 0
    is_invalid = values.notna() & ~np.isfinite(times)
    if is_negative.mean() > MAX_NEGATIVE_SHARE:
        is_invalid |= is_negative
    if is_invalid.any():
        first = is_invalid.argmax()
        raise ValueError(
            f"time={name!r} must hold follow-up times of zero or more, but sample "
            f"{adata.obs_names[first]!r} has {str(values[first])!r}."
        )
    _refuse_dates(name, times)
    if is_negative.any():
        warnings.warn(
            f"Left out for a negative {name!r}: {some(adata.obs_names[is_negative])}.", stacklevel=4
        )
    return _with_ties(times.mask(is_negative))


def _refuse_dates(name: str, times: pd.Series) -> None:
    """Dates are known by their range, or by a name that says "date" and has no unit of time."""
    words, shortest, longest = words_of(name), times[times > 0].min(), times.max()
    formats = []
    if not _SMALL_TIME_UNIT.search(words):
        formats += [kind for kind, (low, high) in _DATE_RANGES.items() if low <= shortest and longest <= high]
    if "date" in words.split() and not _TIME_UNIT.search(words):
        formats.append("numbers")
    if formats:
        raise ValueError(
            f"time={name!r} holds dates as {formats[0]}, such as {shortest:.0f}, and not durations. Subtract the date "
            "on which follow-up began."
        )


def _with_ties(times: pd.Series) -> pd.Series:
    """Times that differ only by rounding, as after a subtraction, become one, as in R's survival package."""
    distinct = np.unique(times.dropna())
    mean_time = distinct.sum() / max(len(distinct), 1)
    starts_run = np.diff(distinct, prepend=-np.inf) > TIE_TOLERANCE * max(1, mean_time)
    first_of_run = distinct[starts_run][starts_run.cumsum() - 1]
    return times.map(pd.Series(first_of_run, distinct))
