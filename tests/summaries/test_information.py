import numpy as np
import pytest
from sklearn.metrics import normalized_mutual_info_score

from colsift.summaries.information import compute_pairwise_nmi


@pytest.mark.parametrize("bins", [4, 300])
def test_nmi_matches_scikit_learn_on_pairwise_complete_rows(bins):
    codes = np.random.default_rng(0).integers(4, size=(80, 7))
    codes[:, 1] = codes[:, 0] // 2
    codes[:20, 2] = codes[10:30, 5] = bins + 1
    actual = compute_pairwise_nmi(codes, bins)
    for (i, j), value in np.ndenumerate(actual):
        shared = codes[(codes[:, [i, j]] < bins).all(axis=1)]
        assert value == pytest.approx(normalized_mutual_info_score(shared[:, i], shared[:, j]))
