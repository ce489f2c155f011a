"""Refuse a job that cannot fit, before anything is allocated."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_ALWAYS_FITS = 2**27
_CGROUPS, _MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def require_memory(n_bytes: float, what: str, way_out: str) -> None:
    """Raise MemoryError, with the limit and `way_out`, unless `n_bytes` are available for `what`."""
    if n_bytes > _ALWAYS_FITS and n_bytes > (available := available_memory()):
        raise MemoryError(
            f"{what} needs {n_bytes / 2**30:,.1f} GiB, and {available / 2**30:,.1f} GiB is available. {way_out}"
        )


def available_memory() -> int:
    """Bytes that the machine has free, or the container's limit where that is lower."""
    import psutil

    return min([int(psutil.virtual_memory().available), *_container_limits()])


def _container_limits() -> Iterator[int]:
    """The limits of this process's control group and those above it, in versions 1 and 2. Schedulers nest them."""
    lines = _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else []
    groups = {
        kind: path for _, kinds, path in (line.split(":", 2) for line in lines) for kind in kinds.split(",")
    }
    for kind, name in (("", "memory.max"), ("memory", "memory.limit_in_bytes")):
        own = Path(groups.get(kind, "/").lstrip("/"))
        for file in (_CGROUPS / kind / group / name for group in (own, *own.parents)):
            with suppress(OSError, ValueError):  # There is no such file, or it says "max".
                yield int(file.read_text())
