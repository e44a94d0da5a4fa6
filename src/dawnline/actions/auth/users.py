"""Manages users, their roles in spaces, and their grants on folders and files."""

import re
import unicodedata
from collections.abc import Iterable
from datetime import UTC
from typing import Annotated, Any

from pydantic import AfterValidator, Field
from sqlalchemy import Connection

from dawnline.actions.access.passwords import hash_password
from dawnline.actions.access.rights import LOCAL_ADMIN, Role, includes, library_subject
from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.read_context import ReadContext
from dawnline.actions.common.requests import ApiRequest, SpaceFilter
from dawnline.actions.common.responses import Time, View, time_in
from dawnline.engine.loop.transaction import Transaction
from dawnline.errors import ConflictError, ForbiddenError, InputError, NotFoundError
from dawnline.messages import Message
from dawnline.model.fields import Text, check_name, project_path, quote
from dawnline.store.accounts import sessions, user_accounts
from dawnline.store.accounts.user_accounts import Account, GrantKind, Level, UserGrant
from dawnline.store.queries import workflow_lists


def fold_name(name: str) -> str:
    """Normalizes letter case and width, so that nobody can imitate another user's name."""
    return unicodedata.normalize("NFKC", name).lower()


def _check_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.@-]{0,63}", folded := fold_name(name)):
        raise InputError(Message("access.invalid_user_name", name=quote(name)))
    return folded


UserName = Annotated[str, AfterValidator(_check_name)]


class UserRequest(ApiRequest):
    name: UserName


class NewPassword(UserRequest):
    password: str = Field(repr=False)


class NewUser(NewPassword):
    is_admin: bool = False


class UserChange(UserRequest):
    is_admin: bool | None = None
    disabled: bool | None = None
    """Disabling ends the user's sessions. The user's tokens do not work until the user is enabled again."""


class UserView(View):
    name: str
    is_admin: bool
    disabled: bool
    created: Time
    roles: dict[str, Role]
    """The user's roles, by space."""


def list_users(app: AppContext) -> list[UserView]:
    app.caller.require_admin("users")
    with app.database.connect() as connection:
        return [_view(connection, each) for each in user_accounts.every(connection)]


def add_user(app: AppContext, request: NewUser) -> UserView:
    app.caller.require_admin("users")
    _refuse_local(request.name)
    password = hash_password(request.password)

    def add(transaction: Transaction) -> UserView:
        if user_accounts.find(transaction.connection, request.name):
            raise InputError(Message("access.user_exists", name=request.name))
        account = Account(request.name, password, request.is_admin, False, transaction.now)
        user_accounts.save(transaction.connection, account)
        app.note(transaction, "add_user", user=request.name, is_admin=request.is_admin)
        return _view(transaction.connection, account)

    return app.engine.write(add)


def set_password(app: AppContext, request: NewPassword) -> UserView:
    app.caller.require_admin("users")
    return _update_user(app, request.name, "set_password", {"password": hash_password(request.password)})


def change_user(app: AppContext, request: UserChange) -> UserView:
    app.caller.require_admin("users")
    if not (changes := request.model_dump(exclude={"name"}, exclude_none=True)):
        raise InputError(Message("access.no_user_change"))
    return _update_user(app, request.name, "change_user", changes)


def _update_user(app: AppContext, name: str, event: str, changes: dict[str, Any]) -> UserView:
    def update(transaction: Transaction) -> UserView:
        account = find_user(transaction.connection, name)._replace(**changes)
        user_accounts.save(transaction.connection, account)
        if account.disabled or "password" in changes:
            sessions.end_all(transaction.connection, account.name)
        audited = {key: value for key, value in changes.items() if key != "password"}
        app.note(transaction, event, user=account.name, **audited)
        return _view(transaction.connection, account)

    return app.engine.write(update)


def remove_user(app: AppContext, request: UserRequest) -> UserView:
    app.caller.require_admin("users")

    def remove(transaction: Transaction) -> UserView:
        view = _view(transaction.connection, find_user(transaction.connection, request.name))
        user_accounts.remove(transaction.connection, view.name)
        sessions.end_all(transaction.connection, view.name)
        app.note(transaction, "remove_user", user=view.name)
        return view

    return app.engine.write(remove)


