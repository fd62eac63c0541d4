"""The owner's morning message: yesterday by source, and what has changed since the last one."""

from collections.abc import Callable, Collection, Iterator
from datetime import date
from decimal import Decimal

from tokokita_assets.alerts.outbox import Message, Outbox, SentDigest
from tokokita_assets.alerts.wording import inert
from tokokita_assets.days import ONE_DAY
from tokokita_assets.lake.files import fingerprint
from tokokita_assets.lake.states import DayState, DayStates
from tokokita_assets.phrases import one_line
from tokokita_assets.questions.period import Period, compare, is_counted, row_facts
from tokokita_assets.questions.remarks import day_remarks
from tokokita_assets.words import Words

_MOST_CHANGES = 7


def post_digest(
    outbox: Outbox, states: DayStates, held: Collection[date], has_unread_news: Callable[[], bool]
) -> None:
    """Once a day. It waits for runs in flight, since they may be about to restate something."""
    settings = states.snapshot.settings
    if not settings.digest.urls:
        return
    state, last = states[settings.yesterday()], outbox.digest
    if held or (last and last.day >= state.day) or not _is_due(states, state):
        return
    if not is_counted(state) and has_unread_news():
        return
    words, now = Words(settings), settings.now()
    last = last or SentDigest(day=state.day - ONE_DAY, at=(now - ONE_DAY).timestamp())
    provisional = [day for day in states.known_days if states[day].state == "provisional"]
    changes = list(_changes(words, states, last))
    lines = [*_figures(words, states, state), *changes[:_MOST_CHANGES]]
    if changes[_MOST_CHANGES:]:
        lines.append(words("digest.more", count=len(changes) - _MOST_CHANGES))
    if set(provisional) - {state.day}:
        lines.append(words("digest.provisional", days=words.days(provisional)))

    day, amount = words.day(state.day, "EEEE d MMMM y"), _amount(words, state)
    title = (
        words("digest.title", day=day, amount=amount) if amount else words("digest.unknown_title", day=day)
    )
    body = "\n".join(inert(one_line(line)) for line in lines)
    key = fingerprint(str(states.snapshot.home.root), "digest", state.day)[:16]
    # One that could not be sent yesterday is old news.
    outbox.messages = [message for message in outbox.messages if message.audience != "digest"]
    outbox.messages.append(
        Message(key=key, tone="info", title=inert(f"TokoKita: {title}"), body=body, audience="digest")
    )
    outbox.digest = SentDigest(day=state.day, at=now.timestamp(), provisional=provisional)


def _is_due(states: DayStates, state: DayState) -> bool:
    """When yesterday is counted, or nothing that it waits for can still be expected this morning."""
    if is_counted(state):
        return True
    settings, sources = states.snapshot.settings, states.snapshot.sources()
    awaited = [source for source in sources if source.name in state.waits_for]
    if not awaited or (state.needs_run and not state.failure):
        return False
    if any(source.is_late and source.reaches == state.day - ONE_DAY for source in awaited):
        return True
    # A weekly channel must not cost the owner six mornings' messages.
    today = settings.now().date()
    return all(
        source.is_late or (source.next_expected and source.next_expected.date() > today) for source in awaited
    )


def _amount(words: Words, state: DayState) -> str | None:
    if state.state == "provisional":
        return words("common.so_far", amount=words.money(state.revenue_so_far or Decimal(0)))
    return words.money(state.revenue or Decimal(0)) if is_counted(state) else None


def _figures(words: Words, states: DayStates, state: DayState) -> Iterator[str]:
    day = Period([state])
    if day.counted:
        yield words(
            "digest.figure", amount=_amount(words, state), orders=words("common.orders", count=day.orders)
        )
    else:
        yield words.term("state", state.state) + "."
    comparison = compare(states, day)
    if comparison and (change := comparison.change("revenue")) is not None:
        before = _amount(words, comparison.before.states[0])
        yield words(
            "digest.against", change=words.change(change), weekday=words.day(state.day, "EEEE"), amount=before
        )
    facts, awaited = row_facts(state), state.waits_for
    sold = (
        {name: classes["valid"].amount for name, classes in facts.classes.items() if "valid" in classes}
        if facts
        else {}
    )
    for name in sorted(sold, key=lambda name: -sold[name]):
        amount = words.money(sold[name])
        amount = words("common.so_far", amount=amount) if name in awaited else amount
        yield words("digest.source", source=words.source(name), amount=amount)
    for name in (name for name in awaited if name not in sold):
        yield words("digest.source_waiting", source=words.source(name))
    yield from day_remarks(words, state)


def _changes(words: Words, states: DayStates, last: SentDigest) -> Iterator[str]:
    """Newest day first."""
    for state in filter(is_counted, (states[day] for day in reversed(states.known_days))):
        day, amount = words.day(state.day, "d MMM"), _amount(words, state)
        if state.day in last.provisional:
            yield words("digest.now_whole", day=day, amount=amount)
        elif new := [change for change in state.record.restatements if change.at > last.at]:
            yield words("digest.restated", day=day, before=words.money(new[0].before), after=amount)
