"""Workbooks that were not exported: typed by people, or written by other programs."""

import copy
import io
import struct
import time as clock
from datetime import date, datetime, time
from zipfile import ZIP_DEFLATED, ZipFile

import pytest

from dawnline.project.excel import layout
from tests.project.excel.books import book, set_cell

TYPED = {
    "作业": [
        [
            "作业名称",
            "调度类型",
            "开始时间",
            "结束时间",
            "调度间隔",
            "间隔单位",
            "状态",
            "并行度",
            "优先级",
            "cron表达式",
            "是否隐藏",
        ],
        ["订单", "scheduled", date(2026, 1, 1), "2026/12/31", None, None, "published", 3, 1, "0 0 2 * * ?", True],
        [
            "轮询",
            "scheduled",
            datetime.fromisoformat("2026-01-01 00:30"),
            None,
            2,
            "Hours",
            "published",
            *[None] * 3,
            True,
        ],
        ["清理", "ad-hoc", None, None, None, None, "published", None, None, None, True],
    ],
    "作业配置": [["作业名称", "类型", "名称", "值"], ["订单", 1, "region", "east"], ["订单", -1, "重试次数", 2]],
    "任务组": [["作业名称", "任务组名称", "类型"], ["订单", "抽取", "basic"]],
    "任务": [
        [
            "作业名称",
            "任务名称",
            "任务类型",
            "命令",
            "工作空间",
            "HDFS工作空间",
            "是否在hdfs",
            "token",
            "请求方式",
            "位置",
            "任务组",
        ],
        ["订单", "取数", "command", "scripts/get.sh", None, None, True, None, None, "298.0,45.0,180.0,40.0", "抽取"],
        ["订单", "汇总", "sql", "select :'region'", None, None, True],
        ["订单", "任一", "merge"],
        ["订单", "抢跑", "trigger"],
        ["订单", "收尾", "job", "清理"],
        ["轮询", "看", "python", "print(1)", None, None, True],
        ["清理", "删", "command", "echo 1 > /dev/null", None, None, True],
        ["清理", "搬", "etl", "raw"],
    ],
    "任务依赖": [
        ["作业名称", "任务名称", "依赖任务", "依赖类型"],
        ["订单", "汇总", "取数", "strong"],
        ["订单", "任一", "取数", "weak"],
        ["订单", "任一", "汇总", "strong"],
        ["订单", "收尾", "任一", "strong"],
        ["订单", "收尾", "抢跑", "strong"],
    ],
    "任务配置": [
        ["作业名称", "任务名称", "配置类型", "名称", "值", "来源", "是否需要"],
        ["订单", "取数", 0, "rows", None, "自定义"],
        ["订单", "取数", 0, "ok", None, "执行结果"],
        ["订单", "取数", 1, "at", time(22, 0), "常量", True],
        ["订单", "汇总", 1, "top", "select 1", "SQL返回值"],
        ["订单", "汇总", -1, "关键字", "TimeOut"],
        ["订单", "汇总", -1, "重试次数", 3],
        ["订单", "汇总", 10, "星期", "mon"],
        ["订单", "汇总", 10, "星期", "thu"],
        ["订单", "汇总", 20, None, "失败并忽略下游"],
    ],
}


@pytest.fixture
def typed(site):
    site.write("scripts/get.sh", "export rows=1")
    site.write("datasets/raw.yaml", "refresh: {from: {file: a.csv}}")
    return {name: [row + [None] * (len(rows[0]) - len(row)) for row in rows] for name, rows in TYPED.items()}


