"""Making an attempt into a job: its values, and the paths of the machine that runs it."""

import hashlib
import json
import logging
import posixpath
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, partial
from weakref import WeakKeyDictionary

from sqlalchemy.exc import SQLAlchemyError

from dawnline.core.state.instances import Attempt
from dawnline.core.state.workflows import Version
from dawnline.engine.loop.job_secrets import JobSecrets
from dawnline.errors import InputError
from dawnline.execution.executors.version_files import ensure_copy
from dawnline.home import Home
from dawnline.model.definitions.space import Space, misplaced
from dawnline.model.jobs import Job, RoutineJob, RunAs
from dawnline.model.params.values import Value
from dawnline.model.worker_protocol import Assignment, WorkerPaths
from dawnline.tasks.base import Context, Prepared
from dawnline.tasks.common.param_values import values_of
from dawnline.tasks.registry import task_type

log = logging.getLogger(__name__)

_STARTED = RoutineJob(kind="routine", routine="", arguments={}, targets={}, cwd="/", timezone="UTC")
"""For an attempt that began before a restart, and whose connection or key has gone since. It only awaits the result."""


@dataclass(slots=True)
class _Kit:
    """What the attempts of one version share."""

    digest: str
    """That of its files together."""
    read: Callable[[str], str]
    folder: str | None = None
    """The copy on this machine, once it has been made."""
    tasks: dict[str, Prepared] = field(default_factory=dict)


def files_digest(version: Version) -> str:
    """The name of the folder that has a copy of its files."""
    return hashlib.sha256(json.dumps(version.definition.files).encode()).hexdigest()[:32]


class JobBuilder:
    """An attempt of which no job can be made gives an `InputError`."""

    def __init__(self, home: Home, read_blob: Callable[[str], bytes], job_secrets: JobSecrets) -> None:
        self._home = home
        self.job_secrets = job_secrets
        self._read_blob = read_blob
        self._kits: WeakKeyDictionary[Version, _Kit] = WeakKeyDictionary()

    def job(self, attempt: Attempt, space: Space) -> Job:
        """For this machine."""
        version = attempt.task.instance.version
        kit = self._kit(version)
        if kit.folder is None:
            ensure_copy(folder := self._home.files / kit.digest, version.definition.files, self._read_blob)
            kit.folder = str(folder)
        try:
            return _job(attempt, space, self.job_secrets, kit, space.workdir, kit.folder)
        except InputError:
            if task_type(attempt.task.node.spec.type).runs_process or not self._home.log(attempt.id).exists():
                raise
            if space.run_as:
                outputs = attempt.task.node.spec.own_outputs
                return {**_STARTED, "run_as": RunAs(user=space.run_as, space=space.name, outputs=outputs)}
            return _STARTED

    def assignment(self, attempt: Attempt, space: Space, place: WorkerPaths) -> Assignment:
        """For a worker."""
        version = attempt.task.instance.version
        kit = self._kit(version)
        folder, workdir = f"{place.files}/{kit.digest}", space.workdir_from(place.workdir)
        job = _job(attempt, space, self.job_secrets, kit, workdir, folder, place)
        return Assignment(job=dict(job), folder=folder, files=version.definition.files)

    def forget_copies(self, digests: set[str]) -> None:
        """They are about to be removed."""
        for kit in self._kits.values():
            if kit.digest in digests:
                kit.folder = None

    def _kit(self, version: Version) -> _Kit:
        if (kit := self._kits.get(version)) is None:
            files, read_blob = version.definition.files, self._read_blob
            digest = files_digest(version)
            kit = self._kits[version] = _Kit(digest, cache(lambda path: read_blob(files[path]).decode()))
        return kit


def _job(
    attempt: Attempt,
    space: Space,
    job_secrets: JobSecrets,
    kit: _Kit,
    workdir: str,
    folder: str,
    place: WorkerPaths | None = None,
) -> Job:
    instance, node = attempt.task.instance, attempt.task.node
    try:
        # Here too, as a version may be older than the space's queue.
        if space.queue and (problem := misplaced(space.queue, node.spec.queue, node.spec.connections)):
            raise InputError(problem)
        if node.name not in kit.tasks:
            kit.tasks[node.name] = task_type(node.spec.type).prepare(node.spec)
        values, names = _values(attempt, space), (*instance.version.name, node.name)
        target, memo = partial(job_secrets.target, space, workdir=workdir), attempt.task.poll_state
        context = Context(
            instance.slot, attempt.started, values, workdir, folder, *names, kit.read, target=target, memo=memo
        )
        if place:
            context = replace(context, python=place.python, user_home=place.user_home)
        if space.run_as:
            context = replace(context, user_home=posixpath.expanduser(f"~{space.run_as}"))
        job = job_secrets.complete(kit.tasks[node.name].job(context), space, node.spec)
        if job["kind"] == "process":
            job["files"] = {"folder": folder, "names": list(instance.version.definition.files)}
        if space.run_as:
            job["run_as"] = RunAs(user=space.run_as, space=space.name, outputs=node.spec.own_outputs)
        return job
    except (InputError, SQLAlchemyError):
        raise
    except Exception as error:
        # A fault in one task's type would otherwise fail this batch, and each one after it, for everybody.
        log.exception("no job can be made of attempt %d", attempt.id)
        raise InputError(str(error)) from error


def _values(attempt: Attempt, space: Space) -> dict[str, Value]:
    """They are resolved the first time, and kept on the attempt; after a restart the same ones are used."""
    if attempt.values:
        return {key: Value(*value) for key, value in attempt.values.items()}
    values = values_of(attempt.task, space, attempt.started)
    attempt.values = {key: (value.text, value.type) for key, value in values.items()}
    return values
