"""Explain why a table fits no layout, and give the settings that would read it."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from operator import itemgetter

from tokokita_assets.errors import PipelineError, refusal
from tokokita_assets.intake import limits
from tokokita_assets.intake.amount_guess import guess_amount
from tokokita_assets.intake.column_guesses import Sample, role_of, roles_named
from tokokita_assets.intake.header import Row, join_rows, known_keys, lacking, position, required
from tokokita_assets.layouts import Layout, Role, built_in_tables, column_key, status_key
from tokokita_assets.phrases import counted, one_line, quoted

SAMPLE_ROWS = 2000
_PRICES = ("unit_price", "line_total")
_LONGEST_STATUS, _MOST_STATUSES = 40, 20
_FILL_IN = "with a column's name in place of each ?"
_ESSENTIALS = {
    "the order id": ["order_id"],
    "the order time": ["time"],
    "the price": ["line_total", "unit_price"],
}
_WHEN_ABSENT = {
    "city": "if it has the buyer's city",
    "product": "if it names the product",
    "quantity": "if it has one; the amount does not depend on it",
    "status": "with counted and cancelled, if it has orders that must not count",
}


def no_layout(
    readings: Iterable[Sequence[Row]], layouts: Mapping[str, Layout], sheet: str | None = None
) -> PipelineError:
    """`readings` are the first rows of each sheet, or of a text file split at each separator."""
    samples = [sample for rows in readings for sample in _possible_headers(rows)]
    if not samples:
        return refusal("empty_file", "the file is empty", "export it again, or remove it from the inbox")
    subject = f"the header of its sheet {quoted(sheet)}" if sheet else "its header"
    keyed = [(sample, [column_key(cell) for cell in sample.header]) for sample in samples]
    misses = [
        (nearness, name, sample)
        for sample, keys in keyed
        for name, layout in layouts.items()
        if (nearness := _nearness(layout, keys, sample))
    ]
    if misses:
        _, name, sample = max(misses, key=itemgetter(0))
        if not _needs_own_layout(name, layouts[name], sample):
            return _near_miss(subject, name, layouts[name], sample)
    sample, keys = max(keyed, key=lambda found: (roles_named(found[1]), _looks_like_header(found[0])))
    if len(sample.header) > limits.COLUMNS:
        return limits.too_many_columns()
    if roles_named(keys) < 2 and not _looks_like_header(sample):
        return refusal(
            "no_layout",
            f"it has no table of orders: none of its first {limits.HEADER_SEARCH_ROWS} rows is a header",
            "add a row that names its columns, or remove it from the inbox",
        )
    absent = _absent_essentials(sample)
    return refusal(
        "no_layout",
        f"{subject} fits no layout"
        + (f", and seems to lack a column for {', '.join(absent)}" if absent else ""),
        "if it holds orders, declare its layout in tokokita.toml, starting from\n"
        + "\n".join(_new_layout(sample, layouts))
        + f"\n{_FILL_IN}",
    )


def _nearness(layout: Layout, keys: Sequence[str], sample: Sample) -> tuple[int, int] | None:
    """None unless the header has nearly all the columns that the layout needs, or many that it knows."""
    absent, known = len(lacking(layout, keys)), len(known_keys(layout).intersection(keys))
    has_most = absent <= 2 and len(required(layout)) > 2 * absent
    # With fewer, it is another shop's table, unless no layout of its own could read it either.
    has_many = known >= 6 or (known >= 4 and _absent_essentials(sample))
    return (known, -absent) if absent and (has_most or has_many) else None


def _absent_essentials(sample: Sample) -> list[str]:
    quantity = sample.column("quantity")
    return [
        f"{words} ({roles[0]})"
        for words, roles in _ESSENTIALS.items()
        if not {at for role in roles for at in sample.named(role)} - {quantity}
    ]


def _possible_headers(rows: Sequence[Row]) -> Iterator[Sample]:
    head = rows[: limits.HEADER_SEARCH_ROWS]
    for number, row in enumerate(head):
        if any(map(str.strip, row)):
            yield Sample(row, rows[number + 1 :], number + 2)
    for number, row in enumerate(head[1:], 1):
        if any(map(str.strip, row)) and not re.search(r"\d", "".join(row)):
            yield Sample(list(join_rows(head[number - 1], row, role_of)), rows[number + 1 :], number + 2)


def _looks_like_header(sample: Sample) -> bool:
    """Three or more names with no number among them, over a row that has one."""
    names = [cell for cell in sample.header if cell.strip()]
    has_numbers = bool(sample.rows) and any(re.search(r"\d\d", cell) for cell in sample.rows[0])
    return len(names) >= 3 and has_numbers and not any(re.search(r"\d\d", name) for name in names)


def _needs_own_layout(name: str, layout: Layout, sample: Sample) -> bool:
    """A shop's own columns have everyday names. A till that shares them may count its sales otherwise."""
    if name != "native" and name in built_in_tables():
        return False
    keys, amount = [column_key(cell) for cell in sample.header], guess_amount(sample)
    has_other_amount = position(layout.line_total, keys) is None and (
        amount.doubt or not all(map(layout.names, amount.columns))
    )
    is_status_read = position(layout.status, keys) is not None or "status" in required(layout)
    has_other_status = sample.named("status") and not is_status_read
    return bool(has_other_amount or has_other_status or (name == "native" and len(lacking(layout, keys)) > 1))


