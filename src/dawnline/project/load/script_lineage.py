"""Adds to a workflow's lineage the files and tables that its scripts name, and the files that its SQL names.

These guesses are only used to keep one date from reading another date's rows. Lineage does not show them, and
`depends_on: auto` does not follow them.
"""

import posixpath
import re
from collections.abc import Iterator, Mapping

from dawnline.model.dates.macros.builtin_names import RUNTIME, SYSTEM_NAMES
from dawnline.model.definitions.script_mentions import FileUse, may_use_data, named_files, named_tables
from dawnline.model.definitions.task_graph import ancestors
from dawnline.model.definitions.workflow import Definition
from dawnline.project.load.task_lineage import Trace
from dawnline.sql.lineage.effects import FILES, TableEffect, TableRef, Write
from dawnline.tasks.registry import has_lineage

_ANY_CONNECTION = "*"


def as_script_names_it(table: TableRef) -> TableRef:
    """Drops the table's connection and schema, because a script's text does not say which database a table is in."""
    return table if table.connection == FILES else TableRef(_ANY_CONNECTION, table.name.rpartition(".")[2])


def with_guesses(definition: Definition, blobs: Mapping[str, bytes], trace: Trace) -> Trace:
    workflow, found = definition.workflow, dict(trace)
    scripts = {path: blobs[digest] for path, digest in definition.files.items()}
    tasks = {name: task for name, task in workflow.tasks.items() if may_use_data(task)}
    texts = {name: "\n".join(_texts(task.settings, scripts)) for name, task in tasks.items()}
    written = {write.table for effects in trace.values() for effect in effects for write in effect.writes}
    for name, task in tasks.items():
        uses = _file_uses(texts[name], task.settings.get("cwd"))
        is_dated = _uses_date(definition, name, texts[name])
        if has_lineage(task):
            found[name] = _with_sql_files(trace.get(name, []), uses, is_dated=is_dated)
            continue
        tables = {TableRef(_ANY_CONNECTION, each) for each in named_tables(texts[name])}
        tables |= {each for each in written if as_script_names_it(each) in tables}
        reads = [*sorted(tables), *(file for file, use in uses.items() if use == "read")]
        writes = [Write(file, use) for file, use in uses.items() if use != "read"]
        found[name] = [TableEffect(reads, writes, is_dated=is_dated)] if reads or writes else []
    for reader in trace:
        # Assume that a script writes a file that it names, if SQL or a sync later loads that file.
        files = {table for effect in found[reader] for table in effect.reads if table.connection == FILES}
        for name in sorted(ancestors(workflow.tasks, reader) & (tasks.keys() - trace.keys())) if files else ():
            known = written.union(write.table for effect in found[name] for write in effect.writes)
            named = (file for file in sorted(files - known) if _names(texts[name], posixpath.basename(file.name)))
            if writes := [Write(file, "overwrite") for file in named]:
                is_dated = _uses_date(definition, name, texts[name])
                found[name] = [TableEffect((), writes, is_dated=is_dated), *found[name]]
    return {name: effects for name, effects in found.items() if effects}


def _file_uses(text: str, cwd: object) -> dict[TableRef, FileUse]:
    """A file that a script overwrites anywhere counts as overwritten. A `cwd` with a parameter is skipped."""
    folder = cwd if isinstance(cwd, str) else ""
    uses = (each for each in named_files(text) if "$" not in folder or posixpath.isabs(each[0]))
    ranked = sorted(uses, key=lambda each: ("read", "append", "overwrite").index(each[1]))
    return {TableRef(FILES, posixpath.normpath(posixpath.join(folder, path))): use for path, use in ranked}


def _with_sql_files(
    effects: list[TableEffect], uses: Mapping[TableRef, FileUse], *, is_dated: bool
) -> list[TableEffect]:
    """Adds the files of `read_csv` and `COPY`. Which statement names a file is not known."""
    known = {table for effect in effects for table in (*effect.reads, *(write.table for write in effect.writes))}
    reads = [file for file, use in uses.items() if use == "read" and file not in known]
    writes = [Write(file, "overwrite") for file, use in uses.items() if use == "overwrite" and file not in known]
    effects = [effect._replace(reads=[*effect.reads, *reads]) for effect in effects]
    if writes or (reads and not effects):
        sources = [table for effect in effects for table in effect.reads] or reads
        effects.append(TableEffect(sources, writes, is_dated=is_dated))
    return effects


def _texts(value: object, scripts: Mapping[str, bytes]) -> Iterator[str]:
    """Yields each text in a task's settings. The path of a script is replaced by the script."""
    if isinstance(value, str):
        yield scripts[value].decode(errors="replace") if value in scripts else value
    elif isinstance(value, Mapping | list):
        for each in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(each, scripts)


def _uses_date(definition: Definition, task: str, text: str) -> bool:
    params = definition.workflow.params_for(task)
    dated = {name for name, param in params.items() if "$" in (param.value or "") or param.type == "date"}
    return "$[" in text or any(_names(text, name) for name in dated | SYSTEM_NAMES - {RUNTIME})


def _names(text: str, name: str) -> bool:
    return name in text and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text) is not None
