"""Builds an attempt's job, with its parameter values, its secrets and the paths of the machine that runs it."""

import hashlib
import json
import logging
import os
import posixpath
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, partial
from weakref import WeakKeyDictionary

from sqlalchemy import Connection
from sqlalchemy.exc import SQLAlchemyError

from dawnline.connectors.registry import target_of
from dawnline.core.state.instances import Attempt
from dawnline.core.state.workflows import Catalog, Version
from dawnline.engine.loop.shared_catalog import SharedCatalog
from dawnline.errors import InputError
from dawnline.execution.attempts.folder import ensure_copy
from dawnline.home import Home
from dawnline.messages import Message
from dawnline.model.connections import named_secrets
from dawnline.model.definitions.space import Space, queue_problem
from dawnline.model.jobs import Job, RoutineJob, RunAs, Target
from dawnline.model.params.values import Value
from dawnline.model.worker_protocol import Assignment, WorkerPaths
from dawnline.store.accounts import secrets
from dawnline.store.database import is_postgresql
from dawnline.store.queries import reads
from dawnline.store.scheduler.publishing import read_blob
from dawnline.store.services import streams
from dawnline.tasks.base import Context, Prepared
from dawnline.tasks.common.param_values import values_of
from dawnline.tasks.registry import task_type, task_types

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
    """Returns the name of the folder that holds a copy of the version's files."""
    return hashlib.sha256(json.dumps(version.definition.files).encode()).hexdigest()[:32]


class JobBuilder:
    """Raises `InputError` for an attempt whose job cannot be built."""

    def __init__(self, home: Home, connection: Connection, spaces: Mapping[str, Space], catalog: SharedCatalog) -> None:
        """`spaces` is the scheduler's own mapping."""
        self._home, self._connection, self._spaces, self._catalog = home, connection, spaces, catalog
        self._caches: WeakKeyDictionary[Version, _VersionCache] = WeakKeyDictionary()
        self._hidden: list[str] = []
        self._hidden_for: tuple[Catalog, list[Space]] | None = None

    def job(self, attempt: Attempt) -> Job:
        """Builds the job for this machine."""
        version = attempt.task.instance.version
        cached, space = self._cache_for(version), self._spaces[version.name.space]
        if cached.folder is None:
            folder = self._home.files / cached.digest
            ensure_copy(folder, version.definition.files, partial(read_blob, self._connection))
            cached.folder = str(folder)
        try:
            return self._build(attempt, space, space.workdir, cached.folder)
        except InputError:
            if task_type(attempt.task.node.spec.type).runs_process or not self._home.log(attempt.id).exists():
                raise
            return _with_run_as(_STARTED.copy(), attempt, space)

    def assignment(self, attempt: Attempt, place: WorkerPaths) -> Assignment:
        """Builds the job for a remote worker."""
        version = attempt.task.instance.version
        cached, space = self._cache_for(version), self._spaces[version.name.space]
        folder, workdir = f"{place.files}/{cached.digest}", space.workdir_from(place.workdir)
        job = self._build(attempt, space, workdir, folder, place)
        return Assignment(job=dict(job), folder=folder, files=version.definition.files)

    def forget_copies(self, digests: set[str]) -> None:
        """Call this before those copies are removed."""
        for cached in self._caches.values():
            if cached.digest in digests:
                cached.folder = None

    def forget_secret_variables(self) -> None:
        """Call this when streams change, because the catalog does not show that."""
        self._hidden_for = None

    def _cache_for(self, version: Version) -> _VersionCache:
        if (cached := self._caches.get(version)) is None:
            files, connection = version.definition.files, self._connection
            read = cache(lambda path: read_blob(connection, files[path]).decode())
            cached = self._caches[version] = _VersionCache(files_digest(version), read)
        return cached

    def _build(
        self, attempt: Attempt, space: Space, workdir: str, folder: str, place: WorkerPaths | None = None
    ) -> Job:
        instance, node = attempt.task.instance, attempt.task.node
        cached = self._cache_for(instance.version)
        try:
            # Checked again here, because a version may be older than the space's queue.
            if space.queue and (problem := queue_problem(space.queue, node.spec.queue, node.spec.connections)):
                raise InputError(problem)
            if node.name not in cached.tasks:
                cached.tasks[node.name] = task_type(node.spec.type).prepare(node.spec)
            if attempt.values:  # Stored with the attempt, so that a restart uses the same values.
                values = {key: Value(*value) for key, value in attempt.values.items()}
            else:
                values = values_of(attempt.task, space, attempt.started)
                attempt.values = {key: (value.text, value.type) for key, value in values.items()}
            target = partial(find_target, self._home, self._connection, space, workdir=workdir)
            names, memo = (*instance.version.name, node.name), attempt.task.poll_state
            context = Context(
                instance.slot, attempt.started, values, workdir, folder, *names, cached.read, target=target, memo=memo
            )
            if place:
                context = replace(context, python=place.python, user_home=place.user_home)
            if space.run_as:
                context = replace(context, user_home=posixpath.expanduser(f"~{space.run_as}"))
            job = cached.tasks[node.name].job(context)
            if job["kind"] == "process":
                job["files"] = {"folder": folder, "names": list(instance.version.definition.files)}
                if hidden := self._hidden_variables():
                    job["hidden"] = hidden
            elif job["kind"] == "routine":
                read = partial(read_secret, self._home, self._connection, space.name)
                job["secrets"] = {
                    it: text for it in named_secrets(node.spec.settings) if (text := read(it)) is not None
                }
            return _with_run_as(job, attempt, space)
        except (InputError, SQLAlchemyError):
            raise
        except Exception as error:
            # A bug in one task type would otherwise fail this batch, and every later batch, for all users.
            log.exception("no job can be made of attempt %d", attempt.id)
            raise InputError(str(error)) from error

    def _hidden_variables(self) -> list[str]:
        if (current := (self._catalog.latest, list(self._spaces.values()))) != self._hidden_for:
            self._hidden, self._hidden_for = _secret_variables(self._connection, self._catalog.latest), current
        return self._hidden


