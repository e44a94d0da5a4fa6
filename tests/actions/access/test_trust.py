"""The trust rules on a real engine, for a server administrator and for a user who is only the admin of a space."""

import hashlib
from contextlib import closing
from dataclasses import replace
from textwrap import dedent

import pytest

from dawnline.actions.access.rights import Caller
from dawnline.actions.access.trust_rules import connection_hazard, task_hazard
from dawnline.actions.common.app_context import AppContext
from dawnline.actions.editor import publish_drafts
from dawnline.actions.publishing import drafts, lifecycle
from dawnline.actions.publishing.publish import Publication, WorkflowUpload, publish
from dawnline.actions.runs.requests import MarkRequest, RunRequest
from dawnline.actions.runs.submit import launch
from dawnline.actions.settings import connections, sql_queries
from dawnline.engine.loop.batch import EngineQuery
from dawnline.engine.loop.engine import Engine
from dawnline.errors import ForbiddenError, InputError
from dawnline.home import Home
from dawnline.model.definitions.space import Connection, Space
from dawnline.model.definitions.task import Task
from dawnline.model.definitions.workflow import Definition
from dawnline.project.checks.checker import check_source
from dawnline.project.load.file_sources import FolderSource
from dawnline.server.process.serve import _join
from dawnline.server.process.state_database import open_state
from dawnline.store.queries import reads
from dawnline.tasks.noop import Noop

DANA = Caller("dana", roles={"sales": "admin"})
DAY = "2026-03-05"
DW = "dw: {url: 'postgresql://etl@127.0.0.1/dw', password_env: DW_PASSWORD}"
CONNECTIONS = f"connections: {{{DW}, lite: {{url: 'sqlite:///a.db'}}}}"
SHELL = "tasks: {t: {shell: echo one}}"
NOOP = "tasks: {t: {noop: true}}"
PART = "params: {part: {type: sql, value: '1'}}"
SELECT = "tasks: {t: {sql: 'select ${part}'}}"


class Server:
    def __init__(self, root):
        self.root = root
        (home := Home(root / "home")).create()
        self.database = open_state(home, home.database)
        leadership = _join(home, self.database, "token", "http://127.0.0.1:1", timer=False)
        engine = Engine(home, self.database, leadership, workers=1, timer=False, environment="prod", broker=None)
        engine.start(lambda: None)
        self.admin = AppContext(home, home.database, self.database, engine)
        self.dana = replace(self.admin, caller=DANA)

    def apply(self, app, settings="", files=(), *, space="sales", folder=None, force=False, **workflows):
        root = self.root / (folder or space)
        texts = {"dawnline.yaml": f"space: {space}\n{settings}", **dict(files)}
        for path, text in (texts | {f"workflows/{name}.yaml": text for name, text in workflows.items()}).items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_text(dedent(text))
        project = check_source(FolderSource(root))
        assert not project.problems
        definitions = {name: Definition.model_validate_json(project.published(name).canonical) for name in workflows}
        uploads = {name: WorkflowUpload(path=f"workflows/{name}.yaml", definition=d) for name, d in definitions.items()}
        sources = {path: hashlib.sha256(text.encode()).hexdigest() for path, text in dict(files).items()}
        contents = [*project.contents.blobs.values(), *(text.encode() for text in dict(files).values())]
        keys = {"space": project.space, "workflows": uploads, "files": contents, "sources": sources, "force": force}
        return publish(app, Publication.model_construct(**keys))

    def stored(self):
        with self.database.connect() as connection:
            return reads.spaces(connection)["sales"]

    def close(self):
        self.admin.engine.stop()
        self.database.dispose()


@pytest.fixture
def server(tmp_path):
    with closing(Server(tmp_path)) as server:
        yield server


def save(app, path):
    edit = drafts.DraftEdit.model_construct(space="sales", path=path, content=b"edited", replaces=None)
    return drafts.save_draft(app, edit)


