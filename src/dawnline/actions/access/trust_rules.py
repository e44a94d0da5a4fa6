"""The rules on what only a server administrator may write. The `judge_` functions yield reasons to refuse other users.

A hazard is something that a task or connection does with the OS account that it runs under. Anything not known to be
harmless is a hazard. Spaces have the server's environment applied, unless a function says otherwise.
"""

import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlsplit

from dawnline.actions.access.rights import sql_names
from dawnline.connectors.flink.definition import Stream, StreamDefinition
from dawnline.connectors.registry import connector_for_url
from dawnline.core.state.workflows import Version
from dawnline.messages import Message
from dawnline.model.connections import Connection, address_of, named_secrets
from dawnline.model.definitions.alerts import AlertRule
from dawnline.model.definitions.space import WAREHOUSE, Space
from dawnline.model.definitions.task import LABEL_TASK, Task
from dawnline.model.definitions.workflow import Workflow
from dawnline.project.root import DATASETS_FOLDER, SPACE_FILE, TRANSFORMS_FOLDER, WORKFLOWS_FOLDER
from dawnline.tasks.base import SqlOn
from dawnline.tasks.registry import applied_transform, task_type

_LOOPBACK = re.compile(r"(.*\.)?localhost\.?|(::ffff:)?127\..*|[0:.]+1?")

TakesSql = Callable[[str], bool]
"""Takes a task's name. Returns whether the task calls, directly or not, a workflow in a space that is not open."""
_HOST = re.compile(r"(?:[^@]*@)?(?:\w[\w.-]*|\[[0-9a-f:]+\])(?::\d+)?", re.IGNORECASE)


@dataclass(frozen=True)
class TrustContext:
    """Facts about the server and its other spaces that the trust rules need."""

    variables: Collection[str]
    """The variable names whose values do not belong to this space, but to the server or to another space."""
    queues: Mapping[str, str]
    """The queues of other spaces, each with its space's name."""


def is_open(space: Space) -> bool:
    """Whether the space's developers may run any code: the space is isolated from the server, or is trusted."""
    return bool(space.run_as or space.queue or space.trusted)


def hazards(workflow: Workflow, space: Space) -> Iterator[tuple[str, str]]:
    """Yields the name and the hazard of each task that uses the OS account that it runs under."""
    for name, task in workflow.tasks.items():
        if hazard := task_hazard(name, task, space):
            yield name, hazard


def judge_workflow(
    name: str, workflow: Workflow, space: Space, around: TrustContext, takes_sql: TakesSql
) -> Iterator[str]:
    """Checks a workflow that is being published, or a version that is going online."""
    yield from (name + ": " + reason for reason in _judge_alerts(workflow.alerts, space.alerts, space, around))
    for key, task in workflow.tasks.items():
        subject = Message("access.subject_task", workflow=name, task=key)
        if task.queue in around.queues and task.queue != space.queue:
            yield Message("access.foreign_queue", subject=subject, queue=task.queue)
        if not space.trusted:
            for variable in (each for each in named_secrets(task.settings) if each in around.variables):
                yield Message("access.foreign_variable", subject=subject, variable=variable)
        if task.calls and sql_names(workflow) and takes_sql(key):
            yield Message("access.passes_sql", subject=subject, callee=task.calls)
        if is_open(space):
            continue
        if hazard := task_hazard(key, task, space):
            yield Message("access.own_account", subject=subject, hazard=hazard)
        elif task.queue:
            yield Message("access.other_queue", subject=subject, queue=task.queue)


def judge_stream(name: str, stream: Stream, space: Space, around: TrustContext) -> Iterator[str]:
    """An administrator who adds a cluster lets the space run code on it, unless the cluster is on this machine."""
    yield from (name + ": " + reason for reason in _judge_alerts(stream.alerts, space.alerts, space, around))
    if not space.trusted:
        for variable in (each for each in stream.params_env.values() if each in around.variables):
            yield Message("access.foreign_variable", subject=name, variable=variable)
    if _is_local(stream, space):
        yield Message("access.local_flink", name=name)


