import csv
import gzip
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from collections import Counter, defaultdict
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path
from types import SimpleNamespace

import pytest

import dawnline.cli
from dawnline.home import Home
from dawnline.server.process.address import find_address
from tests.e2e.harness import Project

ORIGINAL = Path(dawnline.cli.__file__).with_name("demo_project")
DAYS = [f"2013-01-{day:02}" for day in range(1, 32)]


def read_csv(name):
    with (gzip.open if name.endswith(".gz") else open)(ORIGINAL / "data" / name, "rt", newline="") as file:
        return list(csv.DictReader(file))


def minutes(text):
    return None if text == "NA" else int(text)


def tenths(total, number):
    return float((Decimal(total) / number).quantize(Decimal("0.1"), ROUND_HALF_UP)) if number else None


def figures(flights):
    """Flights, cancelled, on time, arrived, and their total delay."""
    delays = [int(flight["arr_delay"]) for flight in flights if flight["arr_delay"] != "NA"]
    cancelled = sum(flight["dep_delay"] == "NA" for flight in flights)
    return len(flights), cancelled, sum(delay < 15 for delay in delays), len(delays), sum(delays) if delays else None


def status(flight):
    if flight["dep_delay"] == "NA":
        return "cancelled"
    return "unknown" if flight["arr_delay"] == "NA" else "on_time" if int(flight["arr_delay"]) < 15 else "late"


@pytest.fixture(scope="module")
def expected():
    """Every table, computed from the shipped files without SQL."""
    names = {row["carrier"]: row["name"] for row in read_csv("airlines.csv")}
    tables = defaultdict(list, raw_airlines=[(*airline, day) for airline in names.items() for day in DAYS])
    airlines, airports, weeks = defaultdict(list), defaultdict(list), defaultdict(list)
    for row in read_csv("flights.csv.gz"):
        day, carrier, number, origin, dest, dep_delay, arr_delay = row.values()
        delays = minutes(dep_delay), minutes(arr_delay)
        tables["raw_flights"].append((carrier, int(number), origin, dest, *delays, day))
        tables["flights"].append((names[carrier], carrier + number, origin, dest, status(row), delays[1], day))
        airlines[names[carrier], day].append(row)
        airports[origin, day].append(row)
        for last in DAYS[DAYS.index(day) :][:7]:
            weeks[names[carrier], last].append(row)
    tables["daily_airlines"] = [(name, *figures(rows), day) for (name, day), rows in airlines.items()]
    tables["daily_airports"] = [(*figures(rows)[:3], day, origin) for (origin, day), rows in airports.items()]
    for (name, last), rows in weeks.items():
        flights, cancelled, on_time, arrived, delay = figures(rows)
        week = (name, flights, cancelled, tenths(100 * on_time, flights), tenths(delay, arrived), last)
        tables["weekly_airlines"].append(week)
    return {name: Counter(rows) for name, rows in tables.items()}


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """Built from within a real project, by a command that is not on PATH, with the environment pointing elsewhere."""
    project = Project(tmp_path_factory.mktemp("demo") / "a user's project")
    project.env |= {"PATH": os.defpath, "DAWNLINE_HOME": str(project.root / "real"), "DAWNLINE_SERVER": "elsewhere"}
    try:
        done = project.run("demo")
        commands = [line.strip() for line in done.stdout.splitlines() if line.startswith("  ")]
        yield SimpleNamespace(
            project=project, done=done, folder=project.root / "dawnline-demo", setup=commands[:3], next=commands[3:]
        )
    finally:
        project.close()


def typed(demo, command):
    """Type a command into a shell, after the lines that the demo says to begin with."""
    script, project = "\n".join([*demo.setup, command]), demo.project
    return subprocess.run(["sh", "-ec", script], cwd=project.root, env=project.env, capture_output=True, text=True)


def dawnline_in(demo, arguments):
    return typed(demo, f"{demo.next[0].partition(' sql ')[0]} {arguments}")


def tables_of(demo, names):
    query = "SELECT " + ", ".join(f"(SELECT list(t) FROM {name} t)" for name in names)
    [tables] = json.loads(dawnline_in(demo, f"sql --json '{query}'").stdout)["rows"]
    return {name: Counter(tuple(row.values()) for row in rows) for name, rows in zip(names, tables, strict=True)}


