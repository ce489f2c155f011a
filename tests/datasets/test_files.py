import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pooch
import pytest

from hgaclus_bio.datasets import DatasetUnavailableError
from hgaclus_bio.datasets._files import locate

CONTENT = b"gene\ts1\n"
SHA256 = hashlib.sha256(CONTENT).hexdigest()


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The address of a file on a loopback server, with an empty cache and no data folder."""
    monkeypatch.delenv("HGACLUS_DATA_DIR", raising=False)
    monkeypatch.delenv("HGACLUS_OFFLINE", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(pooch, "os_cache", lambda name: tmp_path / "cache")
    (tmp_path / "served.tsv").write_bytes(CONTENT)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/served.tsv"
        server.shutdown()


def test_a_file_is_downloaded_once(served, tmp_path):
    assert locate("set/x.tsv", SHA256, served).read_bytes() == CONTENT
    (tmp_path / "served.tsv").unlink()
    assert locate("set/x.tsv", SHA256, served).read_bytes() == CONTENT


def test_a_corrupt_download_is_not_kept(served, tmp_path):
    (tmp_path / "served.tsv").write_bytes(b"other")
    with pytest.raises(DatasetUnavailableError, match="checksum was wrong"):
        locate("set/x.tsv", SHA256, served)
    assert not list((tmp_path / "cache").iterdir())


def test_a_failed_download_says_which_file_to_put_where(served, tmp_path, monkeypatch):
    (tmp_path / "served.tsv").unlink()
    monkeypatch.setenv("HGACLUS_DATA_DIR", str(tmp_path))
    with pytest.raises(DatasetUnavailableError) as error:
        locate("set/x.tsv", SHA256, served)
    assert f"Get it from {served} and save it as {tmp_path / 'set/x.tsv'}." in str(error.value)


def test_offline_downloads_nothing_but_uses_the_cache(served, tmp_path, monkeypatch):
    locate("cached.tsv", SHA256, served)
    monkeypatch.setenv("HGACLUS_OFFLINE", "1")
    assert locate("cached.tsv", SHA256, served).read_bytes() == CONTENT
    with pytest.raises(DatasetUnavailableError, match=r"HGACLUS_OFFLINE is set.*HGACLUS_DATA_DIR"):
        locate("x.tsv", SHA256, served)


@pytest.mark.parametrize("place", ["set/x.tsv", "x.tsv"])
def test_the_data_folder_comes_first_and_is_verified(served, tmp_path, monkeypatch, place):
    monkeypatch.setenv("HGACLUS_DATA_DIR", str(tmp_path))
    (tmp_path / "set").mkdir()
    (tmp_path / place).write_bytes(CONTENT)
    assert locate("set/x.tsv", SHA256, served) == tmp_path / place
    (tmp_path / place).write_bytes(b"edited")
    with pytest.raises(ValueError, match="is not the expected file"):
        locate("set/x.tsv", SHA256, served)
    assert (tmp_path / place).read_bytes() == b"edited"
