"""Drives the real `dawnline` command in a project of its own."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from functools import partial
from itertools import product
from pathlib import Path
from textwrap import dedent

import httpx
import psutil

from dawnline.home import Home
from dawnline.server.process.address import find_address
from dawnline.store.database import connect, for_writing, postgresql_url

COMMAND = [str(Path(sys.executable).with_name("dawnline"))]
DAY = "2026-03-05"


def eventually(condition, seconds=60):
    """Wait until the condition gives something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return value


def until(file):
    """A line of shell that holds its task until the test makes this file."""
    return f"until [ -e {file} ]; do sleep 0.02; done"


def members(answer):
    return [(each["workflow"], each["bizdate"]) for each in answer["instances"]]


def is_gone(pid):
    try:
        process = psutil.Process(pid)
        return process.status() == psutil.STATUS_ZOMBIE and process.num_threads() == 1  # Any other still holds files.
    except psutil.NoSuchProcess:
        return True


def runs(process, *words):
    """Whether these are among its arguments."""
    try:
        return set(words) <= set(process.cmdline())
    except psutil.NoSuchProcess:
        return False


class Api:
    """The API of whichever engine a home has just now. It starts none."""

    def __init__(self, home):
        self._home = home
        self._http = httpx.Client(trust_env=False, verify=False, timeout=120, headers={"Connection": "close"})

    @property
    def url(self):
        return find_address(self._home).url

    @property
    def token(self):
        return self._home.token.read_text().strip()

    def bare(self, method, path, **options):
        """With no token, and no prefix to the path."""
        return self._http.request(method, self.url + path, **options)

    def send(self, method, path, **options):
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        return self.bare(method, f"/api/v1{path}", headers=headers, **options)

    def get(self, path, /, **query):
        return self._answer(self.send("GET", path, params=query))

    def every(self, path, **query):
        """The items of all pages."""
        page = self.get(path, **query)
        rest = [] if page["next"] is None else self.every(path, **query | {"after": page["next"]})
        return page["items"] + rest

    def post(self, path, body=None):
        return self._answer(self.send("POST", path, json=body))

    def run(self, workflow, date=DAY, **options):
        return self.post("/runs", {"workflow": workflow, "date": date, **options})["operation"]

    def backfill(self, workflow, first, last, **options):
        return self.post("/backfills", {"workflows": [workflow], "from": first, "to": last, **options})["operation"]

    def finish(self, operation):
        """Wait for an operation's end, and give its state."""
        eventually(lambda: self.get(f"/operations/{operation}", wait=1)["ended"], 120)
        return self.get(f"/operations/{operation}")["state"]

    def instances(self, workflow, **query):
        return self.get("/instances", workflow=workflow, limit=1000, **query)["items"]

    def task(self, workflow, task="t", date=DAY):
        """A request is answered before its instance is made, so this waits for that."""

        def stored():
            response = self.send("GET", "/instance", params={"workflow": workflow, "date": date})
            return response.status_code != 404 and self._answer(response)

        return eventually(stored)["tasks"][task]

    def log(self, workflow, task="t", date=DAY):
        return self.send("GET", f"/attempts/{self.task(workflow, task, date)['history'][-1]['id']}/log").text

    def rows(self, sql):
        return self.post("/queries", {"sql": sql})["rows"]

    def close(self):
        self._http.close()

    @staticmethod
    def _answer(response):
        assert response.status_code == 200, response.text
        return response.json()


class Project:
    command = COMMAND

    def __init__(self, root, database_url=None):
        self.root = root
        self.home = Home(root / ".dawnline")
        self.api = Api(self.home)
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("DAWNLINE_")}
        self.env["TEST_PROJECT"] = str(root)  # Inherited by all that this project starts, which `close` finds by it.
        if database_url:
            self.env["DAWNLINE_DATABASE_URL"] = database_url
        self._children = []
        self.write("dawnline.yaml", "")

    def write(self, path, text):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(dedent(text))

    def workflow(self, name, text):
        self.write(f"workflows/{name}.yaml", text)

    def publish(self, name, text):
        self.workflow(name, text)
        self.run("apply", name)

    @contextmanager
    def database(self):
        """A transaction on its state."""
        url = self.env.get("DAWNLINE_DATABASE_URL")
        database = connect(postgresql_url(url) if url else self.home.database)
        try:
            with for_writing(database).begin() as connection:
                yield connection
        finally:
            database.dispose()

    def lines(self, path):
        """The lines of a file that tasks write, or none if they have not."""
        file = self.root / path
        return file.read_text().splitlines() if file.exists() else []

    def wait_for(self, path):
        return eventually(lambda: self.lines(path))

    def run(self, *args, status=0, text=True, env=None):
        done = subprocess.run(
            [*self.command, *args],
            cwd=self.root,
            env=self.env | (env or {}),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=text,
        )
        assert done.returncode == status, f"{args} gave {done.returncode}:\n{done.stdout}\n{done.stderr}"
        assert "Traceback" not in str(done.stderr)
        return done

    def json(self, *args, status=0):
        return json.loads(self.run(*args, "--json", status=status).stdout)

    def refused(self, *args, env=None):
        return self.run(*args, status=2, env=env).stderr

    def start(self, *args, env=None):
        """A command that is left running."""
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        pipes["pipesize"] = 2**20  # A server logs a line for each instance, and a test seldom reads them.
        self._children.append(
            subprocess.Popen([*self.command, *args], cwd=self.root, env=self.env | (env or {}), text=True, **pipes)
        )
        return self._children[-1]

    def serve(self, port=0):
        server = self.start("serve", "--port", str(port), "--json")
        assert server.stdout.readline(), server.stderr.read()
        return server

    @property
    def address(self):
        return find_address(self.home)

    def crash(self):
        """`kill -9` the process that runs the engine."""
        pid = self.address.pid
        os.kill(pid, signal.SIGKILL)
        eventually(lambda: is_gone(pid))

    def runner(self, kind):
        """The engine's child that runs tasks of a kind: `process` or `sql`."""

        children = psutil.Process(self.address.pid).children
        module = "dawnline.execution.runner_main"
        return eventually(lambda: [each for each in children() if runs(each, module, kind)])[0]

    def processes(self):
        """The engine, its runners and their tasks."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("TEST_PROJECT") == str(self.root):
                    found.append(process)
        return found

    def kill_all(self):
        """As a power cut would. All are stopped first, so that none sees another die."""
        while processes := self.processes():
            for number, process in product((signal.SIGSTOP, signal.SIGKILL), processes):
                with suppress(psutil.NoSuchProcess):
                    process.send_signal(number)
            for process in processes:
                eventually(partial(is_gone, process.pid))

    def close(self):
        self.kill_all()
        for child in self._children:
            with child:  # Closes its pipes, and waits.
                pass
        self.api.close()
