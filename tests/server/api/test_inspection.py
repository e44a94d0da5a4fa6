"""The details of one instance: its overview, its chains of causes, its inputs, and its attempts' texts and logs."""

from tests.e2e.harness import DAY, eventually, members, until
from tests.services import ON_BOTH_DATABASES

pytestmark = ON_BOTH_DATABASES


def overview(api, workflow, date=DAY):
    return api.get("/instance/overview", workflow=workflow, date=date)


def ways(person, **which):
    chains = person.get("/instance/why", **which)["chains"]
    return [
        ([step if isinstance(step, int) else step["workflow"] for step in chain["steps"]], chain["cause"]["kind"])
        for chain in chains
    ]


def test_an_id_alone_names_an_instance_for_those_who_may_see_it(team):
    api, stranger = team.api, team.person(other="admin")
    id_ = overview(api, "job")["instance"]["id"]
    assert api.get("/instance", id=id_)["workflow"] == api.get("/instance/overview", id=id_)["workflow"] == "job"
    for path in ("/instance", "/instance/overview", "/instance/why", "/instance/reads"):
        assert f"no instance with id {id_}" in stranger.refused(404, "GET", path, {"id": id_})
    assert "say which instance" in team.admin.refused(400, "GET", "/instance", {"date": DAY})
    stranger.refused(404, "POST", "/reruns", {"ids": [id_]})
    team.person(default="viewer").refused(403, "POST", "/instances/kill", {"ids": [id_]})
    assert "not both" in team.admin.refused(400, "POST", "/reruns", {"ids": [id_], "date": DAY})


def test_an_overview_has_the_graph_the_neighbours_and_the_caller(team):
    api, tasks = team.api, "{a: {workflow: job, group: g}, b: {noop: true, after: {a: failure}}}"
    team.project.publish("outer", f"start: {DAY}\ntasks: {tasks}")
    assert overview(api, "outer")["instance"] is None
    api.finish(api.run("outer"))
    outer = overview(api, "outer")
    assert (outer["previous"], outer["next"]["bizdate"]) == (None, "2026-03-06")
    assert (outer["shapes"]["a"]["group"], outer["shapes"]["b"]["after"]) == ("g", {"a": "failure"})
    assert [(run["kind"], run["user"]) for run in outer["instance"]["runs"]] == [("run", "admin")]
    called = outer["instance"]["tasks"]["a"]["called"]["id"]
    inner = api.get("/instance/overview", id=called)
    assert (inner["called_by"]["id"], inner["called_by"]["task"], inner["next"]) == (outer["instance"]["id"], "a", None)
    guest = team.person()
    team.grant(guest, "viewer", "workflow", "job")
    assert guest.get("/instance/overview", id=called)["called_by"] is None


def test_the_way_to_each_cause_is_given_without_what_may_not_be_seen(team):
    api, noop = team.api, "tasks: {t: {noop: true}}"
    team.project.workflow("middle", f"depends_on: broken\n{noop}")
    team.project.workflow("top", f"depends_on: [middle, spare]\n{noop}")
    team.project.workflow("serial", f"start: 2026-02-20\nprevious: success\n{noop}")
    team.project.run("apply", "middle", "top", "serial")
    api.finish(api.run("broken"))
    assert ways(api, workflow="top", date=DAY) == [
        (["top", "middle", "broken"], "failed"),
        (["top", "spare"], "missing"),
    ]
    guest = team.person()
    team.grant(guest, "viewer", "workflow", "top")
    assert ways(guest, workflow="top", date=DAY) == [(["top", 2], "hidden")]
    api.finish(api.run("serial", "2026-02-20"))
    assert ways(api, workflow="serial", date=DAY) == [(["serial"] * 4 + [5] + ["serial"] * 4, "missing")]


