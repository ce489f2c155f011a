"""The decisions and warnings that come up while a file is read."""

import logging
import warnings

_logger = logging.getLogger("hgaclus_bio.io")


class Notes:
    """Sentences for the user, each once and in order. Nothing is shown until `report` is called."""

    def __init__(self) -> None:
        self._is_warning: dict[str, bool] = {}

    def add(self, sentence: str) -> None:
        self._is_warning[sentence] = False

    def warn(self, sentence: str) -> None:
        self._is_warning[sentence] = True

    def extend(self, other: Notes) -> None:
        self._is_warning |= other._is_warning

    def report(self) -> list[str]:
        """Log the decisions, issue the warnings, and return both."""
        for sentence, is_warning in self._is_warning.items():
            if is_warning:
                warnings.warn(sentence, stacklevel=3)
            else:
                _logger.info("%s", sentence)
        return list(self._is_warning)
