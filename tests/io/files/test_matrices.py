import numpy as np
import pytest
from scipy import io, sparse

from colsift import InputError
from tests.io.support import get_numbers, read

VALUES = np.array([[1.5, 0, 2], [0, 3, 0]])
COLUMNS = {"x0": [1.5, 0], "x1": [0, 3], "x2": [2, 0]}
SAVERS = {
    "dense.npy": lambda path, values: np.save(path, values.astype(">f4")),
    "dense.npz": lambda path, values: np.savez(path, X=values, y=values[:, 0]),
    "dense.mtx": io.mmwrite,
    "dense.mat": lambda path, values: io.savemat(path, {"X": values, "Y": values[:, :1]}),
    "sparse.npz": lambda path, values: sparse.save_npz(path, sparse.csc_array(values)),
    "sparse.mtx": lambda path, values: io.mmwrite(path, sparse.coo_array(values)),
    "sparse.mat": lambda path, values: io.savemat(path, {"X": sparse.csc_array(values)}),
}


@pytest.mark.parametrize("transpose", [False, True])
@pytest.mark.parametrize("name", SAVERS)
def test_matrix_is_read_with_or_without_transpose_and_stays_sparse(tmp_path, name, transpose):
    SAVERS[name](tmp_path / name, VALUES.T if transpose else VALUES)
    table = read(tmp_path / name, transpose=transpose)
    assert get_numbers(table) == COLUMNS
    assert sparse.issparse(table.to_matrix(np.arange(3))) == name.startswith("sparse")


def test_several_matrices_need_the_sheet_option(tmp_path):
    io.savemat(path := tmp_path / "two.mat", {"train": VALUES + 1, "test": VALUES})
    with pytest.raises(InputError, match=r"Choose from 'train', 'test' with ReadOptions\(sheet"):
        read(path)
    assert get_numbers(read(path, sheet="test")) == COLUMNS


def test_record_array_has_names(tmp_path):
    np.save(path := tmp_path / "records.npy", np.array([(1.5, "p"), (2, "q")], "f8,U1"))
    assert get_numbers(read(path)) == {"f0": [1.5, 2]}


@pytest.mark.parametrize(
    ("array", "cause"),
    [(VALUES.astype(object), "not a whole, valid"), (VALUES[None], "shape"), (1j * VALUES, "real")],
)
def test_pickled_3d_and_complex_arrays_are_rejected(tmp_path, array, cause):
    np.save(path := tmp_path / "array.npy", array)
    with pytest.raises(InputError, match=cause):
        read(path)


def test_sparse_index_out_of_range_is_refused(tmp_path):
    parts = {"data": [1.0, 2], "indices": [0, 99], "indptr": [0, 1, 2]}
    np.savez(path := tmp_path / "bad.npz", format="csr", shape=(2, 2), **parts)
    with pytest.raises(InputError, match="not a whole, valid"):
        read(path)


def test_matrix_market_may_lack_a_final_newline_but_not_be_truncated(save):
    start = "%%MatrixMarket matrix coordinate real general\n2 1 2\n1 1 3\n2 1 "
    assert get_numbers(read(save(start + "1.5 "))) == {"x0": [3, 1.5]}
    for end in ("1.5E", "1\0\0\0\n"):
        with pytest.raises(InputError, match="not a whole, valid Matrix Market"):
            read(save(start + end))


@pytest.mark.parametrize(
    ("field", "token", "expected"),
    [
        ("integer", "1e+05", 1e5),
        ("integer", "2.5", 2.5),
        ("real", "1.5D+02", 150),
        ("real", "-1E-2", -0.01),
    ],
)
def test_matrix_market_number_is_read_in_full(save, field, token, expected):
    header = f"%%MatrixMarket matrix coordinate {field} general\n% made by R\n2 1 2\n"
    assert get_numbers(read(save(f"{header}1 1 {token}\n2 1 3\n"))) == {"x0": [expected, 3]}


@pytest.mark.parametrize("token", ["1,5", "0x1F", "2%"])
def test_matrix_market_token_that_is_not_a_number_is_rejected(save, token):
    with pytest.raises(InputError, match="not a number"):
        read(save(f"%%MatrixMarket matrix coordinate real general\n2 1 2\n1 1 {token}\n2 1 3\n"))
