"""Read Parquet and Arrow files with pyarrow, which is optional and knows every Arrow type."""

from collections.abc import Iterator
from typing import Any

from colsift.io.arrow_tables import open_arrow_table
from colsift.io.files.nested import expand_equal_lists
from colsift.io.files.source import Source, add_file_context, convert_parser_errors
from colsift.io.table import BATCH_CELLS, MIN_BATCH_ROWS, Table
from colsift.utils.memory import require_memory

#: The first bytes of an Arrow IPC stream.
STREAM_MAGIC = b"\xff" * 4


def read_with_pyarrow(source: Source, file_format: str) -> Table:
    """Load a file or directory that polars rejects into memory."""
    import pyarrow.dataset

    if source.path.is_file() and source.read_prefix(4) == STREAM_MAGIC:
        data = pyarrow.ipc.open_stream(source.path.read_bytes()).read_all()
    else:
        dataset = pyarrow.dataset.dataset(
            source.path, format=file_format.lower(), partitioning="hive"
        )
        n_bytes = 16 * dataset.count_rows() * len(dataset.schema)
        require_memory(n_bytes, "Holding it", "Save it without its columns of unusual types.")
        data = dataset.to_table()
    data.validate(full=True)  # damaged offsets would crash the process
    return open_arrow_table(data, expand_equal_lists)


def iter_record_batches(source: Source, names: list[str] | None) -> Iterator[Any]:
    """Stream one file, as `Table.read_arrow` requires."""
    import pyarrow.parquet

    magic = source.read_prefix(4)
    with (
        add_file_context(source.name),
        convert_parser_errors("file"),
        pyarrow.OSFile(str(source.path)) as file,
    ):
        if magic == b"PAR1":
            reader = pyarrow.parquet.ParquetFile(file, buffer_size=2**16, pre_buffer=False)
            batch_rows = max(BATCH_CELLS // len(names or reader.schema), MIN_BATCH_ROWS)
            yield from reader.iter_batches(batch_rows, columns=names)
        elif magic == STREAM_MAGIC:
            yield from pyarrow.ipc.open_stream(file)
        else:
            reader = pyarrow.ipc.open_file(file)
            yield from map(reader.get_batch, range(reader.num_record_batches))
