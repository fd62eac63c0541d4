"""`tokokita explain`: how a day's figure came about, and what became of an order."""

import sys
from collections.abc import Iterator, Sequence
from datetime import date, datetime
from decimal import Decimal
from functools import partial
from importlib.abc import MetaPathFinder
from pathlib import Path

import pyarrow.compute as pc

from tokokita_assets.cli.arguments import looks_like_days, open_home
from tokokita_assets.cli.questions import note_unread_files, open_days
from tokokita_assets.errors import refusal
from tokokita_assets.lake.parquet import read_parquet
from tokokita_assets.lake.records import Facts, Tally
from tokokita_assets.lake.snapshot import Snapshot
from tokokita_assets.lake.stage import CLEAN
from tokokita_assets.lake.states import DayState, DayStates
from tokokita_assets.ledger.history import files_behind, versions_of
from tokokita_assets.orders.tables import DEDUCTIONS
from tokokita_assets.phrases import counted, day_list, money, one_line, quoted
from tokokita_assets.questions.period import Period, is_counted, row_facts

_LINE_COLUMNS = [
    "id_pesanan", "sumber", "produk", "variasi", "kota", "status", "jumlah", "omzet",
    "di_luar_omzet", "kelas", "alasan", "berkas", "baris",
]  # fmt: skip
_MOST_FILES = 40


def explain(folder: Path | None, subject: str, last: str | None) -> None:
    if last or looks_like_days(subject):
        states, days = open_days(folder, subject, last)
        note_unread_files(states)
        lines = _days(states.snapshot, Period.of(states, days or []))
    else:
        lines = _order(
            DayStates.load(open_home(folder, sends_alerts=False)[0], read_files=True), subject.strip()
        )
    print("\n".join(one_line(line).rstrip() for line in lines))


def _days(snapshot: Snapshot, period: Period) -> Iterator[str]:
    amount = partial(money, currency=snapshot.settings.currency)
    if len(period.states) == 1:
        yield f"{period.first}: {_verdict(snapshot, period.states[0])}"
        summed = list(filter(None, map(row_facts, period.states)))
    else:
        figure = "no figure" if period.revenue is None else f"revenue {amount(period.revenue)}"
        yield f"{period.first} to {period.last}: {figure} over {counted(len(period.counted), 'whole day')}"
        yield from _not_counted(snapshot, period)
        summed = period.facts()
    if summed:
        yield from _section("By source", _bridge(snapshot, summed))
    yield from _section("Files", _files(snapshot, period))
    restatements = [line for state in period.states for line in _restatements(snapshot, state)]
    if restatements or period.counted:
        yield from _section("Earlier figures", restatements or ["None: it has not been restated."])


def _verdict(snapshot: Snapshot, state: DayState) -> str:
    amount = partial(money, currency=snapshot.settings.currency)
    if is_counted(state):
        orders = counted(Period([state]).orders or 0, "order")
        return f"up to date, revenue {amount(state.revenue or Decimal(0))} from {orders}"
    if state.state == "provisional":
        so_far = amount(state.revenue_so_far or Decimal(0))
        return f"provisional, {so_far} so far: it {snapshot.why_not_whole(state.day)}"
    if state.day > snapshot.settings.yesterday():
        return "it has not ended yet, so it has no figure"
    fault = state.failure.fault if state.failure else snapshot.blocker(state.day)
    return f"{state.state}, so it has no figure: {fault or '`tokokita run` builds it'}"


def _not_counted(snapshot: Snapshot, period: Period) -> Iterator[str]:
    by_state: dict[str, list[date]] = {}
    for state in period.states:
        if state.state in ("provisional", "failed"):
            yield f"  Not counted: {state.day}: {_verdict(snapshot, state)}"
        elif not is_counted(state):
            by_state.setdefault(state.state, []).append(state.day)
    yield from (f"  Not counted: {day_list(days)}: {name}" for name, days in by_state.items())


def _bridge(snapshot: Snapshot, days: Sequence[Facts]) -> Iterator[str]:
    """From what `bridge` gave when the days were built, since loading pandas would double the wait."""
    sources: dict[str, dict[str, Decimal]] = {}
    for facts in days:
        for name, classes in facts.classes.items():
            own = sources.setdefault(
                _label(snapshot, name), dict.fromkeys([*DEDUCTIONS, "omzet"], Decimal(0))
            )
            own["omzet"] += classes.get("valid", Tally()).amount
            for step, amount in facts.deductions.get(name, {}).items():
                own[step] += amount
    names = sorted(sources, key=lambda name: -sources[name]["omzet"])
    columns = [(name, [sum(sources[name].values()), *sources[name].values()]) for name in names]
    labels = ["All orders", *(f"less {step}" for step in DEDUCTIONS), "Revenue (omzet)"]
    if len(columns) != 1:
        columns.append(("Total", [sum(amounts[at] for _, amounts in columns) for at in range(len(labels))]))
    rows = [
        [label, *(money(Decimal(amounts[at]), snapshot.settings.currency) for _, amounts in columns)]
        for at, label in enumerate(labels)
    ]
    yield from _aligned([["", *(name for name, _ in columns)], *rows], right=range(1, len(columns) + 1))
    if rejected := sum(facts.count("rejected") for facts in days):
        yield f"{counted(rejected, 'row')} rejected, as set_aside/ lists. Only readable amounts are above."


