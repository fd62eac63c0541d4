"""Sets of version numbers as short text: "0-1999" for a run, and else a compressed bitmap."""

import base64
import zlib

import numpy as np
from numpy.typing import ArrayLike, NDArray

Versions = NDArray[np.int32]


def run_of(count: int) -> str:
    return f"0-{count - 1}"


def pack(versions: ArrayLike) -> str:
    """`versions` are distinct, and there is at least one."""
    numbers = np.asarray(versions)
    first, last = int(numbers.min()), int(numbers.max())
    if last - first + 1 == len(numbers):
        return f"{first}-{last}"
    bits = np.zeros(last - first + 1, bool)
    bits[numbers - first] = True
    return f"{first}:{base64.b64encode(zlib.compress(np.packbits(bits).tobytes(), wbits=-15)).decode()}"


def unpack(text: str) -> Versions:
    first, colon, bitmap = text.partition(":")
    if not colon:
        first, _, last = text.partition("-")
        return np.arange(int(first), int(last) + 1, dtype=np.int32)
    bits = np.unpackbits(np.frombuffer(zlib.decompress(base64.b64decode(bitmap), wbits=-15), np.uint8))
    return (np.flatnonzero(bits) + int(first)).astype(np.int32)
