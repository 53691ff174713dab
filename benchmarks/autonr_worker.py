"""Run ClustPy's AutoNR on one matrix. `benchmarks.autonr` starts this file in another interpreter.

The arguments are the input ``.npy`` path, the output ``.npz`` path and the CPU limit in seconds.
"""

import resource
import sys
import time

import numpy as np
from clustpy.alternative import AutoNR


def main() -> None:
    input_path, output_path, max_seconds = sys.argv[1:]
    values, start = np.load(input_path), time.process_time()
    limit = round(start) + int(max_seconds)
    resource.setrlimit(resource.RLIMIT_CPU, (limit, limit))
    labels = AutoNR(random_state=0).fit(values).labels_
    np.savez(
        output_path, labels=labels.reshape(len(values), -1), seconds=time.process_time() - start
    )


if __name__ == "__main__":
    main()
