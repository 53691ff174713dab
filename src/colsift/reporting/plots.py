"""The public plotting functions. Each draws one figure of the report."""

from typing import Any, Literal

from matplotlib.axes import Axes

from colsift.errors import InputError, make_unknown_name_error
from colsift.io.read_options import ReadOptions
from colsift.preprocessing.column_types import PreparedTable
from colsift.reporting.clusters import cluster_selection, get_selection, predict_sample_labels
from colsift.reporting.correlations import build_correlation_map
from colsift.reporting.descriptions import build_profile, describe_clusters
from colsift.reporting.figures import correlations, methods, profiles, rows
from colsift.reporting.figures import selection as selection_figures
from colsift.reporting.origin import Origin
from colsift.reporting.projection import project_rows
from colsift.reporting.table_validation import prepare_source_table
from colsift.results.clustering import Clustering
from colsift.results.comparison import Comparison
from colsift.results.selection import Selection

#: matplotlib's default width, and extra height for a legend of cluster names.
_LEGEND_FIGURE_INCHES = (6.4, 6.4)


def plot_scores(selection: Selection | Clustering, ax: Axes | None = None) -> Axes:
    """Plot the columns' scores in rank order, coloured by the reason that each was kept or dropped.

    A dashed line marks the cut: the weakest score that was selected. A column above it may still
    be dropped, if it is redundant with kept ones. Up to 32 columns get a named bar each, and more
    are points by rank.

    Parameters
    ----------
    selection : Selection or Clustering
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new pyplot figure.

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> import colsift
    >>> from matplotlib.figure import Figure
    >>> from sklearn.datasets import load_wine
    >>> ax = colsift.plot_scores(colsift.select(load_wine().data), Figure().add_subplot())
    >>> ax.get_xlabel().splitlines()
    ['relevance', '(higher is better)']
    """
    return selection_figures.draw_scores(_ensure_axes(ax), get_selection(selection))


def plot_curve(selection: Selection | Clustering, ax: Axes | None = None) -> Axes:
    """Plot the curve that set the number of columns, with a dashed line at that number.

    For ``structure`` it is the alignment of the first 1, 2, … columns with the clusters. For
    FSELECT, and the methods that borrow its size, it is the share of the variance that 1, 2, …
    principal components retain. Where it is flat, the exact number matters little.

    Parameters
    ----------
    selection : Selection or Clustering
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new pyplot figure.

    Returns
    -------
    matplotlib Axes

    Raises
    ------
    InputError
        If no curve set the size, as on counts or on a table without structure.

    Examples
    --------
    >>> import colsift
    >>> from matplotlib.figure import Figure
    >>> from sklearn.datasets import load_wine
    >>> selection = colsift.select(load_wine().data, "fselect")
    >>> colsift.plot_curve(selection, Figure().add_subplot()).get_ylabel()
    'variance retained'
    """
    selection = get_selection(selection)
    if not selection.curve:
        raise InputError(f"This {selection.method} selection has no curve behind its size.")
    return selection_figures.draw_curve(_ensure_axes(ax), selection)


def plot_evidence(
    selection: Selection | Clustering, ax: Axes | None = None, *, measure: str = "score"
) -> Axes:
    """Plot the kept columns' evidence beside that of all columns and of random subsets.

    The whisker of the score is its standard deviation between random subsets of the same size.

    Parameters
    ----------
    selection : Selection or Clustering
        Made with ``evidence=True``.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new pyplot figure.
    measure : {"score", "nmi"}
        ``"score"`` is how well the columns recover the table's clusters, and needs no label.
        ``"nmi"`` is the agreement of k-means with the selection's label.

    Returns
    -------
    matplotlib Axes

    Raises
    ------
    InputError
        If the selection has no evidence, or lacks that measure.

    Examples
    --------
    >>> import colsift
    >>> from matplotlib.figure import Figure
    >>> from sklearn.datasets import load_wine
    >>> selection = colsift.select(load_wine().data, "pfa", evidence=True)
    >>> ax = colsift.plot_evidence(selection, Figure().add_subplot())
    >>> [label.get_text() for label in ax.get_yticklabels()]
    ['kept columns', 'all columns', 'random subsets']
    """
    selection = get_selection(selection)
    if not selection.evidence:
        raise InputError("This selection has no evidence. Select with evidence=True.")
    if measure not in (measures := selection_figures.list_evidence_measures(selection.evidence)):
        raise make_unknown_name_error("measure", measure, measures)
    return selection_figures.draw_evidence(_ensure_axes(ax), selection, measure)


