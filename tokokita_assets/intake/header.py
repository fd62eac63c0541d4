"""Recognise a table's layout by its header, or explain why none fits."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from tokokita_assets.errors import PipelineError, refusal
from tokokita_assets.intake import limits
from tokokita_assets.layouts import ROLES, Layout, Role, column_key
from tokokita_assets.phrases import quoted

# Only cells made of these words are ever repeated in a message: in a file with no header, the
# first row is a buyer's.
_HINTS: dict[Role, str] = {
    "order_id": r"(no|nomor|id|kode)(pesanan|order|nota|invoice|faktur|transaksi|struk)|order(id|no|number)",
    "time": r"(waktu|tanggal|tgl)(pesanan|order|transaksi)?(dibuat)?|(order|created?)?(date|time|at)",
    "city": r"kota(kabupaten|tujuan)?|kabupaten(kota)?|(shipping|billing)?city(shipping|billing)?",
    "product": r"(nama)?(produk|barang)|(product|item)(name|category)?",
    "quantity": r"jumlah|jml|qty|kuantitas|quantity(refund)?",
    "unit_price": r"harga(satuan|jual)?|(unit|item)?(price|cost)",
}


@dataclass(frozen=True)
class Header:
    row: int
    """Counted from 0."""
    cells: Sequence[str]
    layout_name: str
    layout: Layout
    positions: dict[Role, int]
    later_times: list[int]
    unknown: list[int]
    """Columns that could tell two repeated lines apart; empty where repeats are real."""

    @property
    def wanted(self) -> list[int]:
        """The first column is read for a totals label, and the last for a quote left open."""
        return sorted({0, len(self.cells) - 1, *self.positions.values(), *self.later_times, *self.unknown})


def find_header(rows: Iterable[Sequence[str]], layouts: Mapping[str, Layout]) -> Header | None:
    for number, cells in enumerate(rows):
        keys = [column_key(cell) for cell in cells]
        for name, layout in layouts.items():
            if _position(layout.order_id, keys) is not None and not _lacking(layout, keys):
                return _header(number, cells, keys, name, layout)
    return None


def _position(names: Sequence[str], keys: Sequence[str]) -> int | None:
    return next((keys.index(key) for key in map(column_key, names) if key in keys), None)


def _required(layout: Layout) -> list[Role]:
    return [role for role in ROLES if layout.names(role) and role not in layout.optional]


def _lacking(layout: Layout, keys: Sequence[str]) -> list[Role]:
    return [role for role in _required(layout) if _position(layout.names(role), keys) is None]


def _header(row: int, cells: Sequence[str], keys: list[str], name: str, layout: Layout) -> Header:
    if len(cells) > limits.COLUMNS:
        raise limits.too_many_columns()
    positions = {role: at for role in ROLES if (at := _position(layout.names(role), keys)) is not None}
    for at in positions.values():
        if keys.count(keys[at]) > 1:
            cause = f"its header has the column {quoted(cells[at])} twice"
            raise refusal("repeated_column", cause, "rename or delete the one that should not count")
    later_times = [at for column in layout.later_times if (at := _position([column], keys)) is not None]
    ignored = set(map(column_key, layout.ignore))
    unknown = [
        at
        for at in range(len(cells) if layout.repeats == "duplicate" else 0)
        if at not in (*positions.values(), *later_times) and column_key(column_name(cells, at)) not in ignored
    ]
    return Header(row, cells, name, layout, positions, later_times, unknown)


def column_name(cells: Sequence[str], position: int) -> str:
    return " ".join(cells[position].split()) or f"column {position + 1}"


def no_layout(rows: Iterable[Sequence[str]], layouts: Mapping[str, Layout]) -> PipelineError:
    """Names the nearest layout and what it lacks, and gives a layout to start from."""
    candidates = [
        (cells, [column_key(cell) for cell in cells]) for cells in rows if any(map(str.strip, cells))
    ]
    if not candidates:
        return refusal("empty_file", "the file is empty", "export it again, or remove it from the inbox")
    if max(len(cells) for cells, _ in candidates) > limits.COLUMNS:
        return limits.too_many_columns()

    def nearness(name: str, keys: list[str]) -> tuple[int, int, int]:
        lacking = len(_lacking(layouts[name], keys))
        return len(_required(layouts[name])) - lacking, len(_guesses(keys)), -lacking

    name, cells, keys = max(
        ((name, cells, keys) for cells, keys in candidates for name in layouts),
        key=lambda candidate: nearness(candidate[0], candidate[2]),
    )
    layout, lacking = layouts[name], _lacking(layouts[name], keys)
    columns = _guesses(keys) | {
        role: at for role in ROLES if (at := _position(layout.names(role), keys)) is not None
    }
    block = ["[layouts.my_export]"]
    for role in _HINTS:
        shown: Role = "line_total" if role == "unit_price" and "line_total" in columns else role
        block.append(f"{shown} = {json.dumps(cells[columns[shown]].strip() if shown in columns else '?')}")
    if "status" in columns:
        block.append(f"status = {json.dumps(cells[columns['status']].strip())}")
        block += [
            f"counted = {json.dumps(layout.counted[:3])}",
            f"cancelled = {json.dumps(layout.cancelled[:3])}",
        ]
    block.append('repeats = "real"  # or "duplicate", if a repeated line is one sale')
    return refusal(
        "no_layout",
        f"its header fits no layout. The nearest is {name}, but it lacks the "
        f"{'column' if len(lacking) == 1 else 'columns'} "
        + ", ".join(f"{quoted(layout.names(role)[0])} ({role})" for role in lacking),
        "export it again with those columns, or declare its layout in tokokita.toml, starting from\n"
        + "\n".join(block)
        + "\nwith a column's name in place of each ?",
    )


def _guesses(keys: Sequence[str]) -> dict[Role, int]:
    hints = {**_HINTS, "status": r"status(pesanan|order)?|orderstatus"}
    return {
        role: at
        for role, hint in hints.items()
        for at, key in reversed(list(enumerate(keys)))
        if re.fullmatch(hint, key)
    }
