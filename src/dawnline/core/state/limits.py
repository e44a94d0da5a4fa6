"""The limits that can hold back work which is otherwise ready."""

from enum import StrEnum
from typing import NamedTuple

LOCAL = ""
"""The queue of the tasks that the server runs itself."""


class LimitKind(StrEnum):
    MAX_PARALLEL = "max_parallel"
    """Instances of a workflow; the scope is its id."""
    PARALLEL = "parallel"
    """Instances of a backfill; the scope is its id."""
    TASK_LIMIT = "task_limit"
    """Tasks of an instance; the scope is its id."""
    SPACE_TASKS = "space_tasks"
    SPACE_INSTANCES = "space_instances"
    CONNECTION = "connection"
    """The scope is `space/connection`."""
    WAREHOUSE_FILE = "warehouse_file"
    """SQL tasks share the embedded warehouse's file; a script needs it alone."""
    WORKERS = "workers"
    """The scope is a queue's name."""


class Limit(NamedTuple):
    kind: LimitKind
    scope: int | str = ""


WAREHOUSE_FILE = Limit(LimitKind.WAREHOUSE_FILE)
WAREHOUSE_FILE_ALONE = Limit(LimitKind.WAREHOUSE_FILE, "alone")
