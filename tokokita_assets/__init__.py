"""A nightly order pipeline: inbox, raw, clean, gold."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tokokita_assets.lake.gold import read_gold
    from tokokita_assets.questions.sales import read_sales

__all__ = ["read_gold", "read_sales"]
_MODULES = {"read_gold": "lake.gold", "read_sales": "questions.sales"}


def __getattr__(name: str) -> object:
    """Import pandas only for those who ask for it; the CLI and the workers import this package too."""
    if name in _MODULES:
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
