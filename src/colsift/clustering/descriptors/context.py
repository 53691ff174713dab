"""Properties of the table, which tell the ranking how far to trust each descriptor."""

import numpy as np

from colsift.clustering.sample import Sample


def describe_table(sample: Sample) -> dict[str, float]:
    distances = sample.view.neighbours.distances
    farthest = distances[:, -1:]
    # The maximum-likelihood estimate of Levina and Bickel (2004); duplicates count as close.
    log_ratios = np.log((farthest + 1e-3) / np.maximum(distances + 1e-3, 0.05 * farthest))
    intrinsic_dimension = 1 / (np.abs(log_ratios).mean() + 0.02)
    variances = sample.points.var(axis=0, dtype=np.float64) + 1e-12
    return {
        "log row count": np.log(sample.row_count),
        "log variable count": np.log(min(sample.variable_count, 300)),
        "log intrinsic dimension": np.log(intrinsic_dimension),
        "first component share": float(variances[0] / variances.sum()),
        "log component count": float(np.log(variances.sum() ** 2 / (variances @ variances))),
        "has structure": float(sample.has_structure),
        "category share": sample.category_count / sample.variable_count,
        "tie share": float(np.sqrt(sample.tie_variances).sum()) / sample.variable_count,
    }
