"""How far each day of a run has got, and the colour that this gives it in the UI."""

from collections import defaultdict
from collections.abc import Collection
from datetime import date

import dagster as dg

from tokokita_assets.database.record import DATABASE_ASSET
from tokokita_assets.defs.internals.asset_events import (
    days_ever_planned,
    forget_days,
    plan_days,
    plans_its_own_days,
    unplan_days,
)
from tokokita_assets.defs.internals.runs import planned_steps
from tokokita_assets.defs.runs import days_of, steps_never_started
from tokokita_assets.errors import Fault
from tokokita_assets.lake.stage import STAGES, Stage

# Showing a day as being built costs an event for each asset, so a longer range shows only its last.
_MOST_SHOWN_AT_WORK = 31


def stages_before(stage: Stage) -> list[Stage]:
    return [*stages_before(stage.upstream), stage.upstream] if stage.upstream else []


class Progress:
    def __init__(self, instance: dg.DagsterInstance, run: dg.DagsterRun) -> None:
        self._instance, self._run = instance, run
        steps = planned_steps(instance, run)
        self.stages = [stage for stage in STAGES.values() if stage.name in steps]
        self.days = days_of(run) if self.stages else []
        self._loads_database = DATABASE_ASSET in steps
        self.built: dict[Stage, set[date]] = defaultdict(set)
        self.held: dict[Stage, set[date]] = defaultdict(set)
        self.failed: dict[Stage, dict[date, Fault]] = defaultdict(dict)
        """For good: a day that has a retry left is not in it."""
        self.left_out: set[date] = set()
        self.has_read_inbox = False
        self._planned: dict[Stage, set[date]] = defaultdict(set)

    def begin(self) -> None:
        for stage in self.stages:
            if not plans_its_own_days(self._run):
                self._planned[stage] = set(self.days)
                continue
            # A day's page tells of the last run that planned it, which must not be an old failure.
            older = self.days[:-1] if len(self.days) > _MOST_SHOWN_AT_WORK else []
            known = days_ever_planned(self._instance, stage.name) if older else set()
            self._plan(stage, set(self.days) - {day for day in older if str(day) not in known})

    def todo(self, stage: Stage) -> list[date]:
        """The days that the stage has yet to decide, and that no earlier stage has stopped."""
        over = self.left_out.union(self.built[stage], self.held[stage], self.stopped(stage))
        return [day for day in self.days if day not in over]

    def stopped(self, stage: Stage) -> dict[date, tuple[Stage, Fault]]:
        """The days that failed in this stage or before it."""
        stages = (*stages_before(stage), stage)
        return {day: (where, fault) for where in stages for day, fault in self.failed[where].items()}

    def is_last(self, stage: Stage) -> bool:
        return not any(stage in stages_before(other) for other in self.stages)

    def show_failing(self, stage: Stage, day: date) -> None:
        """The day turns red in this stage and the later ones, unless a retry builds it."""
        for other in {stage, *(later for later in self.stages if stage in stages_before(later))}:
            self._plan(other, {day})

    def leave_out(self, days: Collection[date]) -> None:
        """No stage does more for these days, and they keep the colour that they had."""
        self.left_out.update(days)
        for stage in self.stages:
            unplan_days(self._instance, self._run, stage.name, self._planned[stage].intersection(days))

    def hold(self, stage: Stage, days: Collection[date]) -> None:
        """The stage has no file for these days, and that is no failure."""
        self.held[stage].update(days)
        for other in (other for other in STAGES.values() if stage in (other, *stages_before(other))):
            forget_days(self._instance, other.name, days)

    def end(self) -> None:
        if self._loads_database:  # A day's failure skips that step. Its own sensor loads the other days.
            was_skipped = DATABASE_ASSET in steps_never_started(self._instance, self._run)
            unplan_days(
                self._instance, self._run, DATABASE_ASSET, self.days if was_skipped else self.left_out
            )
        # An open page may have cached the old colours in the very moment that they were forgotten.
        for stage, days in self.held.items():
            forget_days(self._instance, stage.name, days)

    def _plan(self, stage: Stage, days: set[date]) -> None:
        plan_days(self._instance, self._run, stage.name, days - self._planned[stage])
        self._planned[stage] |= days
