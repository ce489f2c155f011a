"""Refuse a job that cannot fit, before anything is allocated."""

from pathlib import Path

_ALWAYS_FITS = 2**27
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def require_memory(n_bytes: float, what: str, way_out: str) -> None:
    """Raise MemoryError, with the limit and `way_out`, unless `n_bytes` are available for `what`."""
    if n_bytes > _ALWAYS_FITS and n_bytes > (available := available_memory()):
        raise MemoryError(
            f"{what} needs {n_bytes / 2**30:,.1f} GiB, and {available / 2**30:,.1f} GiB is available. {way_out}"
        )


def available_memory() -> int:
    """Bytes that the machine has free, or the container's limit where that is lower."""
    import psutil

    limit = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.exists() else "max"
    free = int(psutil.virtual_memory().available)
    return min(free, int(limit)) if limit.isdigit() else free
