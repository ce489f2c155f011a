"""Annotations that sit among a plain table's values, where they would pass for samples or genes.

No list of words knows them all. A stray lies at an edge of the values, is named unlike its neighbours, and has values
unlike theirs. Where its name and its values both say so, it becomes an annotation. Where only one does, the file is
refused, unless it could be a transgene at the end of the genes or an empty control among the samples.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from itertools import takewhile
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import NDArray

from .._gene_ids.symbols import is_symbol
from ..core.runtime.naming import some
from ._annotations import storable_names, words
from ._notes import Notes
from ._vocabulary import hints_at_annotation, is_annotation_header, is_counter, is_gene_id, is_summary

JUDGED_GENES, JUDGED_SAMPLES = 1000, 200
LEAST_SAMPLES = 3
LEVEL_FOLD = 20
"""A sample's typical value is within this factor of the other samples', or within six of their deviations."""
LEAST_GENES = 30
"""Fewer give no correlation to go by."""
ALIKE, UNLIKE = 0.7, 0.3
"""Where samples correlate at the first with their median, one that stays under the second is of another kind."""
LEAST_COPIES, COPY_CORRELATION = 3, 0.9
RARE_NAMES = 0.05
"""Words among gene IDs stand out if they are under this share of the names in the middle."""

_DATE = re.compile(
    r"\d\d?-(Mar|Sep|Dec|Feb|Oct|Nov|Apr)|(Mar|Sep|Dec)-\d\d|\d{4}-(03|09|12)-\d\d\b.*", re.IGNORECASE
)
_UNNAMED = re.compile(r"(line|row) \d+")
_WAY_OUT = (
    "List the annotations with annotations= (--annotations A,B), or pass an empty list (--annotations none)."
)


def without_strays(
    adata: AnnData, given: Collection[str] | None, judge_samples: bool, notes: Notes
) -> AnnData:
    """Move the annotations among the samples to ``var``, and those among the genes to ``obs``."""
    if (counters := np.fromiter(map(is_counter, adata.var_names), bool)).any():
        notes.add(f"Left out the tallies of unassigned reads, {some(adata.var_names[counters])}.")
        adata = adata[:, ~counters].copy()
    if given is not None:
        if unknown := [
            name
            for name in given
            if not any(name in side for side in (adata.obs_names, adata.var_names, adata.obs, adata.var))
        ]:
            raise ValueError(f"annotations names {some(unknown)}, which no row or column is called.")
        samples, genes = adata.obs_names.isin(list(given)), adata.var_names.isin(list(given))
    else:
        genes = _stray_genes(adata, notes)
        samples = _stray_samples(adata, ~genes) if judge_samples else np.zeros(adata.n_obs, bool)
    if samples.any() or genes.any():
        moved = [*adata.obs_names[samples], *adata.var_names[genes]]
        notes.warn(f"Kept as annotations, not as values: {some(moved, 10)}.")
        values, obs, var = adata.X, adata.obs[~samples], adata.var[~genes]
        adata = AnnData(
            values[np.ix_(~samples, ~genes)],
            _with_columns(obs, adata.var_names[genes], values[np.ix_(~samples, genes)].T),
            _with_columns(var, adata.obs_names[samples], values[np.ix_(samples, ~genes)]),
        )
    if dates := [name for name in adata.var_names if _DATE.fullmatch(name)]:
        notes.warn(
            f"The genes {some(dates, 10)} look like symbols that a spreadsheet turned into dates, such as MARCH1."
        )
    return adata


def _with_columns(frame: pd.DataFrame, names: pd.Index, columns: NDArray[np.float64]) -> pd.DataFrame:
    stored = storable_names([*frame.columns, *names])[frame.shape[1] :]
    whole = (values.astype(int) if np.all(values % 1 == 0) else values for values in columns)
    return frame.assign(**dict(zip(stored, whole, strict=True)))


def _stray_genes(adata: AnnData, notes: Notes) -> NDArray[np.bool_]:
    names, values = list(adata.var_names), adata.X
    middle = names[len(names) // 4 : len(names) - len(names) // 4][:: 1 + len(names) // JUDGED_GENES]
    # Where no gene has a small letter, a capitalised word stands out too.
    word = re.compile(
        r"[a-z][a-z _.]+" if any(name != name.upper() for name in middle) else r"[A-Za-z][a-z][A-Za-z _.]*"
    )
    are_words_rare = len(middle) > 1 and np.mean([bool(word.fullmatch(name)) for name in middle]) < RARE_NAMES

    are_ids = len(middle) > 1 and np.mean([is_gene_id(name) for name in middle]) > 1 - RARE_NAMES

    def is_odd(name: str) -> bool:
        is_hinted = not re.search(r"\d", name) and (
            (are_words_rare and hints_at_annotation(name))
            or (is_annotation_header(name) and not is_summary(name))
        )
        # Control probes and spike-ins have long numbers or a prefix.
        is_no_id = are_ids and not is_gene_id(name) and not re.search(r"\d{3}|^[A-Z]+-", name)
        is_second_header = name == names[0] and _UNNAMED.fullmatch(name) and not adata.obs_names.is_unique
        is_word = are_words_rare and word.fullmatch(name)
        return bool(is_hinted or is_no_id or is_word or is_second_header) and not is_symbol(name)

    odd = _at_edges(names, is_odd)
    if not odd.any() or odd.all():
        return np.zeros(len(names), bool)
    usual, strays = values[:, np.flatnonzero(~odd)[:: 1 + len(names) // JUDGED_GENES]], odd.copy()
    for at in np.flatnonzero(odd):
        own = values[:, at]
        is_in_range = np.isnan(own).all() or np.nanmin(usual) <= np.nanmedian(own) <= np.nanmax(usual)
        is_unlike = np.nan_to_num(own).any() and (_are_whole(own) != _are_whole(usual) or not is_in_range)
        strays[at] = is_unlike or hints_at_annotation(names[at]) or is_annotation_header(names[at])
        if strays[at]:
            continue
        if odd[:at].all():
            raise ValueError(
                f"{names[at]!r} is not named like the other genes, and may be an annotation. {_WAY_OUT}"
            )
        # Transgenes such as tdTomato are added at the end.
        notes.warn(f"Took {names[at]!r} for a gene, by its values, though it is not named like the others.")
    return strays


def _stray_samples(adata: AnnData, genes: NDArray[np.bool_]) -> NDArray[np.bool_]:
    names, strays = list(adata.obs_names), np.zeros(adata.n_obs, bool)
    if len(names) < LEAST_SAMPLES:
        return strays
    columns = np.flatnonzero(genes)[:: 1 + adata.n_vars // JUDGED_GENES]
    numbered = np.mean([bool(re.search(r"\d", name)) for name in names]) >= 0.5
    repeated = set(adata.obs_names[adata.obs_names.duplicated()])
    uses = Counter(word for name in names for word in set(words(name)))

    def is_odd(name: str) -> bool:
        has_own_hint = any(uses[word] == 1 and hints_at_annotation(word) for word in words(name))
        return name not in repeated and (has_own_hint or not (numbered and re.search(r"\d", name)))

    odd = _at_edges(names, is_odd)
    rows = np.flatnonzero(~odd if (~odd).sum() >= 2 else np.ones(len(names), bool))
    usual = _Usual(adata.X[np.ix_(rows[:: 1 + len(rows) // JUDGED_SAMPLES], columns)])
    edges = _at_edges(range(len(names)), lambda at: bool(odd[at] and usual.differs(adata.X[at, columns])))
    for at in np.flatnonzero(odd):
        is_hinted = hints_at_annotation(names[at]) and not re.search(r"\d", names[at])
        strays[at] = edges[at] and hints_at_annotation(names[at])
        is_doubtful = edges[at] and len(names) > LEAST_SAMPLES and not usual.is_fainter(adata.X[at, columns])
        if not strays[at] and (
            is_doubtful or (is_hinted and numbered and usual.is_unrelated(adata.X[at, columns]))
        ):
            raise ValueError(
                f"{names[at]!r} is unlike the other samples, and may be an annotation of the genes. {_WAY_OUT}"
            )
    for name, values in adata.var.select_dtypes("number").items():
        if hints_at_annotation(str(name), summaries=False) and usual.resembles(
            values.to_numpy(float)[columns]
        ):
            raise ValueError(
                f"the column {name!r} is named like an annotation, but has values like a sample's. Pick the samples "
                "with columns= (--columns), a pattern that their names match."
            )
    _refuse_two_quantities(adata.X[np.ix_(~strays, columns)], adata.obs_names[~strays])
    return strays


class _Usual:
    """What the samples' values are like."""

    def __init__(self, values: NDArray[np.float64]) -> None:
        logs = _logs(values)
        self.are_whole, self.profile = (
            np.median([_are_whole(row) for row in values]) > 0.5,
            np.median(logs, axis=0),
        )
        self.level = np.median(levels := np.abs(logs).mean(axis=1))
        self.slack = max(np.log(LEVEL_FOLD), 6 * 1.4826 * np.median(np.abs(levels - self.level)))
        self.has_profile = (
            len(self.profile) >= LEAST_GENES and np.median([self._correlation(row) for row in values]) > ALIKE
        )

    def differs(self, values: NDArray[np.float64]) -> bool:
        if not np.ptp(np.nan_to_num(values)):  # Such as the baseline of ratios.
            return False
        is_off_level = abs(np.abs(_logs(values)).mean() - self.level) > self.slack
        is_off_profile = self.has_profile and self._correlation(values) < UNLIKE
        return bool(_are_whole(values) != self.are_whole or is_off_level or is_off_profile)

    def is_fainter(self, values: NDArray[np.float64]) -> bool:
        """As an empty control or a failed library is."""
        return bool(_are_whole(values) == self.are_whole and np.abs(_logs(values)).mean() < self.level)

    def is_unrelated(self, values: NDArray[np.float64]) -> bool:
        return self._correlation(values) < ALIKE

    def resembles(self, values: NDArray[np.float64]) -> bool:
        return bool(self.has_profile and not self.differs(values) and not self.is_unrelated(values))

    def _correlation(self, values: NDArray[np.float64]) -> float:
        one, other = (each - each.mean() for each in (_logs(values), self.profile))
        return float(one @ other / max(np.linalg.norm(one) * np.linalg.norm(other), 1e-300))


