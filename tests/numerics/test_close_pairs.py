import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from colsift.numerics import close_pairs
from colsift.numerics.close_pairs import find_close_to_another, find_close_to_any


def normalise_rows(vectors):
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)


@given(st.integers(1, 1200), st.integers(1, 700), st.integers(0, 100))
def test_both_searches_match_brute_force(n_left, n_right, seed):
    rng = np.random.default_rng(seed)
    left, right = (
        normalise_rows(rng.normal(size=(n_left, 8))),
        normalise_rows(rng.normal(size=(n_right, 8))),
    )
    within_left, left_to_right = np.abs(left @ left.T) - np.eye(n_left), np.abs(left @ right.T)
    for actual, cosines in (
        (find_close_to_another(left, 0.93, 0.93), within_left),
        (find_close_to_any(left, right, 0.93), left_to_right),
    ):
        is_unambiguous = np.abs(cosines.max(axis=1) - 0.93) > 1e-5
        assert np.array_equal(actual[is_unambiguous], (cosines.max(axis=1) > 0.93)[is_unambiguous])


@pytest.mark.parametrize("sign", [1, -1])
def test_hashing_finds_every_pair_at_the_threshold_with_fewer_comparisons(sign, monkeypatch):
    rng, n_pairs, cosine = np.random.default_rng(0), 4000, 0.97
    vectors = normalise_rows(rng.normal(size=(20_000, 64)))
    first, second = vectors[:n_pairs], vectors[-n_pairs:]
    orthogonal = normalise_rows(second - np.vecdot(first, second)[:, None] * first)
    second[:] = sign * (cosine * first + np.sqrt(1 - cosine**2) * orthogonal)
    sizes, find_exceeding = [], close_pairs._find_exceeding
    monkeypatch.setattr(
        close_pairs,
        "_find_exceeding",
        lambda block, threshold: sizes.append(block.size) or find_exceeding(block, threshold),
    )

    actual = find_close_to_another(vectors, cosine - 1e-3, cosine)

    assert np.flatnonzero(actual).tolist() == [*range(n_pairs), *range(16_000, 20_000)]
    assert 0 < sum(sizes) < len(vectors) ** 2 / 4
