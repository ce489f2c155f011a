"""Decide which values of a survival column mark the event, and refuse to guess where that is in doubt.

The evidence, strongest first:

1. words that say what happened, in the values ("1:DECEASED") or in a legend in the column's name ("0=alive");
2. for a yes-or-no code, what another value that has both a code and such words shows;
3. the column's name: "yes" is the event, unless the name is like "censored" or "no_relapse".
"""

import re
from typing import NamedTuple

import pandas as pd

from ._columns import as_groups, words_of

# Values that say what happened, whatever the column is called.
_EVENT_WORDS = re.compile(
    r"dead.*|died.*|death.*|deceased|expired|event|relapsed?|recurrence|recurred.*|progress(ed|ion)|metastasis"
)
_CENSORED_WORDS = re.compile(rf"alive.*|living|survived|censored|not? ({_EVENT_WORDS.pattern})|\w+ ?free")
# Values that only affirm or deny the column's name.
_YES = {"1", "true", "yes", "y", "t"}
_NO = {"0", "false", "no", "n", "f"}
_R_YES, _R_NO = {"2"}, {"1"}

# Words in the column's name.
_CENSORED_NAME = re.compile(r"censored|cnsr|alive|living|survived|survivor")
_EVENT_NAME = re.compile(r"\b(event|status|dead|death|died|deceased)\b")
_NEGATION = re.compile(r"\b(no|not|non|without)\b|\bun(?=censored)")
_AMBIGUOUS_NAME = re.compile(r"(?<!con)cens(?!us)|\bfree( status)?$|^survival$")
"""Some data sets mark events under such a name, and others their absence."""
_LEGEND = re.compile(r"(\d)\s*[=:]\s*([^\W\d][^\d,;()\[\]]*)")
"""As in "status (0=alive, 1=dead)"."""

_ADVICE = "Name the value that marks an event with event_value (--event-value)"
_MAX_VALUES_SHOWN = 10


class _Value(NamedTuple):
    """One distinct value of the column. cBioPortal writes both a code and a description, as in "1:DECEASED"."""

    text: str
    code: str
    description: str
    """From the legend, or else the longest part of the text; the text itself if it has no parts."""
    is_event: bool | None
    """What the description says; None if it does not say."""


def event_values(name: str, levels: list[str], event_value: object) -> list[str]:
    """Those of the `levels` of the column `name` that mark an event. A given `event_value` settles it.

    >>> event_values("status", ["0:LIVING", "1:DECEASED"], None), event_values("censored", ["0", "1"], None)
    (['1:DECEASED'], ['0'])
    """
    shown = levels[:_MAX_VALUES_SHOWN]
    if event_value is not None:
        given = as_groups(pd.Series([event_value])).cat.categories
        if not (marks := list(given.intersection(levels))):
            raise ValueError(f"event_value={event_value!r} is not among the values {shown}.")
        return marks

    legend = {code: text.strip(" /") for code, text in _LEGEND.findall(name)}
    values = [_parsed(level, legend) for level in levels]
    for value in values:
        # "Died of other causes" is an event in overall survival, and not in disease-specific survival.
        if value.is_event and "other" in words_of(value.description).split():
            raise ValueError(
                f"event={name!r} holds {value.text!r}, which may count as an event or not. {_ADVICE}."
            )
    if all(value.is_event is not None for value in values):
        return [value.text for value in values if value.is_event]

    values = _with_answers_as_codes(values)
    event_codes = _event_codes(name, values, shown)
    return [
        value.text
        for value in values
        if (value.code in event_codes if value.is_event is None else value.is_event)
    ]


def _parsed(text: str, legend: dict[str, str]) -> _Value:
    parts = text.split(":")
    description = legend.get(text, max(parts, key=len))
    words = words_of(description.replace("_", " "))
    is_event = None
    if _CENSORED_WORDS.fullmatch(words):
        is_event = False
    elif _EVENT_WORDS.fullmatch(words):
        is_event = True
    return _Value(text, parts[0].strip().lower(), description, is_event)


def _answer(value: _Value) -> str:
    return value.description.strip().lower()


def _are_yes_or_no(values: list[_Value]) -> bool:
    return all(_answer(value) in _YES | _NO for value in values)


def _with_answers_as_codes(values: list[_Value]) -> list[_Value]:
    """Under a legend such as "1=yes, 2=no", the answers replace the numbers."""
    return [value._replace(code=_answer(value)) for value in values] if _are_yes_or_no(values) else values


def _event_codes(name: str, values: list[_Value], shown: list[str]) -> set[str]:
    """The codes that mark an event: all the ways to write yes, or all those to write no."""
    is_r_coding = {value.code for value in values} == _R_YES | _R_NO
    yes, no = (_R_YES, _R_NO) if is_r_coding else (_YES, _NO)
    if any(value.is_event is None and value.code not in yes | no for value in values):
        raise ValueError(f"event={name!r} holds {shown}. {_ADVICE}, or code events as 1 and censoring as 0.")

    by_descriptions = {
        value.is_event == (value.code in yes)
        for value in values
        if value.is_event is not None and value.code in yes | no
    }
    has_unknown_words = not _are_yes_or_no(values) and any(
        value.description != value.text for value in values
    )
    if by_descriptions:
        yes_is_event = by_descriptions.pop() if len(by_descriptions) == 1 else None
    elif has_unknown_words:
        yes_is_event = None
    else:
        yes_is_event = _name_says_yes_is_event(name, is_r_coding)
    if yes_is_event is None:
        raise ValueError(
            f"event={name!r} holds {shown}, and may mark either the events or censoring. {_ADVICE}."
        )
    return yes if yes_is_event else no


def _name_says_yes_is_event(name: str, is_r_coding: bool) -> bool | None:
    """None if a column of this name could be either way round."""
    words = words_of(_LEGEND.sub("", name))
    is_negated = bool(_NEGATION.search(words))
    if _CENSORED_NAME.search(words):
        return None if is_r_coding or _EVENT_NAME.search(words) else is_negated
    if _AMBIGUOUS_NAME.search(words) or (is_negated and is_r_coding):
        return None
    return not is_negated
