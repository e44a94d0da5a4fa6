"""Workbooks on the server: an export reads drafts, and an import writes drafts."""

from base64 import b64decode, b64encode

from tests.project.excel.books import book, set_cell, sheets_of
from tests.server.api.team import NOOP


def exported(person, **query):
    response = person.send("GET", "/workbook", {"language": "en", **query})
    assert response.status_code == 200, response.text
    return sheets_of(response.content)


def upload(sheets, **fields):
    return {"content": b64encode(book(sheets)).decode(), **fields}


def draft(team, path):
    return b64decode(team.admin.send("GET", "/draft", {"path": path}).json()["content"]).decode()


def test_an_import_is_previewed_saves_drafts_and_publishes_nothing(team):
    developer, sheets = team.person(default="developer"), exported(team.admin, workflow="job")
    set_cell(sheets["Workflows"], "Owner", "ann")
    sheets["Workflows"].append(["fresh"])
    sheets["Tasks"].append(["fresh", "t", "noop"])
    request = upload(sheets, folder="workflows/sales")

    preview = developer.post("/workbook", request | {"dry_run": True})
    assert [(each["path"], each["change"]) for each in preview["changes"]] == [
        ("workflows/job.yaml", "changed"),
        ("workflows/sales/fresh.yaml", "new"),
    ]
    assert "+owner: ann" in preview["changes"][0]["diff"]
    assert "preview the import again" in developer.refused(409, "POST", "/workbook", request)
    assert "ann" not in draft(team, "workflows/job.yaml")

    developer.post("/workbook", request | {"replaces": preview["replaces"]})
    assert "owner: ann" in draft(team, "workflows/job.yaml")
    assert exported(developer, folder="sales")["Workflows"][1][:2] == ["fresh", "sales"]
    assert len(team.admin.get("/versions", workflow="job")) == 1
    assert [each["name"] for each in team.admin.get("/workflows", state="draft")["items"]] == ["fresh"]
    assert team.audit(kind="import", user=developer.name)[0]["detail"]["workflows"] == ["job", "fresh"]


def test_an_edit_since_the_preview_stops_all_of_it(team):
    sheets = exported(team.admin, workflow=["cold", "spare"])
    for name in ("cold", "spare"):
        set_cell(sheets["Workflows"], "Owner", "bob", Workflow=name)
    preview = team.admin.post("/workbook", upload(sheets, dry_run=True))
    team.admin.post("/drafts", team.edit("workflows/spare.yaml", f"priority: 3\n{NOOP}"))
    refusal = team.admin.refused(409, "POST", "/workbook", upload(sheets, replaces=preview["replaces"]))
    assert refusal.startswith("workflows/spare.yaml")
    assert "bob" not in draft(team, "workflows/cold.yaml") + draft(team, "workflows/spare.yaml")


def test_what_an_old_workbook_replaces_stays_in_the_history_even_if_it_is_ones_own(team):
    path = "workflows/worked_on.yaml"
    team.admin.post("/drafts", team.edit(path, NOOP))
    sheets = exported(team.admin, workflow="worked_on")
    team.admin.post("/drafts", team.edit(path, f"owner: since the export\n{NOOP}"))
    preview = team.admin.post("/workbook", upload(sheets, dry_run=True))
    team.admin.post("/workbook", upload(sheets, replaces=preview["replaces"]))
    assert "-owner: since the export" in team.admin.get("/draft/revisions/diff", path=path, old=1)["diff"]


def test_problems_come_with_their_cells(team):
    sheets = exported(team.admin, workflow="broken")
    set_cell(sheets["Tasks"], "Command", "scripts/none.sh")
    (problem,) = team.admin.post("/workbook", upload(sheets, dry_run=True))["problems"]
    assert [problem[key] for key in ("sheet", "row", "column", "header")] == ["Tasks", 2, "D", "Command"]
    assert team.admin.refused(400, "POST", "/workbook", upload(sheets)).startswith("sheet Tasks, row 2, column D")


def test_a_guest_gets_and_changes_only_what_is_granted(team):
    team.admin.post("/drafts", team.edit("workflows/own/mine.yaml"))
    team.admin.post("/drafts", team.edit("scripts/private.sh", "true"))
    guest = team.person()
    team.grant(guest, "owner", "folder", "workflows/own")
    sheets = exported(guest)
    assert [row[0] for row in sheets["Workflows"][1:]] == ["mine"]
    assert guest.refused(404, "GET", "/workbook", {"workflow": "jobs"}).endswith('no workflow "jobs"')

    sheets["Tasks"].append(["mine", "u", "command", "scripts/privat.sh"])
    (problem,) = guest.post("/workbook", upload(sheets, dry_run=True))["problems"]
    assert "private.sh" not in problem["message"]
    sheets["Tasks"][-1] = ["mine", "u", "noop"]
    assert guest.post("/workbook", upload(sheets, dry_run=True))["changes"][0]["change"] == "changed"
    others = upload(exported(team.admin, workflow="switch"), dry_run=True)
    assert "not among your grants" in guest.refused(403, "POST", "/workbook", others)


def test_a_download_is_named_for_what_it_holds(team):
    team.admin.post("/drafts", team.edit("workflows/销售/订单.yaml"))
    headers = team.admin.send("GET", "/workbook", {"folder": "workflows/销售"}).headers
    assert headers["content-disposition"] == "attachment; filename*=UTF-8''%E9%94%80%E5%94%AE.xlsx"
    assert next(iter(sheets_of(team.admin.send("GET", "/workbook/template").content))) == "作业"
