"""Writes that are whole or absent, and ways to tell whether a file has changed."""

import hashlib
import os
import time
import uuid
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from tokokita_assets.errors import refusal
from tokokita_assets.lake.access import give_access, pass_on_access

FORMAT_VERSION = 2
_UNLOCKED_DRAFT = ".*" + "[0-9a-f]" * 32 + ".tmp"
_ABANDONED_AFTER_S = 600


def check_format(version: int, file: str) -> None:
    if version > FORMAT_VERSION:
        cause = f"it has format version {version}, and this release reads up to {FORMAT_VERSION}"
        raise refusal("newer_format", cause, "upgrade tokokita to the newer release that wrote it", file)


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def digest_at(path: Path) -> str | None:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:32]
    except FileNotFoundError:
        return None


def fingerprint(*parts: object) -> str:
    """A digest of text, numbers and dates, and of lists or tuples of them."""
    return digest_of(repr(parts).encode())


def stamp_of(status: os.stat_result) -> str:
    """Changes with every write. Unlike the modified time, the change time cannot be set back."""
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def stamp_at(path: Path | str) -> str | None:
    try:
        return stamp_of(os.stat(path))  # noqa: PTH116 - called thousands of times a tick, mostly with text
    except FileNotFoundError:
        return None


def make_folder(folder: Path) -> None:
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
        sync_folders([folder.parent])


def _make_shared_folder(folder: Path) -> None:
    """It appears with its access already set, since another writer may be about to copy that."""
    draft = draft_of(folder.with_name(uuid.uuid4().hex))
    make_folder(draft)
    pass_on_access(folder.parent, draft)
    try:
        draft.rename(folder)
    except OSError:
        draft.rmdir()
        if not folder.is_dir():
            raise
    sync_folders([folder.parent])


def open_private(path: Path, flags: int) -> int:
    try:
        return os.open(path, flags | os.O_CREAT, 0o600)
    except FileNotFoundError:
        make_folder(path.parent)
        return os.open(path, flags | os.O_CREAT, 0o600)


def draft_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.tmp")


def replace_file(
    path: Path, data: bytes, *, durable: bool = True, locked: bool = True, shared_from: Path | None = None
) -> None:
    """Replace `path` in one step. For the new name to survive a power cut, sync its folder after.

    Under a lock the draft has a fixed name, so the next write takes over whatever a kill left.
    The file is private, unless it lies in the folder `shared_from` and the user has opened that up.
    """
    draft = draft_of(path if locked else path.with_name(f"{path.name}.{uuid.uuid4().hex}"))
    is_shared = shared_from is not None and f"{path}".startswith(f"{shared_from}{os.sep}")
    try:
        if is_shared and path.parent != shared_from and not path.parent.is_dir():
            _make_shared_folder(path.parent)
        with os.fdopen(open_private(draft, os.O_WRONLY | os.O_TRUNC), "wb") as file:
            if not durable and data and hasattr(os, "posix_fallocate"):
                with suppress(OSError):  # Else ext4 starts to flush the file when it replaces another.
                    os.posix_fallocate(file.fileno(), 0, len(data))
            file.write(data)
            if is_shared:
                give_access(file.fileno(), path)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    except BaseException as error:
        draft.unlink(missing_ok=True)
        if isinstance(error, OSError):
            error.filename = str(path)
        raise


def clear_abandoned_drafts(*folders: Path) -> None:
    """A draft that no lock guards has a name of its own, so only its age shows that its writer died."""
    for folder in folders:
        for draft in folder.glob(_UNLOCKED_DRAFT):
            with suppress(FileNotFoundError):
                if time.time() - draft.stat().st_mtime > _ABANDONED_AFTER_S:
                    draft.unlink()


def sync_folders(folders: Iterable[Path]) -> None:
    for folder in set(folders):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
