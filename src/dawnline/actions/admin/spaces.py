"""Spaces: their live priority and limits, and who may change which of their settings."""

from collections.abc import Iterator
from typing import Literal

from dawnline.actions.access.rights import Role
from dawnline.actions.common import trust_checks
from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.read_context import ReadContext
from dawnline.actions.common.requests import SpaceFilter
from dawnline.actions.common.responses import View
from dawnline.engine.commands.publishing import ConfigureSpace
from dawnline.errors import InputError
from dawnline.model.definitions.space import LiveKey, Space
from dawnline.model.fields import Count, Priority
from dawnline.store.queries import reads

_OF_ITS_ADMINS = {"description", "timezone", "limits", "default_connection", "connections", "params", "alerts"}
"""Any other setting bears on other spaces or on the server's machine."""
_WORDS: dict[LiveKey, str] = {"priority": "priority", "tasks": "limit on tasks", "instances": "limit on instances"}


class SpaceChange(SpaceFilter):
    priority: Priority | None = None
    """Lower goes first, among spaces."""
    tasks: Count | Literal["unlimited"] | None = None
    """Tasks that run at once."""
    instances: Count | Literal["unlimited"] | None = None
    """Instances that have a task running."""
    reset: list[LiveKey] = []
    """Those that go back to what dawnline.yaml says."""


class SpaceLimits(View):
    priority: int
    tasks: int | None
    instances: int | None


class TrustKeys(View):
    run_as: str | None
    queue: str | None
    trusted: bool


class SpaceView(SpaceLimits):
    """Its priority and limits are those in effect."""

    name: str
    description: str
    """Empty for a caller who has only grants in it."""
    timezone: str
    role: Role | None
    """The caller's. Empty if they have only grants in it."""
    applied: SpaceLimits
    """What dawnline.yaml says, in this server's environment."""
    live: list[LiveKey]
    """Those that have been set on the server. They outlast `apply`."""
    trust: TrustKeys | None
    """Those in effect. Empty for a caller who has only grants in it."""


def list_spaces(app: AppContext) -> list[SpaceView]:
    with app.database.connect() as connection:
        return [_view(app, each) for each in reads.spaces(connection).values() if app.caller.knows(each.name)]


def change_space(app: AppContext, request: SpaceChange) -> SpaceView:
    given = {key: value for key in _WORDS if (value := getattr(request, key)) is not None}

    with app.publishing:
        with app.read_context() as context:
            stored = context.space(request.space, "admin")
        if "priority" in (*given, *request.reset):
            app.caller.require_admin("change a space's priority, which puts it before or behind the others")
        if not (given or request.reset) or given.keys() & request.reset:
            raise InputError("give --priority, --tasks or --instances a value, or else name it with --reset")
        live = {key: value for key, value in stored.live.items() if key not in request.reset}
        live |= {key: None if value == "unlimited" else value for key, value in given.items()}
        space = stored.model_copy(update={"live": live})
        in_effect = space.for_environment(app.engine.environment)
        detail = request.model_dump(exclude_defaults=True) | {"space": space.name}
        app.engine.execute(ConfigureSpace(space, in_effect, app.caller.name, detail))
    return _view(app, space)


def settings_to_store(context: ReadContext, stored: Space | None, sent: Space, *, force: bool) -> Space:
    """What `apply` makes of a space's settings, if the caller may."""
    caller, space = context.caller, sent.model_copy(update={"live": stored.live if stored else {}})
    if stored is None:
        caller.require_admin("create a space")
    if stored is None or caller.is_admin:
        return trust_checks.settle_space(context, space, force=force)
    # Their copy of the project is not where the server's tasks run.
    space = trust_checks.settle_space(context, space.rooted_at(stored.root))
    if changed := changed_settings(stored, space):
        if barred := [key for key in changed if key not in _OF_ITS_ADMINS]:
            caller.require_admin(f"change {', '.join(barred)} in dawnline.yaml")
        caller.require("admin", space.name, f"a change to {', '.join(changed)} in dawnline.yaml")
    return space


def changed_settings(before: Space, after: Space) -> list[str]:
    """The keys that differ, in the space itself or in one of its environments."""
    old, new = _flat(before), _flat(after)
    return sorted({place[1] for place in old.keys() | new.keys() if old.get(place) != new.get(place)})


def _flat(space: Space) -> dict[tuple[str, str], object]:
    parts = {"": space, **space.environments}
    return {
        (name, key): value
        for name, part in parts.items()
        for key, value in part.model_dump(exclude={"environments"}, exclude_defaults=True).items()
    }


def overridden(space: Space, environment: str | None) -> Iterator[str]:
    """What `apply` says of the values in the file that are not in effect."""
    applied = _applied(space, environment)
    for key, value in space.live.items():
        if value != (written := getattr(applied, key)):
            yield (
                f"the {_WORDS[key]} stays {_shown(value)}, as set on the server, though dawnline.yaml has "
                f"{_shown(written)}; `dawnline space set {space.name} --reset {key}` goes back to that"
            )


def _shown(value: int | None) -> str:
    return "none" if value is None else str(value)


def _applied(space: Space, environment: str | None) -> SpaceLimits:
    plain = space.model_copy(update={"live": {}}).for_environment(environment)
    return SpaceLimits(priority=plain.priority, **dict(plain.limits))


def _view(app: AppContext, space: Space) -> SpaceView:
    in_effect = space.for_environment(app.engine.environment)
    trust = TrustKeys(run_as=in_effect.run_as, queue=in_effect.queue, trusted=in_effect.trusted)
    return SpaceView(
        name=space.name,
        description=space.description if app.caller.sees(space.name) else "",
        timezone=space.timezone,
        role=app.caller.role_in(space.name),
        priority=in_effect.priority,
        **dict(in_effect.limits),
        applied=_applied(space, app.engine.environment),
        live=list(space.live),
        trust=trust if app.caller.sees(space.name) else None,
    )
