"""The private parts of numba and anndata that this package uses. If one fails, that library has changed."""

import re
from pathlib import Path

import pytest
from anndata import AnnData

import hgaclus_bio
from hgaclus_bio.core.geometry import distances
from hgaclus_bio.core.runtime import jit

PACKAGE = Path(hgaclus_bio.__file__).parent


def test_numba_still_stamps_its_cache_and_types_calls_where_jit_py_expects():
    dispatcher = distances.fill
    stamp = getattr(getattr(getattr(dispatcher, "_cache", None), "_cache_file", None), "_source_stamp", None)
    assert stamp == jit._fingerprint(distances.__name__), "Mend _cached in core/runtime/jit.py."
    assert "_source_stamp" in type(dispatcher._cache._cache_file)._load_index.__code__.co_names, (
        "Mend _cached."
    )
    assert hasattr(type(dispatcher), "get_call_template"), "Mend _compiled in core/runtime/jit.py."


@pytest.mark.parametrize("method", ["_init_as_actual", "_inplace_subset_var"])
def test_anndata_still_changes_an_object_in_place(method):
    assert hasattr(AnnData, method), "Mend _matrix.py."


@pytest.mark.parametrize(
    ("pattern", "home"),
    [
        (r"_init_as_actual|_inplace_subset|from anndata\._", "_matrix.py"),
        (r"\._cache\b|get_call_template|_nrt", "jit.py"),
        (r"numba\.core|llvmlite", "simd.py"),
    ],
)
def test_each_is_used_in_one_file(pattern, home):
    users = [path.name for path in PACKAGE.rglob("*.py") if re.search(pattern, path.read_text("utf-8"))]
    assert users == [home]
