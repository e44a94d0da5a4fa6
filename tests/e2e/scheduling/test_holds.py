"""Freezing workflows and taking them offline, with a real timer."""

from datetime import UTC, datetime

import pytest

from tests.e2e.harness import DAY, eventually, until
from tests.e2e.tenants import EVERY_SECOND, NOOP, Tenant


@pytest.fixture
def site(shared, tmp_path):
    site = Tenant(shared, tmp_path)
    yield site
    if names := list(site.workflows()):
        site.api.post("/workflows/offline", {"space": site.space, "workflows": names, "force": True})


def frozen(site, workflow, number=1):
    """The slots of its frozen instances, once there are that many."""

    def slots():
        found = [each["slot"] for each in site.api.instances(site.name(workflow), state="frozen")]
        return found if len(found) >= number else None

    return eventually(slots)


def instance(site, workflow, slot):
    return site.api.get("/instance", workflow=site.name(workflow), slot=slot)


def reaches(site, workflow, slot, state):
    return eventually(lambda: instance(site, workflow, slot)["state"] == state)


def test_workflows_are_frozen_and_released_in_bulk_or_one_instance_at_a_time(site):
    for name in "ab":
        site.workflow(name, f"{EVERY_SECOND}\n{NOOP}")
    site.run("apply")
    assert 'no workflow "c"' in site.refused("freeze", "a", "c")
    assert "a is not frozen" in site.refused("unfreeze", "a")
    site.run("freeze", "a", "b")
    first, released, skipped, *_ = frozen(site, "a", 3)
    assert f"Released 1 instance: a {released}." in site.run("unfreeze", "a", "--slot", released).stdout
    assert "Cancelled 1 instance" in site.run("unfreeze", "a", "--slot", skipped, "--skip-held").stdout
    reaches(site, "a", released, "success")
    assert [instance(site, "a", slot)["state"] for slot in (first, skipped)] == ["frozen", "cancelled"]
    assert "no frozen instance" in site.refused("unfreeze", "a", "--slot", released)
    log = site.json("history", "a", "--slot", released)
    assert [(each["kind"], each["user"]) for each in log] == [("unfreeze", "admin"), ("success", None)]
    other = frozen(site, "b")[0]
    assert site.run("unfreeze", "a", "b").stdout.startswith("Unfroze a, b.\nReleased ")
    reaches(site, "a", first, "success")
    reaches(site, "b", other, "success")


def test_a_frozen_task_holds_only_itself_and_what_follows(site):
    site.publish("w", f"{EVERY_SECOND}\nmax_parallel: 99\ntasks: {{t: {{noop: true}}, u: {{noop: true, after: t}}}}")
    assert 'no task "x"' in site.refused("freeze", "w:x")
    assert "not both" in site.refused("freeze", "w:t", "--task", "u")
    site.run("freeze", "w", "--task", "u")
    slot = frozen(site, "w")[0]
    assert [each["state"] for each in instance(site, "w", slot)["tasks"].values()] == ["success", "waiting"]
    assert "whole instance" in site.refused("unfreeze", "w:u", "--slot", slot)
    site.run("freeze", "w")
    said = site.run("unfreeze", "w:u").stdout
    assert "Still holding" in said
    assert said.endswith("Still frozen: w.\n")
    assert "Cancelled" in site.run("unfreeze", "w", "--skip-held").stdout
    assert instance(site, "w", slot)["state"] == "cancelled"


def test_unfreezing_names_the_backfills_that_it_lets_go_on(site):
    site.publish("w", NOOP)
    site.run("freeze", "w")
    operation = site.json("backfill", "w", "--from", "2026-03-05", "--to", "2026-03-06", "--detach")["operation"]
    assert f"Operation {operation} goes on" in site.run("unfreeze", "w").stdout
    assert site.api.finish(operation) == "success"


def test_offline_is_refused_for_readers_unless_forced_which_each_records(site, shared, tmp_path_factory):
    elsewhere = Tenant(shared, tmp_path_factory.mktemp("elsewhere"))
    site.workflow("up", NOOP)
    site.workflow("near", f"depends_on: up\n{NOOP}")
    site.run("apply")
    elsewhere.publish("far", f"depends_on: {site.name('up')}\n{NOOP}")
    refusal = site.refused("offline", "up", "--delete")
    assert all(f"up is needed by {name}" in refusal for name in (site.name("near"), elsewhere.name("far")))
    assert "near" not in site.refused("offline", "up", "near")
    assert {each["state"] for each in site.workflows().values()} == {"online"}
    assert site.run("offline", "up", "--force").stderr.count("does not wait for up") == 2
    for tenant, reader in ((site, "near"), (elsewhere, "far")):
        cut = tenant.json("history", reader)[-1]
        assert (cut["kind"], cut["user"], cut["detail"]) == ("cut", "admin", {"upstream": site.name("up")})
        assert tenant.execute(reader) == "success"
    assert "left offline: up" in site.run("apply").stderr
    site.run("online", "up")
    assert "up" in elsewhere.refused("run", "far", "--date", "2026-03-06")


