"""Stores, lists and removes a space's secrets. No response ever contains a value."""

import re
from datetime import UTC
from typing import Annotated

from pydantic import AfterValidator, Field

from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.requests import ApiRequest
from dawnline.actions.common.responses import Time, View, time_in
from dawnline.engine.loop.transaction import Transaction
from dawnline.errors import InputError, NotFoundError, did_you_mean
from dawnline.messages import Message
from dawnline.model.connections import SecretName
from dawnline.model.fields import Name
from dawnline.model.jobs import MAX_OUTPUT_BYTES
from dawnline.store.accounts import secrets
from dawnline.store.accounts.secrets import EncryptedSecret
from dawnline.store.database import is_postgresql
from dawnline.store.scheduler import leases


def _check_value(value: str) -> str:
    """Checks the value here, because the error of a pydantic constraint would include the value."""
    if not value or re.search("[\0\ud800-\udfff]", value) or len(value.encode()) > MAX_OUTPUT_BYTES:
        raise InputError(Message("settings.secret_size", size=MAX_OUTPUT_BYTES // 1024))
    return value


class SecretListing(ApiRequest):
    space: Name = "default"


class SecretRequest(SecretListing):
    name: SecretName


class NewSecret(SecretRequest):
    value: Annotated[str, AfterValidator(_check_value)] = Field(repr=False)


class SecretView(View):
    space: str
    name: str
    updated: Time
    readable: bool
    """This server has the key that the secret was encrypted with."""


def set_secret(app: AppContext, request: NewSecret) -> SecretView:
    app.caller.require("admin", request.space)

    def save(transaction: Transaction) -> SecretView:
        key = secrets.read_key(app.home)
        # If secrets used two different keys, no server could read all of them.
        for other in secrets.every(transaction.connection):
            if (other.space, other.name) != (request.space, request.name) and secrets.decrypt(other, key) is None:
                if not app.caller.may("developer", other.space):
                    raise InputError(Message("settings.key_missing"))
                raise InputError(Message("settings.other_key", name=other.name, space=other.space))
        if key is None and is_postgresql(app.database) and len(leases.servers(transaction.connection)) > 1:
            raise InputError(Message("settings.shared_key_needed"))
        try:
            key = key or secrets.make_key(app.home)
        except OSError as error:
            raise InputError(Message("settings.key_not_written", cause=error)) from None
        stored = secrets.save(transaction.connection, key, request.space, request.name, request.value, transaction.now)
        app.note(transaction, "set_secret", space=request.space, name=request.name)
        return _view(stored, key)

    return app.engine.write(save)


def list_secrets(app: AppContext, query: SecretListing) -> list[SecretView]:
    app.caller.require("developer", query.space)
    key = secrets.read_key(app.home)
    with app.database.connect() as connection:
        return [_view(each, key) for each in secrets.every(connection) if each.space == query.space]


def remove_secret(app: AppContext, request: SecretRequest) -> SecretView:
    app.caller.require("admin", request.space)

    def remove(transaction: Transaction) -> SecretView:
        known = {each.name: each for each in secrets.every(transaction.connection) if each.space == request.space}
        if request.name not in known:
            remedy = did_you_mean(request.name, known) or Message("settings.secret_list_hint")
            raise NotFoundError(Message("settings.no_secret", space=request.space, name=request.name) + remedy)
        view = _view(known[request.name], secrets.read_key(app.home))
        secrets.remove(transaction.connection, request.space, request.name)
        app.note(transaction, "remove_secret", space=request.space, name=request.name)
        return view

    return app.engine.write(remove)


def _view(secret: EncryptedSecret, key: str | None) -> SecretView:
    readable = secrets.decrypt(secret, key) is not None
    return SecretView(space=secret.space, name=secret.name, updated=time_in(UTC, secret.updated), readable=readable)
