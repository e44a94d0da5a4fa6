"""How a SQL job or routine affects the other jobs in its runner, and whether it may be restarted."""

from dawnline.errors import InputError
from dawnline.model.jobs import RoutineJob, SqlJob, SqlQuery


def uses_duckdb(job: SqlJob | RoutineJob | SqlQuery) -> bool:
    """Only one process can have a DuckDB file open, so these jobs share one."""
    from dawnline.connectors.registry import connector_named  # The process runner starts without pydantic.

    try:
        kinds = (each["kind"] for each in job.get("targets", {}).values())
        return "targets" not in job or any(connector_named(kind).needs_single_process for kind in kinds)
    except InputError:  # A connector is not installed, and the job will say so.
        return False


def may_use_much_memory(job: SqlJob | RoutineJob) -> bool:
    """Any routine may, unless its task type says that it does not."""
    return job["kind"] == "routine" and not job.get("uses_little_memory")


def records_commits(job: SqlJob | RoutineJob) -> bool:
    """Another package's routine may commit without saying so."""
    return job["kind"] == "sql" or job["routine"].startswith("dawnline.")


def can_restart(job: SqlJob | RoutineJob) -> bool:
    """Whether the job has no effect until it commits."""
    return records_commits(job) and (job["kind"] == "sql" or job.get("can_restart", False))
