"""Submits and polls the streams' jobs on the leading server. Each has its own thread, so no cluster blocks another.

A job is submitted exactly once: its id is stored before it is sent, and Flink accepts no id twice.
"""

import logging
import threading
import time
from collections.abc import Collection
from uuid import uuid4

from sqlalchemy import Engine as Database
from sqlalchemy.exc import SQLAlchemyError

from dawnline.connectors.flink.rest_client import ENDED, FlinkCluster, RefusedError, UnreachableError
from dawnline.engine.loop.engine import Engine
from dawnline.engine.streams.job_package import (
    JobPackage,
    JobTarget,
    StartOptions,
    fingerprint,
    job_name,
    open_cluster,
    pack,
    secret_values,
)
from dawnline.engine.streams.job_poller import JobPoller, StreamStateWriter
from dawnline.errors import InputError, UnavailableError
from dawnline.home import Home
from dawnline.messages import Message
from dawnline.store.services import streams
from dawnline.store.services.streams import StreamJobRow, StreamRow

log = logging.getLogger(__name__)

STREAM_ROUND_SECONDS = 0.5
STEADY_SECONDS = 3
"""The time between polls of a job that is simply running."""
SILENCE_SECONDS = 60
"""How long a cluster may fail to answer before an alert is sent."""
_EARLIER_JOBS = 100
_DUPLICATE = ("DuplicateApplicationSubmissionException", "DuplicateJobSubmissionException")


class Reconciler:
    def __init__(self, home: Home, database: Database, engine: Engine, has_polled_all: threading.Event) -> None:
        """`has_polled_all` is set when each job has been polled once."""
        self.is_busy = False
        """Whether a job is starting or stopping. A background engine does not exit meanwhile."""
        self._home = home
        self._database = database
        self._engine = engine
        self._threads: dict[int, threading.Thread] = {}
        self._polled: dict[int, float] = {}
        self._has_polled_all = has_polled_all
        self._first_polls: list[threading.Thread] | None = None

    def work(self, _: threading.Event) -> None:
        # First, so that no row is read while a thread may still change it.
        self._threads = {id_: thread for id_, thread in self._threads.items() if thread.is_alive()}
        with self._database.connect() as connection:
            jobs = {each.stream_id: each for each in reversed(streams.unended(connection))}
        now = time.monotonic()
        self._polled = {id_: at for id_, at in self._polled.items() if now - at < STEADY_SECONDS}
        changing = {id_ for id_, job in jobs.items() if _is_changing(job)}
        self.is_busy = bool(changing)
        for id_, job in jobs.items():
            if id_ not in self._threads and (id_ in changing or id_ not in self._polled):
                self._polled[id_] = now
                self._threads[id_] = threading.Thread(target=self._reconcile, args=(job,), name="stream", daemon=True)
                self._threads[id_].start()
        if self._first_polls is None:
            self._first_polls = list(self._threads.values())
        if not any(each.is_alive() for each in self._first_polls):
            self._has_polled_all.set()

    def _reconcile(self, job: StreamJobRow) -> None:
        try:
            with self._database.connect() as connection:
                writer = StreamStateWriter(self._engine, streams.every(connection, id=job.stream_id)[0])
            if job.state == "waiting":
                self._start(job, writer)
            else:
                self._follow(job, writer)
        except (UnavailableError, SQLAlchemyError):
            pass  # The job's row is unchanged, and the leader continues from there.
        except Exception:
            log.exception("the Flink job %s could not be reconciled", job.flink_id)
            time.sleep(STEADY_SECONDS)

    def _start(self, job: StreamJobRow, writer: StreamStateWriter) -> None:
        """Flink knows nothing of a job until its row says `submitting`."""
        stream = writer.stream
        try:
            options = StartOptions.model_validate_json(job.terms)
            origin, package = options.origin(stream), self._pack(stream, job)
            with self._database.connect() as connection:
                earlier = [each.flink_id for each in streams.jobs(connection, stream.id, None, _EARLIER_JOBS)]
            with self._open(stream, job, package.target) as cluster:
                cluster.overview()  # The cluster may have been replaced since the request was accepted.
                _refuse_duplicate(cluster, stream, earlier)
                if origin and not options.savepoint:
                    _refuse_outdated(cluster, package.target.folder, origin, earlier)
                sent = {"target": package.target.model_dump_json(), "restored_from": origin, "sent": time.time()}
                if not writer.claim(job, state="submitting", **sent):
                    return
                job = job._replace(**sent)  # type: ignore[arg-type]
                _submit(JobPoller(job, cluster, package.target, writer), package)
        except UnreachableError as error:
            _note_silence(job, writer, error)
        except InputError as error:
            if job.sent is None:
                writer.end(job, "rejected", str(error), {})

    def _follow(self, job: StreamJobRow, writer: StreamStateWriter) -> None:
        target = JobTarget.model_validate_json(job.target or "")
        if job.stop == "forget":
            # The last known checkpoint may not be the newest, and restoring an older one would repeat records.
            why = Message("streams.given_up", number=job.number, folder=target.folder_of(job))
            writer.end(job, "lost", why, {"no_state": why})
            return
        try:
            with self._open(writer.stream, job, target) as cluster:
                poller = JobPoller(job, cluster, target, writer)
                if job.state != "submitting":
                    poller.poll()
                    return
                # A crash interrupted the submission. The job may even have run, on a cluster that has restarted since.
                cluster.remove_jars(job.flink_id)
                if cluster.report(job.flink_id):
                    writer.update(job, state="starting")
                elif cluster.newest_snapshot(target.folder_of(job)):
                    poller.poll()
                else:
                    package = self._pack(writer.stream, job)
                    package.settings["execution.checkpointing.dir"] = target.folder
                    _submit(poller, package)
        except (UnreachableError, InputError) as error:  # A failed poll says nothing about the job itself.
            _note_silence(job, writer, error)

    def _pack(self, stream: StreamRow, job: StreamJobRow) -> JobPackage:
        with self._database.connect() as connection:
            return pack(self._home, connection, self._engine.environment, stream, job.version)

    def _open(self, stream: StreamRow, job: StreamJobRow, target: JobTarget) -> FlinkCluster:
        with self._database.connect() as connection:
            secrets = secret_values(self._home, connection, stream, job.version)
            known = secrets if fingerprint(secrets) == target.secrets else None
            return open_cluster(self._home, connection, stream.space, target.connection, known)


