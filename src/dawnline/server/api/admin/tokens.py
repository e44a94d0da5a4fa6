"""The tokens of users, workers and triggers."""

from fastapi import APIRouter

from dawnline.actions.auth import tokens
from dawnline.server.api.context import Presented, Running

router = APIRouter(tags=["tokens"])


@router.get("/tokens")
def list_tokens(runtime: Running) -> list[tokens.TokenView]:
    """Those that the caller may revoke."""
    return tokens.list_tokens(runtime)


@router.post("/tokens")
def create_token(runtime: Running, credentials: Presented, request: tokens.TokenRequest) -> tokens.NewToken:
    return tokens.create_token(runtime, credentials, request)


@router.post("/tokens/revoke")
def revoke_token(runtime: Running, request: tokens.TokenName) -> tokens.TokenView:
    """Workers that use it stop their tasks, and exit."""
    return tokens.revoke_token(runtime, request)
