"""A table over a polars lazy frame, which is never collected at once."""

import os
import re
from collections.abc import Iterator
from functools import cached_property, partial
from pathlib import Path

import polars as pl

from colsift.io.polars_frames import build_polars_schema, cast_to_floats, rename_columns
from colsift.io.table import BATCH_CELLS, MIN_BATCH_ROWS, Batch, Summarise, Table, summarise_batch
from colsift.utils.arrays import Ints, Matrix, Mergeable, merge_all, split_range
from colsift.utils.outputs import Input, UnknownFiles
from colsift.utils.progress import track_progress

#: A printed plan that reads files or a frame, at most with a filter and a choice of columns.
_PLAIN_SCAN = re.compile(r"(simple π .*\n *)?((Parquet|Ipc|Csv|NDJson) SCAN|DF) \[")
#: In a printed plan, a source that is implemented in Python, such as a pyarrow dataset.
_PYTHON_SCAN = re.compile(r"(?i)python\w* SCAN \[")
#: In a serialised plan, the MessagePack key of a path, and the header with the path's length.
_PATH_HEADER = re.compile(rb"\xa5inner(?:([\xa0-\xbf])|\xd9(.)|\xda(..))", re.DOTALL)


class LazyFrameTable(Table):
    def __init__(self, query: pl.LazyFrame) -> None:
        self.schema = build_polars_schema(query.collect_schema())
        self._query = query

    @cached_property
    def _has_python_source(self) -> bool:
        return _PYTHON_SCAN.search(self._query.explain(optimized=False)) is not None

    @cached_property
    def _rows(self) -> pl.LazyFrame:
        """The query's rows in a fixed order, which a join, for example, doesn't guarantee."""
        if not self._has_python_source and _PLAIN_SCAN.match(self._query.explain()):
            return self._query
        path = self._make_temp_directory() / "rows.arrow"
        self._query.sink_ipc(path, compression="lz4")
        return pl.scan_ipc(path, glob=False)

    @cached_property
    def n_rows(self) -> int:  # type: ignore[override]
        return int(self._rows.select(pl.len()).collect(engine="streaming").item())

    @cached_property
    def paths(self) -> tuple[Input, ...]:  # type: ignore[override]
        if self._has_python_source:
            return (UnknownFiles(),)
        if " SCAN [" not in self._query.explain(optimized=False):
            return ()
        return _find_scanned_files(self._query) or (UnknownFiles(),)

    def get_batches(self, columns: Ints, batch_rows: int) -> list[Batch]:
        query = self._rows.select(pl.nth(columns.tolist()))
        return [
            Batch(rows.start, partial(_load_rows, query[rows]))
            for rows in split_range(self.n_rows, max(batch_rows, MIN_BATCH_ROWS))
        ]

    def fold[S: Mergeable](self, summarise: Summarise[S], columns: Ints, min_rows: int = 1) -> S:
        # A slice of a scan may cost as much as all the rows before it, so stream it once.
        def iter_summaries() -> Iterator[S]:
            start = 0
            for frame in self.iter_frames(columns, batch_rows):
                batch = Batch(start, cast_to_floats(frame).to_numpy)
                yield summarise_batch(summarise, min_rows, batch)
                start += frame.height

        batch_rows = max(BATCH_CELLS // len(columns), min_rows, MIN_BATCH_ROWS)
        batch_count = -(-self.n_rows // batch_rows)
        return merge_all(track_progress(iter_summaries(), "Reading rows", batch_count))

    def iter_frames(self, columns: Ints, min_rows: int = MIN_BATCH_ROWS) -> Iterator[pl.DataFrame]:
        query = self._rows.select(pl.nth(columns.tolist()))
        for frame in query.collect_batches(chunk_size=max(BATCH_CELLS // len(columns), min_rows)):
            yield rename_columns(frame, self.schema.get_names(columns))


def _load_rows(query: pl.LazyFrame) -> Matrix:
    return cast_to_floats(query.collect()).to_numpy()


def _find_scanned_files(query: pl.LazyFrame) -> tuple[Path, ...]:
    """Find the sources in the serialised plan, because the printed plan lists only the first."""
    try:
        plan = query.serialize()
    except pl.exceptions.PolarsError:  # a Python function can't be pickled
        return ()
    paths = []
    for header in _PATH_HEADER.finditer(plan):
        length = header[1][0] - 0xA0 if header[1] else int.from_bytes(header[2] or header[3])
        source = os.fsdecode(plan[header.end() :][:length]).removeprefix("file://")
        pattern = Path(source).expanduser().absolute()
        paths += [pattern, *Path(pattern.anchor).glob(str(pattern.relative_to(pattern.anchor)))]
    return tuple(paths)
