"""The tokens of users, workers and triggers."""

from fastapi import APIRouter

from dawnline.actions.auth import tokens
from dawnline.server.api.context import Presented, Running

router = APIRouter(tags=["tokens"])


@router.get("/tokens")
def list_tokens(app: Running) -> list[tokens.TokenView]:
    """Those that the caller may revoke."""
    return tokens.list_tokens(app)


@router.post("/tokens")
def create_token(app: Running, credentials: Presented, request: tokens.TokenRequest) -> tokens.NewToken:
    return tokens.create_token(app, credentials, request)


@router.post("/tokens/revoke")
def revoke_token(app: Running, request: tokens.TokenName) -> tokens.TokenView:
    """Workers that use it stop their tasks, and exit."""
    return tokens.revoke_token(app, request)
