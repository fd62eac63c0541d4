"""How each asset, and each day of it, is shown in the UI."""

import csv
import io
from typing import Any

import dagster as dg

from tokokita_assets.defs.pipeline import PIPELINE
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.stage import CLEAN, GOLD, RAW, Stage
from tokokita_assets.orders import schema
from tokokita_assets.phrases import one_line
from tokokita_assets.stages.outcome import Done
from tokokita_assets.versions import READER_VERSION, RULES_VERSION

OWNER = "team:tim_data_tokokita"


def code_version(stage: Stage) -> str:
    return str(READER_VERSION if stage == RAW else RULES_VERSION)


def described(stage: Stage) -> dict[str, Any]:
    """The `dg.asset` arguments that follow from the stage and its columns."""
    columns = {RAW: schema.RAW, CLEAN: schema.CLEAN}.get(stage) or schema.summary_columns(stage.grouped_by)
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


def materialization(
    home: Home, stage: Stage, done: Done, upstream_event: int | None
) -> dg.AssetMaterialization:
    facts = done.build.facts
    metadata: dict[str, Any] = {
        "dagster/partition_row_count": facts.rows,
        "path": dg.MetadataValue.path(str(stage.output(home, done.day))),
        "seconds": round(done.build.seconds, 4),
    }
    if stage != RAW:
        metadata["revenue"] = float(facts.revenue)  # For the plot. The files hold the exact figure.
    if stage == CLEAN:
        metadata |= {row_class: facts.count(row_class) for row_class in schema.CLASSES}
        metadata |= {f"reason/{reason}": count for reason, count in facts.reasons.items()}
    if stage == GOLD:
        metadata["orders"] = facts.orders
    if done.preview:
        metadata["preview"] = dg.MetadataValue.md(_markdown_table(done.preview))

    tags = {
        "dagster/code_version": code_version(stage),
        "dagster/data_version": done.build.digest,
        "dagster/data_version_is_user_provided": "true",
    }
    if stage.upstream and done.upstream_digest:
        tags[f"dagster/input_data_version/{stage.upstream.name}"] = done.upstream_digest
        tags[f"dagster/input_event_pointer/{stage.upstream.name}"] = str(upstream_event or "NULL")
    description = "Skipped: already up to date." if done.skipped else None
    return dg.AssetMaterialization(stage.name, description, metadata, str(done.day), tags)


def _markdown_table(text: str) -> str:
    header, *rows = (row[1:] for row in csv.reader(io.StringIO(text)))
    # In a code span a product's name stays text.
    lines = [[f"`{one_line(name).replace('`', chr(39)).replace('|', '/')}`", *rest] for name, *rest in rows]
    return "\n".join(
        "|" + "|".join(cells) + "|" for cells in (header, ["-", *["-:"] * (len(header) - 1)], *lines)
    )
