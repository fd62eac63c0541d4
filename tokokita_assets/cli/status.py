"""`tokokita status`. It reads records only, and so needs neither Dagster nor pandas."""

import json
from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from itertools import groupby
from pathlib import Path
from statistics import median
from typing import Any

from tokokita_assets.alerts.delivery import waiting_for
from tokokita_assets.alerts.outbox import Outbox
from tokokita_assets.cli.arguments import open_home
from tokokita_assets.cli.lines import left_out, printable
from tokokita_assets.cli.notes import waiting_notes
from tokokita_assets.intake.listing import named_day
from tokokita_assets.lake.snapshot import Snapshot
from tokokita_assets.lake.stage import CLEAN, STAGES
from tokokita_assets.lake.states import DayState, DayStates
from tokokita_assets.ledger.inbox import Inbox, Listing
from tokokita_assets.phrases import counted, day_list, money, plain_amount, some_of
from tokokita_assets.timeouts import WorkerPair

_RECENT_BUILDS = 30
_DAYS_IN_FULL = 31
_LISTING_LIMIT_S = 30


def show_status(folder: Path | None, *, as_json: bool) -> None:
    home, _ = open_home(folder)
    states = DayStates.load(home, read_files=True)
    status = _gather(states)
    print(json.dumps(status, indent=1) if as_json else printable("\n".join(_lines(states, status))))


def _gather(states: DayStates) -> dict[str, Any]:
    snapshot = states.snapshot
    with WorkerPair() as worker:
        inbox = Inbox(
            snapshot.home,
            snapshot.settings,
            worker,
            min(snapshot.settings.policy.of("raw").timeout_s, _LISTING_LIMIT_S),
        )
        listing = inbox.look()
    new_files = [entry.name for entry in inbox.changed(listing, snapshot.ledger)]
    changing = {named_day(name) for name in new_files}
    overwritten = snapshot.ledger.deliveries_in(new_files)
    changing.update(
        day for live in snapshot.ledger.live if live.delivery.id in overwritten for day in live.held
    )
    days = sorted({*states.known_days, *(day for day in changing if day and snapshot.is_due(day))})
    unread = {
        name: unread.fault for name, unread in snapshot.ledger.unread.items() if not listing.has_lost(name)
    }
    watermark = states.watermark()
    return {
        "sources": list(_sources(snapshot, listing)),
        "watermark": watermark and str(watermark),
        "days": [_day(states[day], has_new_file=day in changing) for day in days],
        "gaps": [str(day) for day in states.gaps() if day not in changing],
        "waiting_rows": {str(day): rows for day, rows in snapshot.rows_left_waiting().items()},
        "new_files": new_files,
        "unread_files": [
            {"file": name, "error": str(fault)} for name, fault in (unread | listing.faults).items()
        ],
        "retracted_files": [retraction.name for retraction in snapshot.ledger.retractions.values()],
        "pending_alerts": list(_alerts(states)),
        "durations": dict(_durations(states)),
    }


def _sources(snapshot: Snapshot, listing: Listing) -> Iterator[dict[str, Any]]:
    ledger = snapshot.ledger
    present = ledger.deliveries_in(name for name in ledger.files if not listing.has_lost(name))
    # A file whose name a later save has taken is not missed.
    present |= {delivery.follows for delivery in ledger.deliveries.values() if delivery.follows}
    counting = {table for standing in ledger.standing.values() for table in standing.orders}
    for source in snapshot.sources():
        tables = snapshot.reach.sources[source.name].tables
        gone = [
            it.delivery.name for it in tables if it.delivery.id not in present and it.table.id in counting
        ]
        yield {
            "source": source.name,
            "name": source.label,
            "reaches": source.reaches and str(source.reaches),
            "last_saved": source.last_saved and source.last_saved.isoformat(timespec="minutes"),
            "next_expected": source.next_expected and source.next_expected.isoformat(timespec="minutes"),
            "late": source.is_late,
            "ended": source.ended,
            "removed_files": list(dict.fromkeys(gone)),
        }


def _day(state: DayState, *, has_new_file: bool) -> dict[str, Any]:
    clean, failure = state.facts(CLEAN), state.failure
    name: str = state.state
    if has_new_file:
        name = "out of date" if state.record.builds else "not built"
    day: dict[str, Any] = {"day": str(state.day), "state": name}
    if clean and (state.revenue is not None or name == "provisional"):
        if state.revenue is None:
            day |= {"revenue_so_far": plain_amount(clean.revenue), "waits_for": state.waits_for}
        else:
            day |= {"revenue": plain_amount(state.revenue), "out_of_date": name != "up to date"}
        day |= {"raw_rows": clean.rows, "rejected_amount": plain_amount(clean.rejected_amount)}
        day["sources"] = {
            source: {
                kind: {"rows": tally.rows, "amount": plain_amount(tally.amount)}
                for kind, tally in classes.items()
            }
            for source, classes in clean.classes.items()
        }
    if failure and name in ("failed", "retrying"):
        day |= {"stage": failure.stage, "attempts": failure.attempts, "error": str(failure.fault)}
    return day


