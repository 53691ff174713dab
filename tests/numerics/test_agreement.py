from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

from colsift.numerics.agreement import compute_accuracy, compute_ari, compute_nmi, compute_purity


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=2, max_size=30))
def test_measures_equal_their_definitions(rows):
    classes, clusters = np.array(rows).T
    assert compute_nmi(classes, clusters) == pytest.approx(
        normalized_mutual_info_score(classes, clusters), abs=1e-9
    )
    assert compute_ari(classes, clusters) == pytest.approx(adjusted_rand_score(classes, clusters))
    accuracies = (np.mean(np.array(match)[clusters] == classes) for match in permutations(range(4)))
    assert compute_accuracy(classes, clusters) == pytest.approx(max(accuracies))
    majority_count = sum(np.bincount(classes[clusters == k]).max() for k in set(clusters))
    assert compute_purity(classes, clusters) == pytest.approx(majority_count / len(rows))