def test_what_uses_the_server_s_account_is_refused_with_its_task_and_the_remedies(server):
    server.apply(server.admin, CONNECTIONS)
    table = "{connection: dw, table: t}"
    refused = {
        SHELL: 'task "t" runs a shell script',
        "tasks: {t: {python: print(1)}}": "runs a Python script",
        f"label: {{shell: date}}\n{NOOP}": "label's shell line",
        "tasks: {t: {wait: {command: 'true'}}}": "runs a command",
        "tasks: {t: {wait: {file: a}}}": "looks for a file",
        "tasks: {t: {wait: {query: select 1}}}": "embedded warehouse",
        "tasks: {t: {sql: select 1}}": "embedded warehouse",
        "tasks: {t: {sql: select 1, connection: lite}}": 'file of the connection "lite"',
        "tasks: {t: {check: {query: select 1}}}": "embedded warehouse",
        f"tasks: {{t: {{sync: {{from: {{file: a.csv}}, to: {table}, mode: append}}}}}}": "syncs from a file",
        f"tasks: {{t: {{sync: {{from: {table}, to: {{file: a.csv}}, mode: append}}}}}}": "syncs to a file",
        f"tasks: {{t: {{sync: {{from: {table}, to: {{table: u}}, mode: append}}}}}}": "embedded warehouse",
        f"params: {{p: {{query: select 1}}}}\n{NOOP}": "embedded warehouse",
        "tasks: {t: {http: 'http://127.0.0.1/'}}": "calls an address",
        "tasks: {t: {sql: select 1, connection: dw, queue: gpu}}": 'queue "gpu"',
    }
    for text, words in refused.items():
        with pytest.raises(ForbiddenError, match=f'(?s)^w: .*{words}.*"run_as".*"queue".*"trusted"'):
            server.apply(server.dana, CONNECTIONS, w=text)
    harmless = f"""
        params: {{p: {{query: select 1, connection: dw}}}}
        tasks:
          a: {{sql: select 1, connection: dw}}
          b: {{sync: {{from: {table}, to: {{connection: dw, table: u}}, mode: append}}}}
          c: {{wait: {{query: select 1}}, connection: dw}}
    """
    assert server.apply(server.dana, CONNECTIONS, w=harmless).changes[0].version == 1


def test_a_task_type_of_another_package_counts(monkeypatch):
    class Spark(Noop):
        """Its base class is harmless, which says nothing about its own code."""

        name = "spark"

    monkeypatch.setattr("dawnline.actions.access.trust_rules.task_type", lambda name: Spark())
    assert '"spark"' in task_hazard("t", Task(type="spark", settings={"noop": True}), Space(workdir="/"))


@pytest.mark.parametrize("key", ["run_as: nobody", "queue: sales", "trusted: true"])
def test_each_remedy_opens_the_space_and_is_the_administrator_s(server, key):
    in_environment = f"environments: {{prod: {{{key}}}}}"
    server.apply(server.admin)
    for settings in (key, in_environment, f"environments: {{prod: {{}}, test: {{{key}}}}}"):
        with pytest.raises(ForbiddenError, match="only an administrator"):
            server.apply(server.dana, settings)
    server.apply(server.admin, in_environment)
    server.apply(server.dana, in_environment, w=SHELL)
    with pytest.raises(ForbiddenError, match=r"environments\.prod"):
        server.apply(server.dana)
    server.apply(server.dana, in_environment, w=NOOP)
    with pytest.raises(InputError, match=r'(?s)w, version 1 by dana: task "t".*--force'):
        server.apply(server.admin)
    assert server.apply(server.admin, force=True).space_changed


def test_another_space_s_variables_and_queue_are_out_of_reach(server, monkeypatch):
    monkeypatch.setenv("CLOUD_KEY", "the-key")
    server.apply(server.admin, f"queue: hr\nconnections: {{{DW}}}", space="hr")
    server.apply(server.admin, "run_as: nobody")
    call = "tasks: {t: {http: {url: 'http://127.0.0.1/', headers_env: {Key: %s}}}}"
    for name in ("CLOUD_KEY", "DW_PASSWORD"):
        with pytest.raises(ForbiddenError, match=f"names {name}"):
            server.apply(server.dana, "run_as: nobody", w=call % name)
        with pytest.raises(ForbiddenError, match=f"names {name}"):
            server.apply(server.dana, f"run_as: nobody\nconnections: {{{DW.replace('DW_PASSWORD', name)}}}")
    with pytest.raises(ForbiddenError, match="belongs to another space"):
        server.apply(server.dana, "run_as: nobody", w="tasks: {t: {shell: id, queue: hr}}")
    server.apply(server.dana, "run_as: nobody", w=call % "SALES_KEY")


def test_alerts_go_only_where_the_space_may_send_them(server, monkeypatch):
    monkeypatch.setenv("ONCALL", "json://127.0.0.1:1/")
    server.apply(server.admin)
    for address, words in (("to_env: ONCALL", "names ONCALL"), ("to: 'json://127.0.0.1:1/'", "call an address")):
        with pytest.raises(ForbiddenError, match=words):
            server.apply(server.dana, f"alerts: {{{address}}}")
        with pytest.raises(ForbiddenError, match=f"w: an alert .*{words}"):
            server.apply(server.dana, w=f"{NOOP}\nalerts: {{{address}}}")
    server.apply(server.admin, "alerts: {to_env: ONCALL}")
    rules = (
        "[{to_env: ONCALL, on: stale}, {to_env: SALES_CHAT}, {to: 'mailto://127.0.0.1:1?from=a@b.test&to=c@b.test'}]"
    )
    assert server.apply(server.dana, f"alerts: {rules}", w=f"{NOOP}\nalerts: {rules}").space_changed


