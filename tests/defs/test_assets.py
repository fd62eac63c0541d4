import re

import dagster as dg
import pytest

from tests.dagster_runs import CLEAN, GOLD, RAW, SUMMARIES
from tests.shop import DAY, TESTS, line, november
from tokokita_assets.defs.policies import daily_partitions


def checks(result):
    return {check.check_name: check for check in result.get_asset_check_evaluations()}


def test_each_stage_materializes_alone_but_not_before_its_upstream(shop, runs):
    shop.drop_day(DAY)
    assert not runs.execute([DAY], assets=[GOLD]).success
    for asset in (RAW, CLEAN, GOLD):
        assert shop.gold() is None
        assert runs.execute([DAY], assets=[asset]).success
    assert shop.gold() == ["Bogor,1,1000"]


def test_a_rerun_is_skipped_and_run_config_forces_it(shop, runs):
    shop.drop_day(DAY)
    runs.execute([DAY])
    stamps, outputs = shop.stamps(), shop.outputs()
    runs.execute([DAY])
    assert shop.stamps() == stamps
    runs.execute([DAY], force=True)
    assert not shop.stamps().items() & stamps.items()
    assert shop.outputs() == outputs
    assert len({event.tags["dagster/data_version"] for event in runs.materializations(GOLD)}) == 1


def test_each_day_of_a_range_is_reported_once_with_its_own_figures(shop, runs):
    shop.drop_case("reference-day")
    shop.drop_day("2026-11-03", [line("Z", "2026-11-03", product="`<b>|x")])
    assert runs.execute(november(2, 3)).success
    for asset in (RAW, CLEAN, *SUMMARIES):
        events = runs.materializations(asset)
        assert [event.partition for event in events] == november(2, 3)
        assert len({event.tags["dagster/data_version"] for event in events}) == 2
    clean = {name: value.value for name, value in runs.materializations(CLEAN)[0].metadata.items()}
    expected = {
        "dagster/partition_row_count": 7,
        "valid": 4,
        "rejected": 2,
        "reason/bad_quantity": 1,
        "revenue": 843_000,
    }
    assert clean.items() >= expected.items()
    assert "|`Jakarta`|2|570000|" in runs.materializations(GOLD)[0].metadata["preview"].value
    assert "|`'<b>/x`|" in runs.materializations(SUMMARIES[1])[1].metadata["preview"].value


def test_assets_are_described_and_lineage_points_at_real_columns(runs):
    specs = {spec.key: spec for spec in runs.definitions().resolve_all_asset_specs()}
    columns = {
        key: {column.name for column in spec.metadata["dagster/column_schema"].columns}
        for key, spec in specs.items()
    }
    for key, spec in specs.items():
        assert spec.owners == ["team:tim_data_tokokita"]
        assert all([spec.description, spec.kinds, spec.code_version, spec.group_name != "default"])
        assert (spec.freshness_policy is not None) == (spec.group_name == "gold")
        if spec.deps:
            lineage = spec.metadata["dagster/column_lineage"].deps_by_column
            assert lineage.keys() == columns[key]
            assert all(dep.column_name in columns[dep.asset_key] for deps in lineage.values() for dep in deps)


def test_checks_name_their_failing_days_and_block_nothing(shop, runs):
    for day in november(1, 30):
        lines = [line(day, day, price=9000 if day == "2026-11-25" else 1000)]
        shop.drop_day(day, lines + [line("B", day, quantity="x")] * (day == "2026-11-05"))
    result = runs.execute(november(1, 30))
    assert result.success
    assert {
        name: check.passed or check.metadata["failing_days"].value for name, check in checks(result).items()
    } == {
        "rows_and_rupiah_reconcile": True,
        "rejected_share": "2026-11-05",
        "revenue_is_usual": "2026-11-25",
    }
    assert runs.execute([DAY]).success
    assert runs.checks()["rejected_share"].description.startswith("2026-11-05: ")


