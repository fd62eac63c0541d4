"""The pipeline: raw, clean and gold, by day."""

from typing import Any

import dagster as dg

from tokokita_assets.defs.metadata import described
from tokokita_assets.defs.policies import backfill_policy, daily_partitions, gold_freshness, retry_policy
from tokokita_assets.defs.step import Events, run_stage
from tokokita_assets.lake.stage import CLEAN, GOLD_STAGES, RAW, Stage
from tokokita_assets.settings import Settings


def daily_assets(settings: Settings) -> list[dg.AssetsDefinition]:
    return [daily_asset(stage, settings) for stage in (RAW, CLEAN, *GOLD_STAGES)]


def daily_asset(stage: Stage, settings: Settings) -> dg.AssetsDefinition:
    policy = settings.policy.of(stage.policy)
    options: dict[str, Any] = {
        "name": stage.name,
        "deps": [stage.upstream.name] if stage.upstream else [],
        "partitions_def": daily_partitions(settings),
        "backfill_policy": backfill_policy(settings),
        "retry_policy": retry_policy(policy),
        "freshness_policy": gold_freshness(settings) if stage in GOLD_STAGES else None,
        "output_required": False,
    }

    @dg.asset(**options | described(stage))
    def build(context: dg.AssetExecutionContext) -> Events:
        yield from run_stage(context, stage, timeout_s=policy.timeout_s)

    asset: dg.AssetsDefinition = build
    return asset
