"""The tables `hari` and `penjualan`. This runs in a worker, which is killed if the database hangs."""

import io
from datetime import date
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa
from sqlalchemy.types import TypeEngine

from tokokita_assets.database.connection import transaction
from tokokita_assets.database.record import DEDUCTION_COLUMNS, day_row
from tokokita_assets.errors import refusal
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.states import DayState
from tokokita_assets.questions.period import is_counted

if TYPE_CHECKING:
    import pyarrow as pa

_MONEY = sa.Numeric(28, 4)
_ROWS_AT_ONCE = 50_000
DAYS = sa.Table(
    "hari",
    sa.MetaData(),
    sa.Column("tanggal", sa.Date, primary_key=True),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("jumlah_pesanan", sa.BigInteger),
    sa.Column("omzet", _MONEY),
    sa.Column("omzet_sementara", _MONEY),
    sa.Column("menunggu", sa.Text),
    *(sa.Column(name, _MONEY) for name in DEDUCTION_COLUMNS),
    sa.Column("jumlah_revisi", sa.Integer),
    sa.Column("versi", sa.Text, nullable=False),
)
_LINES = sa.table("penjualan", sa.column("tanggal", sa.Date))
# A table without these is someone else's, and must not lose its rows.
_OWN_COLUMNS = {DAYS.name: {"tanggal", "versi"}, _LINES.name: {"tanggal", "berkas", "baris"}}


def stored_versions(home: Home, url: str) -> dict[date, str]:
    """The days that the database holds. With either table gone, it holds none."""
    with transaction(home, url) as connection:
        if len(_existing_columns(connection)) < len(_OWN_COLUMNS):
            return {}
        return {row.tanggal: row.versi for row in connection.execute(sa.select(DAYS.c.tanggal, DAYS.c.versi))}


def create_tables(home: Home, url: str) -> None:
    """Also adds any column that the valid lines have gained."""
    from tokokita_assets.questions.sales import SALES

    columns = [sa.Column(field.name, _sql_type(field.type)) for field in SALES]
    indexes = [sa.Index(f"penjualan_{name}", name) for name in ("tanggal", "id_pesanan")]
    lines = sa.Table(_LINES.name, sa.MetaData(), *columns, *indexes)
    with transaction(home, url) as connection:
        existing = _existing_columns(connection)
        if len(existing) < len(_OWN_COLUMNS):
            for table in (DAYS, lines):
                table.create(connection, checkfirst=True)
                connection.execute(table.delete())
        for column in columns:
            if lines.name in existing and column.name not in existing[lines.name]:
                definition = sa.schema.CreateColumn(column).compile(connection)
                connection.exec_driver_sql(f"ALTER TABLE {lines.name} ADD COLUMN {definition}")


def replace_day(home: Home, url: str, state: DayState) -> int:
    """In one transaction. Returns how many lines the day now has."""
    from tokokita_assets.questions.sales import sales_table

    lines = sales_table(home, [state]) if is_counted(state) else None
    with transaction(home, url) as connection:
        # The day's key comes first: it fails the second of two loads at once, which would double the lines.
        connection.execute(DAYS.delete().where(DAYS.c.tanggal == state.day))
        connection.execute(DAYS.insert(), day_row(state))
        connection.execute(_LINES.delete().where(_LINES.c.tanggal == state.day))
        for batch in lines.to_batches(_ROWS_AT_ONCE) if lines else ():
            _insert(connection, batch)
    return len(lines or ())


def _existing_columns(connection: sa.Connection) -> dict[str, set[str]]:
    inspector = sa.inspect(connection)
    found = {
        name: {column["name"] for column in inspector.get_columns(name)}
        for name in filter(inspector.has_table, _OWN_COLUMNS)
    }
    for name, columns in found.items():
        if not _OWN_COLUMNS[name] <= columns:
            cause = f"the database has a table {name} that this pipeline did not make"
            raise refusal("database", cause, "rename that table, or give the pipeline a database of its own")
    return found


def _sql_type(kind: "pa.DataType") -> TypeEngine[Any]:
    from pyarrow import types

    known: tuple[tuple[Any, TypeEngine[Any]], ...] = (
        (types.is_date, sa.Date()),
        (types.is_timestamp, sa.DateTime()),
        (types.is_integer, sa.BigInteger()),
        (types.is_decimal, _MONEY),
        (types.is_floating, sa.Double()),
    )
    return next((sql_type for is_kind, sql_type in known if is_kind(kind)), sa.Text())


def _insert(connection: sa.Connection, batch: "pa.RecordBatch") -> None:
    """Values go as text, which each database reads exactly, and far quicker than Python's objects."""
    import pyarrow.csv

    names = ", ".join(map(connection.dialect.identifier_preparer.quote, batch.schema.names))
    cursor = connection.connection.cursor()
    if connection.dialect.name == "sqlite":
        rows = list(zip(*(column.cast("string").to_pylist() for column in batch.columns), strict=True))
        cursor.executemany(
            f"INSERT INTO penjualan ({names}) VALUES ({', '.join('?' * batch.num_columns)})", rows
        )
    else:
        text = io.BytesIO()
        pyarrow.csv.write_csv(batch, text, pyarrow.csv.WriteOptions(include_header=False))
        data = io.BytesIO(text.getvalue().replace(b"\0", b""))  # PostgreSQL's text cannot hold a NUL.
        cursor.copy_expert(f"COPY penjualan ({names}) FROM STDIN (FORMAT csv, ENCODING 'UTF8')", data)
