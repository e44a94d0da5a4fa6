import pytest

TASKS = "tasks: {a: {noop: true}}\n"


def test_every_problem_is_told_at_once_in_order(folder):
    folder.write("sql/q.sql", "SELECT 1;\nSELECT '${regoin}'")
    assert folder.problems(
        space="limits: {task: 1}",
        orders="""
        colour: red
        schedule: daily 25:00
        params: {region: east}
        tasks:
          build:
            sql: {file: sql/q.sql}
            retry: many
          export:
            shel: echo
            after: [biuld]
        """,
        report=f"depends_on: order\n{TASKS}",
    ) == [
        'dawnline.yaml:1: unknown key "task"; did you mean "tasks"?',
        'sql/q.sql:2: "regoin" is not a parameter of task "build" of workflow "orders", nor an output that reaches it; '
        'did you mean "region"?',
        'workflows/orders.yaml:1: unknown key "colour"; remove it, or use description, owner, renamed_from, schedule, '
        "timer, timezone, lag, start, end, calendar, catchup, missed, label, params, depends_on, previous, "
        "wait_limit, deadline, on_datasets, max_parallel, task_limit, priority, on_failure, alerts, defaults or tasks",
        "workflows/orders.yaml:2: hour 25 is out of range; use 0-23",
        'workflows/orders.yaml:7: "retry" must be a whole number, not "many"',
        'workflows/orders.yaml:9: unknown key "shel"; did you mean "shell"?',
        'workflows/orders.yaml:10: task "export" comes after "biuld", which does not exist; did you mean "build"?',
        'workflows/report.yaml:1: there is no workflow "order" in this project to depend on; did you mean "orders"?',
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("shcedule: hourly", 'did you mean "schedule"?'),
        ("Schedule:", 'did you mean "schedule"?'),
        ("colour: red", 'unknown key "colour"'),
        ("schedule: [hourly, daily]", "has one schedule"),
        ("schedule: ''", "schedule"),
        ("schedule: every 3 days at 02:00", "start"),
        ("schedule: {interval: 90s}", '"from" is missing'),
        ("schedule: {interval: 90s, form: 2026-01-01}", 'did you mean "from"?'),
        ("schedule: {interval: 90s, from: noon}", '"noon" is not a time'),
        ("timer: maybe", '"timer" must be true or false, not "maybe"'),
        ("timezone: Asia/Shanghia", 'did you mean "Asia/Shanghai"?'),
        ("start: 2026-02-30", "is not a date"),
        ("start: 0001-01-01", "out of range"),
        ("end: 9999-12-31", "out of range"),
        ("start: [2026]", '"start" must be a date'),
        ("lag: -1", '"lag" must be at least 0'),
        ("lag: 1.5", '"lag" must be a whole number, not "1.5"'),
        ("max_parallel: 99999999999999999999999", '"max_parallel" must be at most 1,000,000'),
        ("wait_limit: 30", "has no unit"),
        ("wait_limit: 0s", '"wait_limit" must be more than 0'),
        ("missed: lastest", 'must be all, latest or none, not "lastest"; did you mean "latest"?'),
        ("owner: [a, b]", '"owner" must be text, not a list'),
        ('owner: "a\\0"', "NUL character"),
        ("params: [a]", '"params" must be a mapping'),
        ("params: {a: {valeu: 1}}", 'did you mean "value"?'),
        ("params: {a: {type: number, value: ten}}", '"ten" is not a number'),
        ("params: {a: {type: number, value: '$[yyyy-MM]'}}", "is not a number"),
        ("params: {a: {type: date, value: 2026-13-01}}", "is not a date"),
        ("params: {a: '$[mm]'}", "$[mm] is refused"),
        ("params: {a: x, b: '/data/${a}'}", "cannot use another parameter"),
        ("params: {a: '${bdp.system.bizdat}'}", 'did you mean "bdp.system.bizdate"?'),
        ("params: {my-name: 1}", "cannot name a variable"),
        ("params: {1st: 1}", "cannot name a variable"),
        ("params: {bizdate: 1}", "is a system name"),
        ("params: {DAWNLINE_X: 1}", "keeps for itself"),
        ("params: {PATH: /bin}", "relies on"),
        ("defaults: {after: a}", 'unknown key "after"'),
        ("defaults: {dialect: [hive]}", '"dialect" must be text'),
        ("depends_on: a/b/c", "does not name a workflow"),
        ("depends_on: up:load", "{workflow: name, task: name}"),
        ("depends_on: default/nowhere", 'no workflow "default/nowhere"'),
        ("depends_on: {task: a}", '"workflow" is missing'),
        ("depends_on: {worklow: up}", 'did you mean "workflow"?'),
        ("depends_on: [{workflow: up, task: laod}]", 'no task "laod" to depend on; did you mean "load"?'),
        ("depends_on: [{workflow: up, offset: [-7day,0]}]", "put it in quotes"),
        ("depends_on: [{workflow: up, offset: yesterday}]", "yesterday"),
        ("depends_on: [{workflow: far/away, offset: yesterday}]", "yesterday"),
        ("depends_on: [{workflow: up, offset: '{-1hour}'}]", "never selects"),
        ("depends_on: w", 'w -> w; use "previous"'),
    ],
)
def test_one_mistake_in_a_workflow_is_one_problem(folder, line, message):
    folder.expect(f"w.yaml:2: {message}", w=f"{TASKS}{line}", up="tasks: {load: {noop: true}}")


