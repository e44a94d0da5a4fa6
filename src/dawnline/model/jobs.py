"""Jobs for a runner, and their results. Both are self-contained and travel as JSON."""

from typing import Any, Literal, NamedTuple, NotRequired, TypedDict

MAX_OUTPUT_BYTES = 64 * 1024
ERROR_OUTPUT_BYTES = 256 * 1024


DatabaseKind = str
"""The name of a connector, such as `postgres`."""


class Target(TypedDict):
    """Everything that is needed to open a connection. It is never stored."""

    kind: DatabaseKind
    url: str
    """Without the password. For a file it is the path, and for the embedded warehouse it is empty."""
    password: str | None
    password_env: NotRequired[str]
    """If the server has no value for it, the runner looks in its own environment."""


class SessionRef(NamedTuple):
    """Identifies a session on a database server, so that a new runner can find it after a runner has died."""

    connection: str
    kind: DatabaseKind
    url: str
    session: str


class LockWait(NamedTuple):
    """Whether an attempt is waiting for a lock. A waiting attempt holds no worker, and its timeout is paused."""

    is_waiting: bool
    seconds: float
    """The total length of the finished waits."""


class RunAs(TypedDict):
    """The settings for running a job as its space's OS user."""

    user: str
    space: str
    outputs: list[str]
    """The only outputs that are accepted from the job."""


class PublishedFiles(TypedDict):
    """The copy of a version's files that its attempts share. Each script runs from a copy of its own."""

    folder: str
    names: list[str]


class ProcessJob(TypedDict):
    """Runs `[*command, script, *args]` in a session of its own."""

    kind: Literal["process"]
    command: list[str]
    script: str
    """A path in the published files. With `text`, it only gives the folder and the name for the script's copy."""
    text: str | None
    """The text to run instead of the content of `script`: an inline script, or a script with dates filled in."""
    args: list[str]
    env: dict[str, str]
    """Added to the environment that the runner inherited."""
    cwd: str
    outputs: list[str]
    exports: bool
    """The command is bash, so a variable that the script exports can be an output."""
    checks_substitutions: NotRequired[bool]
    """The command is `bash -e`, and the script is to stop also when a `$(...)` fails."""
    warehouse: bool
    """The script gets exclusive use of the embedded warehouse's file."""
    replaced_files: NotRequired[dict[str, bool]]
    """The full paths that the script probably overwrites, and whether it also reads each."""
    on_kill: str | None
    files: NotRequired[PublishedFiles]
    """The engine adds it."""
    hidden: NotRequired[list[str]]
    """The variables that contain secrets. The script does not inherit them."""
    run_as: NotRequired[RunAs]


class _DatabaseWork(TypedDict):
    cwd: str
    """The folder from which relative file names start."""
    timezone: str
    """The session's time zone, so that a timestamp falls on the date that the workflow means."""
    run_as: NotRequired[RunAs]


class _Sql(_DatabaseWork):
    targets: NotRequired[dict[str, Target]]
    """The only connection, by name. Default: the embedded warehouse."""
    text: str


class SqlJob(_Sql):
    """Runs a script, whose values are filled in, on a connection."""

    kind: Literal["sql"]
    dialect: str | None
    transaction: bool
    stop_on_error: bool
    split: bool
    outputs: list[str]
    shared_a_crash: NotRequired[bool]
    """The job's runner died while it had other jobs too. If the job committed nothing, the next runner restarts it."""


class SqlQuery(_Sql):
    """Reads rows from a connection. A query is not an attempt, and leaves nothing on disk."""

    max_rows: int


class RoutineJob(_DatabaseWork):
    """Calls a function on a thread of the runner that has the databases."""

    kind: Literal["routine"]
    routine: str
    """As `module:function`."""
    arguments: dict[str, Any]
    """With their values filled in."""
    targets: dict[str, Target]
    """By the connection's name."""
    secrets: NotRequired[dict[str, str]]
    """The values that the server has for what the task's `*_env` keys name. The engine adds them."""
    uses_little_memory: NotRequired[bool]
    """The routine reads no files and no whole results, so it may share a runner with other jobs."""
    can_restart: NotRequired[bool]
    """The routine has had no effect as long as it has committed nothing."""
    shared_a_crash: NotRequired[bool]
    """As in `SqlJob`."""


Job = ProcessJob | SqlJob | RoutineJob


class RowCounts(TypedDict):
    read: int
    written: int
    dirty: int


class Result(TypedDict):
    outcome: Literal["success", "error", "killed", "lost", "not_yet"]
    """`not_yet` comes from a waiting task, which will poll again."""
    ended: float
    """Seconds since the epoch."""
    exit_code: NotRequired[int]
    message: NotRequired[str]
    """One line on what went wrong."""
    error_output: NotRequired[str]
    """The end of a failed attempt's log, in which a retry's keywords are looked for."""
    outputs: NotRequired[dict[str, str]]
    rows: NotRequired[RowCounts]
    memo: NotRequired[str]
    may_be_running: NotRequired[bool]
    """The attempt is lost, and its processes or statements may still run. So only an operator runs it again."""
    may_have_committed: NotRequired[bool]
    """The attempt did not succeed, but some of its changes may be committed. A retry could apply them twice."""


def may_use_much_memory(job: SqlJob | RoutineJob) -> bool:
    """Any routine may, unless its task type says that it does not."""
    return job["kind"] == "routine" and not job.get("uses_little_memory")


def records_commits(job: SqlJob | RoutineJob) -> bool:
    """Another package's routine may commit without saying so."""
    return job["kind"] == "sql" or job["routine"].startswith("dawnline.")
