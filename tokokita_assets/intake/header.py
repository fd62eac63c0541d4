"""Recognise a table's layout by its header, and say what each of its columns holds."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from tokokita_assets.errors import refusal
from tokokita_assets.intake import limits
from tokokita_assets.layouts import ROLES, Layout, Role, column_key
from tokokita_assets.phrases import quoted

Row = Sequence[str]

_AMOUNTS = {"unit_price", "line_total"}
_NUMBERS = {
    *_AMOUNTS,
    "quantity",
    "discount",
    "list_price",
    "list_total",
    "seller_discount",
    "returned_quantity",
}
_NAMES = {"city", "product", "variation", "sku", "parent_sku"}
_UNIT = re.compile(r"\(\D*\)|rp\.?|idr|pcs", re.IGNORECASE)
_CLOCK_NAME = re.compile(
    r"(order|transaction)?(time|jam|waktu|pukul)(order|pesanan|transaksi|nota)?(wib|wita|wit)?"
)


@dataclass(frozen=True)
class Header:
    row: int
    """Counted from 0. Of a header in two rows, the second."""
    cells: Row
    layout_name: str
    layout: Layout
    positions: dict[Role, int]
    later_times: list[int]
    unknown: list[int]
    """Columns that could tell two repeated lines apart; empty where repeats are real."""
    clock: int | None
    """A column beside the order time that is named as if it held the time of day."""

    @property
    def wanted(self) -> list[int]:
        """The first column is read for a totals label, and the last for a quote left open."""
        read = {0, len(self.cells) - 1, *self.positions.values(), *self.later_times, *self.unknown}
        return sorted(read if self.clock is None else {*read, self.clock})

    @property
    def times(self) -> set[int]:
        return {self.positions["time"], *self.later_times}

    @property
    def numbers(self) -> set[int]:
        return self._columns_of(_NUMBERS)

    @property
    def amounts(self) -> set[int]:
        return self._columns_of(_AMOUNTS)

    @property
    def labels(self) -> set[int]:
        return set(self.positions.values()) - self.numbers

    @property
    def names(self) -> set[int]:
        """Labels that only say where a sale is listed, and never whether it counts."""
        return self._columns_of(_NAMES)

    @property
    def repetitive(self) -> set[int]:
        return set(self.positions.values()) - {self.positions["order_id"]}

    def _columns_of(self, roles: set[str]) -> set[int]:
        return {at for role, at in self.positions.items() if role in roles}


def find_header(rows: Sequence[Row], layouts: Mapping[str, Layout]) -> Header | None:
    """The first row that fits a layout, alone or together with the row above or below it."""
    # One row wins over two, since a title may sit right on top of a whole header.
    for two_rows in (False, True):
        for number in range(two_rows, len(rows)):
            keys = [column_key(cell) for cell in rows[number]]
            for name, layout in layouts.items():
                if two_rows:
                    keys = [column_key(cell) for cell in _joined(rows, number, layout)]
                if position(layout.order_id, keys) is not None and not lacking(layout, keys):
                    return _header(*_fullest(rows, number, layout), name, layout)
    return None


def position(names: Sequence[str], keys: Sequence[str]) -> int | None:
    return next((keys.index(key) for key in map(column_key, names) if key in keys), None)


def required(layout: Layout) -> list[Role]:
    return [role for role in ROLES if layout.names(role) and role not in layout.optional]


def lacking(layout: Layout, keys: Sequence[str]) -> list[Role]:
    return [role for role in required(layout) if position(layout.names(role), keys) is None]


def known_keys(layout: Layout) -> set[str]:
    names = (name for role in ROLES for name in layout.names(role))
    return {column_key(name) for name in (*names, *layout.later_times)}


def _fullest(rows: Sequence[Row], number: int, layout: Layout) -> tuple[int, Row]:
    """A row may fit alone while an optional column, such as the status, is named in its neighbour."""
    known = known_keys(layout)
    choices = [(number, rows[number])]
    choices += [(row, _joined(rows, row, layout)) for row in (number, number + 1) if 0 < row < len(rows)]
    return max(choices, key=lambda choice: len(known.intersection(map(column_key, choice[1]))))


def _joined(rows: Sequence[Row], lower: int, layout: Layout) -> Row:
    known = known_keys(layout)
    return list(join_rows(rows[lower - 1], rows[lower], lambda key: key in known))


def join_rows(upper: Row, lower: Row, is_known: Callable[[str], object]) -> Iterator[str]:
    """Each column's name in a header of two rows: "Harga" over "Satuan" is "Harga Satuan", or "Satuan"."""
    group = ""
    for above, below in zip_longest(map(str.strip, upper), map(str.strip, lower), fillvalue=""):
        group = above or group  # A heading over several columns is written in the first.
        if not below:
            yield above
            continue
        names = [f"{group} {below}", below, *([above] if _UNIT.fullmatch(below) else [])]
        yield next((name for name in names if is_known(column_key(name))), below).strip()


def _header(row: int, cells: Row, name: str, layout: Layout) -> Header:
    if len(cells) > limits.COLUMNS:
        raise limits.too_many_columns()
    keys = [column_key(cell) for cell in cells]
    positions = {role: at for role in ROLES if (at := position(layout.names(role), keys)) is not None}
    for at in positions.values():
        if keys.count(keys[at]) > 1:
            cause = f"its header has the column {quoted(cells[at])} twice"
            raise refusal("repeated_column", cause, "rename or delete the one that should not count")
    later_times = [at for column in layout.later_times if (at := position([column], keys)) is not None]
    others = [at for at in range(len(cells)) if at not in (*positions.values(), *later_times)]
    ignored = set(map(column_key, layout.ignore))
    unknown = [
        at
        for at in others
        if layout.repeats == "duplicate" and column_key(column_name(cells, at)) not in ignored
    ]
    beside = (positions["time"] + 1, positions["time"] - 1)
    clock = next((at for at in beside if at in others and _CLOCK_NAME.fullmatch(keys[at])), None)
    return Header(row, cells, name, layout, positions, later_times, unknown, clock)


def column_name(cells: Row, position: int) -> str:
    return " ".join(cells[position].split()) or f"column {position + 1}"
