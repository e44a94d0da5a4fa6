"""Each attempt has its own copy of the published files."""

import pytest

EDIT = 'cd "$F"; sed -i "s/DAY/$1/" conf/job.txt; echo "$1" >> added; cat conf/job.txt added; rm tool.sh'


def publish(rig, extra=0):
    (rig.files / "conf").mkdir(parents=True)
    (rig.files / "conf/job.txt").write_text("DAY\n")
    (rig.files / "tool.sh").write_text("echo tool\n")
    for number in range(extra):
        (rig.files / f"{number}.txt").touch()


def job(rig, text, *args):
    return rig.shell(text, env={"F": str(rig.files)}, args=list(args))


@pytest.mark.parametrize("extra", [0, 40], ids=["few", "many"])
def test_no_attempt_sees_what_another_changes_adds_or_removes(rig, engine, extra):
    publish(rig, extra)
    engine.start(1, job(rig, f"({EDIT}); hold; cat $F/conf/job.txt", "one"))
    rig.wait_for("ready")
    assert engine.run(job(rig, EDIT, "two"), 2)["outcome"] == "success"
    rig.release()
    engine.result(1)
    assert engine.run(job(rig, EDIT, "three"), 3)["outcome"] == "success"
    assert [rig.log(n).split() for n in (1, 2, 3)] == [["one"] * 3, ["two"] * 2, ["three"] * 2]
    rig.until(lambda: not rig.attempt_folders())


def test_on_kill_sees_the_folder_of_its_attempt(rig, engine):
    engine.start(1, job(rig, "echo job-7 > $F/id; touch ready; exec sleep 600") | {"on_kill": "cat $F/id"})
    rig.wait_for("ready")
    engine.executor.kill(1)
    engine.result(1)
    assert rig.log() == "job-7\n"


def test_the_folder_stays_while_a_background_process_of_the_script_runs(rig, engine):
    publish(rig)
    assert engine.run(job(rig, "(hold; $F/tool.sh > said) >/dev/null 2>&1 &"))["outcome"] == "success"
    engine.executor.forget_all_but([])
    rig.release()
    rig.until(lambda: not rig.attempt_folders())
    assert rig.read("said") == "tool\n"


def test_a_folder_that_a_crash_left_is_not_reused_and_is_removed(rig, engine):
    for attempt in 1, 2:
        (folder := rig.home.attempts / f"{attempt}.files").mkdir(parents=True)
        (folder / "old").touch()
    engine.run(job(rig, "ls $F"))
    assert rig.log() == ""
    engine.executor.forget_all_but([])
    rig.until(lambda: not rig.attempt_folders())
