"""What `run` prints for each day."""

import json
import sys
from datetime import date
from decimal import Decimal
from typing import Any

from tokokita_assets.lake.stage import CLEAN, GOLD
from tokokita_assets.lake.states import DayState, DayStates
from tokokita_assets.phrases import counted, money, one_line, plain_amount
from tokokita_assets.stages.outcome import WITHDRAWN


def printable(text: str) -> str:
    return "\n".join(map(one_line, text.split("\n")))


def say(text: str) -> None:
    """Anything but a day's result goes to standard error."""
    print(printable(text) + "\n", end="", file=sys.stderr, flush=True)  # One write, as processes share it.


def _build_times(state: DayState) -> dict[str, float]:
    return {name: build.at for name, build in state.record.builds.items()}


class DayPrinter:
    def __init__(self, before: DayStates, days: list[date], *, as_json: bool) -> None:
        self._before = {day: before[day] for day in days}
        self._as_json = as_json
        self.failed = False

    def show(self, states: DayStates, days: list[date]) -> None:
        watermark = states.watermark()
        for day in sorted(days):
            result = self._result(states[day], self._before.get(day))
            self.failed |= result["status"] == "failed"
            print(json.dumps(result) if self._as_json else printable(self._line(result, states, watermark)))
        sys.stdout.flush()

    def _result(self, state: DayState, before: DayState | None) -> dict[str, Any]:
        clean, gold = state.facts(CLEAN), state.facts(GOLD)
        result: dict[str, Any] = {"day": str(state.day)}
        if clean and gold and state.state == "up to date":
            untouched = before is not None and _build_times(before) == _build_times(state)
            result |= {
                "status": "skipped" if untouched else "success",
                "raw_rows": clean.rows,
                "valid": clean.count("valid"),
                "rejected": clean.count("rejected"),
                "duplicates": clean.count("duplicate"),
                "cancelled": clean.count("cancelled"),
                "superseded": clean.count("superseded"),
                "cities": gold.rows,
                "revenue": plain_amount(gold.revenue),
            }
            if before and before.revenue is not None and before.revenue != gold.revenue:
                result["previous_revenue"] = plain_amount(before.revenue)
            return result
        failure = state.failure
        withdrawn = failure and failure.fault.code == WITHDRAWN
        unknown = (
            "raw_rows",
            "valid",
            "rejected",
            "duplicates",
            "cancelled",
            "superseded",
            "cities",
            "revenue",
        )
        return result | {
            "status": "withdrawn" if withdrawn else "failed",
            **dict.fromkeys(unknown),
            "stage": failure.stage if failure else None,
            "attempts": failure.attempts if failure else 0,
            "error": str(failure.fault)
            if failure
            else "its files changed while it was built. Fix: run it again.",
        }

    @staticmethod
    def _line(result: dict[str, Any], states: DayStates, watermark: date | None) -> str:
        day, status, currency = result["day"], result["status"], states.snapshot.settings.currency
        if status == "withdrawn":
            return f"[{day}] withdrawn: no file covers it any more, so its outputs are removed"
        if status == "failed":
            where = (
                f" in {result['stage']} after {counted(result['attempts'], 'attempt')}"
                if result["stage"]
                else ""
            )
            return f"[{day}] failed{where}: {result['error']}"
        revenue = Decimal(result["revenue"])
        if status == "skipped":
            figures = f"{result['valid']:,} valid, revenue {money(revenue, currency)}, watermark {watermark}"
            return f"[{day}] skipped: already up to date ({figures})"
        classes = [
            f"{result['valid']:,} valid",
            f"{result['rejected']:,} rejected",
            f"{result['duplicates']:,} duplicate",
        ]
        classes += [f"{result[name]:,} {name}" for name in ("cancelled", "superseded") if result[name]]
        line = (
            f"[{day}] success: {counted(result['raw_rows'], 'raw row')} -> {', '.join(classes)}; "
            f"{counted(result['cities'], 'city', 'cities')}, revenue {money(revenue, currency)} "
            f"-> {GOLD.output(states.snapshot.home, day).name}"
        )
        if "previous_revenue" in result:
            earlier = Decimal(result["previous_revenue"])
            change = money(revenue - earlier, currency, signed=True)
            line += f"\n[{day}] restated: revenue {money(earlier, currency)} -> "
            line += f"{money(revenue, currency)} ({change})"
        return line
