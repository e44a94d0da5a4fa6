"""Reads and saves a draft's text and, for YAML, its parsed values."""

from functools import partial

from pydantic import Field, JsonValue

from dawnline.actions.common.app_context import AppContext
from dawnline.actions.editor.rename_references import names_of, renamed_tasks, rewrite_readers
from dawnline.actions.publishing.drafts import DraftQuery, DraftView, FileEdit, change_drafts, draft_view, find_draft
from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.fields import Text
from dawnline.project.editing.renames import with_upstream_tasks
from dawnline.project.problems import ProjectError
from dawnline.project.root import WORKFLOWS_FOLDER, YAML_SUFFIXES, name_in
from dawnline.project.yaml.documents import MAX_YAML_BYTES
from dawnline.project.yaml.nodes import SourceFile
from dawnline.project.yaml.patch import Plain, read_plain, rename_keys, rewrite
from dawnline.store.scheduler.drafts import Draft, read_contents

_DEEPEST = 50


class TextEdit(DraftQuery):
    replaces: str | None
    """The hash that the editor last had; null for a new file."""
    text: Text = Field(max_length=MAX_YAML_BYTES)
    document: dict[str, JsonValue] | None = None
    """The values that `text` should parse to, with every scalar as text. Only the lines that differ are changed."""
    renames: dict[Text, Text] = {}
    """The new name of each task of `text` that has another in `document`. It keeps its place and its comments."""


class DraftText(DraftView):
    text: str | None
    """Null if it is too large to edit, or not UTF-8."""
    document: dict[str, JsonValue] | None
    """With every scalar as text. Null unless it is YAML that reads as a mapping."""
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
        if not (renames := renamed_tasks(document_of(path, text_of(stored)) or {}, after, edit.renames)):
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
