"""Rules: for each cluster, a few conditions in the table's own units and levels."""

from typing import TYPE_CHECKING, Literal, NamedTuple

from colsift.utils.text import format_paragraphs, sanitize_text

if TYPE_CHECKING:
    import polars as pl


class Condition(NamedTuple):
    """A test of one column. A missing cell fails it."""

    column: str
    operator: Literal["<=", ">", ">=", "=", "in", "includes", "excludes"]
    #: A number, the levels for ``in``, or one option of a multi-select column.
    value: float | tuple[str, ...] | str

    def __str__(self) -> str:
        if isinstance(self.value, tuple):
            levels = ", ".join(map(repr, self.value))
            return f"{self.column} {f'in ({levels})' if self.value[1:] else f'= {levels}'}"
        value = repr(self.value) if isinstance(self.value, str) else f"{self.value:z.15g}"
        return f"{self.column} {self.operator} {value}"


class Rule(NamedTuple):
    """The conditions that together describe one cluster. A row may match several rules, or none."""

    cluster: int
    name: str
    #: Empty if no condition describes the cluster better than taking every row.
    conditions: tuple[Condition, ...]
    #: Among the held-out rows that match, the share that is in the cluster. None if none matches.
    precision: float | None
    #: Among the cluster's held-out rows, the share that matches. None if it has no such row.
    recall: float | None
    #: The count of the cluster's held-out rows.
    held_out_size: int

    @property
    def text(self) -> str:
        return " and ".join(map(str, self.conditions)) or "(no condition)"


class RuleSet(tuple[Rule, ...]):
    """The result of `Clustering.extract_rules`: a `Rule` for each cluster, indexed by label."""

    def __repr__(self) -> str:
        lines = []
        for rule in self:
            precision, recall = (
                "unknown" if share is None else f"{share:.0%}"
                for share in (rule.precision, rule.recall)
            )
            conditions = [sanitize_text(str(condition)) for condition in rule.conditions]
            lines += [
                format_paragraphs([f"Cluster {rule.cluster}: {rule.name}"]),
                "      " + ("\n  and ".join(conditions) or rule.text),
                f"  Precision {precision}, recall {recall}; {rule.held_out_size:,} of its rows "
                "were held out.\n",
            ]
        return "\n".join(lines).rstrip()

    def to_frame(self) -> pl.DataFrame:
        """Return a row for each cluster, with its conditions as text."""
        import polars as pl

        schema = {
            "cluster": pl.Int64,
            "name": pl.String,
            "rule": pl.String,
            "precision": pl.Float64,
            "recall": pl.Float64,
            "held_out_size": pl.Int64,
        }
        rows = [(rule.cluster, rule.name, rule.text, *rule[3:]) for rule in self]
        return pl.DataFrame(rows, schema, orient="row")
