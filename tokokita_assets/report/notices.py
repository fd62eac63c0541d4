"""What the reader must know before trusting the figures."""

from collections.abc import Iterator

from tokokita_assets.lake.states import DayStates
from tokokita_assets.ledger.lateness import SourceState
from tokokita_assets.questions.period import Period, is_counted
from tokokita_assets.questions.unread import unread_files
from tokokita_assets.settings import Settings
from tokokita_assets.words import Words

_OLD_AFTER_DAYS = 7


def has_closed(settings: Settings, source: SourceState) -> bool:
    """On the user's word. A source that is only new or quiet is not waited for either."""
    return source.ended and settings.source(source.name).until is not None


def notices(words: Words, states: DayStates, period: Period) -> Iterator[str]:
    snapshot, sources = states.snapshot, states.snapshot.sources()
    newest = max((source.reaches for source in sources if source.reaches), default=None)
    if not sources:
        yield words("notice.no_exports")
    elif newest and (age := (snapshot.settings.yesterday() - newest).days) > _OLD_AFTER_DAYS:
        ended = all(has_closed(snapshot.settings, source) for source in sources)
        yield words("notice.ended" if ended else "notice.old_exports", count=age, day=words.day(newest))
    new, refused = unread_files(snapshot)
    if new:
        yield words("notice.new_files", count=len(new), names=words.some(new))
    if refused:
        yield words("notice.refused_files", count=len(refused), names=words.some(refused))
    for source in (source for source in sources if source.is_late):
        if source.reaches:
            yield words("notice.late", source=source.label, day=words.day(source.reaches))
        else:
            yield words("notice.late_from_start", source=source.label)
    if unknown := [state.day for state in period.states if not is_counted(state)]:
        yield words("notice.not_counted", count=len(unknown), days=words.days(unknown))
