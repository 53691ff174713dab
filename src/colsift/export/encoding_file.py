"""The schema of a saved `Encoding`, which selection files and clustering files both contain."""

from collections.abc import Sequence
from typing import NotRequired, TypedDict

from colsift.preprocessing.encoding import BatchMeans, Category, CountNormaliser, Encoding, Number
from colsift.preprocessing.recoding import Recoding


class RecodingRecord(TypedDict):
    column: str
    levels: list[str]
    delimiter: str | None
    codes: list[float]
    fill: float | None
    follow_up: bool


class NumberRecord(TypedDict):
    name: str
    mean: float
    spread: float
    limit: float | None
    tail: float
    pole: float
    signed: bool
    codes: list[float]
    recoding: NotRequired[RecodingRecord]


class CategoryRecord(TypedDict):
    columns: list[str]
    levels: list[str]
    shares: list[float]
    missing_levels: NotRequired[list[str]]


class DepthRecord(TypedDict):
    total: float
    base: float | None


class BatchesRecord(TypedDict):
    levels: list[str]
    means: list[list[float]]


class EncodingRecord(TypedDict):
    numbers: list[NumberRecord]
    categories: list[CategoryRecord]
    depth: DepthRecord | None
    batches: BatchesRecord | None
    #: Absent, and so false, in selection files of version 2 and clustering files of version 1.
    fitted_codes_only: NotRequired[bool]


def serialize_encoding(encoding: Encoding) -> EncodingRecord:
    record = EncodingRecord(
        numbers=list(map(_serialize_number, encoding.numbers)),
        categories=list(map(_serialize_category, encoding.categories)),
        depth=None,
        batches=None,
    )
    if not encoding.masks_new_codes:
        record["fitted_codes_only"] = True
    if normaliser := encoding.count_normaliser:
        record["depth"] = DepthRecord(total=normaliser.target_total, base=normaliser.log_base)
    if batches := encoding.batches:
        means = [list(row) for row in batches.means]
        record["batches"] = BatchesRecord(levels=list(batches.levels), means=means)
    return record


def deserialize_encoding(record: EncodingRecord, allowed_columns: set[str]) -> Encoding:
    """Raise ValueError if lengths disagree, or a column is not in ``allowed_columns``."""
    variables: tuple[Number | Category, ...] = (
        *map(_deserialize_number, record["numbers"]),
        *map(_deserialize_category, record["categories"]),
    )
    encoded_columns = {name for variable in variables for name in variable.columns}
    if not encoded_columns or not encoded_columns <= allowed_columns:
        raise ValueError("'encoding' doesn't match 'kept'")
    normaliser = batches = None
    if saved_depth := record["depth"]:
        normaliser = CountNormaliser(saved_depth["total"], saved_depth["base"])
    if saved_batches := record["batches"]:
        levels, means = saved_batches["levels"], saved_batches["means"]
        if len(means) != len(levels) + 1:
            raise ValueError("'means' doesn't match 'levels'")
        check_row_lengths("means", means, sum(variable.n_features for variable in variables))
        batches = BatchMeans(levels=tuple(levels), means=tuple(map(tuple, means)))
    return Encoding(variables, normaliser, batches, not record.get("fitted_codes_only"))


def check_row_lengths(key: str, rows: Sequence[Sequence[float]], feature_count: int) -> None:
    """Raise ValueError unless each row of the matrix saved as ``key`` has one value per feature."""
    if any(len(row) != feature_count for row in rows):
        raise ValueError(f"{key!r} doesn't have {feature_count} numbers in each row")


def _serialize_number(number: Number) -> NumberRecord:
    record = NumberRecord(
        name=number.name,
        mean=number.mean,
        spread=number.std,
        limit=number.z_limit,
        tail=number.log_sign,
        pole=number.log_origin,
        signed=number.has_negatives,
        codes=list(number.missing_codes),
    )
    if recoding := number.recoding:
        record["recoding"] = RecodingRecord(
            column=recoding.column,
            levels=list(recoding.levels),
            delimiter=recoding.delimiter,
            codes=list(recoding.missing_codes),
            fill=recoding.fill_value,
            follow_up=recoding.is_follow_up,
        )
    return record


def _deserialize_number(record: NumberRecord) -> Number:
    return Number(
        name=record["name"],
        mean=record["mean"],
        std=record["spread"],
        z_limit=record["limit"],
        log_sign=record["tail"],
        log_origin=record["pole"],
        has_negatives=record["signed"],
        missing_codes=tuple(record["codes"]),
        recoding=_deserialize_recoding(record["recoding"]) if "recoding" in record else None,
    )


def _deserialize_recoding(record: RecodingRecord) -> Recoding:
    if record["delimiter"] and len(record["levels"]) != 1:
        raise ValueError("a 'recoding' with a 'delimiter' must have one level")
    return Recoding(
        column=record["column"],
        levels=tuple(record["levels"]),
        delimiter=record["delimiter"],
        missing_codes=tuple(record["codes"]),
        fill_value=record["fill"],
        is_follow_up=record["follow_up"],
    )


def _serialize_category(category: Category) -> CategoryRecord:
    record = CategoryRecord(
        columns=list(category.columns), levels=list(category.levels), shares=list(category.shares)
    )
    if category.missing_levels:
        record["missing_levels"] = list(category.missing_levels)
    return record


def _deserialize_category(record: CategoryRecord) -> Category:
    columns, levels, shares = record["columns"], record["levels"], record["shares"]
    # An extra share belongs to the pooled rare levels.
    if not columns or len(shares) - len(levels) not in (0, 1):
        raise ValueError("a category's 'shares' don't match its 'levels'")
    return Category(
        tuple(columns), tuple(levels), tuple(shares), tuple(record.get("missing_levels", ()))
    )
