"""Keep buyers' details out of what is shown. In a shifted row, any cell can hold one."""

import re

HIDDEN = "(hidden)"
CONTACT = (
    r"(?i)[\w.+-]@[\w-]+\.[a-z]"  # an e-mail address
    r"|(^|[^\d.,])(\+?62|0)[ -]?8\d\d?[ -]?\d{3,4}[ -]?\d{3,5}\b"  # a mobile number
    r"|^\s*(8\d{8,11}|\d{16})\s*$"  # one that has lost its 0, or a national id
    r"|\b(jl|jln|gg)\b\.? ?\w|\bjalan \w.*\d|\brt\.? ?\d"  # a street
)
FULL_NAME = r"^\s*[A-Z][A-Za-z]{2,}([ -][A-Z][A-Za-z.']+)+\s*$"
_SHORT_NUMBER = re.compile(r"\s*[-(]?(?:rp\.? ?)?-?(?:\d[.,]?){1,7}\)?\s*", re.IGNORECASE)


def may_quote(value: str, orders: int) -> bool:
    """Whether a message may quote a cell that so many different orders have. If not, it gives the place."""
    if value == HIDDEN or re.search(CONTACT, value):
        return False
    return orders > 1 or bool(_SHORT_NUMBER.fullmatch(value))
