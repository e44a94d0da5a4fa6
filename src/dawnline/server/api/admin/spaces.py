"""Spaces, their members and their grants."""

from typing import Annotated

from fastapi import APIRouter, Query

from dawnline.actions.admin import spaces
from dawnline.actions.auth import members
from dawnline.actions.common.requests import SpaceFilter
from dawnline.server.api.context import Running

router = APIRouter(tags=["spaces"])


@router.get("/spaces")
def list_spaces(runtime: Running) -> list[spaces.SpaceView]:
    return spaces.list_spaces(runtime)


@router.post("/spaces")
def change_space(runtime: Running, request: spaces.SpaceChange) -> spaces.SpaceView:
    """Set a priority or limit at once. It holds over dawnline.yaml's until it is `reset`."""
    return spaces.change_space(runtime, request)


@router.get("/members")
def list_members(runtime: Running, query: Annotated[SpaceFilter, Query()]) -> list[members.MemberView]:
    return members.list_members(runtime, query)


@router.post("/members")
def set_role(runtime: Running, request: members.RoleChange) -> members.MemberView:
    return members.set_role(runtime, request)


@router.get("/grants")
def list_grants(runtime: Running, query: Annotated[SpaceFilter, Query()]) -> list[members.GrantView]:
    return members.list_grants(runtime, query)


@router.post("/grants")
def set_grant(runtime: Running, request: members.GrantChange) -> members.GrantView:
    """Make a user an owner, user or viewer of a folder, workflow, dataset or transform, or take that away."""
    return members.set_grant(runtime, request)
