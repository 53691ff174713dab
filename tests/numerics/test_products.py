import numpy as np
import pytest

from colsift.numerics.products import compute_gram_matrix, compute_inner_products
from colsift.utils.threads import limit_threads, run_deterministically


@pytest.mark.parametrize(("n_left", "n_right"), [(3, 4), (1100, 700), (1100, None), (2000, 40)])
def test_tiled_product_is_bit_identical_for_any_thread_count(n_left, n_right):
    rng = np.random.default_rng(0)
    left = rng.standard_normal((n_left, 2600), dtype=np.float32)
    right = left if n_right is None else rng.standard_normal((n_right, 2600), dtype=np.float32)
    with run_deterministically():
        products = compute_inner_products(left, right)
        with limit_threads(1):
            assert np.array_equal(compute_inner_products(left, right), products)
    np.testing.assert_allclose(products, left.astype(float) @ right.T, atol=0.01)


def test_gram_matrix_is_accurate_and_independent_of_the_thread_count():
    vectors = np.random.default_rng(0).standard_normal((200, 5100), dtype=np.float32)
    with run_deterministically():
        gram = compute_gram_matrix(vectors)
        with limit_threads(1):
            np.testing.assert_array_equal(compute_gram_matrix(vectors), gram)
    np.testing.assert_allclose(gram, vectors.astype(np.float64) @ vectors.T, atol=0.01)
