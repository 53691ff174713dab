"""Build the shell command, or the Python call, that reproduces a result."""

import os
import shlex
from dataclasses import asdict
from pathlib import PurePath
from typing import Any, NamedTuple

from colsift.options import OPTIONS
from colsift.pipeline.alternatives import RELEVANCE_METHOD
from colsift.reporting.origin import Origin
from colsift.reporting.table_validation import get_arguments
from colsift.results.alternatives import number_paths
from colsift.results.clustering import Clustering
from colsift.results.comparison import Comparison
from colsift.results.levels import count_filled_clusters
from colsift.results.selection import Selection
from colsift.selection.registry import DEFAULT_METHOD, METHODS
from colsift.tree.model import number_by_size

#: The arguments that every method accepts. A command omits those that have their default.
_COMMON_DEFAULTS: dict[str, Any] = {
    **dict.fromkeys(["n_features", "only", "layer", "label", "categorical", "counts", "batch"]),
    "profile": None,
    "sample_weight": None,
    "missing_codes": True,
    "keep": [],
    "ignore": [],
    "random_state": 0,
}
_RENAMED_OPTIONS = {"random_state": "seed"}
#: Labelled rows are written in the input's format if it is one of these, and otherwise as CSV.
_PRESERVED_SUFFIXES = (".tsv", ".parquet", ".xlsx", ".h5ad")
_SAVED_FILE_NAME = "clustering.json"
_SAVED_INSTRUCTIONS = "In Python, with this clustering as clustering and your table as data."


class Command(NamedTuple):
    text: str
    #: Where to run it, and which variables it needs.
    instructions: str


def build_select_command(selection: Selection, origin: Origin, report_path: str) -> Command:
    arguments = {"method": selection.method, **_get_non_default_arguments(selection)}
    variables = _find_array_arguments(selection, bool(selection.label_scores))
    return _build_command("select", arguments | {"report": report_path}, origin, variables)


def build_cluster_command(clustering: Clustering, origin: Origin, report_path: str) -> Command:
    is_cut = count_filled_clusters(clustering) not in clustering.tree.suggested_counts[:1]
    if is_cut or not _is_refittable(clustering):
        return Command(f"colsift.report(data, clustering, {report_path!r})", _SAVED_INSTRUCTIONS)
    arguments, variables = _get_cluster_arguments(clustering)
    return _build_command("cluster", arguments | {"report": report_path}, origin, variables)


def build_label_command(clustering: Clustering, origin: Origin, level: int) -> Command:
    """Return the command that writes the rows' clusters at ``level``, or the call for them."""
    arguments, variables = _get_cluster_arguments(clustering)
    arguments.pop("stability", None)  # slow, and it doesn't change the labels
    if not _is_refittable(clustering):
        is_saved_level = level == count_filled_clusters(clustering)
        return _build_saved_command(origin, variables, None if is_saved_level else level)
    index = clustering.parameters.get("alternative_index")
    cut = None if level == clustering.tree.suggested_counts[0] else level
    if not origin.files or variables:
        call = _build_command("cluster", arguments, origin, variables)
        item = "" if index is None else f"[{index}]"
        return call._replace(text=f"{call.text}{item}{_format_cut(cut)}.labels")
    output = _name_output(origin)
    if cut and index is not None:  # --alternatives takes no --levels.
        saved = number_paths(f"{PurePath(output).stem}.json", index + 1)
        fit = _build_command("cluster", arguments | {"save": str(saved[0])}, origin, {})
        text = f"{fit.text} &&\n{_build_apply_command(str(saved[-1]), origin, cut).text}"
        stdin_hint = " Each of the two commands needs it." if "-" in origin.files else ""
        return Command(text, f"{fit.instructions}{stdin_hint} {_describe_output('cluster')}")
    arguments |= {"levels": cut, "output": output} if cut else {"output": output}
    command = _build_command("cluster", arguments, origin, {})
    column = f"cluster_of_{cut}" if cut else f"cluster_{index + 1}" if index else "cluster"
    return command._replace(instructions=f"{command.instructions} {_describe_output(column)}")


def _is_refittable(clustering: Clustering) -> bool:
    """Return False if an edit, a reference or an earlier release shaped the clustering."""
    tree = clustering.tree
    if len(tree.named_levels) != 1 or tree.statistics is None or clustering.agreement is not None:
        return False
    fitted = number_by_size(tree.cut(tree.suggested_counts[0]), tree.statistics.weights)
    return not clustering.matches and tree.named_levels[0].leaf_labels == tuple(fitted)


def _build_saved_command(origin: Origin, variables: dict[str, str], level: int | None) -> Command:
    """Label the rows with the clustering itself, since fitting again wouldn't give it."""
    if origin.files and "batch" not in variables:
        command = _build_apply_command(_SAVED_FILE_NAME, origin, level)
        prerequisite = f"It needs this clustering, saved as {_SAVED_FILE_NAME}."
        sentences = command.instructions, prerequisite, _describe_output("cluster")
        return command._replace(instructions=" ".join(sentences))
    batch = ", batch=batches" if "batch" in variables else ""
    return Command(f"clustering{_format_cut(level)}.predict(data{batch})", _SAVED_INSTRUCTIONS)


def _build_apply_command(saved_path: str, origin: Origin, level: int | None) -> Command:
    arguments = ({"level": level} if level else {}) | {"output": _name_output(origin)}
    return _build_command(f"apply {_quote_path(saved_path)}", arguments, origin, {})


