"""The worker's side: apply a function to items and send back each outcome as it comes."""

import gc
import pickle
import pkgutil
import sys
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection


def serve(descriptor: int) -> None:
    gc.set_threshold(100_000)  # Collecting during imports would add a fifth to the start.
    connection = Connection(descriptor)
    while True:
        try:
            import_root, work = connection.recv()
        except (EOFError, ConnectionError):
            return
        if import_root and import_root not in sys.path:
            sys.path.append(import_root)
        if isinstance(work, str):  # Nobody waits for an answer, and a call would show any error again.
            with suppress(Exception):
                pkgutil.resolve_name(work)
            continue
        try:
            function, leading, items = pickle.loads(work)
            if isinstance(function, str):
                function = pkgutil.resolve_name(function)
        except Exception as error:
            connection.send_bytes(_packed(error))
            continue
        connection.send(None)  # Imports are done: the caller starts the clock.
        for item in items:
            try:
                outcome = pickle.dumps(function(*leading, *item))
            except Exception as error:
                outcome = _packed(error)
            connection.send_bytes(outcome)


def _packed(error: Exception) -> bytes:
    error.add_note("In the worker:\n" + "".join(traceback.format_tb(error.__traceback__)))
    try:
        packed = pickle.dumps(error)
        pickle.loads(packed)
    except Exception:
        return pickle.dumps(RuntimeError("".join(traceback.format_exception(error))))
    return packed
