"""The outbox's messages on their way to real loopback servers."""

import json
import time

import apprise
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.servers import TOKEN, Webhook, alert_settings
from tokokita_assets.alerts.delivery import check_targets, deliver, delivery_summary, wait_for
from tokokita_assets.alerts.fitting import fitted
from tokokita_assets.alerts.outbox import Message, Outbox, editing_outbox, post_once
from tokokita_assets.alerts.targets import targets_of
from tokokita_assets.alerts.transport import _fit_to
from tokokita_assets.errors import UsageError

LONG = "\n".join(
    [
        "Days: 2026-11-01 to 2026-11-05",
        "Cause: " + "quality gate failed " * 200,
        "File: " + "Order.all.20261101_20261130.xlsx, " * 100,
        "Fix: correct the rows",
        "Then: tokokita run 2026-11-01 2026-11-05 --home /var/lib/tokokita",
        "Run: http://127.0.0.1:3000/runs/3f1c9a52-7d0e-4b8a-9c41-0a6de2b7f815",
        "Key: 5b0e7c1d92a4f368",
    ]
)


def post(shop, title, body="Body", tone="failure", **fields):
    post_once(shop.home, Message(key=title, tone=tone, title=title, body=body, **fields))


def age_tries(shop, seconds):
    with editing_outbox(shop.home) as outbox:
        for tried in (tried for message in outbox.messages for tried in message.tries.values()):
            tried.since -= seconds


def send(shop):
    settings = shop.home.load_settings()
    wait_for(deliver(shop.home, settings, now=True), 120)
    return delivery_summary(shop.home, settings, since=0)


def test_the_digest_and_the_alerts_each_reach_only_their_own_targets(shop, webhook):
    with Webhook() as owner:
        shop.configure(f"{alert_settings(webhook)}[digest]\nurls = {json.dumps([owner.url])}")
        post(shop, "alert")
        post(shop, "digest", audience="digest")
        owner.answer = 500
        assert send(shop) == (
            'Sent "alert" to target 1 (json). "digest" is waiting (digest target 1 (json): answered HTTP 500).'
        )
        owner.answer = 200
        send(shop)
        assert (webhook.titles, owner.titles) == (["alert"], ["digest"])
    assert Outbox.load(shop.home).messages == []


def test_a_bad_digest_url_is_a_settings_error(shop):
    shop.configure(f'[digest]\nurls = ["nosuch://{TOKEN}"]')
    with pytest.raises(UsageError, match=r"digest.urls: digest target 1 \(nosuch\) is not a valid"):
        check_targets(shop.home.load_settings())


@pytest.mark.parametrize("status", [400, 500])
def test_later_messages_pass_a_refused_one_and_the_other_target_is_told_once(shop, webhook, status):
    with Webhook() as other:
        shop.configure(alert_settings(webhook, other))
        webhook.answer = lambda alert: status if alert["title"] == "bad" else 200
        post(shop, "bad")
        post(shop, "good")
        send(shop)
        assert f'"bad" is waiting (target 1 (json): answered HTTP {status})' in send(shop)
        age_tries(shop, 86_401)
        send(shop)
    assert webhook.titles == ["good"]
    assert other.titles == ["bad", "good", "TokoKita: target 1 (json) does not take its messages"]
    assert TOKEN not in str(other.alerts)
    assert Outbox.load(shop.home).messages == []


def test_an_outage_keeps_the_order_loses_nothing_and_is_told_when_it_lasts(shop, webhook):
    with Webhook() as other:
        shop.configure(alert_settings(webhook, other))
        webhook.answer = 503
        post(shop, "first")
        post(shop, "resolved", "Resolves: first", "success")
        send(shop)
        assert other.titles == ["first", "resolved"]
        age_tries(shop, 30 * 86_400)
        send(shop)
        webhook.answer = 200
        send(shop)
    assert webhook.titles == ["first", "resolved"]
    assert other.titles[2:] == ["TokoKita: target 1 (json) does not take its messages"]


def test_an_alert_does_not_follow_its_own_resolution(shop, webhook):
    shop.configure(alert_settings(webhook))
    webhook.answer = lambda alert: 413 if alert["type"] == "failure" else 200
    post(shop, "first")
    post(shop, "resolved", "Resolves: first", "success")
    send(shop)
    assert (webhook.titles, Outbox.load(shop.home).messages) == (["resolved"], [])


def test_a_dead_recipient_does_not_make_the_others_get_a_message_again(shop, webhook, mail):
    webhook.url = f"waha://{TOKEN}@127.0.0.1:{webhook.port}/6281200000001/6281200000002"
    webhook.answer = lambda sent: 400 if "0001" in sent["chatId"] or len(sent["text"]) > 4096 else 200
    mail.url = mail.url.replace("to=data@", "to=gone@example.com,data@")
    shop.configure(alert_settings(webhook, mail))
    post(shop, "alert", LONG)
    send(shop)
    assert "reached only some of its recipients" in send(shop)
    (text,) = [sent["text"] for sent in webhook.alerts if "Cause: quality" in sent["text"]]
    assert text.endswith("Key: 5b0e7c1d92a4f368")
    assert [message["To"] for message in mail.messages if message["Subject"] == "alert"] == [
        "data@example.com"
    ]
    assert "6281200000002" not in (shop.home.state / "alerts.json").read_text()


@pytest.mark.parametrize(
    ("url", "limit", "kept"),
    [
        (
            "whatsapp://token@12345678901234/6281200000001",
            1024,
            ["Days", "Cause", "File", "Fix", "Then", "Run", "Key"],
        ),
        (f"twilio://AC{'a' * 32}:{'b' * 32}@15550000001/6281200000001", 160, ["Days", "Key"]),
    ],
)
def test_a_message_is_fitted_to_its_service(url, limit, kept):
    message = Message(key="k", tone="failure", title="TokoKita: clean_orders failed for 5 days", body=LONG)
    body = _fit_to(apprise.Apprise.instantiate(url), message)
    assert len(f"{message.title}\r\n{body}") <= limit
    assert [line.partition(":")[0] for line in body.splitlines()] == kept


@given(st.lists(st.text(max_size=200), min_size=1, max_size=12), st.integers(0, 600))
def test_any_text_fits_and_one_that_fits_is_unchanged(lines, room):
    def size(text):
        return len(text.encode())

    body = "\n".join(lines)
    assert size(fitted(body, room, size)) <= room
    assert fitted(body, size(body), size) == body


@pytest.mark.system
def test_a_slow_target_gets_its_ten_seconds(shop, webhook):
    shop.configure(alert_settings(webhook))
    webhook.answer = lambda _: time.sleep(6) or 200
    post(shop, "alert")
    assert send(shop) == 'Sent "alert" to target 1 (json).'


def test_an_alert_stored_by_the_first_release_is_sent_even_after_the_clock_is_set_back(shop, webhook):
    shop.configure(alert_settings(webhook))
    (target,) = targets_of(shop.home.load_settings())
    tries = {target.id: {"count": 2, "next_at": time.time() + 86_400, "answer": "answered HTTP 500"}}
    message = {
        "key": "k",
        "tone": "failure",
        "title": "old",
        "body": "b",
        "at": 1.0,
        "sent_to": [],
        "tries": tries,
    }
    shop.home.state.mkdir()
    (shop.home.state / "alerts.json").write_text(
        json.dumps({"format": 1, "incidents": [], "messages": [message]})
    )
    wait_for(deliver(shop.home, shop.home.load_settings()), 120)
    assert webhook.titles == ["old"]
