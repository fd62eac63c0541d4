"""Whether report.html is behind. Kept apart from the page, whose imports only a worker should pay for."""

from datetime import datetime

from tokokita_assets.lake.home import Home

WRITE_REPORT = "tokokita_assets.report.page:write_report"


def is_report_stale(home: Home) -> bool:
    # Writing a record renames a file, which moves its folder's modified time.
    watched = [path for path in (home.state / "days", home.state / "failures") if path.exists()]
    if not watched or not home.report_file.exists():
        return bool(watched)
    written, settings = home.report_file.stat().st_mtime, home.load_settings()
    from_an_earlier_day = datetime.fromtimestamp(written, settings.zone).date() < settings.now().date()
    return from_an_earlier_day or any(path.stat().st_mtime > written for path in watched)
