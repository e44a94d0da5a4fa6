"""Who is calling, and what they may do. Nothing here reads the store, so it goes along to the planner's process."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Literal, get_args

from dawnline.core.state.workflows import Version
from dawnline.errors import ForbiddenError, NotFoundError
from dawnline.model.definitions.workflow import Workflow
from dawnline.model.fields import quote
from dawnline.project.root import DATASETS_FOLDER, STREAMS_FOLDER, TRANSFORMS_FOLDER, YAML_SUFFIXES
from dawnline.store.queries.reads import VisibleWorkflows

Role = Literal["viewer", "operator", "developer", "admin"]
"""Each includes those before it: to look, to run and mend, to edit and publish, and to manage the space."""

_LIBRARY = {DATASETS_FOLDER: "dataset", TRANSFORMS_FOLDER: "transform", STREAMS_FOLDER: "stream"}
_RANKS: dict[Role | None, int] = {None: 0} | {role: rank for rank, role in enumerate(get_args(Role), 1)}


@dataclass(frozen=True)
class Caller:
    name: str
    """As events, versions and operations record it."""
    is_admin: bool = False
    """An administrator of the server, who may do everything."""
    roles: Mapping[str, Role] = field(default_factory=dict)
    """By space."""
    workflows: Mapping[int, Role] = field(default_factory=dict)
    """What grants on workflows, and on their folders, add to those. By id."""
    files: Mapping[tuple[str, str], Role] = field(default_factory=dict)
    """The same for files, by space and subject, which is a path, `dataset orders` or `sql/folder/`."""
    guest_in: frozenset[str] = frozenset()
    """The spaces in which they have a grant."""

    def role_in(self, space: str) -> Role | None:
        return "admin" if self.is_admin else self.roles.get(space)

    def role_on(self, workflow: Version) -> Role | None:
        return highest(self.role_in(workflow.name.space), self.workflows.get(workflow.workflow_id))

    def granted(self, space: str, path: str) -> Role | None:
        """What grants give on a file, or on a folder if the path ends in a slash."""
        return highest(*(self.files.get((space, each)) for each in (path, library_subject(path), *folders_of(path))))

    def may_file(self, role: Role, space: str, path: str) -> bool:
        return self.may(role, space) or includes(self.granted(space, path), role)

    def edits_in(self, space: str) -> bool:
        """Whether they may change anything there."""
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
        """A workflow, or all of a space."""
        return self.may("viewer", subject)

    def knows(self, space: str) -> bool:
        """Whether they may be told that a space exists."""
        return self.sees(space) or space in self.guest_in

    @property
    def scope(self) -> VisibleWorkflows | None:
        """None if they see everything."""
        return None if self.is_admin else VisibleWorkflows(frozenset(self.roles), frozenset(self.workflows))

    def require(self, role: Role, subject: str | Version, deed: str = "that") -> None:
        """What they may not see is refused in the same words as what does not exist."""
        if self.may(role, subject):
            return
        if isinstance(subject, str):
            self.require_known(subject)
            raise ForbiddenError(f'{deed} needs the role {role} in space "{subject}"; ask an admin of that space')
        space, name = subject.name
        if not self.sees(subject):
            raise NotFoundError("there is no such workflow, or you may not see it")
        raise ForbiddenError(f'{deed} needs the role {role} for {name}; ask an admin of space "{space}"')

    def require_file(self, role: Role, space: str, path: str) -> None:
        if not self.may_file(role, space, path):
            self.require(role, space, f"{quote(path)} is not among your grants, so that")

    def require_editor(self, space: str) -> None:
        if not self.edits_in(space):
            self.require("developer", space)

    def require_known(self, space: str) -> None:
        if not self.knows(space):
            own = " or ".join(sorted({*self.roles, *self.guest_in}))
            remedy = f"; yours is {own}, which --space names outside a project" if own else ""
            raise NotFoundError(f"there is no space {quote(space)}, or you have no role in it{remedy}")

    def require_admin(self, deed: str) -> None:
        """`deed` ends the sentence "only an administrator of the server may"."""
        if not self.is_admin:
            raise ForbiddenError(f"only an administrator of the server may {deed}")


LOCAL_ADMIN = Caller("admin", is_admin=True)
"""Whoever holds the home's token, and the server in its own duties."""


def includes(held: Role | None, needed: Role) -> bool:
    return _RANKS[held] >= _RANKS[needed]


def highest(*roles: Role | None) -> Role | None:
    return max(roles, key=_RANKS.__getitem__)


def folders_of(path: str) -> Iterator[str]:
    """Those that hold it, each with a slash at its end."""
    return (path[: index + 1] for index, character in enumerate(path) if character == "/")


def library_subject(path: str) -> str:
    """`dataset NAME`, `transform NAME` or `stream NAME` for the file of one, in any folder; or else the path."""
    kind, file = _LIBRARY.get(path.partition("/")[0]), PurePosixPath(path)
    return f"{kind} {file.stem}" if kind and file.suffix.lower() in YAML_SUFFIXES else path


def sql_names(spec: Workflow) -> set[str]:
    """The parameters whose values enter SQL unescaped, so that to give one is to edit the workflow."""
    declared = (spec.params, *(task.params for task in spec.tasks.values()))
    return {name for params in declared for name, param in params.items() if param.type == "sql"}
