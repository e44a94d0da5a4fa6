"""The encrypted store. Values go in, and never come out."""

from typing import Annotated

from fastapi import APIRouter, Query

from dawnline.actions.settings import secrets
from dawnline.server.api.context import Running

router = APIRouter(tags=["secrets"])


@router.get("/secrets")
def list_secrets(app: Running, query: Annotated[secrets.SecretListing, Query()]) -> list[secrets.SecretView]:
    return secrets.list_secrets(app, query)


@router.post("/secrets")
def set_secret(app: Running, request: secrets.NewSecret) -> secrets.SecretView:
    """Attempts that start from now on get the new value."""
    return secrets.set_secret(app, request)


@router.post("/secrets/remove")
def remove_secret(app: Running, request: secrets.SecretRequest) -> secrets.SecretView:
    return secrets.remove_secret(app, request)
