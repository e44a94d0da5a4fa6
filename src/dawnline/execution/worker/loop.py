"""A worker's loop: send a report, and follow the instructions in the answer. All state is also on disk or a server."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import cast

from dawnline.errors import InputError, UnavailableError
from dawnline.execution.attempts.disk_space import measure
from dawnline.execution.attempts.folder import ensure_copy, remove_unused_folders
from dawnline.execution.executors.local import LocalExecutor
from dawnline.execution.runner.attempt_registry import extend_lease
from dawnline.execution.worker.reports import ServerClient, TrackedAttempt
from dawnline.home import Home
from dawnline.model.jobs import Job, LockWait, ProcessJob, Result
from dawnline.model.worker_protocol import (
    Assignment,
    AttemptProgress,
    Instructions,
    WorkerIdentity,
    WorkerRef,
    WorkerReport,
)

log = logging.getLogger(__name__)

_IDLE_SECONDS = 1.0
_BUSY_SECONDS = 0.5
_LEAVING_SECONDS = 60
"""How long a draining worker whose tasks have ended waits for a server to take their results."""
_BYTES_PER_REPORT = 2**19
"""The limit for logs and results. After encoding, it is within the 1 MiB that proxies allow by default."""

_LEFTOVER = ProcessJob(
    kind="process",
    command=[],
    script="",
    text=None,
    args=[],
    env={},
    cwd="/",
    outputs=[],
    exports=False,
    warehouse=False,
    on_kill=None,
    files={"folder": "/", "names": []},
)
"""The job of an attempt that has been killed already. Starting it ends whatever is left of its processes."""


class WorkerLoop:
    """Other threads and signal handlers only put calls in its inbox."""

    def __init__(self, home: Home, identity: WorkerIdentity, client: ServerClient, earlier: list[WorkerRef]) -> None:
        self._earlier = earlier
        self._home = home
        self._identity = identity
        self._client = client
        self._inbox: SimpleQueue[Callable[[], object]] = SimpleQueue()
        self._claims: set[int] = set()
        self._tracked: dict[int, TrackedAttempt] = {}
        self._copies: set[str] = set()
        self._downloads = ThreadPoolExecutor(1)
        self._is_draining = False
        self._is_disconnected = False
        self._is_full = False
        self._failed = 0.0
        self._answered = time.monotonic()
        """When the worker sent the last report that was answered."""
        if not home.worker_lease.exists():
            home.worker_lease.touch()
            extend_lease(home, 0)
        self._executor = LocalExecutor(
            home,
            lambda id_, result: self._inbox.put(lambda: self._tracked[id_].end(result)),
            report_wait=lambda id_, wait: self._inbox.put(partial(self._waits, id_, wait)),
        )
        remove_unused_folders(self._executor.files)
        self._leftovers = self._executor.files.stored_ids()
        """The attempts of this home's previous worker. The servers say which of them are still wanted."""

    def offered(self, attempt: int) -> None:
        self._inbox.put(partial(self._claims.add, attempt))

    def interrupt(self) -> None:
        """The first call finishes the running tasks and takes no new ones. The second call kills them."""
        self._inbox.put(self._drain)

    def run(self, on_ready: Callable[[], None]) -> None:
        """Returns when the worker has drained."""
        try:
            on_first_answer: Callable[[], None] | None = on_ready
            while not (self._is_draining and self._has_drained()):
                if self._exchange() and on_first_answer:
                    on_first_answer()
                    on_first_answer = None
                self._wait()
        except InputError:
            self._kill_all()
            raise
        finally:
            self._executor.close()

    def _has_drained(self) -> bool:
        if self._tracked:  # With no server to tell, results stay in the home for the next worker.
            has_waited = time.monotonic() > self._answered + min(self._identity.patience, _LEAVING_SECONDS)
            return has_waited and all(each.result for each in self._tracked.values())
        self._exchange()  # It may have a claim whose answer never came.
        return not self._tracked

    def _wait(self) -> None:
        has_failed = time.monotonic() <= self._failed + _BUSY_SECONDS * 2  # A refused report must not repeat at once.
        is_behind = not (self._is_disconnected or has_failed) and any(it.has_backlog for it in self._tracked.values())
        pause = 0 if is_behind else _BUSY_SECONDS if self._tracked or self._is_disconnected else _IDLE_SECONDS
        try:
            self._inbox.get(timeout=min(pause, self._identity.patience / 4))()
        except Empty:
            return
        for _ in range(self._inbox.qsize()):
            self._inbox.get()()

    def _exchange(self) -> bool:
        state = ("draining" if self._tracked else "leaving") if self._is_draining else "ready"
        if state == "ready" and not self._has_disk_space():
            state = "draining"  # So it is given nothing new.
        claims, attempts = sorted(self._claims.difference(self._tracked)), self._progress()
        self._claims.clear()
        report = WorkerReport(worker=self._identity, state=state, claims=claims, attempts=attempts)
        if not (self._leftovers or any(each.is_abandoned for each in self._tracked.values())):
            report.replaces = self._earlier
        sent = time.monotonic()
        try:
            instructions = self._client.report(report)
        except UnavailableError as error:
            if not self._is_disconnected:
                left = max(self._answered + self._identity.patience - time.monotonic(), 0)
                outlook = f", and stopping all tasks in {left:.0f} s" if self._tracked else ""
                log.warning("%s; trying on%s", error, outlook)
            self._is_disconnected, self._failed = True, time.monotonic()
            return False
        if self._is_disconnected:
            log.warning("a server answers")
        self._is_disconnected = False
        self._apply(attempts, instructions)
        # Extend the lease only after killing the attempts that were taken away. It counts from the time of sending.
        self._answered = sent
        try:
            extend_lease(self._home, sent + self._identity.patience)
        except FileNotFoundError:
            raise InputError(f"{self._home.root} has been removed; set DAWNLINE_HOME to keep it from tasks") from None
        for id_, instruction in instructions.attempts.items():
            if instruction.assignment and id_ not in self._tracked:
                self._start(id_, instruction.assignment, is_killed=instruction.kill)
        return True

    def _has_disk_space(self) -> bool:
        disk = measure(self._home.root)
        was_full, self._is_full = self._is_full, disk.free < disk.floor()
        if self._is_full != was_full:
            news = "is full, so no task is taken until it has room" if self._is_full else "has room again"
            log.warning("the disk of %s %s", self._home.root, news)
        return not self._is_full

    def _progress(self) -> dict[int, AttemptProgress]:
        """After a failed report, the next one has no logs or results, so one attempt cannot block all reports."""
        budget, found = 0 if self._is_disconnected else _BYTES_PER_REPORT, {}
        share = budget // max(len(self._tracked), 1)
        for id_, each in sorted(self._tracked.items(), key=lambda item: item[1].reported):
            found[id_] = progress = each.progress(share) if budget > 0 else each.postponed()
            budget -= len(progress.log.data) if progress.log else 0
            budget -= len(progress.end.model_dump_json()) if progress.end else 0
        return found

    def _apply(self, reported: dict[int, AttemptProgress], instructions: Instructions) -> None:
        for id_, progress in reported.items():
            tracked, instruction = self._tracked[id_], instructions.attempts.get(id_)
            if instruction is None and progress.end:
                tracked.log.unlink(missing_ok=True)
                self._executor.forget([id_])
                del self._tracked[id_]
                continue
            tracked.is_abandoned = instruction is None
            if instruction is None or instruction.kill:
                self._kill(id_)
            if instruction and instruction.logged is not None:
                tracked.sent = instruction.logged
        for id_ in self._leftovers.difference(instructions.attempts):
            self._tracked[id_] = TrackedAttempt(self._home.log(id_), is_abandoned=True)
            self._kill(id_)
            self._executor.start([(id_, _LEFTOVER)])
        self._leftovers.clear()

    def _start(self, id_: int, assignment: Assignment, *, is_killed: bool) -> None:
        self._tracked[id_] = TrackedAttempt(self._home.log(id_))
        if is_killed:
            self._kill(id_)
        if is_killed or assignment.folder in self._copies or self._executor.has_started(id_):
            self._executor.start([(id_, cast(Job, assignment.job))])
        else:  # Reports go on meanwhile.
            self._downloads.submit(lambda: self._inbox.put(self._download(id_, assignment)))

    def _download(self, id_: int, assignment: Assignment) -> Callable[[], object]:
        """Returns what to do next, on the loop's thread."""
        try:
            ensure_copy(Path(assignment.folder), assignment.files, partial(self._client.file, id_))
        except UnavailableError:
            time.sleep(_BUSY_SECONDS)
            return partial(self._tracked.pop, id_)  # The next answer assigns it again.
        except InputError as error:
            result = Result(outcome="error", ended=time.time(), message=str(error))
            return lambda: self._tracked[id_].end(result)
        self._copies.add(assignment.folder)
        return partial(self._executor.start, [(id_, cast(Job, assignment.job))])

    def _waits(self, id_: int, wait: LockWait) -> None:
        if tracked := self._tracked.get(id_):
            tracked.wait = wait

    def _kill(self, id_: int) -> None:
        tracked = self._tracked[id_]
        if not (tracked.is_killed or tracked.result):
            tracked.is_killed = True
            self._executor.kill(id_)

    def _kill_all(self) -> None:
        for id_ in self._tracked:
            self._kill(id_)

    def _drain(self) -> None:
        if self._is_draining:
            self._kill_all()
        elif self._tracked:
            log.warning("waiting for the tasks that are running (%d); a second signal kills them", len(self._tracked))
        self._is_draining = True
