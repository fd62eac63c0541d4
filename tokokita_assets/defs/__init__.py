"""Everything Dagster: assets, checks, jobs, the schedule, sensors and the instance."""
