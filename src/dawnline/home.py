"""The layout of a home: the folder that holds state, logs and the warehouse."""

import hashlib
import secrets
from dataclasses import dataclass
from pathlib import Path

from dawnline.errors import InputError

LOGS_PER_FOLDER = 1000


@dataclass(frozen=True)
class Home:
    root: Path

    def create(self) -> None:
        """Make the home, readable by its owner alone and invisible to git. A folder in other use is refused."""
        self.root.mkdir(parents=True, exist_ok=True)
        # The mark is written first and looked for last, since several commands may be making the home at once.
        names = {path.name for path in self.root.iterdir()} - {"lost+found"}
        if names and not self._mark.exists():
            raise InputError(f"{self.root} holds other files, so it cannot be a home; name a new or empty folder")
        self._mark.touch()
        self.root.chmod(0o700)
        if not (ignore := self.root / ".gitignore").exists() or not ignore.stat().st_size:  # The disk may be full.
            ignore.write_text("*\n")

    @property
    def _mark(self) -> Path:
        return self.root / ".dawnline-home"

    def identify(self) -> str:
        """Its id among the servers or workers. A copy of the folder gets another. Call it holding the lock."""
        if not self._mark.read_bytes():
            self._mark.write_text(secrets.token_hex())
        return hashlib.sha256(f"{self._mark.read_text()} {self._mark.stat().st_ino}".encode()).hexdigest()[:8]

    @property
    def database(self) -> Path:
        return self.root / "state.db"

    @property
    def binding(self) -> Path:
        """Which PostgreSQL database has its state, if one does."""
        return self.root / "database.json"

    @property
    def warehouse(self) -> Path:
        return self.root / "warehouse.duckdb"

    @property
    def lock(self) -> Path:
        """Whoever holds this file's lock runs the engine."""
        return self.root / "engine.lock"

    @property
    def address(self) -> Path:
        """Where the holder of the lock listens."""
        return self.root / "engine.json"

    @property
    def token(self) -> Path:
        return self.root / "token"

    @property
    def secret_key(self) -> Path:
        """What the stored secrets are encrypted with, unless DAWNLINE_SECRET_KEY is set."""
        return self.root / "secret.key"

    @property
    def cache(self) -> Path:
        """What the project's files came to when they were last loaded."""
        return self.root / "receipt.json"

    @property
    def engine_log(self) -> Path:
        return self.root / "engine.log"

    @property
    def attempts(self) -> Path:
        """Locks, results and outputs of attempts whose end the engine has not committed yet."""
        return self.root / "attempts"

    @property
    def restoring(self) -> Path:
        """Where a backup is unpacked. It is left only if the restore was cut short."""
        return self.root / "restoring"

    @property
    def tether(self) -> Path:
        """Only a worker's home has it."""
        return self.root / "tether"

    @property
    def files(self) -> Path:
        """The published copies of versions' files, a folder each."""
        return self.root / "files"

    @property
    def spaces(self) -> Path:
        """What the users of `run_as` must reach, and so cannot be inside. Workers' homes lie two deep in another."""
        outermost = self.root.parents[1] if self.tether.exists() else self.root
        return outermost.with_name(f"{outermost.name}-spaces")

    def space_warehouse(self, space: str) -> Path:
        """That of a space with `run_as`."""
        return self.spaces / "warehouses" / space / self.warehouse.name

    @property
    def logs(self) -> Path:
        return self.root / "logs"

    def log(self, attempt: int) -> Path:
        return Path(f"{self.root}/logs/{attempt // LOGS_PER_FOLDER}/{attempt}.log")
