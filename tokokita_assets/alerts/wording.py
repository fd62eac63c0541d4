"""The text of each alert."""

import re
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from tokokita_assets.alerts.lateness import LateSource
from tokokita_assets.alerts.outbox import Incident, Message, Tone
from tokokita_assets.days import ONE_DAY, stretches
from tokokita_assets.errors import Fault
from tokokita_assets.lake.files import fingerprint
from tokokita_assets.lake.home import Home
from tokokita_assets.phrases import counted, day_list, one_line, some_of, table_key
from tokokita_assets.settings import Settings

FILE_PREFIX = "file:"
SOURCE_PREFIX, SETTINGS, DATABASE = "source:", "settings", "database"
DEADLINE, LATE = "deadline", "late"
_NAMED_FILES = 5
_LONGEST_LINE = 900

# Chat services find markup, mentions and links even in plain text, so their marks become lookalikes.
_LOOKALIKES = str.maketrans("<>@*`~|", "\u2039\u203a\uff20\u2217\u02bc\u223c\u2223")
_STILL_LIVE = re.compile(r"(?<=\])(?=\()|(?<=:)(?=//)|(?<=\bwww)(?=\.)|(?<=&)(?=#?\w+;)|(?<=\b_)(?=\w)", re.I)


@dataclass(frozen=True)
class Problem:
    subject: str
    stage: str
    fault: Fault
    attempts: int | None = None
    run_id: str | None = None


def inert(text: str) -> str:
    return _STILL_LIVE.sub("\u200b", text[:_LONGEST_LINE].translate(_LOOKALIKES))


def ui_url_file(home: Home) -> Path:
    return home.state / "ui_url"


