"""Use every core. Arrow, NumPy and file writes all release the GIL."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Thread
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
# Syncs that wait together share one commit of the file system's journal.
DISK_THREADS = 8


def in_parallel(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    *,
    worth_it: bool = True,
    threads: int | None = None,
) -> list[Result]:
    items = list(items)
    if len(items) < 2 or not worth_it:
        return [function(item) for item in items]
    with ThreadPoolExecutor(threads or min(os.cpu_count() or 1, 8)) as pool:
        return list(pool.map(function, items))


def in_background(function: Callable[[], Result]) -> Future[Result]:
    """Unlike an executor's thread, this one does not keep the process alive if its work never ends."""
    future: Future[Result] = Future()

    def work() -> None:
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(error)

    Thread(target=work, daemon=True).start()
    return future
