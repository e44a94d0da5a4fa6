"""Reads and saves a project's files on the server, and records when they are pulled."""

import hashlib
from base64 import b64encode
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC
from functools import partial
from typing import NamedTuple

from pydantic import Base64Bytes, Field

from dawnline.actions.access.rights import folders_of
from dawnline.actions.common import trust_checks
from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.read_context import ReadContext
from dawnline.actions.common.requests import SpaceFilter
from dawnline.actions.common.responses import NamedPage, Time, View, time_in
from dawnline.engine.loop.transaction import Transaction
from dawnline.errors import ConflictError, InputError, NotFoundError, did_you_mean
from dawnline.messages import Message
from dawnline.model.connections import refuse_passwords
from dawnline.model.definitions.alerts import refuse_tokens
from dawnline.model.fields import ProjectPath, Text, check_name, quote
from dawnline.project.load.file_sources import MAX_LISTED_BYTES, is_ignored
from dawnline.project.root import SPACE_FILE, STREAMS_FOLDER, WORKFLOWS_FOLDER, YAML_SUFFIXES, kind_of, name_in
from dawnline.store.queries import workflow_lists
from dawnline.store.scheduler.drafts import (
    Draft,
    add_revision,
    edited,
    pulled,
    read_contents,
    read_drafts,
    write_drafts,
)
from dawnline.store.services import streams

_MAX_NAME_BYTES = 255
_AUDIT_SECONDS = 600
"""An editor saves every second or so. The audit log has one entry for each user and file in this time."""


class DraftListing(SpaceFilter):
    edited: bool = False
    """Only the drafts that were edited on the server and not pulled."""
    or_pulled: bool = False
    """With `edited`, also the drafts that have `outdated` hashes."""
    after: Text | None = None
    """The last path of the previous page."""
    limit: int = Field(default=100, ge=1, le=5000)


class DraftQuery(SpaceFilter):
    path: ProjectPath


class DraftEdit(DraftQuery):
    content: Base64Bytes | None
    """Null removes the file."""
    replaces: str | None
    """The hash when the edit began, or null for a new file. Keeps two editors from overwriting each other."""


class FileEdit(NamedTuple):
    """The fields of a `DraftEdit`."""

    path: str
    content: bytes | None
    replaces: str | None

    @property
    def hash(self) -> str | None:
        return None if self.content is None else hashlib.sha256(self.content).hexdigest()


class PulledFiles(SpaceFilter):
    files: dict[ProjectPath, str | None]
    """The hash of each file that has been written back."""


class DraftView(View):
    path: str
    hash: str | None
    """Null if the file has been removed."""
    base: str | None
    """The file's hash when it was last applied or pulled."""
    outdated: list[str]
    """The hashes that pulls have replaced. `apply` restores such a file only with `force`."""
    edited: bool
    edited_at: Time
    edited_by: str


class DraftContent(DraftView):
    content: str | None
    """In Base64."""


def list_drafts(app: AppContext, query: DraftListing) -> NamedPage[DraftView]:
    app.caller.require_known(query.space)
    limit = query.limit + 1 if app.caller.sees(query.space) else None
    with app.database.connect() as connection:
        drafts = workflow_lists.drafts(
            connection, query.space, query.after, limit, only_edited=query.edited, or_pulled=query.or_pulled
        )
    drafts = [each for each in drafts if app.caller.may_file("viewer", query.space, each[0])]
    items = [draft_view(path, draft) for path, draft in drafts[: query.limit]]
    return NamedPage(items=items, next=items[-1].path if len(drafts) > query.limit else None)


def find_draft(context: ReadContext, space: str, path: str, *, or_removed: bool = False) -> tuple[Draft, bytes]:
    """A draft that the caller may not see is reported as not found."""
    context.caller.require_known(space)
    sees = partial(context.caller.may_file, "viewer", space)
    draft = workflow_lists.draft(context.connection, space, path) if sees(path) else None
    if draft:
        for _, digest, content in read_contents(context.connection, space, [path]):
            return draft._replace(hash=digest), content  # The draft may have been saved between the two queries.
        if or_removed:
            return draft._replace(hash=None), b""
    paths = (it for it, digest, _ in workflow_lists.draft_hashes(context.connection, space) if digest and sees(it))
    raise NotFoundError(Message("publishing.unknown_draft", path=path, hint=did_you_mean(path, paths)))


def read_draft(app: AppContext, query: DraftQuery) -> DraftContent:
    with app.read_context() as context:
        draft, content = find_draft(context, query.space, query.path, or_removed=True)
    return DraftContent(**dict(draft_view(query.path, draft)), content=draft.hash and b64encode(content).decode())


def save_draft(app: AppContext, edit: DraftEdit) -> DraftView:
    saved = change_drafts(app, edit.space, [FileEdit(edit.path, edit.content, edit.replaces)])
    return draft_view(edit.path, saved[edit.path])


