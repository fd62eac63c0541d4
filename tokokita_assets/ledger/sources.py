"""Which source each table belongs to: files that hold the same orders are one source."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from tokokita_assets.ledger.entries import Table


def sources_of(tables: Sequence[Table]) -> dict[str, str]:
    """By table id. `tables` are in the order of recording, which breaks a tie between folders."""
    leader = {table.id: table.id for table in tables}

    def find(table_id: str) -> str:
        while leader[table_id] != table_id:
            leader[table_id] = table_id = leader[leader[table_id]]
        return table_id

    for one, other in _links(tables):
        if other in leader:
            leader[find(one)] = find(other)

    groups: dict[str, list[Table]] = defaultdict(list)
    by_folder: dict[str, list[Table]] = defaultdict(list)
    for table in tables:
        groups[find(table.id)].append(table)
        by_folder[table.folder].append(table)

    def name_of(group: str) -> str:
        exports = [table for table in groups[group] if table.spans]  # A short correction has none.
        counts = Counter(table.folder for table in exports or groups[group])
        tied = [folder for folder, count in counts.items() if count == max(counts.values())]
        if len(tied) == 1:
            return tied[0]
        days = {day for table in groups[group] for day in table.held}

        def claim(folder: str) -> tuple[bool, int]:
            """A folder that has other orders for the same days is another source's."""
            others = [table for table in by_folder[folder] if find(table.id) != group]
            return all(days.isdisjoint(table.held) for table in others), len(others)

        return max(tied, key=claim)

    names = {group: name_of(group) for group in groups}
    return {table.id: names[find(table.id)] for table in tables}


def _links(tables: Sequence[Table]) -> Iterator[tuple[str, str]]:
    """Two tills can agree on a few receipts by chance, so their folders must agree as a whole too."""
    folder_of = {table.id: table.folder for table in tables}
    margin: Counter[frozenset[str | None]] = Counter()
    for table in tables:
        yield from ((table.id, other) for other in table.same_source_as)
        for other, shared, agreeing in table.agreements:
            margin[frozenset((table.folder, folder_of.get(other)))] += 2 * agreeing - shared
    for table in tables:
        for other, shared, agreeing in table.agreements:
            if 2 * agreeing > shared and margin[frozenset((table.folder, folder_of.get(other)))] > 0:
                yield table.id, other
