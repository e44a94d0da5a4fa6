import resource
import signal
import subprocess
import sys
import time

import pytest

from dawnline.model.jobs import ERROR_OUTPUT_BYTES


def test_a_script_gets_its_arguments_values_and_directory(rig, monkeypatch):
    monkeypatch.setenv("INHERITED", "kept")
    monkeypatch.setenv("DAWNLINE_TOKEN", "secret")
    text = 'echo "$1|$2|$v|$INHERITED|${DAWNLINE_TOKEN-}|$DAWNLINE_ATTEMPT|$(pwd)|$(cat)"; [ ! -e $DAWNLINE_OUTPUT ]'
    before = time.time()
    result = rig.engine().run(rig.shell(text, args=["a b", ""], env={"v": "$(touch x) 东"}), 1234)
    assert result == {"outcome": "success", "exit_code": 0, "ended": result["ended"]}
    assert before <= result["ended"] <= time.time()
    assert rig.log(1234) == f"a b||$(touch x) 东|kept||1234|{rig.work}|\n"


def test_text_runs_beside_its_script_and_only_the_log_remains(rig, engine):
    rig.files.mkdir()
    (rig.files / "library.py").write_text("answer = 42")
    text = "import library, os; print(library.answer); open(os.environ['DAWNLINE_OUTPUT'], 'w')"
    result = engine.run(rig.python(text, command=[sys.executable, "-B"]))
    assert engine.executor.result(1) == result
    engine.executor.forget([1])
    engine.executor.kill(1)
    assert rig.log() == "42\n"
    assert [path.name for path in rig.files.iterdir()] == ["library.py"]
    rig.until(lambda: not list(rig.home.attempts.iterdir()))
    assert engine.executor.has_started(1)
    assert not engine.executor.has_started(2)
    assert engine.executor.result(1) is None


def test_a_published_script_keeps_its_name(rig, engine):
    rig.files.mkdir()
    (rig.files / "task.sh").write_text('echo "$0"; echo two > /dev/stderr')
    engine.run(rig.shell("") | {"text": None})
    assert rig.log() == f"{rig.home.attempts}/1.files/task.sh\ntwo\n"


@pytest.mark.parametrize(
    "call", ["source library", "true; . library", "bash library.sh", "sleep 0.2; bash library", "bash library"]
)
def test_a_script_that_is_called_cannot_truncate_the_log(rig, engine, call):
    for name in "library", "library.sh":
        (rig.work / name).write_text("echo b > /dev/stderr")
    engine.run(rig.shell(f"echo a\n{call}\necho c"))
    assert rig.log() == "a\nb\nc\n"


def test_many_large_jobs_each_run_and_are_reported_once(rig, engine):
    jobs = [(n, rig.shell(f"echo {n} >> ran # {'x' * 20_000}")) for n in range(950, 1050)]
    runner = rig.runner()
    runner.suspend()  # `start` must return though nobody reads the socket.
    engine.executor.start(jobs)
    engine.executor.start(jobs)
    runner.resume()
    assert {engine.result(n)["outcome"] for n, _ in jobs} == {"success"}
    assert sorted(map(int, rig.read("ran").split())) == sorted(n for n, _ in engine.reports) == list(range(950, 1050))
    assert all(rig.home.log(n).exists() for n, _ in jobs)


def test_files_in_the_current_directory_do_not_reach_the_runner(rig, monkeypatch):
    (rig.work / "json.py").write_text("raise SystemExit")
    monkeypatch.chdir(rig.work)
    monkeypatch.setenv("PYTHONPATH", ".")
    result = rig.engine().run(rig.shell("true"))
    monkeypatch.undo()
    assert result["outcome"] == "success"


def test_tasks_get_default_signals_whatever_the_engine_got(rig):
    job = rig.shell("exec grep -E 'Sig(Blk|Ign)' /proc/self/status")
    rig.engine_process(
        "executor.close(); signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM, signal.SIGCHLD])",
        "for number in signal.SIGHUP, signal.SIGINT, signal.SIGCHLD: signal.signal(number, signal.SIG_IGN)",
        f"executor = LocalExecutor(Home(Path(sys.argv[1])), print); executor.start([(1, {job})])",
        stdout=subprocess.PIPE,
    ).stdout.readline()
    masks = [int(line.split()[1], 16) for line in rig.log().splitlines()]
    assert [[n for n in signal.valid_signals() if mask >> (n - 1) & 1] for mask in masks] == [[], []]


def test_a_task_cannot_reach_the_descriptors_of_another(rig, engine):
    engine.start(1, rig.shell("hold"))
    rig.wait_for("ready")
    engine.run(rig.shell("exec readlink /proc/self/fd/{0..99}"), 2)
    nothing, output, errors, log = rig.log(2).split()
    assert (nothing, output[:5], errors, log) == ("/dev/null", "pipe:", output, str(rig.home.log(2)))


