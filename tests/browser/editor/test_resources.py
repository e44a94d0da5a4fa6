"""The resource tree, scripts, schedules, datasets and transforms in the editor."""

from playwright.sync_api import expect

from tests.actions.editor.author import site
from tests.browser.driver import type_in
from tests.browser.editor.actions import Editor
from tests.browser.showcase import PASSWORD
from tests.e2e.fixtures import shared
from tests.e2e.harness import eventually
from tests.e2e.tenants import NOOP

__all__ = ["shared", "site"]

W = "workflows/w.yaml"


def test_files_are_made_uploaded_moved_copied_and_deleted_and_references_follow(make_console, site):
    site.write("sql/q.sql", "select 1")
    site.workflow("reader", f"depends_on: w\n{NOOP}")
    site.publish("w", "schedule: daily 02:00\ntimer: off\ntasks: {t: {sql: {file: sql/q.sql}}}")
    assert site.execute("w") == "success"
    editor = Editor(make_console(site.api).sign_in(), site)
    editor.menu("workflows", "New folder")
    editor.answer("销售")
    editor.menu("w", "Rename or move")
    editor.answer("orders")
    editor.tree.get_by_text("orders", exact=True).drag_to(editor.tree.get_by_text("销售"))
    eventually(lambda: "workflows/销售/orders.yaml" in site.paths())
    editor.tree.get_by_text("sql", exact=True).click()
    editor.menu("q.sql", "Rename or move")
    editor.answer("orders.sql", "queries")
    with editor.page.expect_file_chooser() as chooser:
        editor.menu("queries", "Upload files")
    chooser.value.set_files({"name": "说明.txt", "mimeType": "text/plain", "buffer": b"notes"})
    expect(editor.page.get_by_text("Uploaded 1 file")).to_be_visible()
    assert site.text("queries/说明.txt") == "notes"

    type_in(editor.tree.get_by_label("Find a file"), "orders")
    editor.menu("orders", "Copy")
    editor.answer("again")
    expect(editor.page.locator("h1")).to_have_text("again")
    assert site.text("workflows/销售/again.yaml") == "tasks: {t: {sql: {file: queries/orders.sql}}}\n"
    type_in(editor.tree.get_by_label("Find a file"), "again")
    editor.console.refusals = {404}  # The open file is read every second, perhaps once more after it has gone.
    editor.menu("again", "Delete")
    editor.click("Delete", editor.dialog)
    expect(editor.page.locator("h1")).to_have_text("Editor")
    editor.click("Publish…")
    editor.dialog.get_by_role("checkbox", name="orders").check()
    editor.dialog.get_by_role("checkbox", name="reader").check()
    editor.click("Publish", editor.dialog)
    expect(editor.page.get_by_text("Every draft is online")).to_be_visible()
    assert (site.states("orders"), site.execute("reader")) == (["success"], "success")
    assert site.workflows()["reader"]["depends_on"] == ["orders"]

    editor.click("New space")
    type_in(editor.dialog.get_by_label("Name"), f"{site.space}_new")
    editor.click("Save", editor.dialog)
    expect(editor.page.locator(".page-head")).to_contain_text(f"{site.space}_new")
    assert (
        f"space: {site.space}_new"
        in site.api.get("/draft/text", space=f"{site.space}_new", path="dawnline.yaml")["text"]
    )


def test_a_new_workflow_is_refused_a_name_that_is_taken_or_not_valid(make_console, site):
    site.publish("sales/orders", NOOP)
    before, console = site.paths(), make_console(site.api).sign_in()
    console.refusals = {400}
    editor = Editor(console, site)
    editor.menu("workflows", "New workflow")
    for name, refusal in {"orders": "sales/orders.yaml is named", "a b": "is not a name", "../a": "slash"}.items():
        type_in(editor.dialog.get_by_label("Name", exact=True), name)
        editor.click("OK", editor.dialog)
        expect(editor.dialog).to_contain_text(refusal)
    assert site.paths() == before


def test_a_script_completes_previews_commits_reverts_and_never_overwrites_unseen(make_console, site):
    site.write("q.sql", "select 1")
    site.publish("w", "params: {region: 东}\ntasks: {t: {sql: {file: q.sql}}}")
    console = make_console(site.api).sign_in()
    editor = Editor(console, site, "q.sql")
    page = editor.page
    editor.type("q.sql", "select '")
    page.keyboard.type("${reg")
    page.get_by_role("option", name="${region}").click()
    page.keyboard.type("'")
    expect(page.get_by_role("textbox", name="Rendered")).to_have_text("select '东'")
    console.check_access()
    editor.click("History")
    editor.name("What has changed", "By region")
    expect(editor.dialog.get_by_role("listitem").first).to_contain_text("By region")
    editor.click("Close", editor.dialog)

    console.refusals = {409}
    page.route("**/draft/text", lambda route: (site.edit("q.sql", "select 'theirs'"), route.continue_()), times=1)
    editor.type("q.sql", "select 'mine'")
    editor.click("Resolve…")
    expect(editor.dialog).to_contain_text("select 'theirs'")
    assert site.text("q.sql") == "select 'theirs'"
    editor.click("Keep mine")
    assert editor.text() == "select 'mine'"

    editor.click("History")
    expect(editor.dialog.get_by_label("Differences")).to_contain_text("-select 'theirs'")
    editor.dialog.get_by_role("button", name="By region").click()
    editor.dialog.get_by_role("button", name="Revert to").click()
    expect(page.get_by_role("textbox", name="q.sql")).to_have_text("select '${region}'")
    assert editor.text() == "select '${region}'"


