"""Number distinct texts. A hash table of millions of order ids is too large for the cache."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tokokita_assets.parsing.arrays import Integers, Mask
from tokokita_assets.threads import in_parallel

_MANY = 200_000
_WORD, _MOST_WORDS = 8, 4
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def numbered(texts: pa.Array | pa.ChunkedArray) -> Integers:
    """Number the distinct texts by first appearance."""
    encoded = pc.dictionary_encode(texts)
    chunks = encoded.chunks if isinstance(encoded, pa.ChunkedArray) else [encoded]
    return np.concatenate([np.zeros(0, np.int32), *(chunk.indices.to_numpy() for chunk in chunks)])


def numbered_ids(ids: pa.ChunkedArray, many: int = _MANY) -> Integers:
    """As `numbered`. An order's lines mostly lie together, so only ids that may recur apart are compared."""
    if len(ids) < many:
        return numbered(ids)
    runs = in_parallel(_runs, [chunk for chunk in ids.chunks if len(chunk)])
    starts_run, keys = (np.concatenate(part) for part in zip(*runs, strict=True))
    in_order = np.sort(keys)
    suspects = np.flatnonzero(pd.Series(keys, copy=False).isin(in_order[1:][in_order[1:] == in_order[:-1]]))
    is_suspect = np.zeros(len(ids), bool)
    is_suspect[np.flatnonzero(starts_run)[suspects]] = True
    same = numbered(ids.filter(is_suspect))
    first = np.zeros(len(suspects), np.intp)
    first[same[::-1]] = suspects[::-1]  # The last one written stays.
    is_first = np.ones(len(keys), bool)
    is_first[suspects] = first[same] == suspects
    numbers = np.cumsum(is_first, dtype=np.int32) - 1
    numbers[suspects] = numbers[first[same]]
    return numbers.take(np.cumsum(starts_run, dtype=np.int32) - 1)


def _runs(texts: pa.Array) -> tuple[Mask, NDArray[np.uint64]]:
    """Where each run of equal texts starts, and a key for each run that is equal for equal texts."""
    starts_run = np.concatenate([[True], np.asarray(pc.not_equal(texts[1:], texts[:-1]), bool)])
    _, offset_buffer, data = texts.cast(pa.string()).buffers()
    offsets = np.frombuffer(offset_buffer, np.int32)[texts.offset :][: len(texts) + 1]
    at = np.flatnonzero(starts_run)
    end, length = offsets[at + 1], offsets[at + 1] - offsets[at]
    padded = np.concatenate([np.zeros(_WORD * _MOST_WORDS, np.uint8), np.frombuffer(data or b"", np.uint8)])
    words = np.ndarray(len(padded) - _WORD + 1, "<u8", padded, strides=1)
    keys = length.astype(np.uint64)
    for number in range(_MOST_WORDS):  # From the text's end, less any bytes of the text before it.
        keys *= _MIXER
        if length.max() > _WORD * number:
            foreign = np.clip(_WORD * (number + 1) - length, 0, _WORD).astype(np.uint64)
            keys += words[end + _WORD * (_MOST_WORDS - 1 - number)] >> (foreign << np.uint64(3))
        keys ^= keys >> np.uint64(29)
    return starts_run, keys
