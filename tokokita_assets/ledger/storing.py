"""Add incoming tables to the days' files, keeping only the versions that are new."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa

from tokokita_assets.lake.files import digest_at, digest_of, make_folder, replace_file, sync_folders
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.parquet import to_parquet
from tokokita_assets.ledger import damage, kinship
from tokokita_assets.ledger.day_files import (
    in_chunks,
    joined,
    read_days,
    read_rows,
    scopes,
    stacked,
    versions_in,
)
from tokokita_assets.ledger.entries import DayFile, Entry
from tokokita_assets.ledger.incoming import IncomingDay, IncomingTable
from tokokita_assets.ledger.index import Ledger
from tokokita_assets.ledger.sources import sources_of
from tokokita_assets.ledger.version_sets import pack, run_of, unpack
from tokokita_assets.parsing.arrays import categorical
from tokokita_assets.parsing.columns import renamed, replaced
from tokokita_assets.parsing.groups import first_equal
from tokokita_assets.threads import DISK_THREADS, in_parallel

_STORED = -1
_NO_TABLE = ""


class DamagedDays(Exception):
    """Nothing more was stored, since these days' files could not be read."""


def store(home: Home, ledger: Ledger, incoming: Sequence[IncomingTable], entry: Entry) -> None:
    """Fills in what each table holds and is linked to, and the entry's days."""
    by_day: dict[date, list[int]] = defaultdict(list)
    for number, table in enumerate(incoming):
        entry.meanings[table.meaning.id] = table.meaning
        for day, rows in table.days.items():
            table.table.held[day] = run_of(rows.file.versions)  # Unless the day has other rows too.
            by_day[day].append(number)
    make_folder(home.day_rows(date.min).parent)

    # A day's first and only table becomes its file as it is.
    fresh = {
        day: incoming[numbers[0]]
        for day, numbers in by_day.items()
        if len(numbers) == 1 and day not in ledger.days and not home.day_rows(day).exists()
    }
    # A file that is read again mostly gives the very same rows.
    same = {
        day
        for day, numbers in by_day.items()
        if len(numbers) == 1
        and incoming[numbers[0]].days[day].file == ledger.days.get(day)
        and digest_at(home.day_rows(day)) == ledger.days[day].digest
    }
    sizes = {
        day: sum(incoming[number].days[day].file.rows for number in numbers)
        + (ledger.days[day].rows if day in ledger.days else 0)
        for day, numbers in by_day.items()
        if day not in fresh and day not in same
    }
    for days in in_chunks(sizes):
        _Comparison(home, ledger, incoming, entry, {day: by_day[day] for day in days}).store()
    in_parallel(lambda day: _adopt(fresh[day].days[day], home, day), fresh, threads=DISK_THREADS)
    entry.days |= {day: table.days[day].file for day, table in fresh.items()}
    sync_folders([home.day_rows(date.min).parent])


def _adopt(rows: IncomingDay, home: Home, day: date) -> None:
    with rows.path.open("rb") as file:
        os.fsync(file.fileno())
    rows.path.replace(home.day_rows(day))


