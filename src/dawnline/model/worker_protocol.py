"""What a worker tells a server, about once a second and whenever it has news, and what it is told in return."""

from typing import Annotated, Any, Literal

from pydantic import Base64Bytes, BaseModel, ConfigDict, Field

from dawnline.model.fields import Name, Text
from dawnline.model.jobs import ERROR_OUTPUT_BYTES, MAX_OUTPUT_BYTES, LockWait

MAX_REPLACED = 4
MAX_PIECE_BYTES = 2**20

_Id = Annotated[int, Field(ge=0, lt=2**63)]


class _Message(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False)


class WorkerPaths(_Message):
    """The paths on a worker's machine that jobs are made with."""

    files: Text
    """The folder for published files."""
    workdir: Text
    """What stands for the project's folder."""
    python: Text
    user_home: Text


class WorkerRef(_Message):
    id: str = Field(pattern=r"^[0-9a-f]{16}$")
    """The same for as long as its files say what it has run. It also names its queue on the broker."""
    name: Name
    queue: Name


class WorkerIdentity(WorkerRef):
    slots: int = Field(ge=1, le=4096)
    patience: float = Field(ge=1, le=86400)
    """It stops its tasks this many seconds after it sent the last report that was answered."""
    place: WorkerPaths


class LogPiece(_Message):
    offset: int = Field(ge=0, lt=2**62)
    """Past what is stored, if the bytes between are left out."""
    data: Base64Bytes


class ReportedCounts(_Message):
    read: _Id
    written: _Id
    dirty: _Id


class AttemptEnd(_Message):
    outcome: Literal["success", "error", "killed", "lost", "not_yet"]
    ago: float = Field(ge=0)
    """Seconds since it ended, as clocks differ between machines."""
    exit_code: int | None = Field(default=None, ge=0, lt=1024)
    message: str = Field(default="", max_length=ERROR_OUTPUT_BYTES)
    error_output: str = Field(default="", max_length=ERROR_OUTPUT_BYTES)
    outputs: dict[str, Annotated[str, Field(max_length=MAX_OUTPUT_BYTES)]] = {}
    rows: ReportedCounts | None = None
    memo: str | None = Field(default=None, max_length=MAX_OUTPUT_BYTES)
    may_be_running: bool = False
    may_have_committed: bool = False


class AttemptProgress(_Message):
    log: LogPiece | None = None
    end: AttemptEnd | None = None
    """It comes with the last piece of the log, or after it."""
    wait: LockWait | None = None


class WorkerReport(_Message):
    worker: WorkerIdentity
    state: Literal["ready", "draining", "leaving"] = "ready"
    claims: list[_Id] = []
    """The attempts that the broker has told it of."""
    attempts: dict[_Id, AttemptProgress] = {}
    """All that it has."""
    replaces: list[WorkerRef] = Field(default=[], max_length=MAX_REPLACED)
    """The workers that had its home before, once it has ended all that they left running."""


class Assignment(_Message):
    job: dict[str, Any]
    folder: str
    files: dict[str, str]
    """The SHA-256 of each file that the folder must hold, by its path."""


class Instruction(_Message):
    logged: int | None = None
    """How much of the log is stored, if the report had a piece of it."""
    kill: bool = False
    assignment: Assignment | None = None
    """For one that the report lacked."""


class Instructions(_Message):
    attempts: dict[int, Instruction]
    """All that are the worker's. It kills any other, and forgets it."""
