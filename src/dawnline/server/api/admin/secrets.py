"""The encrypted store. Values go in, and never come out."""

from typing import Annotated

from fastapi import APIRouter, Query

from dawnline.actions.settings import secrets
from dawnline.server.api.context import Running

router = APIRouter(tags=["secrets"])


@router.get("/secrets")
def list_secrets(runtime: Running, query: Annotated[secrets.SecretListing, Query()]) -> list[secrets.SecretView]:
    return secrets.list_secrets(runtime, query)


@router.post("/secrets")
def set_secret(runtime: Running, request: secrets.NewSecret) -> secrets.SecretView:
    """Attempts that start from now on get the new value."""
    return secrets.set_secret(runtime, request)


@router.post("/secrets/remove")
def remove_secret(runtime: Running, request: secrets.SecretRequest) -> secrets.SecretView:
    return secrets.remove_secret(runtime, request)
