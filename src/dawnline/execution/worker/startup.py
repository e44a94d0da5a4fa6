"""Starts a worker: its home, identity, broker connection and signal handlers."""

import hashlib
import logging
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout
from pydantic import TypeAdapter, ValidationError

from dawnline.execution.executors import broker
from dawnline.execution.executors.local import boot_id
from dawnline.execution.worker.loop import WorkerLoop
from dawnline.execution.worker.reports import ServerClient
from dawnline.home import Home
from dawnline.model.worker_protocol import MAX_REPLACED, WorkerIdentity, WorkerPaths, WorkerRef

log = logging.getLogger(__name__)

_LONGEST_WAIT_SECONDS = 10
_WORKERS = TypeAdapter(list[WorkerRef])


class WorkerOptions(NamedTuple):
    name: str
    queue: str
    slots: int
    patience: float
    servers: Sequence[str]
    token: str
    broker: str


def work(base: Home, options: WorkerOptions, on_ready: Callable[[], None]) -> None:
    """Tasks run in the current directory. Returns when the worker has been told to stop, and has drained."""
    with _free_home(base, options.queue) as home:
        identity = _identity(home, options)
        client = ServerClient(options.servers, options.token, min(options.patience / 3, _LONGEST_WAIT_SECONDS))
        loop = WorkerLoop(home, identity, client, _record_in_home(home, identity))
        broker.receive(options.broker, identity.id, loop.offered)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: loop.interrupt())
        log.info('worker %s has started on the queue "%s"', options.name, options.queue, extra={"event": "started"})
        loop.run(on_ready)
        log.info("worker %s has stopped", options.name, extra={"event": "stopped"})


@contextmanager
def _free_home(base: Home, queue: str) -> Iterator[Home]:
    """Locks the first free home. Several workers may share a folder, and a restarted worker finds its old files."""
    base.create()
    for number in count(1):
        home = Home(base.root / "workers" / f"{_digest(queue)}-{number}")
        home.create()
        try:
            held = FileLock(home.lock).acquire(timeout=0)
        except Timeout:
            continue
        with held:
            yield home
            return


def _identity(home: Home, options: WorkerOptions) -> WorkerIdentity:
    """The id changes when the machine restarts, because a power cut can lose the record of what has run."""
    place = WorkerPaths(
        files=str(home.files), workdir=str(Path.cwd()), python=sys.executable, user_home=str(Path.home())
    )
    # With "60.0", a worker that is upgraded from 0.1.0 keeps its id, and so the tasks that it has.
    id_ = _digest(f"{home.identify()} {boot_id()} 60.0")
    return WorkerIdentity(
        id=id_, name=options.name, queue=options.queue, slots=options.slots, patience=options.patience, place=place
    )


def _record_in_home(home: Home, identity: WorkerIdentity) -> list[WorkerRef]:
    """Adds this worker to the home's list, and returns the most recent earlier workers."""
    own, file = WorkerRef(id=identity.id, name=identity.name, queue=identity.queue), home.root / "workers.json"
    earlier: list[WorkerRef] = []
    # Without the record, the tasks of an earlier worker are only given up later.
    with suppress(OSError, ValidationError):
        earlier = [each for each in _WORKERS.validate_json(file.read_bytes()) if each != own][-MAX_REPLACED:]
    with suppress(OSError):
        file.write_bytes(_WORKERS.dump_json([*earlier, own]))
    return earlier


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
