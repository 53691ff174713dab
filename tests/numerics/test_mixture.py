import numpy as np
import pytest
from scipy.stats import multivariate_normal, zscore

from colsift.numerics.mixture import RIDGE, fit_mixture, select_mixture
from tests.synthetic_tables import make_cluster_labels, make_clustered_table


def test_fit_follows_the_em_updates():
    points = zscore(make_clustered_table(gap=2)[:, 1:4])
    memberships = initial = np.eye(3)[make_cluster_labels()].T
    log_likelihoods = [-np.inf]
    while len(log_likelihoods) < 2 or abs(log_likelihoods[-1] - log_likelihoods[-2]) >= 1e-3:
        densities = np.array(
            [
                weights.mean()
                * multivariate_normal.pdf(
                    points,
                    np.average(points, axis=0, weights=weights),
                    np.cov(points.T, aweights=weights, bias=True) + RIDGE * np.eye(3),
                )
                for weights in memberships
            ]
        )
        memberships = densities / densities.sum(axis=0)
        log_likelihoods.append(np.log(densities.sum(axis=0)).mean())
    mixture = fit_mixture(points, initial)
    np.testing.assert_allclose(mixture.memberships, memberships, atol=1e-9)
    parameter_count = 2 + 3 * 3 + 3 * 6
    assert mixture.bic == pytest.approx(
        parameter_count * np.log(150) - 2 * 150 * log_likelihoods[-1]
    )


def test_bic_finds_the_number_of_clusters():
    assert (
        len(select_mixture(zscore(make_clustered_table()[:, 3:5]), range(2, 8), 0).memberships) == 3
    )
