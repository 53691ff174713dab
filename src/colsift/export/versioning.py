"""Migrate a parsed file to the current version of its format, and validate it against the schema.

A schema is a TypedDict of the current version only. To add a version, change the schema, append
a migration from the previous version to the `FileFormat`, and add a fixture to tests/export/saved.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NotRequired, TypedDict

#: A parsed JSON object that has not been validated.
type Document = dict[str, Any]


class Header(TypedDict):
    """The keys that identify a file's format. A selection file has no ``format``."""

    format: NotRequired[str]
    format_version: int


def validate_document[Schema](document: object, schema: type[Schema]) -> Schema:
    """Return the keys that ``schema`` declares. Raise ValueError with the path of a mismatch."""
    import msgspec  # deferred: the import takes over 10 ms, and only loading needs it

    return msgspec.convert(document, schema)


class NewerVersionError(Exception):
    """A later release of colsift wrote the file. The message names both format versions."""


@dataclass(frozen=True)
class FileFormat[Schema]:
    """The current schema of one kind of saved file, and the migrations that lead to it."""

    name: str
    schema: type[Schema]
    #: The first converts version 1 to version 2, the second version 2 to version 3, and so on.
    migrations: tuple[Callable[[Document], Document], ...] = ()

    @property
    def version(self) -> int:
        """The version that this release writes."""
        return len(self.migrations) + 1

    def read(self, document: Document) -> Schema:
        """Migrate a document of any released version, one version at a time, and validate it."""
        version = validate_document(document, Header)["format_version"]
        if version < 1:
            raise ValueError(f"there is no format version {version}")
        if version > self.version:
            raise NewerVersionError(
                f"{self.name} format version {version}, which is newer than this colsift reads "
                f"({self.version})"
            )
        try:
            for migrate in self.migrations[version - 1 :]:
                document = migrate(document)
        except (LookupError, TypeError, AttributeError) as error:
            raise ValueError(f"it is not a version {version} {self.name} ({error!r})") from error
        return validate_document(document | {"format_version": self.version}, self.schema)
