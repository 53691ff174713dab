"""Compare `find_clusterings` with ClustPy's AutoNR: ``python -m benchmarks.autonr DATA PYTHON``.

PYTHON is an interpreter that has ClustPy. AutoNR gets z-scores, with the mean in missing cells.
"""

import argparse
import os
import signal
import subprocess
import time
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from sklearn.metrics import adjusted_mutual_info_score
from sklearn.preprocessing import scale

import colsift
from benchmarks.labelled import iter_table_files, read_frame
from benchmarks.markdown import Row, print_table
from benchmarks.scoreboard.multiview import LABEL_COLUMNS
from colsift.utils.arrays import Ints

MAX_CPU_SECONDS = 60


def run_autonr(data: pl.DataFrame, interpreter: Path) -> tuple[list[Ints], float] | None:
    """Return the labels of each subspace and the CPU seconds, or None at `MAX_CPU_SECONDS`."""
    worker = Path(__file__).with_name("autonr_worker.py")
    with TemporaryDirectory() as directory:
        input_path, output_path = Path(directory, "values.npy"), Path(directory, "result.npz")
        np.save(input_path, np.nan_to_num(scale(data.to_numpy().astype(np.float64))))
        # Idle BLAS and OpenMP threads spin, which would count as CPU time.
        process = subprocess.run(
            [interpreter, "-I", worker, input_path, output_path, str(MAX_CPU_SECONDS)],
            env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
            check=False,
        )
        if -process.returncode in (signal.SIGKILL, signal.SIGXCPU):
            return None
        process.check_returncode()
        with np.load(output_path) as result:
            return list(result["labels"].T), float(result["seconds"])


def run_colsift(data: pl.DataFrame) -> tuple[list[Ints], float]:
    start = time.process_time()
    labellings = [each.labels for each in colsift.find_clusterings(data)]
    return labellings, time.process_time() - start


def compare_on_table(frame: pl.DataFrame, interpreter: Path) -> Row:
    data, row = frame.drop(LABEL_COLUMNS), {}
    run_colsift(data)  # The first call imports modules.
    results = {"colsift": run_colsift(data), "AutoNR": run_autonr(data, interpreter)}
    for name, result in results.items():
        if result is not None:
            labellings, seconds = result
            row[f"{name} AMI"] = 100 * fmean(
                max(adjusted_mutual_info_score(classes, each) for each in labellings)
                for classes in frame.select(LABEL_COLUMNS).cast(pl.String)
            )
            row |= {f"{name} clusterings": len(labellings), f"{name} CPU seconds": seconds}
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("interpreter", type=Path)
    parser.add_argument("--tables", nargs="+", default=(), help="the default is all")
    arguments = parser.parse_args()
    rows = [
        {"table": name} | compare_on_table(read_frame(path), arguments.interpreter)
        for name, path in iter_table_files(arguments.data_directory / "multiview", arguments.tables)
    ]
    print_table("Independent clusterings", pl.DataFrame(rows), decimals=1)


if __name__ == "__main__":
    main()
