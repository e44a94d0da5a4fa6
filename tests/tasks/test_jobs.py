import json
import queue
import sys
from datetime import date
from itertools import count

import pytest

from dawnline.execution.executors.local import LocalExecutor
from dawnline.home import Home
from dawnline.model.definitions.task import Task
from dawnline.model.definitions.workflow import ShellLabel, Workflow
from dawnline.model.params.values import Value
from dawnline.tasks.base import Context
from dawnline.tasks.registry import task_type
from dawnline.tasks.shell import label_task

(SLOT,) = Workflow(schedule="daily 02:00", tasks={}).timetable.on_date(date(2026, 3, 5))
AWKWARD = '$(touch x) \'; "*" a=b\n中文'


class Bench:
    """Makes jobs, and runs them on the real executor."""

    def __init__(self, root):
        self.files, self.work, self.home = root / "files", root / "work", Home(root / "home")
        self.files.mkdir()
        (self.work / "sub").mkdir(parents=True)
        self.home.create()
        self._attempts = count(1)
        self._results = queue.Queue()
        self.executor = LocalExecutor(self.home, lambda _, result: self._results.put(result))
        values = {"awkward": Value(AWKWARD), "地区": Value("华东")}
        self.context = Context(SLOT, 0, values, str(self.work), str(self.files), "sales", "orders", "load", self._read)

    def job(self, keys=None, **settings):
        task = Task(type=next(iter(settings)), settings=settings, **(keys or {}))
        return task_type(task.type).prepare(task).job(self.context)

    def run(self, keys=None, **settings):
        attempt = next(self._attempts)
        names = [str(path.relative_to(self.files)) for path in self.files.rglob("*") if path.is_file()]
        job = self.job(keys, **settings) | {"files": {"folder": str(self.files), "names": names}}
        self.executor.start([(attempt, job)])
        return self._results.get(timeout=60), self.home.log(attempt).read_text().replace(f"{attempt}.files", "N.files")

    def _read(self, path):
        return (self.files / path).read_text()


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    bench = Bench(tmp_path_factory.mktemp("jobs").resolve())
    yield bench
    bench.executor.close()


@pytest.mark.parametrize(
    "script", ["false\necho done", "false | cat", "export n=$(cat missing)", "echo `false`", "cat <(false)", ". ./lib"]
)
def test_shell_stops_at_a_failure_unless_told_not_to(bench, script):
    (bench.work / "lib").write_text("readonly n=$(false)")
    assert bench.run(shell=script)[0]["outcome"] == "error"
    assert bench.run(shell=script, strict=False)[0]["outcome"] == "success"


@pytest.mark.parametrize(
    ("script", "log"),
    [
        ("day=3; echo $[${day} - 1]", "2\n"),
        ("echo $bizdate ${bdp.system.bizdate2} $[yyyyMMdd]", "20260305 2026-03-05 20260306\n"),
        ('printf %s "$awkward"', AWKWARD),
        ("printenv 地区", "华东\n"),
        ("echo $DAWNLINE_SPACE $DAWNLINE_WORKFLOW $DAWNLINE_TASK", "sales orders load\n"),
    ],
)
def test_what_a_shell_script_sees(bench, script, log):
    assert bench.run(shell=script)[1] == log
    assert not (bench.work / "x").exists()


def test_args_and_env_stay_single_values(bench):
    _, log = bench.run(
        python="import json, os, sys; print(json.dumps([sys.argv[1:], os.environ['A'], os.getcwd()]))",
        args=["${awkward}", "", "--day $[yyyy-MM-dd]", "${DAWNLINE_FILES}/a.csv"],
        env={"A": "${地区} ${bizdate}"},
        cwd="sub",
    )
    arguments = [AWKWARD, "", "--day 2026-03-06", f"{bench.home.attempts}/N.files/a.csv"]
    assert json.loads(log) == [arguments, "华东 20260305", f"{bench.work}/sub"]


