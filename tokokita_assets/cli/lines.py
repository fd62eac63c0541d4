"""What `run` prints for each day."""

import json
import sys
from datetime import date
from decimal import Decimal
from typing import Any

from tokokita_assets.lake.records import Facts
from tokokita_assets.lake.stage import CLEAN, GOLD
from tokokita_assets.lake.states import DayState, DayStates
from tokokita_assets.phrases import counted, day_list, money, one_line, plain_amount, some_of

_CLASSES = {
    "valid": "valid",
    "rejected": "rejected",
    "duplicates": "duplicate",
    "cancelled": "cancelled",
    "superseded": "superseded",
}
_NO_FIGURES = dict.fromkeys(["raw_rows", *_CLASSES, "cities", "revenue"])
_DELETED = "deleted_by_hand"


def printable(text: str) -> str:
    return "\n".join(map(one_line, text.split("\n")))


def say(text: str) -> None:
    """Anything but a day's result goes to standard error."""
    print(printable(text) + "\n", end="", file=sys.stderr, flush=True)  # One write, as processes share it.


def left_out(amount: Decimal, currency: str) -> str:
    return f", with {money(amount, currency)} left out in rejected rows" if amount else ""


class DayPrinter:
    """Unless the days were `named`, those that are skipped share one line."""

    def __init__(self, before: DayStates, days: list[date], *, as_json: bool, named: bool) -> None:
        self._before = {day: before[day] for day in days}
        self._as_json, self._named = as_json, named
        self._skipped: list[date] = []
        self.failed = False

    def show(self, states: DayStates, days: list[date]) -> None:
        states.wait_for_builders(days)
        watermark, passed_over = states.watermark(), []
        for day in sorted(days):
            result = self._result(states, day)
            self.failed |= result["status"] == "failed"
            if self._as_json:
                print(json.dumps(result))
            elif result["status"] == "skipped" and not self._named:
                self._skipped.append(day)
            elif result.get("passed_over"):
                passed_over.append(day)
            else:
                print(printable("\n".join(f"[{day}] {line}" for line in _lines(result, states, watermark))))
        if passed_over:
            print(f"passed over, since no file covers the day: {day_list(passed_over)}")
        sys.stdout.flush()

    def finish(self, states: DayStates) -> None:
        if self._skipped:
            days = counted(len(self._skipped), "day")
            print(f"skipped: {days} already up to date (watermark {states.watermark()})")

    def _result(self, states: DayStates, day: date) -> dict[str, Any]:
        state, before = states[day], self._before.get(day)
        clean, gold = state.facts(CLEAN), state.facts(GOLD)
        if clean and gold and state.state == "up to date":
            untouched = before is not None and _build_times(before) == _build_times(state)
            result = {"status": "skipped" if untouched else "success", **_counts(clean)}
            result |= {"cities": gold.rows, "revenue": plain_amount(gold.revenue)}
            if before and (earlier := before.record.last_figure) not in (None, gold.revenue):
                result["previous_revenue"] = plain_amount(earlier)
        elif clean and state.state == "provisional":
            result = {"status": "provisional", **_NO_FIGURES, **_counts(clean)}
            result |= {"revenue_so_far": plain_amount(clean.revenue), "waits_for": state.waits_for}
        elif state.state == "withdrawn":
            return {"day": str(day), "status": "withdrawn", **_NO_FIGURES}
        else:
            return {"day": str(day), "status": "failed", **_NO_FIGURES, **_failure(states, state)}
        if clean.rejected_amount:
            result["rejected_amount"] = plain_amount(clean.rejected_amount)
        earlier_clean = before.facts(CLEAN) if before else None
        if clean.reasons.get(_DELETED, 0) > (earlier_clean.reasons.get(_DELETED, 0) if earlier_clean else 0):
            result["deleted_orders"] = _deleted_orders(states, day)
        return {"day": str(day), **result}


def _build_times(state: DayState) -> dict[str, float]:
    return {name: build.at for name, build in state.record.builds.items()}


def _counts(clean: Facts) -> dict[str, Any]:
    return {"raw_rows": clean.rows, **{key: clean.count(name) for key, name in _CLASSES.items()}}


def _deleted_orders(states: DayStates, day: date) -> list[str]:
    deliveries = reversed([live.delivery for live in states.snapshot.ledger.live])
    named = ([order.order_id for order in delivery.deleted if order.day == day] for delivery in deliveries)
    return next(filter(None, named), [])


def _failure(states: DayStates, state: DayState) -> dict[str, Any]:
    if failure := state.failure:
        return {"stage": failure.stage, "attempts": failure.attempts, "error": str(failure.fault)}
    if blocker := states.snapshot.blocker_for_attempt(state.day):
        return {"stage": None, "attempts": 0, "error": str(blocker), "passed_over": True}
    return {"stage": None, "attempts": 0, "error": "its files changed while it was built. Fix: run it again."}


def _lines(result: dict[str, Any], states: DayStates, watermark: date | None) -> list[str]:
    day, status = date.fromisoformat(result["day"]), result["status"]
    snapshot, currency = states.snapshot, states.snapshot.settings.currency
    if status == "withdrawn":
        return ["withdrawn: no file covers it any more, so its outputs are removed"]
    if status == "failed":
        where = (
            f" in {result['stage']} after {counted(result['attempts'], 'attempt')}" if result["stage"] else ""
        )
        return [f"failed{where}: {result['error']}"]

    revenue = Decimal(result["revenue"] or result["revenue_so_far"])
    figure, rejected = money(revenue, currency), left_out(Decimal(result.get("rejected_amount", 0)), currency)
    if status == "provisional":
        lines = [f"provisional: {figure} so far{rejected}; {snapshot.why_not_whole(day)}"]
    elif status == "skipped":
        figures = f"{result['valid']:,} valid, revenue {figure}, watermark {watermark}"
        lines = [f"skipped: already up to date ({figures}){rejected}"]
    else:
        always = ("valid", "rejected", "duplicates")
        classes = [
            f"{result[key]:,} {name}" for key, name in _CLASSES.items() if result[key] or key in always
        ]
        lines = [
            f"success: {counted(result['raw_rows'], 'raw row')} -> {', '.join(classes)}; "
            f"{counted(result['cities'], 'city', 'cities')}, revenue {figure} "
            f"-> {GOLD.output(snapshot.home, day).name}{rejected}"
        ]
    if "previous_revenue" in result:
        earlier = Decimal(result["previous_revenue"])
        change = money(revenue - earlier, currency, signed=True)
        lines.append(f"restated: revenue {money(earlier, currency)} -> {figure} ({change})")
    if orders := result.get("deleted_orders"):
        lines.append(f"dropped, as deleted by hand from their file: {some_of(orders, 10)}")
    return lines
