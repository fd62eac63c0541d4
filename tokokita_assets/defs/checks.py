"""Asset checks. They block nothing: the quality gate has already kept a bad day from being published."""

from collections.abc import Iterator
from datetime import date, timedelta
from typing import Any

import dagster as dg

from tokokita_assets.days import days_between
from tokokita_assets.defs.runs import AUDIT_STEP, run_range
from tokokita_assets.lake.audits import findings_table, too_many_rejected, unreconciled, unusual_revenue
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.stage import CLEAN, GOLD, GOLD_STAGES
from tokokita_assets.lake.states import DayStates
from tokokita_assets.phrases import day_list

_ERROR, _WARN = dg.AssetCheckSeverity.ERROR, dg.AssetCheckSeverity.WARN
_RECENT = timedelta(days=6)
_AUDITS = {
    dg.AssetCheckKey(dg.AssetKey(GOLD.name), "rows_and_rupiah_reconcile"): (unreconciled, _ERROR),
    dg.AssetCheckKey(dg.AssetKey(CLEAN.name), "rejected_share"): (too_many_rejected, _WARN),
    dg.AssetCheckKey(dg.AssetKey(GOLD.name), "revenue_is_usual"): (unusual_revenue, _WARN),
}
_DESCRIPTIONS = {
    "rows_and_rupiah_reconcile": "Rows and rupiah add up by class, and gold holds the valid ones.",
    "rejected_share": "No more than max_rejected_share of a day's rows are rejected.",
    "revenue_is_usual": "Revenue is between half and twice the median of that weekday's last eight weeks.",
}


def daily_checks(home: Home) -> list[dg.AssetChecksDefinition]:
    specs = [
        dg.AssetCheckSpec(
            key.name,
            asset=key.asset_key,
            description=_DESCRIPTIONS[key.name],
            additional_deps=[stage.name for stage in GOLD_STAGES if stage != GOLD]
            if audit is unreconciled
            else None,
        )
        for key, (audit, _) in _AUDITS.items()
    ]

    @dg.multi_asset_check(name=AUDIT_STEP, specs=specs, can_subset=True)
    def audit_days(context: dg.AssetCheckExecutionContext) -> Iterator[dg.AssetCheckResult]:
        states = DayStates.load(home)
        days = _days_to_audit(states, run_range(context.run))
        for key in sorted(context.selected_asset_check_keys):
            audit, severity = _AUDITS[key]
            findings = audit(states, days)
            details: dict[str, Any] = {
                "failing_days": day_list(findings),
                "findings": dg.MetadataValue.md(findings_table(findings)),
            }
            yield dg.AssetCheckResult(
                asset_key=key.asset_key,
                check_name=key.name,
                passed=not findings,
                severity=severity,
                description=f"Fails for {day_list(findings)}."
                if findings
                else "Holds for every day checked.",
                metadata={
                    "days_checked": len(days),
                    "days_failing": len(findings),
                    **(details if findings else {}),
                },
            )

    return [audit_days]


def _days_to_audit(states: DayStates, own: list[date]) -> list[date]:
    """The UI shows only the latest result, so a good day must not hide last week's bad one."""
    yesterday = states.snapshot.settings.yesterday()
    days = {*own, *days_between(yesterday - _RECENT, yesterday), *states.failures}
    return sorted(days.intersection(states.known_days)) if own else states.known_days
