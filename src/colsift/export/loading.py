"""Load a saved selection or clustering of any released format version."""

import os
from pathlib import Path

from colsift.errors import InputError
from colsift.export.clustering_file import CLUSTERING_FORMAT, read_clustering_fields
from colsift.export.plain import parse_json
from colsift.export.selection_file import read_selection_fields
from colsift.export.versioning import Header, NewerVersionError, validate_document
from colsift.results.clustering import Clustering
from colsift.results.selection import Selection


def load_result(path: str | os.PathLike[str]) -> Selection | Clustering:
    """Raise `InputError` if the file is unreadable, invalid, or from a later release."""
    try:
        document = parse_json(Path(path).read_bytes())
        if validate_document(document, Header).get("format") == CLUSTERING_FORMAT.name:
            return Clustering(**read_clustering_fields(document))
        return Selection(**read_selection_fields(document))
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}.") from error
    except NewerVersionError as error:
        raise InputError(f"{path} has {error}. Upgrade colsift.") from error
    except (ValueError, OverflowError, RecursionError) as error:
        raise InputError(
            f"{path} is not a readable colsift selection or clustering: {error}."
        ) from error
