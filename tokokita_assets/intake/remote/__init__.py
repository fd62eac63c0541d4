"""A source whose files lie on an S3, SFTP or FTP server."""

import errno
import logging
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import IO
from urllib.parse import urlsplit

from tokokita_assets.errors import Fault, PipelineError, refusal
from tokokita_assets.intake.listing import SETTLE_S, STILL_GROWING, Entry, faulty_entry, unlistable
from tokokita_assets.intake.remote.server import FolderServer, NothingThere, RemoteFile, Server, Unlistable
from tokokita_assets.lake.files import fingerprint, replace_file
from tokokita_assets.lake.home import Home
from tokokita_assets.settings import Source

# A server's clock may be set to the wrong zone, so only a file of over a day old is surely finished.
_SURELY_FINISHED_S = 30 * 3600


def list_remote(name: str, source: Source, home: Home) -> list[Entry]:
    assert source.url
    url = urlsplit(source.url.get_secret_value())
    known_key = (
        home.state / f"remotes/{fingerprint(url.hostname, url.port, source.options.get('port'))}.host_key"
    )
    had_files = home.state / f"remotes/{fingerprint(url.hostname, url.path.strip('/'))}.had_files"
    remembered = known_key.read_text() if known_key.exists() else ""
    with _connected(name, source, remembered) as server:
        if server.host_key != remembered:
            replace_file(known_key, server.host_key.encode(), locked=False)
        try:
            found = list(server.files())
        except NothingThere as nothing:
            if nothing.may_have_been_emptied and had_files.exists():
                return []
            fault = Fault("remote_path", str(nothing), f"correct url under [sources.{name}]{nothing.or_else}")
            return [faulty_entry(name, fault, remote=True)]
    if found and not had_files.exists():
        replace_file(had_files, b"", locked=False)
    listed_at = time.time()
    return sorted(_entry(name, file, server, listed_at) for file in found)


def _entry(source: str, file: RemoteFile | Unlistable, server: Server, listed_at: float) -> Entry:
    name = f"{source}/{file.name}"
    if isinstance(file, Unlistable):
        return unlistable(name, file.reason, remote=True)
    stamp = f"{file.size}:{file.modified:.0f}:{file.version}"
    entry = Entry(name, file.path, file.size, file.modified, 0, stamp, remote=True, host_key=server.host_key)
    # An S3 object appears whole.
    may_grow = isinstance(server, FolderServer) and file.modified > listed_at - _SURELY_FINISHED_S
    return entry._replace(changed_at=file.modified, listed_at=listed_at) if may_grow else entry


def download(entry: Entry, source: Source, target: IO[bytes]) -> None:
    """A file that is uploaded in place counts only if it has stood still since it was listed."""
    if entry.listed_at:
        time.sleep(min(max(entry.listed_at + SETTLE_S - time.time(), 0), SETTLE_S))
    try:
        with _connected(entry.folder or "", source, entry.host_key) as server:
            server.fetch(entry.location, target)
            if isinstance(server, FolderServer):
                now = server.size_and_time(entry.location)
                if target.tell() != entry.size or now != (entry.size, entry.saved_at):
                    raise PipelineError(STILL_GROWING)
    except PipelineError as error:
        # A file that was refused for good is tried again only once it changes, and mending access does not.
        raise PipelineError(replace(error.fault, transient=True)) from None


def _connect(name: str, source: Source, host_key: str) -> Server:
    assert source.url
    url = urlsplit(source.url.get_secret_value())
    try:
        if url.scheme == "ftp":
            from tokokita_assets.intake.remote.ftp import FtpServer

            return FtpServer(url, source.options)
        if url.scheme == "sftp":
            from tokokita_assets.intake.remote.sftp import SftpServer

            return SftpServer(url, source.options, host_key, name)
        from tokokita_assets.intake.remote.s3 import S3Server

        return S3Server(source.url.get_secret_value(), source.options)
    except ImportError:
        cause = f"the driver for {url.scheme}:// is not installed"
        raise refusal("remote", cause, f"install tokokita with its {url.scheme} extra") from None


@contextmanager
def _connected(name: str, source: Source, host_key: str) -> Iterator[Server]:
    """Client libraries put URLs and keys in their errors and logs, so only an error's type is passed on."""
    logging.disable()
    table = f"[sources.{name}]"
    try:
        with closing(_connect(name, source, host_key)) as server:
            yield server
    except PipelineError:
        raise
    except PermissionError:
        cause = "the server refused the credentials, or there are none"
        fix = f"check url under {table}, and give it credentials that may list and read its files"
        raise refusal("credentials", cause, fix) from None
    except (TypeError, ValueError):
        cause = "its driver refused its URL or an option"
        raise refusal("remote", cause, f"check url and options under {table}") from None
    except Exception as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EROFS):
            raise  # This machine's disk.
        cause = f"the transfer from the server failed ({type(error).__name__})"
        raise PipelineError(
            Fault("network", cause, "check the network and the server", transient=True)
        ) from None
    finally:
        logging.disable(logging.NOTSET)
