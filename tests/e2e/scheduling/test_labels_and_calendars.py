"""Labels and working-day calendars, from the files to the tasks."""

from datetime import UTC, datetime

import pytest

from tests.e2e.tenants import NOOP, Tenant

YEAR = datetime.now(UTC).year


@pytest.fixture
def site(shared, tmp_path):
    return Tenant(shared, tmp_path)


@pytest.mark.parametrize(
    ("label", "form"),
    [("yyyy/MM/dd", "%Y/%m/%d"), ("""{shell: 'echo "it''s ${flow_batch_date:0:4}"'}""", "it's %Y")],
)
def test_a_label_reaches_shell_and_sql_as_its_preview_says(site, label, form):
    site.workflow(
        "w",
        f"""
        schedule: daily 02:00
        timer: off
        label: {label}
        tasks:
          t: {{shell: 'echo "$flow_batch_date" >> ran'}}
          s: {{sql: "SELECT '${{flow_batch_date}}' AS seen", outputs: seen}}
        """,
    )
    preview = site.json("labels", "w")
    assert (len(preview["past"]), len(preview["coming"])) == (10, 10)
    for each in preview["past"] + preview["coming"]:
        assert each["label"] == datetime.fromisoformat(each["slot"]).strftime(form)
    first = preview["past"][0]
    site.run("run", "w", "--date", first["bizdate"], "--apply")
    assert site.lines("ran") == [first["label"]]
    assert site.api.task(site.name("w"), "s", first["bizdate"])["outputs"] == {"seen": first["label"]}


def test_a_label_that_fails_is_refused_in_the_preview(site):
    site.workflow("w", f"label: {{shell: exit 3}}\n{NOOP}")
    assert "exit status 3" in site.refused("labels", "w")


def test_an_unknown_year_is_announced_and_then_given_as_the_reason(site):
    site.workflow("w", f"schedule: daily 00:00\nlag: 0\ncalendar: {{years: [{YEAR - 1}]}}\n{NOOP}")
    site.workflow("known", f"schedule: daily 02:00\ncalendar: {{years: {[*range(YEAR - 1, YEAR + 3)]}}}\n{NOOP}")
    (note,) = site.json("check")["notes"]
    assert note.startswith("w: nothing of it fires in ")
    assert note in site.run("check").stderr
    assert note in site.run("apply").stderr
    assert "nothing of it fires in" in site.run("workflows").stderr
    assert site.workflows()["w"]["next_slot"] is None
    listed = site.run("slots", "w", "--after", f"{YEAR - 1}-12-28 00:00", "--json")
    assert f"no slot of w in {YEAR} is listed" in listed.stderr
    assert site.run("slots", "w", "--after", f"{YEAR - 1}-06-01 00:00").stderr == ""
    for command in (("render", "w", "t"), ("run", "w", "--date", f"{YEAR}-01-01")):
        assert "years" in site.refused(*command)
    (cause,) = site.json("why", "w", "--date", f"{YEAR}-01-01")["causes"]
    assert str(YEAR) in cause["message"]
    assert "calendar" in cause["kind"]
