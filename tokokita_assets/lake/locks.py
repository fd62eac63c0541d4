"""Locks and claims. The kernel drops both when their process dies, so neither can go stale."""

import fcntl
import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import date
from typing import NamedTuple

from tokokita_assets.lake.files import draft_of, open_private
from tokokita_assets.lake.home import Home


@contextmanager
def lock(home: Home, name: str, *, wait: bool = True, shared: bool = False) -> Iterator[bool]:
    """Yields whether the lock was taken, which is always so with `wait`."""
    descriptor = open_private(home.state / "locks" / name, os.O_RDWR)
    try:
        mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
        yield _take(descriptor, mode if wait else mode | fcntl.LOCK_NB)
    finally:
        os.close(descriptor)


@contextmanager
def lock_days(home: Home, days: Iterable[date]) -> Iterator[None]:
    with ExitStack() as locks:
        for day in sorted(days):  # One order everywhere, so that two builders cannot deadlock.
            locks.enter_context(lock(home, str(day)))
        yield


def _take(descriptor: int, mode: int) -> bool:
    try:
        fcntl.flock(descriptor, mode)
    except BlockingIOError:
        return False
    return True


class Claim(NamedTuple):
    name: str
    alive: bool
    days: list[date]


@contextmanager
def claim(home: Home, name: str | None = None, days: Iterable[date] = ()) -> Iterator[None]:
    """Tell others that this process is at work. A claim that a dead process left shows that it died."""
    path = home.state / "claims" / (name or uuid.uuid4().hex)
    draft = draft_of(path.with_name(uuid.uuid4().hex))
    with os.fdopen(open_private(draft, os.O_RDWR), "w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        file.write(" ".join(map(str, days)))
        file.flush()
        draft.replace(path)  # It appears already locked, so it is never mistaken for a dead one.
        try:
            yield
        finally:
            path.unlink(missing_ok=True)


def claims(home: Home) -> list[Claim]:
    found = []
    for path in (home.state / "claims").glob("[!.]*"):
        with suppress(FileNotFoundError), path.open() as file:
            if not _take(file.fileno(), fcntl.LOCK_SH | fcntl.LOCK_NB):
                found.append(Claim(path.name, True, [date.fromisoformat(day) for day in file.read().split()]))
            elif path.exists():  # Otherwise it was released just now.
                found.append(Claim(path.name, False, []))
    return found


def drop_claim(home: Home, name: str) -> None:
    (home.state / "claims" / name).unlink(missing_ok=True)
