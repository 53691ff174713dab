"""The training of the ranking, on simulated tables."""

import numpy as np
import pytest

from benchmarks.ranking.pools import build_pools
from benchmarks.ranking.simulated import SIMULATORS, simulate_table
from benchmarks.ranking.tables import SIMULATED_SUITE, TrainingTable
from benchmarks.ranking.training import fit_model
from benchmarks.ranking.validation import ablate, assign_fold, cross_validate


@pytest.fixture(scope="module")
def pools():
    tables = [
        TrainingTable(SIMULATED_SUITE, str(seed), True, *simulate_table(seed)[1])
        for seed in range(len(SIMULATORS))
    ]
    return [pool for table in tables for pool in build_pools(table) if not pool.is_count_given]


def test_the_fitted_ranking_beats_a_random_choice_on_unseen_tables(pools):
    random_choice = 100 * np.mean([pool.scores.mean() for pool in pools])
    assert cross_validate(pools, seed=0)["AMI"].mean() > random_choice + 10


def test_the_fitted_probabilities_favour_the_best_candidates_of_the_training_tables(pools):
    model = fit_model(pools)
    expected_amis = [model.compute_probabilities(pool.description) @ pool.scores for pool in pools]
    assert np.mean(expected_amis) > np.mean([pool.scores.max() for pool in pools]) - 0.08


def test_ablation_removes_a_family_and_a_group_of_descriptors(pools):
    ablated = ablate(pools[0], ["latent classes", "dips"])
    assert ["latent classes"] in pools[0].families
    assert ["latent classes"] not in ablated.families
    assert not any(name.startswith("dips") for name in ablated.description.descriptors)


def test_tables_of_one_source_share_a_fold():
    for seed in range(20):
        assert assign_fold("leaves100_shape", seed) == assign_fold("leaves100_margin", seed)
