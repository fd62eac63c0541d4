"""What a status says of an order."""

from typing import Literal
from unicodedata import normalize

from pydantic import BaseModel, ConfigDict

Progress = Literal["unpaid", "open", "complete", "cancelled", "returned"]


class Statuses(BaseModel):
    """`counted` and `cancelled` decide whether a line is a sale. The other lists only say more of it."""

    model_config = ConfigDict(frozen=True)

    counted: tuple[str, ...] = ()
    cancelled: tuple[str, ...] = ()
    complete: tuple[str, ...] = ()
    unpaid: tuple[str, ...] = ()
    returned: tuple[str, ...] = ()
    final: tuple[str, ...] = ()

    def progress(self, status: str) -> Progress | None:
        """None for a status that is neither counted nor cancelled."""
        counted, cancelled = _longest_match(status, self.counted), _longest_match(status, self.cancelled)
        if not counted and not cancelled:
            return None
        if counted >= cancelled:
            return "complete" if _longest_match(status, self.complete) else "open"
        if _longest_match(status, self.unpaid):
            return "unpaid"
        return "returned" if _longest_match(status, self.returned) else "cancelled"

    def is_final(self, status: str) -> bool:
        return _longest_match(status, self.final) > 0


def _longest_match(status: str, words: tuple[str, ...]) -> int:
    key = status_key(status)
    lengths = [
        len(word)
        for word in map(status_key, words)
        if (key.startswith(word[:-1]) if word.endswith("*") else key == word)
    ]
    return max(lengths, default=0)


def status_key(status: str) -> str:
    return " ".join(normalize("NFKC", status).replace("_", " ").casefold().split()).rstrip(".!")