def _name_output(origin: Origin) -> str:
    source = PurePath("table" if origin.files[0] == "-" else origin.files[0])
    suffix = source.suffix if source.suffix in _PRESERVED_SUFFIXES else ".csv"
    return f"{source.stem}_clusters{suffix}"


def _describe_output(column: str) -> str:
    return f"It writes every column of the table, and these numbers in the column {column}."


def _format_cut(level: int | None) -> str:
    return f".cut_tree({level})" if level else ""


def _get_cluster_arguments(clustering: Clustering) -> tuple[dict[str, Any], dict[str, str]]:
    """Return the non-default arguments, and the placeholder variables of array arguments."""
    selection = clustering.selection
    arguments = {"method": selection.method, **_get_non_default_arguments(selection)}
    arguments |= {name: value for name, value in clustering.parameters.items() if value}
    arguments.pop("alternative_index", None)
    return arguments, _find_array_arguments(selection, bool(selection.label_scores))


def build_compare_command(comparison: Comparison, origin: Origin, report_path: str) -> Command:
    arguments: dict[str, Any] = {"methods": [*comparison.selections, *comparison.refusals]}
    variables: dict[str, str] = {}
    for selection in comparison.selections.values():
        arguments |= _get_non_default_arguments(selection)
        variables |= _find_array_arguments(selection, bool(comparison.all_columns.label_scores))
    arguments["n_features"] = comparison.n_features
    if comparison.n_clusters:
        arguments["n_clusters"] = comparison.n_clusters
    return _build_command("compare", arguments | {"report": report_path}, origin, variables)


def _find_array_arguments(selection: Selection, has_label: bool) -> dict[str, str]:
    """Map each argument that was an array, not a column name, to a placeholder variable."""
    variables = {}
    if has_label and selection.parameters.get("label") is None:
        variables["label"] = "labels"
    has_batches = selection.encoding and selection.encoding.batches
    if has_batches and selection.parameters.get("batch") is None:
        variables["batch"] = "batches"
    if selection.has_external_weights:
        variables["sample_weight"] = "weights"
    return variables


def _get_non_default_arguments(selection: Selection) -> dict[str, Any]:
    is_alternative = selection.method == RELEVANCE_METHOD  # It has the default method's options.
    method = METHODS.get(DEFAULT_METHOD if is_alternative else selection.method)
    defaults = _COMMON_DEFAULTS | (method.defaults if method else {})
    return {
        name: value
        for name, value in get_arguments(selection).items()
        if (name in _COMMON_DEFAULTS or name in OPTIONS) and value != defaults.get(name)
    }


def _build_command(
    subcommand: str, arguments: dict[str, Any], origin: Origin, variables: dict[str, str]
) -> Command:
    """Return a shell command if all the input is in files, and otherwise a Python call."""
    read_options = {
        name: value
        for name, value in asdict(origin.read).items()
        if value != getattr(type(origin.read), name)
    }
    if origin.files and not variables:
        words = [*map(_quote_path, origin.files), *_format_options(arguments | read_options)]
        stdin_hint = " Pipe the same table into it." if "-" in origin.files else ""
        text = " ".join(["colsift", subcommand, *words])
        return Command(text, f"In a shell, from the same directory.{stdin_hint}")
    if arguments.pop("alternatives", False):
        subcommand = "find_clusterings"
    words = [repr(list(origin.files)) if origin.files else "data", *_format_keywords(arguments)]
    if read_options:
        words.append(f"read=colsift.ReadOptions({', '.join(_format_keywords(read_options))})")
    words += [f"{name}={variable}" for name, variable in variables.items()]
    inputs = [] if origin.files else ["your table as data"]
    inputs += [f"its {variable} as {variable}" for variable in variables.values()]
    text = f"colsift.{subcommand}({', '.join(words)})"
    return Command(text, f"In Python, with {' and '.join(inputs)}.")


def _format_keywords(arguments: dict[str, Any]) -> list[str]:
    return [f"{name}={value!r}" for name, value in arguments.items()]


def _format_options(arguments: dict[str, Any]) -> list[str]:
    words = []
    for name, value in arguments.items():
        option = _RENAMED_OPTIONS.get(name, name).replace("_", "-")
        if isinstance(value, bool):
            words.append(f"--{option}" if value else f"--no-{option}")
            continue
        values = [",".join(map(str, value))] if name in ("methods", "layout") else value
        if name == "missing_codes":
            values = [f"{column}={','.join(map(str, codes))}" for column, codes in value.items()]
        for text in map(str, values if isinstance(values, list) else [values]):
            words.append(f"--{option}{'=' if text.startswith('-') else ' '}{_quote_word(text)}")
    return words


def _quote_path(path: str) -> str:
    return _quote_word(f"./{path}" if path.startswith("-") and path != "-" else path)


def _quote_word(word: str) -> str:
    r"""Quote for a shell. Control characters, which HTML cannot hold, become octal escapes.

    >>> print(_quote_word("a b"), _quote_word("a\tb"))
    'a b' $'a\011b'
    """
    if word.isprintable():
        return shlex.quote(word)
    escaped = (
        character
        if character.isprintable() and character not in "'\\!"
        else "".join(f"\\{byte:03o}" for byte in os.fsencode(character))
        for character in word
    )
    return f"$'{''.join(escaped)}'"
