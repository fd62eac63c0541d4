"""The raw rows of some days, with what the ledger knows of each."""

from collections.abc import Sequence
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa

from tokokita_assets.intake.moves import read_moves
from tokokita_assets.intake.pieces import RAW_NAMES
from tokokita_assets.intake.rows import encoded
from tokokita_assets.lake.parquet import read_parquet
from tokokita_assets.lake.snapshot import Snapshot
from tokokita_assets.lake.stage import RAW
from tokokita_assets.layouts import Meaning
from tokokita_assets.parsing.arrays import from_distinct
from tokokita_assets.parsing.columns import matches, renamed


def read_standing(snapshot: Snapshot, days: Sequence[date]) -> tuple[pd.DataFrame, dict[str, Meaning]]:
    tables = [read_parquet(RAW.output(snapshot.home, day), RAW_NAMES) for day in days]
    table = pa.concat_tables(tables, promote_options="permissive")
    if not table.num_rows:
        return pd.DataFrame(), {}
    texts = {name: encoded(table[name]) for name in RAW_NAMES if name not in ("baris", "id_pesanan")}
    rows = pd.DataFrame(
        {name: from_distinct(t.indices.to_numpy(), t.dictionary) for name, t in texts.items()}
    )
    rows["hari"] = np.repeat(np.arange(len(days), dtype=np.int16), [part.num_rows for part in tables])
    rows["baris"], rows["id_pesanan"] = table["baris"].to_numpy(), pd.array(table["id_pesanan"], dtype="str")

    meanings, meaning_of = {}, {}
    for part in {part.name: part for day in days for part in snapshot.parts(day)}.values():
        own = rows[rows["berkas"] == part.name]
        had = {"jumlah": part.has_quantity, "status": part.has_status}
        present = [name for name in texts if had.get(name, (own[name] != "").any())]
        meaning = Meaning.of(part.layout, snapshot.settings, present)
        meanings[meaning.id], meaning_of[part.name] = meaning, meaning.id
    rows["makna"] = renamed(rows["berkas"], meaning_of.__getitem__)

    is_refund = matches(rows["jumlah"], "^-")
    alone = pd.Series(rows.index).where(rows["id_pesanan"] == "", -1 - is_refund)
    keys = [rows["hari"], rows["sumber"], rows["id_pesanan"], alone]
    copy = rows.groupby([*keys, rows["berkas"]], sort=False).ngroup()
    rows["urutan"] = (copy - copy.groupby(rows["hari"]).transform("min")).astype("int32")
    rank = rows["berkas"].map(snapshot.ranks).astype(int)
    newest = rank.groupby(keys).transform("max")
    replaced_by = newest.map({at: name for name, at in snapshot.ranks.items()}).where(newest > rank, "")
    reason = pd.Series(np.where(newest > rank, "newer_file", ""), dtype="str")
    for at, day in enumerate(days):
        if day in snapshot.ledger.moves:
            moves = read_moves(snapshot.home, snapshot.ledger.moves[day]).assign(hari=at)
            moved = rows.astype({"sumber": "str"}).reset_index().merge(moves)
            reason[moved["index"]], replaced_by[moved["index"]] = "moved_to_another_day", moved["ke"].array
    rows["diganti"], rows["diganti_oleh"] = (
        reason.astype("category"),
        replaced_by.astype("str").astype("category"),
    )
    rows["terjual"] = rows["id_pesanan"].isin(rows["id_pesanan"][~is_refund])
    return rows, meanings
