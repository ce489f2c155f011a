"""Forks, threads, signals and caches."""

import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import oracles
import pytest
from anndata import AnnData

import hgaclus_bio as hb
from hgaclus_bio.core.runtime import progress

X = oracles.blobs(600, gap=1)[0]


def fit(seed):
    return hb.HGAClus(6, random_state=seed, n_jobs=2).fit(X).labels_.tolist()


def python(code, **options):
    return subprocess.Popen(
        [sys.executable, "-c", textwrap.dedent(code)], stdout=subprocess.PIPE, text=True, **options
    )


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_fits_in_a_forked_pool_and_in_two_threads_match_the_serial_ones():
    serial = [fit(0), fit(1)]
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map_async(fit, [0, 1]).get(120) == serial
    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(fit, [0, 1])) == serial


def test_ctrl_c_stops_an_endless_search_and_leaves_the_object_alone():
    child = python("""
        import signal, numpy as np, anndata, hgaclus_bio as hb
        signal.signal(signal.SIGINT, signal.default_int_handler)
        adata = anndata.AnnData(np.random.default_rng(0).normal(size=(700, 9)))
        hb.tl.hgaclus(adata, 9, n_generations=2, copy=True)
        try:
            print("ready", flush=True)
            hb.tl.hgaclus(adata, 9, n_generations=10**7)
        except KeyboardInterrupt:
            print(list(adata.obs), list(adata.uns))
    """)
    assert child.stdout.readline() == "ready\n"
    time.sleep(0.3)
    child.send_signal(signal.SIGINT)
    assert child.communicate(timeout=60)[0] == "[] []\n"


def test_only_a_long_search_draws_a_bar(capsys, monkeypatch):
    hb.tl.hgaclus(AnnData(X[:50]), 3)
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    hb.tl.hgaclus(AnnData(X[:50]), 3, n_generations=5)
    assert "HGACLUS" in capsys.readouterr().err


def test_import_compiles_nothing_and_a_fit_loads_no_heavy_library():
    child = python("""
        import sys, hgaclus_bio as hb
        print("numba" in sys.modules)
        hb.tl.hgaclus(hb.datasets.model1(), 3)
        print(sorted({"scanpy", "sklearn", "matplotlib", "rpy2"} & set(sys.modules)))
    """)
    assert child.communicate()[0] == "False\n[]\n"


@pytest.fixture
def installed(tmp_path):
    package = Path(hb.__file__).parent
    shutil.copytree(package, tmp_path / package.name, ignore=shutil.ignore_patterns("__pycache__"))
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    return tmp_path / package.name, {"cwd": tmp_path, "env": environment}


def test_a_fit_works_where_no_cache_can_be_written(installed, tmp_path):
    # A file in each folder's place refuses even root.
    package, options = installed
    for folder in [tmp_path, package, *filter(Path.is_dir, package.rglob("*"))]:
        (folder / "__pycache__").touch()
    options["env"] |= dict.fromkeys(["HOME", "XDG_CACHE_HOME"], str(tmp_path / "__pycache__"))
    child = python("import hgaclus_bio as hb; print(hb.HGAClus(2).fit([[0], [1], [9]]).labels_)", **options)
    assert child.communicate()[0] == "[0 0 1]\n"
    assert not list(tmp_path.rglob("*.nbi"))


def test_a_cached_kernel_follows_a_change_in_a_file_that_it_calls(installed):
    package, options = installed
    callee = "from .runtime.jit import step\n@step\ndef inner():\n    return {}\n"
    caller = "from .runtime.jit import kernel\nfrom .callee import inner\n@kernel\ndef outer():\n    return inner()\n"
    (package / "core" / "caller.py").write_text(caller)
    for value in (1, 22):
        (package / "core" / "callee.py").write_text(callee.format(value))
        child = python("from hgaclus_bio.core.caller import outer; print(outer())", **options)
        assert child.communicate()[0] == f"{value}\n"
        assert list(package.rglob("caller*.nbi"))


def test_numpy_global_state_is_untouched():
    before = np.random.get_state()[1:3]  # noqa: NPY002
    hb.tl.hgaclus(AnnData(X[:50]), 3, rng=None)
    np.testing.assert_equal(np.random.get_state()[1:3], before)  # noqa: NPY002