class _Comparison:
    """Some days' stored versions and incoming ones, in one frame. `origin` numbers the incoming tables."""

    def __init__(
        self,
        home: Home,
        ledger: Ledger,
        incoming: Sequence[IncomingTable],
        entry: Entry,
        origins: dict[date, list[int]],
    ) -> None:
        self.home, self.ledger, self.incoming, self.entry = home, ledger, incoming, entry
        on_file = [day for day in origins if day in ledger.days or home.day_rows(day).exists()]
        stored, damaged = read_days(home, ledger, on_file)
        if known := damaged & ledger.days.keys():
            raise DamagedDays(known)
        for day in damaged:
            damage.set_aside(home, day)
        keys = [(day, origin) for day, numbers in origins.items() for origin in numbers]
        arrived = in_parallel(lambda key: read_rows(incoming[key[1]].days[key[0]].path), keys)
        self.parts = {(day, _STORED): rows for day, rows in stored.items()} | dict(
            zip(keys, arrived, strict=True)
        )
        days, numbers = zip(*self.parts, strict=True)
        rows = stacked(list(self.parts.values()), day=[day.toordinal() for day in days], origin=numbers)
        versions = versions_in(rows, ledger.meanings | entry.meanings, ["day", "origin"])
        self.versions = versions.assign(
            order=pd.factorize(versions["order_id"])[0],
            is_respelled=versions["order_id"] != versions["written_id"],
            table=self._tables(versions),
        )

    def _tables(self, versions: pd.DataFrame) -> pd.Categorical:
        """For a stored version, the first table that held it; none if a kill came before the journal."""
        stored_days = {day for day, origin in self.parts if origin == _STORED}
        tables = [table.table for table in self.incoming]
        holders: dict[date, dict[str, int]] = defaultdict(dict)
        for table in self.ledger.tables():
            for day in table.held.keys() & stored_days:
                holders[day].setdefault(table.held[day], len(tables))
            tables.append(table)
        number = versions["origin"].to_numpy().copy()
        stored = versions[versions["origin"] == _STORED]
        for ordinal, rows in stored.groupby("day")["version"]:
            first = np.full(rows.max() + 1, _STORED)
            for held, table_number in reversed(holders[date.fromordinal(int(str(ordinal)))].items()):
                first[unpack(held)] = table_number
            number[rows.index] = first[rows]
        return categorical(number + 1, pa.array([_NO_TABLE, *(table.id for table in tables)]))

    def store(self) -> None:
        tables = [table.table for table in self.incoming]
        kinship.compare_folders(self._sales(), tables)
        sales = self._sales()
        kinship.link_within_scopes(sales, tables)
        kinship.disown_partial_days(sales, tables)
        versions = self._placed()
        # A file may hold equal rows with no id, and each of them counts.
        versions["nth"] = 0
        blank = versions[~versions["has_id"]]
        versions.loc[blank.index, "nth"] = blank.groupby(["day", "origin", "scope", "text"]).cumcount()
        first = first_equal(versions[["order", "day", "scope", "is_refund", "is_respelled", "text", "nth"]])
        is_stored = versions["origin"] == _STORED
        is_new = (first == versions.index) & ~is_stored
        taken = (versions["version"] + 1).where(is_stored, 0).groupby(versions["day"]).transform("max")
        number = versions["version"].where(is_stored, taken + is_new.groupby(versions["day"]).cumsum() - 1)
        versions = versions.assign(number=number.to_numpy()[first], is_new=is_new)
        by_day = [
            (date.fromordinal(int(str(day))), rows) for day, rows in versions[~is_stored].groupby("day")
        ]
        self.entry.days |= {
            day: file for day, file in in_parallel(lambda it: self._append(*it), by_day) if file
        }

    def _placed(self) -> pd.DataFrame:
        """Adds `scope`, within which equal ids are one order."""
        # A version is shared only with a source that can never turn out to be another.
        arrived = [table.table.model_copy(update={"agreements": []}) for table in self.incoming]
        tables = {table.id: table for table in (*self.ledger.tables(), *arrived)}
        versions, source_of = self.versions, sources_of(list(tables.values()))
        has_table = versions["table"] != _NO_TABLE
        source = replaced(
            versions["source"], has_table, renamed(versions["table"], lambda it: source_of.get(it, ""))
        )
        return versions.assign(
            scope=scopes(source, versions["layout"], versions["is_global"] & versions["has_id"])
        )

    def _sales(self) -> pd.DataFrame:
        versions = self._placed()
        return versions.loc[versions["has_id"] & (versions["table"] != _NO_TABLE), kinship.COLUMNS]

    def _append(self, day: date, versions: pd.DataFrame) -> tuple[date, DayFile | None]:
        stored = self.parts.get((day, _STORED))
        parts, ranges = [] if stored is None else [stored], list[tuple[str, tuple[str, str]]]()
        local, number, is_new = (versions[name].to_numpy() for name in ("version", "number", "is_new"))
        for origin, at in versions.groupby("origin").indices.items():
            table, rows = self.incoming[int(str(origin))], self.parts[day, int(str(origin))]
            table.table.held[day] = pack(np.flatnonzero(np.bincount(number[at])))
            ranges += table.days[day].file.id_ranges.items()
            if is_new[at].any():
                renumbered = np.full(len(at), -1, np.int32)
                renumbered[local[at]] = np.where(is_new[at], number[at], -1)
                column = renumbered[rows["versi"].to_numpy()]
                parts.append(
                    rows.set_column(rows.column_names.index("versi"), "versi", [column]).filter(column >= 0)
                )
        known, whole = self.ledger.days.get(day), joined(parts)
        if known and whole.num_rows == known.rows:
            return day, None
        data = to_parquet(whole)
        replace_file(self.home.day_rows(day), data)
        return day, DayFile(
            digest=digest_of(data),
            rows=whole.num_rows,
            versions=int(whole["versi"].to_numpy().max()) + 1,
            id_ranges=_widest([*ranges, *(known.id_ranges.items() if known else ())]),
        )


def _widest(ranges: Iterable[tuple[str, tuple[str, str]]]) -> dict[str, tuple[str, str]]:
    widest: dict[str, tuple[str, str]] = {}
    for layout, (low, high) in ranges:
        known = widest.get(layout, (low, high))
        widest[layout] = min(low, known[0]), max(high, known[1])
    return widest
