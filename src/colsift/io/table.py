"""The `Table`: a schema, and rows that can be read repeatedly in batches."""

import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing
from functools import partial
from pathlib import Path
from tempfile import mkdtemp
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from colsift.io.schema import Schema
from colsift.utils import temp_files
from colsift.utils.arrays import (
    Ints,
    Matrix,
    Mergeable,
    is_sparse,
    merge_all,
    slice_rows,
    split_range,
    stack_rows,
)
from colsift.utils.dask_cluster import make_task, reduce_tree
from colsift.utils.memory import require_memory
from colsift.utils.outputs import Input
from colsift.utils.progress import track_progress
from colsift.utils.threads import map_in_threads

if TYPE_CHECKING:
    import polars as pl

#: Computes a summary from a block of rows and the table index of the block's first row.
type Summarise[S] = Callable[[Matrix, int], S]

#: Cells that one thread loads at a time.
BATCH_CELLS = 2**21
#: Cells that are summarised at a time, so that a block fits in the CPU cache.
BLOCK_CELLS = 2**17
#: Rows of text columns that are converted or counted at a time.
TEXT_BLOCK_ROWS = 2**17
#: Minimum rows in a batch of a data frame, which pays a fixed cost per column and batch.
MIN_BATCH_ROWS = 1024


class Batch(NamedTuple):
    """Consecutive rows that have not been read yet."""

    #: Table index of the first row.
    start: int
    #: Reads the rows. For a file it can be pickled, so that another process can call it.
    load: Callable[[], Matrix]


class AnnDataSource(NamedTuple):
    """The AnnData that a table is one matrix of."""

    #: Opens the slots by their keys in an ``.h5ad`` file, as HDF5 nodes or in-memory values.
    open_slots: Callable[[], AbstractContextManager[Any]]
    is_raw: bool


class Table(ABC):
    """Read-only access to rows and named columns. ``columns`` arguments are schema indices.

    Every pass gives the rows in the same order. A subclass whose source doesn't guarantee that
    evaluates it once, and stores the rows.
    """

    schema: Schema
    n_rows: int
    #: Sentences for the user: how the input was read, and what was skipped.
    notes: tuple[str, ...] = ()
    #: The source files, which no output may replace.
    paths: tuple[Input, ...] = ()
    #: The AnnData layer that the user requested.
    layer: str | None = None
    #: Whether the workers of a Dask cluster load the batches.
    on_workers: bool = False
    anndata: AnnDataSource | None = None
    #: The numeric columns that also hold text, for which `get_batches` raises an error.
    invalid_columns: Sequence[int] = ()
    #: Set if the source has types that polars would change. Given column names, or None for all
    #: stored columns, it yields pyarrow batches that have at least those columns.
    read_arrow: Callable[[list[str] | None], Iterator[Any]] | None = None

    @abstractmethod
    def get_batches(self, columns: Ints, batch_rows: int) -> list[Batch]:
        """Split the numeric ``columns`` into ordered batches. ``batch_rows`` is a size hint."""

    @abstractmethod
    def iter_frames(self, columns: Ints) -> Iterator[pl.DataFrame]:
        """Yield all rows of ``columns``, in order and with their stored types, for writing."""

    def iter_text_frames(self, columns: Ints) -> Iterator[pl.DataFrame]:
        """Like `iter_frames`, but numbers that were parsed from text keep their spelling."""
        return self.iter_frames(columns)

    def read_csv_lines(self) -> Iterator[pl.DataFrame] | None:
        """Return the source's lines, if they equal the CSV form of all of `iter_text_frames`.

        Each frame has one column. Copying lines is several times faster than writing their cells.
        """
        return None

    def iter_level_frames(self, columns: Ints) -> Iterator[pl.DataFrame]:
        """Like `iter_frames`, in any type whose cast to string gives the category levels."""
        return self.iter_text_frames(columns)

    def fold_levels[S: Mergeable](
        self, summarise: Callable[[pl.DataFrame, int], S], columns: Ints
    ) -> S:
        """Merge ``summarise(block, first_row_index)`` over blocks of `iter_level_frames`."""

        def iter_summaries() -> Iterator[S]:
            start = 0
            for frame in self.iter_level_frames(columns):
                for block in frame.iter_slices(TEXT_BLOCK_ROWS):
                    yield summarise(block, start)
                    start += block.height

        return merge_all(iter_summaries())

    def read_cells(self, column: int, rows: Ints) -> list[Any]:
        """Read a column of any type at the ascending indices ``rows``. A missing cell is None."""
        cells: list[Any] = []
        start = 0
        for frame in self.iter_frames(np.array([column])):
            frame_rows = rows[(rows >= start) & (rows < start + frame.height)]
            cells += frame.to_series().gather(frame_rows - start).to_list()
            start += frame.height
        return cells

    def read_column(self, key: str | int) -> list[Any]:
        """Read all cells of the column or annotation with the name or index ``key``."""
        return self.read_cells(self.schema.get_position(key), np.arange(self.n_rows))

    def fold[S: Mergeable](self, summarise: Summarise[S], columns: Ints, min_rows: int = 1) -> S:
        """Merge the summaries of the numeric ``columns``, in blocks of ``min_rows`` or more."""
        batches = self.get_batches(columns, max(BATCH_CELLS // len(columns), min_rows))
        if self.on_workers:
            task = make_task(partial, summarise_batch, summarise, min_rows)
            summary: S = reduce_tree([make_task(task, batch) for batch in batches])
            return summary
        summaries = map_in_threads(partial(summarise_batch, summarise, min_rows), batches)
        with closing(summaries):
            return merge_all(track_progress(summaries, "Reading rows", len(batches)))

    def to_matrix(self, columns: Ints) -> Matrix:
        """Load all rows of the numeric ``columns`` into memory. A sparse table stays sparse."""
        batch_rows = max(BATCH_CELLS // len(columns), MIN_BATCH_ROWS)
        first_batch, *later_batches = self.get_batches(columns, batch_rows)
        first_values = first_batch.load()
        if not later_batches or is_sparse(first_values):
            return stack_rows([first_values, *(batch.load() for batch in later_batches)])
        require_memory(
            8 * self.n_rows * len(columns),
            f"Holding {self.n_rows:,} rows of {len(columns):,} columns",
            "The method 'structure' needs only a sample of the rows.",
        )
        matrix = np.empty((self.n_rows, len(columns)))
        matrix[: len(first_values)] = first_values
        for batch in later_batches:
            values = batch.load()
            matrix[batch.start : batch.start + len(values)] = values
        return matrix

    def _make_temp_directory(self) -> Path:
        """Create a directory that is removed with this table."""
        directory = temp_files.track(Path(mkdtemp(prefix="colsift-")))
        weakref.finalize(self, temp_files.remove, directory)
        return directory


def summarise_batch[S: Mergeable](summarise: Summarise[S], min_rows: int, batch: Batch) -> S:
    """Load a batch, and merge the summaries of its cache-sized blocks."""
    values = batch.load()
    n_rows, n_columns = values.shape
    cells_per_row = values.nnz // max(n_rows, 1) + 1 if is_sparse(values) else n_columns
    blocks = list(split_range(n_rows, max(BLOCK_CELLS // cells_per_row, min_rows))) or [slice(0, 0)]
    return merge_all(
        summarise(slice_rows(values, rows), batch.start + rows.start) for rows in blocks
    )
