"""A parameter from a query has the same precedence as a constant in the same place."""

from tests.e2e.harness import DAY

WORKFLOW = """
params: {n: {query: select 1}}
tasks:
  plain: {shell: echo plain $n >> ran}
  constant: {shell: echo constant $n >> ran, params: {n: 2}}
  own: {shell: echo own $n >> ran, params: {n: {query: select 3}}}
  other: {shell: echo other $n >> ran, params: {n: {query: select 4}}}
  joined: {shell: echo joined $n >> ran; export n=5, outputs: n, after: [own, other]}
  last: {shell: echo last $n >> ran, after: joined}
"""


def test_each_task_has_its_own_meaning_of_a_name(project):
    project.workflow("w", WORKFLOW)
    project.run("backfill", "w:own", "w:plain", "--from", DAY, "--to", DAY, "--apply")
    assert sorted(project.lines("ran")) == ["own 3", "plain 1"]
    project.run("run", "w", "--date", DAY)
    assert sorted(project.lines("ran")[2:]) == ["constant 2", "joined 1", "last 5", "other 4", "own 3", "plain 1"]
