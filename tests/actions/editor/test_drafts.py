"""Saving, checking, previewing, testing and publishing drafts."""

from tests.e2e.harness import DAY
from tests.e2e.tenants import NOOP
from tests.server.api.team import PASSWORD, Person
from tests.services import ON_BOTH_DATABASES

W = "workflows/w.yaml"


def colleague(site, role):
    site.api.post("/users", {"name": site.space, "password": PASSWORD})
    site.post("/members", user=site.space, role=role)
    return Person(site.api, site.space, site.api.post("/tokens", {"name": "cli", "user": site.space})["token"])


def test_two_editors_get_a_conflict_and_what_is_overwritten_is_kept(site):
    site.publish("w", NOOP)
    other, begun = colleague(site, "developer"), {"path": W, "replaces": site.get("/draft/text", path=W)["hash"]}
    theirs = other.post("/draft/text", begun | {"space": site.space, "text": f"owner: them\n{NOOP}"})
    assert f"changed by {other.name}" in site.refusal("/draft/text", 409, text=f"owner: me\n{NOOP}", **begun)
    assert "exists already" in site.refusal("/draft/text", 409, path=W, replaces=None, text="")
    mine = site.post("/draft/text", path=W, replaces=theirs["hash"], text=f"owner: m\n{NOOP}")
    mine = site.post("/draft/text", path=W, replaces=mine["hash"], text=f"owner: me\n{NOOP}")
    site.refusal("/draft/revisions", 409, path=W, hash=theirs["hash"], message="unseen")
    assert [each["made_by"] for each in site.get("/draft/revisions", path=W)["items"]] == [other.name, "admin"]
    assert "-owner: them\n+owner: me\n" in site.get("/draft/revisions/diff", path=W, old=2)["diff"]
    reverted = site.post("/draft/revert", path=W, number=1, replaces=mine["hash"])
    assert (reverted["text"], reverted["edited"]) == (NOOP, False)
    assert site.post("/draft/revert", path=W, number=3, replaces=reverted["hash"])["text"] == mine["text"]


@ON_BOTH_DATABASES
def test_a_problem_names_its_field(site):
    site.publish("w", NOOP)
    site.edit(
        W,
        "schedule: daily 25:00\ntasks:\n  a: {shell: 'true', retry: {times: many}, after: b}\n"
        "  c: {sync: {from: {table: x}, to: {table: y}}}\n  d:\n    shell: {file: no.sh}\n",
    )
    assert sorted(each["keys"] for each in site.get("/draft/check", path=W)["problems"]) == [
        ["schedule"],
        ["tasks", "a", "after", "b"],
        ["tasks", "a", "retry", "times"],
        ["tasks", "c", "sync", "mode"],
        ["tasks", "d", "shell", "file"],
    ]


def test_a_problem_of_the_whole_file_names_no_field(site):
    site.publish("w", NOOP)
    site.edit(W, "- a list\n")
    assert [each["keys"] for each in site.get("/draft/check", path=W)["problems"]] == [[]]


def test_problems_come_in_the_language_of_the_request(site):
    site.publish("w", NOOP)
    site.edit(W, "tasks:\n  load: {shell: 'true', retry: {times: many}}\n  b: {noop: true, after: laod}\n")

    def ask(method, route, language, **request):
        headers = {"Authorization": f"Bearer {site.api.token}", "Accept-Language": language}
        return site.api.bare(method, f"/api/v1{route}", headers=headers, **request).json()

    query = {"space": site.space, "path": W}
    chinese, english = (ask("GET", "/draft/check", each, params=query)["problems"] for each in ("zh", "en"))
    assert [each["message"] for each in chinese] == [
        '"times" 必须是整数，不能是 "many"',
        "任务“b”排在“laod”之后，但后者不存在；是否想写“load”？",
    ]
    assert english[0]["message"] == '"times" must be a whole number, not "many"'
    assert [each["code"] for each in chinese] == ["yaml.expected_integer", "project.no_earlier_task"]
    refusal = ask("POST", "/drafts/publish", "zh", json={"space": site.space, "workflows": ["w"]})["error"]
    assert f"{W}:3: {chinese[1]['message']}" in refusal


def test_a_large_draft_is_checked_and_published_from_the_database(site):
    site.publish("w", NOOP)
    site.edit("sql/large.sql", f"-- {'x' * 300_000}\nselect '${{nothing}}'")
    site.edit(W, "tasks: {t: {sql: {file: sql/large.sql}}, u: {sql: {file: sql}}}")
    problems = site.get("/draft/check", path=W)["problems"]
    assert [(each["file"], each["line"], each["code"]) for each in problems] == [
        (W, 1, "project.not_a_file"),
        ("sql/large.sql", 2, "project.unknown_param"),
    ]


