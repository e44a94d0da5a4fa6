"""Publishing, and what happens when the files differ from the online versions."""

import shutil

import pytest

from tests.e2e.harness import DAY, until

NOOP = "tasks: {t: {noop: true}}"


@pytest.fixture
def space(shared, request):
    """The shared server, with an empty project in a space of the test's own."""
    shutil.rmtree(shared.root / "workflows", ignore_errors=True)
    shared.write("dawnline.yaml", f"space: {request.node.name}")
    shared.write("ran", "")
    return request.node.name


def online(shared, space):
    workflows = shared.api.every("/workflows", space=space)
    return {each["name"]: each["version"] for each in workflows if each["state"] == "online"}


def test_apply_makes_a_version_only_of_what_changed(shared, space):
    shared.workflow("a", NOOP)
    shared.workflow("订单", NOOP)
    assert "Would apply 3 changes" in shared.run("apply", "--dry-run").stdout
    assert online(shared, space) == {}
    assert "new      订单 (version 1)" in shared.run("apply").stdout
    shared.workflow("a", f"# Only a comment.\n{NOOP}")
    shared.workflow("订单", f"priority: 1\n{NOOP}")
    assert "Nothing to apply" in shared.run("apply", "a").stdout
    assert shared.json("apply")["changes"] == [{"workflow": "订单", "change": "changed", "version": 2}]
    assert online(shared, space) == {"a": 1, "订单": 2}


def test_apply_publishes_all_or_nothing(shared, space):
    shared.workflow("good", NOOP)
    shared.workflow("bad", "tasks: {t: {noop: true, after: nothing}}")
    assert "workflows/bad.yaml:1" in shared.refused("apply")
    shared.workflow("bad", f"depends_on: elsewhere/nothing\n{NOOP}")  # Only the server can tell.
    assert "elsewhere/nothing" in shared.refused("apply")
    assert online(shared, space) == {}
    assert space not in [each["name"] for each in shared.api.get("/spaces")]


def test_a_workflow_whose_file_is_gone_stays_online_until_pruned(shared, space):
    shared.workflow("kept", NOOP)
    shared.workflow("gone", NOOP)
    shared.run("run", "gone", "--date", DAY, "--apply")
    (shared.root / "workflows/gone.yaml").unlink()
    assert "their files are gone: gone" in shared.run("apply").stderr
    assert "its file is gone" in shared.refused("run", "gone")
    assert "offline  gone" in shared.run("apply", "--prune").stdout
    assert online(shared, space) == {"kept": 1}
    assert "gone is offline" in shared.refused("run", "gone")
    assert shared.api.task(f"{space}/gone")["state"] == "success"
    shared.publish("gone", NOOP)
    assert online(shared, space).keys() == {"kept", "gone"}


def test_prune_is_refused_while_another_space_reads_the_workflow(shared, space):
    shared.publish("source", NOOP)
    (shared.root / "workflows/source.yaml").unlink()
    shared.write("dawnline.yaml", "space: readers")
    shared.publish("reader", f"depends_on: {space}/source\n{NOOP}")
    shared.write("dawnline.yaml", f"space: {space}")
    shared.workflow("reader", NOOP)
    assert "source is needed by readers/reader" in shared.refused("apply", "--prune")
    assert online(shared, space) == {"source": 1}


def test_work_does_not_start_while_the_files_differ_unless_told_which_to_use(shared, space):
    shared.write("job.sh", "echo old >> ran")
    shared.publish("w", "tasks: {t: {shell: {file: job.sh}}}")
    shared.write("job.sh", "echo new >> ran")
    for command in (("run", "w"), ("backfill", "w", "--from", DAY, "--to", DAY)):
        assert "differ from what is online: workflows/w.yaml\nAdd --apply" in shared.refused(*command)
    shared.run("run", "w", "--as-online")
    shared.run("run", "w", "--apply")
    shared.write("dawnline.yaml", f"space: {space}\nlimits: {{tasks: 1}}")
    assert "differ from what is online: dawnline.yaml" in shared.refused("run", "w")
    shared.workflow("w", "tasks: [")
    assert "--as-online" in shared.refused("run", "w")
    shared.run("run", "w", "--as-online")
    assert shared.lines("ran") == ["old", "new", "new"]


