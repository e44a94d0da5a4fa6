"""Text that looks like a date macro or a parameter is filled in, or `check` refuses it."""

import json
from datetime import date

import pytest

from dawnline.errors import InputError
from dawnline.project.editing.previews import preview


def workflow(task, **params):
    return json.dumps({"schedule": "daily 02:00", "params": {"day": "monday", **params}, "tasks": {"t": task}})


def rendered(folder, task, given=None, **params):
    assert folder.problems(w=workflow(task, **params)) == []
    project = folder.load()
    (slot,) = project.workflows["w"].definition.workflow.timetable.on_date(date(2026, 3, 5))
    return preview(project, "w", "t", slot, 0, given or {})


@pytest.mark.parametrize("kind", ["sql", "shell", "python"])
def test_every_kind_of_script_takes_the_same_macros(folder, kind):
    macros = "$[yyyyMMddHH-1/24] $[timestamp(yyyyMMdd000000)] $[year_week(yyyy-MM-dd)] $[yyyy-M-d]"
    escaped = "$$[yyyyMMdd] $$[add_month(yyyyMM,1)] $$[mm]"
    text, _ = rendered(folder, {kind: f"x('{macros} {escaped}')"})
    assert text == "x('2026030601 1772755200 2026-10 2026-3-6 $[yyyyMMdd] $[add_month(yyyyMM,1)] $[mm]')"


@pytest.mark.parametrize("dialect", ["duckdb", "postgres", "mysql", "hive"])
def test_sql_takes_the_date_names_without_braces(folder, dialect):
    sql = "select ($bizdate,$gmtdate), '$bizmonth', '$$day $$bizdate $$HOME' from t_$cyctime -- $day"
    text, _ = rendered(folder, {"sql": sql, "dialect": dialect})
    assert text == "select (20260305,20260306), '202602', '$day $bizdate $$HOME' from t_20260306020000 -- $day"


def test_a_parameter_may_keep_the_name_of_a_dataworks_date(folder):
    text, values = rendered(
        folder, {"sql": "select '${bizmonth}', $bizmonth"}, bizmonth="${yyyymm}", gmtdate="$gmtdate"
    )
    assert (text, values["gmtdate"]) == ("select '202603', 202603", "20260306")


def test_a_second_dollar_keeps_the_text_in_a_value(folder):
    _, values = rendered(folder, {"noop": True}, v="$$day $${day} $$bizdate $$[yyyy-MMM] pa$$word $HOME")
    assert values["v"] == "$day ${day} $bizdate $[yyyy-MMM] pa$$word $HOME"


@pytest.mark.parametrize(
    ("task", "message"),
    [
        ({"sql": "select 1 where ds='$day'"}, "write ${day} for the value, or $$day inside quotes for the text"),
        ({"sql": "select * from ods_$day"}, "write ${day}"),
        ({"sql": "select '$bizdate_iso'"}, "write ${bizdate_iso}"),
        ({"sql": "select '$bizdate_v2'"}, "write ${bizdate}"),
        ({"sql": "select '$[day]'"}, "write ${day}"),
        ({"sql": "select '$[add_month(yyyyMMdd,-1)]'"}, 'did you mean "add_months"? Or write $$[add_month'),
        ({"sql": "select '$[yyyy-MMM-dd]'"}, "is not a date macro"),
        ({"sql": "select '$[M]'"}, "is not a date macro"),
        ({"sql": "select '$[yyyyMMdd-${day}]'"}, "nothing but a format and numbers"),
        ({"sql": "select '$(yyyyMMdd)'"}, "square brackets"),
        ({"sql": "select '$【yyyyMMdd】'"}, "square brackets"),
        ({"sql": "select ':day'"}, "write :'day'"),
        ({"sql": "select '{{ ds }}'"}, "write ${bizdate_iso}"),
        ({"sql": "select '$[%Y%m%d]'"}, "is not a date macro"),
        ({"sql": "select '$[MMM dd]'"}, "is not a date macro"),
        ({"sql": "select '${hivevar:bizdate}'"}, "no SET"),
        ({"python": "print('${day}')"}, 'write os.environ["day"] for the value, or "$" + "{day}" for the text'),
        ({"python": "import os\nos.system('ls')\nprint('ds=$bizdate')"}, 'os.environ["bizdate"]'),
        ({"python": "print(${day})"}, 'os.environ["day"]'),
        ({"python": "print('${yyyyMMdd-1}')"}, "square brackets"),
        ({"python": "import os\nos.system('echo $[add_month(yyyyMM,1)]')"}, "add_months"),
        ({"shell": "echo '${day}'"}, "between single quotes"),
        ({"shell": "x=\"$(echo '$day')\" # it's wrong"}, "between single quotes"),
        ({"shell": "cat <<'END' > q.sql\nselect $bizdate\nEND"}, "here-document"),
        ({"shell": "sed 's/@DAY@/${bizdate}/' a"}, "between single quotes"),
        ({"shell": "sed -i -e 's/a/b/; s|x|ds=$day|g' a"}, "between single quotes"),
        ({"shell": "load.sh {{ ds_nodash }}"}, 'write "${bizdate_iso}"'),
        ({"shell": "echo '{{ params.day }}'"}, 'write "${day}"'),
        ({"shell": "echo ${yyyy-MM-dd}"}, "not for a date"),
        ({"shell": "echo ${bizdate-1}"}, "does not add or subtract"),
        ({"shell": "echo $[add_month(yyyyMMdd,-1)]"}, "add_months"),
        ({"shell": "echo", "args": ["$[yyyyMMdd-n]"]}, "is not a date macro"),
        ({"shell": "echo", "env": {"A": "${day:-x}"}}, "write ${day}"),
        ({"shell": "echo", "on_kill": "stop '$day'"}, "between single quotes"),
        ({"wait": {"command": "test -e '/in/$day'"}}, "between single quotes"),
        ({"wait": {"file": "/in/$bizdate_done"}}, "write ${bizdate}"),
        ({"wait": {"query": "select '$day'"}}, "write ${day}"),
        ({"http": {"url": "http://127.0.0.1/$[yyyy-ww]"}}, "is not a date macro"),
        ({"sync": {"from": {"file": "$[yyyyQ].csv"}, "to": {"table": "t"}, "mode": "append"}}, "is not a date macro"),
        ({"sync": {"from": {"table": "t"}, "to": {"file": "{{ ds }}.csv"}, "mode": "replace"}}, "write ${bizdate_iso}"),
        ({"sync": {"from": {"file": "a.csv"}, "to": {"table": "t_$day"}, "mode": "append"}}, "write ${day}"),
        ({"noop": True, "params": {"v": "x/$day"}}, "cannot use another parameter"),
        ({"noop": True, "params": {"v": "$data_start"}}, "write ${data_start}"),
        ({"noop": True, "params": {"v": "${bizdate-1}"}}, "write ${bizdate}"),
        ({"noop": True, "params": {"v": {"value": "", "scheduled": "$[yyyy-MMM]"}}}, "is not a date macro"),
    ],
)
def test_what_would_stay_as_text_is_refused(folder, task, message):
    folder.expect(f"w.yaml:1: {message}", w=workflow(task))


