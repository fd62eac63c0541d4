"""Inboxes on real SFTP and FTP servers. tests/cluster/test_s3.py has S3."""

import threading
import time
from contextlib import closing

import pytest

from tests.intake.file_servers import Ftp, Sftp, paramiko, self_signed
from tests.servers import TOKEN
from tests.shop import DAY, HEADER, line
from tokokita_assets.intake import remote

pytestmark = pytest.mark.system

NAME = f"pesanan_{DAY}.csv"
SERVERS = {"sftp": Sftp, "ftp": Ftp, "ftp without MLSD": lambda root: Ftp(root, lacks=("MLSD", "MLST"))}


def sale(price=1000, order="A"):
    return f"{HEADER}\n{line(order, price=price)}\n"


@pytest.fixture(autouse=True)
def own_ssh_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)


@pytest.fixture(params=SERVERS)
def server(request, shop, tmp_path):
    with closing(SERVERS[request.param](tmp_path / "server")) as server:
        shop.configure(server.settings())
        yield server
    assert set(shop.files_holding(TOKEN)) <= {"tokokita.toml"}


@pytest.fixture
def sftp(shop, tmp_path):
    with closing(Sftp(tmp_path / "server")) as server:
        server.put(NAME, sale())
        shop.configure(server.settings())
        yield server


def listing_fault(shop):
    return shop.inbox().look().faults.get("kasir/")


def test_a_file_and_its_correction_of_the_same_size_are_read(shop, server):
    path = server.put(f"toko satu/{NAME}", sale(1000))
    server.put("upload.csv.filepart", "half")
    assert shop.build() == {}
    assert shop.gold() == ["Bogor,1,1000"]
    (entry,) = shop.inbox().look().entries.values()
    assert (entry.name, entry.saved_at) == (f"kasir/toko satu/{NAME}", path.stat().st_mtime)
    server.put(f"toko satu/{NAME}", sale(2000), age_s=7 * 86_400 - 2)
    assert shop.build() == {}
    assert shop.gold() == ["Bogor,1,2000"]


@pytest.mark.parametrize("clock_error_s", [0, 7 * 3600])
def test_a_file_that_is_still_being_uploaded_is_not_taken(shop, server, monkeypatch, clock_error_s):
    server.put(NAME, sale(), age_s=clock_error_s)

    def upload_goes_on(seconds):
        assert 0 < seconds <= remote.SETTLE_S
        server.put(NAME, sale() + line("B") + "\n", age_s=clock_error_s)

    monkeypatch.setattr(remote, "time", type("Clock", (), {"time": time.time, "sleep": upload_goes_on}))
    monkeypatch.setattr(remote, "SETTLE_S", 600)
    inbox = shop.inbox()
    fault = inbox.read(inbox.look()).unread[f"kasir/{NAME}"].fault
    assert (fault.code, fault.transient) == ("growing", True)
    monkeypatch.setattr(remote.time, "sleep", lambda seconds: None)
    assert shop.build() == {}
    assert shop.gold() == ["Bogor,2,2000"]


def test_what_cannot_be_listed_is_named_and_stops_no_day(shop, server):
    folder = server.put(NAME, sale()).parent
    server.put("locked/other.csv", sale(order="B"))
    (folder / "above").symlink_to(folder)
    faults = shop.build()
    assert list(faults) == ["kasir/locked"]
    assert str(faults["kasir/locked"]).startswith("kasir/locked: it cannot be opened")
    assert shop.gold() == ["Bogor,1,1000"]


def test_a_mistyped_folder_is_named_and_an_empty_one_is_not(shop, server):
    shop.drop_day(DAY)
    shop.configure(server.settings(folder="inn"))
    assert "no such folder" in str(shop.build()["kasir"])
    assert shop.gold() == ["Bogor,1,1000"]
    shop.configure(server.settings())
    assert shop.build() == {}


