"""Fixtures and rules for every test and doctest."""

import os
import shutil
import socket
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import settings

os.environ["MPLBACKEND"] = "Agg"
os.environ["HGACLUS_OFFLINE"] = "1"
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")

DATA_DIR = os.environ.get("HGACLUS_DATA_DIR")
AVAILABLE = {
    "r": bool(shutil.which("R") and find_spec("rpy2")),
    "browser": bool(shutil.which("chromium")),
    "shared_data": bool(DATA_DIR and Path(DATA_DIR).is_dir()),
}


def pytest_runtest_setup(item):
    """Skip a test whose tool or data is absent, unless HGACLUS_REQUIRE lists its marker."""
    for marker, available in AVAILABLE.items():
        if item.get_closest_marker(marker) and not available:
            required = marker in os.environ.get("HGACLUS_REQUIRE", "").split(",")
            (pytest.fail if required else pytest.skip)(f"{marker} is not available")


@pytest.fixture
def data_dir():
    """The folder of public data sets, for tests marked shared_data."""
    return Path(DATA_DIR)


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    """Let no test resolve a host outside this machine."""
    resolve = socket.getaddrinfo

    def guarded(host, *args, **kwargs):
        if host not in (None, "", "127.0.0.1", "::1", "localhost"):
            raise socket.gaierror(f"tests stay on this machine, not {host}")
        return resolve(host, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
