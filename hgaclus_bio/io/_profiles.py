"""Tell from their values whether the supposed samples of a table are all the same kind of measurement."""

from collections import Counter

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..core.stats.robust import robust_sd
from ._cells import words

SAMPLES_CHECKED = 200
"""About how many samples stand for all of them."""
HOW_TO_PICK_COLUMNS = "Pick the samples with columns= (--columns), a pattern that their names match."

_MIN_GENES = 30
"""With fewer, neither a correlation nor a lack of fractions is taken as evidence."""
_LEVEL_FOLD, _LEVEL_DEVIATIONS = 20, 6
"""A sample's mean level is within this factor of the typical one, or within this many standard deviations."""

_HIGH_CORRELATION, _LOW_CORRELATION = 0.7, 0.3
"""If the samples correlate highly with their median profile, one with a low correlation is not a sample."""
_MIN_COPIES, _COPY_FOLD, _COPY_CORRELATION = 3, 2, 0.9
"""This many columns are rescaled copies of the rest if their level differs by this factor, and they correlate so."""


class TypicalSample:
    """The median of some samples x genes, to compare one more sample with."""

    def __init__(self, samples: NDArray[np.float64]) -> None:
        logs = _signed_logs(samples)
        levels = np.abs(logs).mean(axis=1)
        self._has_integers = np.median([are_integers(sample) for sample in samples]) > 0.5
        self._profile = np.median(logs, axis=0)
        self._level = np.median(levels)
        deviation = robust_sd(levels)
        self._level_tolerance = max(np.log(_LEVEL_FOLD), _LEVEL_DEVIATIONS * deviation)
        self._samples_share_profile = (
            len(self._profile) >= _MIN_GENES
            and np.median([self._correlation(sample) for sample in samples]) > _HIGH_CORRELATION
        )

    def differs_from(self, values: NDArray[np.float64]) -> bool:
        """Whether `values` are another type of number, at another level, or lack the samples' shared profile."""
        if not np.ptp(np.nan_to_num(values)):  # A constant sample may be the baseline of ratios.
            return False
        return bool(
            are_integers(values) != self._has_integers
            or abs(_level(values) - self._level) > self._level_tolerance
            or (self._samples_share_profile and self._correlation(values) < _LOW_CORRELATION)
        )

    def is_stronger_than(self, values: NDArray[np.float64]) -> bool:
        """Whether `values` are the same type of number but lower, as an empty control's or a failed library's are."""
        return bool(are_integers(values) == self._has_integers and _level(values) < self._level)

    def is_unrelated_to(self, values: NDArray[np.float64]) -> bool:
        return self._correlation(values) < _HIGH_CORRELATION

    def resembles(self, values: NDArray[np.float64]) -> bool:
        """Whether there is positive evidence that `values` are a sample's."""
        return bool(
            self._samples_share_profile and not self.differs_from(values) and not self.is_unrelated_to(values)
        )

    def _correlation(self, values: NDArray[np.float64]) -> float:
        """Pearson's r with the median profile, and 0 if either is constant."""
        logs = _signed_logs(values)
        one, other = logs - logs.mean(), self._profile - self._profile.mean()
        return float(one @ other / max(np.linalg.norm(one) * np.linalg.norm(other), 1e-300))


def refuse_two_quantities(samples: NDArray[np.float64], names: pd.Index) -> None:
    """Refuse a table that has each sample twice, such as counts and TPM, under names that `_quantities` missed."""
    if samples.shape[1] < _MIN_GENES:
        return
    if word := _word_of_rescaled_copies(samples, names):
        raise ValueError(
            f"the columns with {word!r} in their names repeat the others on another scale: they may be two "
            f"quantities. {HOW_TO_PICK_COLUMNS}"
        )
    has_integers = np.array([are_integers(sample) for sample in samples])
    n_integer, n_fractional = has_integers.sum(), (~has_integers).sum()
    # Each sample's counts may come with one or two normalised columns.
    if n_integer >= 2 and n_fractional in (n_integer, 2 * n_integer):
        raise ValueError(
            f"some columns hold whole numbers, such as {names[has_integers][0]!r}, and others fractions, such as "
            f"{names[~has_integers][0]!r}: they may be two quantities. {HOW_TO_PICK_COLUMNS}"
        )


def are_integers(values: NDArray[np.float64]) -> bool:
    """Whether every value is a whole number or missing."""
    return np.array_equal(values, np.rint(values), equal_nan=True)


def _word_of_rescaled_copies(samples: NDArray[np.float64], names: pd.Index) -> str | None:
    """A word in exactly half of the names, if those samples repeat the other half, in order, at another level."""
    words_of_names = [set(words(name)) for name in names]
    for word, count in Counter(word for own in words_of_names for word in own).items():
        if 2 * count != len(names) or count < _MIN_COPIES:
            continue
        has_word = np.array([word in own for own in words_of_names])
        one = _signed_logs(samples[has_word][:SAMPLES_CHECKED])
        other = _signed_logs(samples[~has_word][:SAMPLES_CHECKED])
        if abs(one.mean() - other.mean()) < np.log(_COPY_FOLD):
            continue
        one, other = _residuals(one), _residuals(other)
        if (one * other).sum() > _COPY_CORRELATION * np.linalg.norm(one) * np.linalg.norm(other):
            return word
    return None


def _residuals(logs: NDArray[np.float64]) -> NDArray[np.float64]:
    """What is left without each gene's and each sample's mean."""
    return logs - logs.mean(axis=0) - logs.mean(axis=1, keepdims=True) + logs.mean()


def _level(values: NDArray[np.float64]) -> float:
    return float(np.abs(_signed_logs(values)).mean())


def _signed_logs(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """log(1 + |x|) with the sign of x, and 0 for what is not finite."""
    return np.nan_to_num(np.sign(values) * np.log1p(np.abs(values)), posinf=0, neginf=0)
