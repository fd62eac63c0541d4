"""Two workers that share a long list of small calls, which one process could not spread over the cores."""

import os
from collections.abc import Generator, Sequence
from queue import SimpleQueue
from threading import Thread
from typing import Any

from tokokita_assets.timeouts.worker import Calls, Function, Worker


class WorkerPair(Worker):
    """A worker with a helper, which starts only when `share` first needs it."""

    def __init__(self) -> None:
        super().__init__()
        self._helper = Worker()

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._helper.stop()

    def abandon(self) -> None:
        super().abandon()
        self._helper.abandon()

    def preload(self, function: str) -> None:
        super().preload(function)
        if self._helper._running:
            self._helper.preload(function)

    def share(
        self, function: Function, leading: Sequence[object], calls: Calls, *, with_helper: bool
    ) -> Generator[tuple[int, Any], None, None]:
        """As `each`, but yields each call's position with its outcome, in the order that they end."""
        if not with_helper or (os.cpu_count() or 1) < 2:
            yield from enumerate(self.each(function, leading, calls))
            return
        ended: SimpleQueue[tuple[int | None, Any]] = SimpleQueue()

        def watch(worker: Worker, first: int) -> None:  # A thread each, so that each has its own clock.
            try:
                for turn, outcome in enumerate(worker.each(function, leading, calls[first::2])):
                    ended.put((first + 2 * turn, outcome))
            except BaseException as error:
                ended.put((None, error))

        threads = [Thread(target=watch, args=pair, daemon=True) for pair in ((self, 0), (self._helper, 1))]
        for thread in threads:
            thread.start()
        left = len(calls)
        try:
            while left:
                position, outcome = ended.get()
                if position is None:
                    raise outcome
                left -= 1
                yield position, outcome
        finally:
            while left and (running := [thread for thread in threads if thread.is_alive()]):
                self.abandon()
                running[0].join(0.1)
            for thread in threads:
                thread.join()
            if left:  # Only this list was given up, so a retry may use the workers again.
                self._abandoned = self._helper._abandoned = False
