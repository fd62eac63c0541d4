"""CSV lines in which no cell can run as a spreadsheet formula."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tokokita_assets.parsing.arrays import Integers, in_one_piece

# A spreadsheet set to Indonesian splits cells at semicolons, whatever the quotes say.
_FORMULA_START = r'(^|[;\t\r\n])([\s"]*[=+@-])'
_PLAIN_NEGATIVE = r"^-[0-9][0-9.,]*$"


def text_cells(values: pa.Array | pa.ChunkedArray) -> pa.Array:
    values = in_one_piece(values)
    if pa.types.is_integer(values.type):
        return values.cast(pa.large_string())
    if pa.types.is_dictionary(values.type):
        if len(values.dictionary) < len(values):
            return text_cells(values.dictionary).take(values.indices)
        values = values.dictionary_decode()
    values = values.cast(pa.large_string())
    if not pc.any(pc.match_substring_regex(values, r'^\s*[=+@-]|[",;\t\r\n]')).as_py():
        return values
    harmless = pc.replace_substring_regex(values, _FORMULA_START, r"\1'\2")
    values = pc.if_else(pc.match_substring_regex(values, _PLAIN_NEGATIVE), values, harmless)
    in_quotes = _joined([_text('"'), pc.replace_substring(values, '"', '""'), _text('"')], "")
    return pc.if_else(pc.match_substring_regex(values, r'[",\r\n]'), in_quotes, values)


def plain_text(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Without the apostrophes that `text_cells` puts before a formula."""
    return pc.replace_substring_regex(cells, _FORMULA_START.replace(")(", ")'("), r"\1\2")


def csv_files(header: Sequence[str], cells: Sequence[pa.Array], bounds: Integers) -> list[bytes]:
    return [csv_header(header) + body for body in csv_bodies(cells, bounds)]


def csv_header(names: Sequence[str]) -> bytes:
    return (",".join(names) + "\n").encode()


def csv_bodies(cells: Sequence[pa.Array], bounds: Integers) -> list[bytes]:
    """The lines of each stretch of rows between neighbouring `bounds`."""
    lines = _joined([_joined([cell.cast(pa.large_string()) for cell in cells], ","), _text("\n")], "")
    _, offset_buffer, data = lines.buffers()
    offsets = np.frombuffer(offset_buffer, np.int64)[bounds]
    return [bytes(memoryview(data or b"")[start:end]) for start, end in pairwise(offsets)]


def _text(value: str) -> pa.Scalar:
    return pa.scalar(value, pa.large_string())


def _joined(parts: Sequence[pa.Array], separator: str) -> pa.Array:
    return pc.binary_join_element_wise(*parts, _text(separator))
