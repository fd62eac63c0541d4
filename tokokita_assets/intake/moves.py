"""Find orders that a newer file puts on another day, so that they do not count on both.

Within one day, cleaning sees for itself which file is newest. Across days it needs this list.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tokokita_assets.errors import PipelineError
from tokokita_assets.intake.pieces import read_piece, store_table
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.parquet import read_parquet
from tokokita_assets.ledger.index import Ledger, Part
from tokokita_assets.settings import Settings
from tokokita_assets.threads import in_parallel

MOVE_COLUMNS = ["sumber", "id_pesanan", "ke"]
# Ids held at once, so that memory does not grow with the shop's history.
_CHUNK_ROWS = 1_000_000

Slice = tuple[Part, date]


def read_moves(home: Home, digest: str) -> pd.DataFrame:
    frame: pd.DataFrame = read_parquet(home.piece(digest), MOVE_COLUMNS, plain=MOVE_COLUMNS).to_pandas()
    return frame


def update_moves(home: Home, settings: Settings, ledger: Ledger, changed: Sequence[Part]) -> dict[date, str]:
    """The ledger's moves after looking again at every order of `changed`, the parts that came or went."""
    if ledger.has_damaged_moves(home):
        ledger.moves, changed = {}, list(ledger.parts())
    frames = [read_moves(home, digest).assign(hari=day.toordinal()) for day, digest in ledger.moves.items()]
    moves = pd.concat(frames) if frames else pd.DataFrame(columns=[*MOVE_COLUMNS, "hari"])
    ranks = ledger.ranks()
    by_source: dict[str, list[Part]] = defaultdict(list)
    for part in changed:
        by_source[part.source].append(part)

    for source, parts in by_source.items():
        if settings.source(source).order_ids == "daily":
            moves = moves[moves["sumber"] != source]
            continue
        current = [part for part in ledger.parts() if part.source == source and part.id_range]
        for chunk in _chunks(_overlapping(parts, current, alone=len(moves) > 0)):
            others = _overlapping(current, [part for part, _ in chunk])
            found, ids = _moved(home, chunk, others, ranks)
            looked_at = (moves["sumber"] == source) & np.asarray(
                pc.is_in(pa.array(moves["id_pesanan"], ids.type), ids)
            )
            moves = pd.concat([moves[~looked_at], found.assign(sumber=source)])

    return {
        date.fromordinal(int(str(day))): store_table(
            home, pa.table({name: pa.array(rows[name], pa.large_string()) for name in MOVE_COLUMNS})
        )
        for day, rows in moves.sort_values(["hari", "sumber", "id_pesanan"]).groupby("hari")
    }


def _overlapping(parts: Sequence[Part], others: Sequence[Part], *, alone: bool = True) -> list[Part]:
    """The `parts` whose ids may also be in one of `others`. Ids mostly rise with time, so few are.

    Without `alone`, a part that overlaps only itself is left out.
    """
    spans = [part.id_range for part in others if part.id_range]
    lows, highs = (np.sort(np.array([span[end] for span in spans], object)) for end in (0, 1))
    present = {id(part) for part in others}
    return [
        part
        for part in parts
        if part.id_range
        and np.searchsorted(lows, part.id_range[1], "right")
        - np.searchsorted(highs, part.id_range[0], "left")
        > (not alone and id(part) in present)
    ]


def _chunks(parts: Iterable[Part]) -> Iterator[list[Slice]]:
    chunk: list[Slice] = []
    rows = 0
    for part in parts:
        for day, piece in part.pieces.items():
            chunk.append((part, day))
            rows += piece.rows
            if rows >= _CHUNK_ROWS:
                yield chunk
                chunk, rows = [], 0
    if chunk:
        yield chunk


def _ids(home: Home, slices: Sequence[Slice], ranks: dict[str, int]) -> pa.Table:
    def read(item: Slice) -> pa.Table:
        part, day = item
        try:
            ids = read_piece(home, part, day, ["id_pesanan"])["id_pesanan"]
        except PipelineError:  # Its own day reports the damage, and its repair comes through here again.
            ids = pa.array([], pa.string())
        place = {"hari": day.toordinal(), "rank": ranks.get(part.name, -1)}
        return pa.table(
            {"id_pesanan": ids} | {key: np.full(len(ids), value, np.int32) for key, value in place.items()}
        )

    return pa.concat_tables(in_parallel(read, slices))


def _moved(
    home: Home, chunk: list[Slice], others: list[Part], ranks: dict[str, int]
) -> tuple[pd.DataFrame, pa.Array]:
    """The moves among the orders of `chunk`, and those orders' ids."""
    own = _ids(home, chunk, ranks)
    ids = pc.unique(own["id_pesanan"])
    ids = ids.filter(pc.not_equal(ids, ""))
    hits = [own.slice(0, 0).append_column("order", pa.array([], pa.int32()))]
    for slices in _chunks(others):
        same = [(id(part), day) for part, day in slices] == [(id(part), day) for part, day in chunk]
        table = own if same else _ids(home, slices, ranks)
        hits.append(table.append_column("order", pc.index_in(table["id_pesanan"], ids)).drop_null())
    table = pa.concat_tables(hits)
    order, day = table["order"].to_numpy(), table["hari"].to_numpy()

    any_day = np.zeros(len(ids), np.int32)
    any_day[order] = day
    spread = np.zeros(len(ids), bool)
    spread[order[day != any_day[order]]] = True
    lines = table.filter(spread[order]).to_pandas().drop_duplicates()
    lines["newest"] = lines.groupby("order")["rank"].transform("max")
    days = lines.groupby(["id_pesanan", "hari"], as_index=False)[["rank", "newest"]].max()
    left = days[days["rank"] < days["newest"]]
    names = {rank: name for name, rank in ranks.items()}
    return left[["id_pesanan", "hari"]].assign(ke=left["newest"].map(names)), ids
