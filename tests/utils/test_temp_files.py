import gzip
import io
import tempfile
from pathlib import Path

import numpy as np

import colsift
from colsift.utils import temp_files
from tests.synthetic_tables import make_clustered_table


def test_a_temporary_file_that_cant_be_deleted_is_removed_at_exit(tmp_path, monkeypatch):
    def raise_permission_error(*_, **__):
        """Windows refuses to delete a memory-mapped file."""
        raise PermissionError

    np.save(buffer := io.BytesIO(), make_clustered_table())
    (path := tmp_path / "table.npy.gz").write_bytes(gzip.compress(buffer.getvalue()))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with monkeypatch.context() as patch:
        patch.setattr(Path, "unlink", raise_permission_error)
        assert colsift.select(path).kept == colsift.select(make_clustered_table()).kept
    assert len(list(tmp_path.iterdir())) == 2
    monkeypatch.setattr(
        temp_files, "_tracked_paths", temp_files._tracked_paths & set(tmp_path.iterdir())
    )
    temp_files.remove_all()
    assert list(tmp_path.iterdir()) == [path]