def judge_stream_files(paths: Collection[str], space: Space, online: Mapping[str, StreamDefinition]) -> Iterator[str]:
    """Like `judge_files`, for streams. `online` is keyed by the path of each stream's file."""
    for own, definition in online.items():
        for path in {own, SPACE_FILE, *definition.files}.intersection(paths):
            if _is_local(definition.stream, space):
                yield Message("access.file_of_local_stream", path=path)


def _is_local(stream: Stream, space: Space) -> bool:
    hosts = (address_of(each.url).host or "" for each in space.variants(stream.connection) if each.url)
    return not space.trusted and any(map(_LOOPBACK.fullmatch, hosts))


def judge_values(
    name: str, workflow: Workflow, space: Space, given: Iterable[str], takes_sql: TakesSql
) -> Iterator[str]:
    """`given` has the names of a run's values. Only values of type `sql` can be code; the others are data."""
    code = sql_names(workflow).intersection(key.rpartition(":")[2].strip() for key in given)
    if not code:
        return
    calls = [key for key, task in workflow.tasks.items() if task.calls]
    if (not is_open(space) and (calls or any(hazards(workflow, space)))) or any(map(takes_sql, calls)):
        yield Message("access.sql_value", name=name, parameter=min(code))


def judge_keys(before: Space | None, after: Space) -> Iterator[str]:
    """Takes both spaces as they are stored, with all their environments."""
    old, new = _keys(before) if before else {}, _keys(after)
    for key in sorted(old.keys() | new.keys()):
        if old.get(key) != new.get(key):
            yield Message("access.trust_key", key=key)


def judge_space(before: Space | None, after: Space, around: TrustContext) -> Iterator[str]:
    """Checks a change of a space's settings. Unchanged values were accepted before, and are skipped."""
    for name, connection in after.connections.items():
        old = before.connections.get(name, Connection()) if before else Connection()
        if after.trusted or (old.url, old.password_env) == (connection.url, connection.password_env):
            continue
        subject = Message("access.subject_connection", name=name)
        if (variable := connection.password_env) and variable in around.variables:
            yield Message("access.foreign_variable", subject=subject, variable=variable)
        elif (connection.is_cluster or not is_open(after)) and (hazard := connection_hazard(connection)):
            yield Message("access.own_account", subject=subject, hazard=hazard)
    yield from _judge_alerts(after.alerts, before.alerts if before else (), after, around)
    if before and not is_open(after) and before.workdir != after.workdir:
        yield Message("access.workdir")


def judge_files(paths: Collection[str], space: Space, online: Iterable[Version]) -> Iterator[str]:
    """Checks a change of drafts. An administrator who later publishes a workflow could publish these files unread."""
    for each in online if paths and not is_open(space) else ():
        if (found := next(hazards(each.definition.workflow, space), None)) is not None:
            task, hazard = found
            for path in filter(_inputs_of(each), paths):
                yield Message("access.file_of_workflow", path=path, workflow=each.name.name, task=task, hazard=hazard)


def judge_query(name: str, space: Space) -> Iterator[str]:
    """Checks a query or a connection test. Both run on the server's machine, even if the space has a queue."""
    if space.run_as or space.trusted:
        return
    if hazard := sql_hazard(name, space):
        yield Message("access.query_hazard", hazard=hazard)
    elif space.queue and (hazard := connection_hazard(space.connections.get(name, Connection()))):
        yield Message("access.query_connection", name=name, hazard=hazard)


def left_unguarded(before: Space, after: Space, versions: Iterable[tuple[str, Workflow]]) -> Iterator[str]:
    """Lists other users' versions that an administrator's change would make run under the server's account."""
    for label, workflow in versions if is_open(before) and not is_open(after) else ():
        for task, hazard in hazards(workflow, after):
            yield Message("access.left_unguarded", version=label, task=task, hazard=hazard)
            break


