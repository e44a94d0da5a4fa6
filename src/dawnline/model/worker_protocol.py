"""The report that a worker sends about once a second and after every change, and the server's answer."""

from typing import Annotated, Any, Literal

from pydantic import Base64Bytes, BaseModel, ConfigDict, Field

from dawnline.model.fields import Name, Text
from dawnline.model.jobs import ERROR_OUTPUT_BYTES, MAX_OUTPUT_BYTES, LockWait

MAX_REPLACED = 4
MAX_PIECE_BYTES = 2**20

_Id = Annotated[int, Field(ge=0, lt=2**63)]


class _Payload(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False)


class WorkerPaths(_Payload):
    """The paths on a worker's machine that its jobs need."""

    files: Text
    """The folder for published files."""
    workdir: Text
    """The folder that replaces the project's folder."""
    python: Text
    user_home: Text


class WorkerRef(_Payload):
    id: str = Field(pattern=r"^[0-9a-f]{16}$")
    """Stays the same while the worker's files record what it has run. It also names its queue on the broker."""
    name: Name
    queue: Name


class WorkerIdentity(WorkerRef):
    slots: int = Field(ge=1, le=4096)
    patience: float = Field(ge=1, le=86400)
    """The worker stops its tasks this many seconds after it sent the last report that was answered."""
    place: WorkerPaths


class LogPiece(_Payload):
    offset: int = Field(ge=0, lt=2**62)
    """Greater than the stored length if the bytes in between are left out."""
    data: Base64Bytes


class ReportedCounts(_Payload):
    read: _Id
    written: _Id
    dirty: _Id


class AttemptEnd(_Payload):
    outcome: Literal["success", "error", "killed", "lost", "not_yet"]
    ago: float = Field(ge=0)
    """Seconds since the attempt ended. A timestamp would be wrong, because clocks differ between machines."""
    exit_code: int | None = Field(default=None, ge=0, lt=1024)
    message: str = Field(default="", max_length=ERROR_OUTPUT_BYTES)
    error_output: str = Field(default="", max_length=ERROR_OUTPUT_BYTES)
    outputs: dict[str, Annotated[str, Field(max_length=MAX_OUTPUT_BYTES)]] = {}
    rows: ReportedCounts | None = None
    memo: str | None = Field(default=None, max_length=MAX_OUTPUT_BYTES)
    may_be_running: bool = False
    may_have_committed: bool = False


class AttemptProgress(_Payload):
    log: LogPiece | None = None
    end: AttemptEnd | None = None
    """Sent with the last piece of the log, or after it."""
    wait: LockWait | None = None


class WorkerReport(_Payload):
    worker: WorkerIdentity
    state: Literal["ready", "draining", "leaving"] = "ready"
    claims: list[_Id] = []
    """The attempts that the worker has received from the broker."""
    attempts: dict[_Id, AttemptProgress] = {}
    """All attempts that the worker has."""
    replaces: list[WorkerRef] = Field(default=[], max_length=MAX_REPLACED)
    """The workers that used this home before. Sent once all that they left running has been ended."""


class Assignment(_Payload):
    job: dict[str, Any]
    folder: str
    files: dict[str, str]
    """The SHA-256 of each file that the folder must hold, by its path."""


class Instruction(_Payload):
    logged: int | None = None
    """How much of the log is stored, if the report had a piece of it."""
    kill: bool = False
    assignment: Assignment | None = None
    """The job of an attempt that was not in the report."""


class Instructions(_Payload):
    attempts: dict[int, Instruction]
    """All attempts that belong to the worker. The worker kills and forgets any other attempt."""
