"""A progress bar that appears only when a job turns out to be long."""

import time
from typing import Any, Self

QUIET_SECONDS = 2.0


class Progress:
    """Count steps, and draw a bar on stderr once `QUIET_SECONDS` have passed. Short jobs never load tqdm."""

    def __init__(self, description: str, total: int | None = None, unit: str = "step") -> None:
        self._options: dict[str, Any] = {"desc": description, "total": total, "unit": unit}
        self._start: float | None = None
        self._done = 0
        self._bar: Any = None

    def advance(self, steps: int = 1, total: int | None = None) -> None:
        """Count `steps` more; `total` corrects the expected count."""
        self._done += steps
        self._options["total"] = total or self._options["total"]
        if self._bar is None:
            # The first step may include compiling, which says nothing of the job's length.
            self._start = self._start or time.monotonic()
            if time.monotonic() - self._start < QUIET_SECONDS:
                return
            from tqdm import tqdm

            self._bar = tqdm(**self._options, initial=self._done - steps, leave=False)
        self._bar.total = self._options["total"]
        self._bar.update(steps)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar is not None:
            self._bar.close()
