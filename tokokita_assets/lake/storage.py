"""Whether the home can be written to and Dagster's databases can be read, and what to do if not."""

import errno
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from tokokita_assets.errors import Fault, PipelineError, fault_of
from tokokita_assets.lake.files import open_private
from tokokita_assets.lake.home import Home

DISK_FULL, READ_ONLY, DAMAGED_DATABASE = "disk_full", "read_only", "damaged_database"
_OF_STORAGE = (DISK_FULL, READ_ONLY, DAMAGED_DATABASE, "damaged")
# With less, SQLite fails in the middle of a run's events.
_LEAST_FREE_BYTES = 2**20
_SQLITE_HEADER = b"SQLite format 3\0"
_MAIN_DATABASES = ("history/runs.db", "history/runs/index.db", "schedules/schedules.db")
_RECENT_RUN_LOGS = 20


def instance_folder(home: Home) -> Path:
    return Path(os.environ.get("DAGSTER_HOME") or home.dagster).expanduser().resolve()


def main_databases(home: Home) -> list[Path]:
    folder = instance_folder(home)
    return [folder / name for name in _MAIN_DATABASES]


def cannot_write(home: Home, *, try_it: bool = True) -> Fault | None:
    """Looks only at what every run needs. A stage itself retries and reports a fault in its output."""
    databases = main_databases(home)
    folders = [home.state, home.state / "locks", home.state / "claims", home.intake, instance_folder(home)]
    for path in (*folders, *(database.parent for database in databases), *databases):
        nearest = next(place for place in (path, *path.parents) if os.path.lexists(place))
        if not os.access(nearest, os.W_OK) and nearest.exists():
            return _read_only(nearest)
        with suppress(OSError):
            disk = os.statvfs(nearest)
            free_blocks = disk.f_bavail if os.geteuid() else disk.f_bfree
            if (disk.f_blocks and free_blocks * disk.f_frsize < _LEAST_FREE_BYTES) or (
                disk.f_files and not disk.f_ffree
            ):
                return _disk_full(nearest)
    return _try_a_write(home) if try_it else None


def _try_a_write(home: Home) -> Fault | None:
    """A quota or a limit on file size shows in no other way."""
    probe = home.state / ".probe"
    try:
        with os.fdopen(open_private(probe, os.O_RDWR), "wb") as file:
            probe.unlink(missing_ok=True)
            file.write(bytes(2**16))
    except OSError as error:
        return _write_fault(error, home.state) or fault_of(error)
    return None


def damaged_database(home: Home, *, thorough: bool = True) -> Fault | None:
    """Unless `thorough`, only the first bytes are read. That needs a process with no database open,
    since closing any file drops the process's SQLite locks on it.
    """
    paths = main_databases(home)
    with suppress(OSError):
        logs = paths[1].parent.glob("*-*.db") if thorough else ()
        paths += sorted(logs, key=lambda path: path.stat().st_mtime)[-_RECENT_RUN_LOGS:]
    is_damaged = _fails_its_check if thorough else _has_wrong_header
    if path := next(filter(is_damaged, paths), None):
        moved = instance_folder(home) if path in main_databases(home) else path
        fix = f"move {moved} aside. It holds only Dagster's own history, and no orders or figures"
        return Fault(DAMAGED_DATABASE, "Dagster's database is damaged", fix, str(path))
    return None


def _has_wrong_header(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return file.read(len(_SQLITE_HEADER)) not in (_SQLITE_HEADER, b"")
    return False


def _fails_its_check(path: Path) -> bool:
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=rw", uri=True, timeout=2)) as database:
            return bool(database.execute("PRAGMA quick_check(1)").fetchone() != ("ok",))
    except sqlite3.OperationalError:  # Missing, busy or out of space.
        return False
    except sqlite3.DatabaseError:
        return True


def storage_fault(error: BaseException, home: Home) -> Fault | None:
    """The fault in storage that explains the error, if any. Libraries wrap it in errors of their own."""
    if isinstance(error, PipelineError):
        return error.fault if error.fault.code in _OF_STORAGE else None
    causes = list(_causes(error))
    for cause in causes:
        if isinstance(cause, OSError) and (fault := _write_fault(cause, home.root)):
            return fault
    if fault := cannot_write(home) or damaged_database(home):
        return fault
    for cause in causes:
        if isinstance(cause, sqlite3.Error):  # Space may have come free as the failed write was undone.
            name = getattr(cause, "sqlite_errorname", "")
            if name.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
                return _disk_full(instance_folder(home))
            if name.startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN")):
                return _read_only(instance_folder(home))
    return None


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__


def _write_fault(error: OSError, default: Path) -> Fault | None:
    path = error.filename if isinstance(error.filename, str | Path) else default
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return _disk_full(path)
    return _read_only(path) if error.errno in (errno.EROFS, errno.EACCES, errno.EPERM) else None


def _disk_full(path: Path | str) -> Fault:
    fix = "free some space on that disk, outside the home folder, or enlarge it"
    return Fault(DISK_FULL, "the disk is full (no space left)", fix, str(path), transient=True)


def _read_only(path: Path | str) -> Fault:
    fix = "give it back to the user who runs tokokita, with permission to write, or mount its disk read-write"
    return Fault(READ_ONLY, "it is read-only, or permission is denied", fix, str(path), transient=True)
