"""What the three protocols have in common. Each raises `PermissionError` for a refused login."""

import posixpath
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import IO, Any, NamedTuple
from urllib.parse import SplitResult, unquote

from tokokita_assets.intake.listing import is_passed_over

TIMEOUT_S = 30
_DEEPEST = 12


class RemoteFile(NamedTuple):
    name: str
    """Relative to the source's URL."""
    path: str
    size: int
    modified: float
    version: str = ""


class Unlistable(NamedTuple):
    name: str
    reason: str


class NothingThere(Exception):
    """The URL's path names nothing, so it may be mistyped."""

    may_have_been_emptied = False
    or_else = ""


class Server(ABC):
    host_key = ""

    @abstractmethod
    def files(self) -> Iterator[RemoteFile | Unlistable]: ...

    @abstractmethod
    def fetch(self, path: str, target: IO[bytes]) -> None: ...

    @abstractmethod
    def close(self) -> None: ...


class Child(NamedTuple):
    name: str
    size: int | None = None
    """None for a folder, and for anything else that is no plain file."""
    modified: float = 0


class FolderServer(Server):
    """A server with real folders, which are walked one by one. Its files grow as they are uploaded."""

    def __init__(self, url: SplitResult) -> None:
        self._root = unquote(url.path) or "."

    @abstractmethod
    def children(self, folder: str) -> tuple[str, list[Child]]:
        """The folder's real path and what it holds, or else `FileNotFoundError` or `PermissionError`."""

    @abstractmethod
    def size_and_time(self, path: str) -> tuple[int, float]: ...

    def files(self) -> Iterator[RemoteFile | Unlistable]:
        try:
            yield from self._walk(self._root, "", ())
        except FileNotFoundError:
            raise NothingThere("the server has no such folder, or does not let this user open it") from None

    def _walk(
        self, folder: str, prefix: str, parents: tuple[tuple[str, list[Child]], ...]
    ) -> Iterator[RemoteFile | Unlistable]:
        real, children = self.children(folder)
        # A link back to a folder above. FTP may not tell its real path, but it has the very same files.
        has_files = any(child.size is not None for child in children)
        if any(real == path or (has_files and children == held) for path, held in parents):
            return
        for child in children:
            name, path = prefix + child.name, posixpath.join(real, child.name)
            if is_passed_over(child.name):
                continue
            if child.size is not None:
                yield RemoteFile(name, path, child.size, child.modified)
            elif len(parents) >= _DEEPEST:
                yield Unlistable(name, f"it lies over {_DEEPEST} folders deep")
            else:
                try:
                    yield from self._walk(path, name + "/", (*parents, (real, children)))
                except (FileNotFoundError, PermissionError):
                    yield Unlistable(name, "the server refuses")


def login_of(url: SplitResult, options: Mapping[str, Any]) -> dict[str, Any]:
    """The options, with whatever the URL says of the host and the user."""
    given = {
        "port": url.port,
        "username": unquote(url.username or ""),
        "password": unquote(url.password or ""),
    }
    return {"timeout": TIMEOUT_S} | {key: value for key, value in given.items() if value} | dict(options)
