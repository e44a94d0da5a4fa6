"""`dawnline lineage` and `dawnline datasets`: where rows come from and go to. Both need only the project's files."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from dawnline.cli.common.context import CliContext
from dawnline.cli.common.options import Json
from dawnline.cli.common.output import Record, count, print_json, print_table, say, warn
from dawnline.errors import InputError, NotFoundError, did_you_mean

if TYPE_CHECKING:
    from dawnline.project.load.loader import Project
    from dawnline.sql.lineage.effects import LineageEdge, TableRef

_UNKNOWN_NAMED = 10


def lineage(
    table: Annotated[str, Argument(metavar="TABLE", help="A table, a dataset, or a file of a sync.")],
    connection: Annotated[
        str | None, Option(metavar="NAME", help="The connection, if several have that table.")
    ] = None,
    json: Json = False,
) -> None:
    """Show the upstream and downstream tables of a table."""
    from dawnline.project.checks.checker import check_project
    from dawnline.sql.lineage.effects import edges_of, follow

    project = check_project(CliContext().root)
    tasks = [(name, *each) for name, file in project.workflows.items() for each in file.trace.items()]
    steps = [step for each in tasks for step in edges_of(*each)]
    start = _find(project, steps, table, connection)
    upstream = [_record(depth, step, step.source) for depth, step in follow(steps, start, upstream=True)]
    downstream = [_record(depth, step, step.target) for depth, step in follow(steps, start, upstream=False)]
    unknown = [{"workflow": name, "task": task} for name, task, effects in tasks if any(e.is_unknown for e in effects)]
    if json:
        print_json({**_table(start), "upstream": upstream, "downstream": downstream, "unknown": unknown})
        return
    sides = (("upstream", each) for each in reversed(upstream)), (("downstream", each) for each in downstream)
    rows = [_row(side, each, start.connection) for part in sides for side, each in part]
    if rows:
        print_table(("SIDE", "DEPTH", "FROM", "TO", "TASK"), rows)
    else:
        say(f"No task reads or writes {start}.")
    if unknown:
        names = ", ".join(f"{each['workflow']}:{each['task']}" for each in unknown[:_UNKNOWN_NAMED])
        warn(f"Note: the tables of {count(len(unknown), 'task')} are unknown, as SQL there cannot be parsed: {names}")


def _find(project: "Project", steps: list["LineageEdge"], written: str, connection: str | None) -> "TableRef":
    from dawnline.project.load.task_lineage import table_of
    from dawnline.sql.lineage.effects import FILES, TableRef

    datasets = project.library.tables
    known = {table for step in steps for table in (step.source, step.target) if table} | datasets.keys()
    places = sorted({table.connection for table in known if connection in (None, table.connection)})
    meant = (
        TableRef(FILES, written) if each == FILES else table_of(project.space, each, written, project.library.params)
        for each in places
    )
    found = [table for table in meant if table in known]
    found = found or [table for table, name in datasets.items() if name == written and table.connection in places]
    if len(found) > 1:
        raise InputError(f"{' and '.join(each.connection for each in found)} each have {found[0]}; add --connection")
    if not found:
        hint = did_you_mean(written, (table.name for table in known if table.connection in places))
        where = f" on {connection}" if connection else ""
        raise NotFoundError(f'no task of the project reads or writes "{written}"{where}{hint}')
    return found[0]


def _table(table: "TableRef | None") -> Record:
    return {"connection": table and (table.connection or None), "table": table and table.name}


def _record(depth: int, step: "LineageEdge", reached: "TableRef | None") -> Record:
    ends = {"from": step.source and _table(step.source), "to": step.target and _table(step.target)}
    return {**_table(reached), "depth": depth, "workflow": step.workflow, "task": step.task, **ends}


def _row(side: str, record: Record, own_connection: str) -> list[object]:
    def shown(end: Record | None) -> str:
        if end is None:
            return "-"
        return f"{end['table']}" + ("" if end["connection"] == own_connection else f" ({end['connection'] or 'file'})")

    return [side, record["depth"], shown(record["from"]), shown(record["to"]), f"{record['workflow']}:{record['task']}"]


def datasets(json: Json = False) -> None:
    """List the datasets, with the workflows that own and use them."""
    from dawnline.project.checks.checker import check_project

    project = check_project(CliContext().root)
    owners: dict[str, str] = {}
    started: dict[str, list[str]] = {}
    for name, file in project.workflows.items():
        owners |= dict.fromkeys(file.subject.updates, name)
        for each in file.subject.started_by:
            started.setdefault(each, []).append(name)
    records: list[Record] = [
        {
            "name": name,
            "description": dataset.form.description,
            "connection": dataset.connection,
            "table": dataset.table,
            "key": dataset.form.key,
            "refresh": dataset.form.refresh and dataset.form.refresh.mode,
            "owner": owners.get(name),
            "starts": started.get(name, []),
        }
        for name in sorted(project.library.tables.values())
        if (dataset := project.library.dataset(name))
    ]
    if json:
        print_json(records)
    elif records:
        keys = ("name", "connection", "table", "key", "refresh", "owner", "starts")
        cells = ([each[key] for key in keys] for each in records)
        rows = ([", ".join(cell) if isinstance(cell, list | tuple) else cell for cell in row] for row in cells)
        print_table([key.upper() for key in keys], rows)
    else:
        say("The project has no datasets; each is a file under datasets/.")
