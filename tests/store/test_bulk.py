from sqlalchemy import Column, Double, MetaData, Table, Text, select

from dawnline.store.database import connect
from dawnline.store.schema.statements import read_at_once


def test_rows_come_exactly_as_they_are_stored_and_in_order(tmp_path):
    table = Table("sample", MetaData(), Column("name", Text), Column("at", Double))
    rows = [('["a"]', 1798771646.1239998), ("12", None), ('订单\n"\\', 0.0), ("null", 1798771646.0)]
    query = select(table).order_by(table.c.name.desc())
    database = connect(tmp_path / "state.db")
    with database.begin() as connection:
        table.create(connection)
        assert read_at_once(connection, query) == []
        connection.execute(table.insert().values(rows))
        assert list(map(tuple, read_at_once(connection, query))) == sorted(rows, reverse=True)
        assert list(map(tuple, read_at_once(connection, query.limit(2)))) == sorted(rows, reverse=True)[:2]
    database.dispose()
