"""Users, and the audit log."""

from typing import Annotated

from fastapi import APIRouter, Query

from dawnline.actions.auth import audit, users
from dawnline.actions.common.responses import Page
from dawnline.server.api.admin.sessions import EmptyResponse
from dawnline.server.api.context import Running

router = APIRouter(tags=["access"])


@router.get("/users")
def list_users(app: Running) -> list[users.UserView]:
    return users.list_users(app)


@router.post("/users")
def add_user(app: Running, request: users.NewUser) -> users.UserView:
    return users.add_user(app, request)


@router.post("/users/password")
def set_password(app: Running, request: users.NewPassword) -> users.UserView:
    """Their sessions end."""
    return users.set_password(app, request)


@router.post("/users/change")
def change_user(app: Running, request: users.UserChange) -> users.UserView:
    return users.change_user(app, request)


@router.post("/users/sign-out")
def end_sessions(app: Running, request: users.UserRequest) -> EmptyResponse:
    """End all of a user's sessions, and their unused links."""
    users.end_sessions(app, request)
    return EmptyResponse()


@router.post("/users/remove")
def remove_user(app: Running, request: users.UserRequest) -> users.UserView:
    """With their roles, grants, sessions and personal tokens. Other tokens that they made stay, as does their work."""
    return users.remove_user(app, request)


@router.get("/audit")
def list_audit(app: Running, query: Annotated[audit.AuditQuery, Query()]) -> Page[audit.AuditEntry]:
    """Who changed what, the newest first. A short or empty page may still have a `next`."""
    return audit.list_audit(app, query)
