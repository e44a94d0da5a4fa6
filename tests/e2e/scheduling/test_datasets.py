"""Datasets, transforms, lineage and parameters' queries, through the real command."""

import pytest

from tests.e2e.harness import DAY, eventually
from tests.services import postgresql_schema

ORDERS = """
table: ods_orders
key: id
refresh:
  from: {file: "orders_${bizdate}.csv"}
  mode: incremental
"""
TRANSFORM = """
inputs: [orders]
outputs:
  totals: select day, sum(amount) as total from orders group by day
  largest: with ranked as (select id from orders order by amount desc limit 1) select * from ranked
"""
REPORT = """
on_datasets: true
params: {least: 2}
tasks:
  t:
    transform:
      name: sum_up
      inputs:
        orders: {where: "day = '${bizdate_iso}' and amount >= [DYNAMIC_PARAMS.least]"}
      outputs:
        totals: {dataset: by_day, mode: incremental, pre_clean: "day = '${bizdate_iso}'"}
    outputs: [rows_written]
"""
LOAD = "tasks: {t: {refresh: orders}}"


def shop(project):
    project.write("datasets/orders.yaml", ORDERS)
    project.write("datasets/by_day.yaml", "")
    project.write("datasets/largest.yaml", "")
    project.write("transforms/sum_up.yaml", TRANSFORM)
    project.workflow("load", LOAD)
    project.workflow("report", REPORT)


def test_a_refresh_starts_a_transform_for_its_date(project):
    def load(day, rows):
        project.write(
            f"orders_{day.replace('-', '')}.csv", "id,day,amount\n" + "".join(f"{i},{day},{n}\n" for i, n in rows)
        )
        project.run("run", "load", "--date", day)
        eventually(
            lambda: [each for each in project.api.instances("report") if each["bizdate"] == day and each["ended"]]
        )
        assert project.api.task("report", date=day)["state"] == "success", project.api.log("report", date=day)

    shop(project)
    project.serve()
    project.run("apply")
    load(DAY, [(1, 5), (2, 1), (3, 7), (3, 70)])
    load("2026-03-06", [(1, 4), (4, 9)])
    assert project.api.rows("select id, amount from ods_orders order by id") == [[1, 4], [2, 1], [3, 70], [4, 9]]
    assert project.api.rows("select * from by_day order by day") == [[DAY, 75], ["2026-03-06", 13]]
    assert project.api.rows("select * from largest") == [[4]]
    assert project.api.task("report")["outputs"] == {"rows_written": "2"}


def test_an_online_owner_keeps_its_dataset_until_it_is_pruned(project):
    shop(project)
    project.run("apply")
    (project.root / "workflows/load.yaml").rename(project.root / "workflows/second.yaml")
    assert 'dataset "orders" is owned by workflow "load"' in project.refused("apply")
    project.run("apply", "--prune")
    assert 'is owned by workflow "second"' in project.refused("online", "load")
    project.write("datasets/orders.yaml", ORDERS + "  dirty_limit: 3")
    assert "differ from what is online" in project.refused("run", "second")
    assert [each["workflow"] for each in project.json("apply")["changes"]] == ["second"]
    assert project.api.post("/drafts/publish", {"workflows": ["second", "report"]})["changes"] == []


def test_the_files_alone_tell_lineage_owners_and_warnings(project):
    shop(project)
    project.workflow("mail", "tasks: {t: {sql: select * from by_day}, u: {sql: call mystery()}}")
    found = project.json("lineage", "orders")
    assert [(each["table"], each["workflow"]) for each in found["upstream"]] == [("orders_${bizdate}.csv", "load")]
    assert [(each["depth"], each["table"]) for each in found["downstream"]] == [
        (1, "by_day"),
        (1, "largest"),
        (2, None),
    ]
    assert found["unknown"] == [{"workflow": "mail", "task": "u"}]
    assert 'did you mean "by_day"' in project.refused("lineage", "by_dya")
    assert [(each["owner"], each["starts"]) for each in project.json("datasets")][-1] == ("load", ["report"])
    kinds = [each["kind"] for each in project.json("check")["warnings"]]
    assert kinds == ["missing_dependency", "unknown_sql", "overwrite_in_backfill"]


def test_a_query_gives_a_parameter_its_value(project):
    project.workflow(
        "w",
        """
        label: {shell: echo L}
        params:
          first: 40
          top: {type: number, query: "select ${first} + 2, 'other' where ${first} > 0"}
        tasks:
          make: {sql: "create or replace table t as select nullif(${top}, 0) as n"}
          t:
            after: make
            params: {seen: {query: "select n || '$=${flow_batch_date}' from t"}}
            shell: echo "$top $seen" >> ran
        """,
    )
    project.run("run", "w", "--date", DAY, "--apply")
    project.run("run", "w", "--date", DAY, "-p", "top=7", "-p", "first=0")
    assert project.lines("ran") == ["42 42$=L", "7 7$=L"]
    project.run("run", "w", "--date", DAY, "-p", "first=0", status=1)
    assert 'parameter "top" failed: it gave no row' in project.api.log("w", "_params")
    project.run("run", "w", "--date", DAY, "-p", "top=0", status=1)
    assert "first cell is NULL" in project.api.log("w", "_params.t")
    assert len(project.lines("ran")) == 2


def test_applying_one_workflow_loses_nothing_to_a_broken_file(project):
    project.write("datasets/a.yaml", "")
    project.workflow("writer", "tasks: {t: {sql: insert into a select 1}}")
    project.workflow("reader", "depends_on: auto\ntasks: {t: {sql: select * from a}}")
    project.run("apply", "writer", "reader")
    assert project.api.post("/drafts/publish", {"workflows": ["writer", "reader"]})["changes"] == []
    project.write("datasets/a.yaml", "[")
    assert "datasets/a.yaml:1" in project.refused("apply", "writer")
    project.write("datasets/a.yaml", "")
    project.workflow("writer", "[")
    assert "workflows/writer.yaml:1" in project.refused("apply", "reader")


@pytest.mark.needs("postgres")
def test_datasets_on_other_connections(project):
    with postgresql_schema() as url:
        project.write("dawnline.yaml", f"connections: {{pg: {{url: '{url}'}}, lite: {{url: 'sqlite:///l.db'}}}}")
        project.write("seed.sql", "select n as 编号, n * ${factor} as amount from generate_series(1, 4) as g (n)")
        project.write("datasets/src.yaml", "{connection: pg, key: 编号, refresh: {from: {query: {file: seed.sql}}}}")
        project.write("datasets/dst.yaml", "{connection: lite}")
        project.write("datasets/again.yaml", "")
        project.write(
            "transforms/one.yaml", "{dialect: hive, inputs: src, outputs: {dst: 'select nvl(`amount`, 0) a from src'}}"
        )
        project.write("transforms/two.yaml", "{inputs: dst, outputs: {again: select sum(a) as s from dst}}")
        project.workflow(
            "w",
            """
            params: {factor: {type: number, query: select 10, connection: pg}}
            tasks:
              a: {refresh: src}
              b: {after: a, transform: {name: one, inputs: {src: {where: 编号 > 1}}}}
              c: {after: b, transform: {name: two, inputs: {dst: {where: a < 40}}}}
            """,
        )
        project.run("run", "w", "--date", DAY, "--apply")
        assert project.api.rows("select * from again") == [[50]]
