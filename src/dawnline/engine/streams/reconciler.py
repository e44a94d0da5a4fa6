"""The leading server's round of streams. Each is seen to on a thread of its own, so no cluster holds up another."""

import logging
import threading
import time

from sqlalchemy import Engine as Database
from sqlalchemy.exc import SQLAlchemyError

from dawnline.connectors.flink.rest_client import FlinkCluster, UnreachableError
from dawnline.engine.loop.engine import Engine
from dawnline.engine.streams.job_package import JobPackage, open_cluster, pack, secret_values
from dawnline.engine.streams.job_poller import JobPoller
from dawnline.engine.streams.start_options import JobTarget, StartOptions, fingerprint
from dawnline.engine.streams.state_writer import StreamStateWriter
from dawnline.engine.streams.submission import is_submitted, refuse_outdated, refuse_twin, submit
from dawnline.errors import InputError, UnavailableError
from dawnline.home import Home
from dawnline.store.services import streams
from dawnline.store.services.streams import StreamJobRow, StreamRow

log = logging.getLogger(__name__)

STREAM_ROUND_SECONDS = 0.5
STEADY_SECONDS = 3
"""Between two looks at a job that only runs."""
SILENCE_SECONDS = 60
"""Of a cluster, before that is alerted of."""
_EARLIER_JOBS = 100


class Reconciler:
    def __init__(self, home: Home, database: Database, engine: Engine, seen: threading.Event) -> None:
        """`seen` is set when each job has had its first look."""
        self.is_busy = False
        """Whether a job is on its way up or down, which an engine without a timer stays for."""
        self._home = home
        self._database = database
        self._engine = engine
        self._threads: dict[int, threading.Thread] = {}
        self._looked: dict[int, float] = {}
        self._seen = seen
        self._first_looks: list[threading.Thread] | None = None

    def work(self, _: threading.Event) -> None:
        # First, so that no row is read while a thread may still change it.
        self._threads = {id_: thread for id_, thread in self._threads.items() if thread.is_alive()}
        with self._database.connect() as connection:
            jobs = {each.stream_id: each for each in reversed(streams.unended(connection))}
        now = time.monotonic()
        self._looked = {id_: at for id_, at in self._looked.items() if now - at < STEADY_SECONDS}
        moving = {id_ for id_, job in jobs.items() if _is_moving(job)}
        self.is_busy = bool(moving)
        for id_, job in jobs.items():
            if id_ not in self._threads and (id_ in moving or id_ not in self._looked):
                self._looked[id_] = now
                self._threads[id_] = threading.Thread(target=self._see_to, args=(job,), name="stream", daemon=True)
                self._threads[id_].start()
        if self._first_looks is None:
            self._first_looks = list(self._threads.values())
        if not any(each.is_alive() for each in self._first_looks):
            self._seen.set()

    def _see_to(self, job: StreamJobRow) -> None:
        try:
            with self._database.connect() as connection:
                ledger = StreamStateWriter(self._engine, streams.every(connection, id=job.stream_id)[0])
            if job.state == "waiting":
                self._begin(job, ledger)
            else:
                self._go_on(job, ledger)
        except (UnavailableError, SQLAlchemyError):
            pass  # Its row is as it was, and whoever leads goes on from there.
        except Exception:
            log.exception("the Flink job %s could not be seen to", job.flink_id)
            time.sleep(STEADY_SECONDS)

    def _begin(self, job: StreamJobRow, ledger: StreamStateWriter) -> None:
        """Until its row says `submitting`, Flink has not heard of it."""
        stream = ledger.stream
        try:
            terms = StartOptions.model_validate_json(job.terms)
            origin, package = terms.origin(stream), self._pack(stream, job)
            with self._database.connect() as connection:
                earlier = [each.flink_id for each in streams.jobs(connection, stream.id, None, _EARLIER_JOBS)]
            with self._open(stream, job, package.target) as cluster:
                cluster.overview()  # The cluster may have been replaced since the request was accepted.
                refuse_twin(cluster, stream, earlier)
                if origin and not terms.savepoint:
                    refuse_outdated(cluster, package.target.folder, origin, earlier)
                sent = {"target": package.target.model_dump_json(), "restored_from": origin, "sent": time.time()}
                if not ledger.claim(job, state="submitting", **sent):
                    return
                job = job._replace(**sent)  # type: ignore[arg-type]
                submit(_follower(job, cluster, package.target, ledger), package)
        except UnreachableError as error:
            _note_silence(job, ledger, error)
        except InputError as error:
            if job.sent is None:
                ledger.end(job, "rejected", str(error), {})

    def _go_on(self, job: StreamJobRow, ledger: StreamStateWriter) -> None:
        if job.stop == "forget":
            return _forget(job, ledger)
        target = JobTarget.model_validate_json(job.target or "")
        try:
            with self._open(ledger.stream, job, target) as cluster:
                follower = _follower(job, cluster, target, ledger)
                if job.state != "submitting":
                    follower.look()
                elif not is_submitted(follower):
                    package = self._pack(ledger.stream, job)
                    package.settings["execution.checkpointing.dir"] = target.folder
                    submit(follower, package)
        except (UnreachableError, InputError) as error:  # Whatever keeps it from being seen says nothing of the job.
            _note_silence(job, ledger, error)
        return None

    def _pack(self, stream: StreamRow, job: StreamJobRow) -> JobPackage:
        with self._database.connect() as connection:
            return pack(self._home, connection, self._engine.environment, stream, job.version)

    def _open(self, stream: StreamRow, job: StreamJobRow, target: JobTarget) -> FlinkCluster:
        with self._database.connect() as connection:
            secrets = secret_values(self._home, connection, stream, job.version)
            known = secrets if fingerprint(secrets) == target.secrets else None
            return open_cluster(self._home, connection, stream.space, target.connection, known)


def _is_moving(job: StreamJobRow) -> bool:
    is_under_way = job.stop is not None or job.state not in ("running", "restarting")
    return job.stop == "forget" or (is_under_way and job.silent_since is None)


def _follower(job: StreamJobRow, cluster: FlinkCluster, target: JobTarget, ledger: StreamStateWriter) -> JobPoller:
    return JobPoller(job, cluster, f"{target.folder}/{job.flink_id}", ledger)


def _note_silence(job: StreamJobRow, ledger: StreamStateWriter, error: Exception) -> None:
    since = job.silent_since or time.time()
    trouble = "unreachable" if time.time() - since >= SILENCE_SECONDS else job.trouble
    ledger.note(job, silent_since=since, trouble=trouble, message=job.message if job.stop == "give_up" else str(error))


def _forget(job: StreamJobRow, ledger: StreamStateWriter) -> None:
    """A checkpoint that was seen last may not be the last, and to restore an older one would repeat records."""
    folder = f"{JobTarget.model_validate_json(job.target or '').folder}/{job.flink_id}"
    why = f"instance {job.number} was given up while its cluster was silent (its checkpoints are in {folder})"
    ledger.end(job, "lost", why, {"no_state": why})
