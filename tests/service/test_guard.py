"""Which requests reach the UI. tests/system/test_origins.py tries the same in a browser."""

import pytest

from tokokita_assets.service.guard import objection

OWN, PROXY = "127.0.0.1:3000", "https://toko.example.com/"
LINK = {"sec_fetch_site": "cross-site", "sec_fetch_dest": "document"}


def is_refused(kind="http", method="GET", path="/graphql", query=b"", host=OWN, **headers):
    pairs = [
        (name.replace("_", "-").encode(), value.encode()) for name, value in {"host": host, **headers}.items()
    ]
    return bool(
        objection(
            {"type": kind, "method": method, "path": path, "query_string": query, "headers": pairs}, PROXY
        )
    )


@pytest.mark.parametrize("kind", ["http", "websocket"])
@pytest.mark.parametrize(
    ("host", "origin", "refused"),
    [
        (OWN, f"http://{OWN}", False),
        ("localhost:8080", "http://localhost:8080", False),
        ("[::1]:9", "http://[::1]:9", False),
        ("TOKO.example.com", "https://toko.example.com", False),
        ("toko.example.com:8443", "https://toko.example.com:8443", False),
        (OWN, "https://toko.example.com", False),
        (OWN, "https://other.example", True),
        (OWN, "null", True),
        (OWN, "http://localhost.other.example", True),
        (OWN, "http://[bad", True),
        ("other.example:3000", "http://other.example:3000", True),
        ("127.0.0.1.other.example", "http://127.0.0.1.other.example", True),
        ("toko.example.com", "https://blog.example.com", True),
        ("toko.example.com", "http://localhost:8000", True),
        ("", f"http://{OWN}", True),
    ],
)
def test_hosts_and_origins(kind, host, origin, refused):
    assert is_refused(kind, host=host, origin=origin) == refused


def test_a_page_on_another_loopback_port_is_another_origin():
    assert not is_refused(origin="http://localhost:8080"), "a proxy that rewrites Host"
    assert is_refused(origin="http://127.0.0.1:8080", sec_fetch_site="same-site")
    assert is_refused("websocket", origin="http://127.0.0.1:8080")


def test_requests_that_carry_no_origin():
    assert not is_refused(method="POST"), "a script"
    assert not is_refused(path="/runs/1", **LINK), "the link in an alert"
    assert is_refused(**LINK)
    assert is_refused(path="/runs", sec_fetch_site="cross-site", sec_fetch_dest="iframe")
    assert is_refused(sec_fetch_site="cross-site", sec_fetch_dest="image")
    assert is_refused(host="toko.example.com", query=b"query=m%75tation{reloadWorkspace{__typename}}")
    assert not is_refused(query=b"query={version}")
