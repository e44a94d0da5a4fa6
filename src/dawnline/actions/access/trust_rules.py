"""What only an administrator of the server may write. Each function gives the reasons to refuse anybody else.

Spaces are those in effect in the server's environment, unless a function says otherwise.
"""

import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from dawnline.actions.access.privileges import connection_hazard, sql_hazard, task_hazard
from dawnline.actions.access.rights import sql_names
from dawnline.connectors.flink.definition import Stream, StreamDefinition
from dawnline.model.connections import address_of, named_secrets
from dawnline.model.definitions.alerts import AlertRule
from dawnline.model.definitions.space import Connection, Space
from dawnline.model.definitions.workflow import Definition, Workflow
from dawnline.project.root import DATASETS_FOLDER, SPACE_FILE, TRANSFORMS_FOLDER, WORKFLOWS_FOLDER
from dawnline.tasks.registry import applied_transform

REMEDIES = (
    'An administrator of the server may do this, or may give the space an OS user ("run_as") or a worker queue '
    '("queue") of its own, or mark it "trusted".'
)
_OWN_ACCOUNT = "under the server's own account"
_LOCAL_FLINK = "runs on a Flink on the server's own machine"
_LOOPBACK = re.compile(r"(.*\.)?localhost\.?|(::ffff:)?127\..*|[0:.]+1?")

TakesSql = Callable[[str], bool]
"""Given a task's name, whether a workflow that it calls, directly or not, is in a space that is not open."""


@dataclass(frozen=True)
class TrustContext:
    """What a space shares a server with."""

    variables: Collection[str] = ()
    """The names that have a value that is not this space's: in the server's environment, or for another space."""
    queues: Mapping[str, str] = field(default_factory=dict)
    """The other spaces' own, each with its space."""


class AuthoredDefinition(NamedTuple):
    name: str
    definition: Definition


def is_open(space: Space) -> bool:
    """Whether its developers may write anything: it runs apart from the server, or they are trusted with that."""
    return bool(space.run_as or space.queue or space.trusted)


def hazards(workflow: Workflow, space: Space) -> Iterator[tuple[str, str]]:
    """Each task that uses the account that it runs under, and how."""
    for name, task in workflow.tasks.items():
        if hazard := task_hazard(name, task, space):
            yield name, hazard


def judge_workflow(
    name: str, workflow: Workflow, space: Space, around: TrustContext, takes_sql: TakesSql
) -> Iterator[str]:
    """For publishing it, or putting a version of it online."""
    yield from (f"{name}: {reason}" for reason in _judge_alerts(workflow.alerts, space.alerts, space, around))
    for key, task in workflow.tasks.items():
        subject = f'{name}: task "{key}"'
        if task.queue in around.queues and task.queue != space.queue:
            yield f'{subject} names the queue "{task.queue}", which belongs to another space'
        if not space.trusted:
            for variable in named_secrets(task.settings):
                if variable in around.variables:
                    yield f"{subject} {_foreign(variable)}"
        if task.calls and sql_names(workflow) and takes_sql(key):
            yield f'{subject} passes SQL to "{task.calls}", which may run it {_OWN_ACCOUNT}'
        if is_open(space):
            continue
        if hazard := task_hazard(key, task, space):
            yield f"{subject} {hazard} {_OWN_ACCOUNT}"
        elif task.queue:
            yield f'{subject} runs on the workers of the queue "{task.queue}", which is not the space\'s own'


def judge_stream(name: str, stream: Stream, space: Space, around: TrustContext) -> Iterator[str]:
    """Only an administrator can add a cluster, and so lets the space run code on it, unless that is this machine."""
    yield from (f"{name}: {reason}" for reason in _judge_alerts(stream.alerts, space.alerts, space, around))
    for variable in () if space.trusted else stream.params_env.values():
        if variable in around.variables:
            yield f"{name} {_foreign(variable)}"
    if _is_local(stream, space):
        yield f'{name} {_LOCAL_FLINK}, which only "trusted" allows'


def judge_stream_files(paths: Collection[str], space: Space, online: Mapping[str, StreamDefinition]) -> Iterator[str]:
    """As `judge_files`. They are by their own paths."""
    for own, definition in online.items():
        for path in {own, SPACE_FILE, *definition.files}.intersection(paths):
            if _is_local(definition.stream, space):
                yield f"{path} goes into a stream that {_LOCAL_FLINK}"


def _is_local(stream: Stream, space: Space) -> bool:
    hosts = (address_of(each.url).host or "" for each in space.variants(stream.connection) if each.url)
    return not space.trusted and any(map(_LOOPBACK.fullmatch, hosts))


def is_open_to_sql(workflow: Workflow, space: Space) -> bool:
    """Whether a value for it could be code that runs under the server's account."""
    if is_open(space) or not sql_names(workflow):
        return False
    return any(hazards(workflow, space)) or any(task.calls for task in workflow.tasks.values())


def judge_values(
    name: str, workflow: Workflow, space: Space, given: Iterable[str], takes_sql: TakesSql
) -> Iterator[str]:
    """`given` are the names of a run's values. Those of any other type are only ever data."""
    code = sql_names(workflow).intersection(key.rpartition(":")[2].strip() for key in given)
    calls = (key for key, task in workflow.tasks.items() if task.calls)
    if code and (is_open_to_sql(workflow, space) or any(map(takes_sql, calls))):
        yield f'{name}: the parameter "{min(code)}" is SQL, which may run {_OWN_ACCOUNT}'


