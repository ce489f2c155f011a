"""Read follow-up from the sample sheet: how long it lasted, and whether it ended in the event."""

import re
import warnings

import numpy as np
import pandas as pd
from anndata import AnnData

from ..core.runtime.naming import some
from ._columns import as_groups, column, words_of

# These say what happened, whatever the column is called.
_EVENT = re.compile(
    r"dead.*|died.*|death|deceased|event|relapsed?|recurrence|recurred.*|progress(ed|ion)|metastasis"
)
_NO_EVENT = re.compile(
    r"alive.*|living|censored|no (event|relapse|recurrence|progression|metastasis)|(disease|progression|event|relapse) ?free"
)
# These only affirm or deny the column's name.
_YES, _NO = {"1", "true", "yes", "y", "t"}, {"0", "false", "no", "n", "f"}
_NAMES_NO_EVENT = re.compile(r"\b(censored|cnsr|alive|living|survived|survivor)\b")
_NAMES_EVENT = re.compile(r"\b(event|status|dead|death|died|deceased)\b")
_NAMES_EITHER = re.compile(r"\b(cens|censor|censoring|censure)\b|\bfree$")
"""Some data sets mark events under such a name, and others their absence."""
_WAY_OUT = "Name the value that marks an event with event_value (--event-value)"

_DATES = {
    "YYYYMMDD": (19000101, 21001231),
    "years": (1950, 2100),
    "days since 1900, as spreadsheets count them": (25000, 55000),
    "seconds since 1970": (3e8, 4e9),
}
"""Real follow-up never lies wholly within one of these ranges: someone's is short."""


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
    for kind, (first, last) in _DATES.items():
        if first <= times.min() and times.max() <= last:
            raise ValueError(
                f"time={name!r} holds dates as {kind}, such as {times.min():.0f}, and not durations. Subtract the date "
                "on which follow-up began."
            )
    if is_negative.any():
        warnings.warn(
            f"Left out for a negative {name!r}: {some(adata.obs_names[is_negative])}.", stacklevel=4
        )
    return times.mask(is_negative)


def _event_values(name: str, levels: list[str], event_value: object) -> list[str]:
    if event_value is not None:
        if not (marks := list(as_groups(pd.Series([event_value])).cat.categories.intersection(levels))):
            raise ValueError(f"event_value={event_value!r} is not among the values {levels[:10]}.")
        return marks
    # cBioPortal writes "1:DECEASED" and "0:LIVING".
    codes = {level: level.split(":")[0].strip().lower() for level in levels}
    said = {level: _meaning(level.split(":")[-1]) for level in levels}
    if None not in said.values():
        return [level for level in levels if said[level]]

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
    votes = votes or _name_votes(words_of(name), is_r_coding)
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
    if _NAMES_NO_EVENT.search(words):
        return {False, True} if is_r_coding or _NAMES_EVENT.search(words) else {False}
    return {False, True} if _NAMES_EITHER.search(words) else {True}