def test_a_connection_cannot_be_turned_to_a_file_or_to_another_host(server, monkeypatch):
    monkeypatch.setenv("DW_PASSWORD", "the-password")
    server.apply(server.admin, CONNECTIONS)
    with pytest.raises(ForbiddenError, match="names DW_PASSWORD"):
        server.apply(server.dana, CONNECTIONS.replace("127.0.0.1", "127.0.0.2"))
    with pytest.raises(ForbiddenError, match='"dw" opens a file'):
        server.apply(server.dana, "connections: {dw: {url: 'duckdb:///a'}}")
    server.apply(server.dana, CONNECTIONS.replace("DW_PASSWORD", "DW_PASSWORD, limit: 2"))


@pytest.mark.parametrize(
    ("url", "variable", "words"),
    [
        ("postgresql://etl@db:5432/dw?sslmode=require", "P", None),
        ("hive://etl@db/dw", "P", None),
        ("postgresql://etl@db/dw", None, "password_env"),
        ("postgresql:///dw", "P", "socket"),
        ("postgresql://%2Frun%2Fpostgresql/dw", "P", "socket"),
        ("postgresql://db/dw?host=/run/postgresql", "P", '"host"'),
        ("postgresql://db/dw?sslkey=/a", "P", '"sslkey"'),
        ("mysql://etl@db/dw", "P", "any file"),
    ],
)
def test_which_urls_use_the_server_s_account(url, variable, words):
    hazard = connection_hazard(Connection(url=url, password_env=variable))
    assert hazard is None if words is None else words in hazard


def test_the_workdir_stays_the_administrator_s(server):
    server.apply(server.admin)
    server.apply(server.dana, folder="laptop", w=NOOP)
    assert server.stored().workdir == str(server.root / "sales")
    with pytest.raises(ForbiddenError, match="workdir"):
        server.apply(server.dana, "workdir: /srv", folder="laptop")


def test_the_files_of_an_administrator_s_workflow_cannot_be_edited(server):
    files = {"run.sh": "echo one", "lib/a.sh": "true"}
    server.apply(server.admin, files=files, w="tasks: {t: {shell: {file: run.sh}, files: [lib/*.sh]}}")
    for path in ("run.sh", "lib/new.sh", "dawnline.yaml", "workflows/w.yaml"):
        with pytest.raises(ForbiddenError, match=f'{path} goes into w, whose task "t"'):
            save(server.dana, path)
    with pytest.raises(ForbiddenError, match=r"run\.sh goes into w"):
        server.apply(server.dana, files=files | {"run.sh": "echo two"})
    server.apply(server.dana, files=files, other=NOOP)
    assert save(server.dana, "sql/mine.sql").edited_by == "dana"


def test_a_draft_is_judged_when_it_is_published(server):
    server.apply(server.admin, files={"dawnline.yaml": "space: sales"})
    edit = {"space": "sales", "path": "workflows/w.yaml", "content": SHELL.encode(), "replaces": None}
    drafts.save_draft(server.dana, drafts.DraftEdit.model_construct(**edit))
    request = publish_drafts.DraftPublication(space="sales", workflows=["w"])
    with pytest.raises(ForbiddenError, match="runs a shell script"):
        publish_drafts.publish_drafts(server.dana, request)
    assert publish_drafts.publish_drafts(server.admin, request).changes


def test_a_rollback_is_judged_and_going_back_online_is_not(server):
    server.apply(server.admin, w=SHELL)
    lifecycle.take_offline(server.dana, lifecycle.OfflineRequest(workflows=["w"]))
    assert lifecycle.put_online(server.dana, lifecycle.OnlineRequest(workflows=["w"])).changes
    server.apply(server.admin, w=NOOP)
    with pytest.raises(ForbiddenError, match="runs a shell script"):
        lifecycle.put_online(server.dana, lifecycle.OnlineRequest(workflows=["w"], previous=True))


