"""Versions that follow from the source, so that editing a rule or a reader rebuilds what it made."""

import hashlib
from pathlib import Path

_PACKAGE = Path(__file__).parent


def _digest_of_source(*patterns: str) -> str:
    paths = sorted(path for pattern in patterns for path in _PACKAGE.glob(pattern) if path.name[0] != ".")
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()[:12]


_SHARED = ("parsing/*.py", "layouts/*.py")
_SETTLING = (
    "settling", "copies", "verdicts", "standing", "restarts",
    "clashes", "day_files", "respelled_ids", "sources", "links",
)  # fmt: skip

READER_VERSION = _digest_of_source(*_SHARED, "intake/*.py", "orders/fields.py")
"""Of the code that turns a file into raw rows."""

RULES_VERSION = _digest_of_source(
    *_SHARED,
    "orders/*.py",
    "stages/clean.py",
    "stages/gold.py",
    "stages/tallies.py",
    "lake/frames.py",
    "lake/clean.py",
    "lake/gold.py",
)
"""Of the code that turns raw rows into clean and gold."""

SETTLING_VERSION = _digest_of_source(
    *_SHARED, "orders/lines.py", "orders/amounts.py", *(f"ledger/{name}.py" for name in _SETTLING)
)
"""Of the code that decides which copy of an order stands."""
