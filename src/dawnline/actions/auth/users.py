"""Managing users, which is for administrators of the server."""

import re
import unicodedata
from datetime import UTC
from typing import Annotated

from pydantic import AfterValidator, Field
from sqlalchemy import Connection

from dawnline.actions.access.passwords import hash_password
from dawnline.actions.access.rights import LOCAL_ADMIN, Role
from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.requests import ApiRequest
from dawnline.actions.common.responses import Time, View, time_in
from dawnline.engine.loop.transaction import Transaction
from dawnline.errors import InputError, NotFoundError
from dawnline.model.fields import quote
from dawnline.store.accounts import sessions, user_accounts
from dawnline.store.accounts.user_accounts import Account


def fold_name(name: str) -> str:
    """So that nobody can pass for another by letter case or width."""
    return unicodedata.normalize("NFKC", name).lower()


def _check_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.@-]{0,63}", folded := fold_name(name)):
        raise InputError(f'{quote(name)} is not a user\'s name; use up to 64 letters, digits, "_", "-", "." and "@"')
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
    app.caller.require_admin("list the users")
    with app.database.connect() as connection:
        return [_view(connection, each) for each in user_accounts.every(connection)]


def add_user(app: AppContext, request: NewUser) -> UserView:
    app.caller.require_admin("add a user")
    _refuse_local(request.name)
    password = hash_password(request.password)

    def add(transaction: Transaction) -> UserView:
        if user_accounts.find(transaction.connection, request.name):
            raise InputError(f'there is already a user "{request.name}"; choose another name')
        user_accounts.save(
            transaction.connection, account := Account(request.name, password, request.is_admin, False, transaction.now)
        )
        app.note(transaction, "add_user", user=request.name, is_admin=request.is_admin)
        return _view(transaction.connection, account)

    return app.engine.write(add)


def set_password(app: AppContext, request: NewPassword) -> UserView:
    app.caller.require_admin("set a password without knowing the current one")
    password = hash_password(request.password)

    def change(transaction: Transaction) -> UserView:
        user_accounts.save(
            transaction.connection,
            account := find_user(transaction.connection, request.name)._replace(password=password),
        )
        sessions.end_all(transaction.connection, account.name)
        app.note(transaction, "set_password", user=account.name)
        return _view(transaction.connection, account)

    return app.engine.write(change)


def change_user(app: AppContext, request: UserChange) -> UserView:
    app.caller.require_admin("change a user")
    if not (changes := request.model_dump(exclude={"name"}, exclude_none=True)):
        raise InputError("say what to change, with is_admin or disabled")

    def change(transaction: Transaction) -> UserView:
        user_accounts.save(
            transaction.connection, account := find_user(transaction.connection, request.name)._replace(**changes)
        )
        if account.disabled:
            sessions.end_all(transaction.connection, account.name)
        app.note(transaction, "change_user", user=account.name, **changes)
        return _view(transaction.connection, account)

    return app.engine.write(change)


def remove_user(app: AppContext, request: UserRequest) -> UserView:
    app.caller.require_admin("remove a user")

    def remove(transaction: Transaction) -> UserView:
        view = _view(transaction.connection, find_user(transaction.connection, request.name))
        user_accounts.remove(transaction.connection, view.name)
        sessions.end_all(transaction.connection, view.name)
        app.note(transaction, "remove_user", user=view.name)
        return view

    return app.engine.write(remove)


def end_sessions(app: AppContext, request: UserRequest) -> None:
    """It is the only way to end those of `admin`, who has no password to change."""
    app.caller.require_admin("sign a user out")

    def end(transaction: Transaction) -> None:
        if request.name != LOCAL_ADMIN.name:
            find_user(transaction.connection, request.name)
        sessions.end_all(transaction.connection, request.name)
        app.note(transaction, "end_sessions", user=request.name)

    app.engine.write(end)


def find_user(connection: Connection, name: str) -> Account:
    """It offers no near name, as not all who may name a user may list them."""
    _refuse_local(name)
    if (account := user_accounts.find(connection, name)) is None:
        raise NotFoundError(f'there is no user "{name}"; an administrator adds one with `dawnline user add`')
    return account


def _refuse_local(name: str) -> None:
    if name == LOCAL_ADMIN.name:
        raise InputError(f'"{name}" is whoever holds the home\'s token, and has no account; name another user')


def _view(connection: Connection, account: Account) -> UserView:
    return UserView(
        name=account.name,
        is_admin=account.is_admin,
        disabled=account.disabled,
        created=time_in(UTC, account.created),
        roles={row.space: row.role for row in user_accounts.members(connection, account=account.name)},
    )
