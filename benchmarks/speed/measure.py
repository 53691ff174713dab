"""Timers, memory measurements, and the settings that every part of the speed benchmark gets."""

import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.markdown import Row
from colsift.utils.arrays import Floats

type Call = Callable[[], Any]

#: Runs a command and prints its peak resident memory. A child's peak starts at its parent's size,
#: so the command is started from this small process and not from the benchmark.
_PEAK_MEMORY_SCRIPT = (
    "import resource, subprocess, sys\n"
    "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)\n"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)
#: ``--scale`` reduces no row or column count below this value.
_MIN_SCALED_LENGTH = 200
#: Upper bound on the repetitions of one timed call.
_MAX_REPETITIONS = 25


class Settings(NamedTuple):
    #: An empty directory for the part's files.
    temp_directory: Path
    #: The factor for the longer dimension of each table.
    scale: float = 1
    with_peers: bool = False
    data_directory: Path | None = None

    def scale_length(self, length: int) -> int:
        return max(round(self.scale * length), min(length, _MIN_SCALED_LENGTH))

    def scale_shape(self, row_count: int, column_count: int) -> tuple[int, int]:
        if row_count >= column_count:
            return self.scale_length(row_count), column_count
        return row_count, self.scale_length(column_count)


def run_floor(values: Floats) -> None:
    """Run the reference "floor": the smaller Gram matrix and its eigendecomposition."""
    np.linalg.eigh(values.T @ values if len(values) >= values.shape[1] else values @ values.T)


def time_call(call: Call) -> float:
    start_time = time.perf_counter()
    call()
    return time.perf_counter() - start_time


def time_interleaved(calls: Mapping[str, Call], total_seconds: float = 1.5) -> dict[str, float]:
    """Repeat each call for `total_seconds`, and return its median duration.

    The calls run round-robin, so that a drift in the machine's speed affects them equally.
    """
    durations: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(_MAX_REPETITIONS):
        for name, call in calls.items():
            if sum(durations[name]) < total_seconds:
                durations[name].append(time_call(call))
    return {name: float(np.median(seconds)) for name, seconds in durations.items()}


def make_ratio_row(
    task: str, value: float, reference_name: str, reference_value: float, unit: str = "s"
) -> Row:
    return {
        "task": task,
        "unit": unit,
        "value": value,
        "reference": reference_name,
        "reference value": reference_value,
        "ratio": value / reference_value,
    }


def compare_times(task: str, call: Call, reference_name: str, reference_call: Call) -> Row:
    seconds = time_interleaved({"colsift": call, "reference": reference_call})
    return make_ratio_row(task, seconds["colsift"], reference_name, seconds["reference"])


def measure_allocated_bytes(call: Call) -> int:
    """Return the peak of the memory that Python and NumPy allocate during `call`."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def run_python(*arguments: Any) -> str:
    """Run a new Python process, and return its standard output."""
    command = [sys.executable, *map(str, arguments)]
    process = subprocess.run(command, capture_output=True, text=True)
    if process.returncode:
        raise RuntimeError(f"{' '.join(command)} failed:\n{process.stderr}")
    return process.stdout


def run_colsift(*arguments: Any) -> None:
    run_python("-m", "colsift", *arguments)


def measure_resident_bytes(*arguments: Any) -> int:
    """Return the peak resident memory of a colsift command."""
    peak = int(run_python("-c", _PEAK_MEMORY_SCRIPT, sys.executable, "-m", "colsift", *arguments))
    return peak if sys.platform == "darwin" else 1024 * peak


def format_shape(shape: tuple[int, ...]) -> str:
    return " × ".join(f"{length:,}" for length in shape)
