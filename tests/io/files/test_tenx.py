import gzip

import pandas as pd
import pytest

from colsift import InputError
from colsift.io import stored_matrices
from tests.io.support import get_numbers, read, select
from tests.io.tenx_files import BARCODES, COUNTS, write_directory, write_h5

GENES = {"CD4": [1, 0, 4, 0, 2], "MT-1": [0, 3, 5, 0, 1], "CD4-1": [2, 0, 0, 7, 1]}
ANTIBODIES = {"CD3_ab": [90, 80, 70, 60, 50]}
WRITERS = {
    "directory": write_directory,
    "matrix": lambda directory: write_directory(directory) / "matrix.mtx.gz",
    "prefixed": lambda directory: write_directory(directory, "GSM1_") / "GSM1_matrix.mtx.gz",
    "h5": write_h5,
}


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("transpose", [False, True])
def test_genes_are_columns_under_their_names(tmp_path, writer, transpose):
    table = read(path := WRITERS[writer](tmp_path), transpose=transpose)
    assert get_numbers(table) == GENES
    assert table.read_column("obs_names") == BARCODES
    assert "Left out the features of type 'Antibody Capture'" in table.notes[1]
    assert get_numbers(read(path, sheet="antibody capture")) == ANTIBODIES


def test_a_large_h5_file_is_streamed(tmp_path, monkeypatch):
    monkeypatch.setattr(stored_matrices, "MAX_IN_MEMORY_VALUES", 0)
    monkeypatch.setattr(stored_matrices, "MAX_BATCH_VALUES", 8)
    assert get_numbers(read(write_h5(tmp_path))) == GENES


def test_cell_ranger_2_layout(tmp_path):
    assert get_numbers(read(write_directory(tmp_path, legacy=True))) == GENES | ANTIBODIES
    path = write_h5(tmp_path, genomes=["hg19", "mm10"])
    assert get_numbers(read(path, sheet="mm10")) == GENES | ANTIBODIES
    with pytest.raises(InputError, match="Choose from 'hg19', 'mm10'"):
        read(path)


def test_matrix_without_tsv_files_is_recognised_by_its_name_or_header(tmp_path):
    (directory := tmp_path / "complete").mkdir()
    compressed = (write_directory(directory) / "matrix.mtx.gz").rename(tmp_path / "matrix.mtx.gz")
    text = gzip.decompress(compressed.read_bytes())
    (with_metadata := tmp_path / "a.mtx").write_bytes(
        text.replace(b"\n", b"\n%metadata_json: {}\n", 1)
    )
    (plain := tmp_path / "matrix.mtx").write_bytes(text)
    for path, expected in (compressed, COUNTS.T), (with_metadata, COUNTS.T), (plain, COUNTS):
        assert list(get_numbers(read(path)).values()) == expected.tolist()


def test_barcodes_are_written_as_row_names(tmp_path):
    (directory := tmp_path / "sample").mkdir()
    selection = select(write_directory(directory), ignore="MT-*", n_features=2)
    selection.apply(directory, tmp_path / "kept.csv")
    written = pd.read_csv(tmp_path / "kept.csv").to_dict("list")
    assert written == {"obs_names": BARCODES, "CD4": GENES["CD4"], "CD4-1": GENES["CD4-1"]}
    with pytest.raises(InputError, match="is an input"):
        selection.apply(directory / "matrix.mtx.gz", directory / "features.tsv.gz")


def test_wrong_barcode_count_and_multiple_matrices_are_rejected(tmp_path):
    (write_directory(tmp_path) / "barcodes.tsv.gz").write_bytes(gzip.compress(b"AAA\n"))
    with pytest.raises(InputError, match="4 features and 5 cells, but 4 and 1 are named"):
        read(tmp_path)
    with pytest.raises(InputError, match="several matrices"):
        read(write_directory(tmp_path, "other_"))
