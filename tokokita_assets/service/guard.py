"""Refuse requests that a page of another site makes the user's browser send.

The UI has no login, so listening on loopback is all that protects it, and a browser is on loopback too.
"""

import ipaddress
from collections.abc import Callable
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose


class _Address(NamedTuple):
    name: str
    port: int | None
    """None for the scheme's usual one."""

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.name).is_loopback
        except ValueError:
            return self.name == "localhost" or self.name.endswith(".localhost")


def _address(url: str) -> _Address | None:
    try:
        parts = urlsplit(url)
        port = None if parts.port in (80, 443) else parts.port
    except ValueError:
        return None
    return _Address(parts.hostname.removesuffix("."), port) if parts.hostname else None


def objection(scope: Scope, ui_url: str | None) -> str | None:
    headers, proxy = Headers(scope=scope), _address(ui_url or "")
    host = _address("//" + headers.get("host", ""))
    # A foreign name here is one that someone has pointed at this machine.
    if not host or not (host.is_loopback or (proxy and host.name == proxy.name)):
        return "this host name is not the UI's. If it is your proxy's, set ui_url under [alerts]"

    is_http = scope["type"] == "http"
    if "origin" in headers:
        origin = _address(headers["origin"])
        if not origin or not (origin in (host, proxy) or (is_http and _is_other_port(origin, host, proxy))):
            return "the request comes from a page of another origin"

    # Links, images and scripts carry no Origin. Of those, only following a link to a page is harmless.
    is_api = scope["path"].rstrip("/").endswith("/graphql")
    is_link = scope.get("method") == "GET" and headers.get("sec-fetch-dest") == "document" and not is_api
    if headers.get("sec-fetch-site") in ("cross-site", "same-site") and not is_link:
        return "the request comes from a page of another origin"
    # Over plain HTTP to a proxy, a browser does not even say where a request comes from.
    if is_api and "mutation" in unquote(scope["query_string"].decode("latin-1")):
        return "a mutation must be in the body of a POST"
    return None


def _is_other_port(origin: _Address, host: _Address, proxy: _Address | None) -> bool:
    """A proxy may rewrite the port. A page on another port gives itself away by Sec-Fetch-Site instead,
    but browsers do not send that on websockets.
    """
    return host.is_loopback and (origin.is_loopback or bool(proxy and origin.name == proxy.name))


class Guard:
    def __init__(self, application: ASGIApp, ui_url: Callable[[], str | None]) -> None:
        self._application, self._ui_url = application, ui_url

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_unframed(message: Message) -> None:
            if message["type"] == "http.response.start":  # In a frame, a page could steer the user's clicks.
                MutableHeaders(scope=message)["X-Frame-Options"] = "SAMEORIGIN"
            await send(message)

        answer = self._application
        if scope["type"] != "lifespan" and (reason := objection(scope, self._ui_url())):
            answer = (
                PlainTextResponse(f"Refused: {reason}.\n", 403)
                if scope["type"] == "http"
                else WebSocketClose()
            )
        await answer(scope, receive, send_unframed)