def _is_changing(job: StreamJobRow) -> bool:
    is_in_progress = job.stop is not None or job.state not in ("running", "restarting")
    return job.stop == "forget" or (is_in_progress and job.silent_since is None)


def _note_silence(job: StreamJobRow, writer: StreamStateWriter, error: Exception) -> None:
    since = job.silent_since or time.time()
    trouble = "unreachable" if time.time() - since >= SILENCE_SECONDS else job.trouble
    writer.update(
        job, silent_since=since, trouble=trouble, message=job.message if job.stop == "give_up" else str(error)
    )


def _refuse_duplicate(cluster: FlinkCluster, stream: StreamRow, earlier: Collection[str]) -> None:
    """The cluster may still run a job that was given up as lost, or that a restored backup does not know."""
    for id_, (name, state) in cluster.jobs().items():
        if state not in ENDED and (id_ in earlier or name == job_name(stream)):
            raise InputError(Message("streams.duplicate_job", name=job_name(stream), job=id_))


def _refuse_outdated(cluster: FlinkCluster, folder: str, origin: str, earlier: Collection[str]) -> None:
    """A restored backup does not know the jobs that have run since, whose records would be written again."""
    if (newest := cluster.newest_snapshot(folder)) is None:
        return
    job, name = newest.path.split("/")[-2:]
    if job not in earlier and not origin.rstrip("/").endswith(f"{job}/{name}"):
        raise InputError(Message("streams.newer_state", origin=origin, path=newest.path))


def _submit(poller: JobPoller, package: JobPackage) -> None:
    cluster, job, writer = poller.cluster, poller.job, poller.writer
    options = {
        "entryClass": package.program.entry,
        "savepointPath": job.restored_from,
        "allowNonRestoredState": StartOptions.model_validate_json(job.terms).drop_unmatched,
    }
    try:
        is_program = package.program.definition.stream.flink_jar is not None
        settings = cluster.with_one_job_listener(package.settings) if is_program else package.settings
        cluster.run(package.jar, job.flink_id, package.program.args, settings, **options)
    except RefusedError as error:
        is_duplicate = any(each in error.trace for each in _DUPLICATE)
        if is_duplicate and job.state == "submitting":
            return  # The earlier request did reach Flink.
        if not (is_duplicate or cluster.report(job.flink_id)):
            writer.end(job, "rejected", str(error), {})
        else:  # The job could not restore, or its program failed after starting it. Cancel the job.
            message = Message("streams.several_jobs") if is_duplicate else str(error)
            writer.update(job, state="starting", stop="give_up", stop_id=uuid4().hex, message=message)
    else:
        writer.update(job, state="starting", silent_since=None, message="")
