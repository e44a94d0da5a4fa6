"""Finding workflows, their grid and their code, and the timer's switch."""

from datetime import UTC, datetime

import pytest

from tests.e2e.harness import DAY, eventually
from tests.server.api.team import NOOP
from tests.services import ON_BOTH_DATABASES

pytestmark = ON_BOTH_DATABASES

_ORDERS = """
owner: finance
schedule: daily 02:00
timer: off
params:
  region: {value: east, description: Where}
  top: {type: number}
tasks:
  Export_Rows: {shell: {file: scripts/export.sh}, after: load, params: {mode: full}}
  load: {shell: 'test "$top" != 0'}
"""


@pytest.fixture(scope="module")
def shop(team):
    project = team.project
    project.write("scripts/export.sh", "echo exported\n")
    project.workflow("shop/ods/ods_orders", _ORDERS)
    project.workflow("shop/ods/orders_export", f"schedule: hourly\ntimer: off\n{NOOP}")
    project.workflow("shop/weekly", f"schedule: '0 2 * * 1,4'\ntimer: off\n{NOOP}")
    project.workflow("shop/closing", "schedule: monthly 1,15,last 02:00\ntimer: off\ntasks: {sum: {sql: select 1}}")
    project.workflow("shopping/manual", NOOP)
    project.run("apply")
    team.api.post("/workflows/freeze", {"workflows": ["closing:sum", "weekly"]})
    return team.api


def found(api, **query):
    items = api.get("/workflows", **{"folder": "workflows/shop"} | query)["items"]
    return {each["name"]: [task["name"] for task in each["matches"]] for each in items}


def test_a_search_finds_workflows_and_the_tasks_in_them(shop):
    assert found(shop, search="EXPORT") == {"ods_orders": ["Export_Rows"], "orders_export": []}
    assert found(shop, search="export", search_tasks=False) == {"orders_export": []}
    assert found(shop, search="ord ods") == {"ods_orders": []}
    assert found(shop, search="orders", match="prefix") == {"orders_export": []}
    assert found(shop, search="orders", match="suffix") == {"ods_orders": []}
    assert found(shop, search="orders", match="exact") == {}
    assert found(shop, search="default/weekly", match="exact") == {"weekly": []}
    first = shop.get("/workflows", search="orders", limit=1)
    second = shop.get("/workflows", search="orders", limit=1, after=first["next"])
    assert (first["next"], second["items"][0]["name"], second["next"]) == ("default/ods_orders", "orders_export", None)


def test_filters_narrow_the_list(shop):
    everything = found(shop)
    assert list(everything) == ["closing", "ods_orders", "orders_export", "weekly"]
    assert found(shop, frozen=True) == {"closing": ["sum"], "weekly": []}
    assert found(shop, type="sql") == {"closing": ["sum"]}
    assert found(shop, type="shell", search="ods") == {"ods_orders": ["Export_Rows", "load"]}
    assert list(found(shop, owner="finance")) == ["ods_orders"]
    assert list(found(shop, mine=True)) == ["closing", "orders_export", "weekly"]
    for cycle, name in {"hour": "orders_export", "day": "ods_orders", "week": "weekly", "month": "closing"}.items():
        assert list(found(shop, cycle=cycle)) == [name]
    assert list(found(shop, cycle="none", folder="workflows/shopping")) == ["manual"]
    day = shop.get("/workflows/detail", workflow="weekly")["workflow"]["published_at"][:10]
    assert found(shop, published_from=day, published_to=day, state="online") == everything
    today = found(shop, changed_today=True)
    assert today == everything or day != datetime.now(UTC).date().isoformat()
    assert found(shop, published_to="2020-01-01") == found(shop, state="published") == {}


def test_facets_leave_out_what_the_caller_may_not_see(team, shop):
    guest = team.person()
    team.grant(guest, "viewer", "workflow", "closing")
    folders = [{"space": "default", "path": "workflows/shop", "workflows": 1}]
    assert guest.get("/workflows/facets") == {"folders": folders, "owners": [], "types": ["sql"]}
    assert guest.get("/workflows", search="export")["items"] == []


