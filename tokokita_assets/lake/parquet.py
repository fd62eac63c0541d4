"""Parquet that carries the format version, and whose bytes depend only on its rows."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from tokokita_assets.days import LARGE_DAY_ROWS
from tokokita_assets.lake.files import FORMAT_VERSION, check_format

_FORMAT_KEY = b"tokokita_format"
_RISING = {"baris", "urutan", "versi"}
_MOSTLY_DISTINCT = {"id_pesanan", *_RISING}
# A dictionary's index takes under 3 bytes a row, and text in full takes 4 and its length.
_PLAIN_BYTES = 6


def to_parquet(table: pa.Table, *, own_dictionaries: bool = False, more: Iterable[pa.Table] = ()) -> bytes:
    """Set `own_dictionaries` if the same rows always come with the same dictionaries. `more` rows follow."""
    keep = own_dictionaries or table.num_rows >= LARGE_DAY_ROWS
    columns = [_for_storage(column, keep) for column in table.columns]
    table = pa.Table.from_arrays(columns, table.column_names)
    sink = pa.BufferOutputStream()
    with pq.ParquetWriter(
        sink,
        table.schema,
        use_dictionary=[name for name in table.column_names if name not in _MOSTLY_DISTINCT],
        column_encoding=dict.fromkeys(_RISING.intersection(table.column_names), "DELTA_BINARY_PACKED"),
        write_statistics=False,
        write_batch_size=16_384,
        write_page_checksum=True,
        store_decimal_as_integer=True,
        store_schema=False,  # So that every day reads back with the same plain types.
    ) as writer:
        writer.write_table(table)
        for rows in more:
            writer.write_table(rows.cast(table.schema))
        writer.add_key_value_metadata({_FORMAT_KEY: str(FORMAT_VERSION)})
    data: bytes = sink.getvalue().to_pybytes()
    return data


def _for_storage(column: pa.ChunkedArray, keep_dictionary: bool) -> pa.ChunkedArray:
    if not pa.types.is_dictionary(column.type):
        return column
    if keep_dictionary and all(len(chunk.dictionary) * 4 < len(chunk) for chunk in column.chunks):
        return column
    return column.cast(column.type.value_type)


def read_parquet(
    source: Path | bytes, columns: Sequence[str] | None = None, *, plain: Sequence[str] = ("id_pesanan",)
) -> pa.Table:
    """Text columns other than `plain` come dictionary-encoded."""
    with pa.BufferReader(source) if isinstance(source, bytes) else pa.OSFile(str(source)) as data:
        metadata = pq.read_metadata(data)
        file = pq.ParquetFile(
            data,
            metadata=metadata,
            read_dictionary=[name for name in columns or metadata.schema.names if name not in plain],
            page_checksum_verification=True,
            pre_buffer=False,
        )
        return file.read(columns, use_threads=metadata.num_rows >= LARGE_DAY_ROWS)


def mostly_distinct(path: Path, columns: Sequence[str]) -> list[str]:
    """Those text columns of a large day whose values differ so often that Parquet stored them in full."""
    metadata = pq.read_metadata(path)
    if metadata.num_rows < LARGE_DAY_ROWS:
        return []
    group = metadata.row_group(0)
    chunks = map(group.column, range(group.num_columns))
    return [
        chunk.path_in_schema
        for chunk in chunks
        if chunk.path_in_schema in columns and chunk.total_uncompressed_size > _PLAIN_BYTES * group.num_rows
    ]


def refuse_newer_parquet(path: Path) -> None:
    """A file that differs from its record is damaged, unless a newer release wrote it."""
    try:
        version = int((pq.read_metadata(path).metadata or {}).get(_FORMAT_KEY, 0))
    except (OSError, ValueError):
        return
    check_format(version, str(path))
