"""Lists a workflow's versions, and compares two of them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from difflib import unified_diff
from functools import partial

import yaml
from pydantic import Field

from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.read_context import ReadContext, require_published
from dawnline.actions.common.requests import SpaceRequest
from dawnline.actions.common.responses import Time, View
from dawnline.actions.queries.row_views import from_row
from dawnline.core.state.workflows import LiveWorkflow, Version, WorkflowName
from dawnline.errors import InputError, NotFoundError, did_you_mean
from dawnline.messages import Message
from dawnline.model.definitions.task import Task, find_target
from dawnline.model.definitions.workflow import Definition, Workflow
from dawnline.model.fields import quote
from dawnline.store.queries import reads
from dawnline.store.scheduler import publishing
from dawnline.tasks.base import ScriptLanguage
from dawnline.tasks.registry import task_types

_CHARACTERS_SHOWN = 2**20
_Link = tuple[int, str | None]


class VersionQuery(SpaceRequest):
    workflow: str


class DiffQuery(VersionQuery):
    old: int | None = Field(default=None, ge=1)
    """By default the online version or, if that is `new`, the version before it."""
    new: int | None = Field(default=None, ge=1)
    """By default the latest."""


class CodeQuery(VersionQuery):
    version: int | None = Field(default=None, ge=1)
    """By default the version that is online, or was online last."""
    task: str | None = None
    """Return only this task's definition and script."""
    file: str | None = None
    """Return this file from `files`."""


class SourceText(View):
    name: str
    """A file's path. For a script that is written in the definition, the task's type."""
    text: str
    truncated: bool = False
    language: ScriptLanguage | None = None
    """Only for a script in the definition. A file's language follows from its name."""


class VersionCode(View):
    version: int
    tasks: list[str]
    files: list[str]
    definition: str | None
    """YAML, with the space's defaults filled in. Empty if a file was requested."""
    source: SourceText | None


class VersionView(View):
    version: int
    online: bool
    digest: str
    published_at: Time
    published_by: str
    online_at: Time | None
    """When the version was last put online."""
    online_by: str | None


class VersionDiff(View):
    old: int
    new: int
    diff: str
    """A unified diff of the definition, with the space's defaults filled in, and then of each file."""


def list_versions(app: AppContext, query: VersionQuery) -> list[VersionView]:
    with app.read_context() as context:
        workflow = context.workflow(query.workflow, query.space)
        rows = reads.versions(context.connection, workflow.id)
    zone, online = workflow.version.timetable.zone, workflow.version.number if workflow.online else None
    return [from_row(VersionView, row, zone, version=row.number, online=row.number == online) for row in rows]


def find_version(context: ReadContext, workflow: LiveWorkflow, number: int | None) -> Version:
    """Returns the version with this number, or else the latest version."""
    require_published(workflow)
    latest = len(reads.versions(context.connection, workflow.id))
    if number is not None and number > latest:
        name = workflow.version.name.name
        raise NotFoundError(Message("queries.no_version", workflow=name, number=number, latest=latest))
    return context.history.version(workflow, number or latest)


def diff_versions(app: AppContext, query: DiffQuery) -> VersionDiff:
    with app.read_context() as context:
        workflow = context.workflow(query.workflow, query.space)
        new = find_version(context, workflow, query.new)
        number = query.old or (new.number - 1 if workflow.version.number == new.number else workflow.version.number)
        if not number:
            raise InputError(Message("queries.no_earlier_version", workflow=workflow.version.name.name))
        old = find_version(context, workflow, number)
        titles = (f"version {old.number}", f"version {new.number}")
        read = partial(publishing.read_blob, context.connection)
        diff = diff_links(context, old, new, titles) + diff_definitions(old.definition, new.definition, titles, read)
        return VersionDiff(old=old.number, new=new.number, diff=diff)


def diff_links(context: ReadContext, old: Version, new: Version, titles: tuple[str, str]) -> str:
    """Shows the names that are the same in both versions, but mean different workflows or tasks."""
    changed = _relinked(context, old, new, {})
    before = "".join(f'"{written}" means {meant}\n' for written, meant, _ in changed)
    after = "".join(f'"{written}" means {meant}\n' for written, _, meant in changed)
    return diff_texts("dependencies", before, after, titles)


def diff_definitions(
    old: Definition | None, new: Definition, titles: tuple[str, str], read: Callable[[str], bytes]
) -> str:
    before, after = _definition_text(old.workflow) if old else "", _definition_text(new.workflow)
    files = diff_files(old.files if old else {}, new.files, titles, read)
    return diff_texts("definition", before, after, titles) + files


def diff_files(
    old: Mapping[str, str], new: Mapping[str, str], titles: tuple[str, str], read: Callable[[str], bytes]
) -> str:
    changed = (path for path in sorted(old.keys() | new.keys()) if old.get(path) != new.get(path))
    texts = ((path, _file_text(old.get(path), read), _file_text(new.get(path), read)) for path in changed)
    return "".join(diff_texts(*each, titles) for each in texts)


