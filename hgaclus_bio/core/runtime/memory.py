"""Refuse a job that cannot fit, before anything is allocated."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_ALWAYS_FITS = 2**27
"""Requests up to this many bytes (128 MiB) are granted without asking the system."""
_CGROUPS, _MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def require_memory(n_bytes: float, what: str, way_out: str) -> None:
    """Raise MemoryError unless `n_bytes` are available for `what`. The message ends with the advice `way_out`."""
    if n_bytes > _ALWAYS_FITS and n_bytes > (available := available_memory()):
        raise MemoryError(
            f"{what} needs {n_bytes / 2**30:,.1f} GiB, and {available / 2**30:,.1f} GiB is available. {way_out}"
        )


def available_memory() -> int:
    """Bytes that the machine has free, or the container's limit where that is lower."""
    import psutil

    return min([int(psutil.virtual_memory().available), *_container_limits()])


def _container_limits() -> Iterator[int]:
    """Yield the memory limits of this process's control group and of its ancestors, since schedulers nest groups."""
    group_of = _control_groups()
    # Version 2 of cgroups has one unnamed hierarchy, and version 1 has one for each controller.
    for controller, file_name in (("", "memory.max"), ("memory", "memory.limit_in_bytes")):
        own = Path(group_of.get(controller, "/").lstrip("/"))
        for group in (own, *own.parents):
            with suppress(OSError, ValueError):  # There is no such file, or it says "max".
                yield int((_CGROUPS / controller / group / file_name).read_text())


def _control_groups() -> dict[str, str]:
    """This process's group under each controller, from lines such as ``4:cpu,memory:/job/step``."""
    lines = _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else []
    group_of: dict[str, str] = {}
    for line in lines:
        _, controllers, group = line.split(":", 2)
        group_of |= dict.fromkeys(controllers.split(","), group)
    return group_of
