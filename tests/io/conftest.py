import pytest


@pytest.fixture(params=["as a small file", "as a large file"])
def either_parser(request, monkeypatch):
    """Run a test again with the compiled scan, which only large tables get."""
    if request.param == "as a large file":
        monkeypatch.setattr("hgaclus_bio.io._blocks._SCANNED_CELLS", 0)


@pytest.fixture
def saved(tmp_path):
    """Write text or bytes to a file, and return its path."""

    def save(content, name="table.txt"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save
