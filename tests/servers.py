"""Real loopback servers that receive alerts."""

import email
import email.policy
import json
import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller

TOKEN = "s3cr3tT0kenXYZ"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def accepts(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
        return True


class Webhook:
    """Answers with `answer`: an HTTP status, "hang", or a function from the message to one of those.

    While stopped, it refuses connections.
    """

    def __init__(self):
        self.port, self.answer = free_port(), 200
        self.url = f"json://127.0.0.1:{self.port}/{TOKEN}"
        self.alerts, self.pings, self.requests = [], 0, 0
        self._released, self._server = threading.Event(), None

    def __enter__(self):
        hook = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body, answer = self.rfile.read(int(self.headers["Content-Length"])), hook.answer
                hook.requests += 1
                if callable(answer):
                    answer = answer(json.loads(body))
                if answer == "hang":
                    hook._released.wait(120)
                    return
                if answer == 200:
                    hook.alerts.append(json.loads(body))
                self.send_response(answer)
                self.end_headers()

            def do_GET(self):
                hook.pings += 1
                self.send_response(200)
                self.end_headers()

            def log_message(self, *_):
                pass

        self._released.clear()
        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._released.set()
        self._server.shutdown()
        self._server.server_close()

    start, stop = __enter__, __exit__

    @property
    def titles(self):
        return [alert["title"] for alert in self.alerts]


class MailServer:
    def __init__(self):
        port = free_port()
        self.url = f"mailto://127.0.0.1:{port}?from=toko@example.com&to=data@example.com&mode=insecure"
        self.messages = []
        self._controller = Controller(self, hostname="127.0.0.1", port=port, server_hostname="localhost")

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("gone@"):
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.messages.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"

    def __enter__(self):
        self._controller.start()
        return self

    def __exit__(self, *_):
        self._controller.stop()


def alert_settings(*servers, extra=""):
    return f"[alerts]\nurls = {json.dumps([server.url for server in servers])}\n{extra}\n"
