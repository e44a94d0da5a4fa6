"""A router that makes a route directly from an action, or from the declaration of a list."""

from collections.abc import Callable, Sequence
from inspect import signature
from typing import Annotated, Any, Protocol, TypeVar, overload

import fastapi

from dawnline.actions.common.app_context import AppContext
from dawnline.server.api.context import CurrentApp
from dawnline.server.lists.declaration import ListRoute, Query, Row

_Item_co = TypeVar("_Item_co", covariant=True)
_Action = Callable[[AppContext], object] | Callable[[AppContext, Any], object]


class _HasItems(Protocol[_Item_co]):
    @property
    def items(self) -> Sequence[_Item_co]: ...


class ActionRouter(fastapi.APIRouter):
    """An action takes an `AppContext` and at most one request. Its annotations give the types of the route.

    `name` is the operation id in OpenAPI. The default is the name of the action.
    """

    def add_get(self, path: str, action: _Action, description: str, name: str | None = None) -> None:
        self._add_action("GET", path, action, description, name)

    def add_post(self, path: str, action: _Action, description: str, name: str | None = None) -> None:
        self._add_action("POST", path, action, description, name)

    @overload
    def add_list(self, route: ListRoute[None, Row], action: Callable[[AppContext], list[Row]]) -> None: ...
    @overload
    def add_list(
        self, route: ListRoute[Query, Row], action: Callable[[AppContext, Query], list[Row] | _HasItems[Row]]
    ) -> None: ...
    def add_list(self, route: ListRoute[Any, Any], action: _Action) -> None:
        """mypy checks that the action takes the declared query type and returns the declared row type."""
        self._add_action(route.method, route.path, action, route.description, route.operation_id)

    def _add_action(self, method: str, path: str, action: Callable[..., Any], text: str, name: str | None) -> None:
        def endpoint(**arguments: object) -> object:
            return action(**arguments)

        declared = signature(action, eval_str=True)
        app, *requests = declared.parameters.values()
        if method == "GET":  # FastAPI would read a model from the body.
            requests = [each.replace(annotation=Annotated[each.annotation, fastapi.Query()]) for each in requests]
        vars(endpoint)["__signature__"] = declared.replace(parameters=[app.replace(annotation=CurrentApp), *requests])
        self.add_api_route(path, endpoint, methods=[method], name=name or action.__name__, description=text)
