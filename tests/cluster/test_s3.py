"""A remote inbox, reached through a loopback relay that can fail as a network does."""

import http.client
import threading
from datetime import date, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.servers import TOKEN
from tests.shop import DAY, HEADER, line

pytestmark = pytest.mark.cluster


class Bucket(ThreadingHTTPServer):
    """`trouble` takes a request's path and gives None, "drop", "stall" or "deny"."""

    def __init__(self, s3_port):
        super().__init__(("127.0.0.1", 0), Relay)
        import s3fs

        self.s3_port, self.requests, self.trouble, self.closing = (
            s3_port,
            [],
            lambda path: None,
            threading.Event(),
        )
        self.files = s3fs.S3FileSystem(key="test", secret=TOKEN, endpoint_url=f"http://127.0.0.1:{s3_port}")
        self.files.mkdir("orders")

    def put_days(self, days):
        self.files.pipe(
            {f"orders/in/pesanan_{day}.csv": f"{HEADER}\n{line(day, day)}\n".encode() for day in days}
        )

    def settings(self, policy=""):
        return (
            f'[policy]\nretries = 2\ndelay_s = 0.5\n{policy}\n[sources.cloud]\nurl = "s3://orders/in"\n'
            f'options = {{ key = "test", secret = "{TOKEN}", endpoint_url = "http://127.0.0.1:{self.server_port}" }}\n'
        )


class Relay(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        trouble = self.server.trouble(self.path)
        if trouble == "stall":
            self.server.closing.wait(120)
        if trouble in ("stall", "drop"):
            return
        if trouble == "deny":
            status, body = 403, b"<Error><Code>InvalidAccessKeyId</Code><Message>No.</Message></Error>"
            headers = [("Content-Length", len(body))]
        else:
            upstream = http.client.HTTPConnection("127.0.0.1", self.server.s3_port, timeout=60)
            upstream.request(self.command, self.path, headers=dict(self.headers))
            answer = upstream.getresponse()
            status, headers, body = answer.status, answer.getheaders(), answer.read()
            upstream.close()
        self.send_response_only(status)
        for header in headers:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)

    do_HEAD = do_GET


@pytest.fixture
def bucket(s3_port, shop):
    with Bucket(s3_port) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.closing.set()
        server.shutdown()
    assert shop.files_holding(TOKEN) == ["tokokita.toml"]


def test_over_a_thousand_objects_build_and_an_idle_look_is_two_requests(shop, bucket):
    days = [date(2024, 1, 1) + timedelta(n) for n in range(1050)]
    bucket.put_days(days)
    shop.configure(bucket.settings())
    assert [result["status"] for result in shop.run_json().values()] == ["success"] * 1050
    assert len(shop.gold_files()) == 1050
    bucket.requests.clear()
    assert {result["status"] for result in shop.run_json().values()} == {"skipped"}
    assert len(bucket.requests) == 2


def test_an_outage_during_a_run_is_survived_by_a_retry(shop, bucket):
    bucket.put_days([DAY])
    shop.configure(bucket.settings("timeout_s = 5"))
    bucket.trouble = lambda path: "drop" if any("pesanan" in seen for seen in bucket.requests) else None
    with shop.start("run") as command:
        assert "attempt 1 of 3 failed" in command.stderr.readline()
        bucket.trouble = lambda path: None
        output, _ = command.communicate()
    assert (command.returncode, shop.gold()) == (0, ["Bogor,1,1000"]), output


def test_a_stalled_download_times_out_and_a_refused_credential_is_not_retried(shop, bucket):
    bucket.put_days([DAY])
    shop.configure(bucket.settings("timeout_s = 3"))
    bucket.trouble = lambda path: "stall" if "pesanan" in path else None
    stalled = shop.run_json(status=1)[DAY]
    assert (stalled["attempts"], "timed out after 3 s" in stalled["error"]) == (3, True)

    bucket.trouble = lambda path: "deny"
    result = shop.cli("run", DAY, status=1)
    assert "after 1 attempt: cloud/: the server refused the credentials" in result.stdout
    assert TOKEN not in result.stdout + result.stderr
    bucket.trouble = lambda path: None
    assert shop.run_json()[DAY]["status"] == "success"


def test_an_empty_prefix_is_reported_only_if_it_may_be_mistyped(shop, bucket):
    shop.drop_day("2026-11-01")
    shop.configure(bucket.settings())
    assert "cloud: nothing has ever been stored under its prefix" in str(shop.build()["cloud"])
    assert shop.gold("2026-11-01") == ["Bogor,1,1000"]

    def only_its_prefix(path):
        return (
            None
            if parse_qs(urlsplit(path).query).get("prefix") == ["in/"] or path.startswith("/orders/in/")
            else "deny"
        )

    bucket.trouble = only_its_prefix
    assert shop.build() == {}
    bucket.put_days([DAY])
    assert shop.build() == {}
    assert shop.gold() == ["Bogor,1,1000"]
    shop.configure(bucket.settings().replace("orders/in", "orders/inn"))
    assert "check url under [sources.cloud]" in shop.inbox().look().faults["cloud/"].fix

    bucket.trouble = lambda path: None
    assert "may be mistyped" in str(shop.build()["cloud"])
    shop.configure(bucket.settings().replace("orders/in", "order/in"))
    assert "its bucket does not exist" in shop.inbox().look().faults["cloud/"].cause
    shop.configure(bucket.settings())
    bucket.files.rm(f"orders/in/pesanan_{DAY}.csv")
    assert shop.build() == {}
