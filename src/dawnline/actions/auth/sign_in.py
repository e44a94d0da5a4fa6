"""Signing in and out, one-time links, and changing the caller's own password."""

import time
from contextlib import suppress
from datetime import UTC
from typing import NamedTuple, Self

from pydantic import Field, model_validator
from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from dawnline.actions.access import callers, passwords
from dawnline.actions.access.rights import LOCAL_ADMIN, Role
from dawnline.actions.auth.users import GrantView, UserName, find_user, fold_name, grant_views
from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.requests import ApiRequest
from dawnline.actions.common.responses import Time, View, time_in
from dawnline.core.state.history import Event
from dawnline.engine.loop.transaction import Transaction
from dawnline.errors import ForbiddenError, InputError, UnauthenticatedError, UnavailableError
from dawnline.messages import Message
from dawnline.model.fields import Text
from dawnline.store.accounts import sessions, user_accounts
from dawnline.store.accounts.user_accounts import Account
from dawnline.store.queries import audit, reads

SESSION_SECONDS = 7 * 86400
BROWSER_SECONDS = 365 * 86400
LINK_SECONDS = 15 * 60


class SignIn(ApiRequest):
    user: Text | None = None
    password: str | None = Field(default=None, repr=False)
    link: str | None = Field(default=None, repr=False)
    """The secret of a one-time link, instead of `user` and `password`."""
    bearer: bool = False
    """Return the session as a `token`, and set no cookie."""

    @model_validator(mode="after")
    def _check_exclusive_fields(self) -> Self:
        if not (self.user is None) == (self.password is None) == (self.link is not None):
            raise InputError(Message("access.password_or_link"))
        return self


class SignInSession(NamedTuple):
    user: str
    secret: str
    expires: Time
    browser: str | None = None
    """A new proof that this browser has signed in with the right password."""


class LinkRequest(ApiRequest):
    user: UserName | None = None
    """By default, the caller."""


class SignInLink(View):
    user: str
    path: str
    """The path to append to the server's address. Its secret is in the fragment, which a browser does not send."""
    expires: Time


class PasswordChange(ApiRequest):
    current: str = Field(repr=False)
    new: str = Field(repr=False)


class CurrentUser(View):
    user: str
    is_admin: bool
    """An administrator of the server, who may do everything."""
    has_password: bool
    """False for `admin`, the user that stands for the holder of the home's token."""
    roles: dict[str, Role]
    """The user's roles, by space."""
    grants: list[GrantView]
    csrf: str | None
    """Set for a session. Send it as the header `Dawnline-Csrf` in every request except GET."""


def sign_in(app: AppContext, request: SignIn, address: str, browser: str | None) -> SignInSession:
    """Runs on the server that was asked, even a follower, because only that server knows the client's address."""
    now = time.time()
    if request.link is not None:
        return _redeem(app, request.link, address, now)
    name = fold_name(request.user or "")
    with app.database.connect() as connection:
        account = user_accounts.find(connection, name)
        is_known = browser is not None and sessions.holder(connection, "browser", browser, now) == name
    allowances = passwords.for_known(str(browser)) if is_known else passwords.for_unknown_browser(name, address)
    is_right = _try_password(app, account, request.password or "", allowances, now)

    def conclude(connection: Connection) -> SignInSession | None:
        # The password may have been changed, or the user disabled, while it was checked.
        is_valid = account and is_right and not account.disabled
        if not (is_valid and user_accounts.find(connection, name, lock=True) == account):
            user = name if account else ""  # An unknown name may be a password in the wrong field.
            audit.append(connection, Event(now, "sign_in_failed", user=user, detail={"from": address}))
            return None
        sessions.uncount_failure(connection, allowances)
        is_new = not (is_known or request.bearer)
        proof = sessions.issue(connection, "browser", name, now, BROWSER_SECONDS) if is_new else None
        return _open_session(connection, name, "password", address, now)._replace(browser=proof)

    if (session := app.write(conclude)) is None:
        raise UnauthenticatedError(Message("access.wrong_password"))
    return session


