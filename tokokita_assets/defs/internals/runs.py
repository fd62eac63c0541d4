"""What Dagster's public interface cannot do with runs and backfills."""

from collections.abc import Callable, Collection, Iterator, Mapping

import dagster as dg
from dagster._core.definitions.job_base import InMemoryJob
from dagster._core.execution.api import execute_run
from dagster._core.remote_origin import RegisteredCodeLocationOrigin, RemoteJobOrigin, RemoteRepositoryOrigin

_REPOSITORY = RemoteRepositoryOrigin(RegisteredCodeLocationOrigin("tokokita"), "__repository__")


def execute_in_location(
    instance: dg.DagsterInstance,
    job: dg.JobDefinition,
    *,
    run_id: str,
    config: Mapping[str, object],
    tags: Mapping[str, str],
    listener: Callable[[dg.EventLogEntry], None],
) -> None:
    """As `execute_in_process`, whose runs name no code location: the UI can neither list nor repeat them."""
    instance.add_event_listener(run_id, listener)
    run = instance.create_run_for_job(
        job,
        run_id=run_id,
        run_config=config,
        tags={**job.run_tags, **tags},
        remote_job_origin=RemoteJobOrigin(_REPOSITORY, job.name),
    )
    execute_run(InMemoryJob(job), run, instance)


def planned_steps(instance: dg.DagsterInstance, run: dg.DagsterRun) -> set[str]:
    """The run itself lists its steps only when someone chose them."""
    plan_id = run.execution_plan_snapshot_id
    plan = instance.get_execution_plan_snapshot(plan_id) if plan_id else None
    return set(plan.step_keys_to_execute if plan else run.step_keys_to_execute or ())


def unfinished_backfills(
    instance: dg.DagsterInstance, assets: Collection[dg.AssetKey]
) -> Iterator[tuple[set[str], dg.RunsFilter]]:
    """Each backfill's partitions, and how to find the runs that it has launched so far."""
    # Only a sensor needs this, and it takes a tenth of a second to import.
    from dagster._core.execution.backfill import BulkActionsFilter, BulkActionStatus

    for backfill in instance.get_backfills(BulkActionsFilter(statuses=[BulkActionStatus.REQUESTED])):
        keys = set(backfill.partition_names or ())
        if data := backfill.asset_backfill_data:
            for asset, subset in data.target_subset.partitions_subsets_by_asset_key.items():
                keys.update(subset.get_partition_keys() if asset in assets else ())
        yield keys, dg.RunsFilter.for_backfill(backfill.backfill_id)