def _files(snapshot: Snapshot, period: Period) -> list[str]:
    orders: dict[tuple[str, str, datetime, bool], int] = {}
    for file in (file for state in period.states for file in files_behind(snapshot, state.day)):
        key = (
            _label(snapshot, file.source),
            file.name,
            file.saved_at,
            file.in_inbox,
        )
        orders[key] = orders.get(key, 0) + file.orders
    rows = [
        [
            source,
            name,
            f"saved {saved:%Y-%m-%d %H:%M}",
            counted(count, "order"),
            "" if here else "has left the inbox",
        ]
        for (source, name, saved, here), count in sorted(orders.items())
    ]
    more = [f"and {len(rows) - _MOST_FILES} more; name a day to see its own"] if rows[_MOST_FILES:] else []
    return [*_aligned(rows[:_MOST_FILES], right=[3]), *more]


def _restatements(snapshot: Snapshot, state: DayState) -> Iterator[str]:
    amount = partial(money, currency=snapshot.settings.currency)
    for event in state.record.restatements:
        at = datetime.fromtimestamp(event.at, snapshot.settings.zone)
        change = amount(event.after - event.before, signed=True)
        figures = f"{amount(event.before)} -> {amount(event.after)} ({change})"
        yield f"{state.day}: {figures}, restated {at:%Y-%m-%d %H:%M}"
        rows = [
            ["", order.source, order.order_id, f"{amount(order.before)} -> {amount(order.after)}", order.why]
            for order in event.changes
        ]
        yield from _aligned(rows, right=[3])
        if more := event.changed_orders - len(event.changes):
            yield f"  and {counted(more, 'smaller change')}"


def _order(states: DayStates, typed: str) -> Iterator[str]:
    snapshot = states.snapshot
    _keep_pandas_from_arrow()
    # A shell takes an id such as "#1001" for a comment.
    for order_id in (typed, f"#{typed}"):
        if versions := versions_of(snapshot, order_id):
            break
    else:
        fix = "give the id as its export has it, after `tokokita run` has read that export; or give a day"
        raise refusal("no_such_order", f"no order {quoted(typed)} has been delivered", fix)
    yield f"Order {order_id}"
    for day in sorted({version.day for version in versions}):
        state = states[day]
        lines = _order_lines(snapshot, day, order_id) if row_facts(state) else [_verdict(snapshot, state)]
        yield from _section(f"Lines of {day} ({state.state})", lines)
    rows = [
        [
            f"saved {version.saved_at:%Y-%m-%d %H:%M}",
            _label(snapshot, version.source),
            f"{version.file}, row {version.row}",
            str(version.day),
            version.verdict.replace("_", " "),
            f"unchanged in {counted(len(version.also_in), 'later file')}, last {version.also_in[-1]}"
            if version.also_in
            else "",
        ]
        for version in versions
    ]
    yield from _section("Versions, oldest first", _aligned(rows))


def _keep_pandas_from_arrow() -> None:
    """Arrow looks for pandas once, on its first conversion. Loading it would double the wait."""

    class NoPandas(MetaPathFinder):
        def find_spec(self, name: str, *_: object) -> None:
            if name == "pandas":
                raise ImportError(name)

    sys.meta_path.insert(0, finder := NoPandas())
    pc.equal("", "")
    sys.meta_path.remove(finder)


def _order_lines(snapshot: Snapshot, day: date, order_id: str) -> Iterator[str]:
    amount = partial(money, currency=snapshot.settings.currency)
    table = read_parquet(CLEAN.output(snapshot.home, day), _LINE_COLUMNS)
    lines = table.filter(pc.equal(table["id_pesanan"], order_id)).to_pylist()
    rows = [
        [
            line["sumber"],
            " ".join(filter(None, (line["produk"], line["variasi"]))),
            line["kota"],
            line["status"],
            "" if line["jumlah"] is None else f"x{line['jumlah']:.12g}",
            "" if line["omzet"] is None else amount(line["omzet"]),
            ": ".join(filter(None, (line["kelas"], line["alasan"].replace("_", " ")))),
            f"{amount(line['di_luar_omzet'])} {'returned' if line['kelas'] == 'valid' else 'left out'}"
            if line["di_luar_omzet"] and line["kelas"] not in ("superseded", "duplicate")
            else "",
            f"{line['berkas']}, row {line['baris']}",
        ]
        for line in sorted(lines, key=lambda line: line["kelas"] == "superseded")
    ]
    return _aligned(rows, right=[4, 5])


def _label(snapshot: Snapshot, source: str) -> str:
    return snapshot.settings.source(source).name or source


def _section(title: str, lines: Iterator[str] | Sequence[str]) -> list[str]:
    body = [f"  {line}" for line in lines]
    return ["", title, *body] if body else []


def _aligned(rows: Sequence[Sequence[str]], right: Sequence[int] = ()) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(
            cell.rjust(width) if at in right else cell.ljust(width)
            for at, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
