"""A standalone cluster on loopback, from the packages that Flink's makers publish for Python."""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import yaml
from filelock import FileLock

from dawnline.connectors.flink.rest_client import FlinkCluster, UnreachableError
from dawnline.errors import InputError
from dawnline.messages import Message

VERSION = "2.3.0"
_LOOPBACK = "127.0.0.1"
_START_SECONDS = 180


def installation(version: str = VERSION) -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return cache / "dawnline" / f"flink-{version}" / "pyflink"


def install(version: str) -> None:
    """Installs Flink without its Python dependencies, because only its jars and scripts are used."""
    if shutil.which("java") is None:
        raise InputError(Message("flink.no_java"))
    target = installation(version).parent
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{target}.lock"):
        if target.exists():
            return
        shutil.rmtree(partial := Path(f"{target}.partial"), ignore_errors=True)
        # Flink 1 has no wheels for newer Pythons, and its scripts are the same in all of them.
        wheel = ["--python-version", "3.10", "--only-binary", ":all:"] if version.startswith("1.") else []
        _pip_install(partial / "scripts", *wheel, f"apache-flink=={version}")
        _pip_install(partial / "jars", f"apache-flink-libraries=={version}")
        shutil.copytree(partial / "scripts", partial / "jars", dirs_exist_ok=True)
        (partial / "jars").rename(target)
        shutil.rmtree(partial)


def _pip_install(target: Path, *args: str) -> None:
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile", "--target", str(target)]
    if (done := subprocess.run([*pip, *args], capture_output=True, text=True, check=False)).returncode:
        raise InputError(Message("flink.install_failed", error=done.stderr.strip()[-2000:]))


@contextmanager
def running(version: str, folder: Path, port: int, slots: int) -> Iterator[list[subprocess.Popen[bytes]]]:
    """Starts a cluster, and yields its processes once it has slots. Its settings, logs and uploads go in `folder`."""
    try:
        socket.create_server((_LOOPBACK, port)).close()
    except OSError as error:
        raise InputError(Message("flink.port_in_use", port=port, error=error.strerror)) from None
    home = installation(version)
    _configure(home, folder, port, slots)
    environment = os.environ | {f"FLINK_{name}_DIR": str(folder) for name in ("CONF", "LOG", "PID")}
    environment |= {"FLINK_HOME": str(home), "STD_REDIRECT_TO_FILE": "true"}
    with ExitStack() as stack, (folder / "start.log").open("wb") as log:
        processes = []
        for script in ("jobmanager.sh", "taskmanager.sh"):
            command = ["bash", str(home / "bin" / script), "start-foreground"]
            process = subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
            processes.append(stack.enter_context(process))
            stack.callback(process.terminate)
        deadline = time.monotonic() + _START_SECONDS
        while not _has_slots(port):
            if time.monotonic() > deadline or any(each.poll() is not None for each in processes):
                raise InputError(Message("flink.did_not_start", folder=folder))
            time.sleep(0.3)
        yield processes


def _configure(home: Path, folder: Path, port: int, slots: int) -> None:
    flat_file = folder / "flink-conf.yaml"  # Flink 1.18 has only this file, and 1.19 and 1.20 prefer it.
    flat_file.unlink(missing_ok=True)
    shutil.copytree(home / "conf", folder, dirs_exist_ok=True)
    file = flat_file if flat_file.exists() else folder / "config.yaml"
    shipped = yaml.safe_load(file.read_text())
    with socket.create_server((_LOOPBACK, 0)) as free:
        rpc_port = free.getsockname()[1]
    hosts = ("jobmanager.bind-host", "jobmanager.rpc.address", "taskmanager.bind-host", "taskmanager.host")
    settings = dict.fromkeys((*hosts, "rest.address", "rest.bind-address"), _LOOPBACK) | {
        "env.java.opts.all": shipped.get("env.java.opts.all") or shipped["env"]["java"]["opts"]["all"],
        "jobmanager.rpc.port": rpc_port,
        "rest.port": port,
        "jobmanager.memory.process.size": "1600m",
        "taskmanager.memory.process.size": "1728m",
        "taskmanager.numberOfTaskSlots": slots,
        "io.tmp.dirs": str(folder / "tmp"),
        "web.tmpdir": str(folder / "tmp"),
    }
    (folder / "tmp").mkdir(exist_ok=True)
    file.write_text(yaml.safe_dump(settings, width=2**16, allow_unicode=True))


def _has_slots(port: int) -> bool:
    with suppress(UnreachableError), FlinkCluster(f"flink://{_LOOPBACK}:{port}") as cluster:
        return cluster.overview().slots > 0
    return False
