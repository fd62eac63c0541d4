"""How far each source reaches, when it is next expected, and whether it is late."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import cached_property

from tokokita_assets.days import ONE_DAY
from tokokita_assets.ledger.reach import Reach, SourceReach
from tokokita_assets.ledger.rhythm import Rhythm

GRACE = timedelta(hours=3)


@dataclass(frozen=True)
class SourceState:
    name: str
    label: str
    reaches: date | None
    """The last day that it reaches past the end of."""
    last_saved: datetime | None
    next_expected: datetime | None
    is_late: bool
    ended: bool


class Timetable:
    def __init__(self, source: SourceReach) -> None:
        self.source, self.settings = source, source.settings

    @cached_property
    def rhythm(self) -> Rhythm:
        return Rhythm(self.source.covered, self.settings.zone)

    def late_at(self, day: date) -> datetime:
        """When the day has waited too long for this source."""
        settings = self.settings
        if settings.has_deadline:
            return datetime.combine(day + ONE_DAY, settings.deadline, settings.zone)
        ended = datetime.combine(day + ONE_DAY, time(), settings.zone)
        expected = self.rhythm.expected(day)
        return (
            max(expected + GRACE, ended)
            if expected
            else ended + timedelta(hours=settings.wait_for_files_hours)
        )

    def is_not_due_yet(self, day: date) -> bool:
        """Whether its own rhythm says so, whatever the settings."""
        expected = self.rhythm.expected(day)
        return expected is not None and self.settings.now() < expected + GRACE

    def state(self, reach: Reach, waited_for: list[date]) -> SourceState:
        """`waited_for` are the days that have ended and wait for this source."""
        source, settings = self.source, self.settings
        reaches = date.fromordinal(max(source.covered)) if source.covered else None
        saved = max((live.delivery.saved_at for live in source.tables), default=None)
        following = reaches + ONE_DAY if reaches else settings.yesterday()
        ended = not waited_for and reach.has_ended(source.name, following)
        return SourceState(
            name=source.name,
            label=source.options.name or source.name,
            reaches=reaches,
            last_saved=None if saved is None else datetime.fromtimestamp(saved, settings.zone),
            next_expected=None if ended else self.rhythm.expected(following),
            is_late=bool(waited_for) and settings.now() >= self.late_at(waited_for[0]),
            ended=ended,
        )
