"""A log keeps its head and its tail, while its task runs and afterwards."""

import re

import pytest

from dawnline.execution.attempts.log_limit import LIMIT_VARIABLE, log_limit
from dawnline.execution.attempts.log_reader import read_page

LIMIT = 2**20
LINES = 1_000_000
GAP = re.compile(rb"\ndawnline: ([\d,]+) bytes are left out, as the log is over the limit\n")
WRITTEN = b"".join(b"%d\n" % number for number in range(1, LINES + 1))


@pytest.fixture(autouse=True)
def small_limit(monkeypatch):
    monkeypatch.setenv(LIMIT_VARIABLE, "1")
    log_limit.cache_clear()
    yield
    log_limit.cache_clear()


def read_on(path, offset=0):
    text = b""
    while (page := read_page(path, offset, 100_000)).data:
        text, offset = text + page.data, page.next_offset
    return text, offset


def chatter(arguments, stage):
    for number in range(3000):
        stage.log(f"{number} {'x' * 1000}")
    raise OSError("the cause")


def test_a_running_script_s_log_is_held_to_the_limit_and_a_follower_keeps_its_place(rig, engine):
    engine.start(1, rig.shell(f"seq {LINES}; hold; echo Timeout at last; exit 3"))
    rig.wait_for("ready")
    log = rig.home.log(1)
    rig.until(lambda: log.stat().st_blocks * 512 < LIMIT * 1.5)
    text, place = read_on(log)
    head, left_out, tail = GAP.split(text)
    assert (head, tail) == (WRITTEN[: LIMIT // 2], WRITTEN[-len(tail) :])
    assert len(tail) >= LIMIT // 2
    assert len(head) + int(left_out.replace(b",", b"")) + len(tail) == place == len(WRITTEN)

    rig.release()
    assert engine.result(1)["error_output"].endswith(f"{LINES}\nTimeout at last\n")
    assert read_on(log, place)[0] == b"Timeout at last\n"
    assert log.stat().st_size < LIMIT + 100
    assert GAP.split(read_on(log)[0])[::2] == [head, (WRITTEN + b"Timeout at last\n")[-LIMIT // 2 :]]
    assert read_page(log, -5, 100).data == b"last\n"


def test_a_reader_of_a_flood_sees_only_what_was_written(rig, engine):
    engine.start(1, rig.shell("yes 东区"))
    log, offset, gaps = rig.home.log(1), 0, 0
    while gaps < 20:
        page = read_page(log, offset, 2**16)
        assert b"\0" not in page.data
        offset, gaps = page.next_offset, gaps + bool(GAP.match(page.data))
        rig.until(lambda offset=offset: read_page(log, 0, 0).size > offset + LIMIT)
    engine.executor.kill(1)
    assert engine.result(1)["outcome"] == "killed"
    assert log.stat().st_size < LIMIT + 100


def test_a_log_of_just_the_limit_is_whole(rig, engine):
    engine.run(rig.shell(f"head -c {LIMIT} /dev/zero"))
    assert read_on(rig.home.log(1))[0] == bytes(LIMIT)


def test_a_routine_s_log_has_the_same_limit(rig, monkeypatch, pytestconfig):
    monkeypatch.setenv("PYTHONPATH", str(pytestconfig.rootpath), prepend=":")
    job = {
        "kind": "routine",
        "routine": "tests.execution.executors.test_log_limit:chatter",
        "arguments": {},
        "targets": {},
    }
    result = rig.engine().run(job | {"cwd": str(rig.work), "timezone": "UTC"})
    head, _, tail = GAP.split(read_on(rig.home.log(1))[0])
    assert (head[:4], len(head), len(tail)) == (b"0 xx", LIMIT // 2, LIMIT // 2)
    assert result["error_output"].endswith("x\ndawnline: the cause\n")
