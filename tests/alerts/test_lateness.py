"""Alerts come only when something is really late, on a controlled clock."""

import random
import tomllib
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest
import time_machine

from tests.exports import (
    TILL,
    lazada,
    native,
    nov,
    order,
    orders,
    revenue,
    save,
    shopee,
    shopify,
    tiktok,
    till,
)
from tests.shop import line
from tokokita_assets.alerts.incidents import review, tell_of_broken_settings
from tokokita_assets.alerts.outbox import Outbox, editing_outbox
from tokokita_assets.errors import Fault
from tokokita_assets.lake.failures import Failure
from tokokita_assets.lake.schedule import next_runs
from tokokita_assets.ledger.rhythm import Rhythm

ZONE = ZoneInfo("Asia/Jakarta")
MONDAY = date(2026, 10, 5)
TARGET = '[alerts]\nurls = ["json://127.0.0.1:9/never-sent"]\n'


def at(day, hour, minute=0):
    day = date.fromisoformat(nov(day)) if not isinstance(day, date) else day
    return datetime.combine(day, time(hour, minute), ZONE)


def told(shop):
    """What a review posts. Nothing is delivered here, so the outbox is emptied by hand."""
    review(shop.home, watch_deadline=True)
    with editing_outbox(shop.home) as outbox:
        messages, outbox.messages = outbox.messages, []
    return messages


def titles(shop):
    return [message.title.removeprefix("TokoKita: ") for message in told(shop)]


def day_after(days):
    return MONDAY + timedelta(days)


@pytest.mark.parametrize(
    ("arrivals", "hour", "lag", "day", "expected"),
    [
        (range(15), 8, 1, 14, 15),
        ([n for n in range(19) if n % 7 < 5], 8, 1, 18, 21),
        ([n for n in range(19) if n % 7 < 5 and n != 9], 8, 1, 22, 23),
        ([0, 7, 14], 9, 1, 14, 21),
        ([2, 9, 16], 9, 3, 14, 23),
        ([n for n in range(20) if n % 7 < 6], 21, 0, 20, 21),
        ([0, 3, 6, 9, 12, 15], 8, 1, 15, 18),
        ([27, 57, 88], 10, 1, 90, 119),
        (range(5), 8, 1, 4, None),
    ],
    ids=[
        "mornings",
        "weekdays",
        "a holiday",
        "weekly",
        "to last Sunday",
        "till",
        "every third",
        "monthly",
        "new",
    ],
)
def test_the_next_export_is_expected_by_the_sources_rhythm(arrivals, hour, lag, day, expected):
    covered = {}
    for arrival in arrivals:
        for number in range(-30, arrival - lag + 1):
            covered.setdefault(day_after(number).toordinal(), at(day_after(arrival), hour).timestamp())
    assert Rhythm(covered, ZONE).expected(day_after(day)) == (expected and at(day_after(expected), hour))


@pytest.mark.system
def test_eight_weeks_give_no_false_alert_and_one_alert_for_a_channel_that_stops(shop):
    rng, alerts, failures = random.Random(8), [], []
    shop.configure(TILL + TARGET)
    stops, resumes = at(day_after(37), 0), at(day_after(44), 0)

    def export(layout, now, days):
        them = [
            order(int(f"{day:%m%d}{n}"), str(day), 10 + n, at=f"{1 + 4 * n:02}:00")
            for day in (now.date() - timedelta(back) for back in range(days, -1, -1))
            for n in range(6)
            if day >= MONDAY and at(day, 1 + 4 * n) <= now
        ]
        shop.drop(f"{layout.__name__}-{now:%m%d}.csv", layout(*them), f"{now:%Y-%m-%dT%H:%M}")

    with time_machine.travel(at(MONDAY, 0)) as clock:
        for day in map(day_after, range(1, 57)):
            events = [(at(day, hour), None) for hour in (0, 2, 6, 7, 10, 11, 12, 15, 23)]
            for layout in (shopee, tiktok, lazada) if day.weekday() < 5 else ():
                moment = at(day, 7, 15) + timedelta(minutes=rng.randrange(105))
                events += [] if layout is tiktok and stops <= moment < resumes else [(moment, layout)]
            events += [(at(day, 9, rng.randrange(60)), shopify)] * (day.weekday() == 0)
            for now, layout in sorted(
                [*events, (at(day, 21, rng.randrange(40)), till)], key=lambda it: it[0]
            ):
                clock.move_to(now)
                if layout is till:
                    amounts = [day.day * 10 + n for n in range(6)]
                    shop.drop(f"kasir/{day}.csv", till(str(day), amounts), f"{now:%Y-%m-%dT%H:%M}")
                elif layout:
                    export(layout, now, 10)
                if layout:
                    shop.inbox().read(shop.inbox().look())
                    continue
                states = shop.states()
                for run in next_runs(states, states.known_days):
                    failures += shop.build(*map(str, run.days)).values()
                assert not states.snapshot.must_wait(day - timedelta(1)), "the nightly run would fail"
                alerts += [(now, message) for message in told(shop)]
        assert revenue(shop, *map(str, map(day_after, range(7, 56)))).count(None) == 0

    assert failures == []
    (late_at, late), (resolved_at, resolved) = (it for it in alerts if it[0] > at(day_after(14), 12))
    assert (late.title, resolved.title) == (
        "TokoKita: tiktok is late",
        "TokoKita: resolved: tiktok and 2026-11-10",
    )
    assert at(stops.date(), 10) <= late_at <= at(stops.date(), 12)
    assert resumes < resolved_at < resumes + timedelta(days=1)


