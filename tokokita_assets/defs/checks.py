"""Asset checks. They block nothing: the quality gate has already kept a bad day from being published.

The UI shows only a check's latest result, so each covers every day. A good day then hides no bad one.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import Any

import dagster as dg

from tokokita_assets.defs.internals.asset_events import report_check
from tokokita_assets.defs.internals.event_log import AUDIT_STEP
from tokokita_assets.defs.runs import steps_never_started
from tokokita_assets.errors import PipelineError
from tokokita_assets.lake.audits import findings_table, too_many_rejected, unreconciled, unusual_revenue
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.stage import CLEAN, GOLD, GOLD_STAGES, Stage
from tokokita_assets.lake.states import DayStates
from tokokita_assets.phrases import day_list

_FINDINGS_IN_SUMMARY = 3


@dataclass(frozen=True)
class _Check:
    name: str
    stages: tuple[Stage, ...]
    """The asset that shows it, then the others that it reads."""
    audit: Callable[[DayStates, Iterable[date]], dict[date, str]]
    severity: dg.AssetCheckSeverity
    description: str

    @property
    def key(self) -> dg.AssetCheckKey:
        return dg.AssetCheckKey(dg.AssetKey(self.stages[0].name), self.name)

    def result(self, states: DayStates) -> dict[str, Any]:
        findings = self.audit(states, states.known_days)
        metadata: dict[str, Any] = {"days_checked": len(states.known_days), "days_failing": len(findings)}
        description = "Holds for every day."
        if findings:
            metadata["failing_days"] = day_list(findings)
            metadata["findings"] = dg.MetadataValue.md(findings_table(findings))
            latest = [f"{day}: {findings[day]}." for day in sorted(findings)[-_FINDINGS_IN_SUMMARY:]]
            heading = [f"Fails for {day_list(findings)}."] if len(findings) > 1 else []
            description = " ".join(heading + latest)
        return {
            "asset_key": self.key.asset_key,
            "check_name": self.name,
            "passed": not findings,
            "severity": self.severity,
            "description": description,
            "metadata": metadata,
        }


_CHECKS = (
    _Check(
        "rejected_share",
        (CLEAN,),
        too_many_rejected,
        dg.AssetCheckSeverity.WARN,
        "No more than max_rejected_share of a day's rows are rejected.",
    ),
    _Check(
        "revenue_is_usual",
        (GOLD,),
        unusual_revenue,
        dg.AssetCheckSeverity.WARN,
        "Revenue is between half and twice the median of that weekday's last eight weeks.",
    ),
    _Check(
        "rows_and_rupiah_reconcile",
        tuple(dict.fromkeys((GOLD, *GOLD_STAGES))),
        unreconciled,
        dg.AssetCheckSeverity.ERROR,
        "Rows and rupiah add up by class, and gold holds the valid ones.",
    ),
)


def daily_checks(home: Home) -> list[dg.AssetChecksDefinition]:
    specs = [
        dg.AssetCheckSpec(
            check.name,
            asset=check.key.asset_key,
            description=check.description,
            additional_deps=[stage.name for stage in check.stages[1:]],
        )
        for check in _CHECKS
    ]

    @dg.multi_asset_check(name=AUDIT_STEP, specs=specs, can_subset=True)
    def audit_days(context: dg.AssetCheckExecutionContext) -> Iterator[dg.AssetCheckResult]:
        states = DayStates.load(home)
        for check in _CHECKS:
            if check.key in context.selected_asset_check_keys:
                yield dg.AssetCheckResult(**check.result(states))

    return [audit_days]


def report_skipped_checks(instance: dg.DagsterInstance, run: dg.DagsterRun, home: Home) -> None:
    """Dagster skips the checks' step after a failed stage, which is when they have most to say."""
    if AUDIT_STEP in steps_never_started(instance, run):
        with suppress(PipelineError):  # The failed step has said what is wrong with the home.
            states = DayStates.load(home)
            for check in _CHECKS:
                report_check(instance, run, dg.AssetCheckEvaluation(**check.result(states)))
