"""The history of one file: its commits, and the contents that were saved automatically before an overwrite."""

from datetime import UTC
from typing import Annotated

from pydantic import Field

from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.responses import Page, Time, View, time_in
from dawnline.actions.editor.draft_text import DraftText, read_text, text_of
from dawnline.actions.publishing.drafts import (
    DraftQuery,
    FileEdit,
    change_drafts,
    find_draft,
    keep_draft,
    require_unchanged,
)
from dawnline.actions.queries.workflows.versions import diff_texts
from dawnline.engine.loop.transaction import Transaction
from dawnline.errors import NotFoundError
from dawnline.messages import Message
from dawnline.model.fields import Text
from dawnline.store.scheduler import drafts
from dawnline.store.scheduler.publishing import read_blob

_Number = Annotated[int, Field(ge=1, lt=2**31 - 1)]


class RevisionListing(DraftQuery):
    after: _Number | None = None
    limit: int = Field(default=50, ge=1, le=500)


class CommitRequest(DraftQuery):
    hash: str
    """The hash that the editor has, so that nobody commits content that they have not seen."""
    message: Text = Field(max_length=500)
    """Without a message, no revision is added if the content equals the last one."""


class RevisionQuery(DraftQuery):
    old: _Number
    new: _Number | None = None
    """By default, the draft."""


class RevertRequest(DraftQuery):
    number: _Number
    replaces: str


class RevisionView(View):
    number: int
    hash: str
    message: str
    """Empty for a revision that was saved automatically before an overwrite."""
    made_at: Time
    made_by: str


class RevisionDiff(View):
    diff: str


def list_revisions(app: AppContext, query: RevisionListing) -> Page[RevisionView]:
    with app.read_context() as context:
        find_draft(context, query.space, query.path)
        found = drafts.revisions(context.connection, query.space, query.path, query.limit + 1, query.after)
    items = list(map(_view, found[: query.limit]))
    return Page(items=items, next=items[-1].number if len(found) > query.limit else None)


def commit(app: AppContext, request: CommitRequest) -> RevisionView:
    space, path = request.space, request.path
    app.caller.require_file("developer", space, path)

    def store(transaction: Transaction) -> drafts.Revision:
        revision = drafts.add_revision(
            transaction.connection, space, path, request.message, transaction.now, app.caller.name
        )
        app.note(transaction, "commit_draft", space=space, path=path, revision=revision.number)
        return revision

    with app.publishing:
        with app.read_context() as context:
            require_unchanged(path, find_draft(context, space, path)[0], request.hash)
        return _view(app.engine.write(store))


def diff_revisions(app: AppContext, query: RevisionQuery) -> RevisionDiff:
    with app.read_context() as context:
        _, current = find_draft(context, query.space, query.path)
    contents = (current if each is None else _content(app, query, each) for each in (query.old, query.new))
    old, new = (f"(not text, {len(each):,} bytes)\n" if (text := text_of(each)) is None else text for each in contents)
    return RevisionDiff(diff=diff_texts(query.path, old, new, (str(query.old), str(query.new or "draft"))))


def revert(app: AppContext, request: RevertRequest) -> DraftText:
    """Also keeps the draft's current content as a revision, so that the revert can be undone."""
    space, path = request.space, request.path
    app.caller.require_file("developer", space, path)
    edit = FileEdit(path, _content(app, request, request.number), request.replaces)

    def keep(transaction: Transaction) -> None:
        keep_draft(transaction, space, path)
        app.note(transaction, "revert_draft", space=space, path=path, revision=request.number)

    change_drafts(app, space, [edit], keep)
    return read_text(app, request)


def _content(app: AppContext, query: DraftQuery, number: int) -> bytes:
    with app.database.connect() as connection:
        for found in drafts.revisions(connection, query.space, query.path, 1, number + 1):
            if found.number == number:
                return read_blob(connection, found.hash)
    raise NotFoundError(Message("editor.no_revision", path=query.path, number=number))


def _view(revision: drafts.Revision) -> RevisionView:
    return RevisionView.model_validate(revision._asdict() | {"made_at": time_in(UTC, revision.made_at)})
