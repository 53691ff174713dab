"""The text and notebook representations of results."""

from importlib import import_module

#: Imported by name on first use: it is in a higher layer, which unpickling a result doesn't load.
_VIEWS_MODULE = "colsift.reporting.views"


class Viewable:
    """A mixin that gives a result its text and notebook representations."""

    def __repr__(self) -> str:
        return str(import_module(_VIEWS_MODULE).format_text(self))

    def _repr_html_(self) -> str:
        return str(import_module(_VIEWS_MODULE).render_html(self))
