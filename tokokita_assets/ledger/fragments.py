"""Exports whose names say that they hold only some of their period's orders. They make no day whole."""

import re
from collections import defaultdict
from collections.abc import Sequence

from tokokita_assets.ledger.index import LiveTable

_ONE_TAB = re.compile(
    r"\border\.(unpaid|toship|shipping|completed|cancelled|failed_delivery|return_refund\w*)\.", re.IGNORECASE
)
_PART = re.compile(r"(?:^|/)([^/]*?)part[ _](\d{1,3})[ _]of[ _](\d{1,3})[^/]*$", re.IGNORECASE)


def fragments(tables: Sequence[LiveTable]) -> dict[LiveTable, str]:
    """Those of one source's tables, each with what is wrong and its fix."""
    parts = {live: match for live in tables if (match := _PART.search(live.table.name))}
    present: dict[tuple[str, str], set[int]] = defaultdict(set)
    for match in parts.values():
        present[match[1], match[3]].add(int(match[2]))
    found = {}
    for live, match in parts.items():
        if lacking := set(range(1, int(match[3]) + 1)) - present[match[1], match[3]]:
            found[live] = f"part {min(lacking)} of {match[3]} has not come. Put it in the inbox"
    for live in tables:
        if not live.table.is_own and (tab := _ONE_TAB.search(live.table.name)):
            found[live] = f'it has only the "{tab[1]}" orders. Export all orders of the period'
    return found
