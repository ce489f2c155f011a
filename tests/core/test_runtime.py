"""Container limits, and numba's switches and cache."""

import os
import subprocess
import sys

import pytest

from hgaclus_bio.core.runtime import jit, memory


@pytest.mark.parametrize(
    ("membership", "file"),
    [("0::/job/step", "job/memory.max"), ("4:cpu,memory:/job/step", "memory/job/memory.limit_in_bytes")],
)
def test_the_limit_of_a_control_group_above_this_one_counts(tmp_path, monkeypatch, membership, file):
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text("1048576\n")
    (tmp_path / "own").write_text(membership)
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    monkeypatch.setattr(memory, "_MEMBERSHIP", tmp_path / "own")
    assert memory.available_memory() == 2**20


def test_without_compilation_the_error_names_the_variable():
    code = "import hgaclus_bio as hb; hb.tl.hgaclus(hb.datasets.model1(), 3)"
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)
    assert done.stderr.splitlines()[-1].startswith("RuntimeError: NUMBA_DISABLE_JIT is set")


def test_a_kernels_cache_depends_on_the_modules_that_it_takes_constants_from(monkeypatch):
    from hgaclus_bio.core.search.genetic import loop, settings

    source, before = jit._source, jit._fingerprint(loop.__name__)
    monkeypatch.setattr(jit, "_source", lambda name: source(name) + b"#" * (name == settings.__name__))
    assert jit._fingerprint.__wrapped__(loop.__name__) != before