def test_a_wrong_password_or_option_fails_at_once_and_an_outage_is_retried(shop, server):
    shop.configure(server.settings(password=TOKEN + "x"))
    faults = [listing_fault(shop)]
    shop.configure(server.settings(options="colour = 1"))
    faults.append(listing_fault(shop))
    shop.configure(server.settings())
    server.close()
    faults.append(listing_fault(shop))
    assert [(fault.code, fault.transient) for fault in faults] == [
        ("credentials", False),
        ("remote", False),
        ("network", True),
    ]
    assert TOKEN not in str(faults)


def test_a_changed_host_key_gets_no_password_until_it_is_confirmed(shop, sftp):
    listing = shop.inbox().look()
    sftp.key, sftp.passwords = paramiko.ECDSAKey.generate(), []
    assert shop.inbox().read(listing).unread[f"kasir/{NAME}"].fault.code == "host_key"
    fault = listing_fault(shop)
    assert (fault.code, fault.transient, sftp.passwords) == ("host_key", False, [])
    assert f'host_key = "{sftp.key.fingerprint}"' in fault.fix
    shop.configure(sftp.settings(options=f'host_key = "{sftp.key.fingerprint}"'))
    assert shop.build() == {}
    assert shop.gold() == ["Bogor,1,1000"]


def test_a_stated_or_known_host_key_guards_the_first_contact(shop, sftp, tmp_path):
    other = paramiko.ECDSAKey.generate()
    shop.configure(sftp.settings(options=f'host_key = "{other.fingerprint}"'))
    assert listing_fault(shop).code == "host_key"
    shop.configure(sftp.settings())
    (tmp_path / ".ssh").mkdir()
    (tmp_path / ".ssh/known_hosts").write_text(
        f"[127.0.0.1]:{sftp.port} {other.get_name()} {other.get_base64()}\n"
    )
    assert listing_fault(shop).code == "host_key"
    assert sftp.passwords == []


def test_a_key_file_logs_in(shop, sftp, tmp_path):
    shop.configure(sftp.settings(password="", options='key_filename = "~/key"'))
    assert "key file is not there" in listing_fault(shop).cause
    paramiko.ECDSAKey.generate().write_private_key_file(tmp_path / "key")
    assert listing_fault(shop).code == "credentials"
    sftp.user_key.write_private_key_file(tmp_path / "key")
    assert shop.build() == {}
    assert shop.gold() == ["Bogor,1,1000"]


def test_ftp_over_tls_checks_the_certificate(shop, tmp_path, monkeypatch):
    pytest.importorskip("OpenSSL")
    certificate = self_signed(tmp_path / "server.pem")
    with closing(Ftp(tmp_path / "server", certificate=certificate)) as server:
        server.put(NAME, sale())
        shop.configure(server.settings(options="tls = true"))
        assert "certificate is not trusted" in listing_fault(shop).cause
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert shop.build() == {}
    assert shop.gold() == ["Bogor,1,1000"]


@pytest.mark.parametrize("kind", ["sftp", "ftp"])
def test_a_run_during_a_slow_upload_publishes_only_the_whole_file(shop, tmp_path, kind):
    finished, rows = threading.Event(), [0]

    def upload(path):
        while not finished.wait(0.5):
            with path.open("a") as file:
                rows[0] += 1
                file.write(line(rows[0]) + "\n")

    with closing(SERVERS[kind](tmp_path / "server")) as server:
        shop.configure(server.settings())
        uploader = threading.Thread(target=upload, args=(server.put(NAME, HEADER + "\n", age_s=0),))
        uploader.start()
        try:
            result = shop.cli("run", DAY, status=1)
        finally:
            finished.set()
            uploader.join()
        assert "still being written" in result.stdout + result.stderr
        assert shop.gold() is None
        shop.cli("run", DAY)
    assert shop.gold() == [f"Bogor,{rows[0]},{rows[0] * 1000}"]
