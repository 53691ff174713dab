"""The paper's Figures 2 and 3: histograms of the variability score."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from benchmarks.paper.experiment import Result


def write_figures(results: Sequence[Result], output_directory: Path) -> None:
    column_scores = np.concatenate([result.variability for result in results])
    table_means = [result.variability.mean() for result in results]
    for name, values, x_label, y_label, bin_count in (
        ("figure2", column_scores, "Variability score", "Columns", 40),
        ("figure3", table_means, "Mean variability score", "Tables", 10),
    ):
        figure = Figure(figsize=(5, 3), layout="constrained")
        axes = figure.subplots()
        axes.hist(values, bin_count, range=(0, 1), edgecolor="white")
        axes.set(xlabel=x_label, ylabel=y_label)
        figure.savefig(output_directory / f"{name}.svg", metadata={"Date": None})
