"""What Dagster's pages show, in Chromium, under a real `tokokita up`."""

import re

import pytest

from tests.browser import keep
from tests.dagster_runs import CLEAN, GOLD, RAW
from tests.servers import alert_settings
from tests.shop import DAY, QUICK_RETRIES, line, noon_timezone, november, wait_until

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = pytest.mark.system
BAD = "2026-11-17"


class Pages:
    def __init__(self, page, up):
        self.page, self.up = page, up

    def shows(self, path, *texts, picture=None):
        if path:
            self.page.goto(self.up.url + path)
        for text in texts:
            expect(self.page.locator("body")).to_contain_text(text, use_inner_text=True)
        if picture:
            keep(self.page, picture)
        return self.page.locator("body").inner_text()

    def click(self, name, role="button"):
        self.page.get_by_role(role, name=re.compile(name)).first.click()

    def materialize_all(self, days=None):
        self.shows("/asset-groups")
        self.click("Materialize all")
        dialog = self.page.get_by_role("dialog")
        if days:
            dialog.get_by_role("textbox").first.fill(days)
            dialog.get_by_role("textbox").first.press("Enter")
        else:
            dialog.get_by_role("button", name="All", exact=True).click()
        dialog.get_by_role("button", name=re.compile("^Launch")).click()
        expect(dialog).to_have_count(0)

    def day(self, asset, day, *texts, picture=None):
        return self.shows(f"/assets/{asset}?view=partitions&partition={day}", *texts, picture=picture)

    def end_of_backfill(self, run):
        name = run["tags"]["dagster/backfill"]
        query = "query($id: String!) { partitionBackfillOrError(backfillId: $id) { ... on PartitionBackfill { status } } }"
        wait_until(
            lambda: self.up.graphql(query, id=name)["status"].startswith("COMPLETED"),
            what="the backfill's end",
        )
        return name

    def new_run(self, launch):
        """The run that `launch` leads to, once it has ended."""
        known = {run["id"] for run in self.up.runs()}
        launch()
        (run,) = wait_until(
            lambda: [run for run in self.up.runs() if run["id"] not in known], what="a new run"
        )
        return run | {"status": self.up.outcome(run["id"])}


@pytest.fixture
def ui(page, up):
    return Pages(page, up)


def test_the_pages_after_the_demo(shop, up, ui, webhook):
    shop.env["TOKOKITA_ALERT_URLS"] = webhook.url
    shop.cli("demo")
    up.start()
    built, demo_runs = up.counts(GOLD), up.runs()
    assert built == (len(shop.gold_files()), 0)
    run_id = demo_runs[-1]["id"]
    assert "No runs" not in ui.shows("/overview/activity/timeline", "build_days", picture="overview")
    ui.shows("/locations/tokokita/jobs/build_days/runs", run_id[:8], picture="job")
    ui.shows("/automation", "nightly", "catch_up", "alert_on_failure", "alert_outbox", picture="automation")
    expect(ui.page.locator("input[type=checkbox]:checked").nth(4)).to_be_attached()
    ui.shows(f"/assets/{GOLD}?view=partitions", f"Materialized ({built[0]})", "Failed (0)")
    day = "2026-11-11"
    text = ui.day(GOLD, day, "jumlah_pesanan", picture="ui")
    cities = [row.partition(",")[0] for row in shop.gold(day)]
    assert all(city in text for city in cities) or f"10 of {len(cities)}" in text
    ui.shows(
        f"/assets/{CLEAN}?view=lineage&lineageScope=neighbors", "gold_daily_by_product", picture="lineage"
    )

    ui.shows(f"/runs/{run_id}")
    assert ui.new_run(lambda: ui.click("Re-execute all"))["status"] == "SUCCESS"

    everything = ui.new_run(ui.materialize_all)
    assert everything["status"] == "SUCCESS"
    ui.end_of_backfill(everything)
    assert (up.counts(GOLD), up.counts(RAW)[1]) == (built, 0)

    selector = {
        "repositoryLocationName": "tokokita",
        "repositoryName": "__repository__",
        "jobName": "build_days",
    }
    launch = "mutation($p: ExecutionParams!) { launchRun(executionParams: $p) { __typename } }"
    run = ui.new_run(lambda: up.graphql(launch, p={"selector": selector}))
    ui.shows(f"/runs/{run['id']}", "pick a partition", picture="no-partition")

    up.wait_for_ticks("alert_outbox", 2)
    assert webhook.alerts == []
    health = up.graphql("{ assetNodes { freshnessStatusInfo { freshnessStatus } } }")
    assert "DEGRADED" not in str(health)


