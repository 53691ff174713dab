"""The public functions. They validate their arguments and call the pipeline."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from time import perf_counter
from typing import Any

from colsift.config import ColumnKeys, Config, MissingCodes
from colsift.export.loading import load_result
from colsift.io.containers import get_paths
from colsift.io.read_options import ReadOptions
from colsift.metrics.labels import with_label_scores
from colsift.options import make_integer_option
from colsift.pipeline.selection import Run, run_method
from colsift.preprocessing.column_types import PreparedTable, prepare_table
from colsift.reporting.origin import Origin
from colsift.results.clustering import Clustering
from colsift.results.comparison import Comparison
from colsift.results.selection import Selection
from colsift.selection.registry import DEFAULT_METHOD, Method, find_method
from colsift.utils.outputs import PAGE, check_destinations
from colsift.utils.seeds import RandomState
from colsift.utils.threads import limit_threads
from colsift.utils.time_estimates import DEFAULT_TIME_LIMIT_SECONDS, limit_time

_N_CLUSTERS = make_integer_option("The number of clusters.", 1, 1000)


def select(
    data: Any,
    method: str = DEFAULT_METHOD,
    *,
    n_features: int | float | None = None,
    keep: ColumnKeys = None,
    ignore: ColumnKeys = None,
    only: ColumnKeys = None,
    profile: ColumnKeys = None,
    categorical: ColumnKeys | bool = True,
    counts: bool | None = None,
    missing_codes: MissingCodes = True,
    batch: Any = None,
    sample_weight: Any = None,
    label: Any = None,
    layer: str | None = None,
    evidence: bool = False,
    random_state: RandomState = 0,
    n_jobs: int | None = None,
    time_limit: float = DEFAULT_TIME_LIMIT_SECONDS,
    read: ReadOptions | None = None,
    report: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Selection:
    """Choose the columns of a table to keep for clustering.

    Parameters
    ----------
    data : array, sparse matrix, frame, AnnData, path or list of paths
        One row per sample. Frames may be pandas, polars (also lazy), Arrow or Dask, and may hold
        text, dates and missing cells. It is never changed.
    method : str
        One of the names that ``colsift methods`` lists.
    n_features : int or float, optional
        How many columns to keep, or what fraction of the usable ones. By default the method
        decides.
    keep : column or list of columns, optional
        Always kept, by name or position. Measured columns count toward ``n_features``; text and
        IDs are carried along.
    ignore : column or list of columns, optional
        Never kept. A report or a saved file holds only their names.
    only : column or list of columns, optional
        Choose among these alone. Here, in ``keep`` and in ``ignore``, a name that no column has may
        be a pattern, such as ``"MT-*"``.
    profile : column or list of columns, optional
        Outcomes, such as churn. They are never kept, and a report shows how the clusters differ
        in them.
    categorical : bool or list of columns
        Text, categorical and boolean columns are categories. Name any numbers that are codes for
        categories too, or give False to choose among numbers only. Ordered answers and lists of
        options are encoded as numbers, unless they are named here.
    counts : bool, optional
        Whether the numbers are counts, such as of genes or words, so that each row is divided
        by its total. By default colsift detects this from the values, and adds a note.
    missing_codes : dict or bool
        The values that stand for a missing cell, by column or pattern: ``{"age": [998, 999]}``. An
        empty list says that a column has none. In other columns colsift detects them, unless this
        is False.
    batch : column or array of shape (n_rows,), optional
        Groups of rows, such as donors or hospitals, whose offsets are subtracted.
    sample_weight : column or array of shape (n_rows,), optional
        How much each row counts, such as a survey weight or a frequency. Only the method
        ``structure`` takes weights, and their column is never selected.
    label : column or array of shape (n_rows,), optional
        Known classes. They score the result and never affect it, unless ``judge="purity"``.
        For an AnnData it may name a column of ``obs``.
    layer : str, optional
        Use this layer of an AnnData, or ``"raw"``, in place of ``X``.
    evidence : bool
        Also measure how well the kept columns recover the table's clusters, beside all columns
        and random ones. To see how stable the choice is, it repeats the selection up to ten
        times, on half of the sampled rows.
    random_state : int, RandomState, Generator or None
        The same input and seed give the same result. From a generator, or from NumPy's global one
        for None, a seed is drawn and recorded in the result's ``parameters``.
    n_jobs : int, optional
        The most threads to compute on. By default, as many as BLAS may use; -2 is all but one.
    time_limit : float
        A step that is expected to take more seconds is refused. ``math.inf`` allows any.
    read : ReadOptions, optional
        How to read a file, if detection fails.
    report : path, optional
        Also write the page that `report` makes, reusing this run's intermediates.
    **options
        Options of the method, such as ``alpha`` and ``bins``. `method_options` lists them.

    Returns
    -------
    Selection

    Raises
    ------
    InputError
        If the table or an argument can't be used.

    Examples
    --------
    >>> import colsift
    >>> rows = [[1, 2.1, 5], [2, 3.9, 1], [3, 6.2, 2], [4, 7.9, 6]]
    >>> selection = colsift.select(rows, method="fselect-en")
    >>> selection.kept
    ['x0', 'x2']
    >>> selection.columns[1].reason, selection.columns[1].partner
    ('redundant', 'x0')
    """
    config, selector = Config.from_arguments(locals()), find_method(method)
    options = selector.resolve_options(options)
    with _open_data(data, config, correlate=not selector.takes_categories) as (origin, prepared):
        run = _select_and_score(prepared, selector, options)
        if report is not None:
            _write_report(run.selection, origin, report, prepared, run.findings)
    return run.selection


def cluster(
    data: Any,
    method: str = DEFAULT_METHOD,
    *,
    n_clusters: int | None = None,
    min_cluster_size: int | float | None = None,
    reference: Clustering | str | os.PathLike[str] | None = None,
    n_features: int | float | None = None,
    keep: ColumnKeys = None,
    ignore: ColumnKeys = None,
    only: ColumnKeys = None,
    profile: ColumnKeys = None,
    categorical: ColumnKeys | bool = True,
    counts: bool | None = None,
    missing_codes: MissingCodes = True,
    batch: Any = None,
    sample_weight: Any = None,
    label: Any = None,
    layer: str | None = None,
    evidence: bool = False,
    stability: bool = False,
    random_state: RandomState = 0,
    n_jobs: int | None = None,
    time_limit: float = DEFAULT_TIME_LIMIT_SECONDS,
    read: ReadOptions | None = None,
    report: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Clustering:
    """Choose the columns of a table, find the clusters in them, and label every row.

    Parameters
    ----------
    data, method
        As in `select`. The method chooses the columns.
    n_clusters : int, optional
        Exactly this many. By default colsift decides. It also goes to a method that takes it.
    min_cluster_size : int or float, optional
        The least number of rows in a cluster, or their least fraction of the table.
    reference : Clustering or path, optional
        An earlier clustering of such a table. Clusters that match one of its own take that one's
        number and name, and the result's ``matches`` says which are new, gone or moved.
    sample_weight : column or array of shape (n_rows,), optional
        As in `select`. The weights also count in the clusters' shares and profiles.
    stability : bool
        Also measure how well each cluster is recovered on resampled rows, which repeats the
        clustering ten times.
    label : column or array of shape (n_rows,), optional
        Known classes. They score the clusters and never affect them.
    n_features, keep, ignore, only, profile, categorical, counts, missing_codes, batch, layer
        As in `select`.
    evidence, random_state, n_jobs, time_limit, read, report, **options
        As in `select`.

    Returns
    -------
    Clustering

    Raises
    ------
    InputError
        If the table or an argument can't be used.

    Examples
    --------
    >>> import colsift
    >>> from sklearn.datasets import load_wine
    >>> clustering = colsift.cluster(load_wine(as_frame=True).data)
    >>> clustering.n_clusters, clustering.labels.shape
    (3, (178,))
    """
    from colsift.pipeline.clustering import run_clustering
    from colsift.pipeline.reference import load_reference

    config, selector = Config.from_arguments(locals()), find_method(method)
    earlier = None if reference is None else load_reference(reference)
    n_clusters, options = _resolve_cluster_options(selector, n_clusters, options)
    with _open_data(data, config, correlate=not selector.takes_categories) as (origin, prepared):
        run = _select_and_score(prepared, selector, options)
        clustering = run_clustering(
            prepared, run, n_clusters, stability or report is not None, earlier
        )
        clustering = _rescore_added_columns(clustering, prepared, run)
        if report is not None:
            _write_report(clustering, origin, report, prepared, run.findings)
    return clustering


def find_clusterings(
    data: Any,
    method: str = DEFAULT_METHOD,
    *,
    n_clusters: int | None = None,
    min_cluster_size: int | float | None = None,
    reference: Clustering | str | os.PathLike[str] | None = None,
    n_features: int | float | None = None,
    keep: ColumnKeys = None,
    ignore: ColumnKeys = None,
    only: ColumnKeys = None,
    profile: ColumnKeys = None,
    categorical: ColumnKeys | bool = True,
    counts: bool | None = None,
    missing_codes: MissingCodes = True,
    batch: Any = None,
    sample_weight: Any = None,
    label: Any = None,
    layer: str | None = None,
    evidence: bool = False,
    stability: bool = False,
    random_state: RandomState = 0,
    n_jobs: int | None = None,
    time_limit: float = DEFAULT_TIME_LIMIT_SECONDS,
    read: ReadOptions | None = None,
    report: str | os.PathLike[str] | None = None,
    **options: Any,
) -> list[Clustering]:
    """Find up to three nearly independent clusterings of the same rows, each on its own columns.

    Each of several clusterings must be more than slices of one population, so a table with one
    grouping gets only the result of `cluster`. Several groupings replace that result.

    Parameters
    ----------
    data, method
        As in `cluster`. If there are several clusterings, the method chooses the columns in which
        the search starts, and each clustering then keeps those that are most relevant to it.
    n_clusters, min_cluster_size, n_features, keep
        As in `cluster`. They apply to each clustering.
    reference : Clustering or path, optional
        The clustering that agrees with it most takes its numbers and names.
    report : path, optional
        Also write one page, on which the reader switches among the clusterings.
    **options
        These and all other arguments are as in `cluster`.

    Returns
    -------
    list of Clustering
        One to three, strongest first.

    Raises
    ------
    InputError
        If the table or an argument can't be used.

    Examples
    --------
    >>> import colsift, numpy as np
    >>> rng = np.random.default_rng(0)
    >>> first, second = rng.integers(3, size=(300, 1)), rng.integers(2, size=(300, 1))
    >>> values = 5 * np.hstack([first, first, second, second]) + rng.normal(size=(300, 4))
    >>> clusterings = colsift.find_clusterings(values)
    >>> sorted((each.n_clusters, sorted(each.selection.indices)) for each in clusterings)
    [(2, [2, 3]), (3, [0, 1])]
    """
    from colsift.pipeline.alternatives import run_alternatives
    from colsift.pipeline.reference import load_reference

    config, selector = Config.from_arguments(locals()), find_method(method)
    earlier = None if reference is None else load_reference(reference)
    n_clusters, options = _resolve_cluster_options(selector, n_clusters, options)
    with _open_data(data, config, correlate=not selector.takes_categories) as (origin, prepared):
        run = _select_and_score(prepared, selector, options)
        stability = stability or report is not None
        clusterings = run_alternatives(
            prepared, run, n_clusters, stability, earlier, with_label_scores
        )
        clusterings = [_rescore_added_columns(each, prepared, run) for each in clusterings]
        if report is not None:
            _write_report(clusterings, origin, report, prepared, run.findings)
    return clusterings


def _resolve_cluster_options(
    selector: Method, n_clusters: int | None, options: dict[str, Any]
) -> tuple[int | None, dict[str, Any]]:
    """Validate ``n_clusters`` and the method's options, which include it if the method takes it."""
    if n_clusters is not None:
        n_clusters = _N_CLUSTERS.validate("n_clusters", n_clusters)
        options |= selector.filter_options({"n_clusters": n_clusters}) if n_clusters > 1 else {}
    return n_clusters, selector.resolve_options(options)


