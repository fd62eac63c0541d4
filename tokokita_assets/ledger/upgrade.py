"""Carry a home of format 1 into the ledger.

Format 1 kept a catalog, and a piece of Parquet for each file and day. Both stay as they are until the
index has replaced the catalog, so a kill at any step leaves a home that is upgraded again.
"""

import re
import shutil
import uuid
from datetime import date, datetime
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel, Field

from tokokita_assets.errors import refusal
from tokokita_assets.intake.prices import refund_rows
from tokokita_assets.intake.rows import Rows
from tokokita_assets.lake.files import digest_at, digest_of, fingerprint, make_folder, replace_file, stamp_at
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.parquet import read_parquet
from tokokita_assets.lake.stored import Stored
from tokokita_assets.layouts import Meaning
from tokokita_assets.ledger.arrivals import lay_out
from tokokita_assets.ledger.entries import Delivery, Entry, Retraction
from tokokita_assets.ledger.incoming import IncomingTable
from tokokita_assets.ledger.index import Ledger, Seen, Unread
from tokokita_assets.ledger.journal import commit, put_away_format_1
from tokokita_assets.ledger.names import content_with_no_rows
from tokokita_assets.ledger.recording import save_together, table_id
from tokokita_assets.ledger.storing import store
from tokokita_assets.parsing.arrays import encoded
from tokokita_assets.parsing.times import parse_times
from tokokita_assets.settings import Settings

_FIELDS = {"id_pesanan", "waktu_pesanan", "kota", "produk", "variasi", "harga", "diskon", "waktu_batal"}
# The name that format 1 gave to the days that an overwritten file had rolled past.
_KEPT_PERIOD = re.compile(r" \(\d{4}-\d\d-\d\d( to \d{4}-\d\d-\d\d)?\)$")


class _Piece(BaseModel):
    digest: str


class _Part(BaseModel):
    name: str
    source: str
    layout: str
    content: str
    saved_at: float
    latest: datetime | None
    has_quantity: bool
    has_status: bool
    pieces: dict[date, _Piece] = {}


class _File(BaseModel):
    stamp: str = ""
    digest: str = ""
    parts: list[_Part] = []
    retracted: bool = False


class _Catalog(Stored):
    deliveries: dict[str, _File]
    unread: dict[str, Unread] = Field(default_factory=dict)


def upgrade(home: Home, settings: Settings, ledger: Ledger) -> Ledger:
    """`ledger` holds what the journal has, which is nothing unless an earlier try was killed."""
    fix = "restore it from a backup; it alone says which stored rows are of removed or retracted files"
    catalog = _Catalog.read(home.index_file, if_damaged=fix)
    if catalog is None:
        raise refusal(
            "damaged", "it is missing, but intake/ has rows of an earlier release", fix, str(home.index_file)
        )
    replace_file(home.format_1 / home.index_file.name, home.index_file.read_bytes())
    ledger.unread = catalog.unread  # Their alerts stay open until they are tried again.
    folder = home.incoming / uuid.uuid4().hex
    make_folder(folder)
    try:
        entry = _entry(home, settings, ledger, catalog, folder)
    finally:
        shutil.rmtree(folder, ignore_errors=True)
    commit(home, settings, ledger, Entry() if ledger.entries else entry, settle_all=True)
    put_away_format_1(home)
    return ledger


def _entry(home: Home, settings: Settings, ledger: Ledger, catalog: _Catalog, folder: Path) -> Entry:
    entry, deliveries, incoming = Entry(), dict[str, Delivery](), list[IncomingTable]()
    files = {name: file for name, file in catalog.deliveries.items() if file.parts}
    for name, file in sorted(files.items(), key=lambda item: (item[1].parts[0].saved_at, item[0])):
        content = file.digest or fingerprint([part.content for part in file.parts])
        if not any(part.pieces for part in file.parts):
            content = content_with_no_rows(content, name)
        if content not in deliveries:
            saved_at, tables = (
                file.parts[0].saved_at,
                [_table(home, settings, name, part, folder) for part in file.parts],
            )
            # With no `reading`, a file that is still in the inbox is read again, for its further columns.
            deliveries[content] = delivery = Delivery(
                id=content[:16], content=content, name=name, reading="", tables=[it.table for it in tables],
                saved_at=saved_at, moment=saved_at, seen_at=0,
            )  # fmt: skip
            for table in delivery.tables:
                table.id = table_id(delivery, table)
            incoming += tables
        ledger.files[name] = Seen(
            stamp=file.stamp, reading="", content=content, delivery=deliveries[content].id
        )
    save_together(deliveries.values())
    for name, file in catalog.deliveries.items():
        # A copy under another name went on counting, and still does.
        if (
            file.retracted
            and (content := file.digest or _digest_in_inbox(home, name, file)) not in deliveries
        ):
            entry.retractions[content] = Retraction(name=name)
    if not ledger.entries:
        store(home, ledger, incoming, entry)
    entry.deliveries = list(deliveries.values())
    return entry


def _digest_in_inbox(home: Home, name: str, file: _File) -> str:
    """A file that was retracted unread was known only by its stamp."""
    path = home.inbox / name
    return (stamp_at(path) == file.stamp and digest_at(path)) or fingerprint(name)


def _table(home: Home, settings: Settings, name: str, part: _Part, folder: Path) -> IncomingTable:
    if part.layout not in settings.layouts:
        cause = (
            f"it was read with the layout {part.layout}, which the upgrade needs and is no longer declared"
        )
        raise refusal(
            "layout_gone", cause, f"put [layouts.{part.layout}] back in tokokita.toml for one run", name
        )
    fields = (
        _FIELDS | ({"jumlah"} if part.has_quantity else set()) | ({"status"} if part.has_status else set())
    )
    pieces = {day: _piece(home, day, piece) for day, piece in part.pieces.items()}
    whole = [piece for piece in pieces.values() if piece is not None]
    table = pa.concat_tables(whole) if whole else pa.table({"baris": []})
    meaning, times, refunds = (
        Meaning.of(part.layout, settings, fields),
        np.zeros(0, "M8[s]"),
        np.zeros(0, bool),
    )
    if whole:
        table = table.take(pc.sort_indices(table["baris"])).drop_columns(["sumber", "berkas"])
        columns = {name: encoded(table[name]) for name in meaning.fields if name != "id_pesanan"}
        texts = columns["waktu_pesanan"]
        times = parse_times(texts.dictionary, meaning.time_format, meaning.timezone)[texts.indices.to_numpy()]
        refunds = refund_rows(columns, meaning)
    laid_out = lay_out(
        folder,
        _KEPT_PERIOD.sub("", name),
        part.name,
        part.saved_at,
        Rows(table, times, part.latest, meaning, refunds),
    )
    laid_out.table.lost = sorted(day for day, piece in pieces.items() if piece is None)
    return laid_out


def _piece(home: Home, day: date, piece: _Piece) -> pa.Table | None:
    """Raw was a second copy of a day that only one file had rows for."""
    for path in (home.intake / f"{piece.digest}.parquet", home.root / f"raw/pesanan_{day}.parquet"):
        if path.exists() and digest_of(data := path.read_bytes()) == piece.digest:
            return read_parquet(data)
    return None