def change_drafts(
    app: AppContext, space: str, edits: Sequence[FileEdit], alongside: Callable[[Transaction], None] | None = None
) -> dict[str, Draft]:
    """Saves all edits or none. `alongside` runs first in the same commit, and writes the audit log entry."""
    for edit in edits:
        app.caller.require_file("developer", space, edit.path)
        _check_file(edit.path, edit.content)
    hashes = {edit.path: edit.hash for edit in edits}
    contents = {digest: edit.content for edit in edits if (digest := hashes[edit.path]) and edit.content is not None}

    def save(transaction: Transaction) -> dict[str, Draft]:
        saved = {}
        for path, digest in hashes.items():
            old = before.get(path)
            saved[path] = new = edited(old, digest, transaction.now, app.caller.name)
            # An overwritten draft is kept as a revision, unless its author is continuing the same edit.
            continues = old and old.is_edited and old.edited_by == new.edited_by and old.hash and digest
            if old and old.hash not in (None, digest) and not continues:
                add_revision(transaction.connection, space, path, "", old.edited_at, old.edited_by)
            is_logged = old and continues and old.edited_at // _AUDIT_SECONDS == new.edited_at // _AUDIT_SECONDS
            if not (alongside or is_logged):
                app.note(transaction, "save_draft" if digest else "remove_draft", space=space, path=path, hash=digest)
        if alongside:
            alongside(transaction)
        write_drafts(transaction.connection, space, saved, contents)
        return saved

    with app.publishing:
        with app.read_context() as context:
            trust_checks.check_drafts(context, context.space(space), hashes)
            before = read_drafts(context.connection, space, hashes)
            for edit in edits:
                if (old := before.get(edit.path)) is None or old.hash != hashes[edit.path]:
                    require_unchanged(edit.path, old, edit.replaces)
            if new := [it for it, digest in hashes.items() if digest and not (it in before and before[it].hash)]:
                stored = {path: digest for path, digest, _ in workflow_lists.draft_hashes(context.connection, space)}
                _check_new_paths(context, space, new, stored | hashes)
        return app.engine.write(save)


def keep_draft(transaction: Transaction, space: str, path: str) -> None:
    """Keeps the draft as a revision before it is replaced as a whole, even by its own author."""
    if (draft := workflow_lists.draft(transaction.connection, space, path)) and draft.hash:
        add_revision(transaction.connection, space, path, "", draft.edited_at, draft.edited_by)


def require_unchanged(path: str, draft: Draft | None, replaces: str | None) -> None:
    if (draft.hash if draft else None) == replaces:
        return
    if draft and replaces is None:
        raise ConflictError(Message("publishing.file_exists", path=path))
    if draft:
        raise ConflictError(Message("publishing.file_changed_by", path=path, user=draft.edited_by))
    raise ConflictError(Message("publishing.file_changed", path=path))


def _check_file(path: str, content: bytes | None) -> None:
    if content is None:
        return
    if path == "." or any(len(part.encode()) > _MAX_NAME_BYTES for part in path.split("/")):
        raise InputError(Message("publishing.bad_file_name", path=quote(path), limit=_MAX_NAME_BYTES))
    if len(content) > MAX_LISTED_BYTES:
        raise InputError(Message("publishing.file_too_large", mib=MAX_LISTED_BYTES // 2**20))
    if path == SPACE_FILE:
        refuse_passwords(content.decode(errors="replace"))
    if path.lower().endswith(YAML_SUFFIXES):
        refuse_tokens(content.decode(errors="replace"))


def _check_new_paths(context: ReadContext, space: str, new: Sequence[str], hashes: Mapping[str, str | None]) -> None:
    """No path may be both a file and a folder. A new definition needs a valid name that is unique in its kind."""
    for path in (path for path, digest in hashes.items() if digest):
        if clash := next((folder[:-1] for folder in folders_of(path) if hashes.get(folder[:-1])), None):
            raise InputError(Message("publishing.file_and_folder", path=clash))
    if not (added := {path: kind for path in new if (kind := kind_of(path))}):
        return
    owners = {(kind, name_in(kind, it)): it for it in hashes.keys() - added if hashes[it] and (kind := kind_of(it))}
    # After its file is renamed, a workflow or stream keeps its old name until it is published.
    published = [(WORKFLOWS_FOLDER, *it) for it in workflow_lists.published_paths(context.connection, space).items()]
    published += ((STREAMS_FOLDER, each.name, each.path) for each in streams.every(context.connection, space=space))
    renamed = {(kind, name): path for kind, name, path in published if hashes.get(path) and path not in added}
    for path, kind in added.items():
        name = check_name(str(name_in(kind, path)))
        if ignored := next(filter(is_ignored, path.split("/")), None):
            raise InputError(Message("publishing.ignored_name", path=path, name=quote(ignored)))
        other, noun = owners.setdefault((kind, name), path), Message(f"publishing.kind_{kind}")
        if other != path:
            is_visible = context.caller.may_file("viewer", space, other)
            shown = other if is_visible else Message("publishing.another", kind=noun)
            raise InputError(Message("publishing.name_taken", other=shown, name=quote(name)))
        if (kind, name) in renamed:
            raise InputError(Message("publishing.name_being_renamed", name=quote(name), kind=noun))


def note_pulled(app: AppContext, request: PulledFiles) -> list[DraftView]:
    """Records a pull. Returns the drafts that still differ from the files, because they were edited again."""
    app.caller.require_editor(request.space)
    for path in request.files:
        app.caller.require_file("developer", request.space, path)

    def note(transaction: Transaction) -> None:
        drafts = read_drafts(transaction.connection, request.space, request.files)
        noted = {
            path: pulled(draft, digest)
            for path, digest in request.files.items()
            if (draft := drafts.get(path)) and draft.base != digest
        }
        write_drafts(transaction.connection, request.space, noted, {})
        if noted:
            app.note(transaction, "pull", space=request.space, files=len(noted))

    with app.publishing:
        app.engine.write(note)
    with app.database.connect() as connection:
        left = workflow_lists.drafts(connection, request.space, None, None, only_edited=True)
    return [draft_view(*each) for each in left if app.caller.may_file("viewer", request.space, each[0])]


def draft_view(path: str, draft: Draft) -> DraftView:
    return DraftView(
        path=path,
        hash=draft.hash,
        base=draft.base,
        outdated=draft.outdated_hashes,
        edited=draft.is_edited,
        edited_at=time_in(UTC, draft.edited_at),
        edited_by=draft.edited_by,
    )