@pytest.mark.parametrize(
    "task",
    [
        {"sql": "select '$[0].day', '$.day', $$day$$, $day$ a $day$, $1, '$days', '12:day' /* $day {{ ds }} */"},
        {"sql": "set hivevar:bizdate=1; select '${hivevar:bizdate}', '$${day}'", "dialect": "hive"},
        {"python": '"""Uses $day."""\n# and ${day}\nday = 1\nprint(f"${day}", "$" + "{day}", "${bdp.system.bizdate}")'},
        {"python": "import os\ncommand = 'echo $day'\nos.system(command)"},
        {"python": "import subprocess as s\ns.run('echo ${day}', shell=True)\ns.run(['bash', '-c', 'echo $day'])"},
        {"python": "from string import Template\nTemplate('$day').substitute(day=1)"},
        {"python": "con.execute('select $day', {'day': 1})"},
        {"shell": "echo \"ds='$day'\" \\$day '$''day' $[day + 1] ${day:-x} # '$day' $[yyyy-ww]"},
        {"shell": "cat <<END\nit's '$day'\nEND\necho \"$(date) '$day'\""},
        {"shell": "trap 'echo $day' EXIT\nseq 2 | xargs sh -c 'echo $day'\nenvsubst '$day' < a"},
        {"shell": "sed 's/${day}/x/; s/a/b/; s/$day/y/; /$day/d' a\nsed \"s/{{ ds }}/$bizdate/\" a"},
        {"shell": "echo '{''{ ds }}' '{{ .State }}' # {{ ds }}\ngrep '{{ ds }}' a"},
        {"shell": "yyyymmdd=1; yyyy=2\necho ${yyyymmdd} $[yyyy - n] ${summary} $(add_days 1)"},
        {"shell": "echo ${yyyymm}", "env": {"yyyymm": "$[yyyyMM]"}, "args": ["$day", "$HOME", "$[0]"]},
    ],
)
def test_what_has_another_meaning_passes(folder, task):
    assert folder.problems(w=workflow(task)) == []


def test_a_refusal_points_at_the_line_of_the_script(folder):
    folder.write("a.py", "import os\n\nprint('''\n${day}''')\n")
    folder.expect("a.py:4: ${day} would stay as text in Python", w=workflow({"python": {"file": "a.py"}}))


def test_a_label_and_a_stream_are_checked_too(folder):
    folder.write(
        "streams/s.yaml", "connection: f\nsavepoints: file:///s\nflink_sql: insert into a select '$day' from b"
    )
    folder.expect(
        "streams/s.yaml:3: write ${day}",
        "w.yaml:1: between single quotes",
        space="params: {day: x}\nconnections: {f: {url: 'flink://127.0.0.1:8081'}}",
        w="label: {shell: echo '$bizdate'}\ntasks: {t: {noop: true}}",
    )


def test_a_mistyped_macro_cannot_be_given_to_a_run(folder):
    with pytest.raises(InputError, match='did you mean "add_months"'):
        rendered(folder, {"noop": True}, {"day": "$[add_month(yyyyMMdd,-1)]"})
