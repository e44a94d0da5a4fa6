"""The layout of a home: the folder that holds state, logs and the warehouse."""

import hashlib
import secrets
from dataclasses import dataclass
from pathlib import Path

from dawnline.errors import InputError

LOGS_PER_FOLDER = 1000


class _Entry:
    """The path of a file or folder directly in the home."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, home: "Home", owner: type) -> Path:
        return home.root / self._name


@dataclass(frozen=True)
class Home:
    root: Path

    database = _Entry("state.db")
    binding = _Entry("database.json")  # Names the PostgreSQL database that has the home's state, if there is one.
    warehouse = _Entry("warehouse.duckdb")
    lock = _Entry("engine.lock")  # The process that holds this file's lock runs the engine.
    address = _Entry("engine.json")  # Where that process listens.
    token = _Entry("token")
    secret_key = _Entry("secret.key")  # Encrypts the stored secrets, unless DAWNLINE_SECRET_KEY is set.
    cache = _Entry("receipt.json")  # The result of the last load of the project's files.
    engine_log = _Entry("engine.log")
    logs = _Entry("logs")
    attempts = _Entry("attempts")  # Locks, results and outputs of attempts whose end is not committed yet.
    restoring = _Entry("restoring")  # Where a backup is unpacked. It remains only after an interrupted restore.
    worker_lease = _Entry("tether")  # Exists only in a worker's home.
    files = _Entry("files")  # The published copies of files, in one folder for each version.
    _mark = _Entry(".dawnline-home")

    def create(self) -> None:
        """Creates the home, readable only by its owner and ignored by git. Refuses a folder with other files."""
        self.root.mkdir(parents=True, exist_ok=True)
        # The mark is written first and looked for last, since several commands may be making the home at once.
        names = {path.name for path in self.root.iterdir()} - {"lost+found"}
        if names and not self._mark.exists():
            raise InputError(f"{self.root} holds other files, so it cannot be a home; name a new or empty folder")
        self._mark.touch()
        self.root.chmod(0o700)
        if not (ignore := self.root / ".gitignore").exists() or not ignore.stat().st_size:  # The disk may be full.
            ignore.write_text("*\n")

    def identify(self) -> str:
        """Returns the home's id among servers or workers. A copy of the folder gets another id. Hold the lock first."""
        if not self._mark.read_bytes():
            self._mark.write_text(secrets.token_hex())
        return hashlib.sha256(f"{self._mark.read_text()} {self._mark.stat().st_ino}".encode()).hexdigest()[:8]

    @property
    def spaces(self) -> Path:
        """The folder for `run_as` users, who cannot enter the home. A worker's home is two levels inside another."""
        outermost = self.root.parents[1] if self.worker_lease.exists() else self.root
        return outermost.with_name(f"{outermost.name}-spaces")

    def space_warehouse(self, space: str) -> Path:
        """The warehouse of a space that has `run_as`."""
        return self.spaces / "warehouses" / space / self.warehouse.name

    def log(self, attempt: int) -> Path:
        return Path(f"{self.root}/logs/{attempt // LOGS_PER_FOLDER}/{attempt}.log")
