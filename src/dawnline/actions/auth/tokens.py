"""Creates, lists and revokes the tokens of users, workers and triggers."""

import secrets
from datetime import UTC
from typing import Self

from pydantic import Field, model_validator

from dawnline.actions.access.callers import Credentials
from dawnline.actions.access.rights import LOCAL_ADMIN, Caller
from dawnline.actions.auth.users import UserName, find_user
from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.requests import ApiRequest, SpaceRequest
from dawnline.actions.common.responses import Time, View, optional_time, time_in
from dawnline.core.state.workflows import Catalog
from dawnline.engine.loop.transaction import Transaction
from dawnline.errors import ForbiddenError, InputError, NotFoundError, did_you_mean
from dawnline.messages import Message
from dawnline.model.fields import Name, Seconds, quote
from dawnline.store.accounts import tokens
from dawnline.store.accounts.tokens import Role, Token, TokenGrant

MAX_PER_USER = 100
_LONGEST_LIFE = 100 * 365 * 86400


class TokenName(ApiRequest):
    name: str
    """A user's token is `user/name`. For the caller's own token, `name` is enough."""


class TokenRequest(SpaceRequest):
    """A token without `queues`, `trigger`, `metrics` or `user` has the caller's own rights."""

    name: Name
    queues: list[Name] = Field(default=[], max_length=1000)
    """For a worker's token: the queues that the worker may serve. The token allows nothing else."""
    trigger: str | None = None
    """For a trigger's token: the only workflow that the token may start."""
    metrics: bool = False
    """Create a token that may only read `/metrics`."""
    user: UserName | None = None
    """For a personal token: the user whose rights the token has."""
    expires_in: Seconds | None = Field(default=None, gt=0, le=_LONGEST_LIFE)
    """The token's lifetime, in seconds or as a duration such as `30d`. By default it lasts until it is revoked."""

    @model_validator(mode="after")
    def _check_one_purpose(self) -> Self:
        if sum(map(bool, (self.queues, self.trigger is not None, self.metrics, self.user))) > 1:
            raise InputError(Message("access.token_one_purpose"))
        return self


class TokenView(View):
    name: str
    role: Role
    user: str | None
    queues: list[str]
    trigger: str | None
    """The trigger's workflow, as `space/name`."""
    created: Time
    created_by: str | None
    """Null for a server's own token."""
    expires: Time | None
    used: Time | None
    """When the token was last used, to the minute."""


class NewToken(TokenView):
    token: str
    """The secret, which is shown only once."""


def create_token(app: AppContext, credentials: Credentials, request: TokenRequest) -> NewToken:
    grant, secret = _grant(app, credentials, request), secrets.token_urlsafe(32)

    def create(transaction: Transaction) -> NewToken:
        known, catalog = tokens.every(transaction.connection), app.engine.catalog()
        if grant.name in known:
            raise InputError(Message("access.token_exists", name=grant.name))
        if grant.account:
            find_user(transaction.connection, grant.account)
            if sum(each.grant.account == grant.account for each in known.values()) >= MAX_PER_USER:
                raise InputError(Message("access.too_many_tokens", most=MAX_PER_USER))
        expires = request.expires_in and transaction.now + request.expires_in
        tokens.save(transaction.connection, grant, secret, transaction.now, expires, app.caller.name)
        view = _view(Token(grant, transaction.now, expires, created_by=app.caller.name), catalog)
        return NewToken(**dict(_audited(app, transaction, "create_token", view)), token=secret)

    return app.engine.write(create)


def _grant(app: AppContext, credentials: Credentials, request: TokenRequest) -> TokenGrant:
    caller = app.caller
    if request.queues:
        caller.require_admin("tokens")
        return TokenGrant(request.name, "worker", tuple(dict.fromkeys(request.queues)))
    if request.metrics:
        caller.require_admin("tokens")
        return TokenGrant(request.name, "metrics")
    if request.trigger is not None:
        with app.read_context() as context:
            workflow = context.workflow(request.trigger, request.space, role="admin")
        return TokenGrant(request.name, "trigger", workflow=workflow.id)
    user = request.user or caller.name
    if user == LOCAL_ADMIN.name:
        raise InputError(Message("access.token_no_purpose"))
    if user != caller.name:
        caller.require_admin("tokens")
    elif credentials.session is None:  # Otherwise a stolen token could create a token that outlives it.
        raise ForbiddenError(Message("access.token_needs_session"))
    return TokenGrant(f"{user}/{request.name}", "user", account=user)


def list_tokens(app: AppContext) -> list[TokenView]:
    with app.read_context() as context:
        found = tokens.every(context.connection).values()
    return [_view(each, context.catalog) for each in found if _manages(context.caller, each.grant, context.catalog)]


def revoke_token(app: AppContext, request: TokenName) -> TokenView:
    def revoke(transaction: Transaction) -> TokenView:
        caller, catalog = app.caller, app.engine.catalog()
        every = tokens.every(transaction.connection)
        known = {name: each for name, each in every.items() if _manages(caller, each.grant, catalog)}
        if (token := known.get(f"{caller.name}/{request.name}") or known.get(request.name)) is None:
            remedy = did_you_mean(request.name, known) or Message("access.token_list_hint")
            raise NotFoundError(Message("access.no_token", name=quote(request.name)) + remedy)
        grant = token.grant
        if any(grant == tokens.home_grant(each.id) for each in app.engine.leadership.servers):
            raise InputError(Message("access.server_token", name=grant.name))
        tokens.revoke(transaction.connection, grant.name)
        return _audited(app, transaction, "revoke_token", _view(token, catalog))

    return app.engine.write(revoke)


def _manages(caller: Caller, grant: TokenGrant, catalog: Catalog) -> bool:
    if grant.workflow is not None:
        return caller.may("admin", catalog.by_id[grant.workflow].version)
    return caller.is_admin or grant.account == caller.name


def _audited(app: AppContext, transaction: Transaction, kind: str, view: TokenView) -> TokenView:
    detail = {key: value for key, value in view if value and key not in ("created", "created_by", "used")}
    app.note(transaction, kind, **detail, **({"space": view.trigger.partition("/")[0]} if view.trigger else {}))
    return view


def _view(token: Token, catalog: Catalog) -> TokenView:
    grant = token.grant
    return TokenView(
        name=grant.name,
        role=grant.role,
        user=grant.account,
        queues=list(grant.queues),
        trigger=None if grant.workflow is None else "/".join(catalog.by_id[grant.workflow].version.name),
        created=time_in(UTC, token.created),
        created_by=token.created_by,
        expires=optional_time(token.expires, UTC),
        used=optional_time(token.used, UTC),
    )
