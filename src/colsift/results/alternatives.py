"""Name and write the outputs of several clusterings of one table."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from colsift.io.table import Table
from colsift.utils.arrays import Ints
from colsift.utils.outputs import PathLike


def number_paths(path: PathLike | None, count: int) -> list[Path]:
    """Return a path for each clustering: ``path`` itself, and then with a number from 2.

    >>> [path.name for path in number_paths("saved.json", 3)]
    ['saved.json', 'saved_2.json', 'saved_3.json']
    """
    if path is None:
        return []
    first = Path(path)
    return [first, *(first.with_stem(f"{first.stem}_{number}") for number in range(2, count + 1))]


def write_label_columns(table: Table, labellings: Sequence[Ints], output: PathLike) -> None:
    """As `write_labelled`, with the columns ``cluster``, ``cluster_2`` and so on."""
    from colsift.io.writing import write_table

    names = ["cluster", *(f"cluster_{number}" for number in range(2, len(labellings) + 1))]
    write_table(
        table,
        np.arange(len(table.schema.names)),
        output,
        lambda rows: {name: labels[rows] for name, labels in zip(names, labellings, strict=True)},
    )