def test_the_layout_of_the_older_scheduler_imports(site, typed):
    assert site.take(typed).notes == []
    workflows = {name: each.workflow for name, each in site.checked().items()}
    orders, tasks = workflows["订单"], workflows["订单"].tasks
    assert (orders.schedule, orders.start, orders.end) == ("0 0 2 * * ?", date(2026, 1, 1), date(2026, 12, 31))
    assert (orders.task_limit, orders.priority, orders.params["region"].value) == (3, 1, "east")
    assert next(workflows["轮询"].timetable.after(0)).at.isoformat() == "2026-01-01T00:30:00+00:00"
    assert workflows["轮询"].schedule.interval == 7200
    assert not workflows["清理"].fires
    assert [task.type for task in workflows["清理"].tasks.values()] == ["shell", "refresh"]

    get, build = tasks["取数"], tasks["汇总"]
    assert (get.settings["shell"], get.group, get.position.x) == ({"file": "scripts/get.sh"}, "抽取", 298)
    assert (get.outputs, get.measures, get.retry.times) == (("rows", "ok"), {"ok": "result"}, 2)
    assert get.params["at"].value == "22:00"
    assert (build.settings["sql"], build.retry.times, build.retry.matching) == ("select :'region'", 3, ("TimeOut",))
    assert (build.precondition.weekday, build.precondition.otherwise) == ("mon,thu", "fail")
    assert "top: {query: select 1}" in site.text("订单")
    assert (tasks["任一"].join, tasks["任一"].after) == ("any", {"取数": "finished", "汇总": "success"})
    assert (tasks["收尾"].calls, tasks["收尾"].after) == ("清理", {"任一": "success", "抢跑": "trigger"})


def in_english(name, rows):
    sheet = next(each for each in layout.SHEETS if each.zh == name)
    return sheet.en.upper(), [[sheet.by_header[layout.folded(each)].en.lower() for each in rows[0]], *rows[1:]]


def each_cell(change):
    return lambda name, rows: (name, [[change(cell) for cell in row] for row in rows])


HABITS = {
    "english": in_english,
    "columns reversed": lambda name, rows: (name, [row[::-1] for row in rows]),
    "titles": lambda name, rows: (name, [["作业"], ["制表", date(2026, 1, 1)], [], *rows]),
    "margins": lambda name, rows: (name, [[], [], *([None, None, *row] for row in rows)]),
    "empty rows": lambda name, rows: (name, [each for row in rows for each in (row, [], [" "])]),
    "header repeated": lambda name, rows: (name, [*rows[:2], rows[0], *rows[2:]]),
    "both languages": lambda name, rows: (name, [rows[0], in_english(name, rows)[1][0], *rows[1:]]),
    "marked headers": lambda name, rows: (f" {name} ", [[f"*{each}（必填）" for each in rows[0]], *rows[1:]]),
    "stray spaces": each_cell(lambda cell: f"\u3000{cell} \xa0" if isinstance(cell, str) else cell),
    "all text": each_cell(
        lambda cell: cell and (str(cell).removesuffix(":00") if isinstance(cell, datetime | time) else str(cell))
    ),
}


@pytest.mark.parametrize("habit", HABITS)
def test_a_habit_changes_nothing(site, typed, habit):
    plan = site.plan(dict(HABITS[habit](name, rows) for name, rows in copy.deepcopy(typed).items()))
    assert (plan.problems, plan.notes) == ([], [])
    assert len(plan.files) == 3
    assert plan.files == site.plan(typed).files


def test_a_merged_name_counts_for_each_of_its_rows(site, typed):
    expected = site.plan(typed).files
    for row in typed["任务"][1:6]:
        row[0] = None
    merged = book(typed, lambda workbook: workbook.get_worksheet_by_name("任务").merge_range("A2:A6", "订单"))
    assert site.plan(merged).files == expected


def test_a_time_of_day_bounds_the_runs(site, typed):
    set_cell(typed["作业"], "开始时间", datetime.fromisoformat("2026-03-01 01:00"), 作业名称="订单")
    set_cell(typed["作业"], "结束时间", "2026-03-03 23:59:59", 作业名称="订单")
    assert [note.message for note in site.take(typed).notes] == [
        "2026-03-01 01:00 makes 2026-02-28 the first business date",
        "2026-03-03 23:59:59 makes 2026-03-02 the last business date",
    ]
    assert [slot.at.day for slot in site.checked()["订单"].workflow.timetable.after(0)] == [1, 2, 3]


@pytest.mark.parametrize("path", ["hdfs://nn:9000/flow/scripts/get.sh", "/scripts/get.sh", "D:\\etl\\scripts\\get.sh"])
def test_a_path_from_elsewhere_is_found_in_the_project(site, typed, path):
    set_cell(typed["任务"], "命令", path, 任务名称="取数")
    (note,) = site.take(typed).notes
    assert note.message.endswith('is taken to be the project\'s "scripts/get.sh"')
    assert list(site.checked()["订单"].files) == ["scripts/get.sh"]


