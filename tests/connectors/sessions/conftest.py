import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from dawnline.connectors.duckdb.warehouse import Warehouses
from dawnline.connectors.jobs.job_context import JobContext
from tests.connectors.duckdb.conftest import Log, Running
from tests.services import connection_url, targets_of


class Database:
    """An empty database of some kind, used as tasks use it."""

    def __init__(self, kind, url, folder):
        self.kind, self.url, self.folder = kind, url, folder
        self.target = targets_of(folder, db=url)["db"]
        self.log = Log()
        self._warehouses = Warehouses(folder / "warehouse.duckdb")
        self._pool = ThreadPoolExecutor(16)
        self._started = []

    def job(self, text="", **settings):
        defaults = {"dialect": None, "transaction": True, "stop_on_error": True, "split": True, "outputs": []}
        place = {"targets": {"db": self.target}, "cwd": str(self.folder), "timezone": "UTC"}
        return {"kind": "sql", "text": text, **place, **defaults, **settings}

    def bench(self, log=None, stop=None, **settings):
        return JobContext(self.job(**settings), self._warehouses, log or Log(), stop or threading.Event())

    def run(self, text, **settings):
        self.log = Log()
        return self.bench(self.log, **settings).run(self.job(text, **settings))

    def hive(self, text, **settings):
        return self.run(text, dialect="hive", **settings)

    def start(self, text, hold_at=None, **settings):
        return self.call(lambda bench: bench.run(self.job(text, **settings)), hold_at)

    def call(self, routine, hold_at=None):
        log, stop = Log(hold_at), threading.Event()
        self._started.append(Running(log, stop, self._pool.submit(routine, self.bench(log, stop))))
        return self._started[-1]

    def hold(self, text, **settings):
        """Start a script, and keep it from ending once it has done its work."""
        running = self.start(f"{text}; SELECT 'held'", hold_at="SELECT 'held'", **settings)
        running.log.wait_for("SELECT 'held'")
        return running

    def rows(self, text):
        return [tuple(row) for row in self.bench().query("db", text, 1000)["rows"]]

    def table(self, name):
        return sorted(self.rows(f"SELECT * FROM {name}"), key=repr)

    @property
    def logged(self):
        return "\n".join(self.log.lines)

    def close(self):
        for running in self._started:
            running.stop.set()
            running.log.resume.set()
        self._pool.shutdown()
        self._warehouses.close()


@pytest.fixture
def db(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # So that the directory is put back afterwards.
    with connection_url(request.param, tmp_path) as url, closing(Database(request.param, url, tmp_path)) as db:
        yield db
