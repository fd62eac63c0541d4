"""The database asset against a real PostgreSQL."""

import pytest

from tests.database.checks import check_a_shops_life, check_the_real_month, database_settings
from tests.questions.real_month import drop_the_real_month
from tests.servers import TOKEN

pytestmark = pytest.mark.cluster


def test_postgresql_follows_a_shops_life_and_a_refused_login_shows_no_secret(shop, postgres_url):
    check_a_shops_life(shop, postgres_url)
    shop.configure(database_settings(postgres_url.replace(TOKEN, f"{TOKEN}-wrong")))
    result = shop.cli("run", "2026-11-02", status=1)
    assert "the database refused the login" in result.stderr
    assert TOKEN not in result.stdout + result.stderr
    assert shop.files_holding(TOKEN) == ["tokokita.toml"]


def test_the_real_month_loads_into_postgresql(shop, postgres_url):
    drop_the_real_month(shop)
    check_the_real_month(shop, postgres_url)