def test_python_is_the_servers_and_logs_at_once_in_utf8(bench):
    script = "import os, sys; print(sys.executable, '中文'); os._exit(0)"
    assert bench.run(python=script, env={"LC_ALL": "C", "PYTHONUTF8": "0"})[1] == f"{sys.executable} 中文\n"


@pytest.mark.parametrize(
    "script",
    [
        "os.environ['rows'] = '42'",
        "os.environ.update(rows='42'); sys.exit()",
        "from gzip import open; os.environ['rows'] = '42'; os.chdir('/'); del os.environ['DAWNLINE_OUTPUT']",
        "import threading; threading.Timer(0.05, lambda: os.environ.update(rows='42')).start()",
        "os.environ['rows'] = '1'\nif os.fork() == 0: sys.exit()\nos.wait(); os.environ['rows'] = '42'",
        "os.environ['rows'] = '1'; file = open(os.environ['DAWNLINE_OUTPUT'], 'a'); print('rows=42', file=file)",
        "open(os.environ['DAWNLINE_OUTPUT'], 'w').write('rows=42'); os.environ['rows'] = '1'",
    ],
)
def test_python_gives_an_output_through_its_environment(bench, script):
    result, log = bench.run({"outputs": ["rows"]}, python=f"import os, sys\n{script}")
    assert result.get("outputs") == {"rows": "42"}, log


@pytest.mark.parametrize("value", [AWKWARD, "", "a\r\n\nb=1\n", "华东"])
def test_any_text_survives_pythons_environment(bench, value):
    result, _ = bench.run({"outputs": ["地区"]}, python=f"import os; os.environ['地区'] = {value!r}")
    assert result["outputs"] == {"地区": value}


def test_a_parameter_is_not_taken_for_pythons_output(bench):
    assert 'output "地区" was not set' in bench.run({"outputs": ["地区"]}, python="pass")[0]["message"]


@pytest.mark.parametrize(
    "script",
    [
        "'Its text.'\nimport os, sys\nprint(__name__, __doc__, __file__, sys.argv, sys.path[0])",
        "print([name for name in globals() if not name.startswith('__')])",
        "import multiprocessing as m\ndef f(x): return x * 2\nif __name__ == '__main__':\n"
        "    with m.get_context('spawn').Pool(1) as pool: print(pool.map(f, [1]))",
        "def f(): raise ValueError('bad')\nf()",
        "raise SystemExit(3)",
        "def",
    ],
)
def test_collecting_pythons_outputs_does_not_change_how_it_runs(bench, script):
    (bench.files / "job.py").write_text(script)
    plain, collecting = (bench.run({"outputs": each}, python={"file": "job.py"}, args=["-x"]) for each in ([], ["n"]))
    assert collecting[1].partition('dawnline: output "n"')[0] == plain[1]
    assert collecting[0].get("exit_code", 0) == plain[0].get("exit_code", 0)


@pytest.mark.parametrize(
    ("interpreter", "collects"),
    [("uv run python", True), ("/env/python3.9 -u", True), ("spark-submit", False), ("python -m pdb", False)],
)
def test_only_a_python_is_asked_for_its_environment(bench, interpreter, collects):
    assert ("-c" in bench.job({"outputs": ["n"]}, python="1", interpreter=interpreter)["command"]) == collects


def test_an_inline_script_can_import_a_published_file(bench):
    (bench.files / "shared.py").write_text("ANSWER = 42")
    assert bench.run(python="import shared; print(shared.ANSWER)")[1] == "42\n"


def test_a_script_file_is_copied_only_if_dates_are_filled_in(bench):
    (bench.files / "plain.sh").write_text("echo ${bizdate} $[0]")
    (bench.files / "dated.sh").write_text("echo $[yyyy]")
    plain, dated = (bench.job(shell={"file": name}) for name in ("plain.sh", "dated.sh"))
    assert (plain["script"], plain["text"]) == (f"{bench.files}/plain.sh", None)
    assert (dated["script"], dated["text"]) == (f"{bench.files}/dated.sh", "echo 2026")