def test_a_late_source_is_told_once_and_its_until_line_ends_it(shop):
    shop.configure(TARGET)
    with time_machine.travel(at(8, 8)) as clock:
        save(shop, "own.csv", 8, native(*orders(1, 7)))
        save(shop, "toko lama/a.csv", 7, shopee(*orders(1, 6)))
        shop.build()
        clock.move_to(at(8, 23))
        assert titles(shop) == []
        clock.move_to(at(9, 0, 1))
        (alert,) = told(shop)
        assert alert.title == "TokoKita: toko lama is late"
        assert alert.body.startswith("Days: 2026-11-07 to 2026-11-08\n")
        assert titles(shop) == []
        fix = alert.body.partition("tokokita.toml:\n")[2].rpartition("\nKey")[0]
        assert tomllib.loads(fix) == {"sources": {"toko lama": {"until": date(2026, 11, 6)}}}
        shop.configure(TARGET + fix)
        shop.build()
        assert (revenue(shop, 7), titles(shop)) == ([10], ["resolved: toko lama and 2 days"])


def test_a_new_shop_that_stops_exporting_is_told_but_old_exports_are_history(shop, tmp_path):
    with time_machine.travel(at(3, 8)) as clock:
        save(shop, "a.csv", 3, shopee(*orders(1, 2)))
        shop.build()
        clock.move_to(at(5, 0, 1))
        assert titles(shop) == ["shopee is late"]
    with time_machine.travel(at(30, 8)):
        history = type(shop)(tmp_path / "history")
        save(history, "a.csv", 9, shopee(*orders(1, 8)))
        history.build()
        assert titles(history) == []


def test_a_deadline_applies_as_it_is(shop):
    shop.configure('deadline = "10:00"\n')
    with time_machine.travel(at(3, 9, 59)) as clock:
        save(shop, "a.csv", 2, shopee(*orders(1, 2)))
        shop.build()
        assert titles(shop) == []
        clock.move_to(at(3, 10))
        (alert,) = told(shop)
        assert (alert.title, titles(shop)) == ("TokoKita: no gold for 2026-11-02 by 10:00", [])
        assert "waits for shopee" in alert.body


def test_only_a_restatement_that_cancellations_do_not_explain_is_told(shop):
    them = orders(1, 2, a_day=4)
    for day, change in enumerate([{}, {"status": "batal"}, {"amount": 12}, {"amount": 90}], 3):
        changed = {"status": "batal"} | change if day == 4 else {}
        them[0], them[5] = them[0]._replace(**changed), them[5]._replace(**{} if changed else change)
        save(shop, "a.csv", day, native(*them))
        shop.build()
        assert titles(shop) == (["restated: 2026-11-02"] if day == 6 else [])
    (cancelled,), (_, corrected) = (shop.state(nov(day)).record.restatements for day in (1, 2))
    assert [(it.order_id, it.why) for it in (*cancelled.changes, *corrected.changes)] == [
        ("100", "cancelled"), ("201", "corrected"),
    ]  # fmt: skip


def test_an_unknown_status_below_the_gate_is_told_once_and_its_money_is_shown(shop):
    for day in (1, 2):
        unknown = [line(f"{day}U{n}", nov(day), price=100, status="ditahan") for n in range(2)]
        shop.drop_day(nov(day), [*unknown, *(line(f"{day}-{n}", nov(day)) for n in range(30))])
        shop.build()
        alerts = told(shop)
        assert [('"ditahan"' in it.body, "Rp200" in it.body) for it in alerts] == [(True, True)] * (day == 1)
    for command in (["status"], ["run", nov(1)]):
        assert "Rp200 left out in rejected rows" in shop.cli(*command).stdout


def test_incidents_end_when_settings_are_mended_or_their_day_or_target_is_gone(shop):
    shop.configure(TARGET)
    for _ in range(2):
        for _ in range(2):
            tell_of_broken_settings(shop.home, shop.home.load_settings(), Fault("usage", "a typo", "mend it"))
        assert titles(shop) == ["the pipeline cannot run", "resolved: settings"]

    shop.drop_bad_day(nov(2))
    fault = shop.build()[nov(2)]
    day = date(2026, 11, 2)
    inputs = shop.states().snapshot.day_inputs(day)
    Failure(kind="failed", stage="clean_orders", fault=fault, inputs=inputs, run_id="r").save(shop.home, day)
    assert titles(shop) == ["clean_orders failed for 2026-11-02"]
    shop.configure("start_date = 2026-11-03\n" + TARGET)
    review(shop.home)
    assert [message.title for message in Outbox.load(shop.home).messages] == [
        "TokoKita: resolved: 2026-11-02"
    ]
    with editing_outbox(shop.home) as outbox:
        outbox.messages[0].sent_to.append("a target that has been removed")
    shop.configure("start_date = 2026-11-03\n")
    review(shop.home)
    assert (Outbox.load(shop.home).incidents, Outbox.load(shop.home).messages) == ([], [])
