"""The outbox's messages on their way to real loopback servers."""

import json

import pytest

from tests.servers import TOKEN, Webhook, alert_settings
from tokokita_assets.alerts.delivery import check_targets, deliver, delivery_summary, wait_for
from tokokita_assets.alerts.outbox import Message, Outbox, post_once
from tokokita_assets.errors import UsageError


def post(shop, title, body="Body", **fields):
    post_once(shop.home, Message(key=title, tone="failure", title=title, body=body, **fields))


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
