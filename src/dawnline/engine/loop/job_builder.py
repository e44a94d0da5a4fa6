"""Builds an attempt's job, with its parameter values and the paths of the machine that runs it."""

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
class _VersionCache:
    """The files and prepared tasks that the attempts of one version share."""

    digest: str
    """The digest of all the version's files."""
    read: Callable[[str], str]
    folder: str | None = None
    """The copy on this machine, once it has been made."""
    tasks: dict[str, Prepared] = field(default_factory=dict)


def files_digest(version: Version) -> str:
    """The name of the folder that has a copy of its files."""
    return hashlib.sha256(json.dumps(version.definition.files).encode()).hexdigest()[:32]


class JobBuilder:
    """Raises `InputError` for an attempt whose job cannot be built."""

    def __init__(self, home: Home, read_blob: Callable[[str], bytes], job_secrets: JobSecrets) -> None:
        self._home = home
        self.job_secrets = job_secrets
        self._read_blob = read_blob
        self._caches: WeakKeyDictionary[Version, _VersionCache] = WeakKeyDictionary()

    def job(self, attempt: Attempt, space: Space) -> Job:
        """Builds the job for this machine."""
        version = attempt.task.instance.version
        cached = self._cache_for(version)
        if cached.folder is None:
            ensure_copy(folder := self._home.files / cached.digest, version.definition.files, self._read_blob)
            cached.folder = str(folder)
        try:
            return _job(attempt, space, self.job_secrets, cached, space.workdir, cached.folder)
        except InputError:
            if task_type(attempt.task.node.spec.type).runs_process or not self._home.log(attempt.id).exists():
                raise
            if space.run_as:
                outputs = attempt.task.node.spec.own_outputs
                return {**_STARTED, "run_as": RunAs(user=space.run_as, space=space.name, outputs=outputs)}
            return _STARTED

    def assignment(self, attempt: Attempt, space: Space, place: WorkerPaths) -> Assignment:
        """Builds the job for a remote worker."""
        version = attempt.task.instance.version
        cached = self._cache_for(version)
        folder, workdir = f"{place.files}/{cached.digest}", space.workdir_from(place.workdir)
        job = _job(attempt, space, self.job_secrets, cached, workdir, folder, place)
        return Assignment(job=dict(job), folder=folder, files=version.definition.files)

    def forget_copies(self, digests: set[str]) -> None:
        """Call this before those copies are removed."""
        for cached in self._caches.values():
            if cached.digest in digests:
                cached.folder = None

    def _cache_for(self, version: Version) -> _VersionCache:
        if (cached := self._caches.get(version)) is None:
            files, read_blob = version.definition.files, self._read_blob
            digest = files_digest(version)
            cached = self._caches[version] = _VersionCache(digest, cache(lambda path: read_blob(files[path]).decode()))
        return cached


def _job(
    attempt: Attempt,
    space: Space,
    job_secrets: JobSecrets,
    cached: _VersionCache,
    workdir: str,
    folder: str,
    place: WorkerPaths | None = None,
) -> Job:
    instance, node = attempt.task.instance, attempt.task.node
    try:
        # Here too, as a version may be older than the space's queue.
        if space.queue and (problem := misplaced(space.queue, node.spec.queue, node.spec.connections)):
            raise InputError(problem)
        if node.name not in cached.tasks:
            cached.tasks[node.name] = task_type(node.spec.type).prepare(node.spec)
        values, names = _values(attempt, space), (*instance.version.name, node.name)
        target, memo = partial(job_secrets.target, space, workdir=workdir), attempt.task.poll_state
        context = Context(
            instance.slot, attempt.started, values, workdir, folder, *names, cached.read, target=target, memo=memo
        )
        if place:
            context = replace(context, python=place.python, user_home=place.user_home)
        if space.run_as:
            context = replace(context, user_home=posixpath.expanduser(f"~{space.run_as}"))
        job = job_secrets.complete(cached.tasks[node.name].job(context), space, node.spec)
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
    """Resolves the values once and keeps them on the attempt, so that a restart uses the same values."""
    if attempt.values:
        return {key: Value(*value) for key, value in attempt.values.items()}
    values = values_of(attempt.task, space, attempt.started)
    attempt.values = {key: (value.text, value.type) for key, value in values.items()}
    return values
