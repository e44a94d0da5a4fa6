"""One look at a job that Flink has been sent: what it does, what it is to do, and what it has left when it ends."""

import json
import time
from contextlib import suppress
from dataclasses import dataclass
from uuid import uuid4

from dawnline.connectors.flink.rest_client import CACHE_SECONDS, FlinkCluster, JobSnapshot, JobStatus, RefusedError
from dawnline.engine.streams.state_writer import StreamStateWriter
from dawnline.store.services.streams import JobState, StreamJobRow

RESTARTS_TO_GIVE_UP = 3
"""Flink would go on for ever with a job that cannot restore its state."""
FAULTS_TO_ALERT = 3
STARTING_SECONDS = 30
"""A stop waits this long for a job to come up, as Flink takes no savepoint before."""
YOUNG_SECONDS = 600
"""A job that is lost so soon, with no checkpoint, had none yet. An older one may have finished while nobody looked."""
MISSING_SECONDS = 5
"""A JobManager that has just taken over may not have recovered its jobs yet."""


@dataclass(frozen=True)
class JobPoller:
    job: StreamJobRow
    cluster: FlinkCluster
    folder: str
    """The job's own."""
    ledger: StreamStateWriter

    def look(self) -> None:
        if (report := self.cluster.report(self.job.flink_id)) is None:
            time.sleep(MISSING_SECONDS)
            if self.cluster.report(self.job.flink_id) is None:
                self.end_lost(self.cluster.newest_snapshot(self.folder))
        elif report.ended is not None:
            self._end(report)
        else:
            self._note(report)
            self._steer(report)

    def end_lost(self, snapshot: JobSnapshot | None) -> None:
        if snapshot and snapshot.is_savepoint:
            return self._leave("stopped", "", snapshot)
        job = self.job
        is_young = (job.silent_since or time.time()) - (job.sent or 0) < YOUNG_SECONDS
        if snapshot or (is_young and not job.savepoint):
            return self._leave("lost", "the cluster does not know the job any more, as after a restart", snapshot)
        gone = f"the cluster has forgotten instance {job.number}, which has left no checkpoint and may have finished"
        return self.ledger.end(job, "lost", gone, {"no_state": gone})

    def _note(self, report: JobStatus) -> None:
        job = self.job
        # It has run if it has saved anything, even if it was never seen at it.
        started = job.started or (time.time() if report.is_working or report.snapshot else None)
        state = "running" if report.is_working else "restarting" if started else "starting"
        saved = max(report.snapshot.time if report.snapshot else 0, job.saved or 0)
        is_failing = sum(each.time > saved for each in report.faults) >= FAULTS_TO_ALERT
        values = _figures(job, report) | {"trouble": "failing" if is_failing else None, "silent_since": None}
        if not job.stop and (is_failing or job.trouble or job.silent_since):
            values["message"] = report.faults[0].reason if is_failing else ""
        self.ledger.note(job, state=state, started=started, **values)

    def _steer(self, report: JobStatus) -> None:
        job, cluster = self.job, self.cluster
        if job.stop in ("cancel", "give_up"):
            with suppress(RefusedError):  # It has just ended.
                cluster.cancel(job.flink_id)
        elif not (job.started or report.is_working or report.snapshot) and report.restarts >= RESTARTS_TO_GIVE_UP:
            self.ledger.note(job, stop="give_up", stop_id=uuid4().hex, message=_last_fault(report))
        elif job.stop_id and (result := cluster.stop_result(job.flink_id, job.stop_id)):
            if result.failure:
                self._fail_stop(result.failure)
        elif job.stop_id and (report.is_working or job.started or time.time() - (job.sent or 0) > STARTING_SECONDS):
            try:
                cluster.stop(job.flink_id, job.stop_id, self.folder)
            except RefusedError as error:
                self._fail_stop(str(error))

    def _fail_stop(self, reason: str) -> None:
        """Its failure may be that the job has ended, which the next look deals with."""
        time.sleep(CACHE_SECONDS)
        if (report := self.cluster.report(self.job.flink_id)) and report.ended is None:
            self.ledger.refuse_stop(self.job, reason)

    def _end(self, report: JobStatus) -> None:
        job = self.job
        result = self.cluster.stop_result(job.flink_id, job.stop_id) if job.stop_id else None
        if result and result.savepoint:
            return self._leave("stopped", "", JobSnapshot(result.savepoint, report.ended or 0, True), report)
        if (snapshot := self._left_on_disk(report)) is None:
            time.sleep(CACHE_SECONDS)  # A jar, or somebody's own stop, may have saved it elsewhere.
            report = self.cluster.report(job.flink_id) or report
            snapshot = report.snapshot
        if report.state == "FINISHED" and snapshot and snapshot.is_savepoint:
            return self._leave("stopped", "", snapshot, report)
        if report.state == "FINISHED":
            legacy = {"no_state": f"instance {job.number} read all of its input and finished"}
            figures = _figures(job, report) | {"started": job.started or job.sent, "savepoint": None, "saved": None}
            return self.ledger.end(job, "finished", "", legacy, ended=report.ended, **figures)
        if job.stop == "give_up":
            return self._leave("failed", job.message, snapshot, report)
        if report.state == "FAILED":
            return self._leave("failed", _last_fault(report), snapshot, report)
        return self._leave(
            "cancelled", "" if job.stop == "cancel" else "somebody cancelled it in Flink", snapshot, report
        )

    def _left_on_disk(self, report: JobStatus) -> JobSnapshot | None:
        try:
            return self.cluster.newest_snapshot(self.folder)
        except RefusedError:
            if self.job.started or report.snapshot:
                raise
            return None  # That Flink cannot use the folder is why it never ran.

    def _leave(
        self, state: JobState, message: str, snapshot: JobSnapshot | None, report: JobStatus | None = None
    ) -> None:
        """One that never ran changes nothing: a failed upgrade leaves the savepoint that it was to restore."""
        job = self.job
        values = _figures(job, report) | {"ended": report.ended} if report else {}
        legacy: dict[str, object] = {}
        if snapshot:
            values |= {"savepoint": snapshot.path, "saved": snapshot.time, "started": job.started or job.sent}
        if snapshot or job.started:
            legacy = {"savepoint": snapshot.path if snapshot else job.restored_from, "no_state": None}
        self.ledger.end(job, state, message, legacy, **values)


def _last_fault(report: JobStatus) -> str:
    return report.faults[0].reason if report.faults else ""


def _figures(job: StreamJobRow, report: JobStatus) -> dict[str, object]:
    """Flink counts anew after its JobManager has failed over."""
    values: dict[str, object] = {
        "restarts": max(job.restarts, report.restarts),
        "checkpoints": max(job.checkpoints, report.checkpoints),
        "faults": json.dumps(report.faults) if report.faults else job.faults,
    }
    return values | {"savepoint": report.snapshot.path, "saved": report.snapshot.time} if report.snapshot else values
