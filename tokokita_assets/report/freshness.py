"""Whether report.html is behind. Kept apart from the page, whose imports only a worker should pay for."""

from datetime import datetime
from pathlib import Path

from tokokita_assets.lake.home import Home

WRITE_REPORT = "tokokita_assets.report.page:write_report"


def other_period_mark(home: Home) -> Path:
    """Exists while report.html shows days that someone asked for, in place of the nightly page."""
    return home.state / "report_of_other_days"


def is_report_stale(home: Home) -> bool:
    # Writing a record renames a file, which moves its folder's modified time.
    outcomes = [home.state / "days", home.state / "failures", home.index_file]
    if not home.report_file.exists():
        return any(path.exists() for path in outcomes)
    written, settings = home.report_file.stat().st_mtime, home.load_settings()
    from_an_earlier_day = datetime.fromtimestamp(written, settings.zone).date() < settings.now().date()
    # The alerts change when a source turns late, which only the clock brings about.
    watched = filter(Path.exists, [*outcomes, home.settings_file, home.state / "alerts.json"])
    changed = any(path.stat().st_ctime > written for path in watched)
    return changed or from_an_earlier_day or other_period_mark(home).exists()
