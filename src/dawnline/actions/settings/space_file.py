"""Reads a space's dawnline.yaml for the forms that change it."""

from collections import Counter
from datetime import UTC
from typing import Literal, NamedTuple

from dawnline.actions.admin.spaces import TrustKeys
from dawnline.actions.common import trust_checks
from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.read_context import ReadContext
from dawnline.actions.common.requests import SpaceFilter
from dawnline.actions.common.responses import Localized, Time, View, optional_time
from dawnline.connectors.flink.definition import StreamDefinition
from dawnline.connectors.registry import url_examples
from dawnline.errors import ForbiddenError, InputError
from dawnline.messages import Language, Message
from dawnline.model.definitions.alerts import AlertKind
from dawnline.model.definitions.space import Space
from dawnline.model.definitions.task import ParamType
from dawnline.model.yaml_nodes import SourceFile
from dawnline.project.load.space_file import SpaceFile, read_space
from dawnline.project.problems import NameSuggestions, ProjectError
from dawnline.project.root import SPACE_FILE
from dawnline.project.yaml.documents import read_document
from dawnline.project.yaml.validation import Validator
from dawnline.store.queries import workflow_lists
from dawnline.store.scheduler.drafts import Draft, read_contents
from dawnline.store.services import streams

ObstacleKind = Literal["no_file", "unsound", "unapplied", "trust"]


class ParameterView(View):
    name: str
    type: ParamType
    value: str | None
    scheduled: str | None
    query: str | None
    connection: str | None
    description: str
    environment_value: str | None
    """The value in this server's environment, which overrides `value`."""


class RuleView(View):
    channel: str
    on: list[AlertKind]
    to: str | None
    to_env: str | None
    language: Language


class EditBlocker(View):
    kind: ObstacleKind
    message: Localized


class SpaceSettings(TrustKeys):
    """The settings in effect in this server's environment. The parameters come from the draft."""

    space: str
    timezone: str
    environment: str | None
    url_examples: list[str]
    """The form of a connection's URL, for each installed connector."""
    connections: dict[str, int]
    """The number of online workflows that use each connection."""
    parameters: list[ParameterView]
    alerts: list[RuleView]
    hash: str | None
    """The hash of the draft of dawnline.yaml. A change sends it as `replaces`."""
    edited: bool
    """The file has changes on the server that have not been pulled."""
    edited_at: Time | None
    edited_by: str | None
    obstacle: EditBlocker | None
    """Why the caller cannot change the file on the server, whatever the caller's role."""


class EditBlockedError(InputError):
    def __init__(self, kind: ObstacleKind, message: str) -> None:
        super().__init__(message)
        self.kind = kind


class SavedSpaceFile(NamedTuple):
    text: str
    file: SpaceFile
    space: Space
    """The space as it would be stored."""


def read_settings(app: AppContext, query: SpaceFilter) -> SpaceSettings:
    with app.read_context() as context:
        stored = context.space(query.space, "viewer")
        draft, written, obstacle = workflow_lists.draft(context.connection, stored.name, SPACE_FILE), None, None
        try:
            written = read_written(context, stored, draft)
            require_applied(stored, written)
            if context.caller.may("developer", stored.name):
                trust_checks.check_drafts(context, stored, [SPACE_FILE])
        except EditBlockedError as error:
            obstacle = EditBlocker(kind=error.kind, message=str(error))
        except ForbiddenError as error:
            obstacle = EditBlocker(kind="trust", message=str(error))
        uses = Counter(name for names in connections_in_use(context, stored.name).values() for name in names)
    space = stored.for_environment(context.environment)
    return SpaceSettings(
        space=space.name,
        timezone=space.timezone,
        environment=context.environment if space.environments else None,
        run_as=space.run_as,
        queue=space.queue,
        trusted=space.trusted,
        url_examples=url_examples(),
        connections={name: uses[name] for name in space.connection_names()},
        parameters=[
            ParameterView(name=name, environment_value=space.params.get(name), **dict(each))
            for name, each in (written.file.form.params if written else {}).items()
        ],
        alerts=[RuleView(channel=each.channel, **dict(each)) for each in space.alerts],
        hash=draft.hash if draft else None,
        edited=draft is not None and draft.is_edited,
        edited_at=optional_time(draft.edited_at if draft else None, UTC),
        edited_by=draft.edited_by if draft else None,
        obstacle=obstacle,
    )


def connections_in_use(context: ReadContext, space: str) -> dict[str, set[str]]:
    """Returns the connections that each online workflow or stream uses."""
    own = (each for each in context.catalog.online_versions() if each.name.space == space)
    used = {each.name.name: {name for task in each.spec.tasks.values() for name in task.connections} for each in own}
    for stream, text in streams.online_contents(context.connection).items():
        if stream.space == space:
            name = Message("settings.subject_stream", name=stream.name)
            used[name] = {StreamDefinition.model_validate_json(text).stream.connection}
    return used


def read_written(context: ReadContext, stored: Space, draft: Draft | None) -> SavedSpaceFile:
    if draft is None or draft.hash is None:
        raise EditBlockedError("no_file", Message("settings.no_space_file", file=SPACE_FILE))
    contents = (content for _, _, content in read_contents(context.connection, stored.name, [SPACE_FILE]))
    try:
        return load_written(stored, next(contents, b"").decode())
    except (ProjectError, UnicodeDecodeError) as error:
        problem = Message("settings.invalid_draft", file=SPACE_FILE, user=draft.edited_by)
        raise EditBlockedError("unsound", problem + "\n" + str(error)) from None


def load_written(stored: Space, text: str) -> SavedSpaceFile:
    """Keeps the stored working directory, because it depends on the project's folder and a draft has no folder."""
    validator = Validator([], NameSuggestions())
    source = SourceFile(SPACE_FILE, text.removeprefix("\ufeff").replace("\r\n", "\n"))
    file = read_space(None, read_document(source, validator.problems, validator.invalid_keys), validator)
    if validator.problems:
        raise ProjectError(validator.problems)
    workdirs = {name: each.workdir for name, each in stored.environments.items()}
    environments = {
        name: each.model_copy(update={"workdir": workdirs.get(name)}) for name, each in file.space.environments.items()
    }
    kept = {"workdir": stored.workdir, "root": stored.root, "live": stored.live, "environments": environments}
    return SavedSpaceFile(text, file, file.space.model_copy(update=kept))


def require_applied(stored: Space, written: SavedSpaceFile) -> None:
    """Refuses a draft with unapplied edits. Otherwise a small change would apply them with its author's rights."""
    if keys := [key for key, value in stored if value != getattr(written.space, key)]:
        raise EditBlockedError("unapplied", Message("settings.unapplied_draft", file=SPACE_FILE, keys=keys))
