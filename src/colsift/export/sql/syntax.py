"""Shorthand for sqlglot's nodes. A node has one parent, so `to_node` copies column references."""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from itertools import batched

from sqlglot import exp

#: The most operands in one chain of operators or one function call. Longer lists are nested.
#: SQLite before 3.48 takes 127 arguments, and SQLite and DuckDB an expression depth of 1,000.
_MAX_OPERANDS = 30

type Node = exp.Expr
#: A string is a text literal, never SQL. None is NULL.
type Operand = Node | str | float | None


def to_node(operand: Operand) -> Node:
    if isinstance(operand, exp.Expr):
        return operand.copy() if isinstance(operand, exp.Column) else operand
    if operand is None:
        return exp.Null()
    if isinstance(operand, str):
        return exp.Literal.string(operand)
    literal = exp.Literal(this=repr(abs(float(operand))).removesuffix(".0"), is_string=False)
    return exp.Neg(this=literal) if operand < 0 else literal


def apply_operator(operator: type[exp.Binary], left: Operand, right: Operand) -> Node:
    """Join two operands. The caller parenthesises one of lower precedence."""
    return operator(this=to_node(left), expression=to_node(right))


def join_operands(operator: type[exp.Binary], operands: Sequence[Operand]) -> Node:
    """Join one or more operands by an associative operator, in parentheses."""

    def join(nodes: Sequence[Node]) -> Node:
        return exp.Paren(this=reduce(lambda a, b: operator(this=a, expression=b), nodes))

    return _nest(join, operands)


def build_maximum(operands: Sequence[Operand], dialect: str) -> Node:
    """Return the largest of one or more operands, none of which may be NULL."""
    # For exp.Greatest, sqlglot emulates the handling of NULL by repeating every operand.
    name = "MAX" if dialect == "sqlite" else "GREATEST"
    return _nest(lambda nodes: exp.Anonymous(this=name, expressions=list(nodes)), operands)


def _nest(combine: Callable[[Sequence[Node]], Node], operands: Sequence[Operand]) -> Node:
    nodes = list(map(to_node, operands))
    while len(nodes) > 1:
        groups = batched(nodes, _MAX_OPERANDS, strict=False)
        nodes = [combine(group) if len(group) > 1 else group[0] for group in groups]
    return nodes[0]


def build_case(
    branches: Iterable[tuple[Operand, Operand]], default: Operand = None, subject: Operand = None
) -> Node:
    """Return ``CASE [subject] WHEN … THEN … ELSE default END``, or without branches ``default``."""
    ifs = [exp.If(this=to_node(test), true=to_node(result)) for test, result in branches]
    if not ifs:
        return to_node(default)
    subject, default = (None if item is None else to_node(item) for item in (subject, default))
    return exp.Case(this=subject, ifs=ifs, default=default)


def build_membership(operand: Operand, choices: Iterable[Operand]) -> Node:
    return exp.In(this=to_node(operand), expressions=list(map(to_node, choices)))


def build_null_test(operand: Operand) -> Node:
    return apply_operator(exp.Is, operand, None)


def replace_text(text: Operand, old: Operand, new: Operand) -> Node:
    return exp.Replace(this=to_node(text), expression=to_node(old), replacement=to_node(new))


def cast_to_double(operand: Operand) -> Node:
    return exp.Cast(this=to_node(operand), to=exp.DataType.build("double"))
