"""Random inboxes, checked against a plain row-by-row reading of the rules."""

import random
from collections import Counter, defaultdict

import pytest

from tests.shop import Shop, line, november
from tokokita_assets.lake.audits import unreconciled
from tokokita_assets.lake.stage import CLEAN, RAW

DAYS = november(1, 4)
SETTINGS = 'max_rejected_share = 1\n[sources.a]\norder_ids = "unique"\n[sources.b]\norder_ids = "unique"'


def random_exports(rng):
    """Overlapping exports, oldest first. Each has a valid line for every day, and a later one as its date."""
    exports = []
    for number in range(rng.randint(2, 5)):
        rows = [(f"anchor{number}{day}", day, "Bogor", "Kaos", 1, 1, "selesai") for day in DAYS]
        for order in rng.sample(range(12), 7):
            day, city = rng.choice(DAYS), rng.choice(["Bogor", "Depok"])
            for _ in range(rng.randint(1, 3)):
                product, quantity = rng.choice(["Kaos", "Topi"]), rng.choice([1, 1, 1, 2, 0])
                rows.append(
                    (f"X{order}", day, city, product, quantity, 500, rng.choice(["selesai"] * 3 + ["batal"]))
                )
        exports.append((f"{rng.choice('ab')}/export{rng.random()}.csv", rows, f"1{number}:00:00"))
    return exports


def expected(exports):
    newest = {(name[0], row[0]): name for name, rows, _ in exports for row in rows}
    classes, orders, revenue = defaultdict(Counter), defaultdict(set), Counter()
    for name, rows, _ in exports:
        for at, (order, day, city, product, quantity, price, status) in enumerate(rows):
            if newest[name[0], order] != name:
                verdict = "superseded"
            elif quantity < 1:
                verdict = "rejected"
            elif any((row[0], row[3], row[4]) == (order, product, quantity) for row in rows[at + 1 :]):
                verdict = "duplicate"
            else:
                verdict = "cancelled" if status == "batal" else "valid"
            classes[day][verdict] += 1
            if verdict == "valid":
                orders[day, city].add((name[0], order))
                revenue[day, city] += quantity * price
    gold = {
        day: [f"{c},{len(orders[d, c])},{revenue[d, c]}" for d, c in sorted(orders) if d == day]
        for day in DAYS
    }
    return classes, gold


def new_shop(folder, exports=()):
    shop = Shop(folder)
    shop.configure(SETTINGS)
    for export in exports:
        deliver(shop, export)
    return shop


def deliver(shop, export):
    name, rows, time = export
    shop.drop(name, [line(*row, at=time) for row in rows], saved=f"2026-11-05T{time}")


@pytest.mark.parametrize("seed", range(5))
def test_classes_add_up_and_gold_follows_the_rules(tmp_path, seed):
    exports = random_exports(random.Random(seed))
    shop = new_shop(tmp_path, exports)
    assert shop.build() == {}
    classes, gold = expected(exports)
    for day in DAYS:
        assert Counter(shop.clean(day)["kelas"]) == classes[day]
        assert shop.state(day).facts(RAW).rows == shop.state(day).facts(CLEAN).rows == classes[day].total()
        assert shop.gold(day) == gold[day]
    states = shop.states()
    assert unreconciled(states, states.known_days) == {}


@pytest.mark.parametrize("seed", range(2))
def test_one_day_at_a_time_in_any_order_gives_the_bytes_of_a_range(tmp_path, seed):
    rng = random.Random(seed)
    exports = random_exports(rng)
    together, apart = new_shop(tmp_path / "together", exports), new_shop(tmp_path / "apart", exports)
    together.build()
    for day in rng.sample(DAYS, len(DAYS)):
        assert apart.build(day) == {}
    assert apart.outputs() == together.outputs()


@pytest.mark.parametrize("seed", range(2))
def test_the_order_of_arrival_leaves_no_trace(tmp_path, seed):
    rng = random.Random(seed)
    exports = random_exports(rng)
    shop = new_shop(tmp_path)
    for export in rng.sample(exports, len(exports)):
        deliver(shop, export)
        assert shop.build() == {}
    assert {day: shop.gold(day) for day in DAYS} == expected(exports)[1]
