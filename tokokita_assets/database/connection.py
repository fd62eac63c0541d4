"""Open the database, and put what goes wrong into words that hold nothing of its URL or its rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import sqlalchemy as sa

from tokokita_assets.errors import Fault, PipelineError, refusal
from tokokita_assets.lake.home import Home

_WAIT_S = 10
_CHECK_URL = "check url under [database] in tokokita.toml"
# By what the driver's message holds.
_KNOWN_ERRORS = (
    ("authentication", "the database refused the login", _CHECK_URL),
    ("permission denied", "the database user may not write the tables", "grant it CREATE on the schema"),
    ("database is locked", "another program has locked the database", "close that program"),
    ("unable to open", "the database file cannot be opened", "check that its folder exists and is writable"),
    ("not a database", "the file is not an SQLite database", _CHECK_URL),
    ("readonly", "the database is read-only", "make it writable"),
    ("disk", "the database's disk is full or failing", "free some space there"),
    ("does not exist", "the database or one of its tables does not exist", f"create it, or {_CHECK_URL}"),
    ("connect", "the database does not answer", f"start it, or {_CHECK_URL}"),
)


@lru_cache(maxsize=1)
def _engine(url: str, folder: Path) -> sa.Engine:
    try:
        parsed = sa.make_url(url)
    except (sa.exc.ArgumentError, ValueError):
        raise refusal("database", "the database's URL cannot be read", _CHECK_URL) from None
    if parsed.get_backend_name() == "sqlite":
        # Relative to the home, since the daemon and a command run in different folders.
        path = folder / Path(parsed.database or "").expanduser()
        # No pool: a connection that is kept would go on writing to a file that was deleted.
        options = {"connect_args": {"timeout": _WAIT_S}, "poolclass": sa.NullPool}
        return sa.create_engine(parsed.set(drivername="sqlite", database=str(path)), **options)
    query = {"connect_timeout": str(_WAIT_S), **parsed.query}
    try:
        return sa.create_engine(parsed.set(drivername="postgresql+psycopg2", query=query), pool_pre_ping=True)
    except ImportError:
        fix = "install it with pip install 'tokokita-assets[postgres]'"
        raise refusal("database", "PostgreSQL's driver is not installed", fix) from None


@contextmanager
def transaction(home: Home, url: str) -> Iterator[sa.Connection]:
    engine = _engine(url, home.root)
    try:
        with engine.begin() as connection:
            yield connection
    except (sa.exc.SQLAlchemyError, engine.dialect.loaded_dbapi.Error) as error:
        raise PipelineError(_fault(getattr(error, "orig", None) or error)) from None


def _fault(error: BaseException) -> Fault:
    said = str(error).lower()
    for sign, cause, fix in _KNOWN_ERRORS:
        if sign in said:
            return Fault("database", cause, fix, transient=True)
    cause = f"the database answered with {type(error).__name__}"
    return Fault("database", cause, "read the database's own log", transient=True)
