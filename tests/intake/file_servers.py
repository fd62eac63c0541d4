"""Real SFTP and FTP servers on loopback, each serving a folder."""

import os
import socket
import threading
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest

from tests.servers import TOKEN

paramiko = pytest.importorskip("paramiko")
pytest.importorskip("pyftpdlib")


class FileServer:
    """It refuses to list a folder named `locked`. No file mode would hold back root."""

    def __init__(self, root):
        self.root, self.passwords = root, []
        (root / "in").mkdir(parents=True)

    def put(self, name, content, age_s=7 * 86_400):
        path = self.root / "in" / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(content)
        moment = int(datetime.now().timestamp() - age_s)
        os.utime(path, (moment, moment))
        return path

    def settings(self, folder="in", password=TOKEN, options=""):
        url = f"{self.scheme}://toko:{password}@127.0.0.1:{self.port}/{folder}"
        return f'[policy]\nretries = 0\n[sources.kasir]\nurl = "{url}"\noptions = {{ {options} }}\n'


class Ftp(FileServer):
    scheme = "ftp"

    def __init__(self, root, lacks=(), certificate=None):
        from pyftpdlib import authorizers, filesystems, handlers, ioloop, servers

        super().__init__(root)
        base = handlers.TLS_FTPHandler if certificate else handlers.FTPHandler

        class Files(filesystems.AbstractedFS):
            def listdir(self, path):
                if path.endswith("/locked"):
                    raise PermissionError(13, "Permission denied")
                return super().listdir(path)

        class Handler(base):
            abstracted_fs, auth_failed_timeout, certfile = Files, 0, certificate and str(certificate)
            tls_control_required = tls_data_required = True
            proto_cmds = {name: command for name, command in base.proto_cmds.items() if name not in lacks}  # noqa: RUF012
            authorizer = authorizers.DummyAuthorizer()

        Handler.authorizer.add_user("toko", TOKEN, str(root), perm="elr")
        self._server = servers.FTPServer(("127.0.0.1", 0), Handler, ioloop=ioloop.IOLoop())
        self.port, self._stopping = self._server.address[1], threading.Event()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def _serve(self):
        while not self._stopping.is_set():
            self._server.ioloop.loop(0.05, blocking=False)
        self._server.close_all()

    def close(self):
        self._stopping.set()
        self._thread.join()


def self_signed(path):
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes
    from cryptography.hazmat.primitives.asymmetric import ec
    from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

    key, name, now = (
        ec.generate_private_key(ec.SECP256R1()),
        x509.Name.from_rfc4514_string("CN=toko"),
        datetime.now(UTC),
    )
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    builder = builder.add_extension(
        x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), False
    )
    certificate = builder.sign(key, hashes.SHA256()).public_bytes(Encoding.PEM)
    path.write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()) + certificate)
    return path


class Login(paramiko.ServerInterface):
    def __init__(self, server):
        self.server = server

    def get_allowed_auths(self, username):
        return "password,publickey"

    def check_auth_password(self, username, password):
        self.server.passwords.append(password)
        return paramiko.AUTH_SUCCESSFUL if (username, password) == ("toko", TOKEN) else paramiko.AUTH_FAILED

    def check_auth_publickey(self, username, key):
        return paramiko.AUTH_SUCCESSFUL if key == self.server.user_key else paramiko.AUTH_FAILED

    def check_channel_request(self, kind, number):
        return paramiko.OPEN_SUCCEEDED


class Folder(paramiko.SFTPServerInterface):
    def __init__(self, login):
        self.root = login.server.root

    def _local(self, path):
        return self.root / path.lstrip("/")

    def _answer(self, work):
        try:
            return work()
        except OSError as error:
            return paramiko.SFTPServer.convert_errno(error.errno)

    def canonicalize(self, path):
        return os.path.realpath(self._local(path)).removeprefix(str(self.root.resolve())) or "/"

    def list_folder(self, path):
        if path.endswith("/locked"):
            return paramiko.SFTP_PERMISSION_DENIED
        describe = paramiko.SFTPAttributes.from_stat
        return self._answer(
            lambda: [describe(item.lstat(), item.name) for item in self._local(path).iterdir()]
        )

    def stat(self, path):
        return self._answer(lambda: paramiko.SFTPAttributes.from_stat(self._local(path).stat()))

    def open(self, path, flags, attributes):
        handle = paramiko.SFTPHandle(flags)
        handle.readfile = self._local(path).open("rb")
        return handle


class Sftp(FileServer):
    scheme = "sftp"

    def __init__(self, root):
        super().__init__(root)
        self.key, self.user_key = paramiko.ECDSAKey.generate(), paramiko.ECDSAKey.generate()
        self._socket, self._sessions = socket.create_server(("127.0.0.1", 0)), []
        self.port = self._socket.getsockname()[1]
        threading.Thread(target=self._serve, daemon=True).start()

    def _serve(self):
        with suppress(OSError):
            while True:
                session = paramiko.Transport(self._socket.accept()[0])
                session.add_server_key(self.key)
                session.set_subsystem_handler("sftp", paramiko.SFTPServer, Folder)
                session.start_server(threading.Event(), Login(self))
                self._sessions.append(session)

    def close(self):
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._socket.close()
        for session in self._sessions:
            session.close()
