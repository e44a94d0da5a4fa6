"""Spaces: their live priority and limits, and who may change which of their settings."""

from collections.abc import Iterator
from typing import Literal, get_args

from dawnline.actions.access.rights import Role
from dawnline.actions.common import trust_checks
from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.read_context import ReadContext
from dawnline.actions.common.requests import SpaceFilter
from dawnline.actions.common.responses import View
from dawnline.engine.commands.publishing import ConfigureSpace
from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.definitions.space import LiveKey, Space
from dawnline.model.fields import Count, Priority
from dawnline.store.queries import reads

_SPACE_ADMIN_KEYS = {"description", "timezone", "limits", "default_connection", "connections", "params", "alerts"}
"""Any other setting affects other spaces or the server's machine."""


class SpaceChange(SpaceFilter):
    priority: Priority | None = None
    """The priority among spaces. A lower number runs first."""
    tasks: Count | Literal["unlimited"] | None = None
    """The maximum number of tasks that run at once."""
    instances: Count | Literal["unlimited"] | None = None
    """The maximum number of instances that have a running task."""
    reset: list[LiveKey] = []
    """The settings that go back to their values in dawnline.yaml."""


class SpaceLimits(View):
    priority: int
    tasks: int | None
    instances: int | None


class TrustKeys(View):
    run_as: str | None
    queue: str | None
    trusted: bool


class SpaceView(SpaceLimits):
    """A space, with the priority and limits that are in effect."""

    name: str
    description: str
    """Empty for a caller who has only grants in the space."""
    timezone: str
    role: Role | None
    """The caller's role. Empty if the caller has only grants in the space."""
    applied: SpaceLimits
    """The values in dawnline.yaml, for this server's environment."""
    live: list[LiveKey]
    """The settings that were changed on the server. `apply` keeps them."""
    trust: TrustKeys | None
    """The values in effect. Null for a caller who has only grants in the space."""


def list_spaces(app: AppContext) -> list[SpaceView]:
    with app.database.connect() as connection:
        return [_view(app, each) for each in reads.spaces(connection).values() if app.caller.knows(each.name)]


def change_space(app: AppContext, request: SpaceChange) -> SpaceView:
    given = {key: value for key in get_args(LiveKey) if (value := getattr(request, key)) is not None}

    with app.publishing:
        with app.read_context() as context:
            stored = context.space(request.space, "admin")
        if "priority" in (*given, *request.reset):
            app.caller.require_admin("priority")
        if not (given or request.reset) or given.keys() & request.reset:
            raise InputError(Message("admin.no_space_change"))
        live = {key: value for key, value in stored.live.items() if key not in request.reset}
        live |= {key: None if value == "unlimited" else value for key, value in given.items()}
        space = stored.model_copy(update={"live": live})
        in_effect = space.for_environment(app.engine.environment)
        detail = request.model_dump(exclude_defaults=True) | {"space": space.name}
        app.engine.execute(ConfigureSpace(space, in_effect, app.caller.name, detail))
    return _view(app, space)


def settings_to_store(context: ReadContext, stored: Space | None, sent: Space, *, force: bool) -> Space:
    """Returns the settings that `apply` stores, or refuses changes that the caller may not make."""
    caller, space = context.caller, sent.model_copy(update={"live": stored.live if stored else {}})
    if stored is None:
        caller.require_admin("new_space")
    if stored is None or caller.is_admin:
        return trust_checks.check_space(context, space, force=force)
    # Keep the stored root: the server's tasks do not run in the caller's copy of the project.
    space = trust_checks.check_space(context, space.rooted_at(stored.root))
    if changed := changed_settings(stored, space):
        if barred := [key for key in changed if key not in _SPACE_ADMIN_KEYS]:
            caller.require_admin("settings", keys=barred)
        caller.require("admin", space.name, Message("admin.subject_change", keys=changed))
    return space


def changed_settings(before: Space, after: Space) -> list[str]:
    """The keys that differ, in the space itself or in one of its environments."""
    old, new = _flat(before), _flat(after)
    return sorted({place[1] for place in old.keys() | new.keys() if old.get(place) != new.get(place)})


def _flat(space: Space) -> dict[tuple[str, str], object]:
    parts = {"": space, **space.environments}
    dumps = {name: part.model_dump(exclude={"environments"}, exclude_defaults=True) for name, part in parts.items()}
    return {(name, key): value for name, dump in dumps.items() for key, value in dump.items()}


def overridden(space: Space, environment: str | None) -> Iterator[str]:
    """Yields warnings about the values in the file that are not in effect."""
    applied = _applied(space, environment)
    for key, value in space.live.items():
        if value != (written := getattr(applied, key)):
            live, written = (Message("admin.unlimited") if each is None else each for each in (value, written))
            setting = Message(f"admin.live_{key}")
            yield Message("admin.overridden", setting=setting, live=live, written=written, space=space.name, key=key)


def _applied(space: Space, environment: str | None) -> SpaceLimits:
    plain = space.model_copy(update={"live": {}}).for_environment(environment)
    return SpaceLimits(priority=plain.priority, **dict(plain.limits))


def _view(app: AppContext, space: Space) -> SpaceView:
    in_effect = space.for_environment(app.engine.environment)
    return SpaceView(
        name=space.name,
        description=space.description if app.caller.sees(space.name) else "",
        timezone=space.timezone,
        role=app.caller.role_in(space.name),
        priority=in_effect.priority,
        **dict(in_effect.limits),
        applied=_applied(space, app.engine.environment),
        live=list(space.live),
        trust=TrustKeys(**dict(in_effect)) if app.caller.sees(space.name) else None,
    )
