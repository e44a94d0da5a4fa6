"""Exports a space's drafts as a workbook, and imports a workbook into them."""

from dataclasses import asdict
from functools import partial

from pydantic import Base64Bytes

from dawnline.actions.access.rights import Caller
from dawnline.actions.common import trust_checks
from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.draft_checks import DraftSource
from dawnline.actions.common.requests import ApiRequest, SpaceFilter
from dawnline.actions.common.responses import Localized, View
from dawnline.actions.publishing.drafts import FileEdit, change_drafts, keep_draft
from dawnline.engine.loop.transaction import Transaction
from dawnline.errors import ConflictError, InputError
from dawnline.messages import Language, Message, join
from dawnline.model.diagnostics import Diagnostic
from dawnline.model.fields import Name, Text
from dawnline.project.excel.exporter import export_workbook
from dawnline.project.excel.importer import ChangeKind, ImportPlan, plan_import
from dawnline.project.excel.sources import Sees, WorkflowSources

_MOST_AUDITED = 100


class TemplateQuery(ApiRequest):
    language: Language = "zh"
    """The language of the sheets' names and headers."""


class WorkbookQuery(SpaceFilter, TemplateQuery):
    folder: Text | None = None
    """Only the workflows in this folder and below it, such as `sales` or `workflows/sales`."""
    workflow: list[Name] = []
    """Export only these workflows, and the workflows in `folder`."""


class WorkbookImport(SpaceFilter):
    content: Base64Bytes
    """An .xlsx file."""
    folder: Text = ""
    """The folder for new workflows that name no folder, such as `sales` or `workflows/sales`."""
    replaces: dict[str, str | None] = {}
    """The `replaces` of the dry run. A draft is overwritten only if its hash is listed here."""
    dry_run: bool = False


class WorkbookRemark(View):
    sheet: str | None
    row: int | None
    column: str | None
    """The letters of the column."""
    header: str | None
    message: Localized


class WorkbookChange(View):
    workflow: str
    path: str
    change: ChangeKind
    diff: str


class WorkbookImported(View):
    changes: list[WorkbookChange]
    problems: list[WorkbookRemark]
    """Only a dry run lists problems. A real import that has problems is refused."""
    notes: list[WorkbookRemark]
    replaces: dict[str, str | None]
    """The hash that each changed draft had before the import; null for a new draft."""


def export_drafts(app: AppContext, query: WorkbookQuery) -> bytes:
    app.caller.require_known(query.space)
    with app.read_context() as context:
        drafts = DraftSource(context.connection, context.space(query.space).name)
        sources = WorkflowSources(drafts, _visibility(app.caller, query.space))
        return export_workbook(sources, query.language, query.workflow, query.folder).workbook


def import_drafts(app: AppContext, request: WorkbookImport) -> WorkbookImported:
    """Saves drafts, and publishes nothing."""
    plan = _plan(app, request)
    replaces = plan.replaces
    if not request.dry_run:
        if plan.problems:
            raise InputError(join("\n", plan.problems))
        if changed := [path for path, digest in replaces.items() if request.replaces.get(path) != digest]:
            raise ConflictError(Message("editor.import_changed", path=changed[0]))
        edits = [FileEdit(path, content, replaces[path]) for path, content in plan.files.items()]

        def note(transaction: Transaction) -> None:
            for edit in edits:
                keep_draft(transaction, request.space, edit.path)
            names = [each.workflow for each in plan.changes if each.kind != "same"]
            app.note(transaction, "import", space=request.space, files=len(edits), workflows=names[:_MOST_AUDITED])

        if edits:
            change_drafts(app, request.space, edits, note)
    changes = [
        WorkbookChange(workflow=each.workflow, path=each.path, change=each.kind, diff=each.diff)
        for each in plan.changes
    ]
    return WorkbookImported(
        changes=changes, problems=_views(plan.problems), notes=_views(plan.notes), replaces=replaces
    )


def _plan(app: AppContext, request: WorkbookImport) -> ImportPlan:
    """Plans the import. A preview needs the same rights as the import itself."""
    app.caller.require_editor(request.space)
    with app.read_context() as context:
        project = app.check_drafts(context, request.space)
        sources = WorkflowSources(project.source, _visibility(app.caller, request.space), project.cache)
        plan = plan_import(sources, request.content, into=request.folder)
        paths = list(plan.files)
        for path in paths:
            app.caller.require_file("developer", request.space, path)
        trust_checks.check_drafts(context, context.space(request.space), paths)
    return plan


def _visibility(caller: Caller, space: str) -> Sees | None:
    return None if caller.sees(space) else partial(caller.may_file, "viewer", space)


def _views(remarks: list[Diagnostic]) -> list[WorkbookRemark]:
    return [WorkbookRemark(**asdict(each.cell), message=each.message) for each in remarks]
