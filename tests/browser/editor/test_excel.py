"""A space's workflows are exported to Excel, edited there, and imported again."""

from base64 import b64decode, b64encode

from playwright.sync_api import expect

from tests.e2e.fixtures import project
from tests.project.excel.books import book, set_cell, sheets_of

__all__ = ["project"]

SCRIPT = "echo 0123456789 订单\n" * 2300
ORDERS = "description: =1+1  # not a formula\ntasks:\n  build:\n    sql: select 1\n  long:\n    shell: |\n" + "".join(
    f"      {line}\n" for line in SCRIPT.splitlines()
)
PATH = "workflows/orders.yaml"


def export_all(page):
    page.get_by_role("button", name="Actions on workflows").click()
    with page.expect_download() as download:
        page.get_by_text("Export to Excel").click()
    return download.value.path().read_bytes()


def choose(dialog, workbook):
    file = {"name": "orders.xlsx", "mimeType": "application/octet-stream", "buffer": workbook}
    dialog.locator("input[type=file]").set_input_files(file)


def draft(project):
    found = project.api.bare(
        "GET", "/api/v1/draft", params={"path": PATH}, headers={"Authorization": f"Bearer {project.api.token}"}
    ).json()
    return b64decode(found["content"]).decode(), found["hash"]


def test_a_round_trip_changes_only_what_was_edited_and_publishes_nothing(project, make_console):
    project.serve()
    project.workflow("orders", ORDERS)
    project.run("apply")
    console = make_console(project.api).sign_in()
    page = console.open("/editor/default")
    exported = export_all(page)

    page.get_by_role("button", name="Import from Excel").click()
    dialog = page.get_by_role("dialog", name="Import from Excel")
    with page.expect_download() as template:
        dialog.get_by_role("link", name="Download the template").click()
    assert sheets_of(template.value.path().read_bytes())["Workflows"][1][0] == "example"
    choose(dialog, exported)
    expect(dialog.get_by_text("The drafts already match the workbook")).to_be_visible()
    expect(dialog.get_by_role("button", name="Import", exact=True)).to_be_disabled()

    sheets = sheets_of(exported)
    set_cell(sheets["Tasks"], "Command", "sql/none.sql", Task="build")
    choose(dialog, book(sheets))
    cells = dialog.get_by_role("row").filter(has_text="sql/none.sql").get_by_role("cell")
    expect(cells).to_contain_text(["Tasks", "2", "D Command", "there is no file"])
    console.check_access()

    set_cell(sheets["Tasks"], "Command", "select 2", Task="build")
    choose(dialog, book(sheets))
    expect(dialog.get_by_text("+    sql: select 2")).to_be_visible()
    console.check_access()

    # Somebody else saves meanwhile, and is not overwritten unseen.
    console.refusals = {409}
    theirs = b64encode(f"owner: ann\n{ORDERS}".encode()).decode()
    project.api.post("/drafts", {"path": PATH, "content": theirs, "replaces": draft(project)[1]})
    dialog.get_by_role("button", name="Import 1 workflow").click()
    expect(dialog.get_by_text("A draft has changed since the preview")).to_be_visible()
    expect(dialog.get_by_text("-owner: ann")).to_be_visible()
    dialog.get_by_role("button", name="Import 1 workflow").click()
    expect(dialog).to_be_hidden()
    assert draft(project)[0] == ORDERS.replace("select 1", "select 2")
    assert len(project.json("versions", "orders")) == 1
