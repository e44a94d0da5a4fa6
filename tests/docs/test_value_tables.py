"""Every table of example values in the manual is tested with `check`, `render` or `slots`.

A table is found by its header, or by a date macro in it. The test fails if a table has no test function here.
"""

import re
from datetime import date, datetime, timedelta

import pytest

from tests.docs.pages import code, place, tables

EXAMPLE_HEADERS = re.compile(r"Examples?\b.*|Spellings?|Schedule|Offset|Macro|Period|Written|URL|In a field|示例")
CHECKS = {}


def has_examples(table):
    has_values = table.header[-1] == "Gives" and all(re.fullmatch(r"`[^`]+`", row[-1]) for row in table.rows)
    has_macros = any("$[" in cell for row in table.rows for cell in row)
    return has_values or has_macros or any(map(EXAMPLE_HEADERS.fullmatch, table.header))


TABLES = [table for table in tables() if has_examples(table)]


def checks(page, *header):
    """For the table of a page whose header starts with these cells."""
    return lambda function: CHECKS.setdefault((page, header), function)


def keys_for(table):
    return [key for key in CHECKS if key[0] == table.page and table.header[: len(key[1])] == key[1]]


@pytest.mark.parametrize("table", TABLES, ids=place)
def test_a_table_says_what_the_commands_do(project, table):
    assert keys_for(table), f"write a function in this file that tries the examples under {table.header}"
    CHECKS[keys_for(table)[0]](project, table.rows)


def test_each_function_still_has_its_table():
    assert {key for table in TABLES for key in keys_for(table)} == CHECKS.keys()


def value_of(project, text):
    project.workflow(params={"v": text})
    return project.render()["params"]["v"]


def text_of(project, kind, text):
    project.workflow(task={kind: text}, params={"day": "monday", "name": "east", "region": "east", "n": "1"})
    return project.render()["text"]


def accepts(project, **keys):
    project.workflow(**keys)
    return project.problems() == []


@checks("dates.md", "Name", "Value", "Example")
def system_names(project, rows):
    for names, _, shown in rows:
        values = code(shown)
        for name, value in zip(code(names), values if len(values) > 1 else values * len(code(names)), strict=True):
            found = text_of(project, "sql", f"'${{{name}}}'").strip("'")
            assert len(found) == len(value) if name == "bdp.system.runtime" else found == value, name


@checks("dates.md", "Form")
def slot_macros(project, rows):
    for *_, example, gives in rows:
        (macro,), (value,) = code(example), code(gives)
        assert value_of(project, macro) == value
        for kind in ("sql", "shell", "python"):
            assert text_of(project, kind, f'x("{macro}")') == f'x("{value}")'


@checks("dates.md", "Value", "Gives")
def value_macros(project, rows):
    for macro, gives in rows:
        assert [value_of(project, each) for each in code(macro)] == code(gives)


@checks("dates.md", "Field")
def format_fields(project, rows):
    fields = {"year": ("", "2025"), "month": ("dd ", "11"), "day": ("", "15"), "hour": ("", "02")}
    fields |= {"minute": ("HH ", "30"), "second": ("", "00")}
    for field, spellings in rows:
        before, value = fields[field]
        for spelling in code(spellings.partition(", or in a format")[0]):
            found = value_of(project, f"$[{before}{spelling}]").split()[-1]
            assert found == value[-4 if len(spelling) == 4 else -2 :], spelling


@checks("dates.md", "In", "Refused")
def unfilled(project, rows):
    for kind, refused, for_value, literal in ([code(cell)[0] for cell in row] for row in rows):
        assert not accepts(project, task={kind: refused}, params={"day": "monday"}), refused
        assert "$" not in text_of(project, kind, for_value) or kind == "shell"
        assert text_of(project, kind, literal) == literal.replace("$$", "$")


@checks("dates.md", "`label`")
def labels(project, rows):
    for label, _, gives in rows:
        project.write(
            "workflows/w.yaml", f"schedule: daily 02:30\nlabel: {code(label)[0]}\ntasks: {{t: {{noop: true}}}}"
        )
        assert [project.render()["params"]["flow_batch_date"]] == code(gives)


@checks("dates.md", "Macro")
def ambiguous(project, rows):
    for refused, _, clear in rows:
        assert not any(accepts(project, params={"v": macro}) for macro in code(refused))
        assert all("$" not in value_of(project, macro) for macro in code(clear))


@checks("dates.md", "Kind", "Spellings")
def spellings(project, rows):
    spelt = {kind: code(cell) for kind, cell in rows}
    assert spelt.keys() == {"date", "time", "duration", "time zone"}
    dates(project, spelt["date"])
    assert all(accepts(project, wait_limit=each) for each in spelt["duration"])
    assert all(accepts(project, timezone=each.upper()) for each in spelt["time zone"])
    clocks, offsets = spelt["time"][:2], ["", *spelt["time"][2:]]
    for time in (
        f"2026-03-05{'' if clock[0] == 'T' else ' '}{clock}{offset}" for clock in clocks for offset in offsets
    ):
        assert accepts(project, schedule={"interval": "1h", "from": time})


def dates(project, spelt):
    project.workflow()
    assert {project.render("--date", each)["bizdate"] for each in spelt} == {"2026-03-05"}