def judge_keys(before: Space | None, after: Space) -> Iterator[str]:
    """Both are as they are stored, with all their environments."""
    old, new = _keys(before) if before else {}, _keys(after)
    for key in sorted(old.keys() | new.keys()):
        if old.get(key) != new.get(key):
            yield f'only an administrator of the server may set, change or remove "{key}"'


def judge_space(before: Space | None, after: Space, around: TrustContext) -> Iterator[str]:
    """For its live settings. What has not changed was accepted before."""
    for name, connection in after.connections.items():
        old = before.connections.get(name, Connection()) if before else Connection()
        if after.trusted or (old.url, old.password_env) == (connection.url, connection.password_env):
            continue
        if (variable := connection.password_env) and variable in around.variables:
            yield f'the connection "{name}" {_foreign(variable)}'
        elif (connection.is_cluster or not is_open(after)) and (hazard := connection_hazard(connection)):
            yield f'the connection "{name}" {hazard} {_OWN_ACCOUNT}'
    yield from _judge_alerts(after.alerts, before.alerts if before else (), after, around)
    if before and not is_open(after) and before.workdir != after.workdir:
        yield f'"workdir" decides which files are used {_OWN_ACCOUNT}'


def judge_files(paths: Collection[str], space: Space, online: Iterable[AuthoredDefinition]) -> Iterator[str]:
    """For changing drafts. The next administrator to publish a workflow would take its files along unread."""
    for each in online if paths and not is_open(space) else ():
        if (found := next(hazards(each.definition.workflow, space), None)) is not None:
            task, hazard = found
            for path in filter(_inputs_of(each), paths):
                yield f'{path} goes into {each.name}, whose task "{task}" {hazard} {_OWN_ACCOUNT}'


def judge_query(name: str, space: Space) -> Iterator[str]:
    """For `sql` and a connection's test. They run on the server's machine, so a queue does not shield them."""
    if space.run_as or space.trusted:
        return
    if hazard := sql_hazard(name, space):
        yield f"the query {hazard} {_OWN_ACCOUNT}"
    elif space.queue and (hazard := connection_hazard(space.connections.get(name, Connection()))):
        yield f'queries run on the server, where the connection "{name}" {hazard} {_OWN_ACCOUNT}'


def left_unguarded(before: Space, after: Space, versions: Iterable[tuple[str, Workflow]]) -> Iterator[str]:
    """Of these, which others wrote, what would come to run under the server's account. Even for an administrator."""
    for label, workflow in versions if is_open(before) and not is_open(after) else ():
        for task, hazard in hazards(workflow, after):
            yield f'{label}: task "{task}" {hazard}, and would do so {_OWN_ACCOUNT}'
            break


def _judge_alerts(
    rules: Iterable[AlertRule], accepted: Iterable[AlertRule], space: Space, around: TrustContext
) -> Iterator[str]:
    """The server itself sends them, whatever user or queue the space has."""
    known = {rule.channel for rule in accepted}
    for rule in () if space.trusted else rules:
        if rule.channel in known:
            continue
        if rule.to_env and rule.to_env in around.variables:
            yield f"an alert {_foreign(rule.to_env)}"
        elif rule.to and not rule.to.lower().startswith("mailto"):
            yield 'an alert makes the server call an address; a space admin may store it as a secret, for "to_env"'


def _foreign(variable: str) -> str:
    return (
        f"names {variable}, which is the server's or another space's, and could send it anywhere; "
        "store a secret under another name with `dawnline secret set`"
    )


def _keys(space: Space) -> dict[str, object]:
    keys: dict[str, object] = {"run_as": space.run_as, "queue": space.queue, "trusted": space.trusted or None}
    for name, each in space.environments.items():
        keys |= {f"environments.{name}.{key}": getattr(each, key) for key in ("run_as", "queue", "trusted")}
    return keys


def _inputs_of(workflow: AuthoredDefinition) -> Callable[[str], bool]:
    """Whether a path is, or might become, one of the files that it is loaded from."""
    definition, tasks = workflow.definition, workflow.definition.workflow.tasks.values()
    listed = (task.settings.get("files") or [] for task in tasks)
    patterns = (str(each) for files in listed for each in (files if isinstance(files, list) else [files]))
    starts = tuple("" if each == "." else re.split(r"[*?\[]", each)[0] for each in patterns)
    has_transform = any(map(applied_transform, tasks))  # Its inputs' datasets are not named in it.

    def is_input(path: str) -> bool:
        if path == SPACE_FILE or path in definition.files or path.startswith(starts):
            return True
        folder, stem = path.partition("/")[0], posixpath.splitext(posixpath.basename(path))[0]
        if (folder, stem) == (WORKFLOWS_FOLDER, workflow.name) or (folder == DATASETS_FOLDER and has_transform):
            return True
        return folder in (DATASETS_FOLDER, TRANSFORMS_FOLDER) and f'"{stem}"' in definition.canonical

    return is_input
