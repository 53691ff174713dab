"""A `Router` as one SQL statement."""

from collections.abc import Sequence
from functools import cache, partial

import numpy as np
from sqlglot import exp

from colsift.clustering.scorer import Scorer
from colsift.errors import InputError, OptionName, make_unknown_name_error
from colsift.export.sql.cells import CellReader
from colsift.export.sql.features import EncodedVariable, encode_variables
from colsift.export.sql.statement import (
    MAX_INTERMEDIATE_COLUMNS,
    MAX_STATEMENT_BYTES,
    Statement,
    make_size_error,
)
from colsift.export.sql.syntax import (
    Node,
    Operand,
    apply_operator,
    build_case,
    build_maximum,
    join_operands,
)
from colsift.preprocessing.encoding import Number
from colsift.tree.router import Router

#: sqlglot's name for each accepted one.
DIALECTS = {
    "bigquery": "bigquery",
    "duckdb": "duckdb",
    "postgres": "postgres",
    "postgresql": "postgres",
    "snowflake": "snowflake",
    "sqlite": "sqlite",
}
_BATCH = OptionName("`batch`", "--batch")
#: The least length of the SQL for one feature, and for one coefficient. A model that is too large
#: by these is refused before its statement is built.
_MIN_FEATURE_BYTES, _MIN_TERM_BYTES = 100, 15
#: Significant digits of a coefficient.
_DIGITS = 10

#: The tests that lead to a node: for each split on the way, its column and the node it must give.
type _Path = list[tuple[Node, int]]


def build_statement(
    router: Router, table_name: str | Sequence[str], dialect: str, batch_column: str | None
) -> str:
    """Return the SQL that labels rows as `route_table` does. See `Clustering.to_sql`."""
    if str(dialect).lower() not in DIALECTS:
        raise make_unknown_name_error("SQL dialect", str(dialect), DIALECTS)
    table_parts = table_name.split(".") if isinstance(table_name, str) else list(table_name)
    if not (1 <= len(table_parts) <= 3 and all(table_parts)):
        raise InputError(
            f"The table name must be 'table', 'schema.table' or 'catalog.schema.table', not "
            f"{table_name!r}."
        )
    _check_translatable(router, batch_column)
    statement = Statement(DIALECTS[dialect.lower()])
    get_reader = cache(partial(CellReader, statement))
    paths: dict[int, list[_Path]] = {}
    exceptions: list[tuple[Operand, Operand]] = []
    for stage in router.stages:
        variables = encode_variables(statement, get_reader, stage.encoding, batch_column)
        usable_count = join_operands(exp.Add, [variable.usability for variable in variables])
        for parents, scorer in stage.splits:
            winner = _find_winner(statement, scorer, variables)
            incoming = [path for parent in parents for path in paths.pop(parent, [])]
            for node in np.unique(scorer.clusters).tolist():
                paths[node] = [[*path, (winner, node)] for path in (incoming if parents else [[]])]
            if not parents:
                exceptions.append((apply_operator(exp.EQ, usable_count, 0), -1))
    tests = [get_reader(name).build_unreadable_test() for name in _list_numeric_columns(router)]
    if tests:
        exceptions.insert(0, (apply_operator(exp.GT, join_operands(exp.Add, tests), 0), None))
    branches = [
        (_match_path(path), label)
        for node, label in enumerate(router.node_labels)
        for path in paths.get(node, ())
    ]
    label = statement.define_column("label", build_case([*exceptions, *branches], -1))
    return statement.render(table_parts, label)


def _match_path(path: _Path) -> Node:
    return join_operands(exp.And, [apply_operator(exp.EQ, column, node) for column, node in path])


def _check_translatable(router: Router, batch_column: str | None) -> None:
    min_bytes = 0
    for stage in router.stages:
        encoding, splits = stage.encoding, stage.splits
        if encoding.count_normaliser:
            raise InputError(
                "A clustering of counts has no SQL form: it needs every count column for each "
                "row's total, and tests whether the row is already log-normalised. Label the rows "
                "with predict or apply."
            )
        if encoding.batches and batch_column is None:
            raise InputError(t"The fit had a batch for each row. Name their column with {_BATCH}.")
        if (count := len(encoding.variables)) > MAX_INTERMEDIATE_COLUMNS:
            raise make_size_error(f"it reads {count:,} columns")
        min_bytes += _MIN_FEATURE_BYTES * splits[0].scorer.linear.shape[1]
        min_bytes += _MIN_TERM_BYTES * sum(np.count_nonzero(s.scorer.linear) for s in splits)
    if min_bytes > MAX_STATEMENT_BYTES:
        raise make_size_error(
            f"it has over {min_bytes:,} bytes, and the limit is {MAX_STATEMENT_BYTES:,}"
        )


def _list_numeric_columns(router: Router) -> list[str]:
    names: list[str] = []
    for variable in (item for stage in router.stages for item in stage.encoding.variables):
        if isinstance(variable, Number):
            names += [] if variable.recoding and variable.recoding.levels else variable.columns
        elif len(variable.columns) > 1:
            names += variable.columns
    return list(dict.fromkeys(names))


def _find_winner(statement: Statement, scorer: Scorer, variables: list[EncodedVariable]) -> Node:
    """Return the column that holds ``scorer``'s result. Each node has one column of scores."""
    nodes, dialect = list(dict.fromkeys(scorer.clusters.tolist())), statement.dialect
    scores = [_build_best_score(scorer, node, variables, dialect) for node in nodes]
    if nested := scorer.complete_row_scorer:
        counts = join_operands(exp.Add, [variable.presence for variable in variables])
        count = statement.define_column("count", counts)
        scores = [
            build_case(
                [(len(variables), _build_best_score(nested, node, variables, dialect))],
                score,
                count,
            )
            for node, score in zip(nodes, scores, strict=True)
        ]
    columns = [statement.define_column("score", score) for score in scores]
    best = statement.define_column("best", build_maximum(columns, dialect))
    winner = build_case(zip(columns, nodes, strict=True), subject=best)
    return statement.define_column("node", winner)


def _build_best_score(
    scorer: Scorer, node: int, variables: list[EncodedVariable], dialect: str
) -> Node:
    """Return the highest score among the components of ``node``."""
    features = [feature for variable in variables for feature in variable.features]
    starts = np.cumsum([0, *(len(variable.features) for variable in variables[:-1])])
    constants = -(scorer.linear**2) / 2 if scorer.constant is None else scorer.constant
    scores = []
    for component in np.flatnonzero(scorer.clusters == node):
        variable_constants = np.add.reduceat(constants[component], starts)
        terms: list[tuple[float, list[Node]]] = [
            *((value, [x]) for value, x in zip(scorer.linear[component], features, strict=True)),
            *((c, [v.presence]) for c, v in zip(variable_constants, variables, strict=True)),
        ]
        if scorer.quadratic is not None:
            pairs = zip(scorer.quadratic[component], features, strict=True)
            terms += [(value, [x, x]) for value, x in pairs]
        products = [_build_product(value, factors) for value, factors in terms if value]
        scores.append(join_operands(exp.Add, [scorer.priors[component], *products]))
    return build_maximum(scores, dialect)


def _build_product(coefficient: float, factors: list[Node]) -> Operand:
    product: Operand = float(f"{coefficient:.{_DIGITS}g}")
    for factor in factors:
        product = apply_operator(exp.Mul, product, factor)
    return product
