"""An attempt's SQL or script, as it was rendered."""

from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.responses import Localized, View
from dawnline.actions.queries.instances.logs import find_attempt
from dawnline.connectors.registry import target_of
from dawnline.core.state.instances import InstanceKey
from dawnline.errors import InputError
from dawnline.model.dates.parsing import parse_zone
from dawnline.model.jobs import Target
from dawnline.model.params.values import Value
from dawnline.store.lookups import stored_slot
from dawnline.store.queries import reads
from dawnline.store.scheduler.publishing import read_blob
from dawnline.store.schema.statements import from_json
from dawnline.tasks.base import Context, ScriptLanguage
from dawnline.tasks.registry import task_type


class RenderedScript(View):
    type: str
    version: int
    text: str
    language: ScriptLanguage
    is_process: bool
    """The script gets its parameters as environment variables, so the text does not show their values."""
    problem: Localized | None = None
    """Why there is no text, such as that the attempt failed for the lack of a value."""


def render_attempt(app: AppContext, attempt_id: int) -> RenderedScript:
    """From what is stored with it. No secret is read, and a connection gives only its dialect."""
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
