"""Spaces, their members and their grants."""

from typing import Annotated

from fastapi import APIRouter, Query

from dawnline.actions.admin import spaces
from dawnline.actions.auth import members
from dawnline.actions.common.requests import SpaceFilter
from dawnline.server.api.context import Running

router = APIRouter(tags=["spaces"])


@router.get("/spaces")
def list_spaces(app: Running) -> list[spaces.SpaceView]:
    return spaces.list_spaces(app)


@router.post("/spaces")
def change_space(app: Running, request: spaces.SpaceChange) -> spaces.SpaceView:
    """Set a priority or limit at once. It holds over dawnline.yaml's until it is `reset`."""
    return spaces.change_space(app, request)


@router.get("/members")
def list_members(app: Running, query: Annotated[SpaceFilter, Query()]) -> list[members.MemberView]:
    return members.list_members(app, query)


@router.post("/members")
def set_role(app: Running, request: members.RoleChange) -> members.MemberView:
    return members.set_role(app, request)


@router.get("/grants")
def list_grants(app: Running, query: Annotated[SpaceFilter, Query()]) -> list[members.GrantView]:
    return members.list_grants(app, query)


@router.post("/grants")
def set_grant(app: Running, request: members.GrantChange) -> members.GrantView:
    """Make a user an owner, user or viewer of a folder, workflow, dataset or transform, or take that away."""
    return members.set_grant(app, request)
