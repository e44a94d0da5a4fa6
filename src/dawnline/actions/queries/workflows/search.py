"""Searching and filtering workflows."""

from collections.abc import Callable, Iterator, Sequence
from datetime import date, datetime
from functools import cached_property
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from dawnline.actions.common.read_context import ReadContext
from dawnline.actions.common.requests import ApiRequest
from dawnline.core.state.workflows import LiveWorkflow, Version, WorkflowName
from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.dates.schedules.timetable import Cycle, cycle_of
from dawnline.model.dates.wall_clock import DAY
from dawnline.model.fields import Date, Text
from dawnline.store.queries import workflow_lists

WorkflowState = Literal["draft", "published", "online", "online_with_new_version"]


class WorkflowFilter(ApiRequest):
    space: str | None = None
    search: str = Field(default="", max_length=400)
    """A name, in any letter case. With a slash it is compared with `space/name`."""
    match: Literal["fuzzy", "exact", "prefix", "suffix"] = "fuzzy"
    """`fuzzy` finds the names that contain each word of the search."""
    search_tasks: bool = True
    """Also find a workflow by the name of one of its tasks."""
    folder: Text | None = None
    """Only workflows whose file is under this folder, such as `workflows/sales`."""
    owner: list[str] = []
    mine: bool = False
    """Only workflows that the caller owns, by `owner` or by a grant, or has published without an owner."""
    changed_today: bool = False
    """Only workflows that were published or put online today, in the workflow's zone."""
    published_from: Date | None = None
    published_to: Date | None = None
    """The last day of the range in which the latest version was published. The range includes both ends."""
    frozen: bool = False
    """Only workflows that are frozen or have a frozen task."""
    type: list[str] = []
    """Only workflows with a task of one of these types."""
    cycle: list[Cycle] = []
    state: list[WorkflowState] = []

    @model_validator(mode="after")
    def _ascends(self) -> Self:
        if self.published_from and self.published_to and self.published_from > self.published_to:
            raise InputError(Message("queries.published_reversed", first=self.published_from, last=self.published_to))
        return self


class WorkflowMatcher:
    def __init__(self, context: ReadContext, wanted: WorkflowFilter) -> None:
        self._context, self._wanted = context, wanted
        self._text = wanted.search.strip().casefold()
        self._first_word = self._text.split()[0] if self._text else ""
        self._fits = _comparison(self._text, wanted.match)
        self._folder = f"{wanted.folder.rstrip('/')}/" if wanted.folder else ""
        self._asks_time = bool(wanted.changed_today or wanted.published_from or wanted.published_to)

    def matches(self, workflow: LiveWorkflow) -> bool:
        wanted, version = self._wanted, workflow.version
        if self._first_word and self._first_word not in version.all_names:
            return False
        if wanted.owner and version.spec.owner not in wanted.owner:
            return False
        if wanted.cycle and cycle(version) not in wanted.cycle:
            return False
        is_whole = not wanted.type and (workflow.frozen or not wanted.frozen) and self._is_named(version.name)
        return (is_whole or next(self.tasks(workflow), None) is not None) and self._matches_publication(workflow)

    def matches_draft(self, name: WorkflowName, path: str) -> bool:
        """Only the name and the path of a draft are known."""
        wanted = self._wanted
        if wanted.owner or wanted.mine or wanted.frozen or wanted.type or wanted.cycle or self._asks_time:
            return False
        return "draft" in (wanted.state or ["draft"]) and path.startswith(self._folder) and self._is_named(name)

    def tasks(self, workflow: LiveWorkflow) -> Iterator[str]:
        """Yields the tasks that match, if the filter has a condition on tasks."""
        wanted, version = self._wanted, workflow.version
        is_named, must_be_frozen = self._is_named(version.name), wanted.frozen and not workflow.frozen
        if not (is_named or wanted.search_tasks) or (must_be_frozen and not workflow.frozen_tasks):
            return
        is_narrowed = bool(wanted.type) or must_be_frozen
        # If the workflow's name matches and another filter selects tasks, the tasks' names need not match.
        by_name = not (is_named and is_narrowed)
        if by_name and not (self._text and wanted.search_tasks):
            return
        for name, task in version.spec.tasks.items():
            if (by_name and not self._fits(name.casefold())) or (wanted.type and task.type not in wanted.type):
                continue
            if not must_be_frozen or version.task_key(name) in workflow.frozen_tasks:
                yield name

    def _is_named(self, name: WorkflowName) -> bool:
        return not self._text or self._fits(("/".join(name) if "/" in self._text else name.name).casefold())

    def _matches_publication(self, workflow: LiveWorkflow) -> bool:
        wanted, version, caller = self._wanted, workflow.version, self._context.caller
        if not (self._folder or wanted.state or wanted.mine or self._asks_time):
            return True
        if (record := self._publications.get(workflow.id)) is None:
            return False
        published_by, *times = record
        is_granted = caller.workflows.get(workflow.id) == "developer"
        if wanted.mine and not is_granted and (version.spec.owner or published_by).casefold() != caller.name:
            return False
        return not self._asks_time or self._is_in_time_range(version, *times)

    def _is_in_time_range(self, version: Version, published_at: float, online_at: float | None) -> bool:
        wanted, zone = self._wanted, version.timetable.zone
        published, changed, today = (
            datetime.fromtimestamp(time, zone).date()
            for time in (published_at, max(published_at, online_at or 0), self._context.now)
        )
        is_within = (wanted.published_from or date.min) <= published <= (wanted.published_to or date.max)
        return is_within and (changed == today or not wanted.changed_today)

    @cached_property
    def _publications(self) -> dict[int, Sequence[Any]]:
        """The store drops the workflows that match in no time zone. `_is_in_time_range` checks the rest."""
        wanted = self._wanted
        days = (wanted.published_from, wanted.published_to)
        changed_after = self._context.now - 2 * DAY if wanted.changed_today else None
        return workflow_lists.publications(self._context.connection, self._folder, wanted.state, days, changed_after)


def cycle(version: Version) -> Cycle:
    return "none" if version.spec.schedule is None else cycle_of(version.timetable)


def _comparison(text: str, match: str) -> Callable[[str], bool]:
    if match == "exact":
        return text.__eq__
    if match == "prefix":
        return lambda name: name.startswith(text)
    if match == "suffix":
        return lambda name: name.endswith(text)
    first, *rest = text.split() or [""]
    return lambda name: first in name and all(word in name for word in rest)
