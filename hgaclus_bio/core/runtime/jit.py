"""The one way in which this package compiles a function.

Kernels are serial and release the GIL; `threads` spreads them over cores. numba's own ``parallel=True`` is
not used because it kills forked children under OpenMP and aborts when two threads call it under workqueue.
"""

import functools
import hashlib
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

import numba

# Without numba's runtime a kernel cannot allocate, but slicing and passing arrays costs no reference
# counting, and it compiles several times faster. Full fastmath would delete NaN checks.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_REORDERED_SUMS = {"reassoc", "nsz", "contract"}
_CORE = __name__.removesuffix("runtime.jit")
_IMPORT = re.compile(r"^from (\.[\w.]*) import", re.MULTILINE)


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile, on first use, a function that Python calls. The caller allocates every array."""
    return _cached(_compiled(function, fastmath=False))


def reduction[F: Callable[..., Any]](function: F) -> F:
    """Like `kernel`, but sums may be reordered so that they vectorise."""
    return _cached(_compiled(function, fastmath=_REORDERED_SUMS))


def step[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that only kernels call."""
    return _compiled(function, fastmath=False, no_cpython_wrapper=True)


def inlined_step[F: Callable[..., Any]](function: F) -> F:
    """Like `step`, for one in an inner loop, where passing its arrays would cost as much as its work."""
    return _compiled(function, fastmath=False, no_cpython_wrapper=True, forceinline=True)


def _compiled(function: Callable[..., Any], **options: Any) -> Any:
    if numba.config.DISABLE_JIT:
        return _refuse
    dispatcher = numba.njit(**_OPTIONS, **options)(function)
    # numba would compile a callee once more for each constant that a kernel passes it.
    template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, kws: template(tuple(map(numba.types.unliteral, args)), kws)
    return dispatcher


def _refuse(*_: Any) -> None:
    raise RuntimeError(
        "NUMBA_DISABLE_JIT is set, but the search uses vector instructions that exist only when it is compiled. "
        "Unset that variable."
    )


def _cached(dispatcher: Any) -> Any:
    if dispatcher is _refuse:
        return dispatcher
    # numba raises when neither the package nor the home folder is writable; compile each time then.
    with suppress(RuntimeError):
        dispatcher.enable_caching()
        # numba stamps a cache with the kernel's own file only, and keeps stale code for its callees.
        dispatcher._cache._cache_file._source_stamp = _fingerprint(dispatcher.py_func.__module__)
    return dispatcher


@functools.cache
def _fingerprint(name: str) -> str:
    """Hash a module's source with that of every core module that it imports from."""
    return hashlib.sha256(b"".join(map(_source, sorted(_with_imports(name, set()))))).hexdigest()


def _with_imports(name: str, seen: set[str]) -> set[str]:
    """Import statements tell where a constant comes from, which its value cannot."""
    seen.add(name)
    for relative in _IMPORT.findall(_source(name).decode()):
        other = resolve_name(relative, sys.modules[name].__package__)
        if other.startswith(_CORE) and other in sys.modules and other not in seen:
            _with_imports(other, seen)
    return seen


@functools.cache
def _source(name: str) -> bytes:
    return Path(sys.modules[name].__file__ or "").read_bytes()