def test_an_unfinished_draft_holds_up_no_other_and_what_is_published_is_what_was_shown(site):
    site.publish("w", NOOP)
    site.edit("workflows/unfinished.yaml", "tasks: [")
    site.edit("transforms/unfinished.yaml", "outputs:")
    site.edit(W, f"owner: me\n{NOOP}")
    changes = {each["workflow"]: each for each in site.get("/drafts/changes")}
    assert {name: (each["change"], each["is_sound"]) for name, each in changes.items()} == {
        "unfinished": ("new", False),
        "w": ("changed", True),
    }
    assert "+owner: me" in site.get("/drafts/diff", workflow="w")["diff"]
    site.edit(W, f"owner: somebody else\n{NOOP}")
    assert "since" in site.refusal("/drafts/publish", 409, workflows=["w"], digests={"w": changes["w"]["digest"]})
    assert "unfinished.yaml:1" in site.refusal("/drafts/publish", workflows=["unfinished"])
    site.publish_drafts("w")
    assert site.get("/draft/check", path=W)["published"]["is_same"]


def test_a_test_runs_the_draft_and_leaves_the_record_and_the_versions_alone(site):
    site.write(f"datasets/{site.space}.yaml", "refresh: {from: {query: SELECT 1 AS n}}")
    site.workflow("listener", f"on_datasets: {site.space}\n{NOOP}")
    site.workflow("reader", f"depends_on: w\n{NOOP}")
    site.workflow("missing", NOOP)
    site.publish("w", "tasks: {t: {shell: echo online >> ran}}")
    site.edit("a.sh", "echo $word $bizdate >> ran")
    tasks = f"tasks: {{t: {{shell: {{file: a.sh}}}}, load: {{refresh: {site.space}}}, bad: {{shell: 'false'}}}}"
    site.edit(W, f"depends_on: missing\nparams: {{word: draft}}\n{tasks}")
    assert site.api.finish(site.post("/drafts/test", workflow="w", date=DAY)["operation"]) == "failed"
    site.run("stop")
    site.host.serve()
    again = site.post("/drafts/test", workflow="w", date=DAY, tasks=["t", "load"], params={"word": "given"})
    assert site.api.finish(again["operation"]) == "success"
    assert site.lines("ran") == [f"{word} {DAY.replace('-', '')}" for word in ("draft", "given")]
    assert (site.standing("w"), len(site.get("/versions", workflow="w"))) == (("online", 1, 1), 1)
    assert site.states("listener") == []
    assert "never" in site.refused("run", "reader", "--date", DAY, "--as-online")
    assert site.execute("w") == "success"
    assert site.lines("ran")[-1] == "online"
    assert site.publish_drafts("w")["changes"][0]["version"] == 2


def test_a_test_of_a_new_workflow_publishes_nothing_and_its_cause_is_the_failed_task(site):
    site.publish("w", NOOP)
    path, head = "workflows/new.yaml", "schedule: yearly 01-01\n"
    for task in ("first", "second"):
        site.edit(path, f"{head}tasks: {{{task}: {{sql: select 1 from nowhere}}}}")
        operation = site.post("/drafts/test", workflow="new")["operation"]
        assert site.api.finish(operation) == "failed"
        (item,) = site.api.get(f"/operations/{operation}/items")["items"]
        (cause,) = site.get("/why", workflow="new", id=item["id"])["causes"]
        assert (cause["kind"], cause["task"], cause["remedy"]) == ("failed", task, None)
        assert "nowhere" in site.run(*cause["fix"].split()[1:]).stdout
    site.run("stop")
    site.host.serve()
    assert (site.standing("new"), site.get("/versions", workflow="new")) == (("draft", None, None), [])
    assert site.get("/workflows/detail", workflow="new")["workflow"]["state"] == "draft"
    assert site.get("/draft/check", path=path)["published"] is None
    assert [each["change"] for each in site.get("/drafts/changes")] == ["new"]
    assert "+  second:" in site.get("/drafts/diff", workflow="new")["diff"]
    assert "only been tested" in site.refused("online", "new")
    site.edit(path, "tasks: {third: {shell: echo third >> ran}}")
    assert site.publish_drafts("new")["changes"] == [{"workflow": "new", "change": "new", "version": 1}]
    assert (site.execute("new"), site.lines("ran")) == ("success", ["third"])
    assert site.api.get("/instance", id=item["id"])["state"] == "failed"


def test_a_tested_draft_is_renamed_and_published_offline_as_any_new_one(site):
    site.publish("w", NOOP)
    site.edit("workflows/one.yaml", NOOP)
    assert site.api.finish(site.post("/drafts/test", workflow="one")["operation"]) == "success"
    site.post("/draft/move", path="workflows/one.yaml", to="workflows/two.yaml")
    assert site.text("workflows/two.yaml") == NOOP
    assert site.api.finish(site.post("/drafts/test", workflow="two")["operation"]) == "success"
    site.publish_drafts("two", online=False)
    assert (list(site.workflows()), site.standing("two")) == (["two", "w"], ("published", None, 1))


