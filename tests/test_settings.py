import pytest

from tokokita_assets.errors import UsageError


def policies(shop, text):
    shop.configure(text)
    policy = shop.home.load_settings().policy
    return [tuple(policy.of(stage).model_dump().values()) for stage in ("raw", "clean", "gold")]


def test_default_policies(shop):
    assert policies(shop, "") == [
        (3, 120, "exponential", 900),
        (2, 300, "exponential", 600),
        (2, 300, "exponential", 900),
    ]


def test_the_stages_table_beats_the_shared_one_which_beats_every_default(shop):
    text = '[policy]\nretries = 1\ntimeout_s = 5\n[policy.gold]\nretries = 0\nbackoff = "fixed"'
    assert policies(shop, text) == [
        (1, 120, "exponential", 5),
        (1, 300, "exponential", 5),
        (0, 300, "fixed", 5),
    ]


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("timezon = 1", "timezon: there is no such setting"),
        ('timezone = "WIB"', "timezone: should be a time zone"),
        ('run_at = "25:00"', "run_at: should be a time of day"),
        ('start_date = "soon"', "start_date"),
        ("max_rejected_share = 10", "max_rejected_share"),
        ("[policy.raw]\nretries = -1", "policy.raw.retries"),
        ("[policy]\nretries = true", "policy.retries"),
        ("[policy]\ntimeout_s = 0", "policy.timeout_s"),
        ("[policy.gold]\nretries = 12", "gold stage's delays would grow past a day"),
        ("[policy.silver]", "policy.silver"),
        ('[layouts.x]\norder_id = "a"\ntime = "b"\nunit_price = "c"', "layouts.x.repeats: must be set"),
        ('[layouts.x]\norder_id = "a"\ntime = "b"\nrepeats = "real"', "either unit_price or line_total"),
        ('[layouts.native]\ntime_format = "%H:%M"', "layouts.native.time_format"),
        ('[alerts]\nurls = "json://host/SECRET"', "alerts.urls"),
        ('[alerts]\nheartbeat_url = "SECRET"', "alerts.heartbeat_url"),
        ("retries = ", "not valid TOML"),
    ],
)
def test_a_bad_setting_is_named_and_its_value_is_not(shop, text, named):
    shop.configure(text)
    with pytest.raises(UsageError) as raised:
        shop.home.load_settings()
    assert named in str(raised.value)
    assert "SECRET" not in str(raised.value)
