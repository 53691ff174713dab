"""Read a column of any SQL type as `predict` does: as a number, or as one of some levels."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from unicodedata import normalize

from sqlglot import exp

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
    replace_text,
    to_node,
)
from colsift.io.text_patterns import MISSING_MARKERS
from colsift.preprocessing.levels import normalise_level

_MISSING_KEYS = sorted({"", *map(str.casefold, MISSING_MARKERS)})
#: Tab, line feed, carriage return, no-break space and ideographic space.
_SPACE_CODE_POINTS = (9, 10, 13, 0xA0, 0x3000)
#: The exponent is bounded, since PostgreSQL's cast raises an error beyond a double's range.
_NUMERAL_PATTERN = "^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)(e[-+]?[0-2]?[0-9]?[0-9])?$"
_MAX_FINITE = 1e308
#: As in `normalise_level`, a longer level is matched as text: a double would round its digits.
_MAX_NUMERAL_LENGTH = 15
#: The CSV loaders of DuckDB, BigQuery and Snowflake store such answers as booleans, and SQLite
#: stores booleans as integers. By dialect: the texts that a level may therefore be read back as.
_BOOLEAN_TEXTS = dict.fromkeys(("yes", "y", "t"), "true") | dict.fromkeys(("no", "n", "f"), "false")
_STORED_TEXTS = {"sqlite": {"true": "1", "false": "0"}, "postgres": {}}


@dataclass
class CellReader:
    """The expressions that read one column. Each is defined on first use."""

    statement: Statement
    column: str

    @cached_property
    def _text(self) -> Node:
        """The cell as text, which is empty for NULL."""
        text = exp.Cast(
            this=self.statement.refer_to_input(self.column), to=exp.DataType.build("text")
        )
        return self.statement.define_column(
            "text", exp.Coalesce(this=text, expressions=[to_node("")])
        )

    @cached_property
    def _spelling(self) -> Node:
        """The text, trimmed and with each run of white space as one space."""

        def build_character(code_point: int) -> Node:
            return exp.Chr(expressions=[to_node(code_point)])

        text = self._text
        for code_point in _SPACE_CODE_POINTS:
            text = replace_text(text, build_character(code_point), " ")
        # Each space gains a trailing marker. A marker and the space after it are then deleted.
        text = replace_text(text, " ", apply_operator(exp.DPipe, " ", build_character(1)))
        text = replace_text(text, apply_operator(exp.DPipe, build_character(1), " "), "")
        text = replace_text(text, build_character(1), "")
        return self.statement.define_column("spelling", exp.Trim(this=text))

    @cached_property
    def _key(self) -> Node:
        return self.statement.define_column("key", exp.Lower(this=to_node(self._spelling)))

    @cached_property
    def _numeral(self) -> Node:
        text = exp.Lower(this=exp.Trim(this=to_node(self._text)))
        return self.statement.define_column("numeral", text)

    @cached_property
    def _parsed(self) -> Node:
        """The value of a plain numeral, or else NULL."""
        numeral, dialect = self._numeral, self.statement.dialect
        if dialect == "sqlite":  # The comparison converts only a well-formed numeral to a number.
            is_valid = apply_operator(exp.EQ, cast_to_double(numeral), numeral)
            value = build_case([(is_valid, cast_to_double(numeral))])
        elif dialect == "postgres":
            is_valid = apply_operator(exp.RegexpLike, numeral, _NUMERAL_PATTERN)
            value = build_case([(is_valid, cast_to_double(numeral))])
        else:
            value = exp.TryCast(this=to_node(numeral), to=exp.DataType.build("double"))
            value.set("requires_string", True)  # Else Snowflake's generator writes a plain CAST.
        return self.statement.define_column("parsed", value)

    @cached_property
    def number(self) -> Node:
        """The cell as a finite number, or else NULL. Booleans are 0 and 1."""
        is_finite = apply_operator(exp.LT, exp.Abs(this=to_node(self._parsed)), _MAX_FINITE)
        booleans = build_case([("true", 1), ("false", 0)], subject=self._numeral)
        value = build_case([(is_finite, self._parsed)], booleans)
        return self.statement.define_column("number", value)

    def build_unreadable_test(self) -> Node:
        """Test for text such as ``$1,200``, which has a digit but is no plain numeral."""
        digits = [
            exp.StrPosition(this=to_node(self._numeral), substr=to_node(d)) for d in "0123456789"
        ]
        has_digit = apply_operator(exp.GT, join_operands(exp.Add, digits), 0)
        test = build_case([(build_null_test(self._parsed), build_case([(has_digit, 1)], 0))], 0)
        return self.statement.define_column("unreadable", test)

    def look_up_level(
        self,
        levels: Sequence[str],
        get_value: Callable[[str | None], float | None],
        missing_levels: Sequence[str] = (),
    ) -> Node:
        """Return ``get_value(cell)``. It must be constant on text that is in neither list."""
        keep_case = len(set(map(normalise_level, levels))) < len(levels)
        named = [level for level in (*missing_levels, *levels) if normalise_level(level)]
        branches: list[tuple[Operand, Operand]] = [(self._match_missing(), get_value(None))]
        branches += [(self._match_level(level, keep_case), get_value(level)) for level in named]
        stored_texts = _STORED_TEXTS.get(self.statement.dialect, _BOOLEAN_TEXTS)
        for level in named:
            if text := stored_texts.get(normalise_level(level) or ""):
                branches.append((apply_operator(exp.EQ, self._key, text), get_value(level)))
        unseen_text = max(levels, key=len) + " (unseen)"
        return build_case(branches, get_value(unseen_text))

    def look_up_option(self, option: str, delimiter: str, empty_value: float | None) -> Node:
        """Return 1 if the cell lists ``option``, else 0, and ``empty_value`` if it is missing."""
        items: Node = join_operands(exp.DPipe, [delimiter, self._key, delimiter])
        for padded in f" {delimiter}", f"{delimiter} ":
            items = replace_text(items, padded, delimiter)
        items = self.statement.define_column("items", items)
        positions = [
            exp.StrPosition(this=to_node(items), substr=key)
            for key in _list_keys(f"{delimiter}{' '.join(option.split())}{delimiter}")
        ]
        is_listed = apply_operator(exp.GT, join_operands(exp.Add, positions), 0)
        return build_case([(self._match_missing(), empty_value), (is_listed, 1)], 0)

    def _match_missing(self) -> Node:
        return build_membership(self._key, _MISSING_KEYS)

    def _match_level(self, level: str, keep_case: bool) -> Node:
        text = " ".join(level.split())
        if len(text) <= _MAX_NUMERAL_LENGTH and re.match(_NUMERAL_PATTERN, text.lower()):
            return apply_operator(exp.EQ, self._parsed, float(text))
        if keep_case:
            return build_membership(self._spelling, _list_unicode_forms([text]))
        return build_membership(self._key, _list_keys(text))


def _list_keys(text: str) -> list[Node]:
    """Return what LOWER makes of the spellings of ``text``. In SQLite it converts only ASCII."""
    if text.isascii():
        return [to_node(text.lower())]
    spellings = [text, text.casefold(), text.lower(), text.upper(), text.title(), text.capitalize()]
    return [exp.Lower(this=to_node(spelling)) for spelling in _list_unicode_forms(spellings)]


def _list_unicode_forms(texts: Sequence[str]) -> list[str]:
    return sorted(
        {form for text in texts for form in (normalize("NFC", text), normalize("NFD", text))}
    )
