"""Store a table's raw rows as one piece for each day, and read them back."""

from collections.abc import Sequence
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tokokita_assets.errors import refusal
from tokokita_assets.intake import limits
from tokokita_assets.intake.dating import days_of_rows
from tokokita_assets.intake.rows import constant, with_all_columns
from tokokita_assets.lake.files import digest_of, replace_file
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.parquet import read_parquet, to_parquet
from tokokita_assets.ledger.index import Part, Piece
from tokokita_assets.orders.schema import RAW
from tokokita_assets.parsing.times import Times
from tokokita_assets.threads import in_parallel

RAW_NAMES = [column.name for column in RAW]


def store_table(home: Home, table: pa.Table) -> str:
    """Pieces are named by content, so writing one never disturbs a reader or another writer."""
    data = to_parquet(table, own_dictionaries=True)
    digest = digest_of(data)
    replace_file(home.piece(digest), data, locked=False)
    return digest


def with_rows(home: Home, part: Part, table: pa.Table, times: Times) -> Part:
    """`part`, holding these rows."""
    if not table.num_rows:
        return part.model_copy(update={"pieces": {}, "id_range": None})
    labels = {"sumber": constant(part.source, table.num_rows), "berkas": constant(part.name, table.num_rows)}
    table = with_all_columns(pa.table({name: table[name] for name in table.column_names} | labels))
    ids = table["id_pesanan"]
    days = days_of_rows(times, ids, part.named_day)
    if (days[1:] < days[:-1]).any():
        by_day = np.argsort(days, kind="stable")
        table, days = table.take(by_day), days[by_day]
    starts = [0, *(np.flatnonzero(days[1:] != days[:-1]) + 1).tolist()]
    if len(starts) > limits.DAYS:
        raise limits.past_limit(f"it has rows for {len(starts):,} days", f"{limits.DAYS:,} days")

    def store(bounds: tuple[int, int]) -> tuple[date, Piece]:
        rows = table.slice(bounds[0], bounds[1] - bounds[0])
        day = np.datetime64(int(days[bounds[0]]), "D").item()
        return day, Piece(digest=store_table(home, rows), rows=rows.num_rows)

    pieces = dict(in_parallel(store, zip(starts, [*starts[1:], len(days)], strict=True)))
    span = pc.min_max(ids.filter(pc.not_equal(ids, ""))).as_py()
    id_range = (span["min"], span["max"]) if span["min"] else None
    return part.model_copy(update={"pieces": pieces, "id_range": id_range})


def piece_bytes(home: Home, part: Part, day: date) -> bytes:
    digest = part.pieces[day].digest
    try:
        data = home.piece(digest).read_bytes()
    except FileNotFoundError:
        data = b""
    if digest_of(data) != digest:
        fix = "put the file back in the inbox, restore intake/ from a backup, or retract the file"
        raise refusal("damaged_piece", "its stored rows in intake/ are missing or damaged", fix, part.name)
    return data


def read_piece(home: Home, part: Part, day: date, columns: Sequence[str] = RAW_NAMES) -> pa.Table:
    return read_parquet(piece_bytes(home, part, day), columns)
