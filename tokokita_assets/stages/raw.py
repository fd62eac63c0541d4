"""Gather a day's pieces into its raw file."""

from collections.abc import Mapping
from datetime import date

import pyarrow as pa

from tokokita_assets.errors import Fault, PipelineError
from tokokita_assets.intake.pieces import piece_bytes, read_piece
from tokokita_assets.lake.frames import empty_table
from tokokita_assets.lake.parquet import to_parquet
from tokokita_assets.lake.records import DayRecord, Facts, Tally
from tokokita_assets.lake.snapshot import Snapshot
from tokokita_assets.lake.stage import Stage
from tokokita_assets.orders import schema
from tokokita_assets.stages.outcome import Draft


def draft_raw(
    snapshot: Snapshot, stage: Stage, records: Mapping[date, DayRecord]
) -> dict[date, Draft | Fault]:
    def draft(day: date) -> Draft | Fault:
        parts = snapshot.parts(day)
        try:
            if len(parts) == 1:  # The piece already is the day.
                data = piece_bytes(snapshot.home, parts[0], day)
            else:
                tables = [read_piece(snapshot.home, part, day) for part in parts] or [empty_table(schema.RAW)]
                data = to_parquet(pa.concat_tables(tables))
        except PipelineError as error:
            return error.fault
        sources: dict[str, Tally] = {}
        for part in parts:
            sources.setdefault(part.source, Tally()).rows += part.pieces[day].rows
        deliveries = sorted({snapshot.delivery_of[part.name] for part in parts})
        return Draft(
            {stage.output(snapshot.home, day): data},
            Facts(rows=snapshot.rows(day), sources=sources, deliveries=deliveries),
        )

    return {day: draft(day) for day in records}
