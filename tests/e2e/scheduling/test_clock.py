"""The system's clock jumps under a running server."""

from datetime import UTC, datetime, timedelta

from tests.e2e.harness import eventually, until

SHIFTED_CLOCK = """
import pathlib, time
shift, real = pathlib.Path(__file__).with_name("shift"), time.time
time.time = lambda: real() + float(shift.read_text())

from dawnline.engine.loop import monitors
monitors.SETTLE_SECONDS = 1
"""


def test_what_a_wrong_clock_started_is_stale_until_its_slot_is_really_due(project):
    def shift(seconds):
        project.write("clock/next", str(seconds))
        (project.root / "clock/next").rename(project.root / "clock/shift")

    def states():
        return [(each["state"], each["stale"]) for name in ("quick", "slow") for each in project.api.instances(name)]

    slot = datetime.now(UTC) + timedelta(hours=6)
    for name, wait in (("quick", "exit"), ("slow", until("go"))):
        project.workflow(name, f"schedule: daily {slot:%H:%M}\ntasks:\n  t:\n    shell: echo x >> {name}; {wait}")
    project.run("apply")
    project.kill_all()
    project.write("clock/sitecustomize.py", SHIFTED_CLOCK)
    shift(0)
    server = project.start("serve", "--port", "0", "--json", env={"PYTHONPATH": str(project.root / "clock")})
    assert server.stdout.readline(), server.stderr.read()

    shift(12 * 3600)
    eventually(lambda: states() == [("success", False), ("running", False)])
    shift(0)
    eventually(lambda: states() == [("success", True), ("running", False)])
    project.write("go", "")
    eventually(lambda: states() == [("success", True)] * 2)
    assert "and 1 more: it ran while the clock was ahead" in project.run("repair").stderr
    assert project.lines("quick") == project.lines("slow") == ["x"]

    shift(7 * 3600)
    eventually(lambda: states() == [("success", False)] * 2)
    assert project.lines("quick") == project.lines("slow") == ["x", "x"]