@pytest.mark.parametrize("assets", [None, [RAW, CLEAN, *SUMMARIES]])
def test_a_day_stopped_at_the_gate_is_named_by_its_check_with_its_counts(shop, runs, assets):
    shop.drop_day(DAY, [line("A"), *(line(f"B{number}", quantity="x") for number in range(11))])
    assert not runs.execute([DAY], assets=assets).success
    results = runs.checks()
    assert [name for name, result in results.items() if not result.passed] == ["rejected_share"]
    assert len(results) == 3
    assert DAY in results["rejected_share"].description
    assert "11 of 12" in results["rejected_share"].description


def test_a_long_table_shows_its_largest_rows_and_says_so(shop, runs):
    shop.drop_day(
        DAY,
        [line(f"A{n}", product=f"P{n:02}", city=f"Desa {'ABC'[n % 3]}", price=1000 + n) for n in range(25)],
    )
    runs.execute([DAY])
    cities, products = (runs.materializations(name)[0].metadata["preview"].value for name in SUMMARIES[:2])
    assert re.findall(r"Desa (\w)", cities) == ["A", "C", "B"]
    assert products.startswith("The largest 10 of 25 rows.")
    assert re.findall(r"P(\d\d)", products) == [str(n) for n in range(24, 14, -1)]


def test_gold_is_fresh_for_a_monthly_export_unless_a_deadline_is_set(shop, runs):
    def policy():
        return runs.definitions().resolve_assets_def(GOLD).get_asset_spec().freshness_policy

    assert policy().fail_window.days > 31
    shop.configure('deadline = "07:30"')
    assert policy().deadline_cron == "30 7 * * *"


def test_the_reconciliation_check_sees_rupiah_go_missing(shop, runs):
    for day in november(1, 2):
        shop.drop_day(day)
    shop.build()
    path = shop.root / f"gold/summary_harian_{DAY}.csv"
    path.write_text(path.read_text().replace("1000", "999"))
    check = checks(runs.execute(["2026-11-01"]))["rows_and_rupiah_reconcile"]
    assert (check.passed, check.metadata["failing_days"].value) == (False, DAY)


def test_the_partitions_start_at_the_first_delivered_day(shop):
    def first():
        return daily_partitions(shop.home.load_settings()).get_first_partition_key()

    assert first() == str(shop.home.load_settings().yesterday())
    shop.drop("month.csv", [*(line(day, day) for day in november(2, 9)), line("typo", "2016-11-03")])
    assert first() < DAY, "so that Dagster's own commands can launch a day of a file that nothing has read"
    shop.build()
    assert first() == DAY
    shop.drop_day("2023-05-01")
    shop.build()
    assert first() == "2023-05-01"


def test_the_documented_downstream_asset(shop, runs, monkeypatch):
    shop.drop_case("reference-day")
    page = (TESTS.parent / "docs/extending.md").read_text()
    module = shop.root.parent / "my_assets.py"
    module.write_text(re.search(r"```python\n(# my_assets.py.*?)```", page, re.S)[1])
    with monkeypatch.context() as loading:  # As Dagster loads a file: its folder does not stay on the path.
        loading.syspath_prepend(module.parent)
        job = __import__("my_assets").defs.resolve_implicit_global_asset_job_def()
    assert job.execute_in_process(instance=runs.instance, partition_key=DAY).success
    assert (shop.root / f"best_city/{DAY}.txt").read_text() == "Jakarta"
    assert [event.partition for event in runs.materializations("best_city")] == [DAY]


@pytest.mark.parametrize("has_own_configuration", [False, True])
@pytest.mark.system
def test_dagster_home_is_respected(shop, tmp_path, has_own_configuration):
    folder = tmp_path / "elsewhere"
    folder.mkdir()
    if has_own_configuration:
        (folder / "dagster.yaml").write_text("telemetry: {enabled: false}\n")
    shop.env["DAGSTER_HOME"] = str(folder)
    shop.drop_day(DAY)
    assert shop.run_json()[DAY]["status"] == "success"
    assert not shop.home.dagster.exists()
    assert ("tokokita" not in (folder / "dagster.yaml").read_text()) == has_own_configuration
    with dg.DagsterInstance.from_config(str(folder)) as instance:
        assert instance.get_materialized_partitions(dg.AssetKey(GOLD)) == {DAY}