def test_no_value_becomes_sql_on_the_server(server):
    settings = "params: {part: {type: sql, value: '1'}, word: a}\nenvironments: {prod: {params: {part: '%s'}}}"
    workflow = "tasks: {a: {shell: 'true', outputs: [part]}, t: {sql: 'select ${part}', after: a}}"
    server.apply(server.admin, settings % 1, w=workflow)
    launch(server.dana, RunRequest(workflow="w", date=DAY, params={"word": "b"}, dry_run=True))
    for key in ("part", "t: part"):
        with pytest.raises(ForbiddenError, match='"part" is SQL'):
            launch(server.dana, RunRequest(workflow="w", date=DAY, params={key: "2"}, dry_run=True))
    with pytest.raises(ForbiddenError, match='"part" is SQL'):
        launch(server.dana, MarkRequest(workflows=["w"], date=DAY, outputs={"part": "2"}, dry_run=True))
    with pytest.raises(ForbiddenError, match='"part" is SQL'):
        server.apply(server.dana, settings % 2)
    with pytest.raises(ForbiddenError, match='passes SQL to "w"'):
        server.apply(server.dana, settings % 1, caller="tasks: {t: {workflow: w}}")
    for name in ("PATH", "BASH_ENV", "LD_PRELOAD"):
        with pytest.raises(InputError, match=name):
            launch(server.dana, RunRequest(workflow="w", date=DAY, params={name: "/tmp"}, dry_run=True))


def test_an_environment_s_value_reaches_no_version_that_could_run_again(server):
    settings = "params: {part: {type: sql, value: '1'}}\nenvironments: {prod: {params: {part: '%s'}}}"
    server.apply(server.admin, settings % 1, w="tasks: {t: {sql: 'select ${part}'}}")
    lifecycle.take_offline(server.dana, lifecycle.OfflineRequest(workflows=["w"]))
    with pytest.raises(ForbiddenError, match='"part" is SQL'):
        server.apply(server.dana, settings % 2)
    server.apply(server.admin, settings % 1, w=NOOP)
    with pytest.raises(ForbiddenError, match='w, version 1: the parameter "part" is SQL'):
        server.apply(server.dana, settings % 2)


def test_sql_is_not_passed_to_a_callee_that_may_come_to_take_it(server):
    server.apply(server.admin, w=NOOP)
    with pytest.raises(ForbiddenError, match='passes SQL to "w"'):
        server.apply(server.dana, caller=f"{PART}\ntasks: {{t: {{workflow: w}}}}")


def test_sql_is_not_passed_to_the_server_by_a_former_name(server):
    server.apply(server.admin, old=NOOP)
    server.apply(server.admin, folder="later", new=f"renamed_from: old\n{PART}\n{SELECT}")
    with pytest.raises(ForbiddenError, match='passes SQL to "old"'):
        server.apply(server.dana, folder="later", caller=f"{PART}\ntasks: {{t: {{workflow: old}}}}")


def test_sql_is_not_passed_to_the_server_from_a_space_that_runs_apart(server):
    server.apply(server.admin, space="hr", w=f"{PART}\n{SELECT}")
    calling = f"{PART}\ntasks: {{t: {{workflow: %s}}}}"
    server.apply(
        server.admin, "run_as: nobody", inner=calling % "hr/w", outer=calling % "inner", own=PART + "\n" + SELECT
    )
    launch(server.dana, RunRequest(workflow="own", date=DAY, params={"part": "2"}, dry_run=True))
    for name in ("inner", "outer"):
        with pytest.raises(ForbiddenError, match='"part" is SQL'):
            launch(server.dana, RunRequest(workflow=name, date=DAY, params={"part": "2"}, dry_run=True))
    with pytest.raises(ForbiddenError, match='passes SQL to "outer"'):
        server.apply(server.dana, "run_as: nobody", mine=calling % "outer")


def test_queries_and_tests_run_on_the_server_whatever_the_queue(server):
    server.apply(server.admin, f"queue: sales\n{CONNECTIONS}")
    with pytest.raises(ForbiddenError, match="embedded warehouse"):
        sql_queries.start_query(server.dana, sql_queries.SqlRequest(space="sales", sql="select 1"))
    own = server.stored().model_copy(update={"trusted": True})
    with pytest.raises(ForbiddenError, match='"trusted"'):
        sql_queries.start_query(server.dana, sql_queries.SqlRequest(space="sales", settings=own, sql="select 1"))
    (result,) = connections.try_connections(server.dana, connections.ConnectionTest(space="sales", names=["lite"]))
    assert not result.ok
    assert "own account" in result.message


def test_a_space_s_queue_takes_every_task(server):
    server.apply(server.admin, w=SHELL)
    server.apply(server.admin, "queue: sales")
    assert launch(server.dana, RunRequest(workflow="w", date=DAY)).operation

    class Waiting(EngineQuery):
        def read(self, view):
            state = view.state
            return state.queue_of(state.catalog.by_id[1].version.nodes["t"], "sales"), len(state.attempts)

    assert server.admin.engine.ask(Waiting()) == ("sales", 0)
    assert not server.admin.home.logs.exists()
    for task, words in (("shell: id, queue: gpu", 'none can name "gpu"'), ("sql: select 1", "a file of the server's")):
        (server.root / "sales/workflows/w.yaml").write_text(f"tasks: {{t: {{{task}}}}}")
        assert words in check_source(FolderSource(server.root / "sales")).problems[0].message