def plot_correlations(
    data: Any,
    selection: Selection | Clustering,
    ax: Axes | None = None,
    *,
    layer: str | None = None,
    read: ReadOptions | None = None,
) -> Axes:
    """Plot the correlations of up to 24 columns, on the sampled rows.

    Each kept column is in bold, and is followed by its redundant columns. Two numbers have
    Pearson's r. A category has an association from 0 to 1: the correlation ratio with a number,
    and Tschuprow's T with another category.

    Parameters
    ----------
    data : array, sparse matrix, frame, AnnData, path or list of paths
        The table that the result was made from.
    selection : Selection or Clustering
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new pyplot figure.
    layer : str, optional
        The layer of an AnnData. By default, the one that the result was made from.
    read : ReadOptions, optional
        How to read ``data``, if it is a path.

    Returns
    -------
    matplotlib Axes

    Raises
    ------
    InputError
        If ``data`` is not the table of the result.

    Examples
    --------
    >>> import colsift
    >>> from matplotlib.figure import Figure
    >>> from sklearn.datasets import load_wine
    >>> wine = load_wine().data
    >>> ax = colsift.plot_correlations(wine, colsift.select(wine), Figure().add_subplot())
    >>> ax.images[0].get_array().shape
    (13, 13)
    """
    prepared = _prepare_data(data, selection, read, layer)
    correlation_map = build_correlation_map(prepared, get_selection(selection))
    return correlations.draw_correlations(_ensure_axes(ax), correlation_map)


def plot_rows(
    data: Any,
    selection: Selection | Clustering,
    ax: Axes | None = None,
    *,
    columns: Literal["kept", "all"] = "kept",
    layer: str | None = None,
    read: ReadOptions | None = None,
) -> Axes:
    """Plot a sample of the rows on two principal components, marked by their clusters.

    Each marker is the mean of at least five neighbouring rows of one cluster, so that none shows a
    single row. One column gives a histogram, without the bars of fewer than five rows.

    The clusters of a `Selection` are those that `cluster` finds with the same arguments.

    Parameters
    ----------
    data : array, sparse matrix, frame, AnnData, path or list of paths
        The table that the result was made from.
    selection : Selection or Clustering
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new pyplot figure.
    columns : {"kept", "all"}
        Whose principal components to use. The clusters are those of the kept columns either way.
    layer : str, optional
        The layer of an AnnData. By default, the one that the result was made from.
    read : ReadOptions, optional
        How to read ``data``, if it is a path.

    Returns
    -------
    matplotlib Axes

    Raises
    ------
    InputError
        If ``data`` is not the table of the result.

    Examples
    --------
    >>> import colsift
    >>> from matplotlib.figure import Figure
    >>> from sklearn.datasets import load_wine
    >>> wine = load_wine().data
    >>> ax = colsift.plot_rows(wine, colsift.select(wine), Figure().add_subplot(), columns="all")
    >>> ax.get_xlabel()
    'component 1 (36%)'
    """
    if columns not in ("kept", "all"):
        raise InputError(f"columns must be 'kept' or 'all', not {columns!r}.")
    prepared = _prepare_data(data, selection, read, layer)
    clustering = _ensure_clustering(selection, prepared)
    column_indices = clustering.selection.indices if columns == "kept" else None
    projection = project_rows(prepared, column_indices)
    if clustering.n_clusters == 1:
        return rows.draw_rows(_ensure_axes(ax), projection, None)
    ax = _ensure_axes(ax, _LEGEND_FIGURE_INCHES)
    rows.draw_rows(ax, projection, predict_sample_labels(clustering, prepared))
    rows.add_cluster_legend(ax, profiles.format_captions(describe_clusters(clustering)))
    return _add_slice_title(ax, clustering)


