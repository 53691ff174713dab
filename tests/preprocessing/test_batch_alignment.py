"""Batch offsets are estimated within clusters, so that the batches' mixes don't bias them."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import colsift
from colsift.preprocessing.batches import Batches

CENTRES = np.array([[0, 5, 10, 0], [5, 10, 0, 10], [10, 0, 5, 5]])
MIXES = {
    "equal": [[1, 1, 1], [1, 1, 1]],
    "unequal": [[6, 3, 1], [1, 3, 6], [2, 6, 2]],
    "opposite": [[9, 1, 0], [1, 9, 0]],
    "one cloud": [[1, 0, 0], [1, 0, 0]],
}


def make_labels(mixes, rows_per_batch):
    """Return each row's cluster and batch. ``mixes`` is batches × clusters."""
    sizes = np.array(mixes) * rows_per_batch // np.sum(mixes, axis=1, keepdims=True)
    batches, labels = np.divmod(np.repeat(np.arange(sizes.size), sizes.ravel()), sizes.shape[1])
    return labels, batches


def make_table(mixes, offset_std):
    rng, (labels, batches) = np.random.default_rng(0), make_labels(mixes, 300)
    offsets = rng.normal(0, offset_std, (len(mixes), 4))
    values = CENTRES[labels] + rng.normal(size=(len(labels), 4)) + offsets[batches]
    return values, labels, batches, offsets


def measure_offset_error(values, batches, offsets):
    encoding = colsift.select(values, batch=batches, keep=range(4)).encoding
    order = np.argsort(encoding.batches.levels)
    actual = np.array(encoding.batches.means)[order] * [number.std for number in encoding.numbers]
    return np.abs((actual - actual[0]) - (offsets - offsets[0])).max()


@pytest.mark.parametrize("offset_std", [0, 0.7, 10])
@pytest.mark.parametrize("mix", MIXES)
def test_saved_offsets_are_the_planted_ones(mix, offset_std):
    values, _, batches, offsets = make_table(MIXES[mix], offset_std)
    assert measure_offset_error(values, batches, offsets) < 0.4


def test_a_cluster_in_only_one_batch_does_not_move_that_batch():
    values, _, batches, offsets = make_table([[1, 1, 0], [0, 1, 1]], 0.7)
    assert measure_offset_error(values, batches, offsets) < 0.5


def test_missing_cells_do_not_bias_the_offsets():
    values, _, batches, offsets = make_table(MIXES["unequal"], 3)
    values[np.random.default_rng(1).random(values.shape) < 0.05] = np.nan
    assert measure_offset_error(values, batches, offsets) < 0.5


@pytest.mark.parametrize("log_offset_std", [0, 0.3])
def test_donors_with_unequal_mixes_split_no_cell_type(log_offset_std):
    rng, (labels, donors) = np.random.default_rng(0), make_labels([[8, 5, 2], [2, 5, 8]], 300)
    rates = rng.lognormal(0, 1.3, 400) * np.where(np.arange(400) // 30 == labels[:, None], 8, 1)
    rates *= rng.lognormal(0, log_offset_std, (2, 400))[donors]
    clustering = colsift.cluster(rng.poisson(rates), batch=donors)
    assert adjusted_rand_score(labels, clustering.labels) > 0.97


def test_correct_contrasts_is_the_transpose_of_subtract_offsets():
    rng = np.random.default_rng(0)
    batches = Batches(("a", "b", "c"), rng.integers(3, size=60), rng.normal(size=(60, 4)))
    features, contrasts = rng.normal(size=(2, 5, 50))
    expected = batches.subtract_offsets(features.copy()) @ contrasts.T
    np.testing.assert_allclose(
        features @ batches.correct_contrasts(contrasts).T, expected, atol=1e-4
    )