@pytest.mark.parametrize(
    ("text", "log"),
    [
        ("echo a; echo b >&2; echo c", b"a\nb\nc\n"),
        (r"printf '\xff\0\xe4'", b"\xff\0\xe4"),
        ("echo a; echo b > /dev/stderr; echo c > /dev/stdout; echo d", b"a\nb\nc\nd\n"),
        ("echo a; echo b | tee /dev/fd/2 >/dev/null; echo c", b"a\nb\nc\n"),
        ("echo a; echo b > /proc/self/fd/1; exit 1", b"a\nb\n"),
        ("exec > >(sleep 0.05; cat); echo flushed; exit 1", b"flushed\n"),
    ],
)
def test_the_log_is_whole_when_the_result_comes(shared_rig, run, text, log):
    assert run(shared_rig.shell(text))[1] == log


@pytest.mark.parametrize("redirection", ["", "> /dev/stderr"])
def test_a_failure_carries_the_end_of_a_huge_log(shared_rig, run, redirection):
    result, log = run(shared_rig.shell(rf"head -c 50000000 /dev/zero {redirection}; printf 'Timeout \xff'; false"))
    assert len(log) == 50_000_009
    assert len(result["error_output"]) == ERROR_OUTPUT_BYTES
    assert result["error_output"].endswith("\0Timeout \ufffd")


@pytest.mark.parametrize(
    ("text", "exit_code", "message"),
    [
        ("exit 3", 3, "exit status 3"),
        ("false | cat; echo done", 1, "exit status 1"),
        ("kill -KILL $$", 137, "ended by SIGKILL"),
        ("kill -40 $$", 168, "ended by signal 40"),
        ("sh -c 'kill -TERM $$'; true", 143, "exit status 143 (SIGTERM)"),
        ("kill 0", 143, "ended by SIGTERM"),
    ],
)
def test_a_failure_says_how_the_script_ended(shared_rig, run, text, exit_code, message):
    result, _ = run(shared_rig.shell(text))
    assert (result["outcome"], result["exit_code"], result["message"]) == ("error", exit_code, message)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"cwd": "/no/such"}, 'cannot enter the working directory "/no/such": No such file'),
        ({"command": ["no-such-python"]}, 'cannot find an executable "no-such-python" on PATH'),
        ({"command": ["./venv/python"]}, 'cannot find an executable "./venv/python" from /'),
        ({"env": {"a": "1", "big": "x" * 3_000_000}}, 'too large, "big" most of all'),
        ({"env": {"v": "a\0b"}}, '"v" holds a NUL character'),
        ({"args": ["a", "\0"]}, "argument 2 holds a NUL character"),
        ({"env": {"a=b": "1"}}, "illegal environment variable name"),
        ({"env": {"v": "\ud800"}}, "surrogates not allowed"),
        ({"script": "/dev/null/task.sh"}, "Not a directory"),
        ({"files": {"folder": "/no/such", "names": ["a"]}}, "cannot copy the published files: "),
    ],
)
def test_a_job_that_cannot_start_says_why_and_spares_the_runner(shared_rig, run, changes, message):
    _, runner = run(shared_rig.shell("echo $PPID"))
    result, log = run(shared_rig.shell("true > /dev/stderr", **changes))
    assert result["outcome"] == "error"
    assert message in result["message"]
    assert log.decode() == result["error_output"] == f"dawnline: {result['message']}\n"
    assert run(shared_rig.shell("echo $PPID"))[1] == runner
    shared_rig.until(lambda: not shared_rig.attempt_folders())


def test_a_disk_that_takes_no_more_fails_the_job_and_spares_the_runner(rig, engine):
    runner = rig.runner()
    engine.run(rig.shell("true"), 1)
    _, most = runner.rlimit(resource.RLIMIT_FSIZE)
    runner.rlimit(resource.RLIMIT_FSIZE, (10, most))
    assert "File too large" in engine.run(rig.shell("touch ran; # longer than the limit"), 2)["message"]
    assert not rig.exists("ran")
    runner.rlimit(resource.RLIMIT_FSIZE, (most, most))
    assert engine.run(rig.shell("true"), 3)["outcome"] == "success"


def test_a_home_that_cannot_be_written_fails_the_job(rig, engine):
    rig.home.attempts.touch()
    assert "cannot record the attempt" in engine.run(rig.shell("touch ran"))["message"]
    assert not rig.exists("ran")


def test_the_interpreter_is_sought_on_the_path_of_the_task_first(rig, engine):
    (rig.work / "bin").mkdir()
    (rig.work / "bin/sh").write_text("#!/bin/sh\necho own")
    (rig.work / "bin/sh").chmod(0o755)
    engine.run(rig.shell("echo system", command=["sh"], env={"PATH": "bin"}), 1)
    engine.run(rig.shell("echo system", env={"PATH": "bin"}), 2)
    assert (rig.log(1), rig.log(2)) == ("own\n", "system\n")


def test_a_burst_of_scripts_does_not_use_up_the_runner_s_descriptors(rig, engine):
    engine.run(rig.shell("true"), 1000)
    runner = rig.runner()
    runner.rlimit(resource.RLIMIT_NOFILE, (256, 256))
    runner.suspend()
    engine.executor.start([(n, rig.shell(f"echo {n}")) for n in range(1, 151)])
    runner.resume()
    assert {engine.result(n).get("message") for n in range(1, 151)} == {None}
    assert [rig.log(n) for n in range(1, 151)] == [f"{n}\n" for n in range(1, 151)]
