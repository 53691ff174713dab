"""Each plot against the values that it should show."""

from functools import partial
from io import BytesIO

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure
from sklearn.datasets import load_wine
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale

import colsift
from tests.reporting.support import make_blobs

WINE, CULTIVARS = load_wine(return_X_y=True)


@pytest.fixture
def ax():
    return Figure().add_subplot()


@pytest.fixture(scope="module")
def comparison():
    return colsift.compare(WINE, ["pfa", "variance", "laplacian"], n_features=5, label=CULTIVARS)


def get_row_names(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def get_bar_lengths(ax, patches=None):
    """Each bar's length, by the name on its row."""
    names = get_row_names(ax)
    patches = ax.containers[0] if patches is None else patches
    return {names[round(bar.get_center()[1])]: bar.get_width() for bar in patches}


def get_marker_positions(ax):
    return np.vstack([collection.get_offsets() for collection in ax.collections])


def get_line(ax, label):
    (found,) = (line for line in ax.lines if line.get_label() == label)
    return found


def test_scores_are_bars_in_rank_order(ax):
    colsift.plot_scores(colsift.select(WINE, "variance", n_features=3), ax)
    variances = WINE.var(axis=0)
    order = np.argsort(-variances)
    assert get_row_names(ax) == [f"x{column}" for column in order]
    drawn = get_bar_lengths(ax, ax.patches)
    lengths = np.array([drawn[name] for name in get_row_names(ax)])
    np.testing.assert_allclose(lengths, variances[order], rtol=0.01)
    assert ax.containers[0].get_label() == "kept"
    assert list(get_bar_lengths(ax)) == get_row_names(ax)[:3]
    assert get_line(ax, "the cut").get_xdata()[0] == lengths[2]


def test_many_scores_are_points_by_rank_and_lower_can_be_better(ax):
    table = np.random.default_rng(0).normal(size=(60, 40))
    selection = colsift.select(table, "laplacian", n_features=4)
    colsift.plot_scores(selection, ax)
    points = np.vstack([get_line(ax, status).get_xydata() for status in ("kept", "low-score")])
    scores = sorted(column.score for column in selection.columns)
    assert points.tolist() == [[rank, score] for rank, score in enumerate(scores, 1)]
    assert get_line(ax, "the cut").get_ydata()[0] == scores[3]
    assert "lower is better" in ax.get_ylabel()


def test_fselect_curve_is_the_retained_variance(ax):
    colsift.plot_curve(colsift.select(WINE, "fselect-vs"), ax)
    retained = PCA().fit(scale(WINE)).explained_variance_ratio_.cumsum()
    np.testing.assert_allclose(ax.lines[0].get_xydata(), np.c_[1:14, retained])
    assert get_line(ax, "8 components").get_xdata()[0] == 8
    assert get_line(ax, "target, 90%").get_ydata()[0] == 0.9


def test_structure_curve_shows_the_size(ax):
    selection = colsift.select(WINE, n_features=4)
    colsift.plot_curve(selection, ax)
    assert tuple(ax.lines[0].get_ydata()) == selection.curve
    assert get_line(ax, "4 kept").get_xdata()[0] == 4


def test_evidence_is_three_bars_with_a_standard_deviation(ax):
    selection = colsift.select(WINE, "variance", n_features=3, evidence=True)
    colsift.plot_evidence(selection, ax)
    evidence = selection.evidence
    assert get_bar_lengths(ax) == {
        "kept columns": evidence["kept"],
        "all columns": evidence["all_columns"],
        "random subsets": evidence["random"],
    }
    ends = ax.collections[0].get_segments()[0][:, 0] - evidence["random"]
    np.testing.assert_allclose(ends, np.array([-1, 1]) * evidence["random_spread"])


@pytest.mark.parametrize("run", [colsift.select, colsift.cluster])
def test_profile_shows_cluster_means_in_original_units(run, ax):
    classes, table = np.repeat([0, 1, 2], [100, 60, 40]), make_blobs([100, 60, 40], 3) + 50
    colsift.plot_clusters(table, run(table, n_features=3), ax)
    plotted = table[:, [int(name[1:]) for name in get_row_names(ax)]]

    def compute_means(values):
        groups = [*(values[classes == label] for label in range(3)), values]
        return np.column_stack([group.mean(axis=0) for group in groups])

    np.testing.assert_allclose(ax.images[0].get_array(), compute_means(scale(plotted)), atol=0.01)
    annotations = np.array([float(text.get_text()) for text in ax.texts]).reshape(3, 4)
    np.testing.assert_allclose(annotations, compute_means(plotted), atol=0.06)
    counts = [label.get_text().split("(")[-1] for label in ax.get_xticklabels()]
    assert counts == ["100 rows)", "60 rows)", "40 rows)", "whole table"]


def test_many_clusters_are_numbered_and_names_are_not_math_text(ax):
    grid = 20.0 * np.indices((4, 3)).reshape(2, -1).T
    rows = np.random.default_rng(0).normal(np.repeat(grid, 40, axis=0))
    frame = pl.DataFrame(rows, schema=["$^", "b$"], orient="row")
    clustering = colsift.cluster(frame, n_clusters=12, n_features=2)
    colsift.plot_rows(frame, clustering, ax)
    assert [text.get_text() for text in ax.texts] == list(map(str, range(12)))
    assert [text.get_text() for text in ax.get_legend().get_texts()] == [
        f"{label}: {cluster.name} (40 rows)" for label, cluster in enumerate(clustering.clusters)
    ]
    ax.figure.savefig(BytesIO())  # a name that was taken as a formula would fail here


def test_clusters_without_gaps_are_titled_slices(ax):
    cloud = np.random.default_rng(0).multivariate_normal([0, 0], [[1, 0.7], [0.7, 1]], 400)
    colsift.plot_clusters(cloud, colsift.cluster(cloud, n_clusters=3), ax)
    assert "Slices of one population" in ax.get_title()


def test_clustering_has_the_plots_of_its_selection():
    clustering = colsift.cluster(WINE, evidence=True)
    with_data = partial(colsift.plot_correlations, WINE)
    for plot in (colsift.plot_scores, colsift.plot_curve, colsift.plot_evidence, with_data):
        actual, expected = (
            plot(result, Figure().add_subplot()) for result in (clustering, clustering.selection)
        )
        assert actual.dataLim.bounds == expected.dataLim.bounds
        assert get_row_names(actual) == get_row_names(expected)


def test_evidence_can_show_nmi(ax):
    selection = colsift.select(WINE, "variance", n_features=3, evidence=True, label=CULTIVARS)
    assert get_bar_lengths(colsift.plot_evidence(selection, ax, measure="nmi")) == {
        "kept columns": selection.label_scores["kept"]["nmi"],
        "all columns": selection.label_scores["all_columns"]["nmi"],
        "random subsets": selection.evidence["random_nmi"],
    }


def test_correlations_and_rows_agree_with_numpy_and_scikit_learn(ax):
    selection = colsift.select(WINE, "fselect-vs")
    colsift.plot_correlations(WINE, selection, ax)
    order = [int(name[1:]) for name in get_row_names(ax)]
    np.testing.assert_allclose(ax.images[0].get_array(), np.corrcoef(WINE[:, order].T), atol=1e-9)
    ax = colsift.plot_rows(WINE, selection, Figure().add_subplot(), columns="all")
    expected = PCA(2).fit_transform(scale(WINE))
    np.testing.assert_allclose(get_marker_positions(ax).std(axis=0), expected.std(axis=0), rtol=0.1)


def test_no_marker_is_a_single_row(ax):
    table = make_blobs([100, 60, 40], 2)
    table[0] += 8
    colsift.plot_rows(table, colsift.select(table, n_features=2), ax)
    assert 30 <= len(get_marker_positions(ax)) <= 40
    rows = np.abs(PCA(2).fit_transform(scale(table)))
    assert np.linalg.norm(np.abs(get_marker_positions(ax))[:, None] - rows, axis=2).min() > 1e-4


def test_one_column_is_a_histogram_without_small_bins(ax):
    table = make_blobs([100, 60, 40], 1)
    table[0] = 75
    colsift.plot_rows(table, colsift.select(table), ax)
    heights = np.concatenate([patch.get_data().values for patch in ax.patches])
    assert heights[heights > 0].min() >= 5
    assert heights.sum() > 180
    assert np.abs(ax.patches[0].get_data().edges).max() < 0.9 * np.abs(scale(table)).max()


def test_comparison_has_a_bar_for_each_method_and_baseline(comparison, ax):
    colsift.plot_comparison(comparison, ax)
    assert get_bar_lengths(ax) == {row.name: row.score for row in comparison.rows}
    ax = colsift.plot_comparison(comparison, Figure().add_subplot(), measure="nmi")
    assert get_bar_lengths(ax) == {
        row.name: row.label_scores["nmi"].mean for row in comparison.rows
    }


def test_overlap_is_the_jaccard_index(comparison, ax):
    colsift.plot_overlap(comparison, ax)
    kept = [set(comparison.selections[name].kept) for name in get_row_names(ax)]
    assert len(kept) == 3
    shares = [[100 * len(a & b) / len(a | b) for b in kept] for a in kept]
    np.testing.assert_allclose(ax.images[0].get_array(), shares)


def test_plot_without_data_raises_input_error(comparison, ax):
    selection = colsift.select(WINE, "variance", n_features=3)
    with pytest.raises(colsift.InputError, match="no curve"):
        colsift.plot_curve(selection, ax)
    with pytest.raises(colsift.InputError, match="evidence=True"):
        colsift.plot_evidence(selection, ax)
    with pytest.raises(colsift.InputError, match="nmi"):
        colsift.plot_comparison(comparison, ax, measure="nmii")
    noise = np.random.default_rng(0).normal(size=(200, 5))
    with pytest.raises(colsift.InputError, match="No clusters"):
        colsift.plot_clusters(noise, colsift.select(noise), ax)
    with pytest.raises(colsift.InputError, match="too few rows"):
        colsift.plot_clusters(noise[:12], colsift.cluster(noise[:12], n_clusters=12), ax)
