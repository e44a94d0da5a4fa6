"""Reads and saves a draft's text and values, and updates the drafts that refer to a renamed workflow or task."""

from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from functools import partial

from pydantic import Field, JsonValue

from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.read_context import ReadContext
from dawnline.actions.publishing.drafts import DraftQuery, DraftView, FileEdit, change_drafts, draft_view, find_draft
from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.fields import Text
from dawnline.model.yaml_nodes import SourceFile
from dawnline.project.editing.renames import Document, entries, listed, with_upstream_tasks
from dawnline.project.problems import ProjectError
from dawnline.project.root import WORKFLOWS_FOLDER, YAML_SUFFIXES, name_in
from dawnline.project.yaml.documents import MAX_YAML_BYTES
from dawnline.project.yaml.patch import Plain, read_plain, rename_keys, rewrite
from dawnline.store.queries import workflow_lists
from dawnline.store.scheduler.drafts import Draft, read_contents

_DEEPEST = 50


class TextEdit(DraftQuery):
    replaces: str | None
    """The hash that the editor last had; null for a new file."""
    text: Text = Field(max_length=MAX_YAML_BYTES)
    document: dict[str, JsonValue] | None = None
    """The values that `text` should parse to, with every scalar as text. Only the lines that differ are changed."""
    renames: dict[Text, Text] = {}
    """Maps each renamed task's name in `text` to its name in `document`. The task keeps its position and comments."""


class DraftText(DraftView):
    text: str | None
    """Null if the file is too large to edit, or is not UTF-8."""
    document: dict[str, JsonValue] | None
    """The parsed file, with every scalar as text. Null unless the file is a YAML mapping."""
    size: int
    may_edit: bool


def read_text(app: AppContext, query: DraftQuery) -> DraftText:
    with app.read_context() as context:
        return _view(app, query, *find_draft(context, query.space, query.path))


def save_text(app: AppContext, edit: TextEdit) -> DraftText:
    app.caller.require_file("developer", edit.space, edit.path)
    text = edit.text
    if edit.document is not None:
        renamed = rename_keys(SourceFile(edit.path, text), ("tasks",), edit.renames) if edit.renames else text
        text = rewrite(SourceFile(edit.path, renamed), as_plain(edit.document))
    own = FileEdit(edit.path, content := text.encode(), edit.replaces)
    saved = change_drafts(app, edit.space, [own, *_follow_renamed_tasks(app, edit, text)])
    return _view(app, edit, saved[edit.path], content)


def _follow_renamed_tasks(app: AppContext, edit: TextEdit, text: str) -> list[FileEdit]:
    """Returns the edits for other workflows that depend on a task which this save renames."""
    space, path = edit.space, edit.path
    if not name_in(WORKFLOWS_FOLDER, path) or (after := document_of(path, text)) is None:
        return []
    with app.read_context() as context:
        stored = next((content for _, _, content in read_contents(context.connection, space, [path])), b"")
        if not (renames := _renamed_tasks(document_of(path, text_of(stored)) or {}, after, edit.renames)):
            return []
        names = names_of(context, space, path, after)
        change = partial(with_upstream_tasks, space=space, names=names, renames=renames)
        return rewrite_readers(context, space, path, names, change)


def as_plain(value: JsonValue, depth: int = 0) -> Plain:
    if depth > _DEEPEST:
        raise InputError(Message("editor.document_too_deep", limit=_DEEPEST))
    if isinstance(value, dict):
        return {key: as_plain(each, depth + 1) for key, each in value.items()}
    if isinstance(value, list):
        return [as_plain(each, depth + 1) for each in value]
    return value if value is None or isinstance(value, str) else str(value).lower()


def text_of(content: bytes) -> str | None:
    try:
        return content.decode() if len(content) <= MAX_YAML_BYTES and b"\0" not in content else None
    except UnicodeDecodeError:
        return None


def document_of(path: str, text: str | None) -> dict[str, Plain] | None:
    if text is None or not path.lower().endswith(YAML_SUFFIXES):
        return None
    try:
        document = read_plain(SourceFile(path, text))
    except ProjectError:
        return None
    return document if isinstance(document, dict) else None


def _view(app: AppContext, query: DraftQuery, draft: Draft, content: bytes) -> DraftText:
    return DraftText(
        **dict(draft_view(query.path, draft)),
        text=(text := text_of(content)),
        document=document_of(query.path, text),
        size=len(content),
        may_edit=app.caller.may_file("developer", query.space, query.path),
    )


def names_of(context: ReadContext, space: str, path: str, workflow: Document) -> set[str]:
    """Returns the current and former names of the workflow at `path`, except those that another draft has."""
    names = {name_in(WORKFLOWS_FOLDER, path), *_former_names(workflow)}
    others = {name_in(WORKFLOWS_FOLDER, each) for each in _workflow_paths(context, space) if each != path}
    return {name for name in names - others if name}


def _former_names(definition: Plain) -> set[str]:
    return {name for name in listed(entries(definition).get("renamed_from")) if isinstance(name, str)}


def rewrite_readers(
    context: ReadContext, space: str, path: str, names: Collection[str], change: Callable[[Document], Plain]
) -> list[FileEdit]:
    """Applies `change` to the other workflows in which one of the `names` occurs.

    A draft that the caller may not edit, or that cannot be rewritten, keeps the old name. `renamed_from` resolves it.
    """
    paths = [each for each in _workflow_paths(context, space) if each != path]
    paths = [each for each in paths if context.caller.may_file("developer", space, each)]
    edits = []
    for reader, digest, content in read_contents(context.connection, space, paths):
        if any(name.encode() in content for name in names):
            with suppress(InputError, UnicodeDecodeError):
                source = SourceFile(reader, content.decode())
                document = entries(read_plain(source))
                if (changed := change(document)) != document:
                    edits.append(FileEdit(reader, rewrite(source, changed).encode(), digest))
    return edits


def _renamed_tasks(before: Document, after: Document, declared: Mapping[str, str]) -> dict[str, str]:
    """Maps each former task name to its new name, between two saves of a workflow.

    The canvas declares its renames. An undo or an edit of the text does not, so those are found by comparing.
    """
    old, new = entries(before.get("tasks")), entries(after.get("tasks"))
    gone, added = [name for name in old if name not in new], [name for name in new if name not in old]
    renames = {
        former: name
        for name in added
        for former in gone
        if former in _former_names(new[name]) or _former_names(old[former]) & {name, *_former_names(new[name])}
    }
    if len(gone) == len(added) == 1 and old[gone[0]] == new[added[0]]:
        renames[gone[0]] = added[0]
    for former, name in declared.items():
        if former in old and name in new and (name in added or name in declared):
            renames[former] = name
    earlier = {each: name for former, name in renames.items() for each in _former_names(old[former]) if each not in old}
    return earlier | renames


def _workflow_paths(context: ReadContext, space: str) -> list[str]:
    rows = workflow_lists.draft_hashes(context.connection, space, f"{WORKFLOWS_FOLDER}/")
    return [path for path, digest, _ in rows if digest and name_in(WORKFLOWS_FOLDER, path)]
