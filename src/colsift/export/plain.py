"""Convert between JSON text and plain Python values. NaN and infinities are refused both ways."""

import json
import math
from typing import Any


def to_json(document: object) -> str:
    return json.dumps(document, indent=1, allow_nan=False) + "\n"


def parse_json(content: bytes) -> Any:
    """Parse JSON, and raise ValueError for NaN, Infinity or a float that overflows."""
    return json.loads(content, parse_float=_parse_finite_float, parse_constant=_parse_finite_float)


def _parse_finite_float(text: str) -> float:
    if not math.isfinite(value := float(text)):
        raise ValueError(f"it contains {text}, but every number must be finite")
    return value
