"""Shorten a message to what its target takes, and lose as little of its sense as possible."""

from collections.abc import Callable

_KEY = "Key: "
# A command or a link that is cut is of no use.
_KEPT_WHOLE = (_KEY, "Then: ", "Run: ", "Command: ")
_SHORTEST_LINE = 60


def fitted(body: str, room: int, size: Callable[[str], int] = len) -> str:
    """Cut the longest lines first, then drop lines from the end. The key stays for as long as it can."""
    lines = body.split("\n")
    width = max(map(len, lines))
    while size("\n".join(lines)) > room and width > _SHORTEST_LINE:
        width = max(min(width, room) - 10, _SHORTEST_LINE)
        lines = [line if line.startswith(_KEPT_WHOLE) else _cut(line, width) for line in lines]
    while size("\n".join(lines)) > room and len(lines) > 1:
        del lines[-2 if lines[-1].startswith(_KEY) and len(lines) > 2 else -1]
    text = "\n".join(lines)
    while size(text) > room and text:
        text = text[:-1]
    return text


def _cut(line: str, width: int) -> str:
    return line if len(line) <= width else line[: width - 3] + "..."  # Plain dots keep an SMS in 7 bits.
