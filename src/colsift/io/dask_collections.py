"""A table over a Dask array or frame. Only summaries and sampled rows leave the workers."""

import os
import pickle
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from io import BytesIO
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from cloudpickle import Pickler  # a dependency of Dask
from dask.base import compute, get_scheduler, persist

from colsift.io.containers import open_table
from colsift.io.matrices import build_matrix_schema
from colsift.io.pandas_frames import build_pandas_schema
from colsift.io.table import Batch, Summarise, Table, summarise_batch
from colsift.utils.arrays import Ints, Matrix, Mergeable
from colsift.utils.dask_cluster import make_task, reduce_tree
from colsift.utils.outputs import Input, UnknownFiles

if TYPE_CHECKING:
    import polars as pl


class DaskTable(Table):
    """Each partition is opened on its worker as an in-memory table."""

    def __init__(self, data: Any) -> None:
        self._data, self._is_frame = data, hasattr(data, "columns")
        build_schema = build_pandas_schema if self._is_frame else build_matrix_schema
        self.schema = build_schema(data._meta if self._is_frame else data)

    @cached_property
    def _partitions(self) -> list[tuple[int, int, Any]]:
        """The first row index, the end row index and the delayed value of non-empty partitions."""
        data = self._data if self._is_frame else self._data.rechunk({1: -1})
        # An array has chunks of unknown length if it comes from a frame.
        if not (_has_fixed_order(data) if self._is_frame else np.isfinite(data.shape[0])):
            partitions = self._store_partitions(data)
            lengths = compute(*(partition.shape[0] for partition in partitions))
        else:
            partitions = _list_partitions(data)
            lengths = data.map_partitions(len).compute() if self._is_frame else data.chunks[0]
        stops = accumulate(map(int, lengths))
        return [
            (stop - int(length), stop, partition)
            for stop, length, partition in zip(stops, lengths, partitions, strict=True)
            if length
        ]

    def _store_partitions(self, data: Any) -> list[Any]:
        """Compute ``data`` once: on the cluster if there is one, or else into temporary files."""
        partitions = _list_partitions(data)
        if hasattr(get_scheduler(), "__self__"):  # the `get` method of a distributed client
            return list(persist(*partitions))
        directory = self._make_temp_directory()
        paths = [directory / str(index) for index in range(len(partitions))]
        compute(*map(partial(make_task, _save_partition), partitions, paths, strict=True))
        return [make_task(_load_partition, path) for path in paths]

    @cached_property
    def n_rows(self) -> int:  # type: ignore[override]
        return sum(stop - start for start, stop, _ in self._partitions)

    @cached_property
    def paths(self) -> tuple[Input, ...]:  # type: ignore[override]
        collector = _PathCollector()
        try:
            collector.dump([partition.dask for partition in _list_partitions(self._data)])
        except TypeError, pickle.PicklingError:  # a task holds a lock, for example
            return (UnknownFiles(),)
        return tuple(filter(os.path.isfile, collector.strings))

    def fold[S: Mergeable](self, summarise: Summarise[S], columns: Ints, min_rows: int = 1) -> S:
        return self._reduce_partitions(partial(_summarise_numbers, summarise, min_rows, columns))

    def fold_levels[S: Mergeable](
        self, summarise: Callable[[pl.DataFrame, int], S], columns: Ints
    ) -> S:
        return self._reduce_partitions(partial(_summarise_levels, summarise, columns))

    def _reduce_partitions[S](self, summarise: Callable[[int, Any], S]) -> S:
        # As a task of its own, the function is sent once, and not once for each partition.
        task = make_task(partial, summarise)
        summary: S = reduce_tree(
            [make_task(task, start, partition) for start, _, partition in self._partitions]
        )
        return summary

    def get_batches(self, columns: Ints, batch_rows: int) -> list[Batch]:
        return [
            Batch(start, make_task(_load_matrix, partition, columns).compute)
            for start, _, partition in self._partitions
        ]

    def read_cells(self, column: int, rows: Ints) -> list[Any]:
        tasks = [
            make_task(_read_cells, partition, column, partition_rows)
            for start, stop, partition in self._partitions
            if len(partition_rows := rows[(rows >= start) & (rows < stop)] - start)
        ]
        return [cell for cells in compute(*tasks) for cell in cells]

    def iter_frames(self, columns: Ints) -> Iterator[pl.DataFrame]:
        for _, _, partition in self._partitions:
            yield from open_table(partition.compute()).iter_frames(columns)

    def iter_level_frames(self, columns: Ints) -> Iterator[pl.DataFrame]:
        for _, _, partition in self._partitions:
            yield from open_table(partition.compute()).iter_level_frames(columns)


class _PathCollector(Pickler):  # type: ignore[misc]
    """Collects the strings in a task graph. Dask has no API that lists a collection's files."""

    def __init__(self) -> None:
        super().__init__(BytesIO())
        self.strings: set[str] = set()

    def persistent_id(self, value: Any) -> int | None:
        if isinstance(value, str | Path):
            self.strings.add(str(value).removeprefix("file://"))
        elif type(value).__module__.startswith("h5py") and hasattr(value, "file"):
            self.strings.add(value.file.filename)
            return 0
        return 0 if hasattr(type(value), "shape") else None  # an ID skips the array's data


def _has_fixed_order(frame: Any) -> bool:
    """Whether every step works within partitions, and none calls a function of the user."""
    for step in frame.expr.walk():
        classes = {cls.__name__ for cls in type(step).__mro__}
        is_file_reader = str(step._name).startswith("read-")  # read_csv is built on FromMap
        calls_user = classes & {"MapPartitions", "FromMap"} and not is_file_reader
        if calls_user or not classes & {"Blockwise", "FromGraph"}:
            return False
    return True


def _list_partitions(data: Any) -> list[Any]:
    partitions = data.to_delayed()
    return partitions if isinstance(partitions, list) else list(partitions.ravel())


def _save_partition(partition: Any, path: Path) -> None:
    path.write_bytes(pickle.dumps(partition))


def _load_partition(path: Path) -> Any:
    return pickle.loads(path.read_bytes())


def _load_matrix(partition: Any, columns: Ints) -> Matrix:
    return open_table(partition).to_matrix(columns)


def _read_cells(partition: Any, column: int, rows: Ints) -> list[Any]:
    return open_table(partition).read_cells(column, rows)


def _summarise_numbers[S: Mergeable](
    summarise: Summarise[S], min_rows: int, columns: Ints, start: int, partition: Any
) -> S:
    batch = Batch(start, partial(_load_matrix, partition, columns))
    return summarise_batch(summarise, min_rows, batch)


def _summarise_levels[S: Mergeable](
    summarise: Callable[[pl.DataFrame, int], S], columns: Ints, start: int, partition: Any
) -> S:
    table = open_table(partition)
    return table.fold_levels(lambda block, offset: summarise(block, start + offset), columns)
