"""Polls a submitted Flink job: stores its status, carries out a requested stop, and records how the job ended."""

import json
import time
from contextlib import suppress
from dataclasses import dataclass
from uuid import uuid4

from dawnline.connectors.flink.rest_client import CACHE_SECONDS, FlinkCluster, JobSnapshot, JobStatus, RefusedError
from dawnline.core.state.history import Event
from dawnline.engine.loop.engine import Engine
from dawnline.engine.loop.transaction import Transaction
from dawnline.engine.streams.job_package import JobTarget
from dawnline.messages import Message
from dawnline.store.services import streams
from dawnline.store.services.streams import JobState, StreamJobRow, StreamRow

RESTARTS_TO_GIVE_UP = 3
"""Flink would restart a job that cannot restore its state for ever."""
FAULTS_TO_ALERT = 3
STARTING_SECONDS = 30
"""A stop waits this long for a job to start, because Flink takes no savepoint before then."""
YOUNG_SECONDS = 600
"""A job lost this early without a checkpoint had not made one yet. An older job may have finished unnoticed."""
MISSING_SECONDS = 5
"""A JobManager that has just taken over may not have recovered its jobs yet."""

_Values = dict[str, object]


@dataclass(frozen=True)
class StreamStateWriter:
    """Writes a stream's rows through the engine, so a server that is no longer the leader writes nothing."""

    engine: Engine
    stream: StreamRow

    def update(self, job: StreamJobRow, /, **values: object) -> None:
        """Writes the values that differ. The first `started` and each change of `trouble` also make an event."""
        changed = {key: value for key, value in values.items() if getattr(job, key) != value}

        def write(transaction: Transaction) -> None:
            streams.change_job(transaction.connection, job.flink_id, **changed)
            if "trouble" in changed:
                self._add_event(transaction, job, str(changed["trouble"] or "recovered"), values.get("message"))
            elif "started" in changed:
                self._add_event(transaction, job, "running", None)

        if changed:
            self.engine.write(write)

    def claim(self, job: StreamJobRow, **values: object) -> bool:
        """Updates the job, unless it was changed or withdrawn since it was read. Returns whether it did."""

        def write(transaction: Transaction) -> bool:
            if is_wanted := job in streams.unended(transaction.connection, stream_id=job.stream_id):
                streams.change_job(transaction.connection, job.flink_id, **values)
            return is_wanted

        return self.engine.write(write)

    def end(self, job: StreamJobRow, state: JobState, message: str, next_start: _Values, /, **values: object) -> None:
        """`next_start` has the stream's columns that say what its next job starts from."""

        def write(transaction: Transaction) -> None:
            ending = {"ended": transaction.now, "state": state, "message": message, "silent_since": None}
            streams.change_job(transaction.connection, job.flink_id, trouble=None, **ending | values)
            if next_start:
                streams.change(transaction.connection, self.stream.id, **next_start)
            self._add_event(transaction, job, state, message, is_asked=job.stop in ("cancel", "forget"))

        self.engine.write(write)

    def refuse_stop(self, job: StreamJobRow, reason: str) -> None:
        """The job keeps running, so the job that was to replace it is rejected."""

        def write(transaction: Transaction) -> None:
            connection, message = transaction.connection, Message("streams.stop_failed", reason=reason)
            first, *rest = streams.unended(connection, stream_id=job.stream_id)
            if (first.stop, first.stop_id) != ("savepoint", job.stop_id):
                return  # The job was cancelled meanwhile, and the cancel wins.
            streams.change_job(connection, job.flink_id, stop=None, stop_id=None, message=message)
            for each in rest:
                why = Message("streams.previous_goes_on", number=job.number, reason=message)
                streams.change_job(connection, each.flink_id, state="rejected", ended=transaction.now, message=why)
            self._add_event(transaction, job, "not_stopped", message)

        self.engine.write(write)

    def _add_event(
        self, transaction: Transaction, job: StreamJobRow, what: str, message: object, *, is_asked: bool = False
    ) -> None:
        detail = streams.subject(self.stream) | {"instance": job.number, "version": job.version}
        detail |= {key: value for key, value in {"message": message, "asked": is_asked}.items() if value}
        transaction.events.append(Event(transaction.now, f"stream_{what}", detail=detail))


