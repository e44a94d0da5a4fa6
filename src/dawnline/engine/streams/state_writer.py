"""The reconciler's writes. Each goes through the engine, so a server that no longer leads makes none."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from dawnline.core.state.history import Event
from dawnline.engine.loop.engine import Engine
from dawnline.engine.loop.transaction import Transaction
from dawnline.store.services import streams
from dawnline.store.services.streams import JobState, StreamJobRow, StreamRow

Trouble = Literal["failing", "unreachable"]


@dataclass(frozen=True)
class StreamStateWriter:
    engine: Engine
    stream: StreamRow

    def note(self, job: StreamJobRow, /, **values: object) -> None:
        """Only what differs. The first `started`, and each change of `trouble`, is an event."""
        changed = {key: value for key, value in values.items() if getattr(job, key) != value}

        def write(transaction: Transaction) -> None:
            streams.change_job(transaction.connection, job.flink_id, **changed)
            if "trouble" in changed:
                self._tell(transaction, job, str(changed["trouble"] or "recovered"), values.get("message"))
            elif "started" in changed:
                self._tell(transaction, job, "running", None)

        if changed:
            self.engine.write(write)

    def claim(self, job: StreamJobRow, **values: object) -> bool:
        """Unless it has been withdrawn since it was read."""

        def write(transaction: Transaction) -> bool:
            if is_wanted := job in streams.unended(transaction.connection, stream_id=job.stream_id):
                streams.change_job(transaction.connection, job.flink_id, **values)
            return is_wanted

        return self.engine.write(write)

    def end(
        self, job: StreamJobRow, state: JobState, message: str, legacy: Mapping[str, object], /, **values: object
    ) -> None:
        """`legacy` is what the stream's next job starts from."""

        def write(transaction: Transaction) -> None:
            ending = {
                "ended": transaction.now,
                "state": state,
                "message": message,
                "silent_since": None,
                "trouble": None,
            }
            streams.change_job(transaction.connection, job.flink_id, **ending | values)
            if legacy:
                streams.change(transaction.connection, self.stream.id, **legacy)
            self._tell(transaction, job, state, message, is_asked=job.stop in ("cancel", "forget"))

        self.engine.write(write)

    def refuse_stop(self, job: StreamJobRow, reason: str) -> None:
        """The job goes on, so the one that was to follow it does not start."""

        def write(transaction: Transaction) -> None:
            message = f"it could not be stopped with a savepoint: {reason}"
            first, *rest = streams.unended(transaction.connection, stream_id=job.stream_id)
            if (first.stop, first.stop_id) != ("savepoint", job.stop_id):
                return  # It has been cancelled meanwhile, and that stands.
            streams.change_job(transaction.connection, job.flink_id, stop=None, stop_id=None, message=message)
            for each in rest:
                why = f"instance {job.number} goes on, as {message}"
                streams.change_job(
                    transaction.connection, each.flink_id, state="rejected", ended=transaction.now, message=why
                )
            self._tell(transaction, job, "not_stopped", message)

        self.engine.write(write)

    def _tell(
        self, transaction: Transaction, job: StreamJobRow, what: str, message: object, *, is_asked: bool = False
    ) -> None:
        detail = streams.subject(self.stream) | {"instance": job.number, "version": job.version}
        detail |= {key: value for key, value in {"message": message, "asked": is_asked}.items() if value}
        transaction.events.append(Event(transaction.now, f"stream_{what}", detail=detail))
