"""Who is calling, and what they may do. Nothing here reads the store, so a `Caller` can be pickled."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Literal, get_args

from dawnline.core.state.workflows import Version
from dawnline.errors import ForbiddenError, NotFoundError
from dawnline.messages import Message
from dawnline.model.definitions.workflow import Workflow
from dawnline.model.fields import quote
from dawnline.project.root import DATASETS_FOLDER, STREAMS_FOLDER, TRANSFORMS_FOLDER, YAML_SUFFIXES
from dawnline.store.queries.reads import VisibleWorkflows

Role = Literal["viewer", "operator", "developer", "admin"]
"""Each role includes the earlier ones: to view, to run and repair, to edit and publish, and to manage the space."""
AdminAction = Literal["any", "users", "tokens", "metrics", "audit", "new_space", "priority", "settings"]

_LIBRARY = {DATASETS_FOLDER: "dataset", TRANSFORMS_FOLDER: "transform", STREAMS_FOLDER: "stream"}
_RANKS: dict[Role | None, int] = {None: 0} | {role: rank for rank, role in enumerate(get_args(Role), 1)}


@dataclass(frozen=True)
class Caller:
    name: str
    """The name that is recorded in events, versions and operations."""
    is_admin: bool = False
    """An administrator of the server, who may do everything."""
    roles: Mapping[str, Role] = field(default_factory=dict)
    """The caller's roles, by space."""
    workflows: Mapping[int, Role] = field(default_factory=dict)
    """The roles from grants on workflows and on their folders, by workflow id."""
    files: Mapping[tuple[str, str], Role] = field(default_factory=dict)
    """The roles from grants on files, by space and subject. A subject is a path, `dataset orders` or `sql/folder/`."""
    guest_in: frozenset[str] = frozenset()
    """The spaces in which the caller has a grant."""

    def role_in(self, space: str) -> Role | None:
        return "admin" if self.is_admin else self.roles.get(space)

    def role_on(self, workflow: Version) -> Role | None:
        return highest(self.role_in(workflow.name.space), self.workflows.get(workflow.workflow_id))

    def granted(self, space: str, path: str) -> Role | None:
        """The role from grants on a file, or on a folder if the path ends in a slash."""
        return highest(*(self.files.get((space, each)) for each in (path, library_subject(path), *folders_of(path))))

    def may_file(self, role: Role, space: str, path: str) -> bool:
        return self.may(role, space) or includes(self.granted(space, path), role)

    def edits_in(self, space: str) -> bool:
        """Whether the caller may change anything in the space."""
        owned = (where for (where, _), role in self.files.items() if role == "developer")
        return self.may("developer", space) or space in owned

    @property
    def edits_anything(self) -> bool:
        return self.is_admin or includes(highest(None, *self.roles.values(), *self.files.values()), "developer")

    @property
    def operates_anything(self) -> bool:
        roles = (*self.roles.values(), *self.workflows.values(), *self.files.values())
        return self.is_admin or includes(highest(None, *roles), "operator")

    def may(self, role: Role, subject: str | Version) -> bool:
        """`subject` is a space's name, or any version of a workflow."""
        return includes(self.role_in(subject) if isinstance(subject, str) else self.role_on(subject), role)

    def sees(self, subject: str | Version) -> bool:
        """Whether the caller may see a workflow, or everything in a space."""
        return self.may("viewer", subject)

    def knows(self, space: str) -> bool:
        """Whether the caller may be told that a space exists."""
        return self.sees(space) or space in self.guest_in

    @property
    def scope(self) -> VisibleWorkflows | None:
        """Returns what the caller may see, or None if the caller sees everything."""
        return None if self.is_admin else VisibleWorkflows(frozenset(self.roles), frozenset(self.workflows))

    def require(self, role: Role, subject: str | Version, action: str | None = None) -> None:
        """`action` starts the error message. A subject that the caller may not see is reported as not found."""
        if self.may(role, subject):
            return
        action, needed = action or Message("access.subject_request"), Message(f"access.role_{role}")
        if isinstance(subject, str):
            self.require_known(subject)
            raise ForbiddenError(Message("access.needs_role_in_space", action=action, role=needed, space=subject))
        space, name = subject.name
        if not self.sees(subject):
            raise NotFoundError(Message("access.no_workflow"))
        raise ForbiddenError(Message("access.needs_role", action=action, role=needed, name=name, space=space))

    def require_file(self, role: Role, space: str, path: str) -> None:
        if not self.may_file(role, space, path):
            self.require(role, space, Message("access.subject_file", path=quote(path)))

    def require_editor(self, space: str) -> None:
        if not self.edits_in(space):
            self.require("developer", space)

    def require_known(self, space: str) -> None:
        if not self.knows(space):
            own = sorted({*self.roles, *self.guest_in})
            hint = Message("access.own_spaces", spaces=own) if own else ""
            raise NotFoundError(Message("access.no_space", space=quote(space)) + hint)

    def require_admin(self, action: AdminAction = "any", **arguments: object) -> None:
        """`action` only chooses the wording of the refusal."""
        if not self.is_admin:
            raise ForbiddenError(Message(f"access.admin_only_{action}", **arguments))


LOCAL_ADMIN = Caller("admin", is_admin=True)
"""The holder of the home's token. The server also uses this caller for its own work."""


def includes(held: Role | None, needed: Role) -> bool:
    return _RANKS[held] >= _RANKS[needed]


def highest(*roles: Role | None) -> Role | None:
    return max(roles, key=_RANKS.__getitem__)


def folders_of(path: str) -> Iterator[str]:
    """The folders above a path, each with a slash at its end."""
    return (path[: index + 1] for index, character in enumerate(path) if character == "/")


def library_subject(path: str) -> str:
    """`dataset NAME`, `transform NAME` or `stream NAME` for the file that defines one, or else the path."""
    kind, file = _LIBRARY.get(path.partition("/")[0]), PurePosixPath(path)
    return f"{kind} {file.stem}" if kind and file.suffix.lower() in YAML_SUFFIXES else path


def sql_names(spec: Workflow) -> set[str]:
    """The parameters whose values enter SQL unescaped, so setting one counts as editing the workflow."""
    declared = (spec.params, *(task.params for task in spec.tasks.values()))
    return {name for params in declared for name, param in params.items() if param.type == "sql"}
