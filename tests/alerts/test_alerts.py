"""Alerts through the CLI and the sensors' own code, to real loopback servers."""

import re

import dagster as dg
import pytest

from tests.servers import TOKEN, Webhook, alert_settings
from tests.shop import DAY, QUICK_RETRIES, line, noon_timezone, november, wait_until
from tokokita_assets.alerts.outbox import Outbox
from tokokita_assets.alerts.wording import inert


def tick(runs):
    """One tick of the alert sensor, and the deliveries that it starts."""
    runs.tick("alert_outbox")
    wait_until(lambda: not Outbox.load(runs.shop.home).messages, 30, "delivery")


def configure(shop, webhook, top='deadline = "23:00"', extra=""):
    shop.configure(f"{noon_timezone()}{top}\n{QUICK_RETRIES}{alert_settings(webhook, extra=extra)}")


@pytest.mark.system
def test_thirty_days_give_one_alert_and_then_one_resolved_notice(shop, runs, webhook, mail):
    shop.configure(f'{noon_timezone()}deadline = "23:00"\n{alert_settings(webhook, mail)}')
    for day in november(1, 30):
        shop.drop_bad_day(day)
    outputs = [shop.cli("run", status=1), shop.cli("run", status=1)]
    tick(runs)
    (alert,) = webhook.alerts
    assert alert["title"] == "TokoKita: clean_orders failed for 30 days"
    for part in (
        "Days: 2026-11-01 to 2026-11-30\nStage: clean_orders\n",
        "1 bad quantity",
        "File: pesanan_2026-11-01.csv",
        "Attempts: 1",
        f"Then: tokokita run 2026-11-01 2026-11-30 --home {shop.root}",
        f"Run: http://127.0.0.1:3000/runs/{runs.instance.get_runs()[-1].run_id}",
    ):
        assert part in alert["message"]

    for day in november(1, 30):
        shop.drop_day(day)
    outputs.append(shop.cli("run", "2026-11-01", "2026-11-29"))
    assert len(webhook.alerts) == 1
    outputs += [shop.cli("run"), shop.cli("run"), shop.cli("status")]
    assert webhook.titles[1:] == ["TokoKita: resolved: 30 days"]
    assert "Resolves: " + re.search(r"Key: (\w+)", alert["message"])[1] in webhook.alerts[1]["message"]
    assert [message["Subject"] for message in mail.messages] == webhook.titles
    assert shop.files_holding(TOKEN) == ["tokokita.toml"]
    assert not any(TOKEN in output.stdout + output.stderr for output in outputs)


@pytest.mark.system
def test_an_alert_outlasts_every_kind_of_outage_and_a_healthy_target_gets_it_once(shop, webhook):
    with Webhook() as healthy:
        shop.configure(alert_settings(webhook, healthy))
        shop.drop("notes.txt", "hello")
        webhook.stop()
        outputs = [shop.cli("run", status=1)]
        webhook.start()
        for webhook.answer in (500, 429, "hang"):
            outputs.append(shop.cli("run", status=1))
            assert (webhook.alerts, healthy.titles) == ([], ["TokoKita: cannot read notes.txt"])
            if webhook.answer == 500:
                assert shop.status()["pending_alerts"][0]["waiting_for"] == {
                    "target 1 (json)": "answered HTTP 500"
                }
        webhook.answer = 200
        shop.cli("run", status=1)
        assert webhook.alerts == healthy.alerts
    assert shop.status()["pending_alerts"] == []
    assert shop.files_holding(TOKEN) == ["tokokita.toml"]
    assert not any(TOKEN in output.stdout + output.stderr for output in outputs)


@pytest.mark.system
def test_an_alert_with_no_target_is_kept_for_one_that_is_set_later(shop, webhook):
    shop.drop("notes.txt", "hello")
    assert "alert: TokoKita: cannot read notes.txt" in shop.cli("run", status=1).stderr
    assert "cannot read notes.txt (no target is set)" in shop.cli("status").stdout
    shop.env["TOKOKITA_ALERT_URLS"] = webhook.url
    shop.cli("run", status=1)
    assert webhook.titles == ["TokoKita: cannot read notes.txt"]


