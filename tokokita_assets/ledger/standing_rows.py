"""A day's raw rows, each with the ledger's verdict, as cleaning takes them."""

from collections.abc import Mapping, Sequence
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa

from tokokita_assets.lake.parquet import mostly_distinct, read_parquet
from tokokita_assets.lake.snapshot import Snapshot
from tokokita_assets.lake.stage import RAW
from tokokita_assets.layouts import Meaning
from tokokita_assets.ledger.day_files import joined, to_frame
from tokokita_assets.ledger.index import Ledger, Verdict
from tokokita_assets.ledger.standing import NO_SALE
from tokokita_assets.ledger.version_sets import unpack
from tokokita_assets.orders import schema
from tokokita_assets.orders.fields import FIELDS
from tokokita_assets.orders.lines import describe
from tokokita_assets.parsing.arrays import Integers, Mask, categorical
from tokokita_assets.parsing.columns import is_among

_NEEDLESS_IF_ABSENT = {"sumber", *(field.name for field in FIELDS)}


def verdict_numbers(ledger: Ledger, day: date, versions: Integers) -> Integers:
    """For each version, the place of its verdict among the day's, or -1 if it has none."""
    verdicts = ledger.standing[day].verdicts
    if len(verdicts) == 1 and verdicts[0].rows == ledger.days[day].rows == len(versions):
        return np.zeros(len(versions), np.int32)
    number = np.full(max(ledger.days[day].versions, int(versions.max(initial=0)) + 1), -1, np.int32)
    for place, verdict in enumerate(verdicts):
        number[unpack(verdict.versions)] = place
    return number[versions]


def read_standing(snapshot: Snapshot, days: Sequence[date]) -> tuple[pd.DataFrame, dict[str, Meaning]]:
    """From the days' raw files, which must be up to date. `hari` numbers the days, and `urutan` versions."""
    ledger, settings = snapshot.ledger, snapshot.settings

    def read(day: date) -> pa.Table:
        path = RAW.output(snapshot.home, day)
        # The ledger has the source, and a field that no file had is blank.
        fields = {name for live in ledger.holders(day) for name in ledger.meanings[live.table.meaning].fields}
        names = [it.name for it in schema.RAW if it.name in fields or it.name not in _NEEDLESS_IF_ABSENT]
        prices = mostly_distinct(path, ["harga"]) if len(days) == 1 else []
        return read_parquet(path, names, plain=["id_pesanan", *prices])

    place = {day: number for number, day in enumerate(days) if snapshot.rows(day)}
    if not place:
        return pd.DataFrame(), {}
    raw = {day: read(day) for day in place}
    verdicts: list[Verdict] = []
    numbers = []
    for day, table in raw.items():
        numbers.append(verdict_numbers(ledger, day, table["versi"].to_numpy()) + len(verdicts))
        verdicts += ledger.standing[day].verdicts
    verdict = np.concatenate(numbers)
    rows = to_frame(joined(list(raw.values()))).rename(columns={"versi": "urutan"})
    rows = rows.assign(
        hari=np.repeat(np.array(list(place.values()), np.int16), [len(table) for table in raw.values()]),
        sumber=categorical(verdict, pa.array([ledger.source_of[it.table] for it in verdicts])),
        diganti=categorical(verdict, pa.array([it.reason for it in verdicts])),
        diganti_oleh=categorical(verdict, pa.array([it.by for it in verdicts])),
    )
    meanings = {key: ledger.meanings[key].under(settings) for key in rows["makna"].cat.categories}
    return rows.assign(terjual=_was_sold(rows, meanings, verdict, verdicts)), meanings


def _was_sold(
    rows: pd.DataFrame, meanings: Mapping[str, Meaning], verdict: Integers, verdicts: Sequence[Verdict]
) -> Mask:
    """For a refund's rows: whether a sale of that product stands under the same id, on any day."""
    sold = np.zeros(len(rows), bool)
    is_refund = rows["pengembalian"].to_numpy()
    if not is_refund.any():
        return sold
    related = np.flatnonzero(is_among(rows["id_pesanan"], rows["id_pesanan"][is_refund]))
    kin = rows.take(related)
    lines = describe(kin, meanings).assign(**{name: kin[name] for name in ("hari", "sumber", "id_pesanan")})
    is_sale = ~kin["pengembalian"] & (kin["diganti"] == "") & ~lines["tahap"].isin(NO_SALE)
    by_line = [lines[name] for name in ("hari", "sumber", "id_pesanan", "produk")]
    sold[related] = is_sale.groupby(by_line, observed=True, sort=False).transform("any")
    for number in (number for number, it in enumerate(verdicts) if it.sold_elsewhere):
        sold[related] |= (verdict[related] == number) & lines["produk"].isin(verdicts[number].sold_elsewhere)
    return sold