def files_under(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_the_extract_is_january():
    dates = [row["date"] for row in read_csv("flights.csv.gz")]
    assert (len(dates), dates.count("2013-01-01"), sorted(set(dates))) == (27_004, 842, DAYS)


def test_every_table_equals_what_plain_python_computes(demo, expected):
    assert tables_of(demo, expected) == expected


def test_it_prints_the_flights_loaded_and_the_last_week(demo, expected):
    last_week = sorted(row[:-1] for row in expected["weekly_airlines"] if row[-1] == DAYS[-1])
    printed = [" ".join(line.split()) for line in demo.done.stdout.splitlines()]
    report = (demo.folder / "reports/latest.md").read_text().splitlines()

    assert "Loaded 27,004 flights that left New York in 31 days." in printed
    assert "186 success" in printed[0]
    first = printed.index("airline flights cancelled on_time_pct avg_delay") + 1
    assert printed[first:][:6] == [" ".join(map(str, row)) for row in sorted(last_week, key=lambda row: -row[1])[:6]]
    assert report[0] == "# Flights from New York, 2013-01-25 to 2013-01-31"
    assert report[-len(last_week) :] == [f"| {row[0]} | {row[1]} | {row[2]} | {row[3]}% |" for row in last_week]
    for airport in ("EWR", "JFK", "LGA"):
        days = [row[:3] for row in expected["daily_airports"] if row[3] in DAYS[-7:] and row[4] == airport]
        flights, cancelled, on_time = map(sum, zip(*days, strict=True))
        assert f"| {airport} | {flights} | {cancelled} | {tenths(100 * on_time, flights)}% |" in report


def test_an_event_has_exported_each_day_s_cancellations(demo, expected):
    for day in DAYS:
        cancelled = [row[:4] for row in expected["flights"] if row[-1] == day and row[4] == "cancelled"]
        with (demo.folder / f"reports/cancelled/{day}.csv").open(newline="", encoding="utf-8-sig") as file:
            assert list(map(tuple, csv.reader(file))) == [("airline", "flight", "origin", "dest"), *sorted(cancelled)]


def test_it_stays_out_of_the_home_and_the_server_around_it(demo):
    assert "Ignoring DAWNLINE_SERVER and DAWNLINE_HOME" in demo.done.stderr
    assert sorted(path.name for path in demo.project.root.iterdir()) == ["dawnline-demo", "dawnline.yaml"]


def test_the_suggested_commands_work_as_printed(demo):
    query, show, fail, mend = (typed(demo, command) for command in demo.next)

    assert [done.returncode for done in (query, show, fail, mend)] == [0, 0, 1, 0]
    assert sorted(line.split()[-1] for line in query.stdout.splitlines()[1:]) == ["EWR", "JFK", "LGA"]
    assert "loaded=842" in show.stdout
    assert "has only 674 flights, and min_flights is 700" in fail.stdout
    assert "11 success" in mend.stdout  # Four of that day, and the seven reports that hold it.


def test_an_unknown_airline_fails_the_cleaning_and_leaves_the_partition(demo):
    day = "ds = '2013-01-02'"
    dawnline_in(demo, f"sql \"DELETE FROM raw_airlines WHERE {day} AND carrier = 'HA'\"")
    failed = dawnline_in(demo, "run flights --date 2013-01-02")
    left = dawnline_in(demo, f'sql --json "SELECT count(*), count(airline) FROM flights WHERE {day}"')
    mended = dawnline_in(demo, "backfill raw_airlines flights --from 2013-01-02 --to 2013-01-02")

    assert (failed.returncode, mended.returncode) == (1, 0)
    assert "lacks the airline of flight HA51" in failed.stdout
    assert json.loads(left.stdout)["rows"] == [[943, 943]]


def test_the_check_finds_a_flight_that_came_twice(tmp_path):
    (tmp_path / "day.csv").write_text("carrier,flight\nUA,1\nAA,1\nUA,1\n")
    command = [sys.executable, ORIGINAL / "scripts/check_flights.py", "day.csv", "1"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (1, "day.csv has these flights more than once: UA1\n")


def test_a_second_run_restores_a_deleted_file_gives_the_same_tables_and_can_serve(demo, expected):
    (demo.folder / "sql/flights.sql").unlink()
    server = demo.project.start("demo", "--serve", "--port", "0", "--json")
    summary = json.loads(server.stdout.readline())
    address = find_address(Home(demo.folder / ".dawnline"))

    assert (summary["state"], summary["flights"], len(summary["instances"])) == ("success", 27_004, 186)
    assert (address.url, address.pid, address.timer) == (summary["url"], server.pid, True)
    assert tables_of(demo, expected) == expected
    assert "a server is already running" in demo.project.refused("demo", "--serve", "--port", "0")
    dawnline_in(demo, "stop")
    assert (server.communicate()[0], server.returncode) == ("", 0)


def replace_gzip(project, script):
    project.write("bin/gzip", f"#!/bin/sh\n{script}")
    (project.root / "bin/gzip").chmod(0o755)
    project.env["PATH"] = f"{project.root / 'bin'}:{os.defpath}"


def test_ctrl_c_says_where_the_backfill_can_be_followed(project):
    replace_gzip(project, "sleep 600")
    command = project.start("demo")
    next(line for line in command.stderr if "/186]" in line)

    command.send_signal(signal.SIGINT)

    assert command.wait() == 130
    *_, follow, where = command.stderr.read().splitlines()
    assert "dawnline follow 1" in follow
    assert where.endswith(f"cd {project.root / 'dawnline-demo'}")


def test_a_failed_build_is_explained_and_claims_no_flights(project):
    replace_gzip(project, "exit 1")
    (project.root / "empty").mkdir()

    done = project.run("demo", "empty", status=1)

    assert "task extract" in done.stdout
    assert "31 failed" in done.stdout
    assert "Loaded" not in done.stdout
    assert f"cd {project.root / 'empty'}" in done.stderr


@pytest.mark.parametrize("target", [".", "notes", "notes/.todo", "dangling"])
def test_a_place_that_holds_something_else_is_refused(project, target):
    project.write("notes/.todo", "mine")
    (project.root / "dangling").symlink_to("nowhere")
    before = files_under(project.root)

    assert f"{target} holds something other than the demo" in project.refused("demo", target)
    assert files_under(project.root) == before


def test_edited_files_are_named_and_nothing_is_written(project):
    shutil.copytree(ORIGINAL, project.root / "dawnline-demo")
    query = project.root / "dawnline-demo/sql/flights.sql"
    query.write_text(query.read_text().replace("'late'", "'LATE'"))
    project.write("dawnline-demo/data/airlines.csv", "carrier,name\n")
    (project.root / "dawnline-demo/workflows/flights.yaml").unlink()
    before = files_under(project.root)

    assert "data/airlines.csv, sql/flights.sql\n" in project.refused("demo")
    assert files_under(project.root) == before


def test_a_port_that_cannot_be_served_is_refused_before_the_build(project):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        assert "cannot listen" in project.refused("demo", "--serve", "--port", port)
        assert "add --serve" in project.refused("demo", "--port", port)
    assert not (project.root / "dawnline-demo").exists()
