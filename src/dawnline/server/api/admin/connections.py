"""A space's connections. Both routes are POST, as they may be sent settings that have not been applied."""

from fastapi import APIRouter

from dawnline.actions.settings import connections
from dawnline.actions.settings.sql_queries import ConnectionRequest
from dawnline.server.api.context import Running

router = APIRouter(tags=["connections"])


@router.post("/connections/list")
def list_connections(app: Running, request: ConnectionRequest) -> list[connections.ConnectionView]:
    return connections.list_connections(app, request)


@router.post("/connections/test")
def try_connections(app: Running, request: connections.ConnectionTest) -> list[connections.ConnectionTestResult]:
    """Open each from the server's machine, and ask for its version."""
    return connections.try_connections(app, request)
