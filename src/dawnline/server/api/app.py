"""Builds the FastAPI application from the routers and the middleware."""

from collections.abc import Callable

from fastapi import APIRouter, Depends, FastAPI
from fastapi.security import APIKeyCookie, HTTPBearer

from dawnline import __version__
from dawnline.actions.common.app_context import AppContext
from dawnline.server.api.admin import (
    alerts,
    connections,
    secrets,
    sessions,
    settings,
    spaces,
    status,
    tokens,
    users,
    workers,
)
from dawnline.server.api.authentication import SESSION_COOKIE, AuthMiddleware
from dawnline.server.api.console import add_console
from dawnline.server.api.context import PREFIX
from dawnline.server.api.errors import ErrorResponse, add_error_handlers
from dawnline.server.api.project import drafts, editor, excel, graphs, sql, streams, workflows
from dawnline.server.api.readiness import ReadinessCheck
from dawnline.server.api.runs import history, instances, operations, reports, submit, triggers
from dawnline.store.accounts.tokens import TokenGrant
from dawnline.store.database import is_postgresql


def describe_api() -> FastAPI:
    """Builds an application with only the routes, which is enough for the OpenAPI description."""
    app = FastAPI(
        title="Dawnline",
        version=__version__,
        openapi_url=f"{PREFIX}/openapi.json",
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    # `AuthMiddleware` checks the credentials. These schemes only describe them in OpenAPI.
    schemes = (HTTPBearer(auto_error=False), APIKeyCookie(name=SESSION_COOKIE, auto_error=False))
    api = APIRouter(
        prefix=PREFIX, dependencies=[Depends(each) for each in schemes], responses={"4XX": {"model": ErrorResponse}}
    )
    for resource in (
        workers,  # Routes are tried in order, and each task on a worker costs two requests.
        workflows,
        drafts,
        editor,
        excel,
        streams,
        instances,
        history,
        submit,
        operations,
        reports,
        graphs,
        sql,
        connections,
        secrets,
        alerts,
        sessions,
        users,
        spaces,
        settings,
        tokens,
        triggers,
        status,
    ):
        api.include_router(resource.router)
    app.include_router(api)
    app.include_router(sessions.public_router)
    app.include_router(status.health_router)
    app.include_router(status.root_router, dependencies=api.dependencies, responses=api.responses)
    return app


def create_app(app: AppContext, token: str, grant: TokenGrant, shut_down: Callable[[], None]) -> FastAPI:
    api = describe_api()
    add_console(api)
    api.state.app, api.state.shut_down = app, shut_down
    api.state.readiness = ReadinessCheck(app)
    if is_postgresql(app.database):
        from dawnline.server.api.leader_proxy import LeaderProxy  # It imports an optional dependency.

        api.add_middleware(LeaderProxy, leadership=app.engine.leadership)
    api.add_middleware(AuthMiddleware, token=token, grant=grant, context=app)
    add_error_handlers(api)
    return api
