from datetime import date
from decimal import Decimal
from string import Formatter

import pytest

from tokokita_assets.cli.arguments import requested_days
from tokokita_assets.errors import UsageError
from tokokita_assets.settings import Settings
from tokokita_assets.words import Words, vocabulary


def placeholders(language):
    return {
        (section, name): {
            field
            for form in ([text] if isinstance(text, str) else text)
            for _, field, _, _ in Formatter().parse(form)
            if field
        }
        for section, entries in vocabulary(language).items()
        for name, text in entries.items()
        if section not in ("reason", "why")
    }


def test_both_languages_have_the_same_words_with_the_same_blanks():
    assert placeholders("en") == placeholders("id")


@pytest.mark.parametrize(
    ("language", "expected"),
    [
        ("en", ["Rp64,682,500", "-Rp0.25", "1.5bn", "▼ 26.7%", "0.0%", "30 December 2026 to 2 January 2027"]),
        (
            "id",
            ["Rp64.682.500", "-Rp0,25", "1,5 M", "▼ 26,7%", "0,0%", "30 Desember 2026 sampai 2 Januari 2027"],
        ),
    ],
)
def test_numbers_and_days_follow_the_language(language, expected):
    words = Words(Settings(language=language))
    assert [
        words.money(Decimal("64682500.0000")),
        words.money(Decimal("-0.25")),
        words.short_number(Decimal(1_500_000_000)),
        words.change(Decimal("-0.2667")),
        words.change(Decimal("-0.0001")),
        words.span(date(2026, 12, 30), date(2027, 1, 2)),
    ] == expected


@pytest.mark.parametrize(
    ("first", "last", "start_date", "expected"),
    [
        ("yesterday", None, None, ("2026-12-14", "2026-12-14")),
        ("2024-02", None, None, ("2024-02-01", "2024-02-29")),
        ("2026-12", None, None, ("2026-12-01", "2026-12-14")),
        ("2026-10", "2026-11", "2026-10-20", ("2026-10-20", "2026-11-30")),
        ("2026-11-15", "yesterday", None, ("2026-11-15", "2026-12-14")),
        ("2026-10", None, "2026-11-01", "before start_date"),
        ("2027-01", None, None, "has not ended yet"),
        ("2026-13", None, None, "is not a date"),
        ("yesterday", "2026-11", None, "is before the first"),
    ],
)
def test_a_day_may_be_yesterday_or_a_month(monkeypatch, first, last, start_date, expected):
    monkeypatch.setattr(Settings, "yesterday", lambda self: date(2026, 12, 14))
    settings = Settings(start_date=start_date)
    if isinstance(expected, str):
        with pytest.raises(UsageError, match=expected):
            requested_days(settings, first, last)
    else:
        days = requested_days(settings, first, last)
        assert (str(days[0]), str(days[-1])) == expected