@pytest.mark.parametrize(
    ("task", "message"),
    [
        ("", "has no type"),
        ("echo hello", "has no type"),
        ("{retry: 1}", "put one of these keys under it: sql, shell, python, noop"),
        ("{copy: {from: a}}", 'unknown key "copy"'),
        ("{shell: ls, sql: select 1}", "is both shell and sql"),
        ("{shell: }", '"shell" has no value'),
        ("{shell: ' '}", "the script is empty"),
        ("{shell: [a, b]}", "a script is text or {file: path}"),
        ("{shell: {path: a.sh}}", 'unknown key "path"; remove it, or use file'),
        ('{shell: "a\\0b"}', "NUL character"),
        ("{sql: sql/a.sql}", "write sql: {file: sql/a.sql}"),
        ("{python: a.py}", "write python: {file: a.py}"),
        ("{shell: ls, depends_on: a}", 'use "after"'),
        ("{shell: ls, timeout: [1h]}", "a duration is one value"),
        ("{noop: false}", "can only be true"),
        ("{shell: ls, dialect: hive}", "a key of sql tasks, not of shell tasks"),
        ("{sql: select 1, args: [a]}", "a key of shell and python tasks"),
        ("{sql: select 1, dialect: hvie}", "hive"),
        ("{sql: select 1, connection: dw}", 'there is no connection "dw"'),
        ('{sql: "select \'open"}', ""),
        ("{sql: \"select '$[mm]'\"}", "$[mm] is refused"),
        ("{shell: ls, retry: {time: 1}}", 'did you mean "times"?'),
        ("{shell: ls, retry: {backoff: nan}}", '"backoff" must be a number'),
        ("{shell: ls, retry: {matching: ['']}}", 'an item of "matching" is empty'),
        ("{shell: ls, after: {a: sucess}}", 'did you mean "success"?'),
        ("{shell: ls, after: [a, {a: failure}]}", "two different edges"),
        ("{shell: ls, after: [[a]]}", "takes names of tasks"),
        ("{shell: ls, after: 'a, c'}", '"a, c" is not a name'),
        ("{shell: ls, after: b}", "cycle: b -> b"),
        ("{shell: ls, args: a b}", '"args" must be a list'),
        ("{shell: ls, args: [~]}", 'an item of "args" has no value'),
        ("{shell: ls, args: ['${HOME}']}", '"HOME" is not a parameter'),
        ("{shell: ls, args: ['$[mm]']}", "$[mm] is refused"),
        ("{shell: ls, cwd: 'data/${day}'}", '"day" is not a parameter'),
        ("{shell: ls, env: {PATH: '/opt/bin:$PATH'}}", "extend it in the script"),
        ("{shell: ls, env: {A=B: c}}", "cannot name a variable"),
        ("{shell: ls, env: {DAWNLINE_OUTPUT: c}}", "keeps for itself"),
        ("{shell: ls, outputs: [slot]}", "is a system name"),
        ("{shell: ls, on_kill: 'echo $[mm]'}", "$[mm] is refused"),
        ("{python: pass, interpreter: '\"python'}", "unclosed quote"),
        ("{python: 'print(\"${system.biz.day}\")'}", "is not a system name"),
        ("{shell: 'echo ${地区}', params: {地区: 华东}}", "$(printenv 地区)"),
        ("{shell: 'echo $地区', params: {地区: 华东}}", "$(printenv 地区)"),
    ],
)
def test_one_mistake_in_a_task_is_one_problem(folder, task, message):
    folder.expect(f"w.yaml:3: {message}", w=f"tasks:\n  a: {{noop: true}}\n  b: {task}\n  c: {{noop: true, after: b}}")