def test_nothing_of_an_offline_workflow_runs_again(site):
    site.publish("w", "tasks: {t: {shell: echo ran >> ran; false}}")
    site.execute("w")
    site.run("offline", "w")
    for command in ("run", "rerun", "resume", "mark-success"):
        assert "offline" in site.refused(command, "w", "--date", DAY)
    assert "offline" in site.refused("backfill", "w", "--from", DAY, "--to", DAY)
    assert "offline" in site.refused("rollback", "w")
    assert site.api.send("POST", "/repairs", json={"space": site.space}).json().get("operation") is None
    assert (site.lines("ran"), site.states("w")) == (["ran"], ["failed"])


def test_offline_lets_running_work_finish_and_online_again_fires_nothing_from_the_past(site):
    site.publish("w", f"{EVERY_SECOND}\ntasks: {{t: {{shell: '{until('go')}'}}}}")
    eventually(lambda: site.states("w")[:2] == ["running", "waiting"])
    assert "is running" in site.refused("offline", "w", "--delete")
    assert site.standing("w")[0] == "online"
    site.run("offline", "w")
    site.write("go", "")
    eventually(lambda: site.states("w")[0] == "success")
    before = site.states("w")
    assert set(before[1:]) == {"cancelled"}
    eventually(lambda: not any(each["instance"] for each in site.json("plan", "w", "--count", "2")["past"]))
    again = datetime.now(UTC)
    site.run("online", "w")
    fired = eventually(lambda: site.api.instances(site.name("w"))[len(before) :])
    assert datetime.fromisoformat(fired[0]["slot"]) > again
    assert site.states("w")[: len(before)] == before


def test_delete_asks_a_terminal_and_keeps_versions_and_the_draft(site):
    site.publish("w", "tasks: {t: {shell: echo said}}")
    site.execute("w")
    log = site.home.log(site.api.task(site.name("w"))["history"][0]["id"])
    assert "deletes 1 instance of w" in site.answer("n", "offline", "w", "--delete", status=2)
    assert (site.standing("w")[0], site.states("w"), log.exists()) == ("online", ["success"], True)
    assert "Deleted 1 instance" in site.answer("y", "offline", "w", "--delete")
    assert (site.standing("w"), site.states("w"), log.exists()) == (("published", None, 1), [], False)
    assert "workflows/w.yaml" in [each["path"] for each in site.api.every("/drafts", space=site.space)]
    assert "Go on?" not in site.answer("n", "offline", "w", "--delete", "--yes")
    assert [each["kind"] for each in site.json("history", "w")][-2:] == ["offline", "delete"]


def test_the_plan_and_the_log_show_what_ran_and_what_will(site):
    site.publish("w", f"schedule: yearly 07-01 02:00\n{NOOP}")
    earlier, latest = site.json("plan", "w", "--count", "2")["past"]
    site.api.finish(site.api.backfill(site.name("w"), latest["bizdate"], latest["bizdate"], name="mend"))
    rows = [line.split() for line in site.run("plan", "w", "--count", "2").stdout.splitlines()]
    assert [(row[0], row[3]) for row in rows[1:5]] == [
        *(("past", state) for state in ("-", "success")),
        *[("coming", "waiting")] * 2,
    ]
    assert rows[-1][1:5] == ["backfill", "mend", "admin", "success"]
    assert site.json("history", "w", "--date", earlier["bizdate"]) == []
    site.execute("w", latest["bizdate"], adhoc=True)
    (adhoc,) = site.api.instances(site.name("w"), adhoc=True)
    for naming, kind in ((("--date", latest["bizdate"]), "backfill"), (("--id", str(adhoc["id"])), "run")):
        assert [each["kind"] for each in site.json("history", "w", *naming)] == [kind, "success"]


def test_killing_a_date_ends_its_running_slot_and_those_that_have_not_begun(site):
    site.publish("w", "schedule: every 8 hours\ntasks: {t: {shell: echo x >> ran; sleep 600}}")
    operation = site.json("run", "w", "--date", "2026-03-05", "--detach")["operation"]
    eventually(lambda: site.lines("ran"))
    assert "Killed 3 instances" in site.run("kill", "w", "--date", "2026-03-05").stdout
    assert site.api.finish(operation) == "failed"
    assert ([each["state"] for each in site.json("instances", "w")], site.lines("ran")) == (["cancelled"], ["x"])


def test_repair_follows_stale_readers_into_other_spaces_and_names_what_it_leaves(site, shared, tmp_path_factory):
    elsewhere = Tenant(shared, tmp_path_factory.mktemp("elsewhere"))
    site.publish("up", "tasks: {t: {shell: test ! -e broken}}")
    elsewhere.publish("far", f"depends_on: {site.name('up')}\n{NOOP}")
    backfill = ("backfill", "up", "--from", "2026-03-05", "--downstream", "--to")
    site.run(*backfill, "2026-03-05")
    site.run("rerun", "up", "--date", "2026-03-05")
    named = site.json("repair", "up")
    assert (named["instances"], [each["workflow"] for each in named["left_out"]]) == ([], ["far"])
    assert [each["workflow"] for each in site.json("repair")["instances"]] == ["far"]
    assert elsewhere.json("instances", "--stale") == []

    site.write("broken", "")
    operation = site.json(*backfill, "2026-03-06", status=1)["operation"]
    (unrun,) = site.json("repair", "--dry-run")["left_out"]
    assert (unrun["bizdate"], f"operation {operation} runs it" in unrun["reason"]) == ("2026-03-06", True)