def test_a_mistyped_request_does_not_publish(shared, space):
    shared.workflow("orders", NOOP)
    assert 'did you mean "orders"' in shared.refused("run", "order", "--apply")
    assert "swap them" in shared.refused("backfill", "orders", "--from", DAY, "--to", "2026-03-01", "--apply")
    assert online(shared, space) == {}


def test_a_run_keeps_its_scripts_through_later_edits_and_versions(shared, space):
    shared.write("lib/words.py", "WORD = 'old'")
    shared.write("lib/job.py", "import words; print(words.WORD, 'one', file=open('ran', 'a'))")
    shared.publish(
        "w",
        f"""
        tasks:
          first: {{shell: '{until("go")}'}}
          t: {{after: first, python: {{file: lib/job.py}}, files: [lib/words.py]}}
        """,
    )
    operation = shared.api.run(f"{space}/w")
    shared.write("lib/words.py", "WORD = 'new'")
    shared.write("lib/job.py", "import words; print(words.WORD, 'two', file=open('ran', 'a'))")
    shared.run("apply")
    shutil.rmtree(shared.root / "lib")
    shared.write("go", "")
    assert shared.api.finish(operation) == "success"
    assert shared.api.finish(shared.api.run(f"{space}/w")) == "success"
    assert shared.lines("ran") == ["old one", "new two"]


def test_a_workflow_that_a_refused_or_partial_apply_has_read_is_still_published_later(shared, space):
    shared.write("job.sh", "true")
    shared.workflow("a", "tasks: {t: {shell: {file: job.sh}}}")
    shared.workflow("b", NOOP)
    shared.workflow("bad", "tasks: {t: {noop: true, after: nothing}}")
    for _ in range(2):
        assert "workflows/bad.yaml:1" in shared.refused("apply")
    shared.run("apply", "b")
    assert "workflows/bad.yaml:1" in shared.refused("apply")
    (shared.root / "workflows/bad.yaml").unlink()
    shared.run("apply", "--dry-run")
    assert "differ from what is online: workflows/a.yaml" in shared.refused("run", "b")
    assert shared.json("apply")["changes"] == [{"workflow": "a", "change": "new", "version": 1}]


def test_workflows_and_drafts_are_paged_by_name(shared, space):
    for name in ("d", "a.b", "a", "c"):
        shared.workflow(name, NOOP)
    shared.run("apply")
    draft = {"space": space, "path": "workflows/new/b.yaml", "content": "", "replaces": None}
    shared.api.post("/drafts", draft)
    first = shared.api.get("/workflows", space=space, limit=2)
    assert ([each["name"] for each in first["items"]], first["next"]) == (["a", "a.b"], f"{space}/a.b")
    everything = shared.api.every("/workflows", limit=2)
    own = [(each["name"], each["state"]) for each in everything if each["space"] == space]
    assert own == [("a", "online"), ("a.b", "online"), ("b", "draft"), ("c", "online"), ("d", "online")]
    assert shared.api.every("/drafts", space=space, limit=2) == shared.api.get("/drafts", space=space)["items"]
    assert [each["path"] for each in shared.api.every("/drafts", space=space, edited=True)] == [draft["path"]]


def test_one_receipt_serves_for_another_server(shared, space, project):
    project.write("dawnline.yaml", f"space: {space}")
    project.workflow("a", NOOP)
    remote = ("apply", "--server", shared.api.url)
    token = {"DAWNLINE_TOKEN": shared.api.token}
    assert "new      a" in project.run(*remote, env=token).stdout
    assert (project.root / ".dawnline/receipt.json").exists()
    assert "new      a" in project.run("apply").stdout
    project.workflow("a", f"priority: 1\n{NOOP}")
    project.run("apply")
    assert "changed  a" in project.run(*remote, env=token).stdout
