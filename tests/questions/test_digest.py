import json
import os
from datetime import datetime, time, timedelta

import pytest

from tests.report.scenes import export, last_days
from tests.shop import line, noon_timezone
from tokokita_assets.alerts.incidents import review
from tokokita_assets.alerts.outbox import Outbox, editing_outbox


@pytest.fixture
def configure(shop, webhook):
    def configure(text=""):
        shop.configure(
            f'{noon_timezone()}{text}\n[sources.pasar]\nname = "Pasar Pagi"\n[digest]\nurls = {json.dumps([webhook.url])}'
        )

    configure()
    return configure


def digests(shop, **options):
    assert shop.build() == {}
    review(shop.home, **options)
    return [message for message in Outbox.load(shop.home).messages if message.audience == "digest"]


@pytest.mark.system
def test_it_goes_once_when_yesterday_is_whole(shop, webhook, configure):
    configure('language = "id"')
    days = last_days(shop, 9)
    export(shop, "web", days)
    export(shop, "pasar", days[:-1], lambda day: 300_000)
    assert digests(shop) == []

    rejected = line("X", days[-1], price=7000, status="entah")
    shop.drop("pasar/kemarin.csv", [*(line(f"P{n}", days[-1], price=20_000) for n in range(20)), rejected])
    assert digests(shop, held=[days[0]]) == []
    shop.cli("run")
    shop.cli("run")
    (digest,) = webhook.alerts
    assert digest["title"].endswith(": Rp500.000")
    first, against, *rest = digest["message"].splitlines()
    assert first == "Rp500.000 dari 21 pesanan"
    assert against.startswith("▲ 25,0% dibanding ")
    assert rest == [
        "Pasar Pagi: Rp400.000",
        "web: Rp100.000",
        "Rp7.000 tidak dihitung karena barisnya ditolak.",
    ]


def test_it_goes_when_a_source_is_late_and_the_next_one_tells_what_changed(shop, configure):
    days = last_days(shop, 9)
    export(shop, "web", days)
    export(shop, "pasar", days[:-2])
    configure("wait_for_files_hours = 1")
    (digest,) = digests(shop)
    assert digest.title.endswith(": Rp100,000 so far")
    assert "web: Rp100,000\nPasar Pagi: export still to come\n" in digest.body
    assert "Provisional: " in digest.body
    assert "▼" not in digest.body

    export(shop, "pasar", days[-2:])
    shop.drop("web/correction.csv", [line(f"web{days[2]}", days[2], price=100_000, status="batal")])
    assert digests(shop) == [digest]
    with editing_outbox(shop.home) as outbox:
        outbox.digest.day -= timedelta(days=1)
    (digest,) = digests(shop)
    assert f"Now whole: {days[-2].day} {days[-2]:%b}, Rp200,000" in digest.body
    assert f"Restated: {days[2].day} {days[2]:%b}, from Rp200,000 to Rp100,000" in digest.body


def test_a_weekly_channel_that_is_not_due_does_not_hold_it_back(shop, configure):
    days = last_days(shop, 38)
    export(shop, "web", days)
    for start in range(0, 35, 7):
        week = days[start : start + 7]
        name = f"pasar/export_{week[0]:%Y%m%d}_{week[-1]:%Y%m%d}.csv"
        saved = datetime.combine(days[start + 7], time(8), shop.home.load_settings().zone).timestamp()
        os.utime(shop.drop(name, [line(f"P{day}", day) for day in week]), (saved, saved))
    (digest,) = digests(shop)
    assert digest.title.endswith(": Rp100,000 so far")
    assert not any(source.is_late for source in shop.states().snapshot.sources())