def plot_clusters(
    data: Any,
    selection: Selection | Clustering,
    ax: Axes | None = None,
    *,
    layer: str | None = None,
    read: ReadOptions | None = None,
) -> Axes:
    """Plot a heat map of the clusters on their most distinctive kept columns.

    A cell holds the cluster's mean, or its share of a level, in the table's own units. Its colour
    is the distance from the whole table in standard deviations. Clusters and levels of fewer than
    five rows are not described.

    The clusters of a `Selection` are those that `cluster` finds with the same arguments.

    Parameters
    ----------
    data : array, sparse matrix, frame, AnnData, path or list of paths
        The table that the result was made from.
    selection : Selection or Clustering
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new pyplot figure.
    layer : str, optional
        The layer of an AnnData. By default, the one that the result was made from.
    read : ReadOptions, optional
        How to read ``data``, if it is a path.

    Returns
    -------
    matplotlib Axes

    Raises
    ------
    InputError
        If ``data`` is not the table of the result, or has no clusters of five rows or more.

    Examples
    --------
    >>> import colsift
    >>> from matplotlib.figure import Figure
    >>> from sklearn.datasets import load_wine
    >>> wine = load_wine().data
    >>> ax = colsift.plot_clusters(wine, colsift.cluster(wine), Figure().add_subplot())
    >>> [label.get_text().split(":")[0] for label in ax.get_xticklabels()]
    ['0', '1', '2', 'whole table']
    """
    prepared = _prepare_data(data, selection, read, layer)
    clustering = _ensure_clustering(selection, prepared)
    if clustering.n_clusters == 1:
        raise InputError("No clusters were found in this table, so there are none to plot.")
    profile = build_profile(clustering, prepared, predict_sample_labels(clustering, prepared))
    if not profile.titles:
        raise InputError("Every cluster has too few rows to be described without showing them.")
    ax = _ensure_axes(ax, profiles.compute_figure_size(profile))
    profiles.draw_profile(ax, profile, describe_clusters(clustering))
    return _add_slice_title(ax, clustering)


def plot_comparison(
    comparison: Comparison, ax: Axes | None = None, *, measure: str = "score"
) -> Axes:
    """Plot a bar for each method, beside all columns and random subsets.

    The recommended method comes first. The grey band is the random subsets' mean ± standard
    deviation. Dark bars are clearly ahead of chance, allowing for the number of methods tried; that
    is judged by ``"nmi"`` where there is a label, and otherwise by ``"score"``.

    Parameters
    ----------
    comparison : Comparison
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new pyplot figure.
    measure : {"score", "nmi", "purity", "ari", "accuracy"}
        ``"score"`` needs no label. The others measure agreement with the comparison's label.

    Returns
    -------
    matplotlib Axes

    Raises
    ------
    InputError
        If the comparison lacks that measure.

    Examples
    --------
    >>> import colsift
    >>> from matplotlib.figure import Figure
    >>> from sklearn.datasets import load_wine
    >>> wine, cultivar = load_wine(return_X_y=True)
    >>> comparison = colsift.compare(wine, ["pfa", "laplacian"], label=cultivar)
    >>> colsift.plot_comparison(comparison, Figure().add_subplot(), measure="nmi").get_xlabel()
    'agreement with the label (nmi)'
    """
    if measure not in (measures := ["score", *comparison.all_columns.label_scores]):
        raise make_unknown_name_error("measure", measure, measures)
    return methods.draw_comparison(_ensure_axes(ax), comparison, measure)


def plot_overlap(comparison: Comparison, ax: Axes | None = None) -> Axes:
    """Plot the Jaccard index of the kept columns for each pair of methods, in percent.

    Parameters
    ----------
    comparison : Comparison
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new pyplot figure.

    Returns
    -------
    matplotlib Axes

    Raises
    ------
    InputError
        If no method ran.

    Examples
    --------
    >>> import colsift
    >>> from matplotlib.figure import Figure
    >>> from sklearn.datasets import load_wine
    >>> comparison = colsift.compare(load_wine().data, ["pfa", "laplacian"])
    >>> colsift.plot_overlap(comparison, Figure().add_subplot()).images[0].get_array().shape
    (2, 2)
    """
    if not comparison.entries:
        raise InputError("No method ran, so there is no overlap to plot.")
    return methods.draw_overlap(_ensure_axes(ax), comparison)


def _prepare_data(
    data: Any, result: Selection | Clustering, read: ReadOptions | None, layer: str | None
) -> PreparedTable:
    table = Origin.from_result(result, data, read, layer).table
    return prepare_source_table(table, get_selection(result))


def _ensure_clustering(result: Selection | Clustering, prepared: PreparedTable) -> Clustering:
    return result if isinstance(result, Clustering) else cluster_selection(result, prepared)


def _add_slice_title(ax: Axes, clustering: Clustering) -> Axes:
    if not clustering.has_structure:
        ax.set_title("Slices of one population: no gap separates them", fontsize="medium")
    return ax


def _ensure_axes(ax: Axes | None, inches: tuple[float, float] | None = None) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.figure(figsize=inches, layout="constrained").add_subplot()