def test_what_is_not_read_or_not_shown_is_told(site, typed):
    typed["说明"] = [["请勿修改"]]
    typed["作业"][0].append("审批人")
    typed["作业"][1] += ["张三", "待定"]
    typed["任务组"].append(["订单", "空的", "basic"])
    set_cell(typed["作业"], "状态", "unpublished", 作业名称="清理")
    set_cell(typed["任务"], "token", "s3cret", 任务名称="看")

    def hide(workbook):
        workbook.get_worksheet_by_name("任务").set_row(2, options={"hidden": True})
        workbook.get_worksheet_by_name("任务依赖").hide()

    assert {str(note.cell) for note in site.take(book(typed, hide)).notes} == {
        "sheet 说明",
        "sheet 作业, row 1, column L (审批人)",
        "sheet 作业, row 2, column M",
        "sheet 作业, row 4, column G (状态)",
        "sheet 任务, row 3",
        "sheet 任务, row 7, column H (token)",
        "sheet 任务依赖",
        "sheet 任务组, row 3, column B (任务组名称)",
    }
    assert site.checked()["订单"].workflow.tasks["汇总"].type == "sql"
    assert "s3cret" not in site.text("轮询")


MISTAKES = [
    ("作业", "J2", "0 0 25 * * ?", "hour 25 is out of range"),
    ("作业", "B4", "scheduled", "needs a cron expression or an interval"),
    ("作业", "C2", "01/02/2026", "is not a time"),
    ("作业", "C2", 46023, "is not a time"),
    ("作业", "C3", None, "an interval counts from the start time"),
    ("作业", "C3", "1.1.2026 00:30", "is not a time"),
    ("作业", "F3", "Weeks", "is not one of Hours, Minutes, Seconds, Days"),
    ("作业", "E2", 5, "not both"),
    ("作业", "H2", 1.5, "must be a whole number"),
    ("作业", "J1", "cron表达示", 'did you mean "cron表达式"'),
    ("作业", "K1", "Cron", "means the same as column J"),
    ("作业配置", "A2", "定单", "the sheet of workflows has no"),
    ("作业配置", "B2", 10, "is not one of 1, -1, setting, yaml"),
    ("作业配置", "D2", 12345678901234567890, "only 15 digits"),
    ("作业配置", "D2", "x" * 32_767, "may have been cut short"),
    ("作业配置", "D3", "often", "must be a whole number"),
    ("任务", "C3", "sqll", 'did you mean "sql"'),
    ("任务", "D2", "scripts/gte.sh", 'there is no file "scripts/gte.sh"; did you mean "get.sh"'),
    ("任务", "D2", "/flow/none.sh", 'there is no file "flow/none.sh"'),
    ("任务", "D2", "../outside.sh", "leads outside the project"),
    ("任务", "D3", "sql/月 报.sql", 'there is no file "sql/月 报.sql"'),
    ("任务", "D3", "select ${regoin}", 'did you mean "region"'),
    ("任务", "D3", None, "the cell is empty"),
    ("任务", "D4", "echo", "a merge task runs nothing"),
    ("任务", "D6", "清扫", "清扫"),
    ("任务", "B9", "删", "is already given in sheet 任务, row 8, column B"),
    ("任务", "B7", "a b", "is not a name"),
    ("任务", "J2", 298450, "is not a position"),
    ("任务依赖", "C3", "取", "which does not exist"),
    ("任务依赖", "A3", None, "the cell is empty"),
    ("任务依赖", "D3", "soft", "is not one of strong, weak"),
    ("任务配置", "B4", "取书", "the sheet of tasks has no"),
    ("任务配置", "D4", "PATH", "the shell or the system relies on"),
    ("任务配置", "D8", "季度", "is not one of month"),
]


@pytest.mark.parametrize(("sheet", "cell", "value", "words"), MISTAKES, ids=range(len(MISTAKES)))
def test_a_mistake_is_named_by_its_cell(site, typed, sheet, cell, value, words):
    typed[sheet][int(cell[1]) - 1][ord(cell[0]) - ord("A")] = value
    (problem,) = site.refusal(typed)
    assert problem.startswith(f"sheet {sheet}, row {cell[1]}, column {cell[0]} ("), problem
    assert words in problem


