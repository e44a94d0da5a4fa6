"""A stream is written, started, upgraded and stopped in the console, on a real cluster."""

from playwright.sync_api import expect

from tests.browser.driver import type_in
from tests.browser.editor.actions import Editor
from tests.engine.streams.flink import SINK, SOURCE, flink, site

__all__ = ["flink", "site"]


def test_a_pipeline_is_built_in_its_form_and_operated_from_its_page(make_console, site):
    site.serve()
    site.run("apply")
    console = make_console(site.api).sign_in()
    editor = Editor(console, site)
    page = editor.page
    editor.create("stream", "s", "streams/s.yaml")
    type_in(editor.field("Savepoints"), f"file://{site.root}/state")
    editor.type("Flink SQL", SOURCE + SINK.format("a") + "INSERT INTO a SELECT id, '' FROM numbers")
    expect(page.get_by_role("textbox", name="SQL sent to Flink")).to_contain_text(f"'{site.root}/out/a'")
    editor.field("Type").get_by_text("Flink jar").click()
    expect(editor.field("Flink jar: Main class")).to_be_visible()

    editor.field("Type").get_by_text("Pipeline").click()
    sequence = {"rows-per-second": "20", "fields.n.kind": "sequence", "fields.n.start": "1", "fields.n.end": "9999"}
    ends = {"Source": ("datagen", sequence), "Sink": ("filesystem", {"path": "${out}/a", "format": "csv"})}
    for end, (connector, options) in ends.items():
        type_in(editor.field(f"Pipeline: {end}: Connector"), connector)
        for key, value in options.items():
            editor.name(f"Add to Pipeline: {end}: Options", key)
            type_in(editor.field(f"Pipeline: {end}: Options {key}"), value)
    editor.name("Add to Pipeline: Source: Columns", "n")
    type_in(editor.field("Pipeline: Source: Columns n"), "BIGINT")
    type_in(editor.field("Pipeline: Field mapping n"), "id")
    expect(page.get_by_role("textbox", name="SQL sent to Flink")).to_contain_text("`n` AS `id`")
    console.check_access()
    editor.publish()

    def operate(verb, state):
        editor.click(verb, page.locator(".page-head"))
        editor.click(verb, editor.dialog)
        expect(editor.dialog).to_have_count(0)
        expect(page.get_by_test_id("stream-state")).to_have_text(state, timeout=120_000)

    page.get_by_role("link", name="Streams", exact=True).click()
    expect(page.get_by_role("row", name="Pipeline")).to_contain_text("Stopped")
    console.check_access()
    page.get_by_role("link", name="s", exact=True).click()
    operate("Start", "Running")
    page.get_by_role("link", name="Edit", exact=True).click()
    type_in(editor.field("Pipeline: Filter"), "n > 0")
    editor.publish()
    page.get_by_role("link", name="v2 online").click()
    expect(page.get_by_text("It runs v1, but v2 is online.")).to_be_visible()
    operate("Upgrade", "Running")
    expect(page.get_by_role("row", name="#2")).to_contain_text("Running", timeout=120_000)
    site.api.post("/stream/online", {"stream": "s", "version": 1})
    expect(page.get_by_text("It runs v2, but v1 is online.")).to_be_visible()
    expect(page.locator(".page-head").get_by_role("button", name="Upgrade")).to_be_visible()
    site.api.post("/stream/online", {"stream": "s", "version": 2})
    operate("Stop", "Stopped")
    console.check_access()
    site.check_exactly_once()
    page.get_by_role("tab", name="Versions").click()
    expect(page.get_by_role("region", name="Changes")).to_contain_text("+  filter: n > 0")
    page.get_by_role("tab", name="Code").click()
    expect(page.get_by_role("textbox", name="Flink SQL")).to_contain_text("CREATE TEMPORARY TABLE")
    page.get_by_role("tab", name="Operation log").click()
    expect(page.get_by_role("row", name="Upgrade asked for")).to_contain_text("admin")
    site.sql("INSERT INTO nowhere SELECT 1")
    site.run("apply", "--force")
    site.stream("start", status=1)
    concern = console.open("/").get_by_role("listitem").filter(has_text="The stream")
    expect(concern).to_contain_text("nowhere")
    concern.get_by_role("link").click()
    editor.click("More actions on s")
    page.get_by_role("menuitem", name="Take offline and delete").click()
    editor.click("Take offline and delete", editor.dialog)
    page.get_by_role("tab", name="Instances").click()
    expect(page.get_by_text("It has no instances.")).to_be_visible()
