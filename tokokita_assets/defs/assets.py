"""The pipeline: raw, clean and gold, by day."""

from typing import Any

import dagster as dg

from tokokita_assets.defs.metadata import described
from tokokita_assets.defs.policies import backfill_policy, daily_partitions, gold_freshness, retry_policy
from tokokita_assets.defs.step import Events, run_stage
from tokokita_assets.lake.stage import BY_PRODUCT, BY_SOURCE, CLEAN, GOLD, RAW
from tokokita_assets.settings import Settings


def daily_assets(settings: Settings) -> list[dg.AssetsDefinition]:
    raw, clean, gold = (settings.policy.of(stage) for stage in ("raw", "clean", "gold"))
    daily: dict[str, Any] = {
        "partitions_def": daily_partitions(settings),
        "backfill_policy": backfill_policy(settings),
    }

    @dg.asset(retry_policy=retry_policy(raw), **daily | described(RAW))
    def raw_orders(context: dg.AssetExecutionContext) -> Events:
        """Every delivered row, as text, with its source, file and row number. No buyer details."""
        yield from run_stage(context, RAW, timeout_s=raw.timeout_s)

    @dg.asset(deps=[raw_orders], retry_policy=retry_policy(clean), **daily | described(CLEAN))
    def clean_orders(context: dg.AssetExecutionContext) -> Events:
        """The valid lines, typed, and beside them every other row with the reason that it is set aside."""
        yield from run_stage(context, CLEAN, timeout_s=clean.timeout_s)

    summary: dict[str, Any] = daily | {"deps": [clean_orders], "freshness_policy": gold_freshness(settings)}

    @dg.asset(retry_policy=retry_policy(gold), **summary | described(GOLD))
    def gold_daily_summary(context: dg.AssetExecutionContext) -> Events:
        """Orders and revenue for each city."""
        yield from run_stage(context, GOLD, timeout_s=gold.timeout_s)

    @dg.asset(retry_policy=retry_policy(gold), **summary | described(BY_SOURCE))
    def gold_daily_by_source(context: dg.AssetExecutionContext) -> Events:
        """Orders and revenue for each source."""
        yield from run_stage(context, BY_SOURCE, timeout_s=gold.timeout_s)

    @dg.asset(retry_policy=retry_policy(gold), **summary | described(BY_PRODUCT))
    def gold_daily_by_product(context: dg.AssetExecutionContext) -> Events:
        """Orders, units and revenue for each product."""
        yield from run_stage(context, BY_PRODUCT, timeout_s=gold.timeout_s)

    return [raw_orders, clean_orders, gold_daily_summary, gold_daily_by_source, gold_daily_by_product]