@pytest.mark.parametrize(
    ("space", "message"),
    [
        ("name: sales", 'unknown key "name"'),
        ("space: my team", "is not a name"),
        ("workdir: nowhere", 'there is no folder "nowhere"'),
        ("connections: {dw: {url: x, password_env: Y}}", "not the URL of a database"),
        ("connections: {warehouse: {limt: 2}}", 'did you mean "limit"?'),
        ("default_connection: dw", 'there is no connection "dw"'),
        ("defaults: {timeout: soon}", "is not a duration"),
        ("defaults: {dialect: hvie}", "hive"),
        ("params: {n: {type: number, value: x}}", "is not a number"),
        ("[", "YAML"),
    ],
)
def test_one_mistake_in_the_space_is_told_once_and_there(folder, space, message):
    queries = "tasks: {a: {sql: select 1}, b: {sql: select 2}}"
    folder.expect(f"dawnline.yaml:1: {message}", space=space, one=queries, two=queries)


QUERY = "tasks: {q: {sql: \"select '${region}'\"}}\n"
READER = "depends_on: {workflow: w, task: q, offset: '{-1hour}'}\n" + TASKS


@pytest.mark.parametrize(
    "files",
    [
        {"w": "tasks: [", "reader": READER},
        {"w": "- a list", "reader": READER},
        {"w": "schedule: hourly\ntaks: {q: {noop: true}}", "reader": READER},
        {"w": "schedule: hourly\ntasks: [q]", "reader": READER},
        {"w": "schedule: horly\ntasks: {q: {noop: true}}", "reader": READER},
        {"w": "shedule: hourly\ntasks: {q: {noop: true}}", "reader": READER},
        {"w": "schedule: every 3 days at 02:00\nstart: soon\n" + TASKS},
        {"w": "schedule: hourly\nlag: one\ntasks: {a: {shell: 'echo ${bdp.system.bizdate}'}}"},
        {"w": "parms: {region: east}\n" + QUERY},
        {"w": "params: {region: [east]}\n" + QUERY},
        {"w": "params: {a: 1}\nparams: {region: east}\n" + QUERY},
        {"w": QUERY, "space": "params: {region: east"},
        {"w": QUERY, "space": "param: {region: east}"},
        {"w": "tasks: {a: {shell: ls, output: n}, b: {sql: 'select ${n}', after: a}}"},
        {"w": "tasks: {a: {shel: ls, outputs: n}, b: {sql: 'select ${n}', after: a}}"},
        {"w": "tasks: {a: {shell: ls, outputs: n}, b: {sql: 'select ${n}', after: aa}}"},
        {"w": "tasks: {a: {shell: ls, outputs: n}, b: {sql: 'select ${n}', afer: a}}"},
        {"w": "tasks: {a: {sql: select 1, connection: dw}}", "space": "default_connection: dw\nconnections: {dw: {}}"},
    ],
)
def test_what_only_follows_from_a_problem_is_not_reported(folder, files):
    assert len(folder.problems(**files)) == 1


def test_problems_do_not_hide_each_other(folder):
    folder.expect(
        "w.yaml:1: out of range",
        "w.yaml:2: start 2026-03-05 is after end 2026-03-01",
        'w.yaml:5: "workflow" is missing',
        'w.yaml:6: no workflow "gone"',
        "w.yaml:8: is not a name",
        'w.yaml:9: "x" is not a parameter',
        'w.yaml:10: unknown key "colour"',
        'w.yaml:12: "" is not a name',
        'w.yaml:13: comes after "lost"',
        w="""
        schedule: daily 02:61
        start: 2026-03-05
        end: 2026-03-01
        depends_on:
          - {task: a}
          - gone
        tasks:
          bad name:
            sql: select ${x}
            colour: red
            after:
              - ''
              - lost
        """,
    )


@pytest.mark.parametrize("style", ["|", "|-", "|+", ">", "", "|  # why"])
def test_a_problem_in_a_script_points_at_its_own_line(folder, style):
    folder.expect(
        "w.yaml:5: $[mm] is refused",
        "w.yaml:8: $[hh24miss-1/24] is refused",
        'w.yaml:13: "nope" is not a parameter',
        w=f"""
        tasks:
          a:
            shell: {style}
              echo 中文
              echo $[mm]

                echo more
              echo $[hh24miss-1/24]
          b:
            sql: {style}
              SELECT 1,

                ${{nope}}
        """,
    )


