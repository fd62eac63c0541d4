"""Things to tell once, left by whoever finds them for the next review of alerts."""

from datetime import date
from pathlib import Path
from typing import Literal

from tokokita_assets.lake.files import fingerprint
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.stored import Stored


class News(Stored):
    kind: Literal["missing_orders", "restated", "unknown_status"]
    subject: str = ""
    day: date | None = None


def leave_news(home: Home, news: News) -> None:
    news.write(
        home.state / "news" / f"{fingerprint(news.model_dump_json())}.json", durable=False, locked=False
    )


def waiting_news(home: Home) -> dict[Path, News]:
    return {path: news for path in (home.state / "news").glob("[!.]*.json") if (news := News.read(path))}
