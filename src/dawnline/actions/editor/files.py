"""Moves, copies and removes drafts, and updates the files that refer to them."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial

from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.read_context import ReadContext
from dawnline.actions.common.requests import Confirmable, check_confirmed
from dawnline.actions.common.responses import View
from dawnline.actions.editor.draft_text import document_of, names_of, rewrite_readers, text_of
from dawnline.actions.publishing.drafts import DraftQuery, FileEdit, change_drafts, find_draft
from dawnline.core.state.workflows import LiveWorkflow, WorkflowName
from dawnline.engine.loop.transaction import Transaction
from dawnline.errors import InputError, NotFoundError
from dawnline.messages import Message, join
from dawnline.model.definitions.task import find_target
from dawnline.model.fields import ProjectPath, check_name, quote
from dawnline.model.yaml_nodes import SourceFile
from dawnline.project import root
from dawnline.project.checks.checker import ProjectCheck
from dawnline.project.editing import renames
from dawnline.project.root import SPACE_FILE, STREAMS_FOLDER, WORKFLOWS_FOLDER, kind_of, name_in
from dawnline.project.yaml.patch import Plain, rewrite
from dawnline.store.accounts import user_accounts
from dawnline.store.queries import workflow_lists
from dawnline.store.scheduler import publishing
from dawnline.store.scheduler.drafts import move_revisions, read_contents
from dawnline.store.services import streams

_MOST_NAMED = 5


class RemoveRequest(DraftQuery, Confirmable):
    """Removes a file, or a folder with all its files."""


class MoveRequest(DraftQuery):
    to: ProjectPath


class ChangedFiles(View):
    paths: list[str]
    """The files that were created or, for a removal, removed."""
    updated: list[str] = []
    """Other files whose references were updated."""
    digest: str | None = None
    """Set only for the dry run of a removal."""


class _Changes:
    """Collects the edits of one request."""

    def __init__(self, context: ReadContext, space: str) -> None:
        self.context, self.space = context, space
        rows = workflow_lists.draft_hashes(context.connection, context.space(space).name)
        self.hashes = {path: digest for path, digest, _ in rows if digest}
        self.contents: dict[str, bytes | None] = {}

    def under(self, path: str) -> list[str]:
        found = [each for each in self.hashes if each == path or each.startswith(f"{path}/")]
        if not any(self.context.caller.may_file("viewer", self.space, each) for each in found):
            raise NotFoundError(Message("editor.no_draft_or_folder", path=quote(path)))
        if path in (SPACE_FILE, *root.DEFINITION_FOLDERS):
            raise InputError(Message("editor.required_path", path=path))
        if not all(self.context.caller.may_file("developer", self.space, each) for each in found):
            self.context.caller.require("developer", self.space, Message("access.subject_file", path=quote(path)))
        return found

    def rewrite(self, path: str, content: bytes, change: Callable[[renames.Document], Plain]) -> None:
        text = text_of(content)
        if text is None or (document := document_of(path, text)) is None:
            raise InputError(Message("editor.reference_not_yaml", files=self.named([path])))
        if (changed := change(document)) != document:
            self.contents[path] = rewrite(SourceFile(path, text), changed).encode()

    def rewrite_all(self, word: str, change: Callable[[str, renames.Document], Plain]) -> None:
        """Applies `change` to every definition file that contains `word`."""
        stored = (path for path in self.hashes if path not in self.contents and (path == SPACE_FILE or kind_of(path)))
        found = {path: content for path, _, content in read_contents(self.context.connection, self.space, list(stored))}
        for path, content in (found | {path: each for path, each in self.contents.items() if kind_of(path)}).items():
            if content and word.encode() in content:
                self.rewrite(path, content, partial(change, path))

    def named(self, paths: list[str]) -> str:
        seen = sorted(path for path in paths if self.context.caller.may_file("viewer", self.space, path))[:_MOST_NAMED]
        more = len(paths) - len(seen)
        if not seen:
            return Message("editor.hidden_file")
        return join(", ", seen) + (" " + Message("errors.and_more", count=more) if more else "")

    @property
    def edits(self) -> list[FileEdit]:
        if hidden := [each for each in self.contents if not self.context.caller.may_file("viewer", self.space, each)]:
            self.context.caller.require(
                "developer", self.space, Message("access.subject_hidden_files", files=self.named(hidden))
            )
        return [FileEdit(path, content, self.hashes.get(path)) for path, content in self.contents.items()]


def move(app: AppContext, request: MoveRequest) -> ChangedFiles:
    """A workflow gets its new folder at once, and its new name when it is next published."""
    space, old, new = request.space, request.path, request.to
    app.caller.require_editor(space)
    with app.read_context() as context:
        changes, project = _Changes(context, space), app.check_drafts(context, space)
        moves = {path: new + path[len(old) :] for path in changes.under(old)}
        if new.startswith(f"{old}/") or new == old:
            raise InputError(Message("editor.move_into_itself", path=old))
        _check_places(changes, moves, leaving=moves)
        for path, digest, content in list(read_contents(context.connection, space, moves)):
            changes.hashes[path], changes.contents[path], changes.contents[moves[path]] = digest, None, content
        published = _published(changes, project, moves)
        if old in moves and (kind := kind_of(old)):
            _rename(changes, project, kind, request, published.get(old))
        else:
            paths = {old: new} if old in moves else {f"{old}/": f"{new}/"}
            changes.rewrite_all(old.rpartition("/")[2], lambda _, document: renames.with_paths(document, paths))
        edits = changes.edits

    def follow(transaction: Transaction) -> None:
        for path, target in moves.items():
            move_revisions(transaction.connection, space, path, target)
        places = {workflow.id: {"path": moves[path]} for path, workflow in published.items()}
        publishing.update_workflows(transaction.connection, places)
        for stream in streams.every(transaction.connection, space=space):
            if stream.path in moves:
                streams.change(transaction.connection, stream.id, path=moves[stream.path])
        for grant in user_accounts.grants(transaction.connection, space=space):
            if subject := _moved_subject(grant, old, new):
                user_accounts.remove_grant(transaction.connection, grant)
                user_accounts.save_grant(transaction.connection, grant._replace(subject=subject))
        app.note(transaction, "move_draft", space=space, path=old, to=new)

    change_drafts(app, space, edits, follow)
    return ChangedFiles(
        paths=sorted(moves.values()), updated=sorted(changes.contents.keys() - {*moves, *moves.values()})
    )


def _rename(
    changes: _Changes, project: ProjectCheck, kind: str, request: MoveRequest, workflow: LiveWorkflow | None
) -> None:
    old, new = str(name_in(kind, request.path)), str(name_in(kind, request.to))
    content = changes.contents[request.to] or b""
    if old == new:
        return
    if kind == WORKFLOWS_FOLDER:
        _refuse_history(changes, new, but=workflow)
        names = names_of(changes.context, changes.space, request.path, document_of(request.to, text_of(content)) or {})
        change = partial(renames.with_upstream, space=changes.space, names=names, new=new)
        for edit in rewrite_readers(changes.context, changes.space, request.path, names, change):
            changes.hashes[edit.path], changes.contents[edit.path] = str(edit.replaces), edit.content
        is_published = workflow and workflow.version.name.name == old and not workflow.version.is_draft
        is_still_named = old in names and not changes.contents.keys() >= set(_readers(project, {old}))
        former = old if is_published or is_still_named else None
        changes.rewrite(request.to, content, partial(renames.with_former_name, old=former, new=new))
    elif kind == STREAMS_FOLDER:
        stream = _refuse_stream_history(changes, new, but=request.path)
        former = old if stream and stream.name == old else None
        changes.rewrite(request.to, content, partial(renames.with_former_name, old=former, new=new))
    elif kind == root.DATASETS_FOLDER:
        changes.rewrite(request.to, content, partial(renames.with_table_kept, old=old))
        changes.rewrite_all(old, lambda path, document: renames.with_dataset(document, kind_of(path), old, new))
    else:
        changes.rewrite_all(old, lambda _, document: renames.with_transform(document, old, new))


def _moved_subject(grant: user_accounts.UserGrant, old: str, new: str) -> str | None:
    if grant.kind == "folder":
        return new + grant.subject[len(old) :] if f"{grant.subject}/".startswith(f"{old}/") else None
    folder = f"{grant.kind}s"
    return name_in(folder, new) if grant.kind != "workflow" and name_in(folder, old) == grant.subject else None


def copy(app: AppContext, request: MoveRequest) -> ChangedFiles:
    """Copies one file. A workflow's copy has no schedule and no history, and uses the same scripts."""
    space = request.space
    app.caller.require_file("developer", space, request.to)
    with app.read_context() as context:
        changes, (_, content) = _Changes(context, space), find_draft(context, space, request.path)
        _check_places(changes, {request.path: request.to}, leaving={})
        changes.contents[request.to] = content
        if name := name_in(WORKFLOWS_FOLDER, request.to):
            _refuse_history(changes, name)
            changes.rewrite(request.to, content, renames.as_copy)
        elif name := name_in(STREAMS_FOLDER, request.to):
            _refuse_stream_history(changes, name)
            changes.rewrite(request.to, content, renames.as_copy)
    note = partial(app.note, space=space, path=request.path, to=request.to)
    change_drafts(app, space, changes.edits, lambda transaction: note(transaction, "copy_draft"))
    return ChangedFiles(paths=[request.to])


