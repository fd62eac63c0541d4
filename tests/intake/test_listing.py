"""One bad entry in the inbox is reported by name, and stops no day."""

import errno
import os
import socket

import pytest

from tests.servers import TOKEN
from tests.shop import DAY, line
from tokokita_assets.errors import PipelineError
from tokokita_assets.intake.listing import list_folder


@pytest.fixture
def locked(monkeypatch):
    """The names of folders that may not be listed. No file mode would hold back root."""
    names = set()

    def scandir(path, real=os.scandir):
        if str(path).rpartition("/")[2] in names:
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), path)
        return real(path)

    monkeypatch.setattr(os, "scandir", scandir)
    return names


def test_links_pipes_and_sockets_are_named(shop, monkeypatch):
    shop.drop_day(DAY)
    inbox = shop.home.inbox
    for name, target in {"self": "self", "a": "b", "b": "a", "gone.csv": "nowhere", "above": inbox}.items():
        (inbox / name).symlink_to(target)
    os.mkfifo(inbox / "pipe.csv")
    monkeypatch.chdir(inbox)  # A socket's path must be short.
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("socket")
    faults = shop.build()
    assert {name: fault.code for name, fault in faults.items()} == {
        **dict.fromkeys(["self", "a", "b", "gone.csv"], "broken_link"),
        **dict.fromkeys(["pipe.csv", "socket"], "not_a_file"),
    }
    assert all(str(fault).startswith(f"{name}: ") and not fault.transient for name, fault in faults.items())
    assert shop.gold() == ["Bogor,1,1000"]


def test_a_folder_that_cannot_be_listed_is_named_until_it_can(shop, locked):
    shop.drop_day(DAY)
    shop.drop("lost+found/pesanan_2026-11-03.csv", [line("B", "2026-11-03")])
    locked.add("lost+found")
    assert "lost+found: it cannot be opened (Permission denied)" in str(shop.build()["lost+found"])
    assert shop.gold() == ["Bogor,1,1000"]
    locked.clear()
    assert [(entry.name, entry.fault) for entry in list_folder(shop.home.inbox)] == [
        ("lost+found/pesanan_2026-11-03.csv", None),
        (f"pesanan_{DAY}.csv", None),
    ]
    assert "lost+found" not in shop.build()


def test_only_the_inbox_itself_fails_the_listing(shop, locked, tmp_path):
    assert list_folder(tmp_path / "not made yet") == []
    (tmp_path / "share").symlink_to("not mounted")
    with pytest.raises(FileNotFoundError):
        list_folder(tmp_path / "share")
    locked.add("inbox")
    with pytest.raises(PermissionError):
        list_folder(shop.home.inbox)


@pytest.mark.parametrize("scheme", ["http", "https", "gs", "file"])
def test_another_scheme_is_a_settings_error(shop, scheme):
    shop.configure(f'[sources.web]\nurl = "{scheme}://toko:{TOKEN}@127.0.0.1/orders"')
    with pytest.raises(PipelineError) as caught:
        shop.home.load_settings()
    assert caught.value.exit_status == 2
    assert f"sources.web.url: {scheme}:// is not supported" in str(caught.value.fault)
    assert TOKEN not in str(caught.value.fault)
