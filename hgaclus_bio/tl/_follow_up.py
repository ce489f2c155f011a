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

# These say what happened, whatever the column is called.
_EVENT = re.compile(
    r"dead.*|died.*|death.*|deceased|expired|event|relapsed?|recurrence|recurred.*|progress(ed|ion)|metastasis"
)
_NO_EVENT = re.compile(rf"alive.*|living|survived|censored|not? ({_EVENT.pattern})|\w+ ?free")
# These only affirm or deny the column's name.
_YES, _NO = {"1", "true", "yes", "y", "t"}, {"0", "false", "no", "n", "f"}
_NAMES_NO_EVENT = re.compile(r"censored|cnsr|alive|living|survived|survivor")
_NAMES_EVENT = re.compile(r"\b(event|status|dead|death|died|deceased)\b")
_NEGATION = re.compile(r"\b(no|not|non|without)\b|\bun(?=censored)")
_NAMES_EITHER = re.compile(r"(?<!con)cens(?!us)|\bfree( status)?$|^survival$")
"""Some data sets mark events under such a name, and others their absence."""
_LEGEND = re.compile(r"(\d)\s*[=:]\s*([^\W\d][^\d,;()\[\]]*)")
"""As in "status (0=alive, 1=dead)"."""
_WAY_OUT = "Name the value that marks an event with event_value (--event-value)"

_DATES = {
    "YYYYMMDD": (19000101, 21001231),
    "years": (1950, 2100),
    "days since 1900, as spreadsheets count them": (25000, 55000),
    "seconds since 1970": (3e8, 4e9),
    "numbers": (10_000, np.inf),
}
"""Real follow-up never lies wholly within one of these ranges: someone's is short."""
_ENDPOINTS = {
    "os|overall": "Overall survival",
    "dss": "Disease-specific survival",
    "pfs|pfi|progression free": "Progression-free survival",
    "dfs|dfi|disease free": "Disease-free survival",
    "rfs|relapse free|recurrence free": "Relapse-free survival",
    "dmfs": "Distant metastasis-free survival",
    "efs|event free": "Event-free survival",
}
SAME_TIME = np.sqrt(np.finfo(float).eps)
DAYS_A_YEAR = 365.25
MOST_YEARS_IN_DAYS = 3


def endpoint(params: Mapping[str, Any]) -> str:
    """What the columns' names say is measured.

    >>> endpoint({"time": "t.os", "event": "e.os"}), endpoint({"time": "months", "event": "status"})
    ('Overall survival', 'Survival')
    """
    words = words_of(f"{params['time']} {params['event']}")
    return next(
        (name for pattern, name in _ENDPOINTS.items() if re.search(rf"\b({pattern})\b", words)), "Survival"
    )


def time_axis(params: Mapping[str, Any], longest: float) -> tuple[float, str]:
    """What to divide the times by for showing them, and the unit that they have then.

    >>> time_axis({"time": "days_to_death"}, 4000), time_axis({"time": "t"}, 9)
    ((365.25, 'years'), (1, 'units of t'))
    """
    if params.get("time_unit"):
        return 1, params["time_unit"]
    found = re.search(r"\b(day|week|month|year)s?\b", words_of(params["time"]))
    unit = params.get("known_unit") or (f"{found[1]}s" if found else f"units of {params['time']}")
    return (
        (DAYS_A_YEAR, "years") if unit == "days" and longest > MOST_YEARS_IN_DAYS * DAYS_A_YEAR else (1, unit)
    )


def follow_up(
    adata: AnnData, time: str, event: str, event_value: object, groups: pd.Series | str
) -> tuple[pd.DataFrame, list[str]]:
    """The cluster, time and event of each sample that has all three, and the values that mark an event."""
    codes = as_groups(column(adata, event, "event"))
    marks = _event_values(event, list(codes.cat.categories), event_value)
    happened = codes.isin(marks).astype(float).where(codes.notna())
    data = pd.DataFrame({"cluster": groups, "time": _times(adata, time), "event": happened}).dropna()
    if not data["event"].any():
        raise ValueError(
            f"event={event!r} marks no event among the {len(data)} samples with a follow-up time."
        )
    return data, marks


