"""A source whose files lie behind an fsspec URL."""

import logging
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import IO, Any

from tokokita_assets.errors import Fault, PipelineError, refusal
from tokokita_assets.intake.listing import Entry, is_passed_over
from tokokita_assets.settings import Source

_SAVED_AT_KEYS = ("LastModified", "mtime", "updated", "last_modified")
_VERSION_KEYS = ("ETag", "etag", "generation")
_REFUSED_LOGINS = ("NoCredentialsError", "PartialCredentialsError", "AuthenticationException")


def list_remote(name: str, source: Source) -> list[Entry]:
    """One paged listing, and no request for any single file."""
    with _connected(name, source) as (filesystem, root):
        found = filesystem.find(root, detail=True)
        if not found and not filesystem.exists(root.partition("/")[0] or root):
            raise refusal(
                "remote", "its bucket or folder does not exist", f"correct url under [sources.{name}]"
            )
    entries = []
    for path, details in found.items():
        relative = path.removeprefix(root).lstrip("/")
        if (
            details["type"] == "file"
            and relative
            and not relative.endswith("/")
            and not is_passed_over(relative)
        ):
            saved = next((details[key] for key in _SAVED_AT_KEYS if details.get(key)), None)
            stamp = ":".join(map(str, (details["size"], saved, *map(details.get, _VERSION_KEYS))))
            saved_at = _seconds(saved)
            # An object appears whole, so there is no growth to wait for.
            entries.append(
                Entry(f"{name}/{relative}", path, details["size"], saved_at, 0, stamp, remote=True)
            )
    return sorted(entries)


def download(entry: Entry, source: Source, target: IO[bytes]) -> None:
    with _connected(entry.folder or "", source) as (filesystem, _):
        remote = filesystem.open(entry.location, "rb", cache_type="none")
        with remote:
            shutil.copyfileobj(remote, target, 64 << 20)


def _seconds(saved: object) -> float:
    if isinstance(saved, str):
        saved = datetime.fromisoformat(saved)
    if isinstance(saved, datetime):
        return saved.timestamp()
    return float(saved) if isinstance(saved, int | float) else time.time()


@contextmanager
def _connected(name: str, source: Source) -> Iterator[tuple[Any, str]]:
    """Client libraries put URLs and keys in their errors and logs, so only an error's type is passed on."""
    assert source.url
    logging.disable()
    table = f"[sources.{name}]"
    try:
        try:
            from fsspec.core import url_to_fs

            filesystem, root = url_to_fs(
                source.url.get_secret_value(), use_listings_cache=False, **source.options
            )
        except (ImportError, ValueError, TypeError):
            fix = f"check url and options under {table}; for S3, install the s3 extra"
            raise refusal("remote", "no installed driver takes its URL and options", fix) from None
        yield filesystem, root.rstrip("/")
    except PipelineError:
        raise
    except Exception as error:
        kind = type(error).__name__
        if isinstance(error, PermissionError) or kind in _REFUSED_LOGINS:
            fix = f"give {table} credentials that may list and read its files"
            raise refusal(
                "credentials", "the server refused the credentials, or there are none", fix
            ) from None
        if isinstance(error, TypeError):
            raise refusal("remote", "its driver refused an option", f"check options under {table}") from None
        cause = f"the transfer from the server failed ({kind})"
        raise PipelineError(
            Fault("network", cause, "check the network and the server", transient=True)
        ) from None
    finally:
        logging.disable(logging.NOTSET)
