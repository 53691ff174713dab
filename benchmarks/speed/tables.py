"""Generators of the timed tables. `seed` changes the rows, but not their distribution."""

from itertools import cycle
from pathlib import Path

import h5py
import numpy as np
import polars as pl
import pyarrow.parquet as pq
from scipy import sparse

from colsift.utils.arrays import Floats, split_range

ROWS_PER_GROUP = 125_000
#: A long file cycles through this many blocks of rows, since generating every row is too slow.
_DISTINCT_BLOCK_COUNT = 4
_CELLS_PER_BLOCK = 2500
_CELL_TYPE_COUNT = 8
#: The fraction of the genes that each cell type over-expresses.
_MARKER_FRACTION = 0.02


def make_low_rank(row_count: int, column_count: int, seed: int = 0) -> Floats:
    """Return ten common factors plus noise."""
    loadings = np.random.default_rng(0).normal(size=(10, column_count))
    rng = np.random.default_rng([seed])
    values = rng.normal(size=(row_count, column_count))
    for rows in split_range(row_count, 2**20 // column_count):
        values[rows] += rng.normal(size=(rows.stop - rows.start, 10)) @ loadings
    return values


def make_clustered(row_count: int, column_count: int, seed: int = 0) -> Floats:
    """Return six clusters in every third column, and noise in the other columns."""
    is_informative = np.arange(column_count) % 3 == 0
    centroids = np.random.default_rng(0).uniform(-4, 4, (6, column_count)) * is_informative
    rng = np.random.default_rng([seed])
    values = rng.normal(size=(row_count, column_count))
    values += centroids[rng.integers(len(centroids), size=row_count)]
    return values


def bin_last_columns(frame: pl.DataFrame, column_count: int) -> pl.DataFrame:
    """Replace the last `column_count` columns with text categories of 2 to 12 quantile bins."""

    def bin_column(column: pl.Series, level_count: int) -> pl.Series:
        values = column.to_numpy()
        edges = np.quantile(values[:1000], np.arange(1, level_count) / level_count)
        levels = pl.Series(column.name, [f"level {index}" for index in range(level_count)])
        return levels.gather(np.digitize(values, edges))

    columns = frame.get_columns()[-column_count:]
    return frame.with_columns(map(bin_column, columns, cycle(range(2, 13))))


def make_counts(cell_count: int, gene_count: int, seed: int = 0) -> sparse.csr_array:
    """Return counts of several cell types at varying sequencing depth, at about 6% density."""
    gene_rng, rng = np.random.default_rng(0), np.random.default_rng([seed])
    is_marker = gene_rng.random((_CELL_TYPE_COUNT, gene_count)) < _MARKER_FRACTION
    rates = gene_rng.lognormal(-4, 1.7, gene_count) * np.where(is_marker, 8, 1)
    blocks = []
    for rows in split_range(cell_count, 500):
        size = rows.stop - rows.start
        means = rng.lognormal(0, 0.4, (size, 1)) * rates[rng.integers(_CELL_TYPE_COUNT, size=size)]
        blocks.append(sparse.csr_array(rng.poisson(means).astype(np.float32)))
    return sparse.vstack(blocks, format="csr")


def write_long_parquet(path: Path, row_count: int, has_clusters: bool = False) -> Path:
    """Write 100 numeric columns, in row groups of `ROWS_PER_GROUP`."""
    make_table = make_clustered if has_clusters else make_low_rank
    sizes = [rows.stop - rows.start for rows in split_range(row_count, ROWS_PER_GROUP)]
    groups = [
        pl.DataFrame(make_table(size, 100, seed)).to_arrow()
        for seed, size in enumerate(sizes[:_DISTINCT_BLOCK_COUNT])
    ]
    with pq.ParquetWriter(path, groups[0].schema, use_dictionary=False) as writer:
        for size, group in zip(sizes, cycle(groups)):
            writer.write_table(group.slice(0, size))
    return path


def write_counts(path: Path, cell_count: int, gene_count: int) -> Path:
    """Write `make_counts` as a CSR ``.h5ad`` file, without holding the whole matrix in memory."""
    row_ranges = list(split_range(cell_count, _CELLS_PER_BLOCK))
    distinct_blocks = [
        make_counts(rows.stop - rows.start, gene_count, seed)
        for seed, rows in enumerate(row_ranges[:_DISTINCT_BLOCK_COUNT])
    ]
    blocks = [block for _, block in zip(row_ranges, cycle(distinct_blocks))]
    blocks[-1] = blocks[-1][: row_ranges[-1].stop - row_ranges[-1].start]
    indptr = np.cumsum(np.concatenate([[0], *(np.diff(block.indptr) for block in blocks)]))
    with h5py.File(path, "w") as file:
        for axis, prefix, count in ("obs", "cell", cell_count), ("var", "gene", gene_count):
            file[f"{axis}/_index"] = [f"{prefix}{index}" for index in range(count)]
            file[axis].attrs["_index"] = "_index"
        matrix = file.create_group("X")
        matrix.attrs.update({"encoding-type": "csr_matrix", "shape": (cell_count, gene_count)})
        matrix["indptr"] = indptr
        for key, dtype in ("data", np.float32), ("indices", np.int32):
            dataset = matrix.create_dataset(key, (indptr[-1],), dtype)
            for rows, block in zip(row_ranges, blocks, strict=True):
                dataset[indptr[rows.start] : indptr[rows.stop]] = getattr(block, key)
    return path
