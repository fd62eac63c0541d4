"""News that needs no mending to end: a large restatement, an unknown status, an export that lacks orders."""

import shlex
from collections.abc import Collection, Iterator
from datetime import date
from decimal import Decimal
from pathlib import Path

from tokokita_assets.alerts.outbox import Message, Outbox
from tokokita_assets.alerts.wording import Wording
from tokokita_assets.lake.files import fingerprint
from tokokita_assets.lake.news import waiting_news
from tokokita_assets.lake.stage import CLEAN
from tokokita_assets.lake.states import DayStates
from tokokita_assets.phrases import counted, day_list, money, quoted

_LISTED = 5


def post_news(outbox: Outbox, wording: Wording, states: DayStates, held: Collection[date]) -> list[Path]:
    """Returns the news that is done with. News of days that are still being built waits for the others."""
    waiting = waiting_news(states.snapshot.home)
    busy = {news.kind for news in waiting.values() if news.day in held}
    waiting = {path: news for path, news in waiting.items() if news.kind not in busy}

    def days(kind: str) -> list[date]:
        return sorted(news.day for news in waiting.values() if news.kind == kind and news.day)

    files = [news.subject for news in waiting.values() if news.kind == "missing_orders"]
    for message in (
        *_missing_orders(wording, states, files),
        *_restated(wording, states, days("restated")),
        *_unknown_statuses(outbox, wording, states, days("unknown_status")),
    ):
        outbox.post_once(message)
    return list(waiting)


def _missing_orders(wording: Wording, states: DayStates, delivery_ids: list[str]) -> Iterator[Message]:
    snapshot = states.snapshot
    for delivery in filter(None, map(snapshot.ledger.deliveries.get, delivery_ids)):
        if delivery.missing:
            orders = counted(len(delivery.missing), "order")
            lines = [
                f"Days: {day_list(order.day for order in delivery.missing)}",
                f"Cause: the file was saved again without {orders}, worth "
                f"{money(delivery.missing_amount, snapshot.settings.currency)}. It may be a filtered export, "
                "so they still count",
                "Fix: nothing, if they are real sales. If they are not, drop them with the command below",
            ]
            command = shlex.join(
                ["tokokita", "retract", "--missing", delivery.name, "--home", str(snapshot.home.root)]
            )
            yield wording.warning(delivery.id, f"{delivery.name} lacks {orders}", lines, command)


def _restated(wording: Wording, states: DayStates, days: list[date]) -> Iterator[Message]:
    changes = {day: states[day].record.restatements[-1] for day in days if states[day].record.restatements}
    if changes:
        currency, home = states.snapshot.settings.currency, states.snapshot.home
        lines = [f"Days: {day_list(changes)}"] + [
            f"{day}: from {money(change.before, currency)} to {money(change.after, currency)}"
            for day, change in list(changes.items())[:_LISTED]
        ]
        lines.append(
            "Cause: revenue changed by over a tenth, and cancellations and returns do not explain it"
        )
        what = str(min(changes)) if len(changes) == 1 else counted(len(changes), "day")
        command = shlex.join(["tokokita", "explain", str(min(changes)), "--home", str(home.root)])
        yield wording.warning(
            [(day, it.at) for day, it in changes.items()], f"restated: {what}", lines, command
        )


def _unknown_statuses(
    outbox: Outbox, wording: Wording, states: DayStates, days: list[date]
) -> Iterator[Message]:
    facts = {day: found for day in days if (found := states[day].facts(CLEAN)) and found.unknown_statuses}
    statuses = sorted({status for found in facts.values() for status in found.unknown_statuses})
    # A status that may not be quoted is known only by its place, so all of those are one piece of news a day.
    today = states.snapshot.settings.now().date()
    keys = {status: fingerprint("status", today if status.startswith("(") else status) for status in statuses}
    if new := [status for status, key in keys.items() if key not in outbox.noticed]:
        outbox.noticed += dict.fromkeys(keys[status] for status in new)
        left_out = money(
            Decimal(sum(found.rejected_amount for found in facts.values())), states.snapshot.settings.currency
        )
        lines = [
            f"Days: {day_list(facts)}",
            "Cause: rows with an unknown status were rejected: "
            + ", ".join(status if status.startswith("(") else quoted(status) for status in new[:_LISTED]),
            f"Left out: {left_out} in rejected rows",
            "Fix: add the status to the layout's counted or cancelled list in tokokita.toml",
        ]
        command = shlex.join(["tokokita", "run", "--home", str(states.snapshot.home.root)])
        yield wording.warning(sorted(keys.values()), "an unknown status", lines, command)
