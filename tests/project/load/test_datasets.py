"""Loading and checking datasets and transforms. `folder.expect` compares each check with a full check."""

from random import Random

import pytest

from dawnline.project.checks.checker import check_definitions

NOOP = "tasks: {t: {noop: true}}"
ORDERS = """
table: ods.orders
key: id
refresh:
  from: {file: "orders_${bizdate}.csv"}
  mode: incremental
  pre_clean: ds = '${bizdate}'
  retry: 4
"""


@pytest.fixture
def shop(folder):
    folder.write("datasets/orders.yaml", ORDERS)
    folder.write("datasets/totals.yaml", "")
    folder.write("datasets/other.yaml", "")
    folder.write("transforms/sum_up.yaml", "inputs: {o: orders}\noutputs:\n  totals: {file: sum.sql}")
    folder.write("sum.sql", "select ds, sum(amount) as total\nfrom o group by ds")
    return folder


def test_a_refresh_becomes_a_sync_and_keeps_its_type(shop):
    task = shop.workflow("defaults: {retry: 1}\ntasks: {t: {refresh: orders}}").tasks["t"]
    assert (task.type, task.updates, task.retry.times, task.connections) == ("refresh", ("orders",), 4, ("warehouse",))
    assert task.settings["sync"] == {
        "from": {"file": "orders_${bizdate}.csv"},
        "to": {"connection": "warehouse", "table": "ods.orders"},
        "mode": "upsert",
        "key": ["id"],
        "pre_clean": "ds = '${bizdate}'",
    }
    assert shop.workflow("tasks: {t: {refresh: orders, retry: 0}}").tasks["t"].retry.times == 0


def test_a_sync_names_datasets(shop):
    task = shop.workflow("tasks: {t: {sync: {from: {dataset: totals}, to: {dataset: orders}, mode: upsert}}}").tasks[
        "t"
    ]
    sync = task.settings["sync"]
    assert (sync["from"]["table"], sync["to"]["table"], sync["key"]) == ("totals", "ods.orders", ["id"])
    assert task.updates == ("orders",)
    shop.expect()
    shop.expect(
        "w.yaml:1: an upsert needs", w="tasks: {t: {sync: {from: {file: a.csv}, to: {dataset: totals}, mode: upsert}}}"
    )


@pytest.mark.parametrize(
    ("task", "updates"),
    [
        ("sql: insert into ODS.Orders select 1", ("orders",)),
        ("sql: create or replace table main.totals as select 1", ("totals",)),
        ("sync: {from: {file: a.csv}, to: {table: totals}, mode: replace}", ("totals",)),
        ("sql: insert into orders select * from totals", ()),
        ("sql: delete from totals", ()),
    ],
)
def test_writing_a_datasets_table_updates_it(shop, task, updates):
    assert shop.workflow(f"tasks:\n  t:\n    {task}").tasks["t"].updates == updates


def test_mistakes_are_told_where_they_were_written(shop):
    shop.write("sum.sql", "select 1\nfrom o where r = '${region}'")
    shop.write("datasets/bad.yaml", "key: id\ntabel: x")
    shop.write("datasets/full.yaml", "refresh:\n  from: {dataset: nope}")
    shop.write("datasets/twin.yaml", "table: Totals")
    shop.expect(
        'datasets/bad.yaml:2: did you mean "table"',
        'datasets/full.yaml:2: there is no dataset "nope"',
        'datasets/twin.yaml:1: "totals" and "twin" are both the table',
        'sum.sql:2: "region" is not a parameter',
        'w.yaml:3: no dataset "ordres"; did you mean "orders"',
        'w.yaml:4: add "refresh" to datasets/other.yaml',
        'w.yaml:6: has no input "x"; it has o',
        'w.yaml:7: "nope" is not a parameter',
        'w.yaml:8: has no "pre_clean"',
        'w.yaml:9: "refresh" must be text',
        w="""
        tasks:
          a: {transform: sum_up}
          b: {refresh: ordres}
          c: {refresh: other}
          d: {refresh: bad}
          e: {transform: {name: sum_up, inputs: {x: other}}}
          f: {transform: {name: sum_up, inputs: {o: {where: "a = ${nope}"}}}, params: {region: x}}
          g: {transform: {name: sum_up, outputs: {totals: {pre_clean: x}}}}
          h: {refresh: [orders]}
        """,
    )


def test_a_second_owner_is_refused_until_the_first_is_deleted(shop):
    shop.expect(first="tasks: {t: {refresh: orders}, u: {transform: sum_up}}")
    shop.expect(
        'first.yaml:1: dataset "orders" is owned by workflow "second"',
        'first.yaml:1: transform "sum_up" is owned by workflow "second"',
        'second.yaml:2: dataset "orders" is owned by workflow "first"',
        'second.yaml:3: transform "sum_up" is owned by workflow "first"',
        second="tasks:\n t: {sql: insert into ods.orders select 1}\n"
        " u: {transform: {name: sum_up, outputs: {totals: other}}}",
    )
    (shop.root / "workflows/first.yaml").unlink()
    shop.expect()


