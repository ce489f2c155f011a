"""What a reader decided, and what it doubts."""

import logging
import warnings

_logger = logging.getLogger("hgaclus_bio.io")


class Notes:
    """Sentences for the user, held back until the file has been read."""

    def __init__(self) -> None:
        self._is_doubt: dict[str, bool] = {}

    def add(self, sentence: str) -> None:
        self._is_doubt[sentence] = False

    def warn(self, sentence: str) -> None:
        self._is_doubt[sentence] = True

    def extend(self, other: "Notes") -> None:
        self._is_doubt |= other._is_doubt

    def report(self) -> list[str]:
        """Log the decisions, warn of the doubts, and return both."""
        for sentence, is_doubt in self._is_doubt.items():
            if is_doubt:
                warnings.warn(sentence, stacklevel=3)
            else:
                _logger.info("%s", sentence)
        return list(self._is_doubt)
