"""Names stay unambiguous: references follow renames, a changed meaning is shown, and a name in use is refused."""

import pytest
import yaml

from tests.e2e.tenants import NOOP

SOURCE, READER = "workflows/source.yaml", "workflows/reader.yaml"
TWO_TASKS = "tasks:\n  load: {shell: echo load}\n  check: {noop: true}\n"


def test_renaming_a_workflow_rewrites_every_way_of_naming_it(site):
    reader = f"""\
depends_on: [source, {{workflow: {site.space}/source, offset: "(-2day,0]"}}]  # source
params: {{workflow: source}}
tasks:
  source: {{workflow: source}}
  t:
    shell: echo source
    after: source
    depends_on: {{workflow: source, task: load}}
"""
    site.workflow("reader", reader)
    site.publish("source", TWO_TASKS)
    assert site.post("/draft/move", path=SOURCE, to="workflows/raw/orders.yaml")["updated"] == [READER]
    expected = (
        reader.replace("[source", "[orders").replace("/source", "/orders").replace("source, task", "orders, task")
    )
    assert site.text(READER) == expected.replace("  source: {workflow: source}", "  source: {workflow: orders}")
    assert site.publish_drafts("orders", "reader")["warnings"] == []


def test_renaming_a_task_rewrites_its_readers_and_so_does_undoing_that(site):
    reader = f"depends_on: [{{workflow: source, task: load}}, {{workflow: other, task: load}}]\n{NOOP}\n"
    site.workflow("reader", reader)
    site.workflow("other", TWO_TASKS)
    site.publish("source", TWO_TASKS)

    def save(**edit):
        site.post("/draft/text", path=SOURCE, text=TWO_TASKS, replaces=site.get("/draft", path=SOURCE)["hash"], **edit)
        return site.text(READER)

    tasks = yaml.load(TWO_TASKS, yaml.BaseLoader)["tasks"]
    renamed = {"fetch": tasks["load"] | {"renamed_from": "load"}, "check": tasks["check"]}
    following = reader.replace("load", "fetch", 1)
    assert save(document={"tasks": renamed}, renames={"load": "fetch"}) == following
    assert save() == reader
    assert save(document={"tasks": {"check": tasks["check"], "load": tasks["check"]}}) == reader
    assert save(document={"tasks": renamed | {"load": tasks["check"]}}, renames={"load": "fetch"}) == following


@pytest.mark.parametrize("kind", ["workflow", "task"])
def test_a_publication_shows_that_a_name_comes_to_mean_something_else(site, kind):
    needs = "depends_on: " + ("source" if kind == "workflow" else "{workflow: source, task: load}")
    site.workflow("reader", f"{needs}\n{NOOP}")
    site.publish("source", TWO_TASKS)
    if kind == "workflow":
        written, was = "source", "orders"
        (site.root / SOURCE).unlink()
        site.publish("orders", f"renamed_from: source\n{TWO_TASKS}")
        site.workflow("orders", TWO_TASKS)
        site.workflow("source", NOOP)
    else:
        written, was = "source:load", "source:fetch"
        site.workflow(
            "source",
            f"{TWO_TASKS}  fetch: {{noop: true, renamed_from: load}}\n".replace(
                "load: {shell: echo load}", "x: {noop: true}"
            ),
        )
        site.run("apply")
        site.workflow("source", f"{TWO_TASKS}  fetch: {{noop: true}}\n")
    assert any(f'"{written}" means {was} only until' in each for each in site.json("apply")["warnings"])
    site.edit(READER, f"description: unrelated\n{needs}\n{NOOP}")
    shown = f'-"{written}" means {was}\n+"{written}" means {written}\n'
    assert shown in site.get("/drafts/diff", workflow="reader")["diff"]
    (warning,) = site.publish_drafts("reader", dry_run=True)["warnings"]
    assert f'"{written}" meant {was} until now' in warning
    site.run("pull")
    assert site.json("apply")["warnings"] == [warning]
    assert shown in site.run("diff", "reader").stdout


def test_a_new_draft_needs_a_valid_name_that_no_other_has(site):
    site.write("datasets/raw/totals.yaml", "table: totals")
    site.publish("sales/orders", NOOP)
    before = site.paths()
    for path, reason in {
        "workflows/orders.yaml": "workflows/sales/orders.yaml is named",
        "workflows/sales/orders.yml": "workflows/sales/orders.yaml is named",
        "datasets/totals.yaml": "datasets/raw/totals.yaml is named",
        "workflows/my orders.yaml": "is not a name",
        "streams/-a.yaml": "is not a name",
        "workflows/.old/a.yaml": "never be read",
    }.items():
        assert reason in site.refusal("/draft/text", path=path, text="", replaces=None)
        assert reason in site.refusal("/drafts", path=path, content="", replaces=None)
    assert site.paths() == before
    site.post("/draft/move", path="workflows/sales/orders.yaml", to="workflows/sales/sold.yaml")
    assert "being renamed" in site.refusal("/draft/text", path="workflows/orders.yaml", text="", replaces=None)
    site.publish_drafts("sold")
    site.edit("workflows/orders.yaml", NOOP)
    assert site.workflows()["sold"]["path"] == "workflows/sales/sold.yaml"