def remove(app: AppContext, request: RemoveRequest) -> ChangedFiles:
    """Removes drafts. Versions, instances and revisions are kept."""
    space = request.space
    app.caller.require_editor(space)
    with app.read_context() as context:
        changes, project = _Changes(context, space), app.check_drafts(context, space)
        paths = changes.under(request.path)
        published = _published(changes, project, paths).values()
        online = [
            each.name for each in streams.every(context.connection, space=space, online=True) if each.path in paths
        ]
        if online := sorted([*online, *(each.version.name.name for each in published if each.online)]):
            raise InputError(Message("editor.remove_online", names=online[:_MOST_NAMED]))
        names = {name for path in paths if (name := name_in(WORKFLOWS_FOLDER, path))}
        names -= {name_in(WORKFLOWS_FOLDER, path) for path in changes.hashes.keys() - set(paths)}
        names = names.union(*(project.workflows[name].renamed_from for name in names if name in project.workflows))
        users = {*_readers(project, names), *project.users_of(set(paths))}.difference(paths)
        if users:
            raise InputError(Message("editor.remove_in_use", path=request.path, files=changes.named(list(users))))
    digest = check_confirmed(request, ((path, changes.hashes[path]) for path in sorted(paths)))
    changes.contents = dict.fromkeys(paths)

    def follow(transaction: Transaction) -> None:
        publishing.update_workflows(transaction.connection, {each.id: {"path": ""} for each in published})
        app.note(transaction, "remove_draft", space=space, path=request.path, files=len(paths))

    if not request.dry_run:
        change_drafts(app, space, changes.edits, follow)
    return ChangedFiles(paths=sorted(paths), digest=digest)


