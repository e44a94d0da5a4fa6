"""One backfill completes while the real server is killed fifty times with SIGKILL."""

import random
from datetime import date, timedelta

import pytest

from tests.e2e.harness import eventually

KILLS = 50
DAYS_PER_KILL = 2
PARALLEL = 4
DAYS = [date(2026, 1, 1) + timedelta(days=n) for n in range((KILLS + 1) * DAYS_PER_KILL)]
# `b` holds each date until it is allowed, which keeps work back for the later kills.
WORKFLOW = """
tasks:
  a: {shell: 'echo $bizdate a >> effects; export from_a=$bizdate', outputs: [from_a]}
  b:
    after: a
    shell: until [ $bizdate -le "$(cat allowed)" ] 2> /dev/null; do sleep 0.05; done; echo $bizdate b >> effects
  c: {after: a, shell: echo $bizdate c >> effects}
  d: {after: [b, c], shell: echo $from_a d >> effects}
  load: {after: d, sql: "INSERT INTO loaded VALUES ('${bizdate}')"}
"""


@pytest.mark.timeout(900)
def test_each_effect_of_a_backfill_happens_once_across_fifty_kills(project):
    chance = random.Random(50)
    project.serve()
    project.publish("w", WORKFLOW)
    project.api.rows("CREATE TABLE loaded (day TEXT)")
    operation = project.api.backfill("w", str(DAYS[0]), str(DAYS[-1]), parallel=PARALLEL)

    for kill in range(1, KILLS + 1):
        allowed = DAYS[: kill * DAYS_PER_KILL]
        project.write("allowed", f"{allowed[-1]:%Y%m%d}")
        # At once, while the server recovers, or in the thick of the burst that has just been let go.
        if chance.random() < 0.8:
            awaited = f"{chance.choice(allowed[-DAYS_PER_KILL:]):%Y%m%d} {chance.choice('bd')}"
            eventually(lambda awaited=awaited: awaited in project.lines("effects"))
        project.crash()
        project.serve()
    assert project.api.get(f"/operations/{operation}")["state"] == "running"
    project.write("allowed", f"{DAYS[-1]:%Y%m%d}")

    assert project.api.finish(operation) == "success"
    effects = project.lines("effects")
    assert sorted(effects) == [f"{day:%Y%m%d} {task}" for day in DAYS for task in "abcd"]
    assert project.api.rows("FROM loaded ORDER BY day") == [[f"{day:%Y%m%d}"] for day in DAYS]
    for day in DAYS:
        assert "".join(line[-1] for line in effects if line.startswith(f"{day:%Y%m%d}")) in ("abcd", "acbd")
        tasks = project.api.get("/instance", workflow="w", date=str(day))["tasks"]
        assert [task["attempts"] for task in tasks.values()] == [1] * 5
