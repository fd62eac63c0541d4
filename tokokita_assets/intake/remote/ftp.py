"""FTP, plain or over TLS."""

import ftplib
import posixpath
import ssl
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import IO, Any
from urllib.parse import SplitResult

from tokokita_assets.errors import refusal
from tokokita_assets.intake.listing import is_passed_over
from tokokita_assets.intake.remote.server import Child, FolderServer, login_of

_UNKNOWN_COMMAND = ("500", "502", "504")


class FtpServer(FolderServer):
    def __init__(self, url: SplitResult, options: Mapping[str, Any]) -> None:
        super().__init__(url)
        self._ftp = ftplib.FTP()
        try:
            self._open(url.hostname or "", **login_of(url, options))
        except BaseException:
            self.close()
            raise

    def _open(
        self,
        host: str,
        *,
        timeout: float,
        port: int = 21,
        username: str = "",
        password: str = "",
        acct: str = "",
        tls: bool = False,
        encoding: str = "utf-8",
    ) -> None:
        if tls:
            self._ftp = ftplib.FTP_TLS(context=ssl.create_default_context())
        self._ftp.encoding = encoding
        self._ftp.connect(host, port, timeout)
        try:
            self._ftp.login(username, password, acct)
        except ssl.SSLCertVerificationError:
            fix = "give the server a valid certificate, or name its own in the variable SSL_CERT_FILE"
            raise refusal("host_key", "the server's certificate is not trusted", fix) from None
        except ftplib.error_perm:
            raise PermissionError from None
        if isinstance(self._ftp, ftplib.FTP_TLS):
            self._ftp.prot_p()

    def children(self, folder: str) -> tuple[str, list[Child]]:
        try:
            self._ftp.cwd(folder)
        except ftplib.error_perm:
            raise FileNotFoundError from None
        real = self._ftp.pwd() or folder
        try:
            return real, [self._child(real, name, facts) for name, facts in self._names()]
        except ftplib.error_perm as error:
            if "no files" in str(error).lower():  # How some servers list an empty folder.
                return real, []
            raise PermissionError from None

    def _names(self) -> list[tuple[str, dict[str, str]]]:
        try:
            found = [
                (name, facts) for name, facts in self._ftp.mlsd() if facts.get("type") not in ("cdir", "pdir")
            ]
        except ftplib.error_perm as error:
            if not str(error).startswith(_UNKNOWN_COMMAND):
                raise
            # LIST gives times only to the minute, and in the server's zone, so each file is asked for.
            found = [(posixpath.basename(name), {}) for name in self._ftp.nlst()]
        return [(name, facts) for name, facts in found if not is_passed_over(name)]

    def _child(self, folder: str, name: str, facts: Mapping[str, str]) -> Child:
        if facts.get("type") == "file" and {"size", "modify"} <= facts.keys():
            return Child(name, int(facts["size"]), _seconds(facts["modify"]))
        if facts.get("type") != "dir":
            with suppress(ftplib.error_perm):
                return Child(name, *self.size_and_time(posixpath.join(folder, name)))
        return Child(name)

    def fetch(self, path: str, target: IO[bytes]) -> None:
        try:
            self._ftp.retrbinary(f"RETR {path}", target.write, 1 << 20)
        except ftplib.error_perm:
            self.size_and_time(path)  # This raises if the file has only gone.
            raise PermissionError from None

    def size_and_time(self, path: str) -> tuple[int, float]:
        self._ftp.voidcmd("TYPE I")  # Servers refuse SIZE in text mode.
        return self._ftp.size(path) or 0, _seconds(self._ftp.voidcmd(f"MDTM {path}")[4:])

    def close(self) -> None:
        self._ftp.close()


def _seconds(moment: str) -> float:
    return datetime.strptime(moment.strip()[:14], "%Y%m%d%H%M%S").replace(tzinfo=UTC).timestamp()