@pytest.mark.parametrize("on_retry", [False, True])
def test_a_retry_is_told_only_on_request(shop, runs, webhook, on_retry):
    configure(
        shop,
        webhook,
        'deadline = "23:00"\nwait_for_files_hours = 80000',
        f"on_retry = {str(on_retry).lower()}",
    )
    runs.execute([DAY])
    tick(runs)
    retries = [f"TokoKita: raw_orders will be retried for {DAY}"] * 2 * on_retry
    assert webhook.titles == [*retries, f"TokoKita: raw_orders failed for {DAY}"]
    assert "Attempts: 3" in webhook.alerts[-1]["message"]


def test_a_missed_deadline_names_the_source_once_and_a_good_night_calls_the_heartbeat(shop, runs, webhook):
    heartbeat = f'heartbeat_url = "http://127.0.0.1:{webhook.port}/{TOKEN}"\n[sources.kasir]\nrequired = true'
    configure(shop, webhook, top='deadline = "06:00"', extra=heartbeat)
    day = str(shop.home.load_settings().yesterday())
    tick(runs)
    runs.execute([day])
    tick(runs)
    assert webhook.titles == [f"TokoKita: no gold for {day} by 06:00"]
    assert "required source kasir" in webhook.alerts[0]["message"]
    assert webhook.pings == 0

    shop.drop(f"kasir/pesanan_{day}.csv", [line(day=day)])
    runs.execute([day])
    tick(runs)
    wait_until(lambda: Outbox.load(shop.home).heartbeat_day)
    tick(runs)
    assert (webhook.titles[1:], webhook.pings) == ([f"TokoKita: resolved: {day}"], 1)


def test_a_failure_that_comes_back_is_told_again(shop, runs, webhook):
    configure(shop, webhook)
    for drop in (shop.drop_bad_day, shop.drop_day, shop.drop_bad_day):
        drop(DAY)
        runs.execute([DAY])
        tick(runs)
    assert [alert["type"] for alert in webhook.alerts] == ["failure", "success", "failure"]


def test_a_failure_of_ones_own_job_is_told_without_its_text(shop, runs, webhook):
    configure(shop, webhook)

    @dg.op
    def export():
        raise KeyError("a buyer's name")

    @dg.job
    def mine():
        export()

    for _ in range(2):
        mine.execute_in_process(instance=runs.instance, raise_on_error=False)
        tick(runs)
    assert webhook.titles == ["TokoKita: a run of mine failed"]
    assert "the step export raised KeyError" in webhook.alerts[0]["message"]
    assert "buyer" not in webhook.alerts[0]["message"]


def test_broken_settings_are_told_through_the_last_good_ones(shop, runs, webhook):
    configure(shop, webhook)
    sensor = runs.definitions().resolve_sensor_def("alert_outbox")
    shop.configure("timezone = 7")
    sensor(dg.build_sensor_context(instance=runs.instance))
    assert wait_until(lambda: webhook.titles) == ["TokoKita: the pipeline cannot run"]


def test_text_from_a_file_is_no_markup_link_or_mention(shop, runs, webhook):
    configure(shop, webhook)
    shop.drop(
        "@here <!channel>.csv",
        [line(order, status="<b>*x*</b> @all [a](http://x.example) `y`") for order in "ABCDEFGH"],
    )
    runs.execute([DAY])
    tick(runs)
    text = webhook.alerts[0]["message"].partition("Then:")[0]
    assert "channel" in text
    assert "x.example" in text
    assert not re.search(r"[<>@*`]|\]\(|://", text)
    assert inert("pesanan_2026-11-02.csv [layouts.native]") == "pesanan_2026-11-02.csv [layouts.native]"


def test_alert_test_says_what_each_target_answered(shop, webhook, mail):
    assert "no alert target" in shop.cli("alert-test", status=2).stderr
    shop.configure(alert_settings(mail, webhook))
    webhook.answer = 403
    assert (
        shop.cli("alert-test", status=1).stdout
        == "target 1 (mailto): delivered\ntarget 2 (json): failed: answered HTTP 403\n"
    )
    assert len(mail.messages) == 1


def test_a_bad_url_is_a_settings_error_that_does_not_show_it(shop):
    shop.configure(f'[alerts]\nurls = ["nosuch://{TOKEN}"]')
    error = shop.cli("run", status=2).stderr
    assert "alerts.urls: target 1 (nosuch) is not a valid" in error
    assert TOKEN not in error
