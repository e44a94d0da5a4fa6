"""Reads and caches the table lineage of online versions.

SQL is parsed in a subprocess. In the server, parsing would hold the interpreter lock and keep sqlglot in memory.
"""

import threading
from collections.abc import Collection, Mapping
from typing import NamedTuple

from sqlalchemy import Connection

from dawnline.core.state.workflows import Version
from dawnline.messages import Message
from dawnline.model.definitions.script_mentions import may_use_data
from dawnline.model.definitions.space import Space
from dawnline.model.definitions.workflow import Definition
from dawnline.project.load.replaced_tables import RefilledTable, duplicating_writes, refilled_tables
from dawnline.project.load.script_lineage import with_guesses
from dawnline.project.load.task_lineage import trace
from dawnline.sql.lineage.effects import LineageEdge, TableRef, edges_of
from dawnline.store.database import Location, connect
from dawnline.store.scheduler.publishing import read_blob
from dawnline.subprocess_call import call_in_subprocess
from dawnline.tasks.registry import has_lineage

BATCH = 500
"""The maximum number of workflows that one call reads, so that the call returns within seconds."""
_TIMEOUT_SECONDS = 120


class VersionLineage(NamedTuple):
    steps: tuple[LineageEdge, ...] = ()
    """The edges do not have the workflow's name, because the name may change."""
    unknown: tuple[str, ...] = ()
    """The tasks whose SQL cannot be parsed."""
    refilled: tuple[RefilledTable, ...] = ()
    duplicating: frozenset[str] = frozenset()
    """The tasks that would add duplicate rows in a rerun."""
    reads: tuple[tuple[str, TableRef], ...] = ()
    """Each task with each table or file that it reads. Unlike `steps`, these include guesses."""


class LineageCache:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._lineage: dict[int, VersionLineage] = {}
        self._stamps: dict[int, tuple[int, str]] = {}
        """The version number and the space's settings from which each workflow's lineage was read."""

    def read(
        self, database: Location, versions: Collection[Version], spaces: Mapping[str, Space]
    ) -> dict[int, VersionLineage]:
        """Returns the lineage by workflow id. Parses at most `BATCH` workflows, and leaves out the rest."""
        settings = {name: space.model_dump_json() for name, space in spaces.items()}
        by_id = {each.workflow_id: each for each in versions}
        stamps = {id_: (each.number, settings[each.name.space]) for id_, each in by_id.items()}
        with self._lock:
            stale = [each for id_, each in by_id.items() if self._stamps.get(id_) != stamps[id_]]
            using_data = [each for each in stale if any(map(may_use_data, each.spec.tasks.values()))]
            new = {each.workflow_id: VersionLineage() for each in set(stale).difference(using_data)}
            new |= _trace_batch(database, using_data[:BATCH], spaces) if using_data else {}
            self._lineage |= new
            self._stamps |= {id_: stamps[id_] for id_ in new}
            return {id_: self._lineage[id_] for id_, stamp in stamps.items() if self._stamps.get(id_) == stamp}


def _trace_batch(database: Location, versions: list[Version], spaces: Mapping[str, Space]) -> dict[int, VersionLineage]:
    work = {each.workflow_id: (spaces[each.name.space], each.definition.canonical) for each in versions}
    if any(has_lineage(task) for each in versions for task in each.spec.tasks.values()):
        return call_in_subprocess(  # Each syntax tree is full of reference cycles.
            Message("errors.work_lineage"), _trace_all, database, work, patience=_TIMEOUT_SECONDS, makes_cycles=True
        )
    return _trace_all(database, work)


def _trace_all(database: Location, work: Mapping[int, tuple[Space, str]]) -> dict[int, VersionLineage]:
    engine = connect(database)
    try:
        with engine.begin() as connection:
            return {id_: _trace(connection, *each) for id_, each in work.items()}
    finally:
        engine.dispose()


def _trace(connection: Connection, space: Space, canonical: str) -> VersionLineage:
    definition = Definition.model_validate_json(canonical)
    blobs = {digest: read_blob(connection, digest) for digest in definition.files.values()}
    effects = trace(space, definition, blobs)
    steps = dict.fromkeys(step for task, own in effects.items() for step in edges_of("", task, own))
    guessed = with_guesses(definition, blobs, effects)
    refilled = refilled_tables(definition.workflow, guessed)
    # A script may append to a harmless file, such as a log. Count that only if the script would seem repeatable.
    known = set(effects).union(*(each.writers for each in refilled))
    reads = ((task, table) for task, own in guessed.items() for effect in own for table in effect.reads)
    return VersionLineage(
        tuple(steps),
        tuple(task for task, own in effects.items() if any(each.is_unknown for each in own)),
        tuple(refilled),
        frozenset(task for task, _, _ in duplicating_writes(definition.workflow, guessed) if task in known),
        tuple(dict.fromkeys(reads)),
    )