def test_all_mistakes_are_told_at_once(site, typed):
    typed["任务配置"] += [["订单", "取数", "setting", "timeuot", "1h"], ["订单", "取数", "yaml", "args", "[a, [b]]"]]
    typed["任务依赖"].append(["订单", "取数", "收尾", "weak"])
    set_cell(typed["任务"], "任务类型", "java", 任务名称="看")
    places = {problem.partition(": ")[0] for problem in site.refusal(typed)}
    assert len(places) == 4
    assert places > {
        "sheet 任务, row 7, column C (任务类型)",
        "sheet 任务配置, row 11, column D (名称)",
        "sheet 任务配置, row 12, column E (值)",
    }


def test_a_problem_in_a_script_is_shown_at_the_cell_that_names_it(site, typed):
    site.write("sql/sum.sql", "select 1;\nselect ${regoin}")
    set_cell(typed["任务"], "命令", "sql/sum.sql", 任务名称="汇总")
    (problem,) = site.refusal(typed)
    assert problem.startswith('sheet 任务, row 3, column D (命令): sql/sum.sql:2: "regoin" is not a parameter')


@pytest.mark.parametrize(
    ("stored", "words"), [("", "no stored result"), (0, "no stored result"), ("#REF!", "holds the error #REF!")]
)
def test_a_formula_without_a_result_is_refused(site, typed, stored, words):
    def formula(value):
        return book(typed, lambda book: book.get_worksheet_by_name("作业配置").write_formula("D2", "=A1", None, value))

    (problem,) = site.refusal(formula(stored))
    assert problem.startswith("sheet 作业配置, row 2, column D (值): ")
    assert words in problem
    site.take(formula("west"))
    assert site.checked()["订单"].workflow.params["region"].value == "west"


def test_a_misspelt_or_missing_sheet_or_header_is_refused(site, typed):
    typed["任务依赖表"] = typed.pop("任务依赖")
    typed["任务配置"][0][1] = "节点"
    del typed["作业"]
    assert site.refusal(typed) == [
        'sheet 任务依赖表: no sheet has this name; did you mean "任务依赖"?',
        'the workbook has no sheet "作业" or "Workflows"; start from the template',
        'sheet 任务配置, row 1: the header has no column "任务名称" or "Task"; add it, or fix its name',
    ]


def with_part(data, name, change):
    file = io.BytesIO()
    with ZipFile(io.BytesIO(data)) as old, ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as new:
        for each in sorted(old.namelist(), key=name.__eq__):
            new.writestr(each, change(old.read(each)) if each == name else old.read(each))
    return file.getvalue()


def understated(data):
    """Its last part claims to be small."""
    at = data.rindex(b"PK\x01\x02") + 24
    return data[:at] + struct.pack("<I", 1000) + data[at + 4 :]


def test_what_is_too_large_or_no_workbook_is_refused_quickly(site, typed):
    sound, first = book(typed), "xl/worksheets/sheet1.xml"
    bomb = with_part(sound, first, lambda part: part + b" " * 2**26)
    far = book(typed, lambda workbook: workbook.worksheets()[0].write("XFD1048576", "x"))
    echoes = book(typed | {"任务组": [["x" * 32_000] * 50] * 50})
    entities = with_part(
        sound, first, lambda part: part.replace(b"<worksheet", b'<!DOCTYPE a [<!ENTITY b "c">]><worksheet')
    )
    for data, words in [
        (b"", "not an .xlsx workbook"),
        (b"a,b\n1,2\n", "not an .xlsx workbook"),
        (sound[:2000], "damaged"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), "an .xls file, or one with a password"),
        (bytes(2**24 + 1), "over 16 MiB"),
        (bomb, "unpacked, the workbook is over 64 MiB"),
        (understated(bomb), "damaged"),
        (far, "spans 1,048,576 rows and 16,384 columns"),
        (echoes, "over 64 MiB of text"),
        (entities, "damaged"),
    ]:
        began = clock.process_time()
        (problem,) = site.refusal(data)
        assert words in problem
        assert clock.process_time() - began < 2