def _times(adata: AnnData, name: str) -> pd.Series:
    values = column(adata, name, "time")
    if values.dtype.kind == "m":
        values = values / pd.Timedelta(days=1)
    elif values.dtype.kind not in "iuf":
        values = as_groups(values).astype(object)
    times = pd.to_numeric(values, errors="coerce").astype(float)
    is_negative = times < 0
    if len(
        wrong := np.flatnonzero(
            values.notna() & ~np.isfinite(times) | (is_negative & (is_negative.mean() > 0.5))
        )
    ):
        raise ValueError(
            f"time={name!r} must hold follow-up times of zero or more, but sample "
            f"{adata.obs_names[wrong[0]]!r} has {str(values[wrong[0]])!r}."
        )
    least, words = times[times > 0].min(), words_of(name)
    is_in_small_units = bool(re.search(r"\b(hour|minute|second)s?\b", words))
    is_named_date = bool(re.search(r"\bdate\b", words)) and not re.search(
        r"\b(day|week|month|year)s?\b", words
    )
    for kind, (first, last) in _DATES.items():
        if (first <= least and times.max() <= last and not is_in_small_units) or (
            is_named_date and last == np.inf
        ):
            raise ValueError(
                f"time={name!r} holds dates as {kind}, such as {least:.0f}, and not durations. Subtract the date "
                "on which follow-up began."
            )
    if is_negative.any():
        warnings.warn(
            f"Left out for a negative {name!r}: {some(adata.obs_names[is_negative])}.", stacklevel=4
        )
    return _with_ties(times.mask(is_negative))


def _with_ties(times: pd.Series) -> pd.Series:
    """Times that differ only by rounding, as after a subtraction, become one, as in R's survival package."""
    distinct = np.unique(times.dropna())
    is_new = np.diff(distinct, prepend=-np.inf) > SAME_TIME * max(1, distinct.sum() / max(len(distinct), 1))
    return times.map(pd.Series(distinct[is_new][is_new.cumsum() - 1], distinct))


def _event_values(name: str, levels: list[str], event_value: object) -> list[str]:
    if event_value is not None:
        if not (marks := list(as_groups(pd.Series([event_value])).cat.categories.intersection(levels))):
            raise ValueError(f"event_value={event_value!r} is not among the values {levels[:10]}.")
        return marks
    # cBioPortal writes "1:DECEASED" and "0:LIVING".
    codes = {level: level.split(":")[0].strip().lower() for level in levels}
    legend = {code: text.strip(" /") for code, text in _LEGEND.findall(name)}
    texts = {level: legend.get(level, max(level.split(":"), key=len)) for level in levels}
    said = {level: _meaning(text) for level, text in texts.items()}
    if competing := [level for level in levels if said[level] and "other" in words_of(texts[level]).split()]:
        raise ValueError(
            f"event={name!r} holds {competing[0]!r}, which may count as an event or not. {_WAY_OUT}."
        )
    if None not in said.values():
        return [level for level in levels if said[level]]
    answers = {level: text.strip().lower() for level, text in texts.items()}
    are_answers = set(answers.values()) <= _YES | _NO
    codes = answers if are_answers else codes

    is_r_coding = set(codes.values()) == {"1", "2"}
    yes, no = ({"2"}, {"1"}) if is_r_coding else (_YES, _NO)
    if not all(codes[level] in yes | no or said[level] is not None for level in levels):
        raise ValueError(
            f"event={name!r} holds {levels[:10]}. {_WAY_OUT}, or code events as 1 and censoring as 0."
        )
    # Whether "yes" is the event: by the values that have words too, or else by the column's name.
    votes = {
        said[level] == (codes[level] in yes)
        for level in levels
        if said[level] is not None and codes[level] in yes | no
    }
    has_unknown_words = not are_answers and any(texts[level] != level for level in levels)
    votes = votes or (
        {False, True} if has_unknown_words else _name_votes(words_of(_LEGEND.sub("", name)), is_r_coding)
    )
    if len(votes) > 1:
        raise ValueError(
            f"event={name!r} holds {levels[:10]}, and may mark either the events or censoring. {_WAY_OUT}."
        )
    marking = yes if votes.pop() else no
    return [level for level in levels if said[level] or (said[level] is None and codes[level] in marking)]


def _meaning(text: str) -> bool | None:
    words = words_of(text.replace("_", " "))
    return False if _NO_EVENT.fullmatch(words) else True if _EVENT.fullmatch(words) else None


def _name_votes(words: str, is_r_coding: bool) -> set[bool]:
    """Whether a column of this name marks the events; both answers if it could be either."""
    is_negated = bool(_NEGATION.search(words))
    if _NAMES_NO_EVENT.search(words):
        return {False, True} if is_r_coding or _NAMES_EVENT.search(words) else {is_negated}
    return {False, True} if _NAMES_EITHER.search(words) or (is_negated and is_r_coding) else {not is_negated}
