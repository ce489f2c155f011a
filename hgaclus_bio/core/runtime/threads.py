"""Spread kernels over cores on plain threads, which are safe under fork and from other threads."""

import functools
import math
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from numbers import Integral
from typing import Any

CACHED_VALUES = 2**17
"""A block of this many values stays in the processor's cache, with a few temporary copies."""


def thread_count(n_jobs: int | None) -> int:
    """Resolve ``n_jobs``: None is every usable core, and negative values count back from that."""
    if n_jobs is None:
        return _usable_cores()
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or a non-zero integer, not {n_jobs!r}.")
    return int(n_jobs) if n_jobs > 0 else max(1, _usable_cores() + 1 + n_jobs)


def thread_map[T, R](function: Callable[[T], R], items: Sequence[T], n_threads: int) -> list[R]:
    """Return ``[function(item) for item in items]``, computed on up to `n_threads` threads.

    The calling thread works too, so calls may nest, and Ctrl-C does not wait for the other threads.
    """
    if n_threads == 1 or len(items) < 2:
        return [function(item) for item in items]
    results: list[Any] = [None] * len(items)
    pending = enumerate(items)
    lock = threading.Lock()

    def work() -> None:
        nonlocal pending
        try:
            while True:
                with lock:
                    entry = next(pending, None)
                if entry is None:
                    return
                results[entry[0]] = function(entry[1])
        finally:
            pending = enumerate(())

    helpers = [_pool().submit(work) for _ in range(min(n_threads, len(items)) - 1)]
    work()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return results


def threads_for(share: float, n_threads: int) -> int:
    """The threads for one of several jobs that run at once, by its `share` of the work. Small jobs repay none."""
    return math.ceil(share * n_threads)


def together(n_threads: int, *tasks: Callable[[], Any]) -> list[Any]:
    """The results of some independent tasks. While one runs Python, another can run a kernel."""
    return thread_map(lambda task: task(), tasks, n_threads)


def spans(length: int, size: int) -> list[slice]:
    """Cut ``range(length)`` into consecutive slices of at most `size`.

    >>> spans(5, 2)
    [slice(0, 2, None), slice(2, 4, None), slice(4, 5, None)]
    """
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def cached_spans(n_rows: int, n_columns: int) -> list[slice]:
    """Cut the rows of a matrix into blocks of about `CACHED_VALUES`, for work that makes several passes."""
    return spans(n_rows, max(1, CACHED_VALUES // max(n_columns, 1)))


@functools.cache
def _usable_cores() -> int:
    # numba's setting follows the process's CPU affinity and the NUMBA_NUM_THREADS variable.
    from numba import config

    return int(vars(config)["NUMBA_NUM_THREADS"])


@functools.cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max(_usable_cores(), 8), thread_name_prefix="hgaclus")


if hasattr(os, "register_at_fork"):
    # A forked child inherits the pool but none of its threads.
    os.register_at_fork(after_in_child=_pool.cache_clear)
