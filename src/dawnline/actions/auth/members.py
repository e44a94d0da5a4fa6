"""Roles in a space, and grants on single things in it."""

from collections.abc import Iterable

from dawnline.actions.access.rights import Role, includes, library_subject
from dawnline.actions.auth.users import UserName, find_user
from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.read_context import ReadContext
from dawnline.actions.common.requests import SpaceFilter
from dawnline.actions.common.responses import View
from dawnline.engine.loop.transaction import Transaction
from dawnline.errors import ConflictError, ForbiddenError, NotFoundError
from dawnline.messages import Message
from dawnline.model.fields import Text, check_name, project_path, quote
from dawnline.store.accounts import user_accounts
from dawnline.store.accounts.user_accounts import GrantKind, Level, UserGrant
from dawnline.store.queries import workflow_lists


class RoleChange(SpaceFilter):
    user: UserName
    role: Role | None = None
    """Null removes the user from the space. The user's grants stay."""
    only_new: bool = False
    """Refuse a user who is a member already, so that adding one never changes a role."""


class MemberView(View):
    space: str
    user: str
    role: Role | None


class GrantChange(SpaceFilter):
    user: UserName
    kind: GrantKind
    name: Text
    """For a folder, its path in the project, such as `workflows/sales`."""
    level: Level | None = None
    """Null removes the grant."""
    only_new: bool = False
    """Refuse a user who has a grant on it already."""


class GrantView(View):
    space: str
    kind: GrantKind
    name: str
    user: str
    level: Level | None


def list_members(app: AppContext, query: SpaceFilter) -> list[MemberView]:
    with app.read_context() as context:
        rows = user_accounts.members(context.connection, space=context.space(query.space, "viewer").name)
    return [MemberView(space=row.space, user=row.account, role=row.role) for row in rows]


def set_role(app: AppContext, request: RoleChange) -> MemberView:
    with app.read_context() as context:
        context.space(request.space, "admin")

    def change(transaction: Transaction) -> None:
        user = find_user(transaction.connection, request.user).name
        found = user_accounts.members(transaction.connection, account=user, space=request.space)
        if request.only_new and found:
            role = Message(f"access.role_{found[0].role}")
            raise ConflictError(Message("access.already_member", user=user, space=request.space, role=role))
        user_accounts.set_role(transaction.connection, user, request.space, request.role)
        app.note(transaction, "set_role", **fields)

    fields = request.model_dump(exclude={"only_new"})
    app.engine.write(change)
    return MemberView(**fields)


def list_grants(app: AppContext, query: SpaceFilter) -> list[GrantView]:
    """A caller without a role in the space sees only the grants on things that they have a grant on."""
    with app.read_context() as context:
        permits = user_accounts.permits(context.connection, space=context.space(query.space).name)
        sees_all = context.caller.sees(query.space)
        visible = (each for each in permits if sees_all or _granted_role(context, each.space, each.kind, each.subject))
        return grant_views(context, visible)


def set_grant(app: AppContext, request: GrantChange) -> GrantView:
    space, kind = request.space, request.kind
    with app.read_context() as context:
        context.space(space)
        if kind == "workflow":
            subject = str(context.workflow(f"{space}/{request.name}", None).id)
        else:
            subject = project_path(request.name.rstrip("/")) if kind == "folder" else check_name(request.name)
        if not (
            context.caller.may("admin", space) or includes(_granted_role(context, space, kind, subject), "developer")
        ):
            raise ForbiddenError(Message("access.grants_need_owner", kind=kind, space=space))
        if request.level and kind != "workflow":
            _require_file(context, space, kind, subject)

    def change(transaction: Transaction) -> None:
        user = find_user(transaction.connection, request.user).name
        found = user_accounts.permits(transaction.connection, account=user, space=space, kind=kind, subject=subject)
        if request.only_new and found:
            raise ConflictError(Message("access.already_granted", user=user, level=found[0].level, kind=kind))
        if request.level:
            user_accounts.save_permit(transaction.connection, UserGrant(user, space, kind, subject, request.level))
        elif found:
            user_accounts.remove_permit(transaction.connection, found[0])
        else:
            raise NotFoundError(Message("access.no_grant", user=user, kind=kind))
        app.note(transaction, "set_grant", **fields)

    fields = request.model_dump(exclude={"only_new"})
    app.engine.write(change)
    return GrantView(**fields)


def grant_views(context: ReadContext, permits: Iterable[UserGrant]) -> list[GrantView]:
    return [
        GrantView(
            space=space,
            kind=kind,
            name=context.catalog.by_id[int(subject)].version.name.name if kind == "workflow" else subject,
            user=user,
            level=level,
        )
        for user, space, kind, subject, level in permits
    ]


def _granted_role(context: ReadContext, space: str, kind: GrantKind, subject: str) -> Role | None:
    """Counts only the caller's grants, and not their role in the space."""
    if kind == "workflow":
        return context.caller.workflows.get(int(subject))
    return context.caller.granted(space, f"{subject}/" if kind == "folder" else f"{kind}s/{subject}.yaml")


def _require_file(context: ReadContext, space: str, kind: GrantKind, subject: str) -> None:
    """A mistyped name would grant nothing, until somebody made a thing of that name."""
    paths = (path for path, digest, _ in workflow_lists.draft_hashes(context.connection, space) if digest)
    if kind == "folder":
        if not any(path.startswith(f"{subject}/") for path in paths):
            raise NotFoundError(Message("access.no_folder", space=space, name=quote(subject)))
    elif not any(library_subject(path) == f"{kind} {subject}" for path in paths):
        raise NotFoundError(Message("access.no_definition", space=space, kind=kind, name=quote(subject)))
