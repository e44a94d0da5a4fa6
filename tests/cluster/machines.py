"""Runs servers and workers as real processes, each in its own folder, and the network links between them."""

import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import psutil

from tests.e2e.harness import Project, eventually
from tests.services import setting


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Server(Project):
    """Its folder is a project too, so that commands can be run there."""

    def __init__(self, root, database_url, broker):
        super().__init__(root, database_url)
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.process = None
        if broker:
            self.env["DAWNLINE_BROKER_URL"] = broker

    def up(self):
        self.process = self.serve(self.port)
        return self

    @property
    def leads(self):
        return self.api.get("/server")["leads"]

    def token(self, name, *queues):
        return self.api.post("/tokens", {"name": name, "queues": queues})["token"]

    def workers(self):
        return {each["name"]: each for each in self.api.get("/workers")["workers"]}

    def causes(self, workflow, task="t"):
        return [each["cause"] for each in self.api.task(workflow, task)["history"] if each["ended"]]

    def why(self, workflow, date):
        return self.api.get("/why", workflow=workflow, date=date)["causes"]


class Worker(Project):
    def __init__(self, root, urls, token, broker):
        super().__init__(root)
        (root / "dawnline.yaml").unlink()
        self.env |= {"DAWNLINE_SERVER": ",".join(urls), "DAWNLINE_TOKEN": token, "DAWNLINE_BROKER_URL": broker}
        self.process = None

    def up(self, *options):
        self.process = self.start("worker", "--name", self.root.name, *options, "--json")
        ready = self.process.stdout.readline()
        assert "slots" in json.loads(ready), ready
        return self


class Cluster:
    def __init__(self, root, database_url, broker=None):
        self.root, self.database_url, self.broker = root, database_url, broker
        self.machines = []

    def server(self, name, broker=None):
        self.machines.append(Server(self.root / name, self.database_url, broker or self.broker))
        return self.machines[-1]

    def worker(self, name, *options, queue="q", urls=None, token=None, broker=None):
        servers = [each for each in self.machines if isinstance(each, Server)]
        urls, token = urls or [each.url for each in servers], token or servers[0].token(name, queue)
        self.machines.append(Worker(self.root / name, urls, token, broker or self.broker))
        return self.machines[-1].up("--queue", queue, *options)

    def close(self):
        for machine in self.machines:
            machine.close()


class Wire:
    """A port that leads to a service, and can be cut. `heard` has all that was sent to it."""

    def __init__(self, url):
        parts = urlsplit(url)
        self._target = parts.hostname, parts.port
        self._listener = socket.create_server(("127.0.0.1", 0))
        user, at, _ = parts.netloc.rpartition("@")
        self.url = parts._replace(netloc=f"{user}{at}127.0.0.1:{self._listener.getsockname()[1]}").geturl()
        self.heard = bytearray()
        self.drops_answers = False
        self._is_cut = False
        self._sockets = []
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        self._is_cut = True
        while self._sockets:
            _hang_up(self._sockets.pop())

    def mend(self):
        self._is_cut = False

    def close(self):
        _hang_up(self._listener)
        self.cut()

    def _accept(self):
        with suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                if self._is_cut:
                    near.close()
                    continue
                far = socket.create_connection(self._target)
                self._sockets += [near, far]
                for ends in ((near, far, True), (far, near, False)):
                    threading.Thread(target=self._pass, args=ends, daemon=True).start()

    def _pass(self, source, sink, is_outward):
        with suppress(OSError):
            while (data := source.recv(65536)) and (is_outward or not self.drops_answers):
                if is_outward:
                    self.heard += data
                sink.sendall(data)
        _hang_up(sink)


def _hang_up(end):
    with suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
    end.close()


class OwnPostgresql:
    """A database server that a test may crash."""

    def __init__(self):
        self._programs = Path(setting("TEST_POSTGRES_BIN"))
        self._account = {"user": "postgres"} if os.geteuid() == 0 else {}  # It refuses to run as root.
        self._folder = tempfile.mkdtemp(prefix="dawnline-postgresql-")
        if self._account:
            shutil.chown(self._folder, "postgres")
        self._port = free_port()
        self.url = f"postgresql://test@127.0.0.1:{self._port}/postgres"
        initdb = [self._programs / "initdb", "-D", self._folder, "-U", "test", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run(initdb, check=True, capture_output=True, cwd="/", **self._account)
        self.up()

    def up(self):
        where = ["-D", self._folder, "-p", str(self._port), "-h", "127.0.0.1", "-k", self._folder]
        self._process = subprocess.Popen(
            [self._programs / "postgres", *where], stderr=subprocess.DEVNULL, cwd="/", **self._account
        )
        probe = [self._programs / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(self._port)]
        eventually(lambda: subprocess.run(probe).returncode == 0)

    @contextmanager
    def paused(self):
        main = psutil.Process(self._process.pid)
        main.suspend()
        processes = [main, *main.children()]
        try:
            for each in processes:
                with suppress(psutil.NoSuchProcess):
                    each.suspend()
            yield
        finally:
            for each in processes:
                with suppress(psutil.NoSuchProcess):
                    each.resume()

    def crash(self):
        self._process.send_signal(signal.SIGQUIT)  # No checkpoint: the next start recovers from the log.
        self._process.wait()

    def close(self):
        self.crash()
        shutil.rmtree(self._folder)