def version_code(app: AppContext, query: CodeQuery) -> VersionCode:
    if query.task is not None and query.file is not None:
        raise InputError(Message("queries.task_or_file"))
    with app.read_context() as context:
        workflow = context.workflow(query.workflow, query.space)
        version = find_version(context, workflow, query.version or workflow.version.number)
        definition, source = None, None
        if query.file is not None:
            source = _source(context, version, query.file)
        elif query.task is not None:
            version.find_task(query.task)
            task = version.spec.tasks[query.task]
            definition, script = as_yaml({query.task: _written(task)}), task.settings.get(task.type)
            if isinstance(script, dict) and isinstance(path := script.get("file"), str):
                source = _source(context, version, path) if path in version.definition.files else None
            elif isinstance(script, str) and (kind := task_types().get(task.type)) and kind.key_is_script:
                source = SourceText(name=task.type, text=script, language=kind.display.language)
        else:
            definition = _definition_text(version.spec)
    tasks, files = list(version.spec.tasks), sorted(version.definition.files)
    return VersionCode(version=version.number, tasks=tasks, files=files, definition=definition, source=source)


def _source(context: ReadContext, version: Version, path: str) -> SourceText:
    if path not in version.definition.files:
        problem = Message("queries.no_file", number=version.number, workflow=version.name.name, path=quote(path))
        raise NotFoundError(problem + did_you_mean(path, version.definition.files))
    text = _file_text(version.definition.files[path], partial(publishing.read_blob, context.connection))
    return SourceText(name=path, text=text[:_CHARACTERS_SHOWN], truncated=len(text) > _CHARACTERS_SHOWN)


def diff_texts(name: str, before: str, after: str, titles: tuple[str, str]) -> str:
    lines = unified_diff(_lines(before), _lines(after), f"{name} ({titles[0]})", f"{name} ({titles[1]})", lineterm="")
    return "".join(f"{line}\n" for line in lines)


def _lines(text: str) -> list[str]:
    *lines, rest = text.split("\n")
    return [*lines, f"{rest}\n\\ No newline at end of file"] if rest else lines


class _Dumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", data, style="|" if "\n" in data else None)


_Dumper.add_representer(str, _Dumper.represent_str)


def _definition_text(spec: Workflow) -> str:
    content = spec.model_dump(mode="json", by_alias=True, exclude_defaults=True, exclude={"tasks"})
    return as_yaml(content | {"tasks": {name: _written(task) for name, task in spec.tasks.items()}})


def _written(task: Task) -> dict[str, object]:
    content = task.model_dump(mode="json", by_alias=True, exclude_defaults=True, exclude={"type", "settings"})
    return content | (task.settings or {task.type: True})


def as_yaml(content: Mapping[str, object]) -> str:
    return yaml.dump(content, Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=2**20)


def _file_text(digest: str | None, read: Callable[[str], bytes]) -> str:
    content = b"" if digest is None else read(digest)
    return f"(binary, SHA-256 {digest})\n" if b"\0" in content else content.decode(errors="backslashreplace")


def link_warnings(context: ReadContext, new: Sequence[Version]) -> Iterator[str]:
    """Warns if a name in a dependency or call will refer to another workflow or task, although it was not edited."""
    coming = {each.workflow_id: each for each in new}
    numbers = publishing.latest_numbers(context.connection) if new else {}
    for version in new:
        if numbers.get(version.workflow_id) and version.links.upstreams:
            workflow = context.catalog.by_id[version.workflow_id]
            old = workflow.version if workflow.online else context.history.version(workflow, numbers[workflow.id])
            for name, before, after in _relinked(context, old, version, coming):
                yield Message("plans.link_changed", workflow=version.name.name, name=name, before=before, after=after)
    by_name = {each.name: each for each in new}
    for reader in context.catalog.online_versions() if new else ():
        for key, link in () if reader.workflow_id in coming else reader.links.upstreams.items():
            target, _, task = key.partition(":")
            named = by_name.get(WorkflowName(*find_target(target, reader.name.space)))
            if named is None or (task and task not in named.spec.tasks) or not context.caller.sees(reader):
                continue
            meant = (named.workflow_id, named.task_key(task) if task else None)
            if meant != link and _takes_name(context, named, task):
                kept = _link_name(context, link, reader.name.space, coming)
                yield Message("plans.link_will_change", workflow="/".join(reader.name), name=key.rstrip(":"), kept=kept)


def _takes_name(context: ReadContext, version: Version, task: str) -> bool:
    """Whether the name gets its new meaning with this version."""
    known = context.catalog.by_id.get(version.workflow_id)
    if known is None or not known.online or known.version.name != version.name:
        return True
    old = known.version
    return bool(task) and (task not in old.spec.tasks or old.task_key(task) != version.task_key(task))


def _relinked(
    context: ReadContext, old: Version, new: Version, coming: Mapping[int, Version]
) -> list[tuple[str, str, str]]:
    space = new.name.space
    return [
        (key.rstrip(":"), _link_name(context, before, space, coming), _link_name(context, link, space, coming))
        for key, link in new.links.upstreams.items()
        if (before := old.links.upstreams.get(key, link)) != link
    ]


def _link_name(context: ReadContext, link: _Link, space: str, coming: Mapping[int, Version]) -> str:
    """Returns the current name, as `workflow` or `workflow:task`."""
    id_, key = link
    version = coming.get(id_) or context.catalog.by_id[id_].version
    if id_ not in coming and not context.caller.sees(version):
        return Message("plans.hidden_workflow")
    name = version.name.name if version.name.space == space else "/".join(version.name)
    return f"{name}:{version.task_names.get(key, key)}" if key else name