def _alerts(states: DayStates) -> Iterator[dict[str, Any]]:
    for message in Outbox.load(states.snapshot.home).messages:
        waiting = waiting_for(message, states.snapshot.settings)
        yield {"key": message.key, "title": message.title, "body": message.body, "waiting_for": waiting}


def _durations(states: DayStates) -> Iterator[tuple[str, dict[str, float | None]]]:
    for name, stage in STAGES.items():
        builds = [build for day in states.known_days if (build := states[day].record.builds.get(name))]
        seconds = [build.seconds for build in sorted(builds, key=lambda build: build.at)[-_RECENT_BUILDS:]]
        yield (
            name,
            {
                "median_s": round(median(seconds), 3) if seconds else None,
                "slowest_s": round(max(seconds), 3) if seconds else None,
                "timeout_s": states.snapshot.settings.policy.of(stage.policy).timeout_s,
            },
        )


def _lines(states: DayStates, status: dict[str, Any]) -> Iterator[str]:
    yield from (line for source in status["sources"] for line in _source_lines(source))
    yield f"Watermark: {status['watermark'] or 'none yet'}"
    older, recent = status["days"][:-_DAYS_IN_FULL], status["days"][-_DAYS_IN_FULL:]
    for fine, group in groupby(older, key=lambda day: day["state"] == "up to date"):
        days = list(group)
        if fine:
            span = day_list(date.fromisoformat(day["day"]) for day in days)
            yield f"{span}  up to date ({counted(len(days), 'day')})"
        else:
            yield from (_day_line(states, day) for day in days)
    yield from (_day_line(states, day) for day in recent)
    yield f"Gaps: {day_list(map(date.fromisoformat, status['gaps'])) or 'none'}"
    yield from (f"Note: {note}" for note in waiting_notes(states.snapshot))
    for key, label in (("new_files", "Not read yet"), ("retracted_files", "Retracted")):
        if names := status[key]:
            yield f"{label}: {some_of(names, 10)}"
    yield from (f"Unread: {unread['error']}" for unread in status["unread_files"])
    for alert in status["pending_alerts"]:
        targets = "; ".join(f"{name}: {answer}" for name, answer in alert["waiting_for"].items())
        yield f"Pending alert: {alert['title']} ({targets or 'no target is set'})"
    if any(times["median_s"] is not None for times in status["durations"].values()):
        yield f"\n{'Seconds a day':<22}{'median':>9}{'slowest':>9}{'timeout':>9}"
        for name, times in status["durations"].items():
            yield f"{name:<22}" + "".join(
                f"{'-' if value is None else format(value, 'g'):>9}" for value in times.values()
            )


def _source_lines(source: dict[str, Any]) -> Iterator[str]:
    def moment(key: str) -> str:
        return str(source[key][:16].replace("T", " "))

    parts = [f"exported up to {source['reaches']}" if source["reaches"] else "no whole day exported yet"]
    parts += [f"last saved {moment('last_saved')}"] if source["last_saved"] else []
    if source["ended"]:
        parts.append("no day waits for it")
    else:
        when = moment("next_expected") if source["next_expected"] else "at a time not learned yet"
        parts.append(f"next expected {when}")
    yield f"Source {source['name']}: {', '.join(parts)}" + (" (late)" if source["late"] else "")
    if source["removed_files"]:
        yield f"  Still counted, though gone from the inbox: {some_of(source['removed_files'], 10)}"


def _day_line(states: DayStates, day: dict[str, Any]) -> str:
    snapshot, currency = states.snapshot, states.snapshot.settings.currency
    line = f"{day['day']}  {day['state']:<11}"
    if (revenue := day.get("revenue") or day.get("revenue_so_far")) is not None:
        line += f"  {money(Decimal(revenue), currency):>15}"
        if day["state"] == "provisional":
            line += f" so far; {snapshot.why_not_whole(date.fromisoformat(day['day']))}"
        elif day["state"] not in ("up to date", "out of date"):
            line += " (out of date)"
        line += left_out(Decimal(day["rejected_amount"]), currency)
    return f"{line}  {day['stage']}: {day['error']}" if "error" in day else line.rstrip()
