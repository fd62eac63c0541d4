"""Read one inbox file into a delivery. This runs in a worker, under the raw stage's time limit."""

import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc

from tokokita_assets.errors import Fault, PipelineError, fault_of, refusal
from tokokita_assets.intake import limits
from tokokita_assets.intake.csv_reader import read_csv
from tokokita_assets.intake.listing import STILL_GROWING, Entry, named_day
from tokokita_assets.intake.pieces import read_piece, with_rows
from tokokita_assets.intake.rows import encoded, raw_rows
from tokokita_assets.intake.table import TextTable
from tokokita_assets.intake.unpack import Member, digest_of_file, members
from tokokita_assets.lake.files import fingerprint, make_folder, stamp_of
from tokokita_assets.lake.home import Home
from tokokita_assets.ledger.index import Delivery, Part
from tokokita_assets.parsing.times import parse_times
from tokokita_assets.phrases import day_list
from tokokita_assets.settings import Settings


def read_entry(
    home: Home, settings: Settings, reading: str, entry: Entry, previous: Delivery | None
) -> dict[str, Delivery] | Fault:
    """The deliveries to record, by name: the file's own, and any days that it has rolled past."""
    if entry.fault:
        return entry.fault
    started = time.monotonic()
    try:
        limits.check_bytes(entry.size, limits.FILE_BYTES, "is")
        make_folder(home.intake)
        with _opened(home, settings, entry) as file:
            digest = digest_of_file(file)
            if previous and previous.digest == digest and (previous.retracted or previous.reading == reading):
                parts = [part.model_copy(update={"saved_at": entry.saved_at}) for part in previous.parts]
                return {entry.name: previous.model_copy(update={"stamp": entry.stamp, "parts": parts})}
            parts = [
                part
                for member in members(entry.name, file, home.intake)
                for part in _parts(home, settings, entry, member, digest if member.file is file else None)
            ]
        seconds = time.monotonic() - started
        deliveries = {
            entry.name: Delivery(
                stamp=entry.stamp, digest=digest, reading=reading, parts=parts, seconds=seconds
            )
        }
        for old in previous.parts if previous and previous.digest not in ("", digest) else []:
            if days := _days_rolled_past(home, settings, old, parts):
                name = f"{old.name} ({day_list([days[0], days[-1]]).replace(', ', ' to ')})"
                kept = old.model_copy(update={"name": name, "content": fingerprint(old.content, days)})
                deliveries[name] = Delivery(reading=reading, parts=[_split_again(home, settings, kept, days)])
        return deliveries
    except Exception as error:
        return fault_of(error).about(entry.name)


def read_stored(
    home: Home, settings: Settings, reading: str, name: str, stored: Delivery
) -> dict[str, Delivery] | Fault:
    """Date a removed file's rows again, since the time zone or its layout may have changed."""
    try:
        parts = [_split_again(home, settings, part, sorted(part.pieces)) for part in stored.parts]
    except Exception as error:
        return fault_of(error).about(name)
    return {name: stored.model_copy(update={"reading": reading, "parts": parts})}


@contextmanager
def _opened(home: Home, settings: Settings, entry: Entry) -> Iterator[IO[bytes]]:
    if entry.remote:
        from tokokita_assets.intake.remote import download

        with tempfile.TemporaryFile(dir=home.intake) as copy:
            download(entry, settings.source(entry.folder or ""), copy)
            yield copy
        return
    with Path(entry.location).open("rb") as file:
        try:
            yield file
        finally:  # Whatever was wrong with a half-written file, this is the real cause.
            if stamp_of(os.fstat(file.fileno())) != entry.stamp:
                raise PipelineError(STILL_GROWING)


def _parts(
    home: Home, settings: Settings, entry: Entry, member: Member, digest: str | None
) -> Iterator[Part]:
    digest = digest or digest_of_file(member.file)
    day = named_day(member.name) or named_day(entry.name)
    try:
        for table in _tables(member, settings):
            header, sheet = table.header, table.sheet
            rows = raw_rows(table, day, settings)
            table.columns.clear()  # A large file's memory is needed for what follows.
            part = Part(
                name=f"{member.name} [{sheet}]" if sheet else member.name,
                source=entry.folder or header.layout_name,
                layout=header.layout_name,
                content=fingerprint(digest, sheet),
                saved_at=entry.saved_at,
                named_day=day,
                latest=rows.latest,
                has_quantity="quantity" in header.positions,
                has_status="status" in rows.meaning.fields,
            )
            yield with_rows(home, part, rows.table, rows.times)
    except PipelineError as error:
        raise PipelineError(error.fault.about(member.name)) from None


def _tables(member: Member, settings: Settings) -> Iterator[TextTable]:
    if member.is_workbook:
        from tokokita_assets.intake.workbook_reader import read_workbook

        yield from read_workbook(member.file, settings.layouts)
    else:
        yield read_csv(member.file, settings.layouts)


def _days_rolled_past(home: Home, settings: Settings, old: Part, parts: list[Part]) -> list[date]:
    """The old days to keep when a file is overwritten by the export of another period.

    Some shops save every export under one name. That is no correction, and must not erase history.
    """
    new_days = sorted({day for part in parts for day in part.pieces})
    if old.named_day or not old.pieces or not new_days:
        return []
    if not (new_days[-1] > max(old.pieces) or new_days[-1] < min(old.pieces)):
        return []
    days = sorted(day for day in old.pieces if not new_days[0] <= day <= new_days[-1])
    if not days or settings.source(old.source).order_ids == "daily":
        return days
    pieces = [read_piece(home, part, day, ["id_pesanan"]) for part in parts for day in part.pieces]
    new_ids = pa.concat_tables(pieces)["id_pesanan"]
    old_ids = [read_piece(home, old, day, ["id_pesanan"])["id_pesanan"].combine_chunks() for day in days]
    moved = pc.unique(
        new_ids.filter(pc.and_(pc.is_in(new_ids, pa.concat_arrays(old_ids)), pc.not_equal(new_ids, "")))
    )
    # A day all of whose orders now stand on other days had its dates corrected.
    return [day for day, ids in zip(days, old_ids, strict=True) if not pc.all(pc.is_in(ids, moved)).as_py()]


def _split_again(home: Home, settings: Settings, part: Part, days: list[date]) -> Part:
    if not days:
        return part
    if part.layout not in settings.layouts:
        fix = f"put [layouts.{part.layout}] back in tokokita.toml, or retract the file"
        raise refusal(
            "layout_gone", f"it was read with the layout {part.layout}, which is no longer declared", fix
        )
    table = pa.concat_tables([read_piece(home, part, day) for day in days])
    table = table.take(pc.sort_indices(table["baris"]))
    texts = encoded(table["waktu_pesanan"])
    times = parse_times(texts.dictionary, settings.layouts[part.layout].time_format, settings.timezone)
    return with_rows(home, part, table, times[texts.indices.to_numpy()])
