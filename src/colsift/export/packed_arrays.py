"""Store a large array as one compressed string. JSON numbers take about five times the space."""

import base64
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray


def pack_array(values: NDArray[Any]) -> str:
    """Encode as little-endian doubles, grouped by byte position, then zlib, then Base64."""
    byte_planes = np.ascontiguousarray(values, dtype="<f8").view(np.uint8).reshape(-1, 8).T
    return base64.b64encode(zlib.compress(byte_planes.tobytes())).decode("ascii")


def unpack_array(text: str, shape: tuple[int, ...]) -> NDArray[np.float64]:
    """Raise ValueError unless ``text`` holds an array of that shape, with finite values."""
    try:
        content = zlib.decompress(base64.b64decode(text))
    except zlib.error as error:
        raise ValueError(f"a packed array is damaged ({error})") from error
    byte_planes = np.frombuffer(content, dtype=np.uint8).reshape(8, -1)
    values = np.ascontiguousarray(byte_planes.T).view("<f8").reshape(shape)
    if not np.isfinite(values).all():
        raise ValueError("a packed array has a number that is not finite")
    return values