@pytest.mark.parametrize(
    ("settings", "command", "exports"),
    [
        ({"shell": "ls"}, ["bash", "-eo", "pipefail"], True),
        ({"shell": "ls", "interpreter": "/opt/bin/bash -x"}, ["/opt/bin/bash", "-x", "-eo", "pipefail"], True),
        ({"shell": "ls", "interpreter": "sh"}, ["sh", "-e"], False),
        ({"shell": "ls", "interpreter": "perl"}, ["perl"], False),
        ({"python": "1", "interpreter": "uv run python"}, ["uv", "run", "python"], False),
        ({"python": "1", "interpreter": "'my env/python'", "cwd": "sub"}, ["WORK/my env/python"], False),
    ],
)
def test_interpreters(bench, settings, command, exports):
    job = bench.job(**settings)
    assert (job["command"], job["exports"]) == ([word.replace("WORK", str(bench.work)) for word in command], exports)


def test_a_script_gets_the_warehouse_only_if_it_names_it(bench):
    assert not bench.job(shell="ls")["warehouse"]
    assert bench.job({"connection": "warehouse"}, python="1")["warehouse"]


def test_on_kill_takes_dates(bench):
    assert bench.job(shell="ls", on_kill="cancel $[yyyy] $bizdate")["on_kill"] == "cancel 2026 $bizdate"


def test_a_shell_script_gives_outputs_either_way(bench):
    result, _ = bench.run({"outputs": ["a", "b"]}, shell='export a="$awkward"; echo b=x=1 >> "$DAWNLINE_OUTPUT"')
    assert result["outputs"] == {"a": AWKWARD, "b": "x=1"}


def test_a_sql_job_has_its_values_filled_in(bench):
    assert bench.job({"outputs": "n"}, sql="SELECT '${地区}', ${bizdate} AS n", dialect="Spark SQL", split=False) == {
        "kind": "sql",
        "targets": {"warehouse": {"kind": "warehouse", "url": "", "password": None}},
        "text": "SELECT '华东', 20260305 AS n",
        "dialect": "spark",
        "transaction": True,
        "stop_on_error": True,
        "split": False,
        "cwd": str(bench.work),
        "timezone": "UTC",
        "outputs": ["n"],
    }


@pytest.mark.parametrize(
    ("kind", "settings", "text"),
    [
        ("shell", {"shell": "echo $[yyyy] $bizdate"}, "echo 2026 $bizdate"),
        ("python", {"python": "print(${system.biz.date})"}, "print(20260305)"),
        ("sql", {"sql": "SELECT ${bizdate}"}, "SELECT 20260305"),
        ("noop", {}, ""),
    ],
)
def test_rendering(bench, kind, settings, text):
    assert task_type(kind).prepare(Task(type=kind, settings=settings)).render(bench.context) == text


@pytest.mark.parametrize("kind", ["shell", "python", "sql"])
def test_a_result_or_duration_is_not_asked_of_the_task(bench, kind):
    keys = {"outputs": ["ok", "rows", "took"], "measures": {"ok": "result", "took": "duration"}}
    assert bench.job(keys, **{kind: "x"})["outputs"] == ["rows"]


@pytest.mark.parametrize(
    ("line", "label"),
    [
        ('echo "${flow_batch_date%% *}"', "2026-03-06"),
        ('printf %s "$awkward"; echo noise >&2; exit', AWKWARD),
        ("printf 'a\\n\\n' # a comment )", "a\n"),
        ("cat <<END_OF_LABEL\n$[yyyyMMdd-1,'-']\nEND_OF_LABEL", "2026-03-05"),
        ("true", None),
        ("false; echo a", None),
        ("echo a; exit 3", None),
        ("yes", None),
    ],
)
def test_the_label_task_hands_on_what_its_line_prints(bench, line, label):
    task = label_task(ShellLabel(shell=line))
    result, _ = bench.run({"outputs": task.outputs}, **task.settings)
    assert result["outcome"] == ("success" if label else "error")
    assert result.get("outputs", {}).get("flow_batch_date") == label
