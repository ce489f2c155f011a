"""Start R, and call the functions in the folder ``R`` with plain values.

Only rpy2's lowest layer is used. Its converters are per thread and turn integer NA into a number, so they are
neither used nor changed. Data cross as arguments, never as R code.
"""

import functools
import os
import shutil
import threading
import warnings
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

_INSTALL = (
    "Install R (Debian and Ubuntu: `apt install r-base-core r-cran-cluster`; conda: `conda install -c conda-forge "
    "r-base r-cluster`), and then this package's extra: `pip install '.[r]'` in its folder."
)
_OLD_LIBRARY = (
    "This R needs a newer C++ library than the system's. If it is from conda, use that environment's Python, or set "
    "LD_LIBRARY_PATH to the environment's lib folder before Python starts."
)
_OLD_R = "An R before 4.5 needs an older rpy2: `pip install 'rpy2-rinterface<3.6.6'`."
_starting = threading.Lock()


class RUnavailableError(ImportError, RuntimeError):
    """R, rpy2 or an R package is missing. The message says what to install."""


def available() -> bool:
    """Whether R can be used. This starts R if it can, and never raises."""
    try:
        version()
    except RUnavailableError:
        return False
    return True


def version() -> str:
    """R's own description of its version, such as "R version 4.2.2 (2022-10-31)"."""
    return str(call("r_version")[0])


def call(function: str, **arguments: Any) -> Any:
    """Call one of our R functions, from any thread. Its errors and warnings become Python's.

    None, text, numbers, bytes, paths, flat arrays of numbers, dicts and R objects can be passed.
    Every vector comes back as an array, a named list as a dict, and anything else as an R object.
    """
    with _starting:
        rinterface, environment = _start()
    with rinterface.openrlib.rlock:
        reply = environment["guarded"](environment[function], _to_r(rinterface, arguments))
        outcome = _from_r(rinterface, reply)
    if outcome["error"] is not None:
        error_class = RUnavailableError if outcome["package_is_missing"][0] else ValueError
        raise error_class(outcome["error"][0])
    for message in outcome["warnings"]:
        warnings.warn(message, stacklevel=3)
    return outcome["value"]


@functools.cache
def _start() -> tuple[Any, Any]:
    """Start R once. Return rpy2's low-level interface, and the R environment that holds our functions."""
    home = os.environ.get("R_HOME")
    if home and not Path(home, "bin").is_dir():
        raise RUnavailableError(f"R_HOME is {home!r}, which holds no R. Correct or unset it. {_INSTALL}")
    if not (home or shutil.which("R") or os.name == "nt"):
        raise RUnavailableError(f"This needs R, which was not found. {_INSTALL}")
    if not find_spec("rpy2"):
        raise RUnavailableError(f"This needs rpy2, which is not installed. {_INSTALL}")
    # The default mode is compiled against one version of R, and fails noisily on any other.
    os.environ.setdefault("RPY2_CFFI_MODE", "ABI")
    libraries = os.environ.get("LD_LIBRARY_PATH")
    try:
        from rpy2 import rinterface

        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "R is not initialized by the main thread")
            rinterface.initr()
    except Exception as error:  # rpy2 reports a broken R as anything from OSError to a cffi error.
        raise RUnavailableError(f"R did not start ({error}). {_remedy(str(error))}") from error
    finally:
        # rpy2 puts the system's libraries first, after which a report's kernel would load the wrong libpython.
        os.environ.pop("LD_LIBRARY_PATH", None)
        if libraries is not None:
            os.environ["LD_LIBRARY_PATH"] = libraries
    with rinterface.openrlib.rlock:
        environment = rinterface.baseenv["new.env"](parent=rinterface.baseenv)
        for script in files(__package__).joinpath("R").iterdir():
            rinterface.baseenv["eval"](rinterface.parse(script.read_text("utf-8")), environment)
    return rinterface, environment


def _remedy(message: str) -> str:
    """What to do about a failure to start R. Only the dynamic loader's message tells the causes apart."""
    if "libstdc++" in message:
        return _OLD_LIBRARY
    return _OLD_R if "symbol" in message else _INSTALL


def _to_r(rinterface: Any, value: Any) -> Any:
    if value is None:
        return rinterface.NULL
    if isinstance(value, rinterface.Sexp):
        return value
    if isinstance(value, dict):
        converted = rinterface.ListSexpVector([_to_r(rinterface, item) for item in value.values()])
        return rinterface.baseenv["names<-"](converted, rinterface.StrSexpVector(list(value)))
    if isinstance(value, Path):
        return rinterface.baseenv["rawToChar"](_to_r(rinterface, os.fsencode(value)))
    if isinstance(value, bytes):
        return rinterface.ByteSexpVector.from_memoryview(memoryview(value))
    if isinstance(value, str):
        return rinterface.StrSexpVector([value])
    if isinstance(value, bool):
        return rinterface.BoolSexpVector([value])
    if (array := np.atleast_1d(value)).dtype == np.int32:
        return rinterface.IntSexpVector.from_memoryview(np.ascontiguousarray(array).data)
    return rinterface.FloatSexpVector.from_memoryview(np.ascontiguousarray(array, float).data)


def _from_r(rinterface: Any, value: Any) -> Any:
    types = rinterface.RTYPES
    if value.typeof == types.NILSXP:
        return None
    if value.typeof == types.VECSXP:
        names = value.do_slot("names") if len(value) else ()
        return {name: _from_r(rinterface, item) for name, item in zip(names, value, strict=True)}
    if value.typeof == types.STRSXP:
        return np.array(list(value), dtype=object)
    if value.typeof == types.RAWSXP:
        return _from_r(rinterface, rinterface.baseenv["as.integer"](value)).astype(np.uint8).tobytes()
    if value.typeof in (types.REALSXP, types.INTSXP, types.LGLSXP):
        dtype = float if value.typeof == types.REALSXP else np.int32
        return np.array(value.memoryview(), dtype) if len(value) else np.empty(0, dtype)
    return value
