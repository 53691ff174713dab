"""The likelihood-ratio (G) test of independence between binned columns."""

import numpy as np

from colsift.numerics.significance import compute_z_score
from colsift.utils.arrays import Floats, Ints

#: Quantile bins per input column. The code `BIN_COUNT` itself marks a missing value.
BIN_COUNT = 24
#: Bins per side of each contingency table that is tested. Each divides `BIN_COUNT`.
GRIDS = (2, 3, 4, 6, 8, 12)
#: Minimum expected row count per table cell for the χ² approximation to hold.
_MIN_EXPECTED_COUNT = 3


def compute_binned_dependence(column: Ints, candidates: Ints) -> Floats:
    """Return the G-test z-score of ``column`` and each row of ``candidates``, on the best grid."""
    code_count, pair_count = BIN_COUNT + 1, len(candidates)
    cells = candidates + (column * code_count + np.arange(pair_count)[:, None] * code_count**2)
    counts = np.bincount(cells.ravel(), minlength=pair_count * code_count**2)
    joint = counts.reshape(-1, code_count, code_count)[:, :BIN_COUNT, :BIN_COUNT].astype(np.float32)
    grids = [k for k in GRIDS if _MIN_EXPECTED_COUNT * k * k <= len(column) or k == GRIDS[0]]
    # Each k × BIN_COUNT matrix sums adjacent bins into k coarser ones.
    poolings = (np.repeat(np.eye(k, dtype=np.float32), BIN_COUNT // k, axis=1) for k in grids)
    z_scores: Floats = np.stack([_run_g_test(pool @ joint @ pool.T) for pool in poolings]).max(0)
    return z_scores


def _run_g_test(observed: Floats) -> Floats:
    """Return the z-score of each contingency table in a stack."""
    row_sums, column_sums = observed.sum(axis=2), observed.sum(axis=1)
    total = np.maximum(row_sums.sum(axis=1), 1)
    expected = row_sums[:, :, None] * column_sums[:, None] / total[:, None, None]
    g = 2 * (observed * np.log(np.maximum(observed, 1) / np.maximum(expected, 1e-9))).sum((1, 2))
    row_levels, column_levels = (row_sums > 0).sum(axis=1), (column_sums > 0).sum(axis=1)
    degrees_of_freedom = np.maximum((row_levels - 1) * (column_levels - 1), 1)
    # Williams' (1976) correction for small counts.
    row_term, column_term = (
        total * ((sums > 0) / np.maximum(sums, 1)).sum(axis=1) - 1
        for sums in (row_sums, column_sums)
    )
    corrected = np.maximum(g, 0) / (1 + row_term * column_term / (6 * total * degrees_of_freedom))
    return compute_z_score(corrected, degrees_of_freedom, 2 * degrees_of_freedom)
