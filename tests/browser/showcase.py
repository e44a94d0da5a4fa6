"""The demo's warehouse and a second space with many failures, so that every page has something to show."""

from datetime import UTC, datetime, timedelta

from tests.e2e.harness import Project, eventually, until

PASSWORD = "correct horse"
USERS = {"viewer": "viewer", "operator": "operator", "developer": "developer"}
"""By name, with their role in both spaces."""
MARKUP = "<img src=x onerror=alert(1)>"

_NOW = datetime.now(UTC)
TODAY = _NOW.date()
ZONE = f"Etc/GMT{_NOW.hour - 13:+}"
"""There it is one in the afternoon of TODAY, so no slot of `sales` comes due, and no date turns, while tests run."""


def day(back):
    return str(TODAY - timedelta(days=back))


_LOAD = """
description: 订单明细，来自交易库
owner: data-platform
schedule: daily 00:00
params:
  region: {value: east, description: The region to load}
  min_rows: {type: number, value: "1"}
tasks:
  extract:
    shell: |
      echo "Reading orders of $region for $bizdate"; sleep 0.1
      echo "rows=$((1000 + RANDOM % 200))" >> "$DAWNLINE_OUTPUT"
    outputs: [rows]
  load:
    after: extract
    sql: |
      CREATE TABLE IF NOT EXISTS ods_orders (ds TEXT, id INT, amount DECIMAL(10, 2));
      DELETE FROM ods_orders WHERE ds = '${bizdate}';
      INSERT INTO ods_orders SELECT '${bizdate}', range, range % 97 FROM range(${rows})
"""
_PAYMENTS = f"""
description: Payments from the gateway {MARKUP}
owner: finance
schedule: daily 00:00
tasks:
  fetch:
    retry: 1
    shell: |
      echo 'Connecting to the gateway {MARKUP}'
      if [ -e "broken_$bizdate" ]; then echo "ERROR: the export of $bizdate is not ready" >&2; exit 3; fi
  verify: {{shell: echo verified, after: fetch}}
  page: {{shell: echo paging, after: {{fetch: failure}}}}
"""
_SUMMARY = """
owner: data-platform
schedule: daily 00:00
depends_on: ods_orders
tasks:
  build:
    sql: |
      CREATE TABLE IF NOT EXISTS dws_sales (ds TEXT, total DECIMAL(18, 2));
      DELETE FROM dws_sales WHERE ds = '${bizdate}';
      INSERT INTO dws_sales SELECT ds, sum(amount) FROM ods_orders WHERE ds = '${bizdate}' GROUP BY ds
"""
_SALES = {
    "ods/ods_orders": _LOAD,
    "ods/ods_payments": _PAYMENTS,
    "dws/dws_sales": _SUMMARY,
    "dws/dws_payments": "schedule: daily 00:00\ndepends_on: [ods_orders, ods_payments]\n"
    "tasks: {build: {shell: sleep 0.1}}",
    "reports/销售日报": "schedule: daily 00:00\ndeadline: 23h59m\ndepends_on: [dws_sales, dws_payments]\n"
    "tasks: {生成: {shell: sleep 0.1}, 发送: {shell: echo sent, after: 生成, latest_only: true}}",
    "reports/monthly_close": "schedule: monthly 1 06:00\ndeadline: '09:00'\ntasks: {close: {shell: echo closed}}",
    "inventory": "schedule: every 6 hours\ntasks: {count: {shell: echo counted}}",
    "archive": f"tasks: {{copy: {{shell: 'echo Copying; {until('archived')}'}}, index: {{noop: true, after: copy}}}}",
}


def build(root):
    """Its server is running, with the spaces `demo` and `sales`."""
    project = Project(root)
    project.env["DAWNLINE_LOG_LEVEL"] = "warning"  # Nobody reads its pipe.
    (root / "dawnline.yaml").unlink()
    try:
        project.run("demo", ".")
        project.serve()
        _add_sales(project)
        for name, role in USERS.items():
            project.api.post("/users", {"name": name, "password": PASSWORD})
            for space in project.api.get("/spaces"):
                project.api.post("/members", {"space": space["name"], "user": name, "role": role})
    except BaseException:
        project.close()
        raise
    return project


def add_space(project, name, workflows, settings=""):
    """A project of its own on the same server. Tests that change anything do it in one of these."""
    other = Project(project.root.parent / name)
    other.env = project.env | {"DAWNLINE_SERVER": project.api.url, "DAWNLINE_TOKEN": project.api.token}
    other.api.close()
    other.api = project.api
    other.write("dawnline.yaml", f"space: {name}\n{settings}")
    for path, text in workflows.items():
        other.workflow(path, text)
    other.run("apply")
    return other


def _add_sales(project):
    api, sales = project.api, add_space(project, "sales", _SALES, f"timezone: {ZONE}\nparams: {{currency: CNY}}")
    sources = {"space": "sales", "workflows": ["ods_orders", "ods_payments"], "downstream": True}
    sales.write(f"broken_{day(1).replace('-', '')}", "")
    api.finish(api.post("/backfills", sources | {"from": day(10), "to": day(2), "name": "history"})["operation"])
    api.finish(api.post("/backfills", sources | {"from": day(1), "to": day(1), "name": "last night"})["operation"])
    api.finish(api.run("ods_orders", day(4)))  # What read it is now stale.
    api.post("/workflows/freeze", {"workflows": ["inventory"]})
    api.run("inventory", day(1))
    api.run("archive", day(1))
    sales.workflow("dws/dws_sales", f"description: Sales by day\n{_SUMMARY}")
    sales.run("apply", "--no-online")
    eventually(lambda: api.instances("销售日报", stale=True))
