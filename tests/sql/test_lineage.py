"""The tables that SQL reads and writes."""

import pytest

from dawnline.model.definitions.task import Param
from dawnline.sql.lineage.scripts import script_effects

PARAMS = {"schema": Param(value="dw"), "day": Param(value="$[yyyyMMdd]"), "cond": Param(type="sql", value="a > 1")}


def summary(text, dialect):
    effects = script_effects(text, dialect, PARAMS, "c", "main")
    reads = sorted({table.name for effect in effects for table in effect.reads})
    writes = [f"{how} {table.name}" for effect in effects for table, how in effect.writes]
    return "; ".join([" ".join(reads), *writes, *("?" for effect in effects if effect.is_unknown)])


@pytest.mark.parametrize(
    ("dialect", "text", "expected"),
    [
        ("duckdb", "insert into t (a) select * from Main.A join cat.s.b using (id)", "a s.b; append t"),
        ("duckdb", "with x as (select * from a) insert into t select * from x", "a; append t"),
        ("duckdb", "insert into t with a as (select * from a) select * from a where i in (from b)", "a b; append t"),
        ("duckdb", "with recursive r as (select 1 union all select * from r, a) select * from r", "a"),
        ("duckdb", "select * from read_csv('x.csv'), 'y.parquet', range(3), a", "a"),
        ("duckdb", "create or replace table t as select * from 订单", "订单; overwrite t"),
        ("duckdb", "create table if not exists t (a int references b (a)); create index i on t (a)", ""),
        ("duckdb", "create view v as select * from a", "a; overwrite v"),
        ("duckdb", "create temp table s as from a; insert into t select * from s; drop table s", "a; append t"),
        (
            "duckdb",
            "insert or replace into t select 1; insert into u select 1 on conflict do nothing",
            "; merge t; merge u",
        ),
        ("duckdb", "insert into t select * from a where id not in (select id from t)", "a t; merge t"),
        (
            "duckdb",
            "delete from t where a in (select a from b); truncate u; drop table v",
            "b; delete t; empty u; empty v",
        ),
        ("duckdb", "copy t from 'a.csv'; copy a to 'b.csv'; copy (select * from b) to 'c.csv'", "a b; append t"),
        ("duckdb", "use s; insert into t select * from main.a", "a; append s.t"),
        ("duckdb", "alter table new rename to t", "new; overwrite t"),
        ("duckdb", "insert into ${schema}.t_${day} select * from a where ${cond} limit ${n}", "a; append dw.t_${day}"),
        ("duckdb", "select * from :schema.a where d = :'day' and j->>'$[0].a' = x::text", "dw.a"),
        (
            "postgres",
            "with m as (delete from a where x returning *) insert into t select * from m",
            "; append t; delete a",
        ),
        ("postgres", "update t set a = b.a from b where t.id = b.id", "b; merge t"),
        (
            "postgres",
            "merge into t using a on t.id = a.id when not matched then insert values (1)",
            "a; merge t",
        ),
        ("postgres", "set search_path to s, public; select * into t from a", "s.a; overwrite s.t"),
        ("postgres", "do $$ begin insert into t select 1; end $$; call p(); select * from a", "a; ?; ?"),
        ("mysql", "replace into t select * from `a`; insert ignore into u values (1)", "a; merge t; merge u"),
        ("mysql", "insert into t select * from a on duplicate key update x = 1", "a; merge t"),
        ("mysql", "delete x from t x join a on a.id = x.id", "a; delete t"),
        ("hive", "set a.b=c; insert overwrite table t partition (ds='${bizdate}') select * from a", "a; replace t"),
        ("hive", "insert overwrite table t select * from a lateral view explode(x) e as y", "a; overwrite t"),
        ("hive", "from a insert overwrite table t select x insert into table u select y", "a; overwrite t; append u"),
        ("hive", "alter table t drop if exists partition (ds='1'); create table u (a int) lifecycle 7", "; delete t"),
        ("hive", "load data inpath '/x' overwrite into table t partition (ds='1')", "; replace t"),
        ("hive", "insert overwrite directory '/x' select * from a", "a"),
        ("duckdb", "select * from a; selec nonsense from from; select * from b", "a b; ?"),
        ("duckdb", "select 'open", "; ?"),
        ("duckdb", "select " + "(" * 3000 + "1" + ")" * 3000, "; ?"),
    ],
    ids=lambda value: value[:30],
)
def test_reads_and_writes(dialect, text, expected):
    assert summary(text, dialect) == expected


def test_a_statement_is_placed_on_its_own_line():
    text = "select '${day}', 1\nfrom a; -- one;\n\n/* two */\ninsert into t\nselect 1;"
    assert [text[effect.offset :][:6] for effect in script_effects(text, "duckdb", PARAMS, "c", "main")] == [
        "select",
        "insert",
    ]


@pytest.mark.parametrize(
    ("value", "is_dated"),
    [("${bizdate}", True), ("$[yyyy-MM]", True), ("${day}", True), ("${schema}", False), ("$[0]", False)],
)
def test_whether_it_depends_on_the_date(value, is_dated):
    assert script_effects(f"select '{value}' from a", "duckdb", PARAMS, "c", "main")[0].is_dated is is_dated
