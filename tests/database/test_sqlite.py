import socket

import pytest

from tests.database.checks import by_day, check_a_shops_life, check_the_real_month, database_settings, query
from tests.questions.real_month import drop_the_real_month
from tests.servers import TOKEN, alert_settings
from tests.shop import DAY, line
from tokokita_assets.database import tables
from tokokita_assets.database.record import DATABASE_ASSET
from tokokita_assets.errors import PipelineError


@pytest.fixture
def url(tmp_path):
    return f"sqlite:///{tmp_path}/toko.db"


@pytest.mark.system
def test_the_database_follows_a_shops_life(shop, url):
    check_a_shops_life(shop, url)


@pytest.mark.system
def test_the_real_month_loads_and_loading_twice_changes_nothing(shop, url):
    drop_the_real_month(shop)
    check_the_real_month(shop, url)


@pytest.mark.system
def test_a_database_that_is_down_holds_up_no_gold_alerts_once_and_catches_up(
    shop, runs, webhook, monkeypatch
):
    url = f"sqlite:///{shop.root}/{TOKEN}/toko.db"
    shop.configure(database_settings(f"sqlite:///{TOKEN}/toko.db") + alert_settings(webhook))
    shop.drop_day(DAY)
    result = shop.cli("run", status=1)
    assert "database_sales attempt 2 of 3 failed" in result.stderr
    assert TOKEN not in result.stdout + result.stderr + str(webhook.alerts)
    assert shop.gold() == ["Bogor,1,1000"]

    monkeypatch.setattr("tokokita_assets.database.record._FIRST_PAUSE_S", 0)
    shop.drop_day(DAY, [line(price=1050)])
    runs.execute([DAY])
    assert shop.gold() == ["Bogor,1,1050"]
    assert runs.tick("database_catch_up") == [], "no run is launched that can only fail"

    (shop.root / TOKEN).mkdir()
    (request,) = runs.tick("database_catch_up")
    assert runs.execute([], job="load_database", tags=request.tags).success
    assert by_day(url) == {"02": ("up to date", 1050, 1050)}
    assert runs.colours(DATABASE_ASSET, [DAY]) == "G"
    assert runs.tick("database_catch_up") == []
    shop.cli("run")
    assert webhook.titles == ["TokoKita: the database could not be loaded", "TokoKita: resolved: database"]
    assert shop.files_holding(TOKEN) == ["tokokita.toml"]


def test_a_server_that_hangs_is_given_up_at_the_timeout(shop, runs):
    pytest.importorskip("psycopg2")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"postgresql://toko:{TOKEN}@127.0.0.1:{silent.getsockname()[1]}/toko"
        shop.configure(database_settings(url) + "[policy.database]\nretries = 0\ntimeout_s = 0.5")
        shop.drop_day(DAY)
        shop.build()
        result = runs.execute([DAY], assets=[DATABASE_ASSET])
    assert "timed out after 0.5 s" in result.failure_data_for_node(DATABASE_ASSET).error.message
    assert shop.files_holding(TOKEN) == ["tokokita.toml"]


def test_a_day_is_replaced_whole_or_not_at_all(shop, url):
    shop.drop_day(DAY)
    shop.build()
    tables.create_tables(shop.home, url)
    tables.replace_day(shop.home, url, shop.state())
    query(
        url,
        "CREATE TRIGGER refuse BEFORE INSERT ON penjualan WHEN new.omzet > 5000 BEGIN SELECT RAISE(ABORT, 'no'); END",
    )
    shop.drop_day(DAY, [line("A"), line("B", price=7000)])
    shop.build()
    with pytest.raises(PipelineError, match="IntegrityError"):
        tables.replace_day(shop.home, url, shop.state())
    assert by_day(url) == {"02": ("up to date", 1000, 1000)}


def test_someone_elses_table_keeps_its_rows(shop, url):
    query(url, "CREATE TABLE penjualan AS SELECT '2026-11-02' AS tanggal")
    with pytest.raises(PipelineError, match="that this pipeline did not make"):
        tables.create_tables(shop.home, url)
    assert query(url, "SELECT * FROM penjualan") == [(DAY,)]


@pytest.mark.parametrize("url", [f"mysql://toko:{TOKEN}@127.0.0.1/toko", "sqlite://", "toko.db"])
def test_a_url_of_another_kind_is_a_settings_error(shop, url):
    shop.configure(database_settings(url))
    with pytest.raises(PipelineError, match=r"database\.url: should be") as error:
        shop.home.load_settings()
    assert TOKEN not in str(error.value)