@dataclass(frozen=True)
class JobPoller:
    job: StreamJobRow
    cluster: FlinkCluster
    target: JobTarget
    writer: StreamStateWriter

    def poll(self) -> None:
        if (status := self.cluster.report(self.job.flink_id)) is None:
            time.sleep(MISSING_SECONDS)
            if self.cluster.report(self.job.flink_id) is None:
                self._end_lost(self.cluster.newest_snapshot(self.target.folder_of(self.job)))
        elif status.ended is not None:
            self._end(status)
        else:
            self._store_status(status)
            self._control(status)

    def _end_lost(self, snapshot: JobSnapshot | None) -> None:
        if snapshot and snapshot.is_savepoint:
            return self._end_with("stopped", "", snapshot)
        job = self.job
        is_young = (job.silent_since or time.time()) - (job.sent or 0) < YOUNG_SECONDS
        if snapshot or (is_young and not job.savepoint):
            return self._end_with("lost", Message("streams.lost"), snapshot)
        gone = Message("streams.forgotten", number=job.number)
        return self.writer.end(job, "lost", gone, {"no_state": gone})

    def _store_status(self, status: JobStatus) -> None:
        job = self.job
        # A job with a snapshot has run, even if no poll saw it running.
        started = job.started or (time.time() if status.is_working or status.snapshot else None)
        state = "running" if status.is_working else "restarting" if started else "starting"
        saved = max(status.snapshot.time if status.snapshot else 0, job.saved or 0)
        is_failing = sum(each.time > saved for each in status.faults) >= FAULTS_TO_ALERT
        values = _counters(job, status) | {"trouble": "failing" if is_failing else None, "silent_since": None}
        if not job.stop and (is_failing or job.trouble or job.silent_since):
            values["message"] = status.faults[0].reason if is_failing else ""
        self.writer.update(job, state=state, started=started, **values)

    def _control(self, status: JobStatus) -> None:
        job, cluster = self.job, self.cluster
        if job.stop in ("cancel", "give_up"):
            with suppress(RefusedError):  # It has just ended.
                cluster.cancel(job.flink_id)
        elif not (job.started or status.is_working or status.snapshot) and status.restarts >= RESTARTS_TO_GIVE_UP:
            self.writer.update(job, stop="give_up", stop_id=uuid4().hex, message=_last_fault(status))
        elif job.stop_id and (result := cluster.stop_result(job.flink_id, job.stop_id)):
            if result.failure:
                self._fail_stop(result.failure)
        elif job.stop_id and (status.is_working or job.started or time.time() - (job.sent or 0) > STARTING_SECONDS):
            try:
                cluster.stop(job.flink_id, job.stop_id, self.target.folder_of(self.job))
            except RefusedError as error:
                self._fail_stop(str(error))

    def _fail_stop(self, reason: str) -> None:
        """A stop also fails if the job has just ended. The next poll handles that case."""
        time.sleep(CACHE_SECONDS)
        if (status := self.cluster.report(self.job.flink_id)) and status.ended is None:
            self.writer.refuse_stop(self.job, reason)

    def _end(self, status: JobStatus) -> None:
        job = self.job
        result = self.cluster.stop_result(job.flink_id, job.stop_id) if job.stop_id else None
        if result and result.savepoint:
            return self._end_with("stopped", "", JobSnapshot(result.savepoint, status.ended or 0, True), status)
        if (snapshot := self._newest_snapshot(status)) is None:
            time.sleep(CACHE_SECONDS)  # A jar, or somebody's own stop, may have saved it elsewhere.
            status = self.cluster.report(job.flink_id) or status
            snapshot = status.snapshot
        if status.state == "FINISHED" and snapshot and snapshot.is_savepoint:
            return self._end_with("stopped", "", snapshot, status)
        if status.state == "FINISHED":
            next_start: _Values = {"no_state": Message("streams.finished", number=job.number)}
            counters = _counters(job, status) | {"started": job.started or job.sent, "savepoint": None, "saved": None}
            return self.writer.end(job, "finished", "", next_start, ended=status.ended, **counters)
        if job.stop == "give_up":
            return self._end_with("failed", job.message, snapshot, status)
        if status.state == "FAILED":
            return self._end_with("failed", _last_fault(status), snapshot, status)
        message = "" if job.stop == "cancel" else Message("streams.cancelled_in_flink")
        return self._end_with("cancelled", message, snapshot, status)

    def _newest_snapshot(self, status: JobStatus) -> JobSnapshot | None:
        try:
            return self.cluster.newest_snapshot(self.target.folder_of(self.job))
        except RefusedError:
            if self.job.started or status.snapshot:
                raise
            return None  # The job never ran because Flink cannot use the folder.

    def _end_with(
        self, state: JobState, message: str, snapshot: JobSnapshot | None, status: JobStatus | None = None
    ) -> None:
        """A job that never ran leaves the stream's savepoint unchanged, so a failed upgrade loses nothing."""
        job = self.job
        values = _counters(job, status) | {"ended": status.ended} if status else {}
        next_start: _Values = {}
        if snapshot:
            values |= {"savepoint": snapshot.path, "saved": snapshot.time, "started": job.started or job.sent}
        if snapshot or job.started:
            next_start = {"savepoint": snapshot.path if snapshot else job.restored_from, "no_state": None}
        self.writer.end(job, state, message, next_start, **values)


def _last_fault(status: JobStatus) -> str:
    return status.faults[0].reason if status.faults else ""


def _counters(job: StreamJobRow, status: JobStatus) -> _Values:
    """Counters never go down, although Flink resets them when its JobManager fails over."""
    values: _Values = {
        "restarts": max(job.restarts, status.restarts),
        "checkpoints": max(job.checkpoints, status.checkpoints),
        "faults": json.dumps(status.faults) if status.faults else job.faults,
    }
    return values | {"savepoint": status.snapshot.path, "saved": status.snapshot.time} if status.snapshot else values
