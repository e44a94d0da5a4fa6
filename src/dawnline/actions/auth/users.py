"""Managing users, which is for administrators of the server."""

import re
import unicodedata
from datetime import UTC
from typing import Annotated, Any

from pydantic import AfterValidator, Field
from sqlalchemy import Connection

from dawnline.actions.access.passwords import hash_password
from dawnline.actions.access.rights import LOCAL_ADMIN, Role
from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.requests import ApiRequest
from dawnline.actions.common.responses import Time, View, time_in
from dawnline.engine.loop.transaction import Transaction
from dawnline.errors import InputError, NotFoundError
from dawnline.messages import Message
from dawnline.model.fields import quote
from dawnline.store.accounts import sessions, user_accounts
from dawnline.store.accounts.user_accounts import Account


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
    """Their sessions end, and their tokens do not work until they are enabled."""


class UserView(View):
    name: str
    is_admin: bool
    disabled: bool
    created: Time
    roles: dict[str, Role]
    """By space."""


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
    return UserView(
        name=account.name,
        is_admin=account.is_admin,
        disabled=account.disabled,
        created=time_in(UTC, account.created),
        roles={row.space: row.role for row in user_accounts.members(connection, account=account.name)},
    )