def test_each_cycle_has_its_slots_and_a_dependency_shows_what_it_needs(make_console, site):
    site.workflow("reader", f"depends_on: w\n{NOOP}")
    site.workflow("source", NOOP)
    site.publish("w", "tasks:\n  t: {noop: true}\n")
    console = make_console(site.api).sign_in()
    editor = Editor(console, site, W)
    page = editor.page
    cycles = {"Minutes": "every 5 minutes", "Hours": "hourly", "Monthly": "monthly 1 02:00"}
    cycles |= {"Yearly": "yearly 01-01 02:00", "Cron or text": "0 2 * * *", "Weekly": "weekly mon 02:00"}
    for cycle, written in {"Fixed interval": {"interval": "90m", "from": "2026-01-01 00:00"}, **cycles}.items():
        editor.choose("Cycle", cycle)
        assert editor.values()["schedule"] == written
        expect(page.get_by_role("table", name="Slots").get_by_role("row")).to_have_count(21)
    editor.choose("Cycle", "Days")
    editor.name("At", "03:30")
    type_in(editor.field("First date"), "2026-01-01")
    type_in(editor.field("Last date"), "2026-01-20")
    editor.field("Catch up").check()
    expect(page.get_by_role("row", name="2026-01-21 03:30")).to_contain_text("2026-01-20")
    console.check_access()

    page.get_by_role("tab", name="Dependencies").click()
    editor.click("Add to Depends on")
    editor.field("Depends on 1: Workflow").click()
    expect(page.locator(".ant-select-item-option").filter(has_not_text="/")).to_have_text(["source"])
    page.locator(".ant-select-item-option").get_by_text("source", exact=True).click()
    console.refusals = {400}  # An offset that is half typed has no preview.
    type_in(editor.field("Depends on 1: Offset"), "(-3day,0]")
    expect(page.get_by_text("waits for 3 instances")).to_be_visible()
    assert editor.values() == {
        "schedule": "daily 03:30",
        "start": "2026-01-01",
        "end": "2026-01-20",
        "catchup": "true",
        "depends_on": [{"workflow": "source", "offset": "(-3day,0]"}],
        "tasks": {"t": {"noop": "true"}},
    }


def test_an_operator_changes_the_schedule_and_not_the_draft_that_is_under_way(make_console, site):
    site.publish("w", "schedule: daily 02:00\nend: 2026-03-31\ntasks: {t: {shell: echo online >> ran}}\n")
    site.edit(W, site.text(W).replace("online", "unfinished"))
    site.api.post("/users", {"name": site.space, "password": PASSWORD})
    site.post("/members", user=site.space, role="operator")
    console = make_console(site.api).sign_in(site.space)
    editor = Editor(console, site, W)
    expect(editor.page.get_by_text("Read only")).to_be_visible()
    expect(editor.field("Cycle")).to_be_disabled()
    page = console.open(f"/workflows/{site.space}/w")
    editor.click("More actions", page.locator(".page-head"))
    page.get_by_role("menuitem", name="Change the schedule").click()
    editor.name("At", "04:00")
    editor.click("Put online", editor.dialog)
    expect(page.get_by_text("daily 04:00")).to_be_visible()
    assert (site.execute("w"), site.lines("ran")) == ("success", ["online"])
    assert "unfinished" in site.text(W)


def test_a_dataset_and_a_transform_are_made_in_forms_with_mapped_fields(make_console, site):
    site.publish("w", NOOP)
    console = make_console(site.api).sign_in()
    editor = Editor(console, site)
    editor.create("dataset", "mapped_totals", "datasets/mapped_totals.yaml")
    editor.create("dataset", "mapped_orders", "datasets/mapped_orders.yaml")
    editor.page.locator("summary").get_by_text("Refresh").click()
    type_in(editor.field("Refresh: From: Query"), "select 7 as amt")
    console.refusals = {400}  # The tables do not exist yet.
    editor.click("Read the columns")
    type_in(editor.field("Refresh: Field mapping amt"), "amount")
    assert editor.values() == {"refresh": {"from": {"query": "select 7 as amt"}, "mapping": {"amt": "amount"}}}
    console.check_access()

    editor.create("transform", "sums", "transforms/sums.yaml")
    editor.name("Add to Inputs", "mapped_orders")
    editor.name("Add to Outputs", "mapped_totals")
    editor.type("Outputs mapped_totals: SQL", "select sum(amount) * 2 as s from mapped_orders")
    editor.name("Add to Outputs mapped_totals: Field mapping", "s")
    type_in(editor.field("Outputs mapped_totals: Field mapping s"), "total")
    editor.text()
    site.edit(W, "tasks: {a: {refresh: mapped_orders}, b: {transform: sums, after: a}}")
    site.publish_drafts("w")
    assert site.execute("w") == "success"
    assert site.json("sql", "select total from mapped_totals")["rows"] == [[14]]
