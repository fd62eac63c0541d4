"""`tokokita export` and `tokokita report`."""

from datetime import date
from pathlib import Path

from tokokita_assets.cli.arguments import from_first_day, is_month, open_home, requested_days
from tokokita_assets.cli.lines import say
from tokokita_assets.days import days_between
from tokokita_assets.errors import usage_error
from tokokita_assets.lake.files import replace_file
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.stage import CLEAN, GOLD, RAW
from tokokita_assets.lake.states import DayStates
from tokokita_assets.phrases import counted, day_list, money, some_of
from tokokita_assets.questions.period import Period, is_counted
from tokokita_assets.questions.unread import unread_files
from tokokita_assets.report.freshness import other_period_mark


def open_days(
    folder: Path | None, first: str | None, last: str | None
) -> tuple[DayStates, list[date] | None]:
    home, settings = open_home(folder, sends_alerts=False)
    days = requested_days(settings, first, last, must_have_ended=False)
    states = DayStates.load(home, read_files=True)
    return states, from_first_day(days, states) if days and is_month(first) else days


def note_unread_files(states: DayStates) -> None:
    new, refused = unread_files(states.snapshot)
    if new:
        say(f"note: not read yet, so `tokokita run` may change these figures: {some_of(new, 5)}")
    if refused:
        say(f"note: could not be read, so not in these figures: {some_of(refused, 5)}")


def export_days(folder: Path | None, first: str | None, last: str | None, out: Path) -> None:
    from tokokita_assets.questions.export import WRITERS, export

    states, days = open_days(folder, first, last)
    home = states.snapshot.home
    if out.suffix.lower() not in WRITERS:
        raise usage_error("its kind is not known", f"end its name with one of {', '.join(WRITERS)}", str(out))
    _check_place(home, out)
    settings, known = states.snapshot.settings, states.known_days or [states.snapshot.settings.yesterday()]
    period = Period.of(states, days or days_between(known[0], known[-1]))
    for note in export(states.snapshot, period, out):
        say(f"note: {note}")
    if unknown := [state.day for state in period.states if not is_counted(state)]:
        say(f"note: {counted(len(unknown), 'day')} not counted: {day_list(unknown)}")
    if rejected := sum(facts.rejected_amount for facts in period.facts()):
        say(f"note: rejected rows leave out {money(rejected, settings.currency)}")
    note_unread_files(states)
    print(out)


def report_days(folder: Path | None, first: str | None, last: str | None, out: Path | None) -> None:
    from tokokita_assets.report.page import write_report

    states, days = open_days(folder, first, last)
    home = states.snapshot.home
    if out:
        _check_place(home, out)
    if out or not days:
        path = write_report(home, days, out)
    else:
        path = home.report_file
        copy = path.with_stem("_".join(dict.fromkeys([path.stem, str(days[0]), str(days[-1])])))
        replace_file(path, write_report(home, days, copy).read_bytes(), locked=False)
        replace_file(other_period_mark(home), b"", durable=False, locked=False)
        say(f"note: the nightly page will come back to {path.name}, so this one is also kept as {copy.name}")
    print(path)


def _check_place(home: Home, out: Path) -> None:
    own = [
        home.inbox,
        home.intake,
        home.state,
        *(stage.output(home, date.min).parent for stage in (RAW, CLEAN, GOLD)),
    ]
    if any(out.resolve().is_relative_to(folder.resolve()) for folder in own):
        raise usage_error(
            "the pipeline would take it for one of its own files", "choose another folder", str(out)
        )
