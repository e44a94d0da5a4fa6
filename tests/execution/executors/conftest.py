import json
import subprocess
import sys
import threading
import time
from contextlib import suppress

import psutil
import pytest

from dawnline.execution.executors.local import LocalExecutor
from dawnline.home import Home

PATIENCE = 60
GRACE = 0.2

ENGINE = """
import json, os, signal, sys
from pathlib import Path
from dawnline.execution.executors.local import LocalExecutor
from dawnline.home import Home

executor = LocalExecutor(Home(Path(sys.argv[1])), lambda *_: None, grace=0.2)
for line in sys.stdin:
    exec(json.loads(line))
"""


class Engine:
    """An executor in this process, and what it has reported."""

    def __init__(self, home, grace):
        self.reports = []
        self._changed = threading.Condition()
        self.executor = LocalExecutor(home, self._record, grace)

    def start(self, attempt, job):
        self.executor.start([(attempt, job)])

    def result(self, attempt):
        with self._changed:
            assert self._changed.wait_for(lambda: attempt in dict(self.reports), PATIENCE)
            return dict(self.reports)[attempt]

    def run(self, job, attempt=1):
        self.start(attempt, job)
        return self.result(attempt)

    def _record(self, attempt, result):
        with self._changed:
            self.reports.append((attempt, result))
            self._changed.notify_all()


class Rig:
    """A home and a working directory. In a script, `hold` says "ready" and then waits until the test releases it."""

    def __init__(self, root):
        self.home = Home(root / "home")
        self.home.create()
        self.work = root / "work"
        self.work.mkdir()
        self.files = root / "files"
        self.next_attempt = 1
        self._engines = []
        self._others = []
        self._earlier = set(psutil.Process().children())
        self._orphans = []

    def engine(self, grace=GRACE):
        self._engines.append(Engine(self.home, grace))
        return self._engines[-1]

    def engine_process(self, *statements, **options):
        """An executor in a process that can be killed. It runs the statements, and lives until its input ends."""
        command = [sys.executable, "-u", "-c", ENGINE, self.home.root]
        process = subprocess.Popen(command, stdin=subprocess.PIPE, text=True, **options)
        self._others.append(process)
        process.stdin.writelines(json.dumps(statement) + "\n" for statement in statements)
        process.stdin.flush()
        return process

    def kill_engine(self, process):
        runners = psutil.Process(process.pid).children()
        self._orphans += runners
        process.kill()
        process.wait()
        return runners

    def runner(self, kind="process", of=None):
        def find():
            for child in set(psutil.Process(of and of.pid).children()) - self._earlier:
                with suppress(psutil.Error):
                    if kind in child.cmdline():
                        return child
            return None

        return self.until(find)

    def shell(self, text, **changes):
        hold = "hold() { touch ready; until [ -e released ]; do sleep 0.01; done; }; " if "hold" in text else ""
        return {
            "kind": "process",
            "command": ["bash", "-eo", "pipefail"],
            "script": str(self.files / "task.sh"),
            "text": hold + text,
            "args": [],
            "env": {},
            "cwd": str(self.work),
            "outputs": [],
            "exports": True,
            "warehouse": False,
            "on_kill": None,
            "files": {"folder": str(self.files), "names": self.published()},
        } | changes

    def published(self):
        return [str(path.relative_to(self.files)) for path in self.files.rglob("*") if path.is_file()]

    def attempt_folders(self):
        return list(self.home.attempts.glob("*.files"))

    def python(self, text, **changes):
        python = {"command": [sys.executable], "script": str(self.files / "task.py"), "exports": False}
        return self.shell("") | python | {"text": text} | changes

    def sql(self, text, **changes):
        options = {"dialect": None, "transaction": True, "stop_on_error": True, "split": True, "outputs": []}
        return {"kind": "sql", "text": text, "cwd": str(self.work), "timezone": "UTC"} | options | changes

    def query(self, text):
        return {"text": text, "cwd": str(self.work), "timezone": "UTC", "max_rows": 10}

    def log(self, attempt=1):
        return self.home.log(attempt).read_text()

    def read(self, name):
        return (self.work / name).read_text()

    def exists(self, name):
        return (self.work / name).exists()

    def wait_for(self, name):
        self.until(lambda: self.exists(name))

    def release(self):
        (self.work / "released").touch()

    def living(self):
        """The processes in the working directory, which are those that this test's scripts started."""
        return [process for process in psutil.process_iter(["cwd"]) if process.info["cwd"] == str(self.work)]

    def wait_for_exit(self, process):
        def has_exited():
            with suppress(psutil.NoSuchProcess):
                return process.status() == psutil.STATUS_ZOMBIE and process.num_threads() == 1
            return True

        self.until(has_exited)

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not (value := condition()):
            assert time.monotonic() < deadline
            time.sleep(0.005)
        return value

    def close(self):
        for engine in self._engines:
            engine.executor.close()
        started = set(psutil.Process().children(recursive=True)) - self._earlier
        for process in [*started, *self._orphans, *self.living()]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        for process in self._others:
            process.communicate()


@pytest.fixture
def rig(tmp_path):
    rig = Rig(tmp_path.resolve())
    yield rig
    rig.close()


@pytest.fixture
def engine(rig):
    return rig.engine()


@pytest.fixture(scope="module")
def shared_rig(tmp_path_factory):
    rig = Rig(tmp_path_factory.mktemp("shared").resolve())
    rig.shared_engine = rig.engine()
    yield rig
    rig.close()


@pytest.fixture
def run(shared_rig):
    """Runs a job to its end and returns the result and the log. Tables of cases share one runner."""

    def run(job):
        attempt = shared_rig.next_attempt
        shared_rig.next_attempt += 1
        return shared_rig.shared_engine.run(job, attempt), shared_rig.home.log(attempt).read_bytes()

    return run
