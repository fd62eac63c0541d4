"""Parse text by its pattern, in which every digit is a 9.

A column of a million prices or times has only a few patterns. A parser matches each pattern once, with
a regular expression, and then reads the digits of all its values as arrays. So every spelling is
as fast as every other.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tokokita_assets.parsing.arrays import Integers

_TO_PATTERN = bytes.maketrans(
    b"012345678ABCDEFGHIJKLMNOPQRSTUVWXYZ\t\r\n", b"999999999abcdefghijklmnopqrstuvwxyz   "
)
_LONGEST = 80


@dataclass(frozen=True)
class DigitPattern:
    text: str
    rows: Integers
    _starts: Integers
    _bytes: NDArray[np.uint8]

    def number(self, positions: Iterable[int]) -> Integers:
        """Each value's digits at `positions`, read as one number."""
        total = np.zeros(len(self.rows), np.int64)
        for position in positions:
            total *= 10
            total += self._bytes[position:].take(self._starts) & 15
        return total


def patterns_of(values: pa.Array) -> Iterator[DigitPattern]:
    if not len(values):
        return
    values = values.cast(pa.large_string())
    if not pc.all(pc.string_is_ascii(values)).as_py():  # No-break spaces, full-width digits, typeset minuses.
        values = pc.replace_substring_regex(pc.utf8_normalize(values, "NFKC"), "[\u2212\u2013]", "-")
    _, offset_buffer, byte_buffer = values.buffers()
    data = byte_buffer.to_pybytes() if byte_buffer else b""
    masked = pa.LargeStringArray.from_buffers(
        len(values), offset_buffer, pa.py_buffer(data.translate(_TO_PATTERN)), offset=values.offset
    ).dictionary_encode()
    starts = np.frombuffer(offset_buffer, np.int64)[values.offset :]
    kinds = masked.indices.to_numpy()
    groups = np.split(np.argsort(kinds, kind="stable"), np.cumsum(np.bincount(kinds))[:-1])
    for text, rows in zip(masked.dictionary.to_pylist(), groups, strict=True):
        if text.isascii() and len(text) <= _LONGEST:
            yield DigitPattern(text, rows, starts[rows], np.frombuffer(data, np.uint8))
