"""Arguments and options that several commands share."""

from collections.abc import Callable, Iterable
from dataclasses import fields
from typing import Any

import click

from colsift.errors import InputError
from colsift.io.read_options import ReadOptions
from colsift.options import OPTIONS, SEED
from colsift.selection.registry import DEFAULT_METHOD
from colsift.utils.outputs import PAGE, SAVED_RESULT, check_destinations
from colsift.utils.time_estimates import DEFAULT_TIME_LIMIT_SECONDS


def _combine_options(*decorators: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Combine option decorators into one. The help lists them in the given order."""

    def apply_options(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply_options


def parse_count_or_fraction(text: str) -> int | float:
    try:
        return int(text) if text.isdecimal() else float(text)
    except ValueError:
        raise ValueError(f"{text!r} is no count, such as 10, or fraction, such as 0.2.") from None


def _parse_missing_codes(
    _context: Any, _option: Any, items: tuple[str, ...]
) -> dict[str, list[str]] | None:
    codes_by_column = {}
    for item in items:
        column, separator, codes = item.rpartition("=")
        if not separator:
            raise click.BadParameter(f"{item!r} isn't COLUMN=CODES, such as age=998,999 or price=.")
        codes_by_column[column] = codes.split(",") if codes else []
    return codes_by_column or None


files_argument = click.argument("files", metavar="FILE...", nargs=-1, required=True)
layer_option = click.option("--layer", help="The layer of an .h5ad file to use, or 'raw'.")

method_option = click.option(
    "-m", "--method", default=DEFAULT_METHOD, show_default=True, help="See 'colsift methods'."
)
weight_option = click.option(
    "--sample-weight", metavar="COLUMN", help="How much each row counts, such as a survey weight."
)
profile_option = click.option(
    "--profile",
    metavar="COLUMN",
    multiple=True,
    help="An outcome: never keep it, and describe it in the report. Repeatable.",
)
scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="Have this Dask cluster read the files."
)

score_options = _combine_options(
    click.option("--probabilities", is_flag=True, help="Also write each cluster's probability."),
    click.option("--outlier-scores", is_flag=True, help="Also write outlier_score, from 0 to 1."),
)

#: The parameter names match the arguments of `colsift.select`.
table_options = _combine_options(
    click.option(
        "-n",
        "--n-features",
        type=parse_count_or_fraction,
        metavar="N",
        help="How many columns to keep, or a fraction such as 0.2.",
    ),
    click.option("--label", metavar="COLUMN", help="Known classes, to score the result by."),
    click.option("--keep", metavar="COLUMN", multiple=True, help="Always keep it. Repeatable."),
    click.option(
        "--ignore", metavar="COLUMN", multiple=True, help="Never keep or describe it. Repeatable."
    ),
    click.option(
        "--only",
        metavar="COLUMN",
        multiple=True,
        callback=lambda _context, _option, names: names or None,
        help="Choose among these alone. Repeatable. All three take patterns such as 'MT-*'.",
    ),
    click.option(
        "--categorical", metavar="COLUMN", multiple=True, help="Its numbers are codes. Repeatable."
    ),
    click.option("--no-categorical", is_flag=True, help="Choose among numbers only."),
    click.option("--counts/--no-counts", default=None, help="Whether the numbers are counts."),
    click.option(
        "--missing-codes",
        metavar="COLUMN=CODES",
        multiple=True,
        callback=_parse_missing_codes,
        help="Values that stand for missing: age=998,999, or price= for none. Repeatable.",
    ),
    click.option("--no-missing-codes", is_flag=True, help="Detect no codes such as -999."),
    click.option("--batch", metavar="COLUMN", help="Take out the differences between its groups."),
    layer_option,
    click.option("--seed", "random_state", type=int, default=0, help=SEED.help),
    click.option("--jobs", "n_jobs", type=int, help="The most threads to use."),
    click.option(
        "--time-limit",
        type=float,
        metavar="SECONDS",
        help=f"Refuse a step that would take longer: {DEFAULT_TIME_LIMIT_SECONDS} by default, "
        "or 'inf' for never.",
    ),
)

method_options = _combine_options(
    *(
        click.option(f"--{name.replace('_', '-')}", type=option.type, help=option.help)
        for name, option in OPTIONS.items()
    )
)


def _parse_layout(text: str) -> tuple[int, int]:
    skip_count, _, header_count = map(str.strip, text.partition(","))
    if not (skip_count.isdecimal() and header_count.isdecimal()):
        raise ValueError(f"{text!r} isn't the lines to skip and the rows of header, such as 3,1.")
    return int(skip_count), int(header_count)


reading_options = _combine_options(
    click.option("--sep", help="The separator between cells: a character, 'tab' or 'space'."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    click.option("--encoding", help="The text encoding, such as cp1252."),
    click.option("--header/--no-header", default=None, help="Whether a row holds column names."),
    click.option(
        "--layout",
        type=_parse_layout,
        metavar="SKIP,HEADER",
        help="The lines to skip and the rows of header after them, such as 3,1.",
    ),
    click.option("--sheet", help="The sheet of a workbook, or the part of a .mat or .zip file."),
    click.option("--transpose", is_flag=True, help="The features are in rows, as genes often are."),
)


def pop_read_options(arguments: dict[str, Any]) -> ReadOptions:
    """Remove the values of `reading_options` from a command's arguments."""
    return ReadOptions(**{field.name: arguments.pop(field.name) for field in fields(ReadOptions)})


def build_api_arguments(arguments: dict[str, Any]) -> dict[str, Any]:
    """Convert the values of `table_options` and `method_options` to API keyword arguments."""
    keywords = {name: value for name, value in arguments.items() if value is not None}
    if keywords.pop("no_categorical"):
        if keywords["categorical"]:
            raise InputError("--categorical and --no-categorical contradict each other.")
        keywords["categorical"] = False
    if keywords.pop("no_missing_codes"):
        # A stated column overrides the pattern.
        stated = keywords.get("missing_codes")
        keywords["missing_codes"] = {"*": []} | stated if stated else False
    return keywords


def check_outputs(
    inputs: Iterable[str],
    *,
    output: str | None = None,
    save: str | None = None,
    report: str | None = None,
) -> None:
    """Validate the output paths, so that a bad one fails before the computation starts."""
    from colsift.io.writing import get_output_kind

    table_outputs = [] if output is None else [(output, get_output_kind(output))]
    check_destinations([*table_outputs, (save, SAVED_RESULT), (report, PAGE)], inputs)
