"""The link and the command of an alert work for the operators of the space that gets it."""

import re
import shlex

import pytest

from tests.e2e.harness import eventually
from tests.server.api.team import PASSWORD, Person

pytestmark = pytest.mark.slow


def test_a_backfill_across_spaces_gives_each_space_what_it_can_open(project, hook):
    project.serve()
    project.write("dawnline.yaml", "space: ods")
    project.publish("source", "tasks: {t: {noop: true}}")
    (project.root / "workflows/source.yaml").unlink()
    project.write("dawnline.yaml", f"space: bi\ntrusted: true\nalerts: {{to: '{hook.url}'}}")
    project.publish("report", "depends_on: ods/source\ntasks: {t: {shell: test -e fixed}}")
    project.api.post("/users", {"name": "ann", "password": PASSWORD})
    project.api.post("/members", {"space": "bi", "user": "ann", "role": "operator"})
    ann = Person(project.api, "ann", project.api.post("/tokens", {"name": "cli", "user": "ann"})["token"])

    operation = project.api.backfill("bi/report", "2026-03-01", "2026-03-03", upstream=True)
    assert project.api.finish(operation) == "failed"
    ann.refused(404, "GET", f"/operations/{operation}")
    *_, advice, link = eventually(lambda: hook.taken)[0]["message"].splitlines()
    assert ann.get("/instance", id=re.fullmatch(r".*/#/instances/(\d+)", link)[1])["state"] == "failed"

    project.write("fixed", "")
    as_ann = {"DAWNLINE_SERVER": project.api.url, "DAWNLINE_TOKEN": ann.token}
    project.run(*shlex.split(advice.partition(": dawnline ")[2]), env=as_ann)
    assert [each["state"] for each in project.api.instances("bi/report")] == ["success"] * 3
    eventually(lambda: "recovered" in hook.taken[-1]["title"])