@checks("cli.md", "What", "Spelling")
def arguments(project, rows):
    spelt = {what.partition(",")[0]: code(cell) for what, cell in rows}
    dates(project, spelt["A date"])
    project.workflow(schedule="daily 02:00")
    assert {project.render("--slot", each)["slot"] for each in spelt["A time"]} == {"2026-03-06T02:00:00+08:00"}


@checks("sql.md", "Write", "For")
def sql_placeholders(project, rows):
    for written in (each for row in rows for each in code(row[0])):
        found = text_of(project, "sql", f"select {written}" if written[0] == ":" else f"select '{written}'")
        if written.startswith("$$"):
            assert written[1:] in found
        else:
            assert found.removeprefix("select ").strip("'") in ("east", "2025-11-14", "20251114"), written


@checks("scripts.md", "In", "What is filled in")
def script_placeholders(project, rows):
    (_, filled, left_alone), _ = rows
    assert "$" not in text_of(project, "shell", " ".join(code(filled)))
    kept = " ".join(each for each in code(left_alone) if each[0] == "$")
    assert text_of(project, "shell", f"echo {kept}") == f"echo {kept}"


@checks("schedules.md", "Schedule")
def schedules(project, rows):
    for schedule in (each for row in rows for each in code(row[0])):
        project.workflow(schedule=schedule, start="2026-01-01", calendar="US" if "work" in schedule else None)
        (slot,) = project.slots("2026-03-05 15:00")
        assert slot["slot"][11:16] in re.findall(r"\d\d:\d\d", schedule) or "02:00" not in schedule


@checks("schedules.md", "In a field")
def cron_fields(project, rows):
    for term in (each for row in rows for each in code(row[0])):
        if re.match("FRI", term):
            schedule = f"0 0 2 ? * {term}"
        elif re.match("NOV", term):
            schedule = f"0 2 1 {term} *"
        else:
            schedule = f"0 0 2 {term} * ?" if re.search("[LW]", term) else f"0 {term} * * *"
        assert accepts(project, schedule=schedule), term


@checks("schedules.md", "The schedule fires")
def grains(project, rows):
    schedule = None
    for *_, example, period, bizdate in rows:
        schedule = next(iter(code(example)), schedule)
        day = re.search(r"(\d+) March", example)
        clock = re.findall(r"\d\d:\d\d", example)[-1]
        project.workflow(schedule=schedule)
        at = datetime.fromisoformat(f"2026-03-{int(day[1]) if day else 6:02} {clock}")
        (slot,) = project.slots(str(at - timedelta(seconds=1)))
        start, end, last = (datetime.fromisoformat(slot[key]) for key in ("data_start", "data_end", "bizdate"))
        assert slot["slot"].startswith(at.isoformat())
        assert bizdate == ("that day" if not day and last.day == at.day else f"{last.day} {last:%B}")
        hours, first = f"{start:%H:%M} to {end:%H:%M}".replace("to 00:00", "to 24:00"), f"{start.day} {start:%B}"
        whole = {1: first, 28: f"{start:%B}"}.get((end - start).days)
        assert period in ((whole,) if whole else (hours, f"{first}, {hours}"))


@checks("schedules.md", "`apply` reports")
def schedule_changes(project, rows):
    """What `apply` then does needs a past, and is tested with the timer."""
    for written in (each for row in rows for each in code(row[1])):
        key, _, value = written.rpartition(": ")
        assert accepts(project, **{key or "schedule": value}), written


@checks("schedules.md", "Offset")
def offsets(project, rows):
    project.workflow("up", schedule="30 * * * *")
    for offset in (each for row in rows for each in code(row[0])):
        assert accepts(project, depends_on={"workflow": "up", "offset": offset}), offset


def covered(slot, form):
    """The first and the last day of its period."""
    return f"{date.fromisoformat(slot['data_start'][:10]):{form}}", f"{date.fromisoformat(slot['bizdate']):{form}}"


@checks("calendars.md", "`for`")
def working_day_periods(project, rows):
    applies_to = None
    for cell, fires, period, bizdate in rows:
        applies_to = next(iter(code(cell)), applies_to)
        project.workflow(schedule="daily 02:00", calendar={"name": "CN", "for": applies_to})
        week = {f"{datetime.fromisoformat(each['slot']):%A}": each for each in project.slots("2026-03-08 00:00", 5)}
        first, last = covered(week[fires], "%A")
        assert (period, bizdate) == (last if first == last else f"{first} to {last}", last)


@checks("calendars.md", "`on_day_off`")
def moved_slots(project, rows):
    for choice, at, period, bizdate in rows:
        project.workflow(schedule="monthly 1 02:00", calendar={"name": "US", "on_day_off": code(choice)[0]})
        (slot,) = project.slots("2026-01-15 00:00")
        found = slot["slot"][:16].replace("T", " "), " to ".join(covered(slot, "%F")), slot["bizdate"]
        assert found == (at, period, bizdate)


@checks("datasets.md", "Written")
def dataset_events(project, rows):
    for name in ("orders", "rates"):
        project.write(f"datasets/{name}.yaml", "")
    for line in (each for row in rows for each in code(row[0])):
        project.write("workflows/w.yaml", f"{line}\ntasks: {{t: {{sql: select * from orders}}}}")
        assert project.problems() == []


@checks("connections.md", "Database", "URL")
def urls(project, rows):
    for url in (each for row in rows for each in code(row[1])):
        project.write("dawnline.yaml", {"connections": {"db": {"url": url.replace("…", "user@host/database")}}})
        assert project.problems() == []
