import numpy as np
import pytest
from scipy.stats import rankdata

from colsift.numerics.ranks import RankedColumns, argsort_truncated

COLUMN_GENERATORS = {
    "continuous": lambda rng, size: rng.normal(size=size),
    "tied": lambda rng, size: rng.normal(size=size).round(),
    "adjacent floats": lambda rng, size: -1 - np.spacing(1.0) * rng.integers(500, size=size),
    "subnormal": lambda rng, size: 5e-324 * rng.integers(-500, 500, size=size),
    "any magnitude": lambda rng, size: rng.normal(size=size) * 10 ** rng.uniform(-300, 300, size),
}


@pytest.mark.parametrize("row_count", [2, 64, 300])
@pytest.mark.parametrize("generate", COLUMN_GENERATORS.values(), ids=list(COLUMN_GENERATORS))
def test_truncated_argsort_gives_exact_ranks(generate, row_count):
    rng = np.random.default_rng(row_count)
    values = np.hstack([rng.normal(size=(row_count, 2)), generate(rng, (row_count, 3))])
    ranked = RankedColumns(values, argsort_truncated)
    value_counts = [np.unique(column, return_counts=True)[1] for column in values.T]
    np.testing.assert_array_equal(
        ranked.compute_doubled_midranks(), 2 * rankdata(values.T, axis=1) - 1
    )
    assert ranked.n_distinct.tolist() == list(map(len, value_counts))
    assert ranked.longest_tie.tolist() == list(map(max, value_counts))


def test_truncated_argsort_puts_nan_of_either_sign_last():
    values = np.array([[np.nan], [3], [-np.nan], [-1e308], [0]])
    ranked = RankedColumns(values, argsort_truncated)
    np.testing.assert_array_equal(ranked.values, [[-1e308, 0, 3, np.nan, np.nan]])
    assert ranked.n_distinct.tolist() == [3]
