"""Reads, searches and downloads an attempt's log, and renders the attempt's SQL or script."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Literal

from pydantic import Field

from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.read_context import ReadContext
from dawnline.actions.common.requests import ApiRequest, Id
from dawnline.actions.common.responses import Localized, View
from dawnline.connectors.registry import target_of
from dawnline.core.state.instances import InstanceKey
from dawnline.errors import InputError, NotFoundError
from dawnline.execution.attempts import log_reader
from dawnline.execution.attempts.log_reader import Log, LogFile, LogPage, PlaceholderLog, page_of
from dawnline.messages import Message
from dawnline.model.dates.parsing import parse_zone
from dawnline.model.jobs import Target
from dawnline.model.params.values import Value
from dawnline.store.queries import reads
from dawnline.store.queries.reads import AnyRow
from dawnline.store.scheduler import worker_logs
from dawnline.store.scheduler.lookups import stored_slot
from dawnline.store.scheduler.publishing import read_blob
from dawnline.store.schema.statements import from_json
from dawnline.store.services.retention import logs_purged_before
from dawnline.tasks.base import Context, ScriptLanguage
from dawnline.tasks.registry import task_type

MAX_LOG_PAGE = 2**20
_PURGED = b"dawnline: this log has been purged, as it was older than logs are kept\n"

Absence = Literal["purged", "elsewhere"]


class LinesQuery(ApiRequest):
    offset: Id | None = None
    """By default, the last lines are returned."""
    backwards: bool = False
    """Return the lines that end at the offset instead of those that start there."""


class LogLine(View):
    start: int
    end: int
    text: str | None
    """Empty for the part that was dropped because the log was too long."""


class LogLines(View):
    lines: list[LogLine]
    size: int
    ended: bool
    absent: Absence | None
    """Why this server does not have the log. Empty if the server has it."""


class LogSearch(ApiRequest):
    text: str = Field(min_length=1, max_length=500)
    offset: Id = 0
    backwards: bool = False
    """Find the last match before the offset instead of the first match after it."""
    match_case: bool = False
    """Match letter case. If false, the letters A to Z also match a to z."""


class LogMatch(View):
    found: int | None
    next: int | None
    """The offset to continue from, if nothing was found and there is more to search."""


def find_attempt(context: ReadContext, attempt_id: int) -> tuple[AnyRow, AnyRow]:
    """Returns the rows of an attempt and of its instance."""
    attempt = reads.attempt(context.connection, attempt_id)
    instance = None if attempt is None else reads.instance(context.connection, attempt.instance_id)
    if attempt is None or instance is None or not context.may_all("viewer", [instance.definition_id]):
        raise NotFoundError(Message("queries.no_attempt", id=attempt_id))
    return attempt, instance


def read_log(app: AppContext, attempt_id: int, offset: int, limit: int) -> tuple[LogPage, bool]:
    """Returns a page of an attempt's log, and whether the attempt had ended before the page was read."""
    with _open(app, attempt_id) as (log, has_ended, _):
        return page_of(log, offset, limit), has_ended


def read_lines(app: AppContext, attempt_id: int, query: LinesQuery) -> LogLines:
    with _open(app, attempt_id) as (log, has_ended, absent):
        if absent:
            return LogLines(lines=[], size=0, ended=has_ended, absent=absent)
        if query.offset is None or query.backwards:
            found = log_reader.lines_before(log, log.size if query.offset is None else query.offset)
        else:
            found = log_reader.lines_from(log, query.offset)
    lines = [
        LogLine(start=start, end=end, text=None if data is None else data.decode(errors="replace"))
        for start, end, data in found
    ]
    return LogLines(lines=lines, size=log.size, ended=has_ended, absent=None)


def search_log(app: AppContext, attempt_id: int, query: LogSearch) -> LogMatch:
    with _open(app, attempt_id) as (log, _, absent):
        if absent:
            return LogMatch(found=None, next=None)
        text = query.text.encode()
        step = log_reader.search(log, text, query.offset, backwards=query.backwards, match_case=query.match_case)
    return LogMatch(found=step.found, next=step.next)


def stream_log(app: AppContext, attempt_id: int) -> Iterator[bytes]:
    """Streams the log up to its current size. Errors are raised at once, and no transaction stays open."""
    first, _ = read_log(app, attempt_id, 0, MAX_LOG_PAGE)

    def pages(page: LogPage) -> Iterator[bytes]:
        while page.data:
            yield page.data
            if page.next_offset >= first.size:
                return
            page, _ = read_log(app, attempt_id, page.next_offset, MAX_LOG_PAGE)

    return pages(first)


@contextmanager
def _open(app: AppContext, attempt_id: int) -> Iterator[tuple[Log, bool, Absence | None]]:
    """Yields the log, whether the attempt had ended before the log was opened, and why the log is absent."""
    with app.read_context() as context, ExitStack() as files:
        attempt, _ = find_attempt(context, attempt_id)
        has_ended, engine = attempt.ended is not None, app.engine
        log: Log | None = None
        if attempt.queue:
            log = stored if (stored := worker_logs.StoredLog(context.connection, attempt_id)).size else None
        else:
            with suppress(FileNotFoundError):
                log = LogFile(files.enter_context(app.home.log(attempt_id).open("rb")).fileno())
        if log is not None or not attempt.worker:
            yield log or PlaceholderLog(b""), has_ended, None
        elif has_ended and attempt.ended < logs_purged_before(context.connection):
            yield PlaceholderLog(_PURGED), has_ended, "purged"
        elif not attempt.queue and engine.leadership.is_shared and not engine.executor.is_of_this_home(attempt.worker):
            server = attempt.worker.partition(" ")[0]
            note = f"dawnline: the log is in the home of {server}, which ran it; ask that server\n"
            yield PlaceholderLog(note.encode()), has_ended, "elsewhere"
        else:
            yield PlaceholderLog(b""), has_ended, None


class RenderedScript(View):
    type: str
    version: int
    text: str
    language: ScriptLanguage
    is_process: bool
    """The script gets its parameters as environment variables, so the text does not show their values."""
    problem: Localized | None = None
    """Why there is no text, such as a missing parameter value."""


def render_attempt(app: AppContext, attempt_id: int) -> RenderedScript:
    """Renders the script from stored values. It reads no secret, and only the dialect of a connection."""
    with app.read_context() as context:
        attempt, row = find_attempt(context, attempt_id)
        version = context.history.version(context.catalog.by_id[row.definition_id], attempt.version)
        name = version.task_names[attempt.task]
        task = version.spec.tasks[name]
        space = reads.spaces(context.connection)[version.name.space].for_environment(context.environment)
        zone = InstanceKey(row.definition_id, row.period, row.scope).zone
        times = row.period, row.slot, row.data_start, row.data_end, row.bizdate
        job_context = Context(
            slot=stored_slot(parse_zone(zone) if zone else version.timetable.zone, *times),
            now=attempt.started,
            values={key: Value(*value) for key, value in from_json(attempt.resolved).items()},
            workdir=space.workdir,
            files="$DAWNLINE_FILES",
            space=space.name,
            workflow=version.name.name,
            task=name,
            read=lambda path: read_blob(context.connection, version.definition.files[path]).decode(),
            target=lambda connection: Target(kind=target_of(space, connection)["kind"], url="", password=None),
        )
        kind, text, problem = task_type(task.type), "", None
        try:
            text = kind.prepare(task).render(job_context)
        except InputError as error:
            problem = str(error)
    return RenderedScript(
        type=task.type,
        version=version.number,
        text=text,
        problem=problem,
        language=kind.display.language,
        is_process=kind.runs_process,
    )
