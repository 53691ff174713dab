"""Labelled tables that may have categorical columns and missing values."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.labelled import (
    Labelled,
    compute_z_scores,
    encode_labels,
    iter_table_files,
    read_frame,
)
from colsift.utils.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class LabelledFrame(Labelled):
    values: pl.DataFrame

    def encode_columns(self, columns: Sequence[int] | Ints) -> Floats:
        return np.hstack([_encode_column(self.values.to_series(index)) for index in columns])

    def append_shuffled_copies(self, copy_count: int = 2) -> LabelledFrame:
        rng = np.random.default_rng(0)
        copies = [
            column.gather(rng.permutation(len(column))).alias(f"{column.name} (copy {number})")
            for number in range(1, copy_count + 1)
            for column in self.values
        ]
        return LabelledFrame(self.name, self.suite, self.values.hstack(copies), self.classes)


def _encode_column(column: pl.Series) -> Floats:
    """Return z-scores, or centred one-hot columns of total variance 1. A missing value is 0."""
    if column.dtype.is_numeric():
        numbers = column.cast(pl.Float64).fill_nan(None).fill_null(strategy="mean")
        return compute_z_scores(numbers.to_numpy()[:, None])
    codes = encode_labels(column.drop_nulls().to_numpy())
    one_hot = np.eye(codes.max() + 1)[codes]
    block = np.zeros((len(column), one_hot.shape[1]))
    block[column.is_not_null().to_numpy()] = one_hot - one_hot.mean(axis=0)
    return block / (np.sqrt(block.var(axis=0).sum()) or 1)


def iter_frame_tables(
    data_directory: Path, suite: str, names: Collection[str] = ()
) -> Iterator[LabelledFrame]:
    """Yield each ``SUITE/NAME.parquet`` table: numeric and text columns, and ``class``."""
    for name, path in iter_table_files(data_directory / suite, names):
        frame = read_frame(path)
        classes = encode_labels(frame["class"].to_numpy())
        yield LabelledFrame(name, suite, frame.drop("class"), classes)
