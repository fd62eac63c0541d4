"""The settings, as Dagster's partitions and policies."""

from datetime import timedelta

import dagster as dg

from tokokita_assets.settings import Policy, Settings

_BACKOFF = {"exponential": dg.Backoff.EXPONENTIAL, "linear": dg.Backoff.LINEAR, "fixed": None}
_LONGEST_USUAL_WAIT = timedelta(days=45)


def daily_partitions(settings: Settings) -> dg.DailyPartitionsDefinition:
    return dg.DailyPartitionsDefinition(start_date=str(settings.first_day), timezone=settings.timezone)


def retry_policy(policy: Policy) -> dg.RetryPolicy:
    """Set on each asset, since a job's policy reaches neither the UI's materializations nor backfills."""
    if not policy.delay_s:
        return dg.RetryPolicy(max_retries=policy.retries)
    return dg.RetryPolicy(policy.retries, policy.delay_s, _BACKOFF[policy.backoff], dg.Jitter.PLUS_MINUS)


def longest_range(settings: Settings) -> int | None:
    """One machine does best with one run. Several need ranges to share out."""
    return settings.cluster.days_per_run if settings.cluster else None


def backfill_policy(settings: Settings) -> dg.BackfillPolicy:
    days = longest_range(settings)
    return dg.BackfillPolicy.multi_run(days) if days else dg.BackfillPolicy.single_run()


def gold_freshness(settings: Settings) -> dg.FreshnessPolicy:
    """With a deadline, fresh if built between midnight and then. Else a monthly export is in good time."""
    if not settings.has_deadline:
        return dg.FreshnessPolicy.time_window(fail_window=_LONGEST_USUAL_WAIT)
    deadline = settings.deadline
    since_midnight = max(timedelta(hours=deadline.hour, minutes=deadline.minute), timedelta(minutes=1))
    return dg.FreshnessPolicy.cron(
        f"{deadline.minute} {deadline.hour} * * *", since_midnight, settings.timezone
    )
