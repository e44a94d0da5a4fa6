"""A router that makes a route directly from an action, or from the declaration of a list."""

from collections.abc import Callable, Sequence
from inspect import Parameter, signature
from typing import Annotated, Any, Protocol, TypeVar, overload

import fastapi

from dawnline.actions.access.callers import Credentials
from dawnline.actions.common.app_context import AppContext
from dawnline.server.api.context import CurrentApp, CurrentCredentials, CurrentGrant, PathId
from dawnline.server.lists.declaration import ListRoute, Query, Row
from dawnline.store.accounts.tokens import TokenGrant

_Item_co = TypeVar("_Item_co", covariant=True)
_Action = Callable[..., object]
_PARAMETER_SOURCES = {AppContext: CurrentApp, Credentials: CurrentCredentials, TokenGrant: CurrentGrant, int: PathId}


class _HasItems(Protocol[_Item_co]):
    @property
    def items(self) -> Sequence[_Item_co]: ...


class ActionRouter(fastapi.APIRouter):
    """The annotations of an action give the parameters and the response of its route.

    An action can take the `AppContext`, the caller's `Credentials` or `TokenGrant`, and one request model. An integer
    such as `attempt_id` comes from `{attempt}` in the path.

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

    def _add_action(self, method: str, path: str, action: _Action, text: str, name: str | None) -> None:
        declared = signature(action, eval_str=True)
        parameters = [_route_parameter(method, each) for each in declared.parameters.values()]

        def endpoint(**arguments: object) -> object:
            return action(*(arguments[each.name] for each in parameters))

        vars(endpoint)["__signature__"] = declared.replace(parameters=parameters)
        self.add_api_route(path, endpoint, methods=[method], name=name or action.__name__, description=text)


def _route_parameter(method: str, parameter: Parameter) -> Parameter:
    if source := _PARAMETER_SOURCES.get(parameter.annotation):
        return parameter.replace(name=parameter.name.removesuffix("_id"), annotation=source)
    if method == "GET":  # FastAPI would read a model from the body.
        return parameter.replace(annotation=Annotated[parameter.annotation, fastapi.Query()])
    return parameter