def _check_places(changes: _Changes, targets: Mapping[str, str], leaving: Mapping[str, str]) -> None:
    staying = (path for path in changes.hashes if path not in leaving)
    taken = {(kind, name_in(kind, path)): path for path in staying if (kind := kind_of(path))}
    for path, target in targets.items():
        changes.context.caller.require_file("developer", changes.space, target)
        kind = kind_of(path)
        if target in changes.hashes:
            raise InputError(Message("editor.target_exists", target=target))
        if kind_of(target) != kind:
            code = "editor.must_stay_definition" if kind else "editor.would_become_definition"
            raise InputError(Message(code, path=path, target=target, kind=kind[:-1], folder=kind))
        if kind and (other := taken.get((kind, check_name(str(name_in(kind, target)))))):
            raise InputError(Message("editor.name_taken", files=changes.named([other])))


def _refuse_history(changes: _Changes, name: str, but: LiveWorkflow | None = None) -> None:
    known = changes.context.catalog.by_name.get(WorkflowName(changes.space, name))
    if known is None or known is but:
        return
    if not known.version.is_draft:
        raise InputError(Message("editor.name_of_workflow", name=quote(name)))
    if but and not but.version.is_draft:
        raise InputError(Message("editor.name_of_tested_draft", name=quote(name)))


def _refuse_stream_history(changes: _Changes, name: str, but: str | None = None) -> streams.StreamRow | None:
    """Refuses a name that another stream has. Returns the stream whose file is at `but`."""
    known = streams.every(changes.context.connection, space=changes.space)
    if any(each.name == name and each.path != but for each in known):
        raise InputError(Message("editor.name_of_stream", name=quote(name)))
    return next((each for each in known if each.path == but), None)


def _published(changes: _Changes, project: ProjectCheck, paths: Iterable[str]) -> dict[str, LiveWorkflow]:
    """Finds the workflow that each of the files was published or tested as."""
    stored, found = workflow_lists.paths(changes.context.connection, changes.space), {}
    for path in paths:
        name = name_in(WORKFLOWS_FOLDER, path) or ""
        if (outline := project.workflows.get(name)) is None:
            continue
        # Drafts saved by 0.1.0 may share a name. The workflow stays with the file that it was published from.
        own = stored.get(name, "")
        has_own = own in changes.hashes and name_in(WORKFLOWS_FOLDER, own) == name
        workflow = changes.context.catalog.find(changes.space, [name, *outline.renamed_from])
        if workflow and path == (own if has_own else outline.path):
            found[path] = workflow
    return found


def _readers(project: ProjectCheck, names: set[str]) -> Iterator[str]:
    """Returns the files of the workflows that depend on or call one of the named workflows."""
    space = project.space.name
    for outline in project.workflows.values():
        targets = (find_target(each, space) for each in outline.upstreams)
        if any(where == space and name in names for where, name in targets):
            yield outline.path
