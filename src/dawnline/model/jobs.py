"""What a runner is asked to do, and what it reports. Both travel as JSON and need nothing else to be understood."""

from typing import Any, Literal, NamedTuple, NotRequired, TypedDict

MAX_OUTPUT_BYTES = 64 * 1024
ERROR_OUTPUT_BYTES = 256 * 1024


DatabaseKind = str
"""The name of a connector, such as `postgres`."""


class Target(TypedDict):
    """A connection, with all that it takes to open it. It is never stored."""

    kind: DatabaseKind
    url: str
    """Without the password. For a file it is the path, and for the embedded warehouse it is empty."""
    password: str | None
    password_env: NotRequired[str]
    """If the server has no value for it, the runner looks in its own environment."""


class SessionRef(NamedTuple):
    """How a session on a database server is found again, by a runner that takes over from one that died."""

    connection: str
    kind: DatabaseKind
    url: str
    session: str


class LockWait(NamedTuple):
    """Whether an attempt is waiting for a lock. It then holds no worker, and its timeout stands still."""

    is_waiting: bool
    seconds: float
    """Of the waits that are over."""


class RunAs(TypedDict):
    """What it takes to run something as its space's OS user."""

    user: str
    space: str
    outputs: list[str]
    """The only ones that are taken from it."""


class PublishedFiles(TypedDict):
    """The copy of a version's files that its attempts share. Each script runs from a copy of its own."""

    folder: str
    names: list[str]


class ProcessJob(TypedDict):
    """Runs `[*command, script, *args]` in a session of its own."""

    kind: Literal["process"]
    command: list[str]
    script: str
    """A path in the published files. With `text`, only the folder and the name that its copy takes after."""
    text: str | None
    """What to run where it is not the content of `script`: an inline script, or one with dates filled in."""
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
    """The script gets the embedded warehouse's file to itself."""
    replaced_files: NotRequired[dict[str, bool]]
    """The full paths that the script is taken to overwrite, and whether it also reads each."""
    on_kill: str | None
    files: NotRequired[PublishedFiles]
    """The engine adds it."""
    hidden: NotRequired[list[str]]
    """The variables that hold secrets, which it does not inherit."""
    run_as: NotRequired[RunAs]


class SqlJob(TypedDict):
    """Runs a script on a connection."""

    kind: Literal["sql"]
    targets: NotRequired[dict[str, Target]]
    """Its one connection, by name. Without it, that is the embedded warehouse."""
    text: str
    """With its values filled in."""
    dialect: str | None
    transaction: bool
    stop_on_error: bool
    split: bool
    cwd: str
    """Where relative file names in the SQL start."""
    timezone: str
    """The session's, so that a timestamp falls on the date that the workflow means."""
    outputs: list[str]
    run_as: NotRequired[RunAs]
    shared_a_crash: NotRequired[bool]
    """Its runner died with other work in it. If it has committed nothing, the next runner starts it again."""


class SqlQuery(TypedDict):
    """Asks a connection for rows. It is no attempt, and leaves nothing on disk."""

    targets: NotRequired[dict[str, Target]]
    """As a job's."""
    text: str
    cwd: str
    timezone: str
    max_rows: int
    run_as: NotRequired[RunAs]


class RoutineJob(TypedDict):
    """Calls a `databases.stage.Routine` on a thread of the runner that has the databases."""

    kind: Literal["routine"]
    routine: str
    """As `module:function`."""
    arguments: dict[str, Any]
    """With their values filled in."""
    targets: dict[str, Target]
    """By the connection's name."""
    secrets: NotRequired[dict[str, str]]
    """The values that the server has for what the task's `*_env` keys name. The engine adds them."""
    cwd: str
    timezone: str
    uses_little_memory: NotRequired[bool]
    """The routine reads no files and no whole results, so it may share a runner with other jobs."""
    can_restart: NotRequired[bool]
    """The routine has had no effect as long as it has committed nothing."""
    run_as: NotRequired[RunAs]
    shared_a_crash: NotRequired[bool]
    """Its runner died with other work in it. If it has committed nothing, the next runner starts it again."""


Job = ProcessJob | SqlJob | RoutineJob


class RowCounts(TypedDict):
    read: int
    written: int
    dirty: int


class Result(TypedDict):
    outcome: Literal["success", "error", "killed", "lost", "not_yet"]
    """`not_yet` is from a task that waits, and is to look again."""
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
    """It is lost, and its processes or statements are not known to be gone. So only an operator runs it again."""
    may_have_committed: NotRequired[bool]
    """It did not succeed, and some of its changes may be committed. A retry could apply them twice."""
