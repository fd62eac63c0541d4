"""The ways in which exports write a currency."""

_SPELLINGS = (
    ("idr", "rp", "rupiah"), ("usd", "us$", "$"), ("sgd", "s$", "$"), ("aud", "a$", "au$", "$"),
    ("cad", "c$", "ca$", "$"), ("hkd", "hk$", "$"), ("nzd", "nz$", "$"), ("twd", "nt$", "$"),
    ("myr", "rm"), ("php", "₱"), ("thb", "฿"), ("vnd", "₫"), ("eur", "€"), ("gbp", "£"), ("jpy", "¥"),
    ("cny", "rmb", "¥"), ("krw", "₩"), ("inr", "₹"), ("brl", "r$"), ("chf",), ("sar",), ("aed",),
    ("bnd", "b$", "$"),
)  # fmt: skip
KNOWN_SPELLINGS = frozenset(spelling for spellings in _SPELLINGS for spelling in spellings)


def spellings_of(currency: str) -> frozenset[str]:
    """In lower case. A sign that several currencies share, such as $, stands for any of them."""
    own = currency.casefold().strip(" .")
    return frozenset({own}.union(*(spellings for spellings in _SPELLINGS if own in spellings)) - {""})


def is_rupiah(currency: str) -> bool:
    return "idr" in spellings_of(currency)
