"""The methods of `Clustering` that explain it, shorten it, or translate it to SQL."""

from collections.abc import Sequence
from functools import partial
from numbers import Integral
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from colsift.errors import InputError, OptionName
from colsift.io.read_options import ReadOptions
from colsift.io.table import Table
from colsift.preprocessing.encoder import BlockList, EncodedBlock
from colsift.preprocessing.roles import validate_row_values
from colsift.preprocessing.weights import read_weights
from colsift.tree.labelling import RowSource
from colsift.utils.arrays import Floats, Ints
from colsift.utils.outputs import FileKind, PathLike, check_destinations, write_atomically

if TYPE_CHECKING:
    from colsift.inspection.rule_columns import RuleColumn
    from colsift.inspection.rules import RuleSet
    from colsift.inspection.table_profile import TableProfile
    from colsift.results.clustering import Clustering

WORKBOOK = FileKind("a .xlsx file", (".xlsx",))
_MAX_CONDITIONS = OptionName("max_conditions", "--max-conditions")
_N_FEATURES = OptionName("n_features", "--n-features")
#: Rules are searched on at most this many rows, and on fewer if they would exceed this many cells.
_MAX_RULE_ROWS, _MAX_RULE_CELLS = 30_000, 5_000_000


class ExplanationMixin:
    """A mixin of `Clustering`. Each method imports its implementation when it is called."""

    @property
    def _clustering(self) -> Clustering:
        return cast("Clustering", self)

    @property
    def agreement(self) -> float | None:
        """After `reduce_columns`: the share of held-out rows that got their original cluster."""
        agreement: float | None = self._clustering.selection.details.get("agreement")
        return agreement

    def write_profile(
        self,
        data: Any,
        output: PathLike,
        *,
        sample_weight: Any = None,
        batch: Any = None,
        layer: str | None = None,
        read: ReadOptions | None = None,
        check: bool = True,
    ) -> None:
        """Write ``profile(data)`` as a formatted workbook, with a column for each cluster.

        Parameters
        ----------
        output : path
            An xlsx file. Its sheet "Profile" has the means and shares, and its sheet "Index" their
            ratios to the whole table's, times 100.
        data, sample_weight, batch, layer, read, check
            As in `profile`.
        """
        from colsift.export.profile_workbook import build_profile_workbook

        if not str(output).lower().endswith(WORKBOOK.extensions):
            raise InputError(f"Can't write the profile to {output}: end its name with .xlsx.")
        table = self._clustering.selection.open_table(data, read, layer)
        check_destinations([(output, WORKBOOK)], table.paths)
        content = build_profile_workbook(self._measure_table(table, sample_weight, batch, check))
        with write_atomically(output, WORKBOOK, table.paths) as temporary_path:
            temporary_path.write_bytes(content)

    def _measure_table(
        self, table: Table, sample_weight: Any, batch: Any, check: bool
    ) -> TableProfile:
        from colsift.inspection.group_sums import Groups
        from colsift.inspection.table_profile import TableProfile, measure_table

        clustering, cluster_count = self._clustering, self._clustering.n_clusters
        labels = clustering.predict(table, batch=batch, check=check)
        weight_position, weights = self._read_weights(table, sample_weight)
        groups = Groups(
            labels % (cluster_count + 1),  # The label -1 becomes the last group.
            np.broadcast_to(1.0, table.n_rows) if weights is None else weights,
            cluster_count + 1,
        )
        totals = np.bincount(groups.indices, weights, groups.group_count)
        omitted_positions = [] if weight_position is None else [weight_position]
        return TableProfile(
            names=[cluster.name for cluster in clustering.clusters],
            sizes=np.bincount(groups.indices, minlength=groups.group_count)[:-1],
            shares=totals[:-1] / totals.sum(),
            row_count=table.n_rows,
            is_weighted=weights is not None,
            measures=measure_table(clustering, table, groups, omitted_positions),
        )

    def _read_weights(self, table: Table, sample_weight: Any) -> tuple[int | None, Floats | None]:
        """Return the weight column's position and the weights. The default is the fitted column."""
        position, values = None, validate_row_values("sample_weight", sample_weight, table.n_rows)
        if sample_weight is None:
            name = self._clustering.selection.parameters.get("sample_weight")
            position = table.schema.find(name) if isinstance(name, str) else None
        elif values is None:
            position = table.schema.get_position(sample_weight)
        return position, read_weights(table, position, values)

    def extract_rules(
        self,
        data: Any,
        *,
        max_conditions: int = 3,
        sample_weight: Any = None,
        batch: Any = None,
        layer: str | None = None,
        read: ReadOptions | None = None,
        check: bool = True,
    ) -> RuleSet:
        """Describe each cluster by a few conditions on the kept columns, in their own units.

        The conditions are chosen on two thirds of the rows, and measured on the other third.

        Parameters
        ----------
        max_conditions : int
            The most conditions in one cluster's rule.
        data, sample_weight, batch, layer, read, check
            As in `profile`.

        Returns
        -------
        RuleSet
            A printable tuple with a `Rule` for each cluster: its conditions, precision and recall.
        """
        from colsift.inspection.holdout import sample_by_label
        from colsift.inspection.rule_search import find_rules

        _check_count(_MAX_CONDITIONS, max_conditions)
        clustering = self._clustering
        table = clustering.selection.open_table(data, read, layer)
        labels, weights = (
            clustering.predict(table, batch=batch, check=check),
            self._read_weights(table, sample_weight)[1],
        )
        if labels.max() < 0:
            raise InputError("No row of the table has a usable cell in the kept columns.")
        variable_count = sum(len(stage.encoding.variables) for stage in clustering.router.stages)
        rows, factors = sample_by_label(
            labels, min(_MAX_RULE_ROWS, _MAX_RULE_CELLS // variable_count)
        )
        return find_rules(
            self._sample_rule_columns(table, batch, rows),
            labels[rows],
            [cluster.name for cluster in clustering.clusters],
            factors if weights is None else factors * weights[rows],
            max_conditions,
        )

    def _sample_rule_columns(self, table: Table, batch: Any, rows: Ints) -> list[RuleColumn]:
        from colsift.inspection.rule_columns import iter_rule_columns

        clustering, columns = self._clustering, dict[tuple[str, str | None], "RuleColumn"]()
        boolean_names = table.schema.get_names(np.flatnonzero(table.schema.boolean))
        for encoding in (stage.encoding for stage in clustering.router.stages):
            blocks = clustering.selection.fold_encoded(
                table, encoding, batch, partial(_take_rows, rows), validate=False
            )
            numbers, codes = map(np.hstack, zip(*blocks.items, strict=True))
            for column in iter_rule_columns(encoding, numbers, list(codes), boolean_names):
                columns.setdefault((column.name, column.option), column)
        return list(columns.values())

    def reduce_columns(
        self,
        data: Any,
        n_features: int = 5,
        *,
        sample_weight: Any = None,
        batch: Any = None,
        layer: str | None = None,
        read: ReadOptions | None = None,
        check: bool = True,
    ) -> Clustering:
        """Return a clustering that reproduces this one from a few columns.

        It has the same numbers and names. Its `agreement` is measured on a third of the sampled
        rows, which neither the choice of columns nor the model has seen.

        Parameters
        ----------
        n_features : int
            The most columns to use. Any column that the fit could use may be chosen, kept or not.
        data, sample_weight, batch, layer, read, check
            As in `profile`.

        Returns
        -------
        Clustering
            ``selection.kept`` lists its columns, and `labels` are those of ``data``.
        """
        from colsift.results.reduction import reduce_clustering

        _check_count(_N_FEATURES, n_features)
        clustering = self._clustering
        table = clustering.selection.open_table(data, read, layer)
        source = RowSource(
            clustering.selection, table, batch, self._read_weights(table, sample_weight)[1]
        )
        return reduce_clustering(clustering, source, int(n_features), check)

    def to_sql(
        self, table_name: str | Sequence[str], dialect: str = "duckdb", *, batch: str | None = None
    ) -> str:
        """Return one statement, ``SELECT *, … AS cluster``, that labels rows as `predict` does.

        Parameters
        ----------
        table_name : str or list of str
            A table or view, such as ``"customers"`` or ``"crm.customers"``. Each part is quoted.
            Give the parts as a list if one of them contains a dot.
        dialect : {"duckdb", "sqlite", "postgres", "bigquery", "snowflake"}
        batch : str, optional
            The column of batches. By default the one that the clustering was given.

        Raises
        ------
        InputError
            If the clustering is one of counts, or its statement would exceed the engines' limits.
        """
        from colsift.export.sql.routing import build_statement

        clustering = self._clustering
        batch_column = clustering.selection.parameters.get("batch") if batch is None else batch
        return build_statement(clustering.router, table_name, dialect, batch_column)


def _check_count(name: OptionName, value: Any) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
        raise InputError(t"{name} must be a whole number of at least 1, not {value!r}.")


def _take_rows(rows: Ints, block: EncodedBlock) -> BlockList[tuple[Floats, Ints]]:
    """Return the numbers and the level codes of those of the ascending ``rows`` in ``block``."""
    first, last = rows.searchsorted([block.rows.start, block.rows.stop])
    offsets = rows[first:last] - block.rows.start
    codes = np.array([codes[offsets] for codes in block.codes], np.intp)
    return BlockList(((block.numbers[:, offsets], codes.reshape(len(block.codes), len(offsets))),))
