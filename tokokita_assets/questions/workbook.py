"""A period's workbook, for the owner and the accountant."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import pyarrow as pa
import xlsxwriter

from tokokita_assets.lake.snapshot import Snapshot
from tokokita_assets.questions.period import Period, is_counted, row_facts
from tokokita_assets.questions.remarks import day_remarks, state_name
from tokokita_assets.questions.sales import SALES, sales_batches
from tokokita_assets.questions.sheets import MOST_ROWS, Column, Kind, Sheets
from tokokita_assets.questions.totals import STEPS, Totals
from tokokita_assets.words import Words

_AMOUNTS = (*STEPS, "list_value")


def write_workbook(snapshot: Snapshot, period: Period, path: Path) -> list[str]:
    """Returns a note for each sheet that had too many rows."""
    options = {"constant_memory": True, "remove_timezone": True, "use_zip64": True}
    try:
        with xlsxwriter.Workbook(path, options) as workbook:
            return _Writer(snapshot, period, Sheets(workbook, snapshot.settings.currency)).write()
    except xlsxwriter.exceptions.FileCreateError as error:
        raise error.args[0] from None  # The OSError, as for a full disk.


class _Writer:
    def __init__(self, snapshot: Snapshot, period: Period, sheets: Sheets) -> None:
        self.snapshot, self.period, self.sheets = snapshot, period, sheets
        self.words, self.totals = Words(snapshot.settings), Totals(snapshot.home, period.counted)
        self.notes: list[str] = []

    def write(self) -> list[str]:
        totals, revenue = self.totals, self.period.revenue
        self._summary()
        self._table(
            "days",
            self._columns(
                day="day",
                state="text",
                orders="number",
                revenue="money",
                so_far="money",
                rejected="money",
                note="note",
            ),
            list(self._days()),
        )
        self._table(
            "sources",
            self._columns(source="text", orders="number", **dict.fromkeys(_AMOUNTS, "money")),
            [
                (name, bridge.orders, *(getattr(bridge, step) for step in _AMOUNTS))
                for name, bridge in totals.bridges.items()
            ],
        )
        for title, key, places in (
            ("provinces", "province", totals.provinces),
            ("cities", "city", totals.cities),
        ):
            self._table(
                title,
                self._columns(**{key: "text"}, orders="number", revenue="money", share="percent"),
                [(*place, place.revenue / revenue if revenue else None) for place in places],
            )
        self._table(
            "skus",
            self._columns(
                sku="text",
                product="note",
                orders="number",
                units="number",
                returned_units="number",
                revenue="money",
                return_rate="percent",
            ),
            [(*product, product.return_rate) for product in totals.products],
        )
        self._table(
            "restatements",
            self._columns(
                day="day",
                restated_at="time",
                source="text",
                order="text",
                before="money",
                after="money",
                change="money",
                why="note",
            ),
            list(self._restatements()),
        )
        self._lines()
        return self.notes

    def _columns(self, **kinds: Any) -> list[Column]:
        return [Column(self.words(f"heading.{name}"), kind) for name, kind in kinds.items()]

    def _table(self, name: str, columns: Sequence[Column], rows: Any, count: int | None = None) -> None:
        count = len(rows) if count is None else count
        if count > MOST_ROWS:
            command = f"tokokita export {self.period.first} {self.period.last} --out sales.parquet"
            self.notes.append(self.words("workbook.too_many_rows", count=count, command=command))
            columns, rows = self._columns(note="note"), [self.notes[-1:]]
        self.sheets.table(self.words(f"workbook.{name}"), columns, rows)

    def _summary(self) -> None:
        words, period = self.words, self.period
        unknown = [state.day for state in period.states if not is_counted(state)]
        total = self.totals.bridge if period.counted else None
        rows: list[tuple[str, Any, Kind]] = [
            ("workbook.first_day", period.first, "day"),
            ("workbook.last_day", period.last, "day"),
            ("workbook.days_counted", len(period.counted), "number"),
            ("workbook.days_not_counted", len(unknown), "number"),
            *((f"heading.{step}", getattr(total, step, None), "money") for step in _AMOUNTS),
            ("heading.orders", period.orders, "number"),
            ("heading.per_order", period.per_order and round(period.per_order), "money"),
            ("workbook.written", self.snapshot.settings.now(), "time"),
        ]
        columns = [Column(words("workbook.item"), "note"), Column(words("workbook.value"), "money")]
        sheet = self.sheets.start(words("workbook.summary"), columns)
        for number, (key, value, kind) in enumerate(rows, 1):
            sheet.write_string(number, 0, words(key))
            self.sheets.cell(sheet, number, 1, words("common.unknown") if value is None else value, kind)
        warnings = (
            [words("notice.not_counted", count=len(unknown), days=words.days(unknown))] if unknown else []
        )
        for number, text in enumerate([*warnings, words("common.basis")], len(rows) + 2):
            sheet.set_row(number, 16 * (len(text) // 55 + 1))
            sheet.write_string(number, 0, text, self.sheets.wrapped)

    def _days(self) -> Iterator[tuple[Any, ...]]:
        for state in self.period.states:
            day, facts = Period([state]), row_facts(state)
            yield (
                state.day,
                state_name(self.words, self.snapshot.settings, state),
                day.orders,
                day.revenue,
                state.revenue_so_far if state.state == "provisional" else None,
                facts.rejected_amount if facts else None,
                " ".join(day_remarks(self.words, state)),
            )

    def _restatements(self) -> Iterator[tuple[Any, ...]]:
        """A row for the day, and under it one for each order that changed it."""
        words = self.words
        for state in self.period.counted:
            for event in state.record.restatements:
                when = state.day, datetime.fromtimestamp(event.at, self.snapshot.settings.zone)
                why = words("workbook.whole_day", count=event.changed_orders)
                yield *when, None, None, event.before, event.after, event.after - event.before, why
                for order in event.changes:
                    amounts = order.before, order.after, order.after - order.before
                    yield *when, order.source, order.order_id, *amounts, words.term("why", order.why)

    def _lines(self) -> None:
        home = self.snapshot.home
        columns = [Column(self.words.term("column", field.name), _kind(field)) for field in SALES]
        rows = (
            row
            for table in sales_batches(home, self.period.counted)
            for batch in table.to_batches(10_000)
            for row in zip(*map(_values, batch.columns), strict=True)
        )
        self._table("lines", columns, rows, sum(facts.count("valid") for facts in self.period.facts()))


def _kind(field: pa.Field) -> Kind:
    if pa.types.is_temporal(field.type):
        return "day" if pa.types.is_date(field.type) else "time"
    return (
        "money" if pa.types.is_decimal(field.type) else "text" if pa.types.is_string(field.type) else "number"
    )


def _values(column: pa.Array) -> list[Any]:
    """A cell holds a float anyway, and Python makes those far quicker than decimals."""
    values: list[Any] = (
        column.cast(pa.float64()) if pa.types.is_decimal(column.type) else column
    ).to_pylist()
    return values