def _try_password(
    app: AppContext, account: Account | None, password: str, allowances: passwords.Allowances, now: float
) -> bool:
    with app.database.connect() as connection:  # Check first, so that a flood of tries causes no hashing or writes.
        passwords.refuse_if_spent(connection, allowances, now)
    app.write(lambda connection: passwords.spend(connection, allowances, now))
    return passwords.matches(account.password if account else None, password)


def _redeem(app: AppContext, link: str, address: str, now: float) -> SignInSession:
    def redeem(connection: Connection) -> SignInSession | None:
        name = sessions.take(connection, "link", link, now)
        return _open_session(connection, name, "link", address, now) if name else None

    with app.database.connect() as connection:  # A link cannot be guessed, so a wrong link needs no write.
        is_valid = sessions.holder(connection, "link", link, now)
    if not is_valid or (session := app.write(redeem)) is None:
        raise UnauthenticatedError(Message("access.link_expired"))
    return session


def _open_session(connection: Connection, name: str, means: str, address: str, now: float) -> SignInSession:
    audit.append(connection, Event(now, "sign_in", user=name, detail={"with": means, "from": address}))
    secret = sessions.issue(connection, "session", name, now, SESSION_SECONDS)
    return SignInSession(name, secret, time_in(UTC, now + SESSION_SECONDS))


def sign_out(app: AppContext, session: str | None) -> None:
    if session is None:
        raise InputError(Message("access.not_a_session"))

    def end(transaction: Transaction) -> None:
        sessions.take(transaction.connection, "session", session, transaction.now)
        app.note(transaction, "sign_out")

    app.engine.write(end)


def make_link(app: AppContext, request: LinkRequest) -> SignInLink:
    caller = app.caller
    caller.require_admin("users")
    name = request.user or caller.name
    if name == LOCAL_ADMIN.name != caller.name:
        raise ForbiddenError(Message("access.built_in_link", name=name))

    def make(connection: Connection) -> SignInLink:
        if name != LOCAL_ADMIN.name and find_user(connection, name).disabled:
            raise InputError(Message("access.user_disabled", name=name))
        now = time.time()
        audit.append(connection, Event(now, "make_link", user=caller.name, detail={"user": name}))
        secret = sessions.issue(connection, "link", name, now, LINK_SECONDS)
        return SignInLink(user=name, path=f"/#/sign-in?link={secret}", expires=time_in(UTC, now + LINK_SECONDS))

    return app.write(make)


def first_link(app: AppContext) -> SignInLink | None:
    """Returns the first sign-in link, or None if a user or a link already exists."""
    with suppress(UnavailableError, DBAPIError):  # The server must start even on a full disk.
        with app.database.connect() as connection:
            is_first = not (user_accounts.every(connection) or audit.has_kind(connection, "make_link"))
        if is_first:
            return make_link(app, LinkRequest())
    return None


def change_password(app: AppContext, request: PasswordChange) -> None:
    name = app.caller.name
    with app.database.connect() as connection:
        account = find_user(connection, name)
    allowances = passwords.for_known(f"user {name}")
    if not _try_password(app, account, request.current, allowances, time.time()):
        app.record("set_password_failed", user=name)
        raise ForbiddenError(Message("access.wrong_current_password"))
    app.write(lambda connection: sessions.uncount_failure(connection, allowances))
    password = passwords.hash_password(request.new)

    def change(transaction: Transaction) -> None:
        if find_user(transaction.connection, name) != account:
            raise InputError(Message("access.account_changed"))
        user_accounts.save(transaction.connection, account._replace(password=password))
        sessions.end_all(transaction.connection, name)
        app.note(transaction, "set_password", user=name)

    app.engine.write(change)


def describe_caller(app: AppContext, session: str | None) -> CurrentUser:
    caller = app.caller
    with app.read_context() as context:
        roles = {space: role for space in reads.spaces(context.connection) if (role := caller.role_in(space))}
        grants = grant_views(context, user_accounts.grants(context.connection, account=caller.name))
    return CurrentUser(
        user=caller.name,
        is_admin=caller.is_admin,
        has_password=caller.name != LOCAL_ADMIN.name,
        roles=roles,
        grants=grants,
        csrf=session and callers.csrf_token(session),
    )