def _near_miss(subject: str, name: str, layout: Layout, sample: Sample) -> PipelineError:
    roles = lacking(layout, [column_key(cell) for cell in sample.header])
    block = [f"[layouts.{name if re.fullmatch(r'[A-Za-z0-9_-]+', name) else _text(name)}]"]
    for role in roles:
        at = _stand_in(role, layout, sample)
        # The names that it has stay in the list, so that the shop's other files are still read.
        names = [known for known in getattr(layout, role) if known != "?"]
        block.append(f"{role} = {_list([*names, '?' if at is None else sample.header[at]])}")
        if role in _PRICES and (discount := layout.names("seller_discount")):
            block.append(f"seller_discount = {_list(discount)}")  # Setting a price would drop it.
        if at is None and role in ("city", "product"):
            block.append(f"# Or, if it has no such column: optional = {_list([*layout.optional, role])}")
    columns = ", ".join(f"{quoted(layout.names(role)[0])} ({role})" for role in roles)
    return refusal(
        "no_layout",
        f"{subject} fits no layout. The nearest is {name}, but it lacks the "
        f"{'column' if len(roles) == 1 else 'columns'} {columns}",
        "export it again with every column. If a column only has another name, set this in tokokita.toml, "
        "under the same heading if it is already there:\n" + "\n".join(block) + f"\n{_FILL_IN}",
    )


def _stand_in(role: Role, layout: Layout, sample: Sample) -> int | None:
    """A column that the layout does not use, and whose name is nearly the missing one or means the same."""
    known = known_keys(layout)
    free = {at: key for at, cell in enumerate(sample.header) if (key := column_key(cell)) not in known}
    for expected in map(column_key, layout.names(role)):
        for at, key in free.items():
            if (
                key.removesuffix("rp").removesuffix("idr") == expected
                or SequenceMatcher(None, key, expected).ratio() >= 0.88
            ):
                return at
    guess = guess_amount(sample).columns.get(role) if role in _PRICES else sample.column(role)
    return guess if guess in free else None


def _new_layout(sample: Sample, layouts: Mapping[str, Layout]) -> Iterator[str]:
    def key(role: str, at: int | None, note: str = "") -> str:
        line = f"{role} = {_text('?' if at is None else sample.header[at])}"
        if at is None and not note and role in _WHEN_ABSENT:
            return f"# {line}  # {_WHEN_ABSENT[role]}"
        return f"{line}  # {note}" if note else line

    names = ("my_export", *(f"my_export_{number}" for number in range(2, len(layouts) + 2)))
    yield f"[layouts.{next(name for name in names if name not in layouts)}]"
    yield from (key(role, sample.column(role)) for role in ("order_id", "time", "city", "product"))
    if (variation := sample.column("variation")) is not None:
        yield key("variation", variation)
    amount, quantity = guess_amount(sample), sample.column("quantity")
    needs_quantity = quantity is None and "unit_price" in amount.columns
    yield key("quantity", quantity, "or delete this line, if each row is one unit" if needs_quantity else "")
    notes = {
        "unit_price": "for one unit",
        "line_total": "for the whole line",
        "discount": "off the whole line",
    }
    yield from (key(role, at, notes[role]) for role, at in amount.columns.items())
    if not amount.columns:
        doubt = f"; {amount.doubt}" if amount.doubt else ""
        yield key("line_total", None, f"the line's amount after discounts, never the order's total{doubt}")
    status = max(sample.named("status"), key=lambda at: _has_cancellations(sample, at, layouts), default=None)
    yield key("status", status)
    if status is not None:
        yield from _status_lists(sample, status, layouts)
    yield 'repeats = "real"  # or "duplicate", if a repeated line is one sale'


def _verdicts(status: str, layouts: Mapping[str, Layout]) -> set[str]:
    """The lists that have this status in any layout."""
    return {
        verdict
        for layout in layouts.values()
        for verdict in ("counted", "cancelled")
        if status_key(status) in map(status_key, getattr(layout, verdict))
    }


def _has_cancellations(sample: Sample, at: int, layouts: Mapping[str, Layout]) -> bool:
    return any("cancelled" in _verdicts(status, layouts) for status in set(sample.cells(at)))


def _status_lists(sample: Sample, at: int, layouts: Mapping[str, Layout]) -> Iterator[str]:
    """A value is quoted only if it is a known status or recurs across orders, so never a buyer's detail."""
    orders: dict[str, set[str]] = {}
    cells = sample.cells(at)
    for status, order in zip(cells, sample.orders(), strict=True):
        if status:
            orders.setdefault(status, set()).add(order)
    lists: dict[str, list[str]] = {"counted": [], "cancelled": [], "unsorted": [], "unquoted": []}
    for status, seen in orders.items():
        # Only the everyday words are sorted: "pending" is a sale in one shop and unpaid in another.
        if verdicts := _verdicts(status, {"native": layouts["native"]}):
            lists[verdicts.pop()].append(status)
        elif _verdicts(status, layouts) or (len(seen) > 1 and len(status) <= _LONGEST_STATUS):
            lists["unsorted"].append(status)
        else:
            lists["unquoted"].append(status)
    yield f"counted = {_list(lists['counted'] or ['?'])}"
    yield f"cancelled = {_list(lists['cancelled'])}"
    if lists["unsorted"]:
        yield f"# Put each of these in one of the two lists: {_list(lists['unsorted'][:_MOST_STATUSES])}"
    if unquoted := lists["unquoted"]:
        rows = ", ".join(str(sample.first_row + cells.index(status)) for status in unquoted[:_MOST_STATUSES])
        yield f"# Also sort {counted(len(unquoted), 'rare status', 'rare statuses')}; see row {rows}"


def _text(value: str) -> str:
    return json.dumps(" ".join(one_line(value).split()), ensure_ascii=False)


def _list(values: Sequence[str]) -> str:
    return f"[{', '.join(map(_text, values))}]"