def test_reads_say_what_has_changed_and_ids_are_rerun_in_order(team):
    api, noop = team.api, "tasks: {t: {noop: true}}"
    team.project.workflow("first", noop)
    team.project.workflow("second", f"depends_on: first\n{noop}")
    team.project.workflow("third", f"depends_on: second\n{noop}")
    team.project.run("apply", "first", "second", "third")

    def reads(workflow):
        found = api.get("/instance/reads", workflow=workflow, date=DAY)
        return [(each["workflow"], each["readers"], each["change"]) for each in found]

    api.finish(api.run("third", upstream=True))
    assert reads("second") == [("first", ["t"], "none")]
    api.finish(api.run("first"))
    eventually(lambda: overview(api, "third")["instance"]["stale"])
    assert (reads("second"), reads("third")) == ([("first", ["t"], "superseded")], [("second", ["t"], "stale")])
    assert ways(api, workflow="third", date=DAY) == [(["third", "second"], "stale")]
    rerun = api.post("/reruns", {"ids": [overview(api, name)["instance"]["id"] for name in ("third", "second")]})
    assert members(rerun) == [("second", DAY), ("third", DAY)]
    api.finish(rerun["operation"])
    assert reads("third") == [("second", ["t"], "none")]
    api.post("/instances/delete", {"workflows": ["second"], "date": DAY})
    assert reads("third") == [("second", ["t"], "deleted")]


def test_an_attempt_keeps_its_text_when_its_run_moves_to_another_version(team):
    api, head = team.api, "on_failure: suspend\nparams: {region: east}\ntasks:\n  t:\n    sql: "
    team.project.publish("mended", head + "select nothing, '${region}', '${bizdate}'")
    api.run("mended", params={"region": "o'west"})
    eventually(lambda: (overview(api, "mended")["instance"] or {}).get("state") == "suspended")
    team.project.publish("mended", head + "select '${region}'")
    api.finish(api.post("/resumptions", {"workflows": ["mended"], "date": DAY, "latest": True})["operation"])
    attempts = api.task("mended")["history"]
    assert [(each["run"], each["version"]) for each in attempts] == [(1, 1), (1, 2)]
    texts = [api.get(f"/attempts/{each['id']}/text")["text"] for each in attempts]
    assert texts == ["select nothing, 'o''west', '20260305'", "select 'o''west'"]


def test_a_rendered_request_has_no_secret(team):
    api = team.api
    api.post("/secrets", {"name": "API_KEY", "value": "hush-hush"})
    call = f"{{url: '{api.url}/healthz?day=${{bizdate}}', headers_env: {{X-Key: API_KEY}}}}"
    team.project.publish("calling", f"tasks: {{t: {{http: {call}}}}}")
    assert api.finish(api.run("calling")) == "success"
    assert api.get(f"/attempts/{api.task('calling')['history'][0]['id']}/text")["text"] == (
        f"GET {api.url}/healthz?day=20260305"
    )


def test_a_log_is_followed_searched_and_downloaded(team):
    api = team.api
    script = f"seq 400000; printf 'caf\\351 half'; {until('spoken')}; echo ' done'"
    team.project.publish("talker", f"tasks:\n  t:\n    shell: |\n      {script}")
    operation = api.run("talker")
    eventually(lambda: (overview(api, "talker")["instance"] or {}).get("started") and api.task("talker")["history"])
    log = f"/attempts/{api.task('talker')['history'][0]['id']}/log"
    [last] = eventually(lambda: [each for each in api.get(f"{log}/lines")["lines"] if each["text"] == "caf\ufffd half"])
    team.project.write("spoken", "")
    api.finish(operation)
    page = api.get(f"{log}/lines", offset=last["start"])
    assert (page["lines"][0]["text"], page["ended"]) == ("caf\ufffd half done", True)
    found = api.get(f"{log}/search", text="399999")["found"]
    assert api.get(f"{log}/lines", offset=found, backwards=True)["lines"][-1]["text"] == "399998"
    assert api.get(f"{log}/search", text="399999", offset=found, backwards=True) == {"found": None, "next": None}
    numbers = b"".join(b"%d\n" % number for number in range(1, 400_001))
    assert numbers + b"caf\xe9 half done\n" in api.send("GET", f"{log}/download").content

    api.post("/purges", {"logs": "0s"})
    assert api.get(f"{log}/lines") == {"lines": [], "size": 0, "ended": True, "absent": "purged"}
