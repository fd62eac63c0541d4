"""A seeded shop with careless habits, against a small model of what its gold must be after every step."""

import os
import random
import shutil
from dataclasses import dataclass
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
import time_machine

from tests.exports import TILL, Order, native, revenue, shopee, till
from tests.shop import Shop
from tokokita_assets.ledger import retractions
from tokokita_assets.ledger.journal import load_ledger

ZONE = ZoneInfo("Asia/Jakarta")
START = datetime(2026, 11, 1, tzinfo=ZONE)
LAYOUTS = {"pasar": (shopee, "Batal"), "web": (native, "batal")}


@dataclass
class Export:
    source: str
    orders: dict
    saved: datetime
    text: str
    name: str = ""
    retracted: bool = False

    @property
    def days(self):
        return {int(it.time[8:10]) for it in self.orders.values()}

    def covers(self, day):
        closing = timedelta(hours=20 if self.source == "kasir" else 24)
        return day in self.days and self.saved >= START + timedelta(days=day - 1) + closing


class Life:
    def __init__(self, shop, rng, clock):
        self.shop, self.rng, self.clock, self.now = shop, rng, clock, START
        self.orders = {source: {} for source in LAYOUTS}
        self.exports, self.in_the_mail, self.till_days, self.names = [], [], set(), 0
        shop.configure(TILL)
        for source, orders in self.orders.items():
            for day in range(1, 30):
                for n, hour in enumerate((0, 1, 2, 3, 5, 13, 22)):
                    number = f"{source[0]}{rng.randrange(10**6)}-{day}{n}"
                    orders[number] = Order(number, f"2026-11-{day:02} {hour:02}:10", rng.randrange(10, 99))
        self.pass_time(54)

    def pass_time(self, hours):
        self.now += timedelta(hours=hours, minutes=2)
        self.clock.move_to(self.now)

    # What people do

    def wait(self):
        self.pass_time(self.rng.choice([3, 12, 24]))

    def customers_change_their_minds(self):
        source = self.rng.choice(list(LAYOUTS))
        for it in self.rng.sample(self._placed(source, 4), 3):
            change = {"status": LAYOUTS[source][1]} if self.rng.random() < 0.6 else {"amount": it.amount + 1}
            self.orders[source][it.id] = it._replace(**change)

    def _placed(self, source, days):
        first, now = f"{self.now - timedelta(days=days):%Y-%m-%d}", f"{self.now:%Y-%m-%d %H:%M}"
        return [it for it in self.orders[source].values() if first <= it.time <= now]

    def _take_export(self):
        source = self.rng.choice(list(LAYOUTS))
        placed = self._placed(source, self.rng.choice([1, 2, 3, 7]))
        return Export(source, {it.id: it for it in placed}, self.now, LAYOUTS[source][0](*placed))

    def _new_name(self, folder):
        self.names += 1
        return f"{folder}/ekspor-{self.names}.csv".lstrip("/")

    def _deliver(self, export, name):
        if all(export.text != other.text for other in self.exports):
            export.name = name
            self.exports.append(export)
            self.shop.drop(name, export.text, saved=f"{export.saved:%Y-%m-%dT%H:%M}")

    def download(self):
        export = self._take_export()
        folder = self.rng.choice(
            [export.source, f"{export.source}/2026-11", f"November 2026/{export.source}"]
        )
        self._deliver(export, self._new_name(folder))

    def download_over_the_last(self):
        export = self._take_export()
        self._deliver(export, f"{export.source}/orders_export.csv")

    def download_into_the_wrong_folder(self):
        export = self._take_export()
        kin = [it for it in self.exports if it.orders.keys() & export.orders.keys() and not it.retracted]
        if len(kin) > 1 and all(it.source in it.name for it in kin):
            self._deliver(export, self._new_name(self.rng.choice(["", "Unduhan", "kasir"])))

    def mail_an_export(self):
        self.in_the_mail.append(self._take_export())

    def open_the_mail(self):
        while self.in_the_mail:
            export = self.in_the_mail.pop()
            self._deliver(export, self._new_name(export.source))

    def copy_the_tills_files(self):
        for day in sorted(set(range(1, self.now.day)) - self.till_days):
            amounts = [100 * day + n for n in range(self.rng.randrange(5, 9))]
            orders = {(day, n): Order(n, f"2026-11-{day:02}", amount) for n, amount in enumerate(amounts)}
            saved = START + timedelta(days=day - 1, hours=21)
            self._deliver(
                Export("kasir", orders, saved, till(day, amounts)), f"kasir/kasir_2026-11-{day:02}.csv"
            )
            self.till_days.add(day)

    def tidy_the_inbox(self):
        files = sorted(path for path in self.shop.home.inbox.rglob("*") if path.is_file())
        for path in self.rng.sample(files, min(len(files), 2)):
            target = self.shop.home.inbox / self._new_name(
                self.rng.choice(["arsip", "arsip/lama", "salinan"])
            )
            target.parent.mkdir(parents=True, exist_ok=True)
            actions = [
                shutil.move,
                shutil.copyfile,
                lambda path, _: path.unlink(),
                lambda path, _: os.utime(path),
            ]
            self.rng.choice(actions)(path, target)

    def copy_the_home(self):
        self.names += 1
        copy = self.shop.root.with_name(f"copy-{self.names}")
        self.shop = Shop(shutil.copytree(self.shop.root, copy, copy_function=shutil.copyfile))

    def lose_the_index(self):
        if self.exports:
            self.shop.home.index_file.write_text("{")

    def retract_or_undo(self):
        if candidates := [it for it in self.exports if "ekspor-" in it.name]:
            export, home = self.rng.choice(candidates), self.shop.home
            settings = home.load_settings()
            ledger = load_ledger(home, settings)
            (content,) = (it.content for it in ledger.deliveries.values() if it.name == export.name)
            if export.retracted:
                retractions.undo(home, settings, ledger, content)
            else:
                retractions.retract(home, settings, ledger, export.name, content)
            export.retracted = not export.retracted

    # The model

    def expected_gold(self, day):
        live = sorted((it for it in self.exports if not it.retracted), key=lambda it: it.saved)
        by_source = {source: [it for it in live if it.source == source] for source in (*LAYOUTS, "kasir")}
        for exports in by_source.values():
            days = set().union(*(it.days for it in exports))
            is_expected = day in days or sum(earlier < day for earlier in days) >= 5
            if is_expected and not any(it.covers(day) for it in exports):
                return None
        newest = {
            key: it for export in live for key, it in export.orders.items() if int(it.time[8:10]) == day
        }
        return sum(it.amount for it in newest.values() if not it.status) if newest else None


HABITS = [
    *[Life.wait, Life.download, Life.download_over_the_last] * 3,
    *[Life.customers_change_their_minds, Life.tidy_the_inbox, Life.download_into_the_wrong_folder] * 2,
    Life.mail_an_export,
    Life.open_the_mail,
    Life.copy_the_tills_files,
    Life.copy_the_home,
    Life.lose_the_index,
    Life.retract_or_undo,
]


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.system) for seed in range(1, 6))])
def test_gold_equals_the_model_after_every_step(shop, seed):
    """So no gold file ever holds a partial day, and no whole day lacks one."""
    rng = random.Random(seed)
    with time_machine.travel(START) as clock:
        life, story = Life(shop, rng, clock), []
        for habit in rng.choices(HABITS, k=45):
            story.append(habit.__name__)
            life.pass_time(0)
            habit(life)
            assert life.shop.build() == {}, story
            days = range(1, life.now.day)
            assert revenue(life.shop, *days) == [life.expected_gold(day) for day in days], story
    assert any(revenue(life.shop, *days))
