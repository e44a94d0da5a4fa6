"""The reconciler's writes. Each goes through the engine, so a server that no longer leads makes none."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from dawnline.core.state.history import Event
from dawnline.engine.loop.engine import Batch, Engine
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

        def write(batch: Batch) -> None:
            streams.change_job(batch.connection, job.flink_id, **changed)
            if "trouble" in changed:
                self._tell(batch, job, str(changed["trouble"] or "recovered"), values.get("message"))
            elif "started" in changed:
                self._tell(batch, job, "running", None)

        if changed:
            self.engine.call(write)

    def claim(self, job: StreamJobRow, **values: object) -> bool:
        """Unless it has been withdrawn since it was read."""

        def write(batch: Batch) -> bool:
            if is_wanted := job in streams.unended(batch.connection, stream_id=job.stream_id):
                streams.change_job(batch.connection, job.flink_id, **values)
            return is_wanted

        return self.engine.call(write)

    def end(
        self, job: StreamJobRow, state: JobState, message: str, legacy: Mapping[str, object], /, **values: object
    ) -> None:
        """`legacy` is what the stream's next job starts from."""

        def write(batch: Batch) -> None:
            ending = {"ended": batch.now, "state": state, "message": message, "silent_since": None, "trouble": None}
            streams.change_job(batch.connection, job.flink_id, **ending | values)
            if legacy:
                streams.change(batch.connection, self.stream.id, **legacy)
            self._tell(batch, job, state, message, is_asked=job.stop in ("cancel", "forget"))

        self.engine.call(write)

    def refuse_stop(self, job: StreamJobRow, reason: str) -> None:
        """The job goes on, so the one that was to follow it does not start."""

        def write(batch: Batch) -> None:
            message = f"it could not be stopped with a savepoint: {reason}"
            first, *rest = streams.unended(batch.connection, stream_id=job.stream_id)
            if (first.stop, first.stop_id) != ("savepoint", job.stop_id):
                return  # It has been cancelled meanwhile, and that stands.
            streams.change_job(batch.connection, job.flink_id, stop=None, stop_id=None, message=message)
            for each in rest:
                why = f"instance {job.number} goes on, as {message}"
                streams.change_job(batch.connection, each.flink_id, state="rejected", ended=batch.now, message=why)
            self._tell(batch, job, "not_stopped", message)

        self.engine.call(write)

    def _tell(self, batch: Batch, job: StreamJobRow, what: str, message: object, *, is_asked: bool = False) -> None:
        detail = streams.subject(self.stream) | {"instance": job.number, "version": job.version}
        detail |= {key: value for key, value in {"message": message, "asked": is_asked}.items() if value}
        batch.core.state.changes.events.append(Event(batch.now, f"stream_{what}", detail=detail))
