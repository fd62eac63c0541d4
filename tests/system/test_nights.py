"""The schedule, the deadline and the failure sensor, on the real clock under a real `tokokita up`."""

from datetime import timedelta

import pytest

from tests.daemon import LOCATION
from tests.servers import alert_settings
from tests.shop import QUICK_RETRIES, noon_timezone, wait_until

pytestmark = pytest.mark.system
TICKS = """query($s: ScheduleSelector!) { scheduleOrError(scheduleSelector: $s) { ... on Schedule {
    scheduleState { ticks(statuses: [SKIPPED, SUCCESS, FAILURE]) { status skipReason runIds } } } } }"""


def test_nights_with_no_export(shop, up, webhook):
    zone = noon_timezone()

    def configure(text=""):
        shop.configure(f"{zone}start_date = 2026-11-01\n{text}\n{QUICK_RETRIES}{alert_settings(webhook)}")
        return shop.home.load_settings()

    def ticks():
        return up.graphql(TICKS, s=LOCATION | {"scheduleName": "nightly"})["scheduleState"]["ticks"]

    def next_night(*keys):
        """Set these times to the coming minute, or to a later one if a busy machine reloads too late."""
        seen = len(ticks())
        for _ in range(4):
            minute = (settings.now() + timedelta(seconds=70)).replace(second=0)
            configure("".join(f'{key} = "{minute:%H:%M}"\n' for key in keys))
            latest = minute + timedelta(seconds=45)
            wait_until(lambda latest=latest: len(ticks()) > seen or settings.now() > latest, 180)
            if len(ticks()) > seen:
                return ticks()[0]
        pytest.fail("the schedule did not tick")

    settings = configure()
    yesterday = str(settings.yesterday())
    up.start()
    tick = next_night("run_at")
    assert tick["skipReason"].startswith(f"No run for {yesterday}: no file covers the day")
    assert (up.runs(), webhook.alerts) == ([], [])

    (run_id,) = next_night("run_at", "deadline")["runIds"]
    assert up.outcome(run_id) == "FAILURE"
    assert shop.state(yesterday).failure.attempts == 3
    wait_until(lambda: webhook.alerts)
    shop.drop_day(yesterday)
    wait_until(lambda: f"TokoKita: resolved: {yesterday}" in webhook.titles)
    assert [yesterday in title for title in webhook.titles] == [True, True]

    for sensor in ("catch_up", "alert_outbox", "refresh_report"):
        up.stop_sensor(sensor)
    shop.drop_bad_day("2026-11-02")
    run_id = up.materialize("2026-11-02")
    (alert,) = wait_until(lambda: webhook.alerts[2:], what="alert_on_failure's alert")
    assert f"/runs/{run_id}" in alert["message"]
