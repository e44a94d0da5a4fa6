"""A cache never hides a change or a problem. `folder.problems` also compares each check with a full check."""

import os
from random import Random

import pytest

from dawnline.project.load import file_reader

NOOP = "tasks: {t: {noop: true}}"
SCRIPTED = "params: {day: x}\ntasks: {t: {sql: {file: a.sql}}, u: {shell: 'true', files: [lib]}}"


@pytest.fixture
def known(folder):
    folder.write("a.sql", "select '${day}'")
    folder.write("lib/x.py", "")
    folder.expect(
        up="schedule: daily 02:00\ntasks: {t: {noop: true}, load: {noop: true}}",
        down=f"schedule: daily 03:00\ndepends_on:\n- {{workflow: up, task: load, offset: '(-1day,0]'}}\n{NOOP}",
        scripted=SCRIPTED,
    )
    return folder


def loaded(folder, **files):
    """Which workflows a sound project has to load. All come to what a full load gives."""
    folder.expect(**files)
    names, check = set(folder.incremental.loaded), folder.incremental
    project = folder.load()
    expected = {name: (file.path, file.definition.digest) for name, file in project.workflows.items()}
    assert {name: (each.path, each.digest) for name, each in check.workflows.items()} == expected
    assert (check.contents.seen, check.contents.blobs) == (project.contents.seen, project.blobs)
    return names


def test_only_what_has_changed_is_loaded(known):
    assert loaded(known) == set()
    assert loaded(known, new=f"depends_on: up\n{NOOP}") == {"new"}
    assert loaded(known, up="schedule: hourly\ntasks: {load: {noop: true}}") == {"up"}
    assert loaded(known, space="defaults: {retry: 2}") == {"up", "down", "scripted", "new"}


@pytest.mark.parametrize("path", ["a.sql", "lib/x.py", "lib/new.py", "lib/deep/new.py"])
def test_a_change_to_a_named_file_reaches_its_workflow(known, path):
    known.write(path, "-- edit")
    assert loaded(known) == {"scripted"}


def test_an_edit_that_keeps_size_and_time_is_seen(known):
    file = known.root / "workflows/up.yaml"
    before = file.stat()
    file.write_text(file.read_text().replace("02:00", "01:00"))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert loaded(known) == {"up"}


def test_a_moved_file_is_seen_and_a_copy_is_refused(known):
    known.write("workflows/a/scripted.yaml", SCRIPTED)
    known.expect("scripted.yaml:1: also named")
    (known.root / "workflows/scripted.yaml").unlink()
    loaded(known)


def test_a_workflow_that_was_not_loaded_can_be_published_as_it_was_checked(known):
    definition = known.load().workflows["scripted"].definition
    assert loaded(known) == set()
    known.add(scripted="tasks: [")
    known.write("a.sql", "later")
    assert known.incremental.published("scripted") == (definition.canonical, definition.files)


@pytest.mark.parametrize(
    ("up", "problem"),
    [
        (NOOP, "down.yaml:3: has no task"),
        (f"depends_on: down\n{NOOP[:-1]}, load: {{noop: true}}}}", "down.yaml:3: cycle"),
        ("tasks: [", "up.yaml:1: not valid YAML"),
        ("renamed_from: scripted\ntasks: {load: {noop: true}}", "up.yaml:1: still exists"),
    ],
)
def test_a_change_that_breaks_another_file_is_refused_each_time(known, up, problem):
    for _ in range(2):
        known.expect(problem, up=up)


def test_an_offset_is_checked_against_an_upstream_that_changes(known):
    known.expect(down=f"schedule: daily 03:00\ndepends_on: {{workflow: up, offset: '(-2hour,0]'}}\n{NOOP}")
    known.expect("down.yaml:2: never selects", up=f"schedule: daily 12:00\n{NOOP}")


def test_an_old_name_is_checked_against_whichever_workflow_it_comes_to_mean(known):
    known.expect(heir=f"renamed_from: old\n{NOOP}", reader=f"depends_on: {{workflow: old, task: t}}\n{NOOP}")
    known.expect("reader.yaml:1: there is no workflow", heir=NOOP)


def test_a_removed_file_breaks_what_needs_it(known):
    for path in ("workflows/up.yaml", "a.sql", "lib/x.py"):
        (known.root / path).unlink()
    known.expect("down.yaml:3: no workflow", "scripted.yaml:2: no file", "scripted.yaml:2: matches no file")


def test_a_script_is_checked_again_when_it_changes(known):
    known.write("a.sql", "select 1,\n'${dya}'")
    for _ in range(2):
        known.expect("a.sql:2: not a parameter")


def test_the_same_bytes_from_outside_the_project_are_refused(known, tmp_path):
    for path in ("a.sql", "workflows/down.yaml"):
        outside = (known.root / path).rename(tmp_path / path.replace("/", "-"))
        (known.root / path).symlink_to(outside)
    known.expect("down.yaml:1: outside the project", "scripted.yaml:2: outside the project")


def test_the_working_directory_is_looked_for_each_time(known):
    (known.root / "work").mkdir()
    known.expect(space="workdir: work")
    (known.root / "work").rmdir()
    known.expect("dawnline.yaml:1: no folder")


def test_workflows_that_are_not_loaded_count_towards_the_size_of_the_project(known, monkeypatch):
    monkeypatch.setattr(file_reader, "MAX_PROJECT_BYTES", 2000)
    large = f"description: {'x' * 1000}\n{NOOP}"
    known.expect(z=large)
    known.expect("z.yaml:1: the project is over", a=large)


@pytest.mark.parametrize("seed", range(5))
def test_any_series_of_edits_is_judged_as_a_full_check_would(folder, seed):
    random, names = Random(seed), "abcde"
    for _ in range(60):
        name, other = random.choice(names), random.choice(names + "x")
        lines = [
            random.choice(["", "schedule: daily 02:00", "schedule: daily 12:00", "schedule: hourly"]),
            random.choice(["", "", "", f"renamed_from: {random.choice(['x', 'x', other])}"]),
            random.choice(["", f"depends_on: {other}", f"depends_on: {{workflow: {other}, task: t}}"]),
            random.choice([NOOP, NOOP, "tasks: {u: {noop: true}}", "tasks: {u: {noop: true, renamed_from: t}}"]),
        ]
        if random.random() < 0.2:
            lines[2] = f"depends_on: {{workflow: {other}, offset: '(-2hour,0]'}}"
        if random.random() < 0.15:
            (folder.root / f"workflows/{name}.yaml").unlink(missing_ok=True)
        else:
            folder.add(**{name: "\n".join(lines) if random.random() < 0.95 else "tasks: ["})
        folder.problems()