def _refuse_two_quantities(values: NDArray[np.float64], names: pd.Index) -> None:
    """As many columns of whole numbers as of fractions, or twice as many, are counts beside normalised values."""
    whole = np.array([_are_whole(row) for row in values])
    if values.shape[1] >= LEAST_GENES and (word := _word_of_copies(values, names)):
        raise ValueError(
            f"the columns with {word!r} in their names repeat the others on another scale: they may be two quantities. "
            "Pick the samples with columns= (--columns), a pattern that their names match."
        )
    if (
        values.shape[1] >= LEAST_GENES
        and whole.sum() >= 2
        and (~whole).sum() in (whole.sum(), 2 * whole.sum())
    ):
        raise ValueError(
            f"some columns hold whole numbers, such as {names[whole][0]!r}, and others fractions, such as "
            f"{names[~whole][0]!r}: they may be two quantities. Pick the samples with columns= (--columns), a pattern "
            "that their names match."
        )


def _word_of_copies(values: NDArray[np.float64], names: pd.Index) -> str | None:
    """A word in half of the names, if those columns deviate from their mean as the others do, at another level."""
    parts = [set(words(name)) for name in names]
    for word, count in Counter(word for own in parts for word in own).items():
        if 2 * count != len(names) or count < LEAST_COPIES:
            continue
        has_word = np.array([word in own for own in parts])
        one, other = (_logs(values[half][:JUDGED_SAMPLES]) for half in (has_word, ~has_word))
        if abs(one.mean() - other.mean()) < np.log(2):
            continue
        one, other = (
            half - half.mean(axis=0) - half.mean(axis=1, keepdims=True) + half.mean() for half in (one, other)
        )
        if (one * other).sum() > COPY_CORRELATION * np.linalg.norm(one) * np.linalg.norm(other):
            return word
    return None


def _at_edges(items: Sequence[Any], test: Callable[[Any], object]) -> NDArray[np.bool_]:
    """The runs at either end whose items all pass the test."""
    found = np.zeros(len(items), bool)
    for positions in (range(len(items)), range(len(items) - 1, -1, -1)):
        found[list(takewhile(lambda at: test(items[at]), positions))] = True
    return found


def _are_whole(values: NDArray[np.float64]) -> bool:
    return np.array_equal(values, np.rint(values), equal_nan=True)


def _logs(values: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.nan_to_num(np.sign(values) * np.log1p(np.abs(values)), posinf=0, neginf=0)