def _with_run_as(job: Job, attempt: Attempt, space: Space) -> Job:
    if space.run_as:
        job["run_as"] = RunAs(user=space.run_as, space=space.name, outputs=attempt.task.node.spec.own_outputs)
    return job


def read_secret(home: Home, connection: Connection, space: str, name: str) -> str | None:
    """Returns the space's own secret, or else the server's environment variable, which all spaces share."""
    if name.startswith("DAWNLINE_"):
        return None
    if (stored := secrets.find(connection, space, name)) is None:
        return os.environ.get(name)
    if (value := secrets.decrypt(stored, secrets.read_key(home))) is None:
        raise InputError(Message("engine.secret_unreadable", name=name, variable=secrets.KEY_VARIABLE))
    return value


def find_target(home: Home, connection: Connection, space: Space, name: str, workdir: str | None = None) -> Target:
    target = target_of(space, name, workdir)
    if "password_env" in target:
        target["password"] = read_secret(home, connection, space.name, target["password_env"])
    return target


def _secret_variables(connection: Connection, catalog: Catalog) -> list[str]:
    """Returns every variable that any space, workflow or stream names, because they all share one environment."""
    spaces = reads.spaces(connection).values()  # Before an environment has overridden any.
    connections = (each for space in spaces for name in space.connection_names() for each in space.variants(name))
    names = {each.password_env for each in connections if each.password_env}
    names.update(name for space in spaces for name in space.alert_variables())
    state = connection.engine.url
    if is_postgresql(connection) and not (state.password or "password" in state.query):
        names.add("PGPASSWORD")  # The variable then holds the password of the state database.
    for content in streams.online_contents(connection).values():
        names.update(named_secrets(json.loads(content)))
    without_secrets = {name for name, kind in task_types().items() if not kind.names_secrets}
    for workflow in catalog.by_id.values():
        names.update(rule.to_env for rule in workflow.version.spec.alerts if rule.to_env)
        for task in workflow.version.spec.tasks.values():
            if task.type not in without_secrets:
                names.update(named_secrets(task.settings))
    return sorted(names)
