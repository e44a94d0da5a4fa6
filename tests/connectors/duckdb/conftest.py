import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from dawnline.connectors.duckdb.warehouse import Warehouses
from dawnline.connectors.jobs.job_context import JobContext

ENDLESS = "SELECT sum(range) FROM range(1000000000000000)"


class Log:
    """Lines that a test can wait for. A script is held at the first line with `hold_at` until `resume` is set."""

    def __init__(self, hold_at=None):
        self.lines = []
        self.resume = threading.Event()
        self._hold_at = hold_at
        self._changed = threading.Condition()

    def __call__(self, line):
        with self._changed:
            self.lines.append(line)
            self._changed.notify_all()
        if self._hold_at and self._hold_at in line:
            self.resume.wait()

    def wait_for(self, *texts):
        """Return the first of the texts that the log comes to hold."""
        with self._changed:
            found = self._changed.wait_for(lambda: [t for t in texts if t in "\n".join(self.lines)], timeout=60)
        assert found, self.lines
        return found[0]


class Running:
    def __init__(self, log, stop, future):
        self.log, self.stop, self.future = log, stop, future

    def finish(self):
        self.log.resume.set()
        return self.future.result(timeout=60)


class Site:
    """A warehouse in a folder of its own, used as tasks use it."""

    endless = ENDLESS

    def __init__(self, folder):
        self.folder = folder
        self.path = folder / "warehouse.duckdb"
        self.warehouse = Warehouses(self.path)
        self.pool = ThreadPoolExecutor(16)
        self.log = Log()
        self._started = []

    def job(self, text, **settings):
        defaults = {"dialect": None, "transaction": True, "stop_on_error": True, "split": True, "outputs": []}
        return {"kind": "sql", "text": text, "cwd": str(self.folder), "timezone": "UTC", **defaults, **settings}

    def run(self, text, **settings):
        self.log = Log()
        return self._run(self.job(text, **settings), self.log, threading.Event())

    def _run(self, job, log, stop):
        return JobContext(job, self.warehouse, log, stop).run(job)

    def hive(self, text, **settings):
        return self.run(text, dialect="hive", **settings)

    def start(self, text, hold_at=None, **settings):
        log, stop = Log(hold_at), threading.Event()
        running = Running(log, stop, self.pool.submit(self._run, self.job(text, **settings), log, stop))
        self._started.append(running)
        return running

    def hold(self, text, **settings):
        """Start a script, and keep it from ending once it has done its work."""
        running = self.start(f"{text}; SELECT 'held'", hold_at="SELECT 'held'", **settings)
        running.log.wait_for("SELECT 'held'")
        return running

    def query(self, text, max_rows=1000):
        return JobContext(self.job(text), self.warehouse, Log(), threading.Event()).query("warehouse", text, max_rows)

    def rows(self, text):
        return [tuple(row) for row in self.query(text)["rows"]]

    def table(self, name):
        return self.rows(f"FROM {name} ORDER BY ALL")

    def close(self):
        for running in self._started:
            running.stop.set()
            running.log.resume.set()
        self.pool.shutdown()
        self.warehouse.close()


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # So that the directory is put back afterwards.
    site = Site(tmp_path)
    yield site
    site.close()
