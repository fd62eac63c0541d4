import pytest

from tests.shop import SHARED


def drop_the_real_month(shop):
    export = SHARED / "real/shopee_2024-09.xlsx"
    if not export.exists():
        pytest.skip("the real month is not here")
    shop.configure('[layouts.shopee]\norder_id = "order_id"\nproduct = "product_category"\n')
    shop.drop(export.name, export.read_bytes())
