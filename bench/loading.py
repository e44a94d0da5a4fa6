"""Loads a clean CSV file into PostgreSQL with `mode: replace`, and compares that with psql's `\\copy`."""

import json
import os
import shutil
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date, timedelta
from pathlib import Path
from statistics import median

import psutil
import psycopg
import yaml

from bench.figures import Figure
from bench.graphs import LAST_DAY
from bench.project import BrokenRunError, NotConfiguredError, Project, postgresql, project_files, server_of

_ROWS = 1_000_000
_MORE_ROWS = 4_000_000
_MOST_RATIO = 1.5
_MOST_GROWTH = 1.25
_COLUMNS = "id bigint, customer text, city text, amount numeric(12,2), quantity integer, day date, created timestamp"
_CITIES = ("上海", "北京", "Berlin", '"Paris, TX"', "深圳")


def csv_to_postgresql(rounds: int) -> list[Figure]:
    psql = shutil.which("psql", path=f"{os.environ.get('TEST_POSTGRES_BIN', '')}{os.pathsep}{os.environ['PATH']}")
    if psql is None:
        raise NotConfiguredError("psql is not installed")
    load = {"from": {"file": "orders.csv"}, "to": {"connection": "dw", "table": "orders"}, "mode": "replace"}
    with postgresql() as settings, project_files({"load": {"tasks": {"load": {"sync": load}}}}) as root:
        url = settings["DAWNLINE_DATABASE_URL"]
        (root / "dawnline.yaml").write_text(yaml.safe_dump({"connections": {"dw": {"url": url}}}))
        with psycopg.connect(url, autocommit=True) as database, server_of(root, {}) as project:
            database.execute(f"CREATE TABLE orders ({_COLUMNS})")
            project.run("apply")
            _write(root / "orders.csv", _ROWS)
            empty, full, baseline = [], [], []
            peaks: list[int] = []
            for _ in range(rounds):  # The two alternate, so that a change in machine load affects both.
                database.execute("TRUNCATE orders")
                with _peak_memory(project, peaks):
                    empty.append(_sync(project, database, _ROWS))
                baseline.append(_copy(psql, url, root))
                database.execute("VACUUM orders")  # Autovacuum would do this before the next night.
                full.append(_sync(project, database, _ROWS))
            _write(root / "orders.csv", _MORE_ROWS)
            with _peak_memory(project, peaks):
                _sync(project, database, _MORE_ROWS)
    smaller, larger = max(peaks[:-1]), peaks[-1]
    memory = Figure(
        f"Peak memory of that load, with {_MORE_ROWS:,} rows",
        measured=f"{larger / 2**20:.0f} MiB",
        baseline=f"{smaller / 2**20:.0f} MiB with {_ROWS:,}",
        target=f"at most {_MOST_GROWTH} ×",
        met=larger <= smaller * _MOST_GROWTH,
    )
    times = {"an empty table": empty, f"a table of {_ROWS:,} rows": full}
    return [*(_figure(table, median(ours), median(baseline)) for table, ours in times.items()), memory]


def _figure(table: str, ours: float, baseline: float) -> Figure:
    return Figure(
        f"{_ROWS:,} rows of CSV replace {table} in PostgreSQL",
        measured=f"{ours:.2f} s ({ours / baseline:.2f} ×)",
        baseline=f"{baseline:.2f} s",
        target=f"at most {_MOST_RATIO} ×",
        met=ours / baseline <= _MOST_RATIO,
    )


def _write(path: Path, rows: int) -> None:
    days = [str(date(2025, 1, 1) + timedelta(count)) for count in range(365)]
    with path.open("w", encoding="utf-8") as file:
        file.write("id,customer,city,amount,quantity,day,created\n")
        for n in range(rows):
            day, clock = days[n % 365], f"{n % 24:02}:{n % 60:02}:{n % 59:02}"
            file.write(
                f"{n},customer {n % 9973},{_CITIES[n % 5]},{n * 7 % 99991}.{n % 100:02},{n % 50},{day},{day} {clock}\n"
            )


def _sync(project: Project, database: psycopg.Connection, rows: int) -> float:
    """Times `dawnline run` from its start to its exit, in the same way as psql."""
    start = time.perf_counter()
    launched = json.loads(project.run("run", "load", "--date", str(LAST_DAY), "--json"))
    seconds = time.perf_counter() - start
    project.succeeded(launched["operation"], 1)
    if (found := database.execute("SELECT count(*) FROM orders").fetchone()) != (rows,):
        raise BrokenRunError(f"a load of {rows:,} rows left {found}")
    return seconds


def _copy(psql: str, url: str, root: Path) -> float:
    commands = ("-c", "TRUNCATE orders", "-c", r"\copy orders FROM orders.csv CSV HEADER")
    start = time.perf_counter()
    done = subprocess.run([psql, url, "-qX1", "-vON_ERROR_STOP=1", *commands], cwd=root, capture_output=True, text=True)
    if done.returncode:
        raise BrokenRunError(f"psql failed: {done.stderr}")
    return time.perf_counter() - start


@contextmanager
def _peak_memory(project: Project, peaks: list[int]) -> Iterator[None]:
    """Appends the peak memory of the server's largest runner to `peaks`."""
    done, sizes = threading.Event(), [0]

    def watch() -> None:
        while not done.wait(0.1):
            with suppress(psutil.Error):
                sizes.extend(process.memory_info().rss for process in project.processes()[1:])

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()
    peaks.append(max(sizes))