class Wording:
    def __init__(self, home: Home, settings: Settings) -> None:
        self.home, self.settings = home, settings

    def failure(self, problems: Sequence[Problem], episode: object) -> Message:
        """One message for problems that share a stage and a cause."""
        first, subjects = problems[0], [problem.subject for problem in problems]
        what = _subjects(subjects)
        if first.fault.code == DEADLINE:
            title = f"no gold for {what} by {self.settings.deadline:%H:%M}"
        elif first.subject == DATABASE:
            title = "the database could not be loaded"
        else:
            title = f"{first.stage} failed for {what}" if days_among(subjects) else f"cannot read {what}"
        key = fingerprint(str(self.home.root), first.stage, first.fault.code, subjects, episode)
        return self._message(key, "failure", title, self._details(problems))

    def retry(self, problems: Sequence[Problem]) -> Message:
        first = problems[0]
        title = f"{first.stage} will be retried for {_subjects([problem.subject for problem in problems])}"
        key = fingerprint(first.run_id, first.stage, first.attempts)
        return self._message(key, "warning", title, self._details(problems))

    def late(self, late: Sequence[LateSource], episode: object) -> Message:
        lines = [f"Days: {day_list(day for it in late for day in it.days)[:_LONGEST_LINE]}"]
        for it in late:
            source = it.source
            reach = f"is exported up to {source.reaches}" if source.reaches else "has no whole day exported"
            lines.append(
                inert(
                    one_line(
                        f"Cause: {source.label} {reach}, and {day_list(it.days)} cannot be whole without it"
                    )
                )
            )
        lines.append("Fix: put the export in the inbox. If the channel has closed, add to tokokita.toml:")
        for it in late:
            lines += [
                inert(one_line(f"[sources.{table_key(it.source.name)}]")),
                f"until = {it.days[0] - ONE_DAY}",
            ]
        names = " and ".join(it.source.label for it in late)
        key = fingerprint(str(self.home.root), names, episode)
        return self._message(key, "failure", f"{names} {'are' if late[1:] else 'is'} late", lines)

    def warning(self, identity: object, title: str, lines: Sequence[str], command: str) -> Message:
        body = [*(inert(one_line(line)) for line in lines), f"Command: {inert(one_line(command))}"]
        return self._message(fingerprint(str(self.home.root), identity), "warning", title, body)

    def resolved(self, incidents: Sequence[Incident]) -> Message:
        subjects = sorted({subject for incident in incidents for subject in incident.subjects})
        keys = list(dict.fromkeys(incident.key for incident in incidents))
        lines = [*self._scope(subjects), "Nothing more needs doing.", f"Resolves: {', '.join(keys[:20])}"]
        return self._message(
            fingerprint("resolved", keys), "success", f"resolved: {_subjects(subjects)}", lines
        )

    def notice(self, title: str, fault: Fault, run_id: str | None = None, episode: object = None) -> Message:
        """It has one key for a day, a title and a cause, unless an `episode` tells them apart."""
        key = fingerprint(str(self.home.root), title, fault.cause, episode or self.settings.now().date())
        return self._message(key, "failure", title, [inert(str(fault)), f"Run: {self._link(run_id)}"])

    def test(self) -> Message:
        key = fingerprint(self.settings.now())
        return self._message(key, "info", "test alert", ["Alerts from the order pipeline reach this target."])

    def _details(self, problems: Sequence[Problem]) -> list[str]:
        first, subjects = problems[0], [problem.subject for problem in problems]
        days = days_among(subjects)
        files = list(dict.fromkeys(problem.fault.file for problem in problems if problem.fault.file))
        whose = (
            f" ({first.subject.removeprefix(FILE_PREFIX)})"
            if len({p.fault.cause for p in problems}) > 1
            else ""
        )
        arguments = dict.fromkeys([str(days[0]), str(days[-1])]) if len(stretches(days)) == 1 else {}
        attempts = max(problem.attempts or 0 for problem in problems)
        return [
            *([f"Days: {day_list(days)[:_LONGEST_LINE]}"] if days else []),
            f"Stage: {first.stage}",
            inert(one_line(f"Cause{whose}: {first.fault.cause}")),
            *([f"File: {_files(files)}"] if files else []),
            *([f"Attempts: {attempts}"] if attempts else []),
            f"Fix: {inert(first.fault.fix)}",
            "Then: " + shlex.join(["tokokita", "run", *arguments, "--home", str(self.home.root)]),
            f"Run: {self._link(first.run_id)}",
        ]

    def _scope(self, subjects: Sequence[str]) -> list[str]:
        days, files = (
            days_among(subjects),
            [s.removeprefix(FILE_PREFIX) for s in subjects if s.startswith(FILE_PREFIX)],
        )
        return [f"Days: {day_list(days)[:_LONGEST_LINE]}"] * bool(days) + [f"File: {_files(files)}"] * bool(
            files
        )

    def _link(self, run_id: str | None) -> str:
        recorded = ui_url_file(self.home)
        base = self.settings.alerts.ui_url or (
            recorded.read_text() if recorded.exists() else "http://127.0.0.1:3000"
        )
        return f"{base.rstrip('/')}/runs" + (f"/{run_id}" if run_id else "")

    @staticmethod
    def _message(key: str, tone: Tone, title: str, lines: Sequence[str]) -> Message:
        key = key[:16]
        body = "\n".join([*lines, f"Key: {key}"])
        return Message(key=key, tone=tone, title=inert(one_line(f"TokoKita: {title}"))[:200], body=body)


def days_among(subjects: Iterable[str]) -> list[date]:
    return sorted(date.fromisoformat(subject) for subject in subjects if subject[0].isdigit())


def _subjects(subjects: Sequence[str]) -> str:
    named = [
        it.removeprefix(SOURCE_PREFIX)
        for it in subjects
        if it.startswith(SOURCE_PREFIX) or it in (SETTINGS, DATABASE)
    ]
    days, files = days_among(subjects), [it for it in subjects if it.startswith(FILE_PREFIX)]
    if len(days) + len(files) == 1:
        return " and ".join([*named, *map(str, days), *(name.removeprefix(FILE_PREFIX) for name in files)])
    return " and ".join(
        named + [counted(len(it), noun) for it, noun in ((days, "day"), (files, "file")) if it]
    )


def _files(names: Sequence[str]) -> str:
    return inert(one_line(some_of(names, _NAMED_FILES)))
