"""What must be said beside a figure, in the owner's words."""

from collections.abc import Iterator, Sequence
from decimal import Decimal

from tokokita_assets.errors import Fault
from tokokita_assets.lake.records import Facts
from tokokita_assets.lake.states import DayState
from tokokita_assets.questions.period import is_counted, row_facts
from tokokita_assets.settings import Settings
from tokokita_assets.words import Words, vocabulary


def left_out(words: Words, days: Sequence[Facts]) -> str:
    """Empty if no row was rejected. A row with no readable amount can only be counted."""
    if amount := sum((facts.rejected_amount for facts in days), Decimal(0)):
        return words("common.left_out", amount=words.money(amount))
    rows = sum(facts.count("rejected") for facts in days)
    return words("common.rows_left_out", count=rows) if rows else ""


def state_name(words: Words, settings: Settings, state: DayState) -> str:
    return words.term("state", state.state if state.day <= settings.yesterday() else "not ended")


def was_restated(state: DayState) -> bool:
    return is_counted(state) and bool(state.record.restatements)


def day_remarks(words: Words, state: DayState) -> Iterator[str]:
    if state.state == "provisional":
        yield words("common.waits_for", sources=", ".join(map(words.source, state.waits_for)))
    if state.failure and state.state in ("failed", "retrying"):
        yield _cause(words, state.failure.fault)
    if was_restated(state):
        yield words("common.restated", amount=words.money(state.record.restatements[-1].before))
    if (facts := row_facts(state)) and (remark := left_out(words, [facts])):
        yield remark


def _cause(words: Words, fault: Fault) -> str:
    """The fault's own words are English, and are for the person who will mend it."""
    kind = "transient" if fault.transient else "file" if fault.file else "other"
    code = fault.code.partition(":")[0]
    summary = words(f"cause.{code if code in vocabulary(words.language)['cause'] else kind}")
    return f"{summary} ({fault.file + ': ' if fault.file else ''}{fault.cause})"
