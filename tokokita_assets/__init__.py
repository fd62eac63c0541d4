"""A nightly order pipeline: inbox, raw, clean, gold."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tokokita_assets.lake.gold import read_gold

__all__ = ["read_gold"]


def __getattr__(name: str) -> object:
    """Import pandas only for those who ask for it; the CLI and the workers import this package too."""
    if name == "read_gold":
        from tokokita_assets.lake.gold import read_gold

        return read_gold
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
