"""What a job's row says of how it is to start, and where it has been sent."""

import hashlib
from collections.abc import Iterable

from pydantic import BaseModel

from dawnline.errors import InputError
from dawnline.model.connections import Connection
from dawnline.store.services.streams import StreamRow


class StartOptions(BaseModel):
    savepoint: str | None = None
    drop_state: bool = False
    drop_unmatched: bool = False

    def origin(self, stream: StreamRow) -> str | None:
        """What a job restores from. It starts with no state only the first time, or if that is asked for."""
        if self.savepoint or self.drop_state:
            return self.savepoint
        if stream.no_state:
            raise InputError(
                f"{stream.name} has no state to go on from, as {stream.no_state}, so it would read its sources anew; "
                "add --drop-state to do that, or name a savepoint with --savepoint"
            )
        return stream.savepoint


class JobTarget(BaseModel):
    """A job is followed where it was sent, whatever its connection says since."""

    connection: Connection
    folder: str
    """Flink keeps each job's checkpoints under this, by the job's id. Its savepoint goes there too."""
    secrets: str
    """The `fingerprint` of those that it was sent with."""


def fingerprint(secrets: Iterable[str]) -> str:
    """Enough to tell that they have changed, and far too short to guess them by."""
    return hashlib.sha256("\0".join(sorted(set(secrets))).encode()).hexdigest()[:4]