def test_an_operator_changes_the_online_schedule_and_publishes_nothing_else(site):
    tasks = "tasks: {t: {shell: echo online >> ran}}\n"
    site.publish("w", f"end: 2026-03-31\nschedule: daily 02:00  # early\nlag: 2\n{tasks}")
    site.edit(W, site.text(W).replace("online", "unfinished"))
    operator, request = colleague(site, "operator"), {"workflow": site.name("w"), "version": 1}
    assert operator.get("/workflows/schedule", workflow=site.name("w"))["values"]["schedule"] == "daily 02:00"
    assert "hour 25" in operator.refused(
        400, "POST", "/workflows/schedule", request | {"values": {"schedule": "daily 25:00"}}
    )
    operator.refused(400, "POST", "/workflows/schedule", request | {"values": {"label": {"shell": "true"}}})
    request["values"] = {"schedule": "daily 04:00", "lag": None, "missed": "latest"}
    operator.post("/workflows/schedule", request)
    operator.refused(409, "POST", "/workflows/schedule", request)
    assert (site.standing("w"), site.execute("w"), site.lines("ran")) == (("online", 2, 2), "success", ["online"])
    assert site.api.instances(site.name("w"))[0]["slot"] == "2026-03-06T04:00:00+00:00"
    settings = "end: 2026-03-31\nschedule: daily 04:00  # early\nmissed: latest\n"
    assert site.text(W) == settings + tasks.replace("online", "unfinished")
    site.edit(W, "tasks: [")
    applied = operator.post("/workflows/schedule", request | {"version": 2, "values": {"schedule": "daily 05:00"}})
    assert any("keeps the old schedule" in each for each in applied["warnings"])
    assert (site.standing("w"), site.text(W)) == (("online", 3, 3), "tasks: [")
    headers = {"Authorization": f"Bearer {site.api.token}", "Accept-Language": "zh"}
    request |= {"version": 3, "values": {"schedule": "daily 06:00"}}
    applied = site.api.bare("POST", "/api/v1/workflows/schedule", headers=headers, json=request).json()
    assert any("草稿" in each for each in applied["warnings"])


def test_previews_of_slots_and_of_what_an_offset_selects(site):
    site.workflow("hours", f"schedule: hourly\n{NOOP}")
    site.workflow("reader", f"depends_on: w\n{NOOP}")
    site.publish("w", NOOP)
    site.edit("workflows/caller.yaml", "tasks: {t: {workflow: reader}}")
    site.edit("workflows/fresh.yaml", NOOP)
    offered = [each["workflow"] for each in site.get("/drafts/upstreams", workflow="w") if "/" not in each["workflow"]]
    assert offered == ["fresh", "hours"]
    values = {"schedule": "monthly 1 02:00", "start": "2020-01-01", "end": "2020-02-29", "label": "yyyy/MM"}
    preview = site.post("/previews/schedule", values=values)
    assert [(each["bizdate"], each["label"]) for each in preview["past"]] == [
        ("2020-01-31", "2020/02"),
        ("2020-02-29", "2020/03"),
    ]
    assert site.post("/previews/schedule", values={"start": "soon"})["problems"][0]["keys"] == ["start"]
    for dependency, count in [({"workflow": "hours"}, 29 * 24), ({"workflow": "fresh", "offset": "(-7day,0]"}, 7)]:
        assert site.post("/previews/dependency", values=values, dependency=dependency)["count"] == count


def test_a_preview_tells_a_slot_that_needs_nothing_from_one_that_is_not_triggered(site):
    site.workflow("monthly", f"schedule: monthly 1 02:00\n{NOOP}")
    site.publish("later", f"schedule: daily 02:00\nstart: 2021-01-01\ntimer: off\n{NOOP}")
    values = {"schedule": "daily 02:00", "end": "2020-02-15"}
    for workflow, is_triggered in [("later", True), ("monthly", False)]:
        preview = site.post(
            "/previews/dependency", values=values, dependency={"workflow": workflow, "offset": "(-2day,0]"}
        )
        assert (preview["count"], preview["is_triggered"]) == (0, is_triggered)


def test_a_script_is_previewed_without_running_anything(site):
    site.write("q.sql", "SELECT '${region}', ${rows}, '${bizdate}', '${flow_batch_date}'")
    tasks = "tasks: {a: {shell: 'true', outputs: rows}, b: {sql: {file: q.sql}, after: a}}"
    site.publish("w", f"label: {{shell: touch {site.root}/ran}}\nparams: {{region: 东}}\n{tasks}")
    preview = site.get("/draft/script", path="q.sql", date=DAY)
    assert (preview["task"], preview["text"]) == ("b", "SELECT '东', <rows>, '20260305', '<flow_batch_date>'")
    site.edit("q.sql", "SELECT ${reg}")
    preview = site.get("/draft/script", path="q.sql")
    assert "q.sql:1" in preview["problem"]
    assert {"region", "rows", "bizdate"} <= preview["names"].keys()
    assert not (site.root / "ran").exists()
