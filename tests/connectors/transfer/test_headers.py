"""A data row is never mistaken for a header, and a header is never mistaken for data."""

import pytest
from xlsxwriter import Workbook

T = {"table": "t"}


def saved(site, name, content):
    if name.endswith(".csv"):
        return site.write(name, content)
    with Workbook(site.folder / name) as book:
        sheet = book.add_worksheet()
        for line, row in enumerate(content.splitlines()):
            sheet.write_row(line, 0, row.split(","))
    return {"file": name}


@pytest.mark.parametrize(
    "content",
    [
        "north,17\nsouth,4\n",
        "north,2025\nsouth,4\n",
        "north,2026-01-09\nsouth,\n",
        "SKU-17,bolt\nPRT-4,Nut\n",
        "Ann,ann@a.example\nbob,b.b@b.example\n",
        "bolt,$1.50\nNut,$20\n",
        "bolt,true\nNut,false\n",
        "Ann,Rome\nBob,Paris\nCy,Oslo\n",
        "ann,rome\nBob,rome\n",
        "张三,北京\n李四,上海\n",
        "north,17\n",
        "bolt,unknown\nnut,2.5\n",
        "ann,TBD\nbob,2026-01-02\n",
        "ann@a.example,Rome\n",
    ],
)
def test_a_first_row_like_the_others_asks_for_header(site, content):
    source, columns = site.write("a.csv", content), {"columns": ["p", "q"]}
    assert '"header: 0"' in site.refusal(source, {"file": "b.csv"})
    assert '"header: 0"' in site.refusal(source | columns, {"file": "b.csv"})
    assert site.sync(source | columns | {"header": 0}, {"file": "b.csv"})[1] == content.count("\n")


@pytest.mark.parametrize(
    "content",
    [
        "Name,City\nAnn,Rome\nBob,Paris\n",
        "who,town\nAnn,Rome\nBob,Paris\n",
        "姓名,所在地\n张三,北京\n李四,上海\n",
        "Part,Maker\nA17,Acme\nB2,Bolt\n",
        "Area,2026-01,2026-02\nNorth,1,2\nSouth,3,4\n",
        "Area,Q1,Q2\nNorth,1,2\nSouth,3,4\n",
        "name,type\nid,int\ncity,text\n",
    ],
)
def test_a_header_unlike_its_rows_needs_no_key(site, content):
    assert site.sync(site.write("a.csv", content), {"file": "b.csv"}) == (2, 2, 0)


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
@pytest.mark.parametrize(
    "top", ["Staff list,March\nname,city", "Staff,March\nwho,town", "员工表,三月\n姓名,城市", "Staff,All\nPerson,Town"]
)
def test_a_title_as_wide_as_a_table_of_text_is_not_its_header(site, name, top):
    source = saved(site, name, f"{top}\nAnn,Rome\nBob,Paris\n")
    assert '"header: 1"' in site.refusal(source, T)
    site.sql("warehouse", f"CREATE TABLE t ({top.split()[-1].replace(',', ' TEXT, ')} TEXT)")
    site.sync(source, T)
    assert site.sql("warehouse", "FROM t") == [("Ann", "Rome"), ("Bob", "Paris")]


def test_the_target_s_names_find_the_header(site, db):
    db.sql("CREATE TABLE t (fruit TEXT, shade TEXT)")
    source = site.write("a.csv", "Harvest,2026\nKind,SHADE\nApple,Red\n")
    site.sync(source, db.t, mapping={"kind": "fruit"})
    assert db.rows() == [("Apple", "Red")]
    assert '"header: 0"' in site.refusal(site.write("a.csv", "pear,green\nApple,Red\n"), db.t)


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
@pytest.mark.parametrize(
    ("above", "below"), [("Ann,Rome\nBob,Paris\n", "zed,Bern\n"), ("2,10\n", "zed,Bern\n"), ("Ann,Rome\n", "")]
)
def test_rows_that_were_sorted_above_the_header_stop_the_load(site, name, above, below):
    site.sql("warehouse", "CREATE TABLE t (name TEXT, city TEXT)")
    source, line = saved(site, name, f"{above}name,city\n{below}"), above.count("\n") + 1
    assert f'"header: {line}"' in site.refusal(source, T, mode="append")
    site.sync(source | {"header": line}, T, mode="append")
    assert site.sql("warehouse", "FROM t") == [("zed", "Bern")] * bool(below)


@pytest.mark.parametrize("top", ["Staff,March\nArea,East\n\n", "Report:,Staff\nMade by: HR,March\n"])
def test_several_titles_that_stand_apart_or_have_labels_are_passed_over(site, top):
    site.sql("warehouse", "CREATE TABLE t (name TEXT, city TEXT)")
    site.sync(site.write("a.csv", f"{top}name,city\nAnn,Rome\n"), T)
    assert site.sql("warehouse", "FROM t") == [("Ann", "Rome")]


def test_rows_above_a_late_header_are_not_passed_over(site):
    site.sql("warehouse", "CREATE TABLE t (area TEXT, n INT)")
    assert "header" in site.refusal(site.write("a.csv", "north,1\narea,n\nsouth,2\n"), T)
