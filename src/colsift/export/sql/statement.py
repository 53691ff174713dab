"""Collect intermediate columns in steps, and nest the steps into ``SELECT *, … AS cluster``."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from sqlglot import exp

from colsift.errors import InputError
from colsift.export.sql.syntax import Node, Operand, to_node

#: PostgreSQL selects at most 1,664 columns, and SQLite 2,000.
MAX_INTERMEDIATE_COLUMNS = 1600
#: BigQuery's and Snowflake's limit, and that of older SQLite builds.
MAX_STATEMENT_BYTES = 1_000_000
#: These can't exclude columns from ``*``, but evaluate a correlated subquery row by row.
_CORRELATED_DIALECTS = ("sqlite", "postgres")
_TABLE_ALIAS = "colsift_input"
#: Starts the name of each intermediate column, so that none has the name of a table's column.
_PREFIX = "_cs_"


def make_size_error(reason: str) -> InputError:
    return InputError(
        f"This clustering is too large for one SQL statement: {reason}. Use a clustering on fewer "
        "columns, such as the result of reduce_columns, or label the rows with predict or apply."
    )


@dataclass
class Statement:
    """Intermediate columns. Each belongs to the first step in which its inputs are available."""

    #: sqlglot's name of the dialect.
    dialect: str
    _steps: list[dict[str, Node]] = field(default_factory=list)
    _step_by_name: dict[str, int] = field(default_factory=dict)

    def refer_to_input(self, name: str) -> Node:
        """Qualify a table's column, since SQLite takes an unknown quoted name for a string."""
        return exp.Column(this=_quote_name(name), table=exp.to_identifier(_TABLE_ALIAS))

    def define_column(self, kind: str, operand: Operand) -> Node:
        """Add a column, and return a reference. It reads the table or other columns, not both."""
        name, node = f"{_PREFIX}{kind}{len(self._step_by_name)}", to_node(operand)
        steps = (self._step_by_name[source] + 1 for source in _list_references(node))
        step = self._step_by_name[name] = max(steps, default=0)
        if step == len(self._steps):
            self._steps.append({})
        self._steps[step][name] = node
        return exp.column(name)

    def render(self, table_parts: Sequence[str], label: Node) -> str:
        """Return the statement that selects the table's columns, and ``label`` as ``cluster``."""
        *qualifiers, name = map(_quote_name, table_parts)
        catalog, schema = [None, None, *qualifiers][-2:]
        alias = exp.TableAlias(this=exp.to_identifier(_TABLE_ALIAS))
        table = exp.Table(this=name, db=schema, catalog=catalog, alias=alias)
        is_correlated = self.dialect in _CORRELATED_DIALECTS
        selects, final_names = self._build_selects(label, is_correlated)
        source: Node | None = None if is_correlated else table
        ctes = []
        for number, select in enumerate(selects, start=1):
            if source is not None:
                select.set("from_", exp.From(this=source))
            step_name = exp.to_identifier(f"colsift_step_{number}")
            ctes.append(exp.CTE(this=select, alias=exp.TableAlias(this=step_name)))
            source = exp.Table(this=step_name.copy())
        result = exp.Select(
            expressions=[label if is_correlated else exp.Star()],
            from_=exp.From(this=source),
            with_=exp.With(expressions=ctes),
        )
        if is_correlated:
            star, label, source = exp.Star(), exp.Subquery(this=result), table
        else:
            star, source = _exclude_from_star(final_names), exp.Subquery(this=result)
        cluster = exp.Alias(this=label, alias=_quote_name("cluster"))
        query = exp.Select(expressions=[star, cluster], from_=exp.From(this=source))
        text = query.sql(self.dialect, copy=False)
        if (size := len(text.encode())) > MAX_STATEMENT_BYTES:
            raise make_size_error(
                f"it has {size:,} bytes, and the limit is {MAX_STATEMENT_BYTES:,}"
            )
        return text

    def _build_selects(
        self, label: Node, is_correlated: bool
    ) -> tuple[list[exp.Select], list[str]]:
        """Return a query for each step, without its source, and the last one's new columns.

        A step passes on only the intermediate columns that a later one reads.
        """
        needed_after, needed = [], _list_references(label)
        for columns in reversed(self._steps):
            needed_after.append(needed)
            sources = (_list_references(columns[name]) for name in needed & columns.keys())
            needed = (needed - columns.keys()).union(*sources)
        selects, available = [], list[str]()
        for columns, needed in zip(self._steps, reversed(needed_after), strict=True):
            if len(needed) > MAX_INTERMEDIATE_COLUMNS:
                raise make_size_error(
                    f"it needs {len(needed):,} intermediate columns at once, and the limit is "
                    f"{MAX_INTERMEDIATE_COLUMNS:,}"
                )
            carried = [name for name in available if name in needed]
            added = [name for name in columns if name in needed]
            if not added:
                continue
            items: list[Node] = [
                exp.Alias(this=columns[name], alias=exp.to_identifier(name)) for name in added
            ]
            if is_correlated:
                # OFFSET stops the planner from inlining a step, which would repeat its expressions.
                select = exp.Select(expressions=[*map(exp.column, carried), *items])
                selects.append(select.limit(1, copy=False).offset(0, copy=False))
            else:
                star = _exclude_from_star([name for name in available if name not in needed])
                selects.append(exp.Select(expressions=[star, *items]))
            available = carried + added
        return selects, available


def _list_references(node: Node) -> set[str]:
    """Return the intermediate columns that ``node`` reads."""
    return {column.name for column in node.find_all(exp.Column) if not column.table}


def _exclude_from_star(names: Sequence[str]) -> exp.Star:
    return exp.Star(except_=list(map(exp.column, names)))


def _quote_name(name: str) -> exp.Identifier:
    return exp.Identifier(this=name, quoted=True)
