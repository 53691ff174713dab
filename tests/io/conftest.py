import pytest

from colsift.io.files import delimited


@pytest.fixture
def save(tmp_path):
    """Write text or bytes to a file, exactly as given, and return its path."""

    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def small_chunks(monkeypatch):
    """Split text files into chunks of a few rows, instead of several megabytes."""
    monkeypatch.setattr(delimited, "CHUNK_BYTES", 200)
    monkeypatch.setattr(delimited, "CHUNK_BYTES_PER_COLUMN", 0)
    monkeypatch.setattr(delimited, "TAIL_BYTES", 64)
