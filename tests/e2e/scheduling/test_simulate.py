import json

import pytest

DAY = ("simulate", "--from", "2026-03-06", "--to", "2026-03-07")


@pytest.fixture
def sales(project):
    project.write("dawnline.yaml", "timezone: Asia/Shanghai\nenvironments: {small: {limits: {tasks: 1}}}")
    project.workflow("orders", "schedule: daily 00:00\ntasks: {a: {shell: touch ran}, b: {shell: touch ran}}")
    reader = "schedule: daily 01:00\ntimezone: Asia/Tokyo\ndepends_on: [orders, hr/staff]\ntasks: {t: {shell: x}}"
    project.workflow("report", reader)
    return project


def test_it_gives_times_in_each_zone_and_leaves_nothing_behind(sales):
    files = sorted(sales.root.rglob("*"))
    done = sales.run(*DAY, "--duration", "orders:a=10m", "--duration", "report=2d", "--json")
    same = {"bizdate": "2026-03-05", "stale": False}
    assert json.loads(done.stdout) == [
        {
            **same,
            "workflow": "orders",
            "slot": "2026-03-06T00:00:00+08:00",
            "state": "success",
            "started": "2026-03-06T00:00:00.000+08:00",
            "ended": "2026-03-06T00:10:00.000+08:00",
        },
        {
            **same,
            "workflow": "report",
            "slot": "2026-03-06T01:00:00+09:00",
            "state": "running",
            "started": "2026-03-06T01:10:00.000+09:00",
            "ended": None,
        },
    ]
    assert done.stderr == "Note: dependencies on other spaces count as met: hr/staff\n"
    assert sorted(sales.root.rglob("*")) == files
    assert not sales.processes()


def test_the_table_ends_with_why_the_first_few_did_not_succeed(sales):
    lines = sales.run("simulate", "--from", "2026-03-06", "--to", "2026-03-10", "--fail", "orders:b").stdout.split("\n")
    assert lines[1].split()[:4] == ["orders", "2026-03-06T00:00:00+08:00", "2026-03-05", "failed"]
    assert lines[10] == "8 instances: 4 failed, 3 not_triggered, 1 waiting"
    assert lines[15:17] == [
        "report for 2026-03-05: not_triggered",
        '  task "b" of orders for 2026-03-05 failed (error)',
    ]
    assert lines[-2] == "3 more did not succeed."


@pytest.mark.parametrize(
    ("options", "env", "ended"),
    [
        (["--workers", "1"], {}, "00:00:02"),
        ([], {"DAWNLINE_WORKERS": "1"}, "00:00:02"),
        (["--workers", "2"], {"DAWNLINE_WORKERS": "1"}, "00:00:01"),
        ([], {"DAWNLINE_ENV": "small"}, "00:00:02"),
    ],
)
def test_it_has_the_workers_and_the_limits_that_a_server_would(sales, options, env, ended):
    first, _ = json.loads(sales.run(*DAY, *options, "--json", env=env).stdout)
    assert first["ended"] == f"2026-03-06T{ended}.000+08:00"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["simulate", "--from", "2026-03-07", "--to", "2026-03-06"], "is not after --from"),
        (["simulate", "--from", "2026-03-06", "--to", "2026-03-06"], "the next date for a whole day"),
        (["simulate", "--from", "today", "--to", "2026-03-06"], '"today" is not a time'),
        ([*DAY, "--fail", "order"], 'did you mean "orders"?'),
        ([*DAY, "--duration", "10m"], "--duration takes WORKFLOW=10m"),
        ([*DAY, "--duration", "orders=10"], '"10" has no unit'),
    ],
)
def test_bad_input_is_refused(sales, arguments, message):
    assert message in sales.refused(*arguments)
