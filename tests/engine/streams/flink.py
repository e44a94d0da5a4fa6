"""Starts a real Flink in the same way as a user, and defines test streams that count records on it."""

import json
import os
import shutil
import signal
import socket
import subprocess
from contextlib import closing, contextmanager
from pathlib import Path

import httpx
import psutil
import pytest

from dawnline.connectors.flink import local_cluster
from tests.e2e.harness import COMMAND, Project, eventually

VERSION = os.environ.get("TEST_FLINK_VERSION", local_cluster.VERSION)
SOURCE = """
CREATE TABLE numbers (id BIGINT) WITH (
  'connector' = 'datagen', 'rows-per-second' = '20',
  'fields.id.kind' = 'sequence', 'fields.id.start' = '1', 'fields.id.end' = '20000'
);
"""
SINK = (
    "CREATE TABLE {0} (id BIGINT, word STRING) "
    "WITH ('connector' = 'filesystem', 'path' = '${{out}}/{0}', 'format' = 'csv');\n"
)


class Flink:
    def __init__(self):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url, self.process = f"flink://127.0.0.1:{self.port}", None

    def start(self):
        command = [*COMMAND, "stream", "cluster", "--port", str(self.port), "--slots", "12", "--json"]
        command += ["--version", VERSION]
        # It starts in half the time. The quick compiler alone would get too small a cache.
        environment = os.environ | {"JVM_ARGS": "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=240m"}
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, env=environment)
        self.logs = json.loads(self.process.stdout.readline())["logs"]

    def signal(self, number):
        for each in psutil.Process(self.process.pid).children(recursive=True):
            each.send_signal(number)

    def crash(self):
        self.signal(signal.SIGKILL)
        self.process.communicate()
        shutil.rmtree(self.logs)

    @contextmanager
    def paused(self):
        self.signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.signal(signal.SIGCONT)

    def get(self, path):
        return httpx.get(f"http://127.0.0.1:{self.port}/{path}", timeout=60, trust_env=False).json()

    def jobs(self, name, *states):
        found = self.get("jobs/overview")["jobs"]
        return [it["jid"] for it in found if it["name"].endswith(name) and (not states or it["state"] in states)]


@pytest.fixture(scope="session")
def flink():
    if shutil.which("javac") is None:
        pytest.skip("there is no JDK")
    (cluster := Flink()).start()
    yield cluster
    cluster.crash()


class Site(Project):
    """A project with one stream, `s`, in a space of its own."""

    def __init__(self, root, flink, database_url=None, settings=""):
        super().__init__(root, database_url)
        self.flink, self.space = flink, root.parent.name
        connections = f"connections: {{flink: {{url: '{flink.url}'}}}}"
        self.write("dawnline.yaml", f"space: {self.space}\n{connections}\nparams: {{out: '{root}/out'}}\n{settings}")

    def define(self, text, name="s"):
        self.write(
            f"streams/{name}.yaml", f"savepoints: file://{self.root}/state\ncheckpoints: {{interval: 1s}}\n{text}"
        )

    def sql(self, text, more=""):
        self.write("s.sql", SOURCE + SINK.format("a") + SINK.format("b") + text)
        self.define(f"flink_sql: {{file: s.sql}}\n{more}")

    def stream(self, verb, *options, status=0):
        return self.json("stream", verb, "s", *options, status=status)

    def status(self):
        return self.api.get("/stream", stream="s")

    def live(self):
        return self.flink.jobs(f"{self.space}/s", "INITIALIZING", "CREATED", "RUNNING", "RESTARTING")

    def records(self, table="a"):
        """Those that have been committed."""
        files = (self.root / "out" / table).rglob("part-*")
        rows = (line.split(",") for file in files for line in file.read_text().splitlines())
        return sorted((int(row[0]), *row[1:]) for row in rows)

    def wait_for_more(self, table="a"):
        before = len(self.records(table))
        eventually(lambda: len(self.records(table)) > before, 120)

    def check_exactly_once(self, table="a"):
        ids = [row[0] for row in self.records(table)]
        assert ids
        assert ids == list(range(1, len(ids) + 1))

    def build(self, source):
        """A jar of one class, by the name of its file."""
        name, classes = Path(source).stem, self.root / "classes"
        libraries = str(local_cluster.installation(VERSION) / "lib" / "*")
        subprocess.run(["javac", "-proc:none", "-nowarn", "-cp", libraries, "-d", classes, source], check=True)
        Path(shutil.make_archive(classes, "zip", classes)).rename(self.root / f"{name}.jar")
        shutil.rmtree(classes)


@pytest.fixture
def site(flink, database_url, tmp_path):
    with closing(Site(tmp_path / "project", flink, database_url)) as site:
        yield site
    for job in site.live():
        httpx.patch(f"http://127.0.0.1:{flink.port}/jobs/{job}", timeout=60, trust_env=False)
