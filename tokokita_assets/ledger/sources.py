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

    folders: dict[str, list[str]] = defaultdict(list)
    for table in tables:
        folders[find(table.id)].append(table.folder)
    overall = Counter(table.folder for table in tables)

    def most_used(names: list[str]) -> str:
        counts = Counter(names)
        return max(counts, key=lambda name: (counts[name], overall[name]))

    source = {group: names[0] if len(names) == 1 else most_used(names) for group, names in folders.items()}
    return {table.id: source[find(table.id)] for table in tables}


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
