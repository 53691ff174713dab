"""Writers of every supported file format. None of them uses colsift.

Each takes a path, the column names, and a matrix in which NaN is missing.
"""

import gzip
import json
from zipfile import ZIP_DEFLATED, ZipFile

import h5py
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
from scipy import io, sparse

from tests.io.support import as_csv


def format_cells(values, missing, decimal="."):
    return [
        [missing if value != value else repr(value).replace(".", decimal) for value in row]
        for row in values.tolist()
    ]


def write_csv(path, names, values):
    path.write_text(as_csv([names, *format_cells(values, "NA")]))


def write_gzip(path, names, values):
    path.write_bytes(gzip.compress(as_csv([names, *format_cells(values, "")]).encode(), mtime=0))


def write_zip(path, names, values):
    with ZipFile(path, "w", ZIP_DEFLATED) as archive:
        archive.writestr("table.csv", as_csv([names, *format_cells(values, "")]))


def write_json_lines(path, names, values):
    records = (dict(zip(names, row, strict=True)) for row in values.tolist())
    path.write_text("".join(json.dumps(record) + "\n" for record in records))


def write_stata(path, _, values):
    pd.DataFrame(values).add_prefix("v").to_stata(path, write_index=False)


def write_spss(path, _, values):
    pyreadstat.write_sav(pd.DataFrame(values).add_prefix("v"), path)


def write_arff(path, names, values, is_sparse=False):
    rows = format_cells(values, "?")
    if is_sparse:
        rows = [[f"{i} {cell}" for i, cell in enumerate(row) if cell != "0.0"] for row in rows]
        rows = [["{" + ",".join(row) + "}"] for row in rows]
    head = "".join(f"@attribute '{name}' numeric\n" for name in names)
    path.write_text(f"@relation table\n{head}@data\n{as_csv(rows)}")


def write_xlsx(path, names, values):
    book = openpyxl.Workbook()
    for row in [names, *np.where(np.isnan(values), None, values).tolist()]:
        book.active.append(row)
    book.save(path)


def write_arrow(path, names, values, open_writer):
    table = pa.table([pa.array(column, from_pandas=True) for column in values.T], names)
    with open_writer(str(path), table.schema) as writer:
        for batch in table.to_batches(16):
            writer.write_batch(batch)


def write_h5ad(path, names, values, layout=None):
    """Write the layout of AnnData's on-disk specification."""
    with h5py.File(path, "w") as file:
        if layout:
            matrix, node = sparse.coo_array(values).asformat(layout), file.create_group("X")
            node.attrs.update({"encoding-type": f"{layout}_matrix", "shape": values.shape})
            node.update({part: getattr(matrix, part) for part in ("data", "indices", "indptr")})
        else:
            file["X"] = values
        for axis, index in ("obs", [f"cell{row}" for row in range(len(values))]), ("var", names):
            file.create_group(axis).attrs["_index"] = "_index"
            file[axis].create_dataset("_index", data=index, dtype=h5py.string_dtype())


FORMS = {
    "table.csv": write_csv,
    "table.csv.gz": write_gzip,
    "table.zip": write_zip,
    "table.jsonl": write_json_lines,
    "table.dta": write_stata,
    "table.sav": write_spss,
    "dense.arff": write_arff,
    "sparse.arff": lambda *table: write_arff(*table, is_sparse=True),
    "table.xlsx": write_xlsx,
    "table.parquet": lambda *table: write_arrow(*table, pq.ParquetWriter),
    "file.arrow": lambda *table: write_arrow(*table, pa.ipc.new_file),
    "stream.arrow": lambda *table: write_arrow(*table, pa.ipc.new_stream),
    "table.npy": lambda path, _, values: np.save(path, values),
    "table.npz": lambda path, _, values: sparse.save_npz(path, sparse.csr_array(values)),
    "table.mtx": lambda path, _, values: io.mmwrite(path, sparse.coo_array(values)),
    "table.mat": lambda path, _, values: io.savemat(path, {"X": values}, do_compression=True),
    "dense.h5ad": write_h5ad,
    "sparse.h5ad": lambda *table: write_h5ad(*table, layout="csr"),
}
