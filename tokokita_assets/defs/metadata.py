"""How each asset, and each day of it, is shown in the UI."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import dagster as dg

from tokokita_assets.defs.internals.day_events import DayEvent, Markdown, Value
from tokokita_assets.defs.pipeline import PIPELINE
from tokokita_assets.lake.records import Facts
from tokokita_assets.lake.snapshot import Snapshot
from tokokita_assets.lake.stage import CLEAN, GOLD, GOLD_STAGES, RAW, Stage
from tokokita_assets.orders import schema
from tokokita_assets.phrases import counted, one_line
from tokokita_assets.stages.outcome import Done, Held
from tokokita_assets.stages.reading import InboxRead
from tokokita_assets.versions import READER_VERSION, RULES_VERSION

OWNER = "team:tim_data_tokokita"
_DESCRIPTIONS = {
    RAW: "Every delivered row, as text, with its source, file and row number. No buyer details.",
    CLEAN: "The valid lines, typed, and beside them every other row with the reason that it is set aside.",
}
_MOST_PREVIEW_ROWS, _LISTED_FILES = 20, 20


def code_version(stage: Stage) -> str:
    return str(READER_VERSION if stage == RAW else RULES_VERSION)


def described(stage: Stage) -> dict[str, Any]:
    """The `dg.asset` arguments that follow from the stage and its columns."""
    columns = stage.columns
    metadata: dict[str, Any] = {
        "dagster/column_schema": dg.TableSchema(
            [dg.TableColumn(c.name, c.type, c.description) for c in columns]
        ),
        "files": stage.file.format("YYYY-MM-DD"),
    }
    if stage.upstream:
        upstream = dg.AssetKey(stage.upstream.name)
        metadata["dagster/column_lineage"] = dg.TableColumnLineage(
            {
                column.name: [dg.TableColumnDep(upstream, name) for name in column.made_from]
                for column in columns
            }
        )
    return {
        "description": _DESCRIPTIONS.get(stage) or stage.description or None,
        "group_name": stage.policy,
        "kinds": {"pandas", stage.file.rpartition(".")[2]},
        "owners": [OWNER],
        "code_version": code_version(stage),
        "metadata": metadata,
        "dagster_type": dg.Nothing,
        "required_resource_keys": {PIPELINE},
        # The summary by city is what people wait for.
        "op_tags": {"dagster/priority": 1} if stage == GOLD else None,
    }


def materialization(snapshot: Snapshot, stage: Stage, done: Done, upstream_event: int | None) -> DayEvent:
    facts, path = done.build.facts, stage.output(snapshot.home, done.day)
    metadata: dict[str, Value] = {
        "dagster/partition_row_count": facts.rows,
        "path": path,
        "seconds": round(done.build.seconds, 4),
    }
    if stage != RAW:
        metadata["revenue"] = float(facts.revenue)  # For the plot. The files hold the exact figure.
    if stage == CLEAN:
        if not snapshot.is_whole(done.day):
            metadata["provisional"] = one_line(f"The revenue so far: {snapshot.why_not_whole(done.day)}")
        metadata |= {row_class: facts.count(row_class) for row_class in schema.CLASSES}
        metadata |= {f"reason/{reason}": count for reason, count in facts.reasons.items()}
    if stage == GOLD:
        metadata["orders"] = facts.orders
    if stage in GOLD_STAGES:
        metadata["preview"] = Markdown(_preview(path, facts))

    tags = {
        "dagster/code_version": code_version(stage),
        "dagster/data_version": done.build.digest,
        "dagster/data_version_is_user_provided": "true",
    }
    if stage.upstream and done.upstream_digest:
        tags[f"dagster/input_data_version/{stage.upstream.name}"] = done.upstream_digest
        tags[f"dagster/input_event_pointer/{stage.upstream.name}"] = str(upstream_event or "NULL")
    description = "Skipped: already up to date." if done.skipped else None
    return DayEvent(stage.name, str(done.day), description, metadata, tags)


def held_observation(snapshot: Snapshot, stage: Stage, held: Held) -> dg.AssetObservation:
    """What a grey day has to say. It is among the day's events."""
    metadata: dict[str, Any] = {"status": one_line(held.message)}
    if held.state == "provisional":
        metadata["waits_for"] = one_line(", ".join(snapshot.waits_for(held.day)))
    return dg.AssetObservation(stage.name, one_line(held.message), metadata, str(held.day))


def read_observation(read: InboxRead) -> Iterator[dg.AssetObservation]:
    """Every read of the inbox that found something is among the events of raw."""
    if not read.files and not read.unread:
        return
    description = f"Read {counted(len(read.files), 'file')} from the inbox."
    metadata = {"files_read": _listed(read.files)}
    if read.unread:
        description += f" Could not read {counted(len(read.unread), 'file')}."
        metadata["files_unread"] = _listed(list(map(str, read.unread.values())))
    yield dg.AssetObservation(RAW.name, description, metadata=metadata)


def _listed(texts: list[str]) -> str:
    more = f", and {len(texts) - _LISTED_FILES:,} more" if len(texts) > _LISTED_FILES else ""
    return ", ".join(map(one_line, texts[:_LISTED_FILES])) + more


def _code(text: str) -> str:
    """In a code span a product's or a file's name stays text."""
    return f"`{one_line(text).replace('`', chr(39)).replace('|', '/')}`"


def _preview(path: Path, facts: Facts) -> str:
    """A gold file as a table without its date. A long one shows its largest rows, and says so."""
    try:
        text = path.read_bytes().decode()
    except FileNotFoundError:  # Another run has withdrawn the day.
        return ""
    lines = text.split("\n")[:-1]
    places = [0, *(place + 1 for place in facts.largest or range(min(facts.rows, _MOST_PREVIEW_ROWS)))]
    if len(lines) == facts.rows + 1:
        header, *rows = csv.reader(lines[place] for place in places)
    else:  # A name has a line break in it.
        whole = list(csv.reader(io.StringIO(text, newline="")))
        header, *rows = (whole[place] for place in places if place < len(whole))
    if "omzet" in header:
        rows.sort(key=lambda row: float(row[header.index("omzet")] or 0), reverse=True)
    which = "largest" if facts.largest else "first"
    note = f"The {which} {len(rows)} of {facts.rows:,} rows. The file has them all.\n\n"
    cells = [[cell if cell.isdigit() else _code(cell) for cell in row[1:]] for row in rows]
    table = (header[1:], ["-", *["-:"] * (len(header) - 2)], *cells)
    return note * (len(rows) < facts.rows) + "\n".join("|" + "|".join(line) + "|" for line in table)
