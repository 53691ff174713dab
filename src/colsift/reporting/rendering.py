"""Render Jinja templates. HTML and control characters are escaped in every value."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from colsift._version import __version__
from colsift.errors import OptionName, format_count, format_message
from colsift.reporting.columns import REASON_DESCRIPTIONS
from colsift.reporting.projection import MIN_GROUP_ROWS
from colsift.reporting.text_layout import shorten_cluster_name, shorten_name
from colsift.selection.registry import METHODS
from colsift.utils.text import sanitize_text


def render_template(template: str, **values: Any) -> str:
    return _get_environment().get_template(template).render(values)


@cache
def _get_environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("colsift.reporting"),
        autoescape=True,
        finalize=_escape_control_characters,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "format_name": shorten_name,
        "format_cluster_name": shorten_cluster_name,
        "format_count": format_count,
        "format_number": lambda value, spec=",": "" if value is None else format(value, spec),
    }
    environment.globals |= {
        "version": __version__,
        "reason_descriptions": REASON_DESCRIPTIONS,
        "methods": METHODS,
        "spell": lambda python, command: format_message(t"{OptionName(python, command)}"),
        "min_group_rows": MIN_GROUP_ROWS,
    }
    return environment


def _escape_control_characters(value: Any) -> Any:
    is_plain_text = isinstance(value, str) and not isinstance(value, Markup)
    return sanitize_text(value) if is_plain_text else value