def end_sessions(app: AppContext, request: UserRequest) -> None:
    """This is the only way to end the sessions of `admin`, who has no password to change."""
    app.caller.require_admin("users")

    def end(transaction: Transaction) -> None:
        if request.name != LOCAL_ADMIN.name:
            find_user(transaction.connection, request.name)
        sessions.end_all(transaction.connection, request.name)
        app.note(transaction, "end_sessions", user=request.name)

    app.engine.write(end)


def find_user(connection: Connection, name: str) -> Account:
    """Suggests no similar name, because the caller may not be allowed to list the users."""
    _refuse_local(name)
    if (account := user_accounts.find(connection, name)) is None:
        raise NotFoundError(Message("access.no_user", name=name))
    return account


def _refuse_local(name: str) -> None:
    if name == LOCAL_ADMIN.name:
        raise InputError(Message("access.built_in_user", name=name))


def _view(connection: Connection, account: Account) -> UserView:
    name, created = account.name, time_in(UTC, account.created)
    roles = {row.space: row.role for row in user_accounts.members(connection, account=name)}
    return UserView(name=name, is_admin=account.is_admin, disabled=account.disabled, created=created, roles=roles)


class RoleChange(SpaceFilter):
    user: UserName
    role: Role | None = None
    """Null removes the user from the space. The user's grants stay."""
    only_new: bool = False
    """Refuse a user who is already a member, so that adding a member never changes a role."""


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
    """Refuse a user who already has a grant on this folder or file."""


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
    """Lists grants. A caller without a role in the space sees only those on the caller's own folders and files."""
    with app.read_context() as context:
        grants = user_accounts.grants(context.connection, space=context.space(query.space).name)
        sees_all = context.caller.sees(query.space)
        visible = (each for each in grants if sees_all or _granted_role(context, each.space, each.kind, each.subject))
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
        found = user_accounts.grants(transaction.connection, account=user, space=space, kind=kind, subject=subject)
        if request.only_new and found:
            raise ConflictError(Message("access.already_granted", user=user, level=found[0].level, kind=kind))
        if request.level:
            user_accounts.save_grant(transaction.connection, UserGrant(user, space, kind, subject, request.level))
        elif found:
            user_accounts.remove_grant(transaction.connection, found[0])
        else:
            raise NotFoundError(Message("access.no_grant", user=user, kind=kind))
        app.note(transaction, "set_grant", **fields)

    fields = request.model_dump(exclude={"only_new"})
    app.engine.write(change)
    return GrantView(**fields)


def grant_views(context: ReadContext, grants: Iterable[UserGrant]) -> list[GrantView]:
    views = []
    for user, space, kind, subject, level in grants:
        name = context.catalog.by_id[int(subject)].version.name.name if kind == "workflow" else subject
        views.append(GrantView(space=space, kind=kind, name=name, user=user, level=level))
    return views


def _granted_role(context: ReadContext, space: str, kind: GrantKind, subject: str) -> Role | None:
    """Counts only the caller's grants, and not their role in the space."""
    if kind == "workflow":
        return context.caller.workflows.get(int(subject))
    return context.caller.granted(space, f"{subject}/" if kind == "folder" else f"{kind}s/{subject}.yaml")


def _require_file(context: ReadContext, space: str, kind: GrantKind, subject: str) -> None:
    """Refuses an unknown name. Otherwise a mistyped grant would apply to a later file with that name."""
    paths = (path for path, digest, _ in workflow_lists.draft_hashes(context.connection, space) if digest)
    if kind == "folder":
        if not any(path.startswith(f"{subject}/") for path in paths):
            raise NotFoundError(Message("access.no_folder", space=space, name=quote(subject)))
    elif not any(library_subject(path) == f"{kind} {subject}" for path in paths):
        raise NotFoundError(Message("access.no_definition", space=space, kind=kind, name=quote(subject)))