def test_the_server_names_the_owner_that_is_online(shop):
    project = shop.load(w="tasks: {t: {refresh: orders}}")
    definitions = {"w": project.workflows["w"].definition}
    online = definitions["w"].workflow
    assert check_definitions(project.space, definitions, bytes, {("elsewhere", "first"): online}) == []
    (problem,) = check_definitions(project.space, definitions, bytes, {("default", "first"): online})
    assert problem.startswith('workflow "w", task "t": dataset "orders" is owned by workflow "first"')


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("other", (("other",), "any")),
        ("[other, orders, other]", (("other", "orders"), "any")),
        ("true", (("orders",), "any")),
        ("{when: all}", (("orders",), "all")),
        ("false", None),
    ],
)
def test_on_datasets_is_resolved(shop, written, meant):
    tasks = "tasks: {a: {transform: sum_up}, b: {after: a, sql: select * from other}}"
    starts = shop.workflow(f"on_datasets: {written}\n{tasks}").on_datasets
    assert (starts and (starts.datasets, starts.when)) == meant


def test_on_datasets_follows_a_replaced_input(shop):
    workflow = shop.workflow("on_datasets: true\ntasks: {a: {transform: {name: sum_up, inputs: {o: other}}}}")
    assert workflow.on_datasets.datasets == ("other",)


def test_on_datasets_needs_known_datasets(shop):
    shop.expect("w.yaml:1: the first tasks read no dataset", w=f"on_datasets: true\n{NOOP}")
    shop.expect('w.yaml:3: no dataset "x"', w=f"on_datasets:\n- orders\n- x\n{NOOP}")


def test_a_loop_of_events_is_refused_with_its_path(shop):
    shop.expect("a.yaml:1: loop: a -> dataset orders -> a", a="on_datasets: orders\ntasks: {t: {refresh: orders}}")
    shop.expect(
        "a.yaml:1: loop: a -> dataset orders -> b -> c -> dataset totals -> a",
        a="on_datasets: totals\ntasks: {t: {refresh: orders}}",
        b="on_datasets: orders\ntasks: {t: {workflow: c}}",
        c="tasks: {t: {transform: sum_up}}",
    )


def test_only_the_workflows_that_a_file_touches_are_loaded_again(shop):
    def loaded(path, text):
        shop.write(path, text)
        shop.expect()
        return set(shop.incremental.loaded)

    shop.expect(
        a="tasks: {t: {refresh: orders}}",
        b="tasks: {t: {transform: sum_up}}",
        c="tasks: {t: {sql: insert into x select 1}}",
    )
    assert loaded("datasets/other.yaml", "key: id") == set()
    assert loaded("sum.sql", "select 2 from o") == {"b"}
    assert loaded("datasets/orders.yaml", ORDERS + "description: new") == {"a", "b"}
    assert loaded("datasets/other.yaml", "table: x") == {"c"}


@pytest.mark.parametrize("seed", range(4))
def test_any_series_of_edits_gives_what_a_full_load_would(folder, seed):
    random = Random(seed)
    for _ in range(70):
        x, y, z = (random.choice("pqr") for _ in range(3))
        tasks = [
            f"refresh: {x}",
            "transform: t",
            f"sql: insert into {x} select * from {y}",
            f"workflow: {random.choice('abc')}",
        ]
        heads = ["", "", "depends_on: auto", "depends_on: [auto, a]", f"on_datasets: {z}", "on_datasets: true"]
        path, text = random.choice(
            [
                *[
                    (f"workflows/{name}.yaml", f"{random.choice(heads)}\ntasks: {{t: {{{random.choice(tasks)}}}}}")
                    for name in "abc"
                ],
                (f"datasets/{x}.yaml", random.choice(["", f"table: {y}", f"refresh: {{from: {{dataset: {y}}}}}", "["])),
                ("transforms/t.yaml", f"inputs: {{i: {x}}}\noutputs: {{{y}: {{file: t.sql}}}}"),
                ("t.sql", f"select * from i, {z}"),
            ]
        )
        if random.random() < 0.2:
            (folder.root / path).unlink(missing_ok=True)
        else:
            folder.write(path, text)
        folder.problems()
        assert folder.incremental_digests() == folder.digests()


def test_a_filter_that_the_sql_would_pass_by_is_refused(shop):
    shop.write("sum.sql", "select count(*) as o from ods.orders")
    shop.expect("w.yaml:1: would change nothing", w="tasks: {t: {transform: {name: sum_up, inputs: {o: {where: a}}}}}")


def test_connections_must_exist_and_inputs_must_share_one(shop):
    shop.add(space="connections: {pg: {url: 'postgresql://u@db/dw'}}")
    shop.write("datasets/other.yaml", "key: id\nconnection: gp")
    shop.expect('datasets/other.yaml:2: no connection "gp"', w="tasks: {t: {transform: sum_up}}")
    shop.write("datasets/other.yaml", "connection: pg")
    shop.write("transforms/sum_up.yaml", "inputs: [orders, other]\noutputs: {totals: select 1}")
    shop.expect('w.yaml:1: "orders" is on warehouse and "other" is on pg')
