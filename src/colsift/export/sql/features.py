"""The fitted `Encoding` as SQL columns."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from sqlglot import exp

from colsift.export.sql.cells import CellReader
from colsift.export.sql.statement import Statement
from colsift.export.sql.syntax import (
    Node,
    Operand,
    apply_operator,
    build_case,
    build_membership,
    build_null_test,
    cast_to_double,
    join_operands,
    to_node,
)
from colsift.preprocessing.encoding import Category, Encoding, Number, pack_scales
from colsift.preprocessing.levels import encode_levels

#: The values that a version 1 clustering file treats as missing where they are implausible.
_NINES = [9, *(10**power - offset for power in range(2, 16) for offset in (1, 2, 3))]

type GetReader = Callable[[str], CellReader]


class EncodedVariable(NamedTuple):
    #: Each is 0 if the cell is missing.
    features: list[Node]
    #: 1 unless the cell is missing, else 0.
    presence: Node
    #: The same, but also 0 for an unseen level that the encoding has no share for.
    usability: Node


def encode_variables(
    statement: Statement, get_reader: GetReader, encoding: Encoding, batch_column: str | None
) -> list[EncodedVariable]:
    """Define the features of ``encoding``. ``batch_column`` is required if it has batches."""
    offsets = _iter_batch_offsets(statement, get_reader, encoding, batch_column)
    variables = []
    for variable in encoding.variables:
        if isinstance(variable, Number):
            codes = _list_missing_codes(variable, encoding.masks_new_codes)
            source = _read_number(statement, get_reader(variable.columns[0]), variable, codes)
            values = [_build_z_score(statement, source, variable)]
        else:
            source = statement.define_column("code", _read_level_code(get_reader, variable))
            values = list(_iter_one_hot(source, variable))
        features = []
        for value in values:
            if (offset := next(offsets, None)) is not None:
                value = apply_operator(exp.Sub, value, offset)
            filled = build_case([(build_null_test(source), 0)], value)
            features.append(statement.define_column("x", cast_to_double(filled)))
        is_present = cast_to_double(build_case([(build_null_test(source), 0)], 1))
        usability = presence = statement.define_column("has", is_present)
        if isinstance(variable, Category) and variable.n_features == len(variable.levels):
            is_known = apply_operator(exp.LT, source, variable.n_features)
            usability = statement.define_column("usable", build_case([(is_known, 1)], 0))
        variables.append(EncodedVariable(features, presence, usability))
    return variables


def _list_missing_codes(number: Number, masks_new_codes: bool) -> list[float]:
    if not masks_new_codes:
        return list(number.missing_codes)
    nines = np.outer([1.0, -1.0], _NINES).reshape(1, -1)
    masked = nines.copy()
    pack_scales([number]).find_new_codes(masked, fill_nan=True)
    return sorted({*number.missing_codes, *nines[np.isnan(masked)].tolist()})


def _read_number(
    statement: Statement, reader: CellReader, number: Number, missing_codes: list[float]
) -> Node:
    """Return the column of the recoded, unscaled value, which is NULL if the cell is missing."""

    def mask_codes(value: Node, codes: list[float]) -> Node:
        if not codes:
            return value
        masked = build_case([(build_membership(value, codes), None)], value)
        return statement.define_column("masked", masked)

    recoding = number.recoding
    if recoding is None:
        return mask_codes(reader.number, missing_codes)

    def decode_cell(cell: str | None) -> float | None:
        value = float(recoding.decode_text(recoding.encode_text([cell]))[0])
        return None if np.isnan(value) else value

    if recoding.delimiter:
        value = reader.look_up_option(recoding.levels[0], recoding.delimiter, recoding.fill_value)
    elif recoding.levels:
        value = reader.look_up_level(recoding.levels, decode_cell)
    else:
        answer = to_node(mask_codes(reader.number, list(recoding.missing_codes)))
        value = exp.Coalesce(this=answer, expressions=[to_node(recoding.fill_value)])
    return mask_codes(statement.define_column("value", cast_to_double(value)), missing_codes)


def _build_z_score(statement: Statement, value: Node, number: Number) -> Node:
    """Follow `Scales.compute_z_scores`."""
    if number.log_sign:
        operands: list[Operand] = [value, number.log_origin]
        minuend, subtrahend = operands if number.log_sign > 0 else operands[::-1]
        distance = statement.define_column("distance", apply_operator(exp.Sub, minuend, subtrahend))
        is_positive = apply_operator(exp.GT, distance, 0)
        floor = float(np.log(np.finfo(float).tiny))
        value = build_case([(is_positive, exp.Ln(this=to_node(distance)))], floor)
        value = value if number.log_sign > 0 else exp.Neg(this=value)
    centred = join_operands(exp.Add, [value, -number.mean])
    z_score = statement.define_column("z", apply_operator(exp.Mul, centred, 1 / number.std))
    if not (limit := number.z_limit) or np.isinf(limit):
        return z_score
    bounds = (exp.GT, limit), (exp.LT, -limit)
    return build_case(
        [(apply_operator(test, z_score, bound), bound) for test, bound in bounds], z_score
    )


def _read_level_code(get_reader: GetReader, category: Category) -> Node:
    """Return the index into `Category.shares`, or NULL if the cell is missing."""
    if len(category.columns) > 1:
        dummies = [get_reader(name).number for name in category.columns]
        ones = [(apply_operator(exp.EQ, dummy, 1), code) for code, dummy in enumerate(dummies)]
        has_missing = build_null_test(join_operands(exp.Add, dummies))
        return build_case([*ones, (has_missing, None)], len(dummies))

    def encode_cell(cell: str | None) -> int | None:
        code = int(category.encode_cells([cell])[0])
        return None if code < 0 else code

    reader = get_reader(category.name)
    return reader.look_up_level(category.levels, encode_cell, category.missing_levels)


def _iter_one_hot(code: Node, category: Category) -> Iterator[Node]:
    """Follow `Category.encode_one_hot`: a code without a share gives 0."""
    count = category.n_features
    for index, values in enumerate(category.encode_one_hot(np.arange(count)).tolist()):
        yield build_case([(index, values[index]), (count, 0)], values[index - 1], subject=code)


def _iter_batch_offsets(
    statement: Statement, get_reader: GetReader, encoding: Encoding, batch_column: str | None
) -> Iterator[Node]:
    """Yield each feature's offset in the row's batch. It is 0 in an unseen batch."""
    if encoding.batches is None or batch_column is None:
        return
    levels = encoding.batches.levels
    lookup = get_reader(batch_column).look_up_level(
        levels, lambda cell: int(encode_levels([cell], levels)[0])
    )
    code = statement.define_column("batch", lookup)
    for offsets in zip(*encoding.batches.means, strict=True):
        yield build_case(zip([*range(len(levels)), -1], offsets, strict=True), 0, subject=code)