def test_the_pages_of_a_month_with_a_bad_day(shop, up, ui, webhook):
    shop.configure(f"{noon_timezone()}start_date = 2026-11-01\n{QUICK_RETRIES}{alert_settings(webhook)}")
    webhook.answer = 500
    up.start()
    up.stop_sensor("catch_up")  # So that what turns green is the browser's doing.
    for day in november(1, 30):
        shop.drop_day(day)
    shop.drop_day(BAD, [line("A", BAD), *(line(f"B{n}", BAD, quantity="x") for n in range(11))])
    backfill = ui.new_run(lambda: ui.materialize_all("[2026-11-01...2026-11-30]"))
    assert [up.counts(asset) for asset in (RAW, CLEAN, GOLD)] == [(30, 0), (29, 1), (29, 1)]
    backfill_id = ui.end_of_backfill(backfill)
    ui.shows(
        f"/runs/b/{backfill_id}", re.compile(rf"{GOLD}\D+(\d+%\D+)?30\s+0\s+29\s+1\b"), picture="backfill"
    )

    assert ui.new_run(lambda: ui.materialize_all(DAY))["status"] == "SUCCESS"
    text = ui.shows(f"/assets/{CLEAN}?view=checks", BAD, "11 of 12 rows rejected", picture="checks")
    assert "Execution failed" not in text + ui.shows(f"/assets/{GOLD}?view=checks", "Passed")

    up.start_sensor("catch_up")
    ui.shows("/locations/tokokita/sensors/catch_up", f"Failed in clean_orders: {BAD}", picture="catch-up")
    ui.shows("/locations/tokokita/sensors/alert_outbox", "is waiting", "500", picture="refused")
    webhook.answer = 200
    assert len(up.runs()) == 2, "no second launch"

    up.stop_sensor("catch_up")
    ui.shows(f"/runs/{backfill['id']}", f"clean_orders failed for 1 day: {BAD}", picture="failed-run")
    shop.drop_day(BAD)
    assert ui.new_run(lambda: reexecute_from_failure(ui))["status"] == "SUCCESS"
    assert up.counts(GOLD) == (30, 0)
    assert "failed" not in ui.day(GOLD, BAD, "jumlah_pesanan").replace("Failed (0)", "")

    shop.cli("retract", "pesanan_2026-11-30.csv")
    assert up.counts(GOLD) == (29, 0)
    text = ui.day(GOLD, "2026-11-30", "Withdrawn", "Materialized (29)", picture="withdrawn")
    assert ("revenue" in text, text.count("Materialized")) == (False, 1), "only in the count of days"

    up.start_sensor("catch_up")
    run = ui.new_run(lambda: shop.drop("export.csv", "kolom,lain\n1,2\n"))
    assert run["status"] == "FAILURE"
    ui.shows(f"/runs/{run['id']}", "export.csv: ", picture="unreadable")
    shop.home.inbox.joinpath("export.csv").unlink()

    for day in november(20, 28):
        shop.drop(f"kasir/pesanan_{day}.csv", [line(f"K{day}", day, price=500)])
    wait_until(lambda: up.counts(GOLD) == (28, 0) and up.is_idle(), what="a day that waits for the till")
    ui.day(GOLD, "2026-11-29", "Provisional", "Rp1,000", "kasir", picture="provisional")
    shop.drop("kasir/pesanan_2026-11-29.csv", [line("K", "2026-11-29", price=500)])
    wait_until(lambda: up.counts(GOLD) == (29, 0), what="the day, once the last export has come")
    assert shop.gold("2026-11-29") == ["Bogor,2,1500"]

    wait_until(lambda: any("Sent" in (tick["skipReason"] or "") for tick in up.ticks("alert_outbox")), 150)


def reexecute_from_failure(ui):
    ui.page.get_by_role("button", name="arrow_drop_down").last.click()
    ui.click("From failure", "menuitem")
    ui.click("Confirm")  # That the finished backfill's own counts stay as they are.