def _judge_alerts(
    rules: Iterable[AlertRule], accepted: Iterable[AlertRule], space: Space, around: TrustContext
) -> Iterator[str]:
    """The server itself sends alerts, whatever user or queue the space has."""
    known = {rule.channel for rule in accepted}
    for rule in () if space.trusted else rules:
        if rule.channel in known:
            continue
        if rule.to_env and rule.to_env in around.variables:
            yield Message("access.foreign_variable", subject=Message("access.subject_alert"), variable=rule.to_env)
        elif rule.to and not rule.to.lower().startswith("mailto"):
            yield Message("access.alert_address")


def _keys(space: Space) -> dict[str, object]:
    keys: dict[str, object] = {"run_as": space.run_as, "queue": space.queue, "trusted": space.trusted or None}
    for name, each in space.environments.items():
        keys |= {f"environments.{name}.{key}": getattr(each, key) for key in ("run_as", "queue", "trusted")}
    return keys


def _inputs_of(version: Version) -> Callable[[str], bool]:
    """Returns a test of whether a path is, or might become, one of the files that a workflow is loaded from."""
    definition, tasks = version.definition, version.definition.workflow.tasks.values()
    listed = (task.settings.get("files") or [] for task in tasks)
    patterns = (str(each) for files in listed for each in (files if isinstance(files, list) else [files]))
    starts = tuple("" if each == "." else re.split(r"[*?\[]", each)[0] for each in patterns)
    has_transform = any(map(applied_transform, tasks))  # The definition does not name a transform's inputs.

    def is_input(path: str) -> bool:
        if path == SPACE_FILE or path in definition.files or path.startswith(starts):
            return True
        folder, stem = path.partition("/")[0], posixpath.splitext(posixpath.basename(path))[0]
        if (folder, stem) == (WORKFLOWS_FOLDER, version.name.name) or (folder == DATASETS_FOLDER and has_transform):
            return True
        return folder in (DATASETS_FOLDER, TRANSFORMS_FOLDER) and f'"{stem}"' in definition.canonical

    return is_input


def task_hazard(name: str, task: Task, space: Space) -> str | None:
    """Returns a phrase that follows the task's name. Reads the settings, as an upload's `connections` may be false."""
    if name == LABEL_TASK:
        return Message("access.hazard_label")
    privileges = task_type(task.type).privileges(task)
    hazards = (sql_hazard(each.connection, space) if isinstance(each, SqlOn) else each for each in privileges)
    return next(filter(None, hazards), None)


def sql_hazard(connection: str, space: Space) -> str | None:
    """A file database runs inside Dawnline's process, where SQL reads and writes any file."""
    if connection == WAREHOUSE:
        return Message("access.hazard_warehouse")
    known = space.connections.get(connection)
    if known and known.database_url and connector_for_url(known.database_url).is_file:
        return Message("access.hazard_database_file", name=connection)
    return None


def connection_hazard(connection: Connection) -> str | None:
    """Returns what the author of a connection's URL could do, as a phrase that follows the connection's name."""
    if connection.url is None:
        return None
    if connection.is_cluster:
        return Message("access.hazard_address")
    connector, url = connector_for_url(connection.url), "//" + connection.url.partition("://")[2]
    if connector.is_file:
        return Message("access.hazard_file")
    if connector.sends_local_files:
        return Message("access.hazard_load", product=connector.title)
    if connection.password_env is None:
        return Message("access.hazard_no_password")
    try:
        parts = urlsplit(url)
    except ValueError:
        parts = None
    if parts is None or not _HOST.fullmatch(parts.netloc) or "#" in url:
        return Message("access.hazard_socket")
    options = (name for name, _ in parse_qsl(parts.query, keep_blank_values=True))
    option = next((name for name in options if name not in connector.harmless_options), None)
    return None if option is None else Message("access.hazard_option", option=option)