def test_each_problem_in_sql_points_at_its_own_line(folder):
    folder.write("q.sql", "-- $[mm] is only talked about\nSELECT '$[mm]',\n  ${nope},\n  $[yyyy-MM-01]")
    folder.expect(
        "q.sql:2: $[mm] is refused",
        'q.sql:3: "nope" is not a parameter',
        "q.sql:4: $[yyyy-MM-01] is refused",
        "w.yaml:7: close the quote",
        w="""
        tasks:
          a: {sql: {file: q.sql}}
          b:
            sql: |
              SELECT 1;

              SELECT 'open
        """,
    )


def test_a_problem_in_a_script_file_points_into_it(folder):
    folder.write("a.py", "\ufeff# 中文\r\n\r\nprint('$[yyyy-MM-01]')\r\n".encode())
    folder.expect("a.py:3: is refused", w="tasks: {a: {python: {file: a.py}}, b: {python: {file: a.py}}}")


@pytest.mark.parametrize(
    "use",
    [
        "shell: 'echo ${bdp.system.bizdate}'",
        "python: 'print(${system.biz.date})'",
        "sql: \"select '${bdp.system.bizdate2}'\"",
        "shell: ls, args: ['${bdp.system.bizdate}']",
        "shell: ls, params: {day: '${bdp.system.bizdate}'}",
    ],
)
def test_day_before_names_need_that_business_date(folder, use):
    tasks = f"tasks: {{a: {{{use}}}}}\n"
    for schedule in ("schedule: hourly", "schedule: daily 02:00\nlag: 0"):
        folder.expect('w.yaml:1: set "lag: 1"', w=tasks + schedule)
    for schedule in ("", "schedule: hourly\nlag: 1", "schedule: monthly 1 02:00"):
        folder.expect(w=tasks + schedule)


def test_what_belongs_to_the_shell_or_the_database_passes(folder):
    folder.expect(
        w="""
        params: {地区: 华东, yyyymmdd: "${yyyymmdd}", home: "${HOME}", later: {type: number}}
        depends_on: other_space/anything
        tasks:
          a:
            shell: |
              # ${地区} cannot be used
              day=3; echo $[${day} - 1] ${HOME} $[0] "$(printenv 地区)" '${system.property}'
            args: ["${地区}", "${DAWNLINE_FILES}", "$${literal}", "${yyyymm-1}", "$[yyyyMMdd]", "$5"]
            outputs: rows
          b:
            after: a
            sql: |
              -- ${unknown}
              SELECT '$[0].a', '1'::int, '$${literal}', ${rows}, '${地区}', '${bizdate}'
        """
    )


def test_an_output_reaches_only_what_is_downstream(folder):
    folder.expect(
        'w.yaml:3: "n" is an output of "a", which task "b" does not come after',
        w="tasks:\n  a: {shell: ls, outputs: n}\n  b: {sql: 'select ${n}'}",
    )


def test_an_output_tie_is_told_once_where_it_arises(folder):
    folder.expect(
        'w.yaml:4: output "n" reaches task "c" from both "a" and "b"',
        w="""
        tasks:
          a: {shell: ls, outputs: n}
          b: {shell: ls, outputs: n}
          c: {noop: true, after: [a, b]}
          d: {noop: true, after: c}
        """,
    )


def test_each_cycle_is_told_with_its_path(folder):
    folder.expect(
        "a.yaml:1: workflows wait for each other in a cycle: a -> b -> c -> a",
        "w.yaml:3: tasks wait for each other in a cycle: x -> y -> x",
        "w.yaml:5: p -> q -> p",
        a=f"depends_on: b\n{TASKS}",
        b="tasks: {t: {noop: true, depends_on: default/c}}",
        c=f"depends_on: a\n{TASKS}",
        w="""
        tasks:
          behind: {noop: true, after: x}
          x: {noop: true, after: y}
          y: {noop: true, after: x}
          p: {noop: true, after: q}
          q: {noop: true, after: {p: failure}}
        """,
    )


def test_a_cycle_of_ten_thousand_tasks_is_found(folder):
    tasks = "".join(f"  t{n}: {{noop: true, after: t{(n + 1) % 10_000}}}\n" for n in range(10_000))
    folder.expect("w.yaml:2: t19 -> (9,960 more) -> t9980", w=f"tasks:\n{tasks}")


def test_thousands_of_wrong_names_are_all_told(folder):
    tasks = "".join(f"  task{n}: {{noop: true, after: gone{n}}}\n" for n in range(3000))
    assert len(folder.problems(w=f"tasks:\n{tasks}")) == 3000
