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
from dawnline.model.fields import Text, check_name, project_path, quote
from dawnline.store.accounts import user_accounts
from dawnline.store.accounts.user_accounts import GrantKind, Level, UserGrant
from dawnline.store.queries import workflow_lists


class RoleChange(SpaceFilter):
    user: UserName
    role: Role | None = None
    """With none, they leave the space. Their grants stay."""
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
    """With none, the grant is taken away."""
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
        if request.only_new and (
            found := user_accounts.members(transaction.connection, account=user, space=request.space)
        ):
            raise ConflictError(
                f"{user} is already a member of {request.space}, as {found[0].role}; change their role instead"
            )
        user_accounts.set_role(transaction.connection, user, request.space, request.role)
        app.note(transaction, "set_role", **fields)

    fields = request.model_dump(exclude={"only_new"})
    app.engine.write(change)
    return MemberView(**fields)


def list_grants(app: AppContext, query: SpaceFilter) -> list[GrantView]:
    """Without a role in the space, those on what one has a grant on."""
    with app.read_context() as context:
        permits = user_accounts.permits(context.connection, space=context.space(query.space).name)
        sees_all = context.caller.sees(query.space)
        return grant_views(context, (each for each in permits if sees_all or _held(context, each.space, *each[2:4])))


def set_grant(app: AppContext, request: GrantChange) -> GrantView:
    space, kind = request.space, request.kind
    with app.read_context() as context:
        context.space(space)
        if kind == "workflow":
            subject = str(context.workflow(f"{space}/{request.name}", None).id)
        else:
            subject = project_path(request.name.rstrip("/")) if kind == "folder" else check_name(request.name)
        if not (context.caller.may("admin", space) or includes(_held(context, space, kind, subject), "developer")):
            raise ForbiddenError(f'only an owner of that {kind}, or an admin of space "{space}", may change its grants')
        if request.level and kind != "workflow":
            _require_file(context, space, kind, subject)

    def change(transaction: Transaction) -> None:
        user = find_user(transaction.connection, request.user).name
        found = user_accounts.permits(transaction.connection, account=user, space=space, kind=kind, subject=subject)
        if request.only_new and found:
            raise ConflictError(
                f"{user} is already {found[0].level} of that {kind}; change or remove that grant instead"
            )
        if request.level:
            user_accounts.save_permit(transaction.connection, UserGrant(user, space, kind, subject, request.level))
        elif found:
            user_accounts.remove_permit(transaction.connection, found[0])
        else:
            raise NotFoundError(f"{user} has no grant on that {kind}; `dawnline grant list` shows them")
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


def _held(context: ReadContext, space: str, kind: GrantKind, subject: str) -> Role | None:
    """What the caller's own grants give, apart from any role."""
    if kind == "workflow":
        return context.caller.workflows.get(int(subject))
    return context.caller.granted(space, f"{subject}/" if kind == "folder" else f"{kind}s/{subject}.yaml")


def _require_file(context: ReadContext, space: str, kind: GrantKind, subject: str) -> None:
    """A mistyped name would grant nothing, until somebody made a thing of that name."""
    paths = (path for path, digest, _ in workflow_lists.draft_hashes(context.connection, space) if digest)
    if kind == "folder":
        exists = any(path.startswith(f"{subject}/") for path in paths)
    else:
        exists = any(library_subject(path) == f"{kind} {subject}" for path in paths)
    if not exists:
        remedy = "give its path in the project, such as workflows/sales, and " if kind == "folder" else ""
        raise NotFoundError(f'space "{space}" has no {kind} {quote(subject)}; {remedy}apply it first')
