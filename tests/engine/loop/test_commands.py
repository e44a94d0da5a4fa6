"""One failing request does not fail the others of its batch. The engine and its database are real."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import FrozenInstanceError

import pytest
from sqlalchemy import make_url, select

from dawnline.actions.common.app_context import AppContext
from dawnline.actions.publishing.publish import Publication, WorkflowUpload, publish
from dawnline.actions.runs.requests import RunRequest
from dawnline.actions.runs.submit import launch
from dawnline.core.planning.request_kinds import WorkflowPart
from dawnline.core.state.history import Event
from dawnline.core.state.instances import InstanceKey
from dawnline.engine.commands.operations import SteerOperation
from dawnline.engine.commands.publishing import ReadFreezeStatus, SwitchTimer, UnfreezeWorkflows
from dawnline.engine.loop.batch import EngineCommand, EngineQuery
from dawnline.engine.loop.engine import Engine
from dawnline.errors import InputError, UnavailableError
from dawnline.home import Home
from dawnline.model.definitions.workflow import Definition
from dawnline.project.checks.checker import check_source
from dawnline.project.load.file_sources import FolderSource
from dawnline.server.process.serve import _join
from dawnline.server.process.state_database import open_state
from dawnline.store.queries import audit
from dawnline.store.schema import tables as t
from tests.e2e.harness import DAY, eventually
from tests.services import ON_BOTH_DATABASES

pytestmark = ON_BOTH_DATABASES


@pytest.fixture
def loads():
    return []


@pytest.fixture
def app(tmp_path, database_url, loads):
    (home := Home(tmp_path / "home")).create()
    location = make_url(database_url).set(drivername="postgresql+psycopg") if database_url else home.database
    database = open_state(home, location)
    leadership = _join(home, database, "token", "http://127.0.0.1:1", timer=False)
    engine = Engine(home, database, leadership, workers=1, timer=False, environment=None, broker=None)
    engine.start(lambda: loads.append(1))
    try:
        app = AppContext(home, location, database, engine)
        (tmp_path / "workflows").mkdir()
        (tmp_path / "dawnline.yaml").write_text("space: default")
        (tmp_path / "workflows/w.yaml").write_text("tasks: {t: {shell: echo ran >> events}}")
        project = check_source(FolderSource(tmp_path))
        definition = Definition.model_validate_json(project.published("w").canonical)
        upload = WorkflowUpload(path="workflows/w.yaml", definition=definition)
        publish(app, Publication.model_construct(space=project.space, workflows={"w": upload}))
        yield app
    finally:
        engine.stop()
        database.dispose()


class Pause(EngineQuery):
    begun: threading.Event
    released: threading.Event

    def read(self, view):
        self.begun.set()
        self.released.wait(30)


@contextmanager
def one_batch(engine):
    """Yields a function that sends a request and returns its future. All of them are handled in one batch."""

    def send(method, work):
        before = engine._inbox.qsize()
        future = pool.submit(method, work)
        eventually(lambda: engine._inbox.qsize() > before)
        return future

    pause = Pause(threading.Event(), threading.Event())
    with ThreadPoolExecutor(8) as pool:
        pool.submit(engine.ask, pause)
        assert pause.begun.wait(30)
        try:
            yield send
        finally:
            pause.released.set()


def submission(app):
    """The command that a real run sends."""
    sent = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(app.engine, "execute", sent.append)
        launch(app, RunRequest(workflow="w", date=DAY))
    return sent[0]


def note(kind):
    return lambda transaction: transaction.events.append(Event(transaction.now, kind))


def notes(app):
    with app.database.connect() as connection:
        return list(connection.scalars(select(t.event.c.kind).where(t.event.c.kind.startswith("note "))))


def whole_workflow(app):
    return [WorkflowPart(app.engine.catalog().by_id[1].version, None)]


def raise_fault(_):
    raise RuntimeError("a fault")


def run_wrong_sql(view):
    view.connection.exec_driver_sql("SELECT * FROM no_such_table")


@pytest.mark.parametrize("fault", [raise_fault, run_wrong_sql])
@pytest.mark.parametrize("step", ["read", "validate", "write"])
def test_a_fault_before_the_state_changes_fails_that_request_alone(app, loads, step, fault):
    class FaultyQuery(EngineQuery):
        read = staticmethod(fault)

    class FaultyCommand(EngineCommand):
        validate = staticmethod(fault)

        def apply(self, batch):
            batch.write(note("note applied"))

    def write_and_fail(transaction):
        audit.append(transaction.connection, Event(transaction.now, "note row"))
        note("note event")(transaction)
        fault(transaction)

    engine = app.engine
    faulty = {
        "read": (engine.ask, FaultyQuery()),
        "validate": (engine.execute, FaultyCommand()),
        "write": (engine.write, write_and_fail),
    }
    with one_batch(engine) as send:
        futures = [send(engine.write, note("note a")), send(*faulty[step]), send(engine.write, note("note b"))]
    assert [type(each.exception()) for each in futures] == [type(None), UnavailableError, type(None)]
    assert sorted(notes(app)) == ["note a", "note b"]
    assert len(loads) == (2 if fault is run_wrong_sql else 1)


@pytest.mark.parametrize("error", [RuntimeError, InputError])
def test_a_fault_in_apply_leaves_nothing_half_done_and_the_others_run_once(app, tmp_path, error):
    engine, parts, run = app.engine, whole_workflow(app), submission(app)

    class HalfDone(EngineCommand):
        def apply(self, batch):
            batch.core.freeze([(batch.state.catalog.by_id[1], None)], "eve")
            batch.write(note("note half"))
            raise error("a fault")

    with one_batch(engine) as send:
        submitted, first = send(engine.execute, run), send(engine.execute, HalfDone())
        noted, second = send(engine.write, note("note b")), send(engine.execute, HalfDone())
    for failed in (first, second):
        with pytest.raises(UnavailableError, match="did not carry out the request: a fault"):
            failed.result()
    assert (submitted.result(), noted.result(), notes(app)) == (1, None, ["note b"])
    assert not engine.ask(ReadFreezeStatus(parts)).workflows[0].frozen

    def has_ended():
        with app.database.connect() as connection:
            return connection.execute(select(t.operation.c.ended)).scalar_one()

    eventually(has_ended)
    assert (tmp_path / "events").read_text() == "ran\n"


def test_commands_refuse_while_they_validate(app, loads):
    for command, words in (
        (SteerOperation("pause", 7, "eve"), "has ended"),
        (SteerOperation("resume", 7, "eve"), "no operation 7"),
        (SwitchTimer([1], True, "eve"), "no schedule"),
        (UnfreezeWorkflows(whole_workflow(app), "eve", False, None), "not frozen"),
        (UnfreezeWorkflows(whole_workflow(app), "eve", False, {InstanceKey(1, 0)}), "plan has changed"),
    ):
        with pytest.raises(InputError, match=words):
            app.engine.execute(command)
    assert len(loads) == 1


def test_a_command_cannot_change_its_fields(app):
    with pytest.raises(FrozenInstanceError):
        submission(app).steps = []