def compare(
    data: Any,
    methods: str | Iterable[str] | None = None,
    *,
    n_features: int | float | None = None,
    keep: ColumnKeys = None,
    ignore: ColumnKeys = None,
    only: ColumnKeys = None,
    categorical: ColumnKeys | bool = True,
    counts: bool | None = None,
    missing_codes: MissingCodes = True,
    batch: Any = None,
    label: Any = None,
    layer: str | None = None,
    random_state: RandomState = 0,
    n_jobs: int | None = None,
    time_limit: float = DEFAULT_TIME_LIMIT_SECONDS,
    read: ReadOptions | None = None,
    report: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Comparison:
    """Run several methods on one table at one size, beside all columns and random subsets.

    Parameters
    ----------
    methods : list of str, optional
        By default all but ``dy-brodley`` (slow), ``spec`` (which then equals ``laplacian``) and
        ``random``. One that refuses the table is listed in the result's ``refusals``.
    n_features : int or float, optional
        The size that every method is asked for. By default, FSELECT's.
    label : column or array of shape (n_rows,), optional
        Known classes. They add purity, NMI, ARI and accuracy to the scores.
    data, keep, ignore, only, categorical, counts, missing_codes, batch, layer
        As in `select`.
    random_state, n_jobs, time_limit, read, report
        As in `select`.
    **options
        Each goes to the methods that take it. ``n_clusters`` also serves the label-free score.

    Examples
    --------
    >>> import colsift
    >>> from sklearn.datasets import load_wine
    >>> comparison = colsift.compare(load_wine().data, ["pfa", "laplacian"], n_features=3)
    >>> [entry.name for entry in comparison.rows]
    ['laplacian', 'pfa', 'all columns', 'random subsets']
    """
    from colsift.metrics.comparison import ComparisonPlan, run_comparison

    config, plan = Config.from_arguments(locals()), ComparisonPlan.from_names(methods, options)
    start_time = perf_counter()
    with _open_data(data, config, correlate=True) as (origin, prepared):
        comparison = run_comparison(prepared, plan, config.n_features, perf_counter() - start_time)
        if report is not None:
            _write_report(comparison, origin, report, prepared)
    return comparison


@contextmanager
def _open_data(
    data: Any, config: Config, correlate: bool
) -> Iterator[tuple[Origin, PreparedTable]]:
    """Open and scan the table. The thread and time limits apply inside the block."""
    check_destinations([(config.report, PAGE)], get_paths(data))
    with limit_threads(config.n_jobs), limit_time(config.time_limit):
        origin = Origin.from_data(data, config.read, config.layer)
        yield origin, prepare_table(origin.table, config, correlate=correlate)


def _select_and_score(prepared: PreparedTable, method: Method, options: dict[str, Any]) -> Run:
    """Run the method, and add the label scores and any evidence to its selection."""
    run = run_method(prepared, method, prepared.config.n_features, options)
    return run._replace(selection=_score_selection(run.selection, prepared, run))


def _score_selection(selection: Selection, prepared: PreparedTable, run: Run) -> Selection:
    selection = with_label_scores(selection, prepared)
    if prepared.config.evidence:
        from colsift.metrics.evidence import with_evidence

        selection = with_evidence(selection, prepared, run.findings)
    return selection


def _rescore_added_columns(clustering: Clustering, prepared: PreparedTable, run: Run) -> Clustering:
    """Score the method's selection again if the clustering added columns to it."""
    selection = clustering.selection
    if selection.method != run.selection.method or selection.indices == run.selection.indices:
        return clustering
    return replace(clustering, selection=_score_selection(selection, prepared, run))


def report(
    data: Any,
    selection: Selection | Clustering | Comparison | Sequence[Clustering],
    path: str | os.PathLike[str],
    *,
    layer: str | None = None,
    read: ReadOptions | None = None,
) -> None:
    """Write one offline HTML page that explains a selection, a clustering or a comparison.

    The page holds names and summaries, no single row's values, and no value of an ignored column.

    Parameters
    ----------
    data : array, sparse matrix, frame, AnnData, path or list of paths
        The table that the result was made from.
    selection : Selection, Clustering, Comparison or list of Clustering
        Newly computed, or from `load`. Evidence and stability are measured if it lacks them.
        A list, such as that of `find_clusterings`, gives one page that switches among them.
    path : path
        The page to write, such as ``"report.html"``.
    layer : str, optional
        The layer of an AnnData. By default, the one that the result was made from.
    read : ReadOptions, optional
        How to read ``data``, if it is a path.

    Raises
    ------
    InputError
        If ``data`` is another table, or ``path`` can't be written.
    """
    _write_report(selection, Origin.from_result(selection, data, read, layer), path)


def _write_report(*arguments: Any) -> None:
    from colsift.reporting.pages import write_report  # matplotlib is slow to import.

    write_report(*arguments)


def method_options(name: str) -> dict[str, Any]:
    """The options that a method takes, with their defaults.

    Parameters
    ----------
    name : str
        A method, as `select` takes it.

    Returns
    -------
    dict
        Each option's default, by name. Empty if the method has no options.

    Raises
    ------
    InputError
        If there is no such method.

    Examples
    --------
    >>> method_options("fselect")["alpha"]
    0.9
    """
    return find_method(name).defaults


def load(path: str | os.PathLike[str]) -> Selection | Clustering:
    """Open a saved selection or clustering, from this release or any earlier one.

    Parameters
    ----------
    path : path
        A file that `Selection.save`, `Clustering.save` or ``--save`` wrote.

    Returns
    -------
    Selection or Clustering

    Raises
    ------
    InputError
        If the file is damaged, or from a later release.
    """
    return load_result(path)
