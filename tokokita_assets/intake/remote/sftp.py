"""SFTP. The server must prove who it is before it is sent a password."""

import posixpath
import stat
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO, Any
from urllib.parse import SplitResult

import paramiko

from tokokita_assets.errors import PipelineError, refusal
from tokokita_assets.intake.remote.server import Child, FolderServer, login_of


class _ExpectedKey(paramiko.MissingHostKeyPolicy):  # type: ignore[misc]
    """Accepts only the expected fingerprint, or any at the first contact."""

    def __init__(self, expected: str) -> None:
        self.expected = expected

    def missing_host_key(self, client: paramiko.SSHClient, hostname: str, key: paramiko.PKey) -> None:
        if self.expected not in ("", key.fingerprint):
            raise paramiko.BadHostKeyException(hostname, key, key)


class SftpServer(FolderServer):
    def __init__(self, url: SplitResult, options: Mapping[str, Any], known_key: str, source: str) -> None:
        super().__init__(url)
        login = login_of(url, options)
        pinned = login.pop("host_key", "")
        if key_file := login.get("key_filename"):
            login["key_filename"] = _key_file(key_file, source)
        if "password" in login or key_file:  # Offering the user's other keys could use up the tries.
            login = {"allow_agent": False, "look_for_keys": False} | login
        self._client = paramiko.SSHClient()
        if not pinned:
            self._client.load_system_host_keys()
        self._client.set_missing_host_key_policy(_ExpectedKey(pinned or known_key))
        try:
            self._open(url.hostname or "", login, source)
        except BaseException:
            self.close()
            raise

    def _open(self, host: str, login: dict[str, Any], source: str) -> None:
        try:
            self._client.connect(host, **login)
        except paramiko.BadHostKeyException as error:
            raise _other_key(error.key.fingerprint, source) from None
        except paramiko.SSHException as error:
            # Once the keys are exchanged, what is left to fail is the login.
            transport = self._client.get_transport()
            if transport and transport.is_active() and "timeout" not in str(error).lower():
                raise PermissionError from None
            raise
        self._sftp = self._client.open_sftp()
        channel, transport = self._sftp.get_channel(), self._client.get_transport()
        assert channel
        assert transport
        channel.settimeout(login["timeout"])
        self.host_key = transport.get_remote_server_key().fingerprint

    def children(self, folder: str) -> tuple[str, list[Child]]:
        try:
            real = self._sftp.normalize(folder)
            return real, [self._child(real, item) for item in self._sftp.listdir_attr(real)]
        except OSError as error:
            # The protocol has no code for the rarer refusals, which come as a bare OSError.
            if type(error) is OSError and error.errno is None and self._is_connected():
                raise FileNotFoundError from None
            raise

    def _is_connected(self) -> bool:
        channel = self._sftp.get_channel()
        return channel is not None and not channel.closed

    def _child(self, folder: str, item: paramiko.SFTPAttributes) -> Child:
        name = item.filename
        if stat.S_ISLNK(item.st_mode or 0):
            with suppress(OSError):
                item = self._sftp.stat(posixpath.join(folder, name))
        return (
            Child(name, item.st_size, item.st_mtime or 0) if stat.S_ISREG(item.st_mode or 0) else Child(name)
        )

    def fetch(self, path: str, target: IO[bytes]) -> None:
        self._sftp.getfo(path, target, max_concurrent_prefetch_requests=64)

    def size_and_time(self, path: str) -> tuple[int, float]:
        item = self._sftp.stat(path)
        return item.st_size or 0, item.st_mtime or 0

    def close(self) -> None:
        self._client.close()


def _key_file(name: str, source: str) -> str:
    if not (path := Path(name).expanduser()).is_file():
        raise refusal(
            "credentials", "its key file is not there", f"correct key_filename under [sources.{source}]"
        )
    return str(path)


def _other_key(fingerprint: str, source: str) -> PipelineError:
    return refusal(
        "host_key",
        "the server's host key is not the one that is known for it, so it was sent no password",
        "ask its owner whether it has changed. Only if they confirm this one, add "
        f'host_key = "{fingerprint}" to options under [sources.{source}]',
    )
