"""Checks a draft for the editor: its problems, the files that use it, and how it compares to the online version."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Literal

from dawnline.actions.common import publish_rights
from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.read_context import ReadContext
from dawnline.actions.common.requests import SpaceFilter
from dawnline.actions.common.responses import Localized, View
from dawnline.actions.editor.draft_text import text_of
from dawnline.actions.publishing.drafts import DraftQuery, find_draft
from dawnline.errors import InputError
from dawnline.messages import code_of
from dawnline.model.diagnostics import Diagnostic
from dawnline.model.fields import Keys
from dawnline.model.yaml_nodes import SourceFile
from dawnline.project.parse_cache import WorkflowOutline
from dawnline.project.problems import InvalidKeys, in_file_order
from dawnline.project.root import STREAMS_FOLDER, WORKFLOWS_FOLDER, kind_of, name_in
from dawnline.project.yaml.documents import read_document
from dawnline.store.queries import workflow_lists
from dawnline.store.services import streams

_MOST_PROBLEMS = 200
_USER_FOLDERS = (WORKFLOWS_FOLDER, STREAMS_FOLDER)


class ProblemView(View):
    file: str
    line: int
    message: Localized
    code: str | None
    """The code of the message, which is the same in every language."""
    keys: list[str | int] | None
    """The keys that lead to the value, if the problem is in the requested file."""


class PublishedState(View):
    workflow: str
    """The name under which the workflow was published."""
    version: int
    online: bool
    is_same: bool
    """Whether the drafts are exactly equal to the published version."""
    tasks: list[str]


class DraftCheck(View):
    hash: str | None
    problems: list[ProblemView]
    """For a workflow, every problem that blocks publishing it."""
    published: PublishedState | None
    used_by: list[str]
    """The files of the workflows and streams that use this file."""


class ProjectFileView(View):
    path: str
    edited: bool
    """Whether the file was edited on the server and not pulled yet."""
    state: Literal["online", "offline"] | None = None
    """Null unless the file is a published workflow or stream."""


class ProjectFiles(View):
    files: list[ProjectFileView]
    connections: list[str]
    timezone: str
    may_edit: bool


def list_resources(app: AppContext, query: SpaceFilter) -> ProjectFiles:
    caller, name = app.caller, query.space
    with app.read_context() as context:
        space, rows = context.space(name), workflow_lists.draft_hashes(context.connection, name)
        online = {
            path: is_online for _, path, _, is_online, *_ in workflow_lists.published_digests(context.connection, name)
        }
        online |= {each.path: each.online for each in streams.every(context.connection, space=name)}
    files = [
        ProjectFileView(
            path=path, edited=is_edited, state=None if path not in online else "online" if online[path] else "offline"
        )
        for path, digest, is_edited in rows
        if digest and caller.may_file("viewer", name, path)
    ]
    connections = space.connection_names()
    return ProjectFiles(files=files, connections=connections, timezone=space.timezone, may_edit=caller.edits_in(name))


def check_draft(app: AppContext, query: DraftQuery) -> DraftCheck:
    space, path = query.space, query.path
    with app.read_context() as context:
        draft, content = find_draft(context, space, path)
        project = app.check_drafts(context, space)
        name = name_in(WORKFLOWS_FOLDER, path) or ""
        outline = project.workflows.get(name)
        problems = project.problems_for([name]) if outline else [each for each in project.problems if each.file == path]
        if (stream := name_in(STREAMS_FOLDER, path)) in project.streams:
            problems = project.problems_of_streams([str(stream)])
        problems = in_file_order(publish_rights.visible_problems(context, space, problems))
        problems.sort(key=lambda each: each.line)
        users = (each for each in (() if outline else project.users_of({path})) if kind_of(each) in _USER_FOLDERS)
        return DraftCheck(
            hash=draft.hash,
            problems=list(_problem_views(problems[:_MOST_PROBLEMS], path, content)),
            published=outline and _published(context, space, name, outline),
            used_by=sorted(each for each in users if app.caller.may_file("viewer", space, each)),
        )


def problem_view(problem: Diagnostic, keys: Keys | None) -> ProblemView:
    message, listed = problem.message, None if keys is None else list(keys)
    return ProblemView(file=problem.file, line=problem.line, message=message, code=code_of(message), keys=listed)


def _problem_views(problems: list[Diagnostic], path: str, content: bytes) -> Iterator[ProblemView]:
    node = None
    if problems:
        with suppress(InputError):
            node = read_document(SourceFile(path, (text_of(content) or "").removeprefix("\ufeff")), [], InvalidKeys())
    for each in problems:
        keys = (each.keys if each.has_keys else node.keys_at(each.line)) if node and each.file == path else None
        yield problem_view(each, keys)


def _published(context: ReadContext, space: str, name: str, outline: WorkflowOutline) -> PublishedState | None:
    workflow = context.catalog.find(space, [name, *outline.renamed_from])
    if workflow is None or workflow.version.is_draft or not context.caller.sees(version := workflow.version):
        return None
    return PublishedState(
        workflow=version.name.name,
        version=version.number,
        online=workflow.online,
        is_same=outline.is_valid and (version.name.name, version.definition.digest) == (name, outline.digest),
        tasks=list(version.spec.tasks),
    )