def test_the_detail_says_which_parameters_a_run_needs(shop):
    params = shop.get("/workflows/detail", workflow="ods_orders")["params"]
    assert [(each["task"], each["name"], each["type"], each["default"], each["required"]) for each in params] == [
        (None, "region", "text", "east", False),
        (None, "top", "number", None, True),
        ("Export_Rows", "mode", "text", "full", False),
    ]
    assert len(shop.get("/workflows/slots", workflow="orders_export", date=DAY)) == 24


def test_the_grid_pages_through_the_dates_that_have_instances(shop):
    for date, top in (("2013-01-01", "1"), ("2013-01-02", "0"), ("2013-01-05", "1")):
        shop.finish(shop.run("ods_orders", date, params={"top": top}))
    shop.finish(shop.backfill("ods_orders:load", "2013-01-05", "2013-01-05", params={"top": "2"}))

    def grid(**query):
        return shop.get("/workflows/grid", workflow="ods_orders", count=2, **query)

    def dates(**query):
        return [each["instance"]["bizdate"][-1] for each in grid(**query)["columns"]]

    eventually(lambda: grid()["columns"][-1]["stale"] == [1])
    latest = grid()
    assert (latest["tasks"], latest["later"]) == (["load", "Export_Rows"], None)
    assert [(each["states"], each["follows_gap"]) for each in latest["columns"]] == [
        (["failed", "blocked"], False),
        (["success", "success"], True),
    ]
    assert dates(until=latest["earlier"]) == ["1"]
    assert dates(until=grid(until=latest["earlier"])["later"]) == ["2", "5"]
    assert (dates(to="2013-01-04"), dates(to="2012-01-01")) == (["1", "2"], [])
    listed = shop.get("/workflows", search="ods_orders", with_latest=True)["items"]
    assert listed[0]["latest_instance"]["bizdate"] == "2013-01-05"


def test_the_code_is_that_of_the_version(team, shop):
    team.project.write("scripts/export.sh", "echo changed\n")
    team.project.run("apply", "--no-online")

    def code(**query):
        return shop.get("/workflows/code", workflow="ods_orders", **query)

    assert "owner: finance" in code()["definition"]
    assert code(task="Export_Rows")["source"]["text"] == "echo exported\n"
    assert code(task="load")["source"] == {
        "name": "shell",
        "text": 'test "$top" != 0',
        "truncated": False,
        "language": "shell",
    }
    assert code(version=2, file="scripts/export.sh")["source"]["text"] == "echo changed\n"
    other = {"workflow": "ods_orders", "file": "dawnline.yaml"}
    assert "has no file" in team.admin.refused(404, "GET", "/workflows/code", other)
    team.project.run("apply")


def test_apply_keeps_the_timer_as_it_was_switched_and_says_so(team):
    project = team.project
    project.publish("timed", f"schedule: yearly 01-31 02:00\n{NOOP}")
    assert project.json("timer", "off", "timed") == [
        {"workflow": "timed", "on": False, "switched": True, "next_slot": None}
    ]
    project.workflow("timed", f"schedule: yearly 01-30 02:00\n{NOOP}")
    assert "stays so until `dawnline timer on timed`" in project.json("apply")["warnings"][0]
    view = team.api.get("/workflows/detail", workflow="timed")["workflow"]
    assert (view["timer"], view["timer_switched"], view["next_slot"], view["version"]) == (False, True, None, 2)
    assert "-01-30T02:00" in project.json("timer", "on", "timed")[0]["next_slot"]
    assert "has no schedule" in project.refused("timer", "on", "job")


def test_a_dry_run_of_an_unfreeze_names_what_is_held_and_releases_nothing(team):
    team.api.post("/workflows/freeze", {"workflows": ["cold"]})
    team.api.run("cold")
    eventually(lambda: team.api.instances("cold", state="frozen"))
    answer = team.api.post("/workflows/unfreeze", {"workflows": ["cold"], "dry_run": True, "skip_held": True})
    assert [(each["bizdate"], each["state"]) for each in answer["instances"]] == [(DAY, "frozen")]
    assert team.api.get("/workflows/detail", workflow="cold")["workflow"]["frozen"]
