"""The editor's form sets `idempotent` and `int96`, in Chinese too, and a workbook keeps them."""

from playwright.sync_api import expect

from tests.actions.editor.author import site
from tests.browser.editor.actions import Editor
from tests.e2e.fixtures import shared

__all__ = ["shared", "site"]

W = "workflows/w.yaml"
WRITTEN = """\
tasks:
  query: {sql: select 1}
  load:
    sync: {from: {file: a.parquet}, to: {table: t}, mode: replace}
"""


def test_idempotent_and_int96_are_set_in_the_form_and_come_back_from_excel(make_console, site):
    site.publish("w", WRITTEN)
    editor = Editor(make_console(site.api).sign_in(), site, W, task="query")
    editor.choose("Safe to run twice", "Yes")
    editor.node("load").click()
    editor.choose("Sync: From: INT96 times", "Local times")
    edited = WRITTEN.replace("select 1", "select 1, idempotent: true").replace("a.parquet", "a.parquet, int96: local")
    assert editor.text() == edited
    with editor.page.expect_download() as download:
        editor.menu("w", "Export to Excel")

    site.edit(W, WRITTEN)
    editor.click("Import from Excel")
    file = {"name": "w.xlsx", "mimeType": "application/octet-stream", "buffer": download.value.path().read_bytes()}
    editor.dialog.locator("input[type=file]").set_input_files(file)
    editor.click("Import 1 workflow")
    expect(editor.dialog).to_have_count(0)
    assert site.text(W) == edited


def test_idempotent_and_int96_are_explained_in_chinese(make_console, site):
    site.publish("w", WRITTEN.replace("a.parquet", "a.parquet, int96: local"))
    console = make_console(site.api, language="zh-CN").sign_in()
    for task, label, explanation in [("query", "可重复执行", "仍会重试"), ("load", "INT96 时间", "Spark 的写法")]:
        editor = Editor(console, site, W, task=task)
        field = editor.side.locator(".editor-field").filter(has_text=label).last
        field.locator(".editor-caption .anticon").hover()
        expect(editor.page.get_by_role("tooltip")).to_contain_text(explanation)
    expect(field).to_contain_text("本地时间")
