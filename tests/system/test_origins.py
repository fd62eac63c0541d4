"""In a real browser, a page of another origin can change nothing, and the UI works, also through nginx."""

import json
import re
import shutil
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote

import pytest

from tests.servers import accepts, free_port
from tests.shop import DAY, TESTS, noon_timezone, wait_until
from tokokita_assets.timeouts.group import GuardedProcess

sync_api = pytest.importorskip("playwright.sync_api")
pytestmark = pytest.mark.system

ATTEMPTS = """async ([ui, mutation]) => {
    const get = `${ui}/graphql?query=${encodeURIComponent(mutation)}`, body = JSON.stringify({query: mutation});
    const post = (url, type) => fetch(url, {method: "POST", mode: "no-cors", body, headers: {"Content-Type": type}});
    const load = (tag) => new Promise((done) => {
        const element = Object.assign(document.createElement(tag), {src: get, onload: done, onerror: done});
        document.body.append(element);
    });
    await Promise.allSettled([
        fetch(get, {mode: "no-cors"}), post(get, "text/plain"), post(`${ui}/graphql`, "text/plain; application/json"),
        post(`${ui}/report_asset_materialization/gold_daily_summary`, "text/plain"),
        load("img"), load("script"), load("iframe"),
    ]);
}"""
OPENS_A_SOCKET = """(ui) => new Promise((done) => {
    const socket = new WebSocket(ui.replace("http", "ws") + "/graphql", "graphql-ws");
    socket.onopen = () => done(true);
    socket.onerror = () => done(false);
})"""


def installed(*names):
    found = (shutil.which(name) or shutil.which(name, path="/usr/sbin") for name in names)
    return next(filter(None, found), None) or pytest.skip(f"{names[0]} is not installed")


@contextmanager
def another_site():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(b"<body>Another site</body>")

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_port
        server.shutdown()


@contextmanager
def documented_proxy(folder, port, ui_port):
    (block,) = re.findall(r"```nginx\n(.*?)```", (TESTS.parent / "docs/deployment.md").read_text(), re.S)
    block = block.replace(":3000", f":{ui_port}").replace("/etc/nginx/", f"{folder}/")
    (folder / "tokokita.htpasswd").write_text("toko:{PLAIN}rahasia\n")
    certificate = ["-subj", "/CN=toko.test", "-keyout", "key.pem", "-out", "certificate.pem"]
    subprocess.run(
        [installed("openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes", *certificate],
        cwd=folder,
        check=True,
        capture_output=True,
    )
    buffers = "".join(
        f"{kind}_temp_path {folder}/{kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {folder}/nginx.pid; events {{}} http {{ access_log off; {buffers}"
        f"server {{ listen 127.0.0.1:{port} ssl; ssl_certificate certificate.pem; ssl_certificate_key key.pem; {block} }} }}"
    )
    nginx = GuardedProcess([installed("nginx"), "-e", "stderr", "-p", folder, "-c", folder / "nginx.conf"])
    try:
        wait_until(lambda: accepts(port), 30, "nginx")
        yield
    finally:
        nginx.kill()


def test_only_the_ui_itself_can_drive_the_ui(shop, up, tmp_path):
    proxy_port = free_port()
    proxy = f"https://toko.test:{proxy_port}"
    shop.configure(f'{noon_timezone()}deadline = "23:00"\nstart_date = {DAY}')
    up.start()
    shop.configure(f'{shop.home.settings_file.read_text()}\n[alerts]\nui_url = "{proxy}"')
    nightly = """{ scheduleOrError(scheduleSelector: {repositoryLocationName: "tokokita", repositoryName: "__repository__",
                   scheduleName: "nightly"}) { ... on Schedule { scheduleState { id status } } } }"""
    state = up.graphql(nightly)["scheduleState"]
    stop = f"mutation {{ stopRunningSchedule(id: {json.dumps(state['id'])}) {{ __typename }} }}"

    with (
        another_site() as site,
        documented_proxy(tmp_path, proxy_port, up.port),
        sync_api.sync_playwright() as playwright,
    ):
        # These names are loopback and no other resolves, so the browser cannot reach past this machine.
        rules = "--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = playwright.chromium.launch(
            executable_path=installed("chromium", "chromium-browser"),
            args=["--disable-gpu", "--disable-quic", rules],
        )
        page = browser.new_page(
            ignore_https_errors=True, http_credentials={"username": "toko", "password": "rahasia"}
        )
        page.set_default_timeout(90_000)
        page.goto(f"{proxy}/server_info")  # The browser now knows the password.
        for origin in (f"http://other.test:{site}", f"http://127.0.0.1:{site}"):
            for ui in (up.url, proxy):
                page.goto(origin)
                page.evaluate(ATTEMPTS, [ui, stop])
                assert not page.evaluate(OPENS_A_SOCKET, ui)
        assert page.goto(f"{up.url}/graphql?query={quote(stop)}").status == 403
        assert page.goto(f"http://other.test:{up.port}/").status == 403
        assert up.graphql(nightly)["scheduleState"] == state
        assert up.graphql("{ assetNodes { assetMaterializations { runId } } }")[0] == {
            "assetMaterializations": []
        }

        for ui, switched in ((up.url, "STOPPED"), (proxy, "RUNNING")):
            page.goto(f"http://other.test:{site}")  # As from an alert in webmail.
            page.evaluate("(url) => { location = url }", f"{ui}/locations/tokokita/schedules/nightly")
            page.locator("label:has(input[type=checkbox])").first.click()
            wait_until(
                lambda wanted=switched: (
                    page.wait_for_timeout(100) or up.graphql(nightly)["scheduleState"]["status"] == wanted
                )
            )
            assert page.evaluate(OPENS_A_SOCKET, ui)
        browser.close()
